//! Noticing edits of a node's files without polling.

use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use notify::{Event, RecommendedWatcher, RecursiveMode, Watcher};
use tokio::sync::Notify;

/// A file with the identity of its folder, since a watch does not outlive the folder that it is on.
type Watched = (PathBuf, Option<(u64, Option<SystemTime>)>);

pub(super) struct FolderWatch {
    changed: Arc<Notify>,
    files: Vec<Watched>,
    watcher: Option<RecommendedWatcher>,
}

fn with_folder(file: PathBuf) -> Watched {
    let folder = file
        .parent()
        .and_then(|folder| folder.metadata().ok())
        .map(|folder| (folder.ino(), folder.created().ok()));
    (file, folder)
}

impl FolderWatch {
    pub(super) fn new() -> Self {
        FolderWatch { changed: Arc::default(), files: Vec::new(), watcher: None }
    }

    pub(super) fn changed(&self) -> Arc<Notify> {
        self.changed.clone()
    }

    /// Watches these files from now on, or says why it cannot.
    pub(super) fn follow(&mut self, files: [PathBuf; 2]) -> Option<String> {
        let files = files.map(with_folder);
        if self.watcher.is_some() && self.files == files {
            return None;
        }
        self.files = files.into();
        let started = self.start();
        let problem = started
            .as_ref()
            .err()
            .map(|error| format!("cannot watch the node's files ({error}); edits are noticed within 20s"));
        self.watcher = started.ok();
        // An edit may have come before the watch did.
        self.watcher.iter().for_each(|_| self.changed.notify_one());
        problem
    }

    /// Has the files looked at if no watch would tell of a change.
    pub(super) fn check(&mut self) {
        if self.watcher.is_none()
            || self.files.iter().any(|(file, folder)| with_folder(file.clone()).1 != *folder)
        {
            self.changed.notify_one();
        }
    }

    /// Folders are watched, since saving a file often replaces it.
    fn start(&self) -> notify::Result<RecommendedWatcher> {
        let (changed, files) = (self.changed(), self.files.clone());
        let mut watcher = notify::recommended_watcher(move |event: notify::Result<Event>| {
            let concerns = |event: &Event| {
                event.paths.iter().any(|path| files.iter().any(|(file, _)| file.starts_with(path)))
            };
            if !event.is_ok_and(|event| event.kind.is_access() || !(concerns(&event) || event.need_rescan()))
            {
                changed.notify_one();
            }
        })?;
        for folder in self.files.iter().filter_map(|(file, _)| file.parent()) {
            watcher.watch(folder, RecursiveMode::NonRecursive)?;
        }
        Ok(watcher)
    }
}
