//! Protected files, and what is known about the folder.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Machine, Stage};
use crate::{AlertKind, Depth, Happening, Inspection, ProtectedFile, Protection, Work, Workspace};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Guard {
    pub(super) has_baseline: bool,
    /// Whether the goal was stopped or resting, so that a person may have changed files.
    pub(super) may_have_been_edited: bool,
    /// Whether a wake ended with no look, so that its edits could later pass for a person's or the reverse.
    pub(crate) owes_a_look: bool,
    /// How much of the folder has been looked at since anything could last have changed it.
    seen: Option<Depth>,
    /// What was protected when edits were last taken in.
    protection: Protection,
    /// The protected files that differed from the baseline at the last look.
    differing: BTreeMap<String, ProtectedFile>,
    /// Content that a person gave a protected file, which stands in for its baseline.
    adopted: BTreeMap<String, Option<u64>>,
    /// The files that the last prompt asked to have back.
    pub(super) asked_back: Vec<String>,
    /// Whether another's turn follows the look that is under way.
    #[serde(default)]
    pub(super) is_lending: bool,
}

impl Guard {
    /// The protected files that a turn edited or deleted.
    pub(crate) fn violations(&self) -> Vec<String> {
        let against_baseline =
            self.differing.iter().filter(|(path, file)| !file.added && !self.adopted.contains_key(*path));
        let against_adopted = self
            .adopted
            .iter()
            .filter(|(path, kept)| self.differing.get(*path).map(|f| f.content) != Some(**kept));
        against_baseline.map(|(path, _)| path).chain(against_adopted.map(|(path, _)| path)).cloned().collect()
    }

    /// Whether a file holds what a person put there, so that it is no turn's doing.
    pub(super) fn is_a_persons(&self, path: &str) -> bool {
        self.adopted
            .get(path)
            .is_some_and(|kept| self.differing.get(path).is_some_and(|file| file.content == *kept))
    }

    pub(super) fn wake_ended(&mut self) {
        self.owes_a_look = self.has_baseline && self.seen.is_none();
    }

    pub(super) fn look_is_outdated(&mut self) {
        self.seen = None;
    }

    pub(super) fn has_seen_all(&self) -> bool {
        self.seen == Some(Depth::Whole)
    }

    pub(super) fn has_seen_protected(&self) -> bool {
        self.seen.is_some()
    }

    pub(super) fn before(&mut self, work: &Work) {
        match work {
            Work::Turn { .. } | Work::Gates { .. } | Work::StopHook { .. } => self.seen = None,
            Work::Judge { .. } => self.time_passes(),
            Work::Inspect { .. } | Work::Draft(_) | Work::FindProcess(_) => {}
        }
    }

    /// A process that a turn left running can change files at any time.
    pub(super) fn time_passes(&mut self) {
        self.seen = self.seen.map(|_| Depth::Protected);
    }

    /// Takes what differs from the last look for a person's work, unless a turn ran after that look.
    pub(super) fn adopt(
        &mut self,
        now: &BTreeMap<String, ProtectedFile>,
        protection: &Protection,
        left: Option<&Workspace>,
    ) {
        // A file that is no longer protected is no longer reported, which must not look like a change.
        let is_new = std::mem::replace(&mut self.protection, protection.clone()) != *protection;
        if is_new {
            self.adopted.retain(|path, _| now.contains_key(path));
        }
        if self.seen.is_none() {
            return;
        }
        // A file that is protected only from now on has no last look; if a turn changed it, it is the turn's.
        let by_a_turn = |path: &String| {
            left.is_none_or(|left| {
                left.unlisted > 0 || left.changes.iter().any(|change| change.path == *path)
            })
        };
        let by_a_person = |(path, file): &(&String, &ProtectedFile)| match self.differing.get(*path) {
            Some(then) => then != *file,
            None => !is_new || !by_a_turn(path),
        };
        for (path, file) in now.iter().filter(by_a_person) {
            self.adopted.insert(path.clone(), file.content);
        }
        for restored in self.differing.keys().filter(|path| !now.contains_key(*path)) {
            self.adopted.remove(restored);
        }
    }
}

impl Machine<'_> {
    pub(super) fn record_look(&mut self, inspection: Inspection) {
        let goal = &mut *self.goal;
        goal.guard.differing = inspection.protected;
        goal.guard.seen = Some(if inspection.workspace.is_some() { Depth::Whole } else { Depth::Protected });
        if let Some(mut workspace) = inspection.workspace {
            workspace
                .changes
                .iter_mut()
                .for_each(|change| change.alters_check &= !goal.guard.is_a_persons(&change.path));
            goal.workspace = Some(workspace);
        }
    }

    pub(super) fn log_changes(&mut self) {
        if let Some(workspace) = self.goal.workspace.clone() {
            self.log(Happening::Changes { workspace });
        }
    }

    /// After a stop: records what the goal leaves behind, then tells whoever asked to be told.
    pub(super) fn wind_down(&mut self) {
        let guard = &self.goal.guard;
        if !self.goal.winding_down {
            return;
        }
        // Until a person's edits are taken in, a look would put them down to the last turn.
        if guard.has_baseline && !guard.has_seen_all() && !guard.may_have_been_edited {
            return self.look(Stage::Closing, Depth::Whole);
        }
        self.closed(None);
    }

    pub(super) fn closed(&mut self, inspection: Option<Inspection>) {
        if let Some(inspection) = inspection {
            let is_whole = inspection.workspace.is_some();
            self.record_look(inspection);
            if is_whole {
                self.log_changes();
            }
        }
        self.goal.guard.owes_a_look = false;
        if std::mem::take(&mut self.goal.winding_down) {
            self.goal.updated_at = self.now;
            self.alert(AlertKind::Finished, self.goal.detail.clone());
        }
    }
}
