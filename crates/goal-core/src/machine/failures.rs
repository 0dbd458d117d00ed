//! What each class of failure leads to.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Machine, Running, Stage};
use crate::text::count;
use crate::time::{after, between, format_duration};
use crate::{AlertKind, Failure, FailureClass, Happening, PauseReason, Status, WaitCause};

const SECOND: Duration = Duration::from_secs(1);
const MINUTE: Duration = Duration::from_secs(60);
const LONGEST_OUTAGE: Duration = Duration::from_secs(30 * 60);
/// Monthly limits exist; a reset further off than that is a mistake.
const FURTHEST_RESET: Duration = Duration::from_secs(32 * 86_400);
const CHECK_TRIES: u32 = 3;

/// Things that have happened several times in a row.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Streaks {
    pub(crate) failures: u32,
    pub(crate) check_failures: u32,
    pub(crate) limits: u32,
    pub(crate) outages: u32,
    /// Summed from back-offs rather than read off the clock, so that sleep does not count.
    pub(crate) outage_time: Duration,
    pub(crate) lost_conversation: bool,
    pub(crate) hook_blocks: u32,
    pub(crate) asked_for_proof: bool,
    /// Waits for the gates, and the state of the folder in which they were asked for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) gate_waits: Option<(u32, Option<u64>)>,
}

impl Streaks {
    /// A model answered.
    pub(super) fn reached_model(&mut self) {
        (self.limits, self.outages, self.outage_time) = (0, 0, Duration::ZERO);
    }
}

pub(super) fn back_off(first: Duration, longest: Duration, earlier: u32) -> Duration {
    first.saturating_mul(2u32.saturating_pow(earlier)).min(longest)
}

impl Machine<'_> {
    /// Waits out or pauses for what is not the work's own fault, and says whether this was such a failure.
    pub(super) fn sit_out(&mut self, running: &Running, failure: &Failure, gives_up_as: PauseReason) -> bool {
        let streaks = &mut self.goal.streaks;
        match failure.class {
            FailureClass::Limit { resets_at } => {
                let guess = after(self.now, back_off(2 * SECOND, 15 * MINUTE, streaks.limits));
                // Clocks differ, so a limit that is met again right at its reset gets the back-off too.
                let reset = resets_at.filter(|reset| *reset > self.now);
                let reset = reset.map(|reset| if streaks.limits > 0 { reset.max(guess) } else { reset });
                streaks.limits += 1;
                self.park_until(
                    reset.unwrap_or(guess).min(after(self.now, FURTHEST_RESET)),
                    WaitCause::Limit,
                );
            }
            FailureClass::Outage => {
                let is_first = streaks.outages == 0;
                let pause = back_off(SECOND, 2 * MINUTE, streaks.outages);
                if !is_first {
                    streaks.outage_time += between(running.since, self.now).min(5 * MINUTE);
                }
                if streaks.outage_time >= LONGEST_OUTAGE && !self.goal.spec.is_scheduled() {
                    let detail = format!("no service for {}: {failure}", format_duration(LONGEST_OUTAGE));
                    self.stop(Status::Paused(gives_up_as), detail);
                    return true;
                }
                streaks.outages = streaks.outages.saturating_add(1);
                streaks.outage_time += pause;
                if is_first {
                    self.alert(AlertKind::Failing, failure.to_string());
                }
                self.park_until(after(self.now, pause), WaitCause::Retry);
            }
            FailureClass::Auth => self.stop(Status::Paused(PauseReason::Auth), failure.to_string()),
            FailureClass::LostConversation | FailureClass::Other => return false,
        }
        true
    }

    /// Counts a failed turn or wake, and pauses the goal or lets it try again.
    pub(super) fn count_failure(&mut self, cause: &str) {
        let scheduled = self.goal.spec.is_scheduled();
        self.goal.streaks.failures = self.goal.streaks.failures.saturating_add(1);
        self.leave_round();
        let failures = self.goal.streaks.failures;
        if failures >= self.goal.spec.limits.failures.unwrap_or(if scheduled { 5 } else { 3 }) {
            let detail = format!("{} in a row; the last: {cause}", count(failures, "failure"));
            return self.stop(Status::Paused(PauseReason::AgentFailed), detail);
        }
        if failures == 1 {
            self.alert(AlertKind::Failing, cause.to_owned());
        }
        if !scheduled {
            self.retry_after(failures);
        }
    }

    /// The judge or another check gave no result. It is tried again with no new turn.
    pub(super) fn check_failed(&mut self, running: &Running, failure: Failure) {
        self.log(Happening::CheckFailed { failure: failure.clone() });
        if self.sit_out(running, &failure, PauseReason::JudgeFailed) {
            // The judge's three tries are for answers, so an outage uses up none.
            return;
        }
        self.goal.streaks.check_failures += 1;
        match self.goal.streaks.check_failures {
            tries @ ..CHECK_TRIES if running.stage == Stage::Probe => self.probe_again(tries),
            tries @ ..CHECK_TRIES => self.retry_after(tries),
            _ if self.goal.spec.is_scheduled() => {
                self.goal.streaks.check_failures = 0;
                self.fail_turn(&failure.message);
            }
            tries => {
                let detail = format!("no result in {tries} tries; the last: {failure}");
                self.stop(Status::Paused(PauseReason::JudgeFailed), detail);
            }
        }
    }

    fn retry_after(&mut self, failures: u32) {
        self.park_until(
            after(self.now, back_off(SECOND, MINUTE, failures.saturating_sub(1))),
            WaitCause::Retry,
        );
    }
}
