//! Taking over a goal that another program kept.

use std::path::Path;

use crate::{Goal, Spec, SpecError, Status, Timestamp, text};

/// What another program knows of a goal's life so far.
#[derive(Debug, Clone, PartialEq)]
pub struct Past {
    /// Where it stands.
    pub status: Status,
    /// Why, for a person.
    pub detail: String,
    /// When it was made.
    pub created_at: Timestamp,
    /// When it last changed.
    pub updated_at: Timestamp,
    /// Its next slot. One that has gone by is due now.
    pub next_wake_at: Timestamp,
    /// When its latest turn began, and when a turn last ended.
    pub last_turn: (Option<Timestamp>, Option<Timestamp>),
    /// Turns so far.
    pub turns: u32,
    /// Failures in a row.
    pub failures: u32,
    /// Its latest results, oldest first.
    pub results: Vec<String>,
}

impl Goal {
    /// A goal that goes on from its [`Past`].
    pub fn with_past(
        id: impl Into<String>,
        spec: Spec,
        past: Past,
        now: Timestamp,
    ) -> Result<Goal, SpecError> {
        let mut goal = Goal::new(id, spec, now)?;
        (goal.status, goal.detail, goal.turns) = (past.status, past.detail, past.turns);
        (goal.created_at, goal.updated_at) = (past.created_at, past.updated_at);
        (goal.last_turn_started_at, goal.last_turn_ended_at) = past.last_turn;
        goal.streaks.failures = past.failures;
        goal.recent =
            past.results.iter().rev().take(5).rev().map(|result| text::one_line(result, 400)).collect();
        if goal.spec.is_scheduled() {
            goal.slots.take_over(past.next_wake_at);
        }
        Ok(goal)
    }

    /// Marks a new goal as an agent's, so that its wakes count toward the node's daily share.
    pub fn mark_as_agents(&mut self) {
        self.slots.by_agent = true;
    }

    /// Follows its project from one place to another.
    pub fn relocate(&mut self, from: &Path, to: &Path) {
        if let Ok(inside) = self.spec.folder.strip_prefix(from) {
            self.spec.folder = to.join(inside).components().collect();
        }
    }

    /// Drops its conversation, which belongs to an agent that it no longer has.
    pub fn forget_conversation(&mut self) {
        self.conversation = None;
        self.keeper.take_if(|keeper| *keeper == crate::Keeper::Chat);
    }
}
