//! Which kind of process runs a goal, and on which machine.

use serde::{Deserialize, Serialize};

use crate::machine::Guard;
use crate::{Goal, Origin, Status, WaitCause, Workspace};

/// More machines than this take their baselines again.
const MOST_PLACES: usize = 32;

/// Who runs a goal.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Keeper {
    /// A process of its own. A continuous goal's default.
    Run,
    /// Its node, at each slot. A scheduled goal's default.
    Node,
    /// Its node's conversation. A continuous goal there takes a turn only on [`Event::Floor`](crate::Event::Floor).
    Chat,
}

/// What is known of the goal's folder on one machine.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Place {
    name: String,
    guard: Guard,
    workspace: Option<Workspace>,
}

impl Goal {
    /// Who runs it.
    pub fn keeper(&self) -> Keeper {
        self.keeper.unwrap_or(if self.spec.is_scheduled() { Keeper::Node } else { Keeper::Run })
    }

    /// Makes a new goal one that a line of a chat asked for. A loop then has its first turn at once.
    pub fn set_keeper(&mut self, keeper: Keeper, author: Origin) {
        (self.keeper, self.author) = (Some(keeper), Some(author));
        if self.spec.is_scheduled() {
            self.slots.take_over(self.created_at);
        }
    }

    /// Whose words its objective is, if a line of a chat made it. A loop's prompt has only their rights.
    pub fn author(&self) -> Option<Origin> {
        self.author
    }

    /// Whether it is a continuous goal that is neither stopped nor parked.
    pub fn is_continuing(&self) -> bool {
        self.status == Status::Active
            && !self.spec.is_scheduled()
            && self.waiting.as_ref().is_none_or(|waiting| waiting.cause == WaitCause::Retry)
    }

    /// Whether any machine of its node can take its wakes, since they need no conversation.
    pub fn is_portable(&self) -> bool {
        self.keeper() == Keeper::Node && self.spec.recurrence().is_some_and(|pace| !pace.keep_context)
    }

    /// For a goal that several machines share, before [`Event::Start`](crate::Event::Start). Each has its
    /// own files, so a protected file that a turn changed on one is still that turn's doing when the
    /// goal comes back there.
    pub fn arrive_at(&mut self, place: &str) {
        if self.place.as_deref() == Some(place) {
            return;
        }
        let known = self.other_places.iter().position(|other| other.name == place);
        let (guard, workspace) = known
            .map(|index| self.other_places.remove(index))
            .map(|here| (here.guard, here.workspace))
            .unwrap_or_default();
        let (guard, workspace) =
            (std::mem::replace(&mut self.guard, guard), std::mem::replace(&mut self.workspace, workspace));
        if let Some(name) = self.place.replace(place.into()).filter(|_| guard != Guard::default()) {
            self.other_places.insert(0, Place { name, guard, workspace });
            self.other_places.truncate(MOST_PLACES);
        }
        self.abandon_wake();
    }
}
