//! Stamps, digests and text of single files.

use std::fs::{self, OpenOptions};
use std::io::{self, Read};
use std::os::fd::OwnedFd;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use rustix::fs::{AtFlags, FileType, OFlags};
use serde::{Deserialize, Serialize};

use crate::Content;

/// A larger file is known by its size and time, unless it is protected.
pub(super) const LARGEST_READ: u64 = 4 * 1024 * 1024;

pub(super) type Digest = u128;

/// What `stat` says about a file. It includes the change time, which no program can set.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Stamp(u64);

impl Stamp {
    /// Says nothing, so the file must be read again.
    pub(super) const UNSURE: Stamp = Stamp(0);
    pub(super) const ABSENT: Stamp = Stamp(1);
    /// The bits that hold the size as it is.
    const SIZE: u64 = 2 * LARGEST_READ - 1;

    /// The stamp, and whether it is a folder's.
    pub(super) fn of(root: &OwnedFd, path: impl rustix::path::Arg) -> (Stamp, bool) {
        let Ok(stat) = rustix::fs::statat(root, path, AtFlags::SYMLINK_NOFOLLOW) else {
            return (Stamp::ABSENT, false);
        };
        let is_folder = FileType::from_raw_mode(stat.st_mode) == FileType::Directory;
        // File times move in ticks, so a second write in the same tick would leave the same stamp.
        let tick = Duration::from_millis(if stat.st_ctime_nsec == 0 { 2000 } else { 20 });
        let changed = Duration::new(stat.st_ctime.max(0) as u64, stat.st_ctime_nsec as u32);
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        if now.abs_diff(changed) < tick {
            return (Stamp::UNSURE, is_folder);
        }
        let parts = [changed.as_nanos() as u64, stat.st_mtime as u64, stat.st_size as u64, stat.st_ino];
        let mixed = parts
            .iter()
            .fold(0u64, |sum, part| (sum.rotate_left(23) ^ part).wrapping_mul(0x9e37_79b9_7f4a_7c15));
        (Stamp((mixed | 1 << 63) & !Stamp::SIZE | stat.st_size as u64 & Stamp::SIZE), is_folder)
    }

    /// Right for any file that is small enough to be read.
    pub(super) fn size(self) -> usize {
        (self.0 & Stamp::SIZE) as usize
    }

    pub(super) fn differs(self, now: Stamp) -> bool {
        self != now || self == Stamp::UNSURE
    }
}

pub(super) struct Reading {
    pub(super) digest: Digest,
    pub(super) bytes: Option<Vec<u8>>,
}

pub(super) fn digest(bytes: &[u8]) -> Digest {
    shorten(blake3::hash(bytes))
}

fn shorten(hash: blake3::Hash) -> Digest {
    hash.as_bytes()[..16].iter().fold(0, |digest, byte| digest << 8 | Digest::from(*byte))
}

/// Reads a file, or a link's target. `whole` digests the content of a large file too.
pub(super) fn read(path: &Path, whole: bool) -> Reading {
    let try_read = || -> io::Result<Reading> {
        let metadata = fs::symlink_metadata(path)?;
        let mut bytes = Vec::new();
        if metadata.is_symlink() {
            bytes = fs::read_link(path)?.into_os_string().into_encoded_bytes();
        } else if !metadata.is_file() || (metadata.len() > LARGEST_READ && !whole) {
            let facts = format!("{} {} {}", metadata.len(), metadata.mtime(), metadata.mtime_nsec());
            return Ok(Reading { digest: digest(facts.as_bytes()), bytes: None });
        } else {
            // It may have become a pipe since it was looked at.
            let file =
                OpenOptions::new().read(true).custom_flags(OFlags::NONBLOCK.bits() as i32).open(path)?;
            if metadata.len() > LARGEST_READ {
                return Ok(Reading {
                    digest: shorten(blake3::Hasher::new().update_reader(file)?.finalize()),
                    bytes: None,
                });
            }
            file.take(2 * LARGEST_READ).read_to_end(&mut bytes)?;
        }
        Ok(Reading { digest: digest(&bytes), bytes: Some(bytes) })
    };
    // A file that cannot be read differs from every one that can.
    try_read().unwrap_or(Reading { digest: 0, bytes: None })
}

pub(super) fn content(bytes: Option<Vec<u8>>) -> Content {
    let text = bytes.map(|bytes| encoding_rs::UTF_8.decode(&bytes).0.into_owned());
    text.filter(|text| !text.contains('\0')).map_or(Content::Unreadable, Content::Text)
}
