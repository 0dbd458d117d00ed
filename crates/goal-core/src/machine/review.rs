//! Deciding, after a turn, whether the goal is done.

use std::time::Duration;

use super::{Machine, Stage};
use crate::findings::gates_fingerprint;
use crate::prompt::Missing;
use crate::text::inline_code;
use crate::{
    BlockReason, Completion, Decision, Depth, GateResult, Happening, HookAnswer, PauseReason, Proof, Status,
    Verdict, Wait, WaitCause, Work, hook,
};

pub(super) const TWICE_UNPROVED: &str =
    "the judge twice found the goal met, but nothing that was observed shows it";

const MOST_HOOK_BLOCKS: u32 = 8;

impl Machine<'_> {
    pub(super) fn terms_changed(&self) -> bool {
        self.goal.round.terms != self.goal.spec.terms()
    }

    pub(super) fn restart_review(&mut self) {
        let goal = &mut *self.goal;
        goal.stage = Stage::Guard;
        goal.round.terms = goal.spec.terms();
        goal.round.claims_complete &= goal.round.wording == goal.spec.wording();
    }

    pub(super) fn guard(&mut self) {
        let goal = &mut *self.goal;
        if let Some(reason) = goal.round.blocked.take() {
            let reason = if reason.is_empty() { "the agent gave no reason".to_owned() } else { reason };
            return match goal.spec.is_scheduled() {
                true => self.fail_wake(&format!("the agent is blocked: {reason}")),
                false => self.block(BlockReason::AgentBlocked, reason),
            };
        }
        let checks = &goal.spec.checks;
        if goal.round.timed_out && goal.guard.has_baseline {
            self.look(Stage::Guard, Depth::Whole);
        } else if (goal.round.wait.is_some() && !goal.spec.is_scheduled())
            || (checks.gates.is_empty() && !goal.round.timed_out)
        {
            goal.stage = Stage::Survey;
        } else if goal.guard.has_baseline && !checks.protection().is_empty() {
            self.look(Stage::Guard, Depth::Protected);
        } else {
            self.decide(Stage::Guard);
        }
    }

    pub(super) fn run_gates(&mut self, otherwise: Stage) {
        let checks = &self.goal.spec.checks;
        if checks.gates.is_empty() {
            self.goal.stage = otherwise;
        } else {
            self.start(
                self.goal.stage,
                Work::Gates { commands: checks.gates.clone(), timeout: checks.gate_timeout },
            );
        }
    }

    pub(super) fn gates_ran(&mut self, stage: Stage, results: Vec<GateResult>) {
        self.record_gates(results);
        if stage == Stage::OpeningGates {
            self.goal.stall.remember_gates(gates_fingerprint(&self.goal.gates));
            self.goal.stage = Stage::Baseline;
        } else {
            self.goal.stage = Stage::Survey;
        }
    }

    pub(super) fn record_gates(&mut self, results: Vec<GateResult>) {
        for gate in &results {
            self.goal.first_runs.entry(gate.command.clone()).or_insert(gate.passed());
        }
        self.goal.gates = results.clone();
        self.log(Happening::Gates { results });
    }

    /// A gate with no result has not passed.
    pub(super) fn gates_pass(&self) -> bool {
        let passed =
            |command: &String| self.goal.gates.iter().any(|gate| gate.command == *command && gate.passed());
        self.goal.spec.checks.gates.iter().all(passed)
    }

    /// Looks at as much of the folder as can matter now.
    pub(super) fn survey(&mut self) {
        let (goal, stage) = (&*self.goal, self.goal.stage);
        let round = &goal.round;
        let may_complete = round.claims_complete || goal.spec.checks.judge.is_some();
        let may_be_stuck = !self.gates_pass()
            || !round.did_something_new
            || !round.denials.is_empty()
            || round.wait.is_some();
        let needs_all = (may_complete || may_be_stuck) && !goal.guard.has_seen_all();
        let needs_protected = !goal.guard.has_seen_protected() && !goal.spec.checks.protection().is_empty();
        match goal.guard.has_baseline {
            true if needs_all => self.look(stage, Depth::Whole),
            true if needs_protected => self.look(stage, Depth::Protected),
            _ => self.decide(stage),
        }
    }

    /// Acts on what a look at the folder found.
    pub(super) fn decide(&mut self, stage: Stage) {
        let goal = &mut *self.goal;
        if goal.guard.has_seen_all() {
            goal.round.state_after = goal.workspace.as_ref().map(|workspace| workspace.state);
        }
        if self.fail_if_timed_out_idle() {
            return;
        }
        if self.goal.spec.is_scheduled() {
            return self.decide_wake(stage);
        }
        let changed = self.goal.guard.violations();
        if changed.iter().any(|path| self.goal.guard.asked_back.contains(path)) {
            return self.block(BlockReason::ProtectedChanged, format!("not put back: {}", listed(&changed)));
        }
        // Waiting for the gates would run a script that the turn has edited.
        if let Some(wait) =
            self.goal.round.wait.clone().filter(|wait| changed.is_empty() || *wait != Wait::Gates)
        {
            return self.begin_agent_wait(wait);
        }
        if !changed.is_empty() {
            self.log(Happening::Notice {
                message: format!("protected files were changed: {}", listed(&changed)),
            });
            return self.another_turn(None);
        }
        match stage {
            Stage::Guard => self.goal.stage = Stage::Gates,
            _ if !self.gates_pass() => self.another_turn(None),
            Stage::Seal => self.complete_if_proved(),
            _ if self.goal.spec.checks.judge.is_some() => self.goal.stage = Stage::Judge,
            _ if self.goal.round.claims_complete => self.go_on_if_proved(),
            _ => self.another_turn(Some(Missing::Marker)),
        }
    }

    pub(super) fn ask_judge(&mut self) {
        if !self.stop_if_spent() {
            let work = Work::Judge { reply: self.goal.round.reply.clone(), gates: self.goal.gates.clone() };
            self.start(Stage::Judge, work);
        }
    }

    pub(super) fn judged(&mut self, verdict: Verdict, quote_observed: bool) {
        self.goal.streaks.check_failures = 0;
        self.goal.streaks.reached_model();
        self.goal.verdict = Some((verdict.clone(), quote_observed));
        self.log(Happening::Verdict { verdict: verdict.clone(), quote_observed });
        if self.goal.spec.is_scheduled() {
            return self.judged_wake(verdict, quote_observed);
        }
        let reason =
            if verdict.reason.is_empty() { "The judge gave no reason.".into() } else { verdict.reason };
        match verdict.verdict {
            Decision::Met => self.go_on_if_proved(),
            Decision::NotMet => self.another_turn(Some(Missing::Judge(reason))),
            Decision::Impossible => {
                self.goal.missing = Some(Missing::Judge(reason.clone()));
                self.block(BlockReason::Impossible, reason);
            }
            Decision::Wait => {
                self.another_turn(Some(Missing::Judge(reason)));
                if self.goal.status == Status::Active {
                    let length = Duration::from_secs(verdict.wait_seconds.unwrap_or(60));
                    // A length of time is always a valid wait.
                    let _ = self.park(Wait::For(length), WaitCause::Judge);
                }
            }
        }
    }

    /// The best proof there is, and what it rests on; or what stands in its way.
    fn proof(&self) -> Result<(Proof, String), Missing> {
        let (goal, checks) = (&*self.goal, &self.goal.spec.checks);
        let altered = goal.workspace.as_ref().map(|workspace| workspace.altered_checks()).unwrap_or_default();
        let mended = goal.gates.iter().find(|gate| gate.passed() && goal.failed_at_first(gate));
        let quote =
            goal.verdict().filter(|(_, observed)| *observed).and_then(|(verdict, _)| verdict.quote.as_ref());
        match (mended, quote.filter(|_| checks.judge.is_some())) {
            (Some(gate), _) if altered.is_empty() => {
                let is_untouched =
                    goal.workspace.as_ref().is_some_and(|workspace| workspace.changes.is_empty());
                let caveat = if is_untouched { ", though no file changed" } else { "" };
                Ok((
                    Proof::Gates,
                    format!("{} went from failing to passing{caveat}", inline_code(&gate.command)),
                ))
            }
            (_, Some(quote)) => Ok((Proof::Judge, format!("the judge quoted {}", inline_code(quote)))),
            _ if checks.accept_claim => Ok((Proof::Claim, "the claim was accepted without proof".into())),
            _ if checks.judge.is_some() => Err(Missing::Proof),
            _ if checks.gates.is_empty() => {
                Ok((Proof::Claim, "the agent says so, and there is no gate or judge".into()))
            }
            _ if altered.is_empty() => {
                Ok((Proof::Claim, "the agent says so; the gates passed from the start".into()))
            }
            _ => Err(Missing::Tests(altered)),
        }
    }

    fn go_on_if_proved(&mut self) {
        match self.proof() {
            Ok(_) => self.goal.stage = Stage::Hook,
            Err(missing) => self.unproved(missing),
        }
    }

    fn complete_if_proved(&mut self) {
        match self.proof() {
            Ok((proof, detail)) => self.stop(Status::Complete(Completion::Met(proof)), detail),
            Err(missing) => self.unproved(missing),
        }
    }

    fn unproved(&mut self, missing: Missing) {
        let detail = match &missing {
            Missing::Tests(paths) => {
                format!("the gates pass, but over changed tests or recipes: {}", listed(paths))
            }
            _ if std::mem::replace(&mut self.goal.streaks.asked_for_proof, true) => TWICE_UNPROVED.to_owned(),
            _ => return self.another_turn(Some(missing)),
        };
        self.goal.missing = Some(missing);
        self.block(BlockReason::Unproved, detail);
    }

    pub(super) fn run_hook(&mut self) {
        let checks = &self.goal.spec.checks;
        match checks.stop_hook.clone() {
            None => self.goal.stage = Stage::Seal,
            Some(command) => {
                self.start(
                    Stage::Hook,
                    Work::StopHook { command, input: hook::input(self.goal), timeout: checks.gate_timeout },
                );
            }
        }
    }

    pub(super) fn hook_ran(&mut self, result: &GateResult, stderr: &str) {
        match HookAnswer::read(result, stderr) {
            HookAnswer::Allow => self.goal.stage = Stage::Seal,
            HookAnswer::Broken(how) => {
                let detail = format!("the stop hook {} {how}", inline_code(&result.command));
                self.stop(Status::Paused(PauseReason::JudgeFailed), detail);
            }
            HookAnswer::Block(reason) => {
                self.log(Happening::HookBlocked { reason: reason.clone() });
                self.goal.streaks.hook_blocks += 1;
                if self.goal.streaks.hook_blocks < MOST_HOOK_BLOCKS {
                    return self.another_turn(Some(Missing::Hook(reason)));
                }
                self.goal.missing = Some(Missing::Hook(reason.clone()));
                let detail =
                    format!("the stop hook refused {MOST_HOOK_BLOCKS} times in a row; last: {reason}");
                self.block(BlockReason::HookLimit, detail);
            }
        }
    }

    /// Ends the review with the goal not yet met.
    fn another_turn(&mut self, missing: Option<Missing>) {
        let goal = &mut *self.goal;
        if !matches!(missing, Some(Missing::Hook(_))) {
            goal.streaks.hook_blocks = 0;
        }
        (goal.streaks.check_failures, goal.streaks.gate_waits) = (0, None);
        goal.missing = missing;
        goal.stage = Stage::Turn;
        self.stop_if_stuck();
    }

    pub(super) fn block(&mut self, reason: BlockReason, detail: String) {
        self.leave_round();
        self.stop(Status::Blocked(reason), detail);
    }
}

pub(super) fn listed(paths: &[String]) -> String {
    let more = paths.len().saturating_sub(20);
    let shown = paths[..paths.len() - more].join(", ");
    if more == 0 { shown } else { format!("{shown} and {more} more") }
}
