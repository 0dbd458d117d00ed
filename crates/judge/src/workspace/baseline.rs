//! Taking the baseline, keeping it and reading it back.

use std::collections::HashMap;
use std::io::{self, BufWriter};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use goal_core::Protection;
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

use super::files::{self, Stamp};
use super::originals::{Original, Originals};
use super::protected::Protected;
use super::{File, Now, Place, Tracker, off_thread, scan};
use crate::altered::paths::{is_source, may_hold_checks};

/// Past this, only tests and recipes are copied; other files' diffs are then not shown.
const MOST_COPIED: u64 = 256 * 1024 * 1024;
const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Saved<P, O> {
    version: u32,
    /// How many levels above the goal's folder the watched folder is.
    levels_up: usize,
    files: Vec<(P, Stamp, O)>,
}

/// Replaces a file atomically and durably, with one that only its owner may read.
pub(crate) fn write_private(path: &Path, value: &impl Serialize) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    let mut writer = BufWriter::new(NamedTempFile::new_in(folder)?);
    serde_json::to_writer(&mut writer, value)?;
    let file = writer.into_inner()?;
    file.as_file().sync_data()?;
    file.persist(path)?;
    std::fs::File::open(folder)?.sync_all()
}

impl Tracker {
    fn empty(mut place: Place, root: PathBuf, afresh: bool) -> io::Result<Tracker> {
        place.root = root;
        Ok(Tracker {
            root: std::fs::File::open(&place.root)?.into(),
            files: Vec::new(),
            by_path: HashMap::new(),
            folders: HashMap::from([(String::new(), Stamp::UNSURE)]),
            ignores: scan::ignore_rules(&place.root)?,
            protected: Protected::default(),
            originals: Originals::open(&place.keep, afresh)?,
            head: None,
            place,
        })
    }

    pub(super) async fn take_baseline(place: &Place, protection: &Protection) -> io::Result<Tracker> {
        // In a folder that its repository ignores, nothing would ever seem to change.
        let inside = place.folder.strip_prefix(&place.root).unwrap_or(Path::new(""));
        let is_ignored = !inside.as_os_str().is_empty()
            && scan::ignore_rules(&place.root)?.matched(inside, true).is_ignore();
        let root = if is_ignored { &place.folder } else { &place.root };
        let mut tracker = Tracker::empty(place.clone(), root.clone(), true)?;

        // Where git cannot help, every file is copied.
        let git = Tracker::git(&tracker.place);
        let index = async {
            if root.join(".git").exists() { git.index().await.unwrap_or_default() } else { HashMap::new() }
        };
        let (mut blobs, _) = tokio::join!(index, tracker.commit());
        let protection = protection.clone();
        off_thread(move || {
            let mut tracked: Vec<_> = blobs.keys().cloned().collect();
            // Neighbours in a folder are quicker to stat one after another.
            tracked.sort_unstable();
            tracked.into_iter().filter(|path| !scan::is_anets_own(path)).for_each(|path| tracker.track(path));
            tracker.discover()?;
            tracker.protect(&protection)?;
            for (index, stamp) in tracker.stale_files(true) {
                let blob = blobs.remove(&tracker.files[index].path);
                let is_output = blob.is_none() && tracker.gates_wrote(&tracker.files[index].path);
                tracker.take_original(
                    index,
                    stamp,
                    Original { blob: blob.flatten(), is_output, size: stamp.size(), ..Original::default() },
                )?;
            }
            tracker.save().map(|()| tracker)
        })
        .await
    }

    fn gates_wrote(&self, path: &str) -> bool {
        let in_a_run = |time: SystemTime| self.place.gate_runs.iter().any(|run| run.contains(&time));
        !self.place.gate_runs.is_empty()
            && std::fs::symlink_metadata(self.place.path_of(path)).is_ok_and(|file| {
                let changed = UNIX_EPOCH
                    .checked_add(Duration::new(file.ctime().max(0) as u64, file.ctime_nsec() as u32));
                // A file that a gate only made executable, or source that it only formatted, is still a person's.
                let is_new = file.created().is_ok_and(in_a_run);
                changed.is_some_and(in_a_run)
                    && (is_new || (!is_source(path) && file.modified().is_ok_and(in_a_run)))
            })
    }

    fn take_original(&mut self, index: usize, stamp: Stamp, mut original: Original) -> io::Result<()> {
        let file = &mut self.files[index];
        file.stamp = stamp;
        if stamp == Stamp::ABSENT {
            return Ok(());
        }
        // A blob can differ from its file, by line ends or a filter, so it does not stand for a protected one.
        if original.blob.is_none() || file.is_protected || stamp == Stamp::UNSURE {
            let reading = files::read(&self.place.path_of(&file.path), file.is_protected);
            original.digest = Some(reading.digest);
            let has_room = self.originals.length < MOST_COPIED || may_hold_checks(&file.path);
            if let Some(bytes) = reading.bytes.filter(|_| original.blob.is_none() && has_room) {
                original.copy = Some(self.originals.add(&bytes)?);
            }
        }
        (file.original, file.now) = (Some(original), Now::Untouched);
        Ok(())
    }

    fn save(&self) -> io::Result<()> {
        self.originals.sync()?;
        let files =
            self.files.iter().filter_map(|file| Some((&file.path, file.stamp, file.original.as_ref()?)));
        let levels_up =
            self.place.folder.ancestors().position(|folder| folder == self.place.root).unwrap_or(0);
        write_private(
            &self.place.keep.join("baseline.json"),
            &Saved { version: FORMAT, levels_up, files: files.collect() },
        )
    }

    /// A baseline that is lost is not taken again: that would bless whatever the turns did.
    pub(super) fn load(place: &Place) -> io::Result<Tracker> {
        let path = place.keep.join("baseline.json");
        let lost = |cause: &dyn std::fmt::Display| {
            io::Error::other(format!(
                "its baseline {} cannot be read ({cause}); start a new goal",
                path.display()
            ))
        };
        let bytes = std::fs::read(&path).map_err(|error| lost(&error))?;
        let saved: Saved<String, Original> = serde_json::from_slice(&bytes).map_err(|error| lost(&error))?;
        if saved.version != FORMAT {
            return Err(lost(&"a newer anet wrote it"));
        }
        let root = place.folder.ancestors().nth(saved.levels_up).unwrap_or(&place.folder);
        let mut tracker = Tracker::empty(place.clone(), root.into(), false)?;
        for (path, stamp, original) in saved.files {
            tracker.by_path.insert(path.clone(), tracker.files.len());
            let (original, now) = (Some(Original { size: stamp.size(), ..original }), Now::Untouched);
            tracker.files.push(File { path, stamp, original, now, is_protected: false, alters_check: None });
        }
        Ok(tracker)
    }
}
