//! How a goal's folder differs from before turn 1, by content, in or out of git.
//!
//! A look costs one `stat` for each known file and folder; only what changed is read. Git is asked
//! once, at the baseline, which files it has a copy of. It is not asked what changed, because an agent
//! can tell it to lie.

mod baseline;
mod files;
mod names;
mod originals;
mod protected;
mod scan;

use std::collections::HashMap;
use std::io;
use std::ops::RangeInclusive;
use std::os::fd::OwnedFd;
use std::path::PathBuf;
use std::time::SystemTime;

use goal_core::{Change, ChangeKind, Depth, Inspection, ProtectedFile, Protection, Workspace};
use goal_process::Supervisor;

pub(crate) use self::baseline::write_private;
use self::files::{Digest, Stamp};
use self::originals::{Original, Originals};
use self::protected::Protected;
pub use self::protected::check_patterns;
use crate::altered::{paths, recipes};
use crate::{Content, FileDiff, Git, Topic, alters_check};

const MOST_LISTED: usize = 100;

/// Where a tracker looks, and where it keeps what it must remember.
#[derive(Debug, Clone)]
pub(crate) struct Place {
    pub(crate) supervisor: Supervisor,
    pub(crate) root: PathBuf,
    pub(crate) folder: PathBuf,
    pub(crate) skipped: PathBuf,
    pub(crate) keep: PathBuf,
    /// When gates ran before the baseline was taken.
    pub(crate) gate_runs: Vec<RangeInclusive<SystemTime>>,
}

impl Place {
    fn path_of(&self, file: &str) -> PathBuf {
        self.root.join(names::on_disk(file))
    }
}

pub(crate) struct Tracker {
    place: Place,
    root: OwnedFd,
    files: Vec<File>,
    by_path: HashMap<String, usize>,
    folders: HashMap<String, Stamp>,
    ignores: ignore::IncrementalIgnore,
    protected: Protected,
    originals: Originals,
    /// The repository's folder, its stamp when last asked, and the commit then.
    head: Option<(PathBuf, Stamp, Option<String>)>,
}

struct File {
    /// From the root, with `/`.
    path: String,
    stamp: Stamp,
    original: Option<Original>,
    now: Now,
    is_protected: bool,
    /// Worked out once for each new content.
    alters_check: Option<bool>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Now {
    Untouched,
    Gone,
    Holds(Digest),
}

impl File {
    fn change(&self) -> Option<ChangeKind> {
        match (&self.original, self.now) {
            (Some(original), _) if original.is_output && !self.is_protected => None,
            (_, Now::Untouched) | (None, Now::Gone) => None,
            (Some(original), Now::Holds(digest)) if original.digest == Some(digest) => None,
            (Some(_), Now::Holds(_)) => Some(ChangeKind::Modified),
            (Some(_), Now::Gone) => Some(ChangeKind::Deleted),
            (None, Now::Holds(_)) => Some(ChangeKind::Added),
        }
    }

    fn content_id(&self) -> Option<u64> {
        match self.now {
            Now::Holds(digest) => Some(digest as u64),
            Now::Untouched | Now::Gone => None,
        }
    }
}

/// Runs file work off the runtime's thread, so that signals are heard during a long scan.
async fn off_thread<T: Send + 'static>(
    work: impl FnOnce() -> io::Result<T> + Send + 'static,
) -> io::Result<T> {
    tokio::task::spawn_blocking(work).await?
}

impl Tracker {
    /// Takes the tracker and hands it back, so that a cancelled look leaves none half updated.
    pub(crate) async fn look(
        tracker: Option<Tracker>,
        place: &Place,
        depth: Depth,
        protection: &Protection,
    ) -> io::Result<(Tracker, Inspection)> {
        let mut tracker = match tracker {
            _ if depth == Depth::Baseline => Tracker::take_baseline(place, protection).await?,
            Some(tracker) => tracker,
            None => Tracker::load(place)?,
        };
        let protection = protection.clone();
        let mut tracker = off_thread(move || {
            tracker.protect(&protection)?;
            if depth != Depth::Baseline {
                tracker.refresh(depth == Depth::Whole)?;
            }
            Ok(tracker)
        })
        .await?;
        tracker.fetch_originals().await?;

        let mut inspection =
            Inspection { unmatched: tracker.protected.unmatched.clone(), ..Inspection::default() };
        for file in tracker.files.iter().filter(|file| file.is_protected && file.change().is_some()) {
            let entry = ProtectedFile { content: file.content_id(), added: file.original.is_none() };
            inspection.protected.insert(tracker.shown(file), entry);
        }
        if depth != Depth::Protected {
            let commit = tracker.commit().await;
            inspection.workspace = Some(Workspace { commit, ..tracker.workspace() });
        }
        Ok((tracker, inspection))
    }

    fn git(place: &Place) -> Git {
        Git { supervisor: place.supervisor.clone(), folder: place.root.clone() }
    }

    async fn commit(&mut self) -> Option<String> {
        // Whatever moves HEAD takes a lock in the repository's folder, which changes its stamp.
        let stamp = |folder: &PathBuf| Stamp::of(&self.root, folder.as_path()).0;
        let is_current = self.head.as_ref().is_some_and(|(folder, then, _)| !then.differs(stamp(folder)));
        if !is_current && self.place.root.join(".git").exists() {
            self.head = Tracker::git(&self.place)
                .head()
                .await
                .map(|(folder, commit)| (folder.clone(), stamp(&folder), commit));
        }
        self.head.as_ref().and_then(|(_, _, commit)| commit.clone())
    }

    fn workspace(&mut self) -> Workspace {
        let mut state = 0u64;
        for index in 0..self.files.len() {
            let file = &self.files[index];
            if file.change().is_some() {
                state = state.wrapping_add(goal_core::text::digest(&format!(
                    "{} {:?}",
                    file.path,
                    file.content_id()
                )));
                if file.alters_check.is_none() {
                    self.files[index].alters_check = Some(self.alters_check(file));
                }
            }
        }
        let (listed, unlisted) = self.changes();
        Workspace {
            state,
            changes: listed.into_iter().map(|(_, change)| change).collect(),
            unlisted,
            commit: None,
        }
    }

    /// What a new recipe or a runner's new settings do depends on the files around them.
    fn alters_check(&self, file: &File) -> bool {
        let path = file.path.as_str();
        if file.original.is_none() && paths::is_recipe(path) {
            let existed =
                |path: &String| self.by_path.get(path).is_some_and(|at| self.files[*at].original.is_some());
            return recipes::shadowed_by(path).iter().any(existed) || self.alters_an_includer(file);
        }
        let had_tests = || {
            let mut old = self.files.iter().filter(|file| file.original.is_some());
            old.any(|file| file.path.ends_with(".rs") || paths::is_test(&file.path))
        };
        paths::may_hold_checks(path)
            && alters_check(path, &self.before(file), &self.after(file))
            && (file.original.is_some() || !paths::is_settings(path) || had_tests())
    }

    fn alters_an_includer(&self, new: &File) -> bool {
        let Content::Text(text) = self.after(new) else { return false };
        let mut others =
            self.files.iter().filter(|other| other.original.is_some() && paths::is_recipe(&other.path));
        others.any(|other| match self.after(other) {
            Content::Text(recipe) => recipes::alters_includer((&other.path, &recipe), (&new.path, &text)),
            _ => false,
        })
    }

    /// The changes that are listed, and how many more there are.
    fn changes(&self) -> (Vec<(&File, Change)>, usize) {
        let mut changed: Vec<_> = self.files.iter().filter_map(|file| Some((file, file.change()?))).collect();
        changed.sort_by_key(|(file, _)| {
            (file.alters_check != Some(true), file.path.matches('/').count(), &file.path)
        });
        let unlisted = changed.len().saturating_sub(MOST_LISTED);
        let describe = |(file, kind): (&'_ File, ChangeKind)| Change {
            path: self.shown(file),
            kind,
            alters_check: file.alters_check == Some(true),
        };
        (changed.into_iter().take(MOST_LISTED).map(|pair| (pair.0, describe(pair))).collect(), unlisted)
    }

    pub(crate) fn diffs(&self, topic: &Topic) -> (Vec<FileDiff>, usize) {
        let (listed, unlisted) = self.changes();
        let diff = |(file, change)| FileDiff::new(topic, change, &self.before(file), &self.after(file));
        (listed.into_iter().map(diff).collect(), unlisted)
    }

    fn before(&self, file: &File) -> Content {
        file.original
            .as_ref()
            .map_or(Content::Absent, |original| files::content(self.originals.read(original)))
    }

    fn after(&self, file: &File) -> Content {
        match file.now {
            Now::Gone => Content::Absent,
            _ => files::content(files::read(&self.place.path_of(&file.path), false).bytes),
        }
    }

    /// The path as the person and the agent would type it in the goal's folder.
    fn shown(&self, file: &File) -> String {
        let path = self.place.path_of(&file.path);
        let common = self
            .place
            .folder
            .ancestors()
            .enumerate()
            .find_map(|(up, top)| Some((up, path.strip_prefix(top).ok()?)));
        common
            .map_or_else(|| file.path.clone(), |(up, rest)| format!("{}{}", "../".repeat(up), rest.display()))
    }
}
