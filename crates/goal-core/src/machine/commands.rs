//! Carrying out commands that their origin may give.

use super::{Budget, Machine, Stage, Streaks};
use crate::time::{between, format_time};
use crate::{
    BlockReason, Command, Completion, Happening, Origin, PauseReason, Refusal, Spec, Status, WaitCause,
};

impl Machine<'_> {
    pub(super) fn obey(&mut self, origin: Origin, command: Command) -> Result<(), Refusal> {
        let status = self.goal.status;
        match command {
            Command::Resume => self.resume(origin),
            Command::Cancel => self.set_status(Status::Cancelled, format!("cancelled by {origin}")),
            Command::Clear => {
                let turn = self.goal.running.clone().filter(|work| work.stage == Stage::Turn);
                self.set_status(Status::Cancelled, format!("cleared by {origin}"));
                self.goal.running = turn.or(self.goal.running.take());
            }
            Command::Interrupt => {
                self.stop(Status::Paused(PauseReason::Interrupted), format!("interrupted by {origin}"));
                self.stop_work();
            }
            Command::Charge(id, total) => {
                let earlier =
                    self.goal.slots.charged.replace((id.clone(), total)).filter(|(known, _)| *known == id);
                let usage = total.since(&earlier.unwrap_or_default().1);
                self.goal.agent_usage += usage;
                self.spend(usage);
            }
            Command::Remark(text) => self.take_remark(&text),
            Command::Complete if origin == Origin::Agent => self.take_as_marker()?,
            Command::Complete => {
                self.set_status(Status::Complete(Completion::ByHand), format!("closed by {origin}"))
            }
            Command::Edit(spec) => self.edit(origin, *spec)?,
            amendment @ Command::Amend(_) => return self.obey(origin, amendment.resolved(&self.goal.spec)),
            // A person's pause outranks an agent's, which the agent could undo.
            Command::Pause if status == Status::Active || self.goal.paused_by == Some(Origin::Agent) => {
                self.set_status(Status::Paused(PauseReason::ByHand), format!("paused by {origin}"));
                self.goal.paused_by = Some(origin);
            }
            Command::Wake if origin == Origin::Owner && !self.goal.spec.is_scheduled() => {
                self.cut_wait_short()
            }
            Command::Pause if matches!(status, Status::Paused(_)) => {}
            _ if status != Status::Active => return Err(Refusal::NotActive(status)),
            Command::Pause => {}
            Command::Wait(wait) => self.park(wait, WaitCause::Person)?,
            Command::Wake => {
                // An agent may not cut short what holds its own spend back.
                if origin == Origin::Owner
                    || self.goal.waiting.as_ref().is_some_and(|waiting| waiting.cause == WaitCause::Agent)
                {
                    self.cut_wait_short();
                }
                let is_retrying = self.goal.stage == Stage::Turn && self.goal.running.is_none();
                if self.goal.spec.is_scheduled() && !is_retrying {
                    self.goal.slots.wake_at(self.now, origin, true);
                }
            }
            Command::Reschedule(_) | Command::Skip(_) if !self.goal.spec.is_scheduled() => {
                return Err(Refusal::Forbidden { origin, action: "schedule a continuous goal" });
            }
            Command::Reschedule(time) => {
                self.goal.slots.wake_at(time, origin, false);
                self.log(Happening::Notice {
                    message: format!("{origin} moved the next wake to {}", format_time(time)),
                });
            }
            Command::Skip(reason) => {
                if self.goal.awaits_slot() && self.goal.slots.skip_to(&self.goal.spec, self.now).is_some() {
                    self.skip_wake(reason);
                }
            }
        }
        self.goal.updated_at = self.now;
        Ok(())
    }

    fn resume(&mut self, origin: Origin) {
        let goal = &mut *self.goal;
        let was = std::mem::replace(&mut goal.status, Status::Active);
        goal.detail.clear();
        goal.paused_by = None;
        goal.winding_down = false;
        if origin == Origin::Agent {
            // The budget's clock ran on through the pause, and the next stop counts it from its start.
            if was != Status::Active {
                goal.earlier_time = goal.earlier_time.saturating_sub(between(goal.budget.since, self.now));
            }
        } else {
            if was == Status::Active {
                goal.earlier_time += between(goal.budget.since, goal.updated_at);
            }
            goal.budget = Budget::fresh(self.now);
            goal.streaks =
                Streaks { lost_conversation: goal.streaks.lost_conversation, ..Streaks::default() };
            goal.stall.forgive();
            goal.waiting.take_if(|waiting| matches!(waiting.cause, WaitCause::Retry | WaitCause::Budget));
        }
        if was == Status::Blocked(BlockReason::Unproved) && goal.spec.checks.accept_claim {
            // The claim stands already, so no turn is needed to repeat it.
            goal.stage = Stage::Guard;
        }
        // A one-off whose time went by during the pause has no later slot, so it runs now.
        let recurs =
            goal.spec.recurrence().is_some_and(|pace| pace.schedule.next_wake(self.now, self.now).is_some());
        if was != Status::Active && recurs {
            goal.slots.skip_to(&goal.spec, self.now);
        }
        if goal.running.as_ref().is_none_or(|work| work.stage != Stage::Turn) && was != Status::Active {
            self.reopen();
        }
        self.log(Happening::Resumed { origin });
    }

    fn edit(&mut self, origin: Origin, spec: Spec) -> Result<(), Refusal> {
        spec.validate()?;
        let goal = &mut *self.goal;
        if spec == goal.spec {
            return Ok(());
        }
        let old = std::mem::replace(&mut goal.spec, spec);
        let new = &goal.spec;
        if old.agent.as_ref().map(|agent| &agent.program) != new.agent.as_ref().map(|agent| &agent.program) {
            goal.streaks.lost_conversation = goal.conversation.take().is_some();
        }
        if (&old.agent, &old.checks.judge) != (&new.agent, &new.checks.judge) {
            // The limit was another model's.
            goal.waiting.take_if(|waiting| waiting.cause == WaitCause::Limit);
        }
        if old.objective != new.objective {
            goal.author = goal.author.map(|_| origin);
        }
        if old.wording() != new.wording() {
            goal.stall.forgive();
            goal.missing = None;
            goal.verdict = None;
        }
        if old.recurrence().map(|pace| &pace.schedule) != new.recurrence().map(|pace| &pace.schedule) {
            goal.slots.restart(new, self.now);
            goal.slots.by_agent =
                origin == Origin::Agent || (origin == Origin::Remote && goal.slots.by_agent);
        }
        if old.limits != new.limits && origin == Origin::Owner {
            goal.waiting.take_if(|waiting| waiting.cause == WaitCause::Budget);
        }
        if old.is_scheduled() != new.is_scheduled() && goal.running.is_none() {
            goal.stage = Stage::first(new);
        }
        goal.gates.retain(|gate| new.checks.gates.contains(&gate.command));
        if goal.running.as_ref().is_some_and(|work| work.stage.is_review()) && self.terms_changed() {
            self.stop_work();
        }
        self.log(Happening::Edited { origin });
        Ok(())
    }
}
