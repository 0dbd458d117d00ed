//! What files held before turn 1. Git has most of it; the rest is copied into one private file.

use std::borrow::Cow;
use std::fs::{File, OpenOptions};
use std::io;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::files::{self, Digest, LARGEST_READ};
use super::{Now, Tracker};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Original {
    /// Unknown until it is needed, for a file that git has.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) digest: Option<Digest>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) blob: Option<String>,
    /// Offset and length of the copy.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) copy: Option<(u64, usize)>,
    /// The gates wrote it and git does not track it, so a change to it is nobody's work.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) is_output: bool,
    /// From the baseline's stamp.
    #[serde(skip)]
    pub(super) size: usize,
}

pub(super) struct Originals {
    file: File,
    pub(super) length: u64,
}

impl Originals {
    pub(super) fn open(keep: &Path, afresh: bool) -> io::Result<Originals> {
        let mut options = OpenOptions::new();
        let file = options
            .read(true)
            .write(true)
            .create(true)
            .truncate(afresh)
            .mode(0o600)
            .open(keep.join("originals"))?;
        Ok(Originals { length: file.metadata()?.len(), file })
    }

    pub(super) fn add(&mut self, bytes: &[u8]) -> io::Result<(u64, usize)> {
        let offset = self.length;
        self.file.write_all_at(bytes, offset)?;
        self.length += bytes.len() as u64;
        Ok((offset, bytes.len()))
    }

    pub(super) fn sync(&self) -> io::Result<()> {
        if self.length == 0 { Ok(()) } else { self.file.sync_data() }
    }

    pub(super) fn read(&self, original: &Original) -> Option<Vec<u8>> {
        let (offset, length) = original.copy.filter(|(_, length)| *length as u64 <= 2 * LARGEST_READ)?;
        let mut bytes = vec![0; length];
        self.file.read_exact_at(&mut bytes, offset).ok().map(|()| bytes)
    }
}

/// Git may keep a file with other line ends than it checks out. The file's size says whether it did.
fn as_checked_out(blob: &[u8], size: usize) -> Cow<'_, [u8]> {
    if blob.len() + blob.iter().filter(|byte| **byte == b'\n').count() != size {
        return blob.into();
    }
    blob.split(|byte| *byte == b'\n').collect::<Vec<_>>().join(&b"\r\n"[..]).into()
}

impl Tracker {
    /// Gets from git the earlier content of the files that may have changed.
    pub(super) async fn fetch_originals(&mut self) -> io::Result<()> {
        let touched =
            self.files.iter_mut().filter(|file| file.now != Now::Untouched && file.change().is_some());
        let originals = touched.filter_map(|file| file.original.as_mut());
        let (blobs, mut originals): (Vec<_>, Vec<_>) =
            originals.filter_map(|original| Some((original.blob.take()?, original))).unzip();
        if blobs.is_empty() {
            return Ok(());
        }
        let copies = &mut self.originals;
        let take = |index: usize, bytes: Option<&[u8]>| {
            if let Some(bytes) = bytes {
                let bytes = &*as_checked_out(bytes, originals[index].size);
                originals[index].digest.get_or_insert_with(|| files::digest(bytes));
                originals[index].copy = Some(copies.add(bytes)?);
            }
            Ok(())
        };
        Tracker::git(&self.place).read_blobs(&blobs, LARGEST_READ, take).await
    }
}
