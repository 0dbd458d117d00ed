//! Limits on turns, time, tokens and cost.

use serde::{Deserialize, Serialize};

use super::{Machine, Stage};
use crate::text::count;
use crate::time::{after, format_duration};
use crate::{PauseReason, Status, Timestamp, Usage};

/// What has been used since the goal was made or last resumed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Budget {
    pub(crate) since: Timestamp,
    pub(crate) turns: u32,
    usage: Usage,
}

impl Budget {
    pub(crate) fn fresh(now: Timestamp) -> Self {
        Budget { since: now, turns: 0, usage: Usage::default() }
    }
}

impl Machine<'_> {
    /// Counts usage, and stops the turn that takes the goal past a limit.
    pub(super) fn spend(&mut self, usage: Usage) {
        self.goal.budget.usage += usage;
        self.goal.updated_at = self.now;
        // Only the work is stopped: a turn that has in fact finished may still pass its gates.
        let in_turn = self.goal.running.as_ref().is_some_and(|work| work.stage == Stage::Turn);
        if in_turn && self.spending_limit().is_some() {
            self.stop_work();
        }
    }

    fn spending_limit(&self) -> Option<(PauseReason, String)> {
        let (limits, used) = (&self.goal.spec.limits, &self.goal.budget.usage);
        let tokens = limits.tokens.zip(used.tokens()).filter(|(limit, used)| used >= limit);
        let cost = limits.cost_usd.zip(used.cost_usd).filter(|(limit, used)| used >= limit);
        match (tokens, cost) {
            (Some((limit, used)), _) => {
                Some((PauseReason::TokenLimit, format!("used {used} of {limit} tokens")))
            }
            (_, Some((limit, used))) => {
                Some((PauseReason::CostLimit, format!("spent ${used:.4} of ${limit}")))
            }
            _ => None,
        }
    }

    /// Pauses the goal if no model may be called, and says whether that is so.
    pub(super) fn stop_if_spent(&mut self) -> bool {
        self.spending_limit().map(|(reason, detail)| self.stop(Status::Paused(reason), detail)).is_some()
    }

    /// Pauses the goal if no turn may start, and says whether that is so.
    pub(super) fn stop_if_no_turn_left(&mut self) -> bool {
        if self.stop_if_spent() {
            return true;
        }
        let limit = self.goal.spec.limits.turns.filter(|limit| self.goal.budget.turns >= *limit);
        let detail = limit.map(|limit| format!("the limit of {} is reached", count(limit, "turn")));
        detail.map(|detail| self.stop(Status::Paused(PauseReason::TurnLimit), detail)).is_some()
    }

    pub(super) fn time_is_up_at(&self) -> Option<Timestamp> {
        self.goal.spec.limits.time.map(|limit| after(self.goal.budget.since, limit))
    }

    pub(super) fn enforce_time_limit(&mut self) {
        if self.time_is_up_at().is_some_and(|end| self.now >= end) {
            self.stop_for_time("is reached");
            self.stop_work();
        }
    }

    pub(super) fn stop_for_time(&mut self, how: &str) {
        let limit = format_duration(self.goal.spec.limits.time.unwrap_or_default());
        self.stop(Status::Paused(PauseReason::TimeLimit), format!("the time limit of {limit} {how}"));
    }
}
