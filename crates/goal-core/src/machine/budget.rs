//! Limits on turns, time, tokens and cost.

use std::collections::VecDeque;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Machine, Stage};
use crate::text::count;
use crate::time::{after, between, format_duration};
use crate::{AlertKind, PauseReason, Status, Timestamp, Usage, WaitCause};

const DAY: Duration = Duration::from_secs(86_400);
/// Spend is lumped together by this many seconds, which keeps the record small.
const LUMP: i64 = 1800;

/// What has been used since the goal was made or last resumed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Budget {
    pub(crate) since: Timestamp,
    pub(crate) turns: u32,
    /// Each with the time of its last part. A continuous goal has one; a scheduled one's leave after a day.
    lumps: VecDeque<(Timestamp, Usage)>,
}

impl Budget {
    pub(crate) fn fresh(now: Timestamp) -> Self {
        Budget { since: now, turns: 0, lumps: VecDeque::new() }
    }

    pub(crate) fn used(&self, rolls: bool, at: Timestamp) -> Usage {
        let counted = self.lumps.iter().filter(|(spent_at, _)| !rolls || between(*spent_at, at) < DAY);
        counted.fold(Usage::default(), |sum, (_, usage)| sum + *usage)
    }
}

impl Machine<'_> {
    /// Counts usage, and stops the turn that takes the goal past a limit.
    pub(super) fn spend(&mut self, usage: Usage) {
        let (now, rolls, lumps) = (self.now, self.goal.spec.is_scheduled(), &mut self.goal.budget.lumps);
        lumps.retain(|(at, _)| !rolls || between(*at, now) < DAY);
        let last = lumps.pop_back_if(|(at, _)| !rolls || at.timestamp() / LUMP == now.timestamp() / LUMP);
        lumps.push_back((now, last.map_or(Usage::default(), |(_, so_far)| so_far) + usage));
        self.goal.updated_at = now;
        // Only the work is stopped: a turn that has in fact finished may still pass its gates.
        let in_turn = self.goal.running.as_ref().is_some_and(|work| work.stage == Stage::Turn);
        if in_turn && self.spending_limit(now).is_some() {
            self.stop_work();
        }
    }

    fn spending_limit(&self, at: Timestamp) -> Option<(PauseReason, String)> {
        self.goal.spec.limits.reached_by(self.goal.budget_used(at))
    }

    /// Says whether no model may be called. If so, a continuous goal pauses, and a scheduled one rests
    /// until enough of its spend is a day old.
    pub(super) fn stop_if_spent(&mut self) -> bool {
        let Some((reason, detail)) = self.spending_limit(self.now) else { return false };
        if self.goal.spec.is_scheduled() {
            let mut ends = self.goal.budget.lumps.iter().map(|(at, _)| after(*at, DAY));
            let lifts = ends.find(|end| self.spending_limit(*end).is_none()).unwrap_or(after(self.now, DAY));
            self.goal.stage = Stage::Rest;
            self.alert(AlertKind::Failing, format!("{detail} in a day"));
            self.park_until(lifts, WaitCause::Budget);
        } else {
            self.stop(Status::Paused(reason), detail);
        }
        true
    }

    /// Says whether no turn may start, and if so has dealt with that.
    pub(super) fn stop_if_no_turn_left(&mut self) -> bool {
        self.stop_if_spent() || self.stop_if_out_of_turns()
    }

    pub(super) fn stop_if_out_of_turns(&mut self) -> bool {
        let Some(limit) = self.goal.spec.limits.turns.filter(|limit| self.goal.budget.turns >= *limit) else {
            return false;
        };
        let besides = match self.goal.turns.saturating_sub(self.goal.budget.turns) {
            0 => String::new(),
            more => format!(", not counting {more} from before a resume or in answer to you"),
        };
        let detail = format!("the limit of {} is reached{besides}", count(limit, "turn"));
        self.stop(Status::Paused(PauseReason::TurnLimit), detail);
        true
    }

    pub(super) fn enforce_time_limit(&mut self) {
        if self.goal.time_is_up_at().is_some_and(|end| self.now >= end) {
            self.stop_for_time("is reached");
            self.stop_work();
        }
    }

    pub(super) fn stop_for_time(&mut self, how: &str) {
        let limit = format_duration(self.goal.spec.limits.time.unwrap_or_default());
        self.stop(Status::Paused(PauseReason::TimeLimit), format!("the time limit of {limit} {how}"));
    }
}
