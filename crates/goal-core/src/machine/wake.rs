//! Scheduled goals: one turn at each slot.

use serde::{Deserialize, Serialize};

use super::review::listed;
use super::{Machine, Stage};
use crate::text::{digest, inline_code};
use crate::{
    AlertKind, Completion, Failure, Happening, Origin, Pace, Proof, Refusal, Status, Timestamp, WaitCause,
};

/// Where a goal stands in its schedule.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Slots {
    /// An interval's grid goes through this.
    anchor: Timestamp,
    pub(crate) next: Option<Timestamp>,
    last_reply: Option<u64>,
}

impl Slots {
    pub(crate) fn starting(pace: &Pace, now: Timestamp) -> Self {
        let mut slots = Slots { anchor: now, next: None, last_reply: None };
        slots.skip_to(pace, now);
        slots
    }

    /// Moves on to the first slot after `now`, and says how many were passed.
    pub(super) fn skip_to(&mut self, pace: &Pace, now: Timestamp) -> u64 {
        let Pace::Scheduled { schedule, .. } = pace else { return 0 };
        let upcoming = std::iter::successors(self.next, |slot| schedule.next_wake(self.anchor, *slot));
        let passed = upcoming.take_while(|slot| *slot <= now).take(1_000_000).count();
        if passed > 0 || self.next.is_none() {
            self.next = schedule.next_wake(self.anchor, now);
        }
        passed as u64
    }

    pub(super) fn wake_now(&mut self, now: Timestamp) {
        self.next = self.next.map(|next| next.min(now));
    }
}

impl Machine<'_> {
    pub(super) fn slot_is_due(&self) -> bool {
        !self.goal.spec.is_scheduled() || self.goal.slots.next.is_some_and(|slot| slot <= self.now)
    }

    /// The slot is used up here, before anything runs, so that it starts at most once.
    pub(super) fn begin_wake(&mut self) {
        let goal = &mut *self.goal;
        let passed = goal.slots.skip_to(&goal.spec.pace, self.now);
        goal.conversation = None;
        goal.guard.may_have_been_edited = goal.guard.has_baseline;
        goal.stage = Stage::Baseline;
        self.log_missed(passed.saturating_sub(1));
    }

    pub(super) fn skip_slots(&mut self) {
        let passed = self.goal.slots.skip_to(&self.goal.spec.pace, self.now);
        self.log_missed(passed);
    }

    fn log_missed(&mut self, slots: u64) {
        if slots > 0 {
            self.log(Happening::Missed { slots });
        }
    }

    pub(super) fn decide_wake(&mut self, stage: Stage) {
        let changed = self.goal.guard.violations();
        let round = &self.goal.round;
        if !changed.is_empty() {
            return self.fail_wake(&format!("protected files were changed: {}", listed(&changed)));
        }
        if stage == Stage::Guard {
            self.goal.stage = Stage::Gates;
            return;
        }
        if let Some(gate) = self.goal.gates.iter().find(|gate| !gate.passed() && round.wait.is_none()) {
            return self.fail_wake(&format!("the gate {} {}", inline_code(&gate.command), gate.ending));
        }
        let (reply, wait) = (round.reply.clone(), round.wait.clone());
        let ends =
            round.claims_complete && matches!(self.goal.spec.pace, Pace::Scheduled { standing: false, .. });
        self.goal.streaks.failures = 0;
        self.goal.stage = Stage::Rest;
        if ends && self.gates_pass() {
            return self.stop(Status::Complete(Completion::Met(Proof::Claim)), "the agent ended the loop");
        }
        if self.goal.slots.last_reply.replace(digest(reply.trim())) != Some(digest(reply.trim())) {
            self.alert(AlertKind::Changed, reply);
        }
        if let Some(Err(error)) = wait.map(|wait| self.park(wait, WaitCause::Agent)) {
            self.note(format!("The wait was not carried out: {error}."));
        }
    }

    /// The turn gave a reply, but the wake is not ok.
    pub(super) fn fail_wake(&mut self, cause: &str) {
        self.log(Happening::CheckFailed { failure: Failure::other(cause) });
        self.fail_turn(cause);
    }

    /// An agent's `complete` is a marker for the wake that is running.
    pub(super) fn claim_for_wake(&mut self) -> Result<(), Refusal> {
        if self.goal.running.as_ref().is_none_or(|work| work.stage != Stage::Turn) {
            return Err(Refusal::Forbidden {
                origin: Origin::Agent,
                action: "complete a goal outside its wake",
            });
        }
        self.goal.round.claims_complete = true;
        Ok(())
    }
}
