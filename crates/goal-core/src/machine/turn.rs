//! Starting a turn and taking in how it ended.

use serde::{Deserialize, Serialize};

use super::{Machine, Running, Stage};
use crate::permission::Denial;
use crate::time::{format_duration, format_time};
use crate::{
    Failure, FailureClass, Happening, Marker, Outcome, PauseReason, Status, TurnReport, Usage, Wait, Work,
    prompt, text,
};

/// Enough of a reply for the judge and the stop hook; the history keeps it whole.
pub(super) const REPLY_BYTES: usize = 48 * 1024;

/// The latest turn, while it runs and while it is reviewed.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Round {
    pub(crate) reply: String,
    pub(super) usage: Usage,
    /// The wording that the turn was given.
    pub(super) wording: u64,
    /// The terms under which its review began.
    pub(super) terms: u64,
    pub(super) claims_complete: bool,
    pub(super) blocked: Option<String>,
    pub(super) wait: Option<Wait>,
    pub(super) timed_out: bool,
    pub(super) did_something_new: bool,
    pub(super) did_nothing: bool,
    /// Whether this reviews a claim that an agent made between wakes.
    pub(super) without_turn: bool,
    /// Whether this is a turn from before the goal, which no check has followed yet.
    #[serde(default)]
    pub(super) is_unchecked: bool,
    /// Whether a person's message was the prompt.
    #[serde(default)]
    pub(super) is_persons: bool,
    pub(super) denials: Vec<Denial>,
    /// The folder's content before the turn, as far as that is known.
    pub(super) state_before: Option<u64>,
    /// The folder's content after it, if that was looked at.
    pub(super) state_after: Option<u64>,
}

impl Machine<'_> {
    pub(super) fn begin_turn(&mut self) {
        let (message, goal) = (self.floor.take().flatten(), &mut *self.goal);
        let is_persons = message.is_some();
        goal.turns = goal.turns.saturating_add(1);
        goal.budget.turns = goal.budget.turns.saturating_add(u32::from(!is_persons));
        goal.last_turn_started_at = Some(self.now);
        // A person's message tells the agent neither a new wording nor what to put back.
        let wording = if is_persons { goal.round.wording } else { goal.spec.wording() };
        goal.guard.asked_back = if is_persons { Vec::new() } else { goal.guard.violations() };
        let state_before = goal.workspace.as_ref().map(|workspace| workspace.state);
        goal.round = Round { wording, state_before, is_persons, ..Round::default() };
        if is_persons {
            goal.stall.forgive();
        }
        let (turn, timeout) = (goal.turns, goal.spec.limits.turn_timeout);
        let work = Work::Turn {
            number: turn,
            prompt: message.unwrap_or_else(|| prompt::turn(goal)),
            conversation: goal.conversation.clone(),
            timeout,
        };
        self.log(Happening::TurnStarted { turn });
        self.start(Stage::Turn, work);
    }

    /// Whatever became of the goal meanwhile, the turn is recorded.
    pub(super) fn turn_ended(&mut self, running: &Running, outcome: Outcome) {
        self.goal.last_turn_ended_at = Some(self.now);
        match outcome {
            Outcome::Turn(report) => self.turn_reported(report),
            Outcome::Failed(failure) => self.turn_failed(running, failure),
            Outcome::Stopped => {
                self.log_failed_turn(Failure::other("it was stopped"));
                self.tell_agent("Your last turn was stopped part-way. Check what state it left.".into());
                if !(running.stopping && (self.goal.is_released || self.stop_if_spent())) {
                    self.stop(Status::Paused(PauseReason::Interrupted), "the turn was cancelled");
                }
                self.leave_round();
            }
            _ => {
                self.turn_failed(running, Failure::other("the host answered with the wrong kind of outcome"))
            }
        }
    }

    fn turn_reported(&mut self, report: TurnReport) {
        let goal = &mut *self.goal;
        goal.notes.retain(|_| goal.round.is_persons);
        goal.streaks.reached_model();
        goal.streaks.lost_conversation = false;
        goal.round.did_nothing = report.activity.is_empty();
        goal.round.did_something_new = goal.stall.take_activity(report.activity);
        goal.round.timed_out = report.reply.is_none();
        for denial in report.denials.into_iter().take(20) {
            if !self.goal.round.denials.contains(&denial) {
                self.log(Happening::Denied { denial: denial.clone() });
            }
            self.goal.round.denials.push(denial);
        }
        if let Some(reply) = report.reply {
            self.read_reply(reply);
        }
        self.restart_review();
    }

    fn read_reply(&mut self, reply: String) {
        let scheduled = self.goal.spec.is_scheduled();
        match Marker::find(&reply, scheduled) {
            None => {}
            Some(Marker::Complete) => self.goal.round.claims_complete = true,
            Some(Marker::Blocked(reason)) => {
                self.goal.round.blocked = Some(text::ends(&reason, 4000).into_owned())
            }
            Some(Marker::Wait(wait)) => match wait.and_then(|wait| self.check_wait(&wait).map(|()| wait)) {
                Ok(wait) => self.goal.round.wait = Some(wait),
                Err(error) => self.note(format!("The wait was not carried out: {error}.")),
            },
        }
        if !scheduled {
            self.goal.streaks.failures = 0;
        }
        self.goal.round.reply = text::ends(&reply, REPLY_BYTES).into_owned();
        self.remember(&reply);
        self.log(Happening::TurnFinished { turn: self.goal.turns, reply, usage: self.goal.round.usage });
    }

    fn turn_failed(&mut self, running: &Running, failure: Failure) {
        self.log_failed_turn(failure.clone());
        // An outage that ends a turn full of work is not one long outage, and that turn counts.
        let did_work = failure.class == FailureClass::Outage && self.goal.round.usage.tokens() > Some(0);
        if did_work {
            self.goal.streaks.reached_model();
        }
        let lost = failure.class == FailureClass::LostConversation;
        if lost {
            self.goal.conversation = None;
        }
        let starts_afresh = lost && !std::mem::replace(&mut self.goal.streaks.lost_conversation, true);
        if !starts_afresh && !self.sit_out(running, &failure, PauseReason::AgentFailed) {
            self.fail_turn(&failure.message);
        } else if !did_work {
            self.goal.turns = self.goal.turns.saturating_sub(1);
            self.goal.budget.turns =
                self.goal.budget.turns.saturating_sub(u32::from(!self.goal.round.is_persons));
        }
    }

    /// A turn that ran out of time is a failure unless it changed the workspace. Says whether it was.
    pub(super) fn fail_if_timed_out_idle(&mut self) -> bool {
        if !std::mem::take(&mut self.goal.round.timed_out) {
            return false;
        }
        let round = &self.goal.round;
        let limit = format_duration(self.goal.spec.limits.turn_timeout);
        if round.state_after.is_some() && round.state_after != round.state_before {
            self.goal.streaks.failures = 0;
            self.note(format!("The turn was stopped at its time limit of {limit}; its changes are kept."));
            return false;
        }
        let cause = format!(
            "it timed out after {limit}{}",
            if round.state_after.is_some() { " and changed nothing" } else { "" }
        );
        self.log_failed_turn(Failure::other(&cause));
        self.fail_turn(&cause);
        true
    }

    pub(super) fn turn_was_cut_off(&mut self) {
        let cause = "it was cut off when its runner died";
        self.log_failed_turn(Failure::other(cause));
        if self.goal.spec.is_scheduled() {
            self.fail_turn(cause);
        } else {
            self.tell_agent("Your last turn was cut off part-way. Check what state it left.".into());
        }
    }

    /// Goes on to the next turn or slot without a decision on this one.
    pub(super) fn leave_round(&mut self) {
        self.goal.stage = Stage::Turn;
        if self.goal.spec.is_scheduled() {
            self.goal.stage = Stage::Rest;
            self.goal.guard.wake_ended();
        }
    }

    pub(super) fn fail_turn(&mut self, cause: &str) {
        let line = text::one_line(cause, 300);
        self.tell_agent(format!("Your last turn failed: {line}"));
        self.remember(&format!("failed: {line}"));
        self.count_failure(cause);
    }

    fn log_failed_turn(&mut self, failure: Failure) {
        self.log(Happening::TurnFailed { turn: self.goal.turns, failure, usage: self.goal.round.usage });
    }

    fn remember(&mut self, result: &str) {
        let recent = &mut self.goal.recent;
        recent.push_back(format!("{}: {}", format_time(self.now), text::one_line(result, 400)));
        recent.drain(..recent.len().saturating_sub(5));
    }
}
