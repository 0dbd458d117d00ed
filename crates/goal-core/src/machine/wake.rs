//! Scheduled goals: one turn at each slot.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::review::{TWICE_UNPROVED, listed};
use super::{Machine, Round, Stage};
use crate::prompt::Missing;
use crate::schedule::MIN_INTERVAL;
use crate::text::{count, digest, inline_code, one_line};
use crate::time::{after, between};
use crate::{
    AlertKind, BlockReason, Completion, Decision, Failure, GateEnding, GateResult, Goal, Happening, Origin,
    Proof, Recurrence, Refusal, Spec, Status, Timestamp, Usage, Verdict, WaitCause, Work,
};

const LONGEST_PAUSE: Duration = Duration::from_secs(15 * 60);

/// Where a goal stands in its schedule.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Slots {
    /// An interval's grid goes through this.
    anchor: Timestamp,
    pub(crate) next: Option<Timestamp>,
    /// Whether an agent chose when it wakes.
    pub(crate) by_agent: bool,
    /// Whether the next wake was asked for by hand, and so runs whatever its conditions say.
    forced: bool,
    /// Wakes that took a turn and were ok.
    pub(crate) good_wakes: u32,
    last_reply: Option<u64>,
    /// For a loop that paces itself: what its last reply said, times aside, and the pause after it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    paced: Option<(u64, Duration)>,
    /// For a loop that sets goals: the latest, and how much of its use has been counted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) charged: Option<(String, Usage)>,
    /// What `when_changed` printed before the last good wake, and before this one.
    watched: (Option<u64>, Option<u64>),
    /// What the conditions printed, for this wake's prompt.
    pub(crate) conditions: Vec<GateResult>,
}

impl Slots {
    /// Starts a schedule anew from `now`.
    pub(crate) fn restart(&mut self, spec: &Spec, now: Timestamp) {
        (self.anchor, self.next) =
            (now, spec.recurrence().and_then(|pace| pace.schedule.next_wake(now, now)));
    }

    /// Takes up a schedule that another program kept.
    pub(crate) fn take_over(&mut self, next: Timestamp) {
        (self.anchor, self.next) = (next, Some(next));
    }

    /// Moves on to the first slot after `now`, and returns how many were passed and the last of them.
    pub(crate) fn skip_to(&mut self, spec: &Spec, now: Timestamp) -> Option<(u64, Timestamp)> {
        let (schedule, first) = (&spec.recurrence()?.schedule, self.next.filter(|next| *next <= now)?);
        self.next = schedule.next_wake(self.anchor, now);
        let (later, last) = schedule.slots_between(self.anchor, first, now);
        Some((later + 1, last))
    }

    /// Moves a self-paced loop's next wake by how much its replies change.
    fn pace_by(&mut self, reply: &str, now: Timestamp) {
        let said = crate::fingerprint(reply);
        let same = self.paced.filter(|(last, _)| *last == said);
        let pause = same.map_or(MIN_INTERVAL, |(_, pause)| (pause * 2).min(LONGEST_PAUSE));
        self.paced = Some((said, pause));
        self.take_over(after(now, pause));
    }

    pub(super) fn wake_at(&mut self, time: Timestamp, origin: Origin, forced: bool) {
        self.next = Some(time);
        self.by_agent |= origin == Origin::Agent;
        self.forced = forced && origin != Origin::Agent;
    }
}

impl Goal {
    /// A wake that was being checked on another machine cannot be checked on this one.
    pub(crate) fn abandon_wake(&mut self) {
        if self.stage.is_review() {
            self.running =
                Some(super::Running { stage: Stage::Turn, since: self.updated_at, stopping: false });
        } else if self.stage == Stage::Turn && self.running.is_none() {
            self.stage = Stage::Baseline;
        }
    }
}

impl Machine<'_> {
    fn recurrence(&self) -> Option<Recurrence> {
        self.goal.spec.recurrence().cloned()
    }

    /// Between wakes. Says whether there is nothing to do until the next slot.
    pub(super) fn rest(&mut self) -> bool {
        if std::mem::take(&mut self.goal.guard.owes_a_look) {
            self.look(Stage::Closing, crate::Depth::Protected);
            return false;
        }
        let Some(pace) = self.recurrence() else {
            self.goal.stage = Stage::Draft;
            return false;
        };
        if pace.times.is_some_and(|times| self.goal.slots.good_wakes >= times) {
            let detail = format!("it has run {}", count(self.goal.slots.good_wakes, "time"));
            self.stop(Status::Complete(Completion::TimesReached), detail);
        } else if self.goal.slots.next.is_none() {
            self.stop(Status::Failed, "its time has gone by without a good wake");
        } else if !self.stop_if_out_of_turns() {
            // The host may have another goal that is due, so one wake never runs into the next.
            if self.follows_work {
                return true;
            }
            // The slot is used up here, before anything runs, so that it starts at most once.
            let Some((slots, last)) = self.goal.slots.skip_to(&self.goal.spec, self.now) else { return true };
            self.begin_wake(&pace, slots, last);
        }
        false
    }

    fn begin_wake(&mut self, pace: &Recurrence, slots: u64, last: Timestamp) {
        let is_too_late =
            pace.max_late.is_some_and(|most| between(last, self.now) > most) && !self.goal.slots.forced;
        self.log_missed(slots - u64::from(!is_too_late));
        if !is_too_late {
            let goal = &mut *self.goal;
            goal.conversation.take_if(|_| !pace.keep_context);
            goal.slots.conditions.clear();
            goal.slots.watched.1 = None;
            goal.stage = Stage::When;
            goal.updated_at = self.now;
        }
    }

    pub(super) fn skip_slots(&mut self) {
        let passed = self.goal.slots.skip_to(&self.goal.spec, self.now);
        self.log_missed(passed.map_or(0, |(slots, _)| slots));
    }

    fn log_missed(&mut self, slots: u64) {
        if slots > 0 {
            self.log(Happening::Missed { slots });
        }
    }

    pub(super) fn skip_wake(&mut self, reason: String) {
        self.goal.stage = Stage::Rest;
        self.log(Happening::Skipped { wakes: 1, reason });
    }

    pub(super) fn run_condition(&mut self, stage: Stage) {
        let command = self
            .recurrence()
            .and_then(|pace| if stage == Stage::When { pace.when } else { pace.when_changed });
        match command {
            Some(command) => {
                self.start(
                    stage,
                    Work::Gates { commands: vec![command], timeout: self.goal.spec.checks.gate_timeout },
                );
            }
            None => self.pass_condition(stage),
        }
    }

    fn pass_condition(&mut self, stage: Stage) {
        if stage == Stage::When {
            self.goal.stage = Stage::WhenChanged;
        } else {
            self.goal.slots.forced = false;
            self.goal.guard.may_have_been_edited = self.goal.guard.has_baseline;
            self.goal.stage = Stage::Baseline;
        }
    }

    pub(super) fn condition_ran(&mut self, stage: Stage, result: GateResult) {
        let command = inline_code(&one_line(&result.command, 200));
        if !matches!(result.ending, GateEnding::Exit(..=125 | 128..)) {
            return self.fail_wake(&format!(
                "the condition {command} {}: {}",
                result.ending,
                one_line(&result.output, 300)
            ));
        }
        let slots = &mut self.goal.slots;
        let objection = if stage == Stage::When {
            (!result.passed()).then(|| format!("{command} did not exit 0"))
        } else {
            slots.watched.1 = Some(result.digest);
            (slots.watched.0 == slots.watched.1).then(|| format!("{command} printed the same"))
        };
        match objection.filter(|_| !slots.forced) {
            Some(reason) => self.skip_wake(reason),
            None => {
                slots.conditions.push(result);
                self.pass_condition(stage);
            }
        }
    }

    pub(super) fn decide_wake(&mut self, stage: Stage) {
        let (changed, round) = (self.goal.guard.violations(), &self.goal.round);
        if changed.iter().any(|path| self.goal.guard.asked_back.contains(path)) && !round.without_turn {
            return self.block(BlockReason::ProtectedChanged, format!("not put back: {}", listed(&changed)));
        }
        if !changed.is_empty() {
            return self.fail_wake(&format!("protected files were changed: {}", listed(&changed)));
        }
        if let Some(denial) = round.denials.first().filter(|_| round.did_nothing) {
            return self.fail_wake(&format!(
                "{} was refused and nothing was done; {} allows it",
                denial.what, denial.remedy
            ));
        }
        let may_complete =
            round.claims_complete || self.recurrence().is_some_and(|pace| pace.until.is_some());
        if !may_complete && self.goal.repeated_line().is_some() {
            return self.end_wake(None);
        }
        if stage == Stage::Guard {
            self.goal.stage = Stage::Gates;
            return;
        }
        let may_end = round.wait.is_none();
        if !self.gates_pass() {
            let failing = Happening::Gates {
                results: self.goal.gates.iter().filter(|gate| !gate.passed()).cloned().collect(),
            };
            self.fail_wake(&format!("the gate {failing}"));
            return self.wait_as_asked();
        }
        let pace = self.recurrence();
        if may_end && round.claims_complete && pace.as_ref().is_some_and(|pace| !pace.standing) {
            self.end_wake(Some((Proof::Claim, "the agent ended the loop".into())));
        } else if may_end && pace.is_some_and(|pace| pace.until.is_some()) {
            self.goal.stage = Stage::Judge;
        } else {
            self.end_wake(None);
        }
    }

    pub(super) fn judged_wake(&mut self, verdict: Verdict, quote_observed: bool) {
        let proof = match quote_observed {
            true => Some(Proof::Judge),
            false => self.goal.spec.checks.accept_claim.then_some(Proof::Claim),
        };
        let is_met = verdict.verdict == Decision::Met;
        let met =
            proof.filter(|_| is_met).map(|proof| (proof, "the judge found that its condition holds".into()));
        let is_unproved = is_met && met.is_none();
        self.end_wake(met);
        let was_asked = std::mem::replace(&mut self.goal.streaks.asked_for_proof, is_unproved);
        if is_unproved && self.goal.status == Status::Active {
            self.goal.missing = Some(Missing::Proof);
            if was_asked {
                self.block(BlockReason::Unproved, TWICE_UNPROVED.to_owned());
            }
        }
        if verdict.verdict == Decision::Impossible {
            self.goal.missing = Some(Missing::Judge(verdict.reason.clone()));
            self.block(BlockReason::Impossible, verdict.reason);
        }
    }

    /// The wake was ok, and perhaps ends the goal.
    fn end_wake(&mut self, met: Option<(Proof, String)>) {
        let goal = &mut *self.goal;
        goal.stage = Stage::Rest;
        goal.missing = None;
        if !goal.round.without_turn {
            let reply = goal.round.reply.clone();
            goal.streaks.failures = 0;
            goal.slots.good_wakes = goal.slots.good_wakes.saturating_add(1);
            goal.slots.watched.0 = goal.slots.watched.1;
            if goal.spec.recurrence().is_some_and(|pace| pace.self_paced) {
                goal.slots.pace_by(&reply, self.now);
            }
            if goal.slots.last_reply.replace(digest(reply.trim())) != Some(digest(reply.trim())) {
                self.alert(AlertKind::Changed, reply);
            }
        }
        if let Some((proof, detail)) = met {
            self.stop(Status::Complete(Completion::Met(proof)), detail);
        } else if self.goal.slots.next.is_none() {
            self.stop(Status::Complete(Completion::TimesReached), "its one wake is done");
        } else if self
            .recurrence()
            .and_then(|pace| pace.times)
            .is_none_or(|times| self.goal.slots.good_wakes < times)
        {
            self.wait_as_asked();
        }
    }

    fn wait_as_asked(&mut self) {
        let has_a_slot = self.goal.status == Status::Active && self.goal.slots.next.is_some();
        let wait = self.goal.round.wait.clone().filter(|_| has_a_slot);
        if let Some(Err(error)) = wait.map(|wait| self.park(wait, WaitCause::Agent)) {
            self.note(format!("The wait was not carried out: {error}."));
        }
    }

    /// The wake is not ok, though its turn may have given a reply.
    pub(super) fn fail_wake(&mut self, cause: &str) {
        if self.goal.stage.is_review() && self.goal.round.without_turn {
            self.goal.stage = Stage::Rest;
            return self.note(format!("The goal was not completed: {cause}."));
        }
        self.log(Happening::CheckFailed { failure: Failure::other(cause) });
        self.fail_turn(cause);
    }

    /// An agent's `complete` counts as a marker does: the gates must agree, and it ends no standing job.
    pub(super) fn take_as_marker(&mut self) -> Result<(), Refusal> {
        let goal = &mut *self.goal;
        if goal.spec.recurrence().is_none_or(|pace| pace.standing) {
            return Err(Refusal::Forbidden { origin: Origin::Agent, action: "complete a standing job" });
        }
        if goal.status != Status::Active {
            return Err(Refusal::NotActive(goal.status));
        }
        if goal.stage.is_review() || goal.running.as_ref().is_some_and(|work| work.stage == Stage::Turn) {
            goal.round.claims_complete = true;
        } else if !goal.spec.checks.any() {
            self.stop(Status::Complete(Completion::Met(Proof::Claim)), "the agent ended the loop");
        } else {
            goal.round = Round {
                claims_complete: true,
                without_turn: true,
                wording: goal.spec.wording(),
                ..Round::default()
            };
            goal.waiting = None;
            goal.guard.may_have_been_edited = goal.guard.has_baseline;
            self.stop_work();
            self.restart_review();
        }
        Ok(())
    }
}
