//! Reading what people save, and writing what only they may read.

use std::fs::{self, DirBuilder, File, Metadata, OpenOptions};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;
use std::time::Duration;

use rustix::fs::{CWD, OFlags, RenameFlags, renameat_with};
use serde_json::{Map, Value};
use tempfile::NamedTempFile;

use crate::StoreError;
use crate::error::At;

/// The largest file that is read.
pub const MAX_FILE_BYTES: u64 = 256 * 1024 * 1024;

/// How the name of a file that is still being written starts.
const STAGED: &str = ".anet-staged-";
/// One that is older was left by a process that was killed.
const ABANDONED_AFTER: Duration = Duration::from_secs(10 * 60);

/// Reads UTF-8, or UTF-16 with a byte order mark, of at most `limit` bytes, with `\n` line ends.
/// `path` names the source in errors.
pub fn read_text(source: impl Read, path: &Path, limit: u64) -> Result<String, StoreError> {
    let mut bytes = Vec::new();
    source.take(limit + 1).read_to_end(&mut bytes).at("read", path)?;
    if bytes.len() as u64 > limit {
        return Err(io::Error::from(io::ErrorKind::FileTooLarge)).at("read", path);
    }
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    if is_malformed || text.contains('\0') {
        let problem = "it is not UTF-8 text, nor UTF-16 with a byte order mark; save it as UTF-8".into();
        return Err(StoreError::Content { path: path.into(), problem });
    }
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}

/// Opens a file that need not exist. A pipe or a device in its place is refused, not waited for.
pub(crate) fn open_if_present(path: &Path) -> Result<Option<File>, StoreError> {
    let file = match OpenOptions::new().read(true).custom_flags(OFlags::NONBLOCK.bits() as i32).open(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        file => file.at("read", path)?,
    };
    let metadata = file.metadata().at("read", path)?;
    let problem = match metadata.is_file() {
        true if metadata.len() <= MAX_FILE_BYTES => return Ok(Some(file)),
        true => "it is larger than the limit of 256 MiB",
        false => "it is not an ordinary file",
    };
    Err(StoreError::Content { path: path.into(), problem: problem.into() })
}

/// A file's bytes, and its metadata from before they were read.
pub(crate) fn read_if_present(path: &Path) -> Result<Option<(Vec<u8>, Metadata)>, StoreError> {
    let Some(mut file) = open_if_present(path)? else { return Ok(None) };
    let (mut bytes, metadata) = (Vec::new(), file.metadata().at("read", path)?);
    file.read_to_end(&mut bytes).at("read", path)?;
    Ok(Some((bytes, metadata)))
}

pub(crate) fn create_private_folder(path: &Path) -> Result<(), StoreError> {
    DirBuilder::new().recursive(true).mode(0o700).create(path).at("create", path)
}

/// A folder in a project, where a link could send a write anywhere.
pub(crate) fn create_real_folder(path: &Path) -> Result<(), StoreError> {
    if fs::symlink_metadata(path).is_ok_and(|metadata| metadata.is_symlink()) {
        let problem = "it is a symbolic link, which anet does not write through; remove it".into();
        return Err(StoreError::Content { path: path.into(), problem });
    }
    // Its parents are not made, or a project that has just been moved would come back.
    match DirBuilder::new().mode(0o700).create(path) {
        Err(_) if path.is_dir() => {}
        made => made.at("create", path)?,
    }
    if fs::metadata(path).is_ok_and(|metadata| metadata.mode() & 0o077 != 0) {
        fs::set_permissions(path, fs::Permissions::from_mode(0o700)).at("make private", path)?;
    }
    Ok(())
}

pub(crate) fn open_private(path: &Path) -> Result<File, StoreError> {
    OpenOptions::new()
        .read(true)
        .write(true)
        .create(true)
        .truncate(false)
        .mode(0o600)
        .open(path)
        .at("open", path)
}

/// Replaces a file atomically and durably.
pub(crate) fn replace(path: &Path, content: &[u8]) -> Result<(), StoreError> {
    stage(path, content)?.persist(path).at("write", path)?;
    File::open(folder_of(path)).and_then(|folder| folder.sync_all()).at("write", path)
}

/// Replaces a file atomically if it still holds `expected`, or is still missing, and says whether it did.
pub(crate) fn replace_if(path: &Path, expected: Option<&[u8]>, content: &[u8]) -> Result<bool, StoreError> {
    let staged = stage(path, content)?;
    let is_expected = |path: &Path| {
        Ok::<_, StoreError>(read_if_present(path)?.map(|(bytes, _)| bytes).as_deref() == expected)
    };
    if !is_expected(path)? {
        return Ok(false);
    }
    // A rename would destroy an edit that came just now; an exchange leaves it to be looked at.
    let is_exchanged = renameat_with(CWD, staged.path(), CWD, path, RenameFlags::EXCHANGE).is_ok();
    let is_replaced = !is_exchanged || is_expected(staged.path()).unwrap_or(false);
    if !(is_exchanged && is_replaced) {
        staged.persist(path).at("write", path)?;
    }
    Ok(is_replaced)
}

/// A private file beside `path`, with `content` on the disk.
fn stage(path: &Path, content: &[u8]) -> Result<NamedTempFile, StoreError> {
    remove_abandoned(folder_of(path));
    let mut file = NamedTempFile::with_prefix_in(STAGED, folder_of(path)).at("write", path)?;
    file.write_all(content).and_then(|()| file.as_file().sync_data()).at("write", path)?;
    Ok(file)
}

fn remove_abandoned(folder: &Path) {
    let is_abandoned = |entry: &fs::DirEntry| {
        let age = || entry.metadata().ok()?.modified().ok()?.elapsed().ok();
        entry.file_name().as_encoded_bytes().starts_with(STAGED.as_bytes()) && age() > Some(ABANDONED_AFTER)
    };
    // One that stays does no harm, and is tried again at the next write.
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter(is_abandoned).for_each(|entry| _ = fs::remove_file(entry.path()));
}

fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

/// Reads a JSON object.
pub(crate) fn read_json(source: impl Read, path: &Path) -> Result<Map<String, Value>, StoreError> {
    parse_json(read_text(source, path, MAX_FILE_BYTES)?, path)
}

pub(crate) fn parse_json(text: String, path: &Path) -> Result<Map<String, Value>, StoreError> {
    let mut fields: Map<String, Value> = serde_json::from_str(&without_lone_surrogates(text))
        .map_err(|error| StoreError::Content { path: path.into(), problem: error.to_string() })?;
    fields.values_mut().for_each(make_whole);
    Ok(fields)
}

/// To JavaScript, which these files are made for, `1.0` is `1`.
fn make_whole(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(make_whole),
        Value::Object(fields) => fields.values_mut().for_each(make_whole),
        Value::Number(number) if number.is_f64() => {
            if let Some(whole) = number.as_f64().filter(|n| n.fract() == 0.0 && n.abs() < 1e15) {
                *value = (whole as i64).into();
            }
        }
        _ => {}
    }
}

/// JavaScript writes half an emoji as `\ud83d` when it cuts a string, and serde refuses that.
fn without_lone_surrogates(mut json: String) -> String {
    let unit =
        |json: &str, at: usize| u16::from_str_radix(json.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok();
    let mut next = 0;
    while let Some(at) = json
        .as_bytes()
        .get(next..)
        .and_then(|rest| rest.iter().position(|byte| *byte == b'\\'))
        .map(|found| next + found)
    {
        next = at + 2;
        match (unit(&json, at), unit(&json, at + 6)) {
            (Some(0xd800..=0xdbff), Some(0xdc00..=0xdfff)) => next = at + 12,
            (Some(0xd800..=0xdfff), _) => json.replace_range(at..at + 6, "\\ufffd"),
            _ => {}
        }
    }
    json
}

#[cfg(test)]
mod tests {
    use std::time::SystemTime;

    use super::*;

    #[test]
    fn a_write_clears_away_what_a_killed_one_left_long_ago() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("goals.json");
        let [old, recent] = [(); 2].map(|()| stage(&path, b"half").unwrap().keep().unwrap());
        let others = File::create(folder.path().join(".tmp-of-an-editor")).unwrap();
        [&old.0, &others].iter().for_each(|file| file.set_modified(SystemTime::UNIX_EPOCH).unwrap());
        replace(&path, b"whole").unwrap();
        assert!(!old.1.exists() && recent.1.exists());
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 3);
    }
}
