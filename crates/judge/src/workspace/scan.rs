//! Finding the files that are new or changed.

use std::path::Path;
use std::{fs, io, thread};

use ignore::{IncrementalIgnore, WalkBuilder};

use super::files::{self, Stamp};
use super::names::{as_text, on_disk};
use super::{File, Now, Tracker};

/// Tools write these whether or not anyone remembered to ignore them.
const CACHES: [&str; 9] = [
    ".git",
    "node_modules",
    "__pycache__",
    ".pytest_cache",
    ".mypy_cache",
    ".ruff_cache",
    ".venv",
    ".tox",
    ".gradle",
];
/// New files of these names steer a test run, so no ignore rule hides them.
const NEVER_IGNORED: [&str; 4] = ["conftest.py", "pytest.ini", "GNUmakefile", "makefile"];
const FILES_A_THREAD: usize = 2000;

pub(super) fn ignore_rules(root: &Path) -> io::Result<IncrementalIgnore> {
    let mut rules = WalkBuilder::new(root);
    rules.hidden(false).parents(false).ignore(false).require_git(false).current_dir(root);
    rules.build_matchers().pop().ok_or_else(|| io::Error::other("the ignore rules cannot be read"))
}

pub(super) fn is_anets_own(path: &str) -> bool {
    path.split('/').any(|part| part == ".anet")
}

impl Tracker {
    /// Brings the protected files, or all of them, up to date.
    pub(super) fn refresh(&mut self, all: bool) -> io::Result<()> {
        if all {
            self.discover()?;
        }
        if self.read_stale(all) && all {
            // Other ignore rules hide other files.
            self.ignores = ignore_rules(&self.place.root)?;
            self.folders = [(String::new(), Stamp::UNSURE)].into();
            let (ignores, protected) = (&mut self.ignores, &self.protected);
            let is_hidden = |file: &File| {
                !NEVER_IGNORED.iter().any(|name| file.path.ends_with(name)) && !protected.names(&file.path)
            };
            self.files.retain(|file| {
                file.original.is_some()
                    || !(is_hidden(file) && ignores.matched(&file.path, false).is_ignore())
            });
            self.by_path =
                self.files.iter().enumerate().map(|(index, file)| (file.path.clone(), index)).collect();
            self.discover()?;
            self.read_stale(all);
        }
        Ok(())
    }

    /// Says whether an ignore file changed.
    fn read_stale(&mut self, all: bool) -> bool {
        let mut ignores_changed = false;
        for (index, stamp) in self.stale_files(all) {
            let file = &mut self.files[index];
            let now = match stamp {
                Stamp::ABSENT => Now::Gone,
                _ => Now::Holds(files::read(&self.place.path_of(&file.path), file.is_protected).digest),
            };
            let original = file.original.as_ref().and_then(|original| original.digest).map(Now::Holds);
            if now != file.now && (file.now != Now::Untouched || original != Some(now)) {
                ignores_changed |= file.path.ends_with(".gitignore");
                (file.now, file.alters_check) = (now, None);
            }
            file.stamp = stamp;
        }
        ignores_changed
    }

    /// The files whose stamps moved, with their new stamps.
    pub(super) fn stale_files(&self, all: bool) -> Vec<(usize, Stamp)> {
        let check = |first: usize, files: &[File]| -> Vec<(usize, Stamp)> {
            let wanted = files.iter().zip(first..).filter(|(file, _)| all || file.is_protected);
            let stamped = wanted.map(|(file, index)| match Stamp::of(&self.root, &*on_disk(&file.path)) {
                (_, true) => (file, index, Stamp::ABSENT),
                (stamp, false) => (file, index, stamp),
            });
            stamped
                .filter(|(file, _, stamp)| file.stamp.differs(*stamp))
                .map(|(_, index, stamp)| (index, stamp))
                .collect()
        };
        let wanted = if all { self.files.len() } else { self.protected.count };
        if wanted < 2 * FILES_A_THREAD {
            return check(0, &self.files);
        }
        let threads = thread::available_parallelism().map_or(1, usize::from).min(wanted / FILES_A_THREAD);
        let share = self.files.len().div_ceil(threads);
        thread::scope(|scope| {
            let parts = self.files.chunks(share).enumerate();
            let workers: Vec<_> =
                parts.map(|(part, files)| scope.spawn(move || check(part * share, files))).collect();
            workers
                .into_iter()
                .flat_map(|worker| worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
                .collect()
        })
    }

    /// Lists the folders whose stamps moved, and the new folders inside them.
    pub(super) fn discover(&mut self) -> io::Result<()> {
        // The folder may have been moved away and made anew.
        self.root = fs::File::open(&self.place.root)?.into();
        let stamp =
            |folder: &str| Stamp::of(&self.root, &*on_disk(if folder.is_empty() { "." } else { folder }));
        let moved = self.folders.iter().filter(|(folder, then)| then.differs(stamp(folder).0));
        let mut queue: Vec<String> = moved.map(|(folder, _)| folder.clone()).collect();
        while let Some(folder) = queue.pop() {
            let (stamp, is_folder) =
                Stamp::of(&self.root, &*on_disk(if folder.is_empty() { "." } else { &folder }));
            if is_folder {
                self.folders.insert(folder.clone(), stamp);
                queue.extend(self.list(&folder));
            } else {
                self.folders.remove(&folder);
            }
        }
        Ok(())
    }

    /// Tracks a folder's new files, and returns its new folders.
    fn list(&mut self, folder: &str) -> Vec<String> {
        let mut new_folders = Vec::new();
        for entry in fs::read_dir(self.place.path_of(folder)).into_iter().flatten().flatten() {
            let (name, Ok(kind)) = (as_text(&entry.file_name()), entry.file_type()) else { continue };
            let path = if folder.is_empty() { name.clone() } else { format!("{folder}/{name}") };
            let is_known = if kind.is_dir() {
                self.folders.contains_key(&path)
            } else {
                self.by_path.contains_key(&path)
            };
            if is_known || CACHES.contains(&name.as_str()) || is_anets_own(&name) {
                continue;
            }
            let is_wanted = NEVER_IGNORED.contains(&name.as_str()) || self.protected.names(&path);
            if !is_wanted && self.ignores.matched(&path, kind.is_dir()).is_ignore() {
                continue;
            }
            if !kind.is_dir() {
                self.track(path);
            } else if entry.path() != self.place.skipped
                && (is_wanted || !entry.path().join("CACHEDIR.TAG").exists())
            {
                new_folders.push(path);
            }
        }
        new_folders
    }

    pub(super) fn track(&mut self, path: String) {
        if !self.by_path.contains_key(&path) {
            self.by_path.insert(path.clone(), self.files.len());
            let is_protected = self.protected.covers(&path);
            self.protected.count += usize::from(is_protected);
            let (stamp, now) = (Stamp::UNSURE, Now::Gone);
            self.files.push(File { path, stamp, original: None, now, is_protected, alters_check: None });
        }
    }
}
