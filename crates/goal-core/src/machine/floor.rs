//! A continuous goal that shares its conversation with a person.

use super::{Machine, Round, Stage};
use crate::text::one_line;
use crate::{Depth, Goal, Happening, Keeper, Status};

const MOST_REMARKS: usize = 5;
const REMARK_CHARACTERS: usize = 400;

impl Goal {
    /// Whether it must be sent [`Event::OtherTurnBegins`](crate::Event::OtherTurnBegins) and its counterpart.
    pub fn minds_other_turns(&self) -> bool {
        !self.status.is_terminal()
            && self.running.is_none()
            && self.guard.has_baseline
            && !self.spec.checks.protection().is_empty()
    }
}

impl Machine<'_> {
    /// What has changed since the goal stopped is a person's work, and is taken in first.
    pub(super) fn lend_folder(&mut self) {
        if self.goal.minds_other_turns() && self.goal.status != Status::Active {
            self.goal.guard.is_lending = true;
            self.adopt();
        } else {
            self.goal.guard.look_is_outdated();
        }
    }

    pub(super) fn take_folder_back(&mut self) {
        if self.goal.minds_other_turns() {
            // The look before the turn may have failed.
            self.goal.guard.is_lending = false;
            self.goal.guard.look_is_outdated();
            self.look(Stage::Closing, Depth::Protected);
        }
    }

    /// Says whether the goal must wait to be given its next turn.
    pub(super) fn awaits_floor(&self) -> bool {
        self.goal.keeper() == Keeper::Chat && !self.goal.spec.is_scheduled() && self.floor.is_none()
    }

    /// The person has typed something, which no check may pass over.
    pub(super) fn take_remark(&mut self, text: &str) {
        let (remark, remarks) = (one_line(text, REMARK_CHARACTERS), &mut self.goal.spec.remarks);
        remarks.push(remark.clone());
        remarks.drain(..remarks.len().saturating_sub(MOST_REMARKS));
        self.log(Happening::Notice { message: format!("the person said: {remark}") });
        if self.goal.spec.checks.judge.is_some()
            && matches!(self.goal.stage, Stage::Judge | Stage::Hook | Stage::Seal)
        {
            self.stop_work();
            self.goal.stage = Stage::Judge;
        }
    }

    pub(super) fn take_early_baseline(&mut self) {
        if !self.goal.guard.has_baseline && self.goal.running.is_none() {
            (self.goal.is_released, self.goal.guard.is_lending) = (true, true);
            self.look(Stage::Baseline, Depth::Baseline);
        }
    }

    /// The goal was set during a turn, which may have met it already. That turn was not given the
    /// objective, so no marker in it counts.
    pub(super) fn overhear(&mut self, reply: &str) {
        self.goal.is_released = false;
        if self.goal.turns == 0 && self.goal.guard.has_baseline && self.goal.spec.checks.judge.is_some() {
            let reply = crate::text::ends(reply, super::turn::REPLY_BYTES).into_owned();
            self.goal.round =
                Round { reply, without_turn: true, did_something_new: true, ..Round::default() };
            self.goal.round.is_unchecked = true;
        }
    }

    /// Says whether a check comes before the first turn, and if so begins it.
    pub(super) fn check_overheard_turn(&mut self) -> bool {
        // The gates have only just run.
        let checks = std::mem::take(&mut self.goal.round.is_unchecked) && self.gates_pass();
        if checks {
            self.restart_review();
            self.goal.stage = Stage::Survey;
        }
        checks
    }
}
