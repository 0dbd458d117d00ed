//! Protected files, and what is known about the folder.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Machine, Stage};
use crate::{AlertKind, Depth, Happening, Inspection, ProtectedFile, Protection, Work};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Guard {
    pub(super) has_baseline: bool,
    /// Whether the goal was stopped or resting, so that a person may have changed files.
    pub(super) may_have_been_edited: bool,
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
    pub(super) fn adopt(&mut self, now: &BTreeMap<String, ProtectedFile>, protection: &Protection) {
        // A file that is no longer protected is no longer reported, which must not look like a change.
        if std::mem::replace(&mut self.protection, protection.clone()) != *protection {
            self.adopted.retain(|path, _| now.contains_key(path));
        }
        if self.seen.is_none() {
            return;
        }
        for (path, file) in now.iter().filter(|(path, file)| self.differing.get(*path) != Some(file)) {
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
        if let Some(workspace) = inspection.workspace {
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
            self.record_look(inspection);
            self.log_changes();
        }
        if std::mem::take(&mut self.goal.winding_down) {
            self.goal.updated_at = self.now;
            self.alert(AlertKind::Finished, self.goal.detail.clone());
        }
    }
}
