//! What comes before a first turn, and after a stop or a crash.

use super::{Machine, Running, Stage};
use crate::text::inline_code;
use crate::{Contract, Depth, Failure, Happening, Inspection, Status, Work, prompt};

impl Machine<'_> {
    pub(super) fn take_hold(&mut self) {
        self.goal.is_released = false;
        if self.goal.running.take().is_some_and(|work| work.stage == Stage::Turn) {
            self.turn_was_cut_off();
        }
        self.reopen();
    }

    /// Nothing that was seen before a stop is taken to hold after it.
    pub(super) fn reopen(&mut self) {
        let goal = &mut *self.goal;
        // A scheduled goal is taken hold of for every skipped slot too, and looks when a wake begins.
        let is_resting = matches!(goal.stage, Stage::Rest | Stage::When | Stage::WhenChanged);
        goal.guard.may_have_been_edited |=
            goal.guard.has_baseline && goal.status == Status::Active && !is_resting;
        match goal.stage {
            Stage::Turn if !goal.spec.is_scheduled() => goal.stage = Stage::OpeningGates,
            stage if stage.is_review() => self.restart_review(),
            _ => {}
        }
    }

    pub(super) fn draft(&mut self) {
        if !self.goal.spec.draft {
            self.goal.stage = Stage::OpeningGates;
        } else if !self.stop_if_spent() {
            self.start(Stage::Draft, Work::Draft(prompt::draft(&self.goal.spec)));
        }
    }

    pub(super) fn drafted(&mut self, running: &Running, answer: &str) {
        let contract = Contract::of_draft(answer);
        let mut spec = self.goal.spec.clone();
        spec.objective = format!("{}\n{}", spec.objective.trim_end(), contract.to_string().trim_end());
        spec.draft = false;
        let problem = match spec.validate() {
            _ if contract.is_empty() => {
                format!("the draft holds no contract: {}", crate::text::one_line(answer, 200))
            }
            Err(error) => format!("with the drafted contract, {error}"),
            Ok(()) => {
                self.goal.spec = spec;
                self.goal.streaks.check_failures = 0;
                self.goal.streaks.reached_model();
                return self.log(Happening::Drafted { contract });
            }
        };
        self.check_failed(running, Failure::other(problem));
    }

    /// The baseline follows the first run of the gates, so that what they build is no change.
    pub(super) fn take_baseline(&mut self) {
        let spec = &self.goal.spec;
        if self.goal.guard.has_baseline
            || (spec.is_scheduled() && spec.checks.protection().is_empty() && spec.checks.judge.is_none())
        {
            self.goal.stage = Stage::Turn;
        } else {
            self.look(Stage::Baseline, Depth::Baseline);
        }
    }

    pub(super) fn adopt(&mut self) {
        self.look(Stage::Adopt, Depth::Whole);
    }

    pub(super) fn opened(&mut self, stage: Stage, inspection: Inspection) {
        if stage == Stage::Baseline || !self.goal.spec.is_scheduled() {
            for pattern in &inspection.unmatched {
                let message = format!(
                    "the protect pattern {} matches no file, so it protects nothing; check its spelling",
                    inline_code(pattern)
                );
                self.log(Happening::Notice { message });
            }
        }
        let protection = self.goal.spec.checks.protection();
        self.goal.guard.adopt(&inspection.protected, &protection, self.goal.workspace.as_ref());
        self.goal.guard.has_baseline = true;
        self.goal.guard.may_have_been_edited = false;
        self.goal.streaks.check_failures = 0;
        self.record_look(inspection);
        if std::mem::take(&mut self.goal.guard.is_lending) {
            self.goal.guard.look_is_outdated();
        }
        if !self.goal.stage.is_review() {
            self.goal.stall.remember_state(self.goal.workspace.as_ref().map(|workspace| workspace.state));
        }
    }
}
