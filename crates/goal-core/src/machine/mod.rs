//! The state machine. A goal has at most one piece of work at a time; when it has none,
//! [`Machine::advance`] walks its stages until one has something for the host to do.

mod budget;
mod commands;
mod failures;
mod floor;
mod guard;
mod opening;
mod review;
mod stall;
mod turn;
mod waits;
mod wake;

use serde::{Deserialize, Serialize};

pub(crate) use self::budget::Budget;
pub(crate) use self::failures::Streaks;
pub(crate) use self::guard::Guard;
pub(crate) use self::stall::Stall;
pub(crate) use self::turn::Round;
pub(crate) use self::wake::Slots;
use crate::time::between;
use crate::{
    Alert, AlertKind, Attempt, Command, Depth, Effect, Entry, Event, Failure, Goal, Happening, Origin,
    Outcome, PauseReason, Refusal, Spec, Status, Step, Timestamp, Work,
};

/// A place in a goal's cycle.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Stage {
    /// A scheduled goal waits for its slot.
    Rest,
    /// Its conditions run.
    When,
    WhenChanged,
    Draft,
    /// The gates run before a turn, for its prompt.
    OpeningGates,
    Baseline,
    Turn,
    /// The reply's marker and the protected files are looked at.
    Guard,
    Gates,
    /// The folder is looked at after the gates.
    Survey,
    Judge,
    Hook,
    /// A last look, since the judge and the hook took time.
    Seal,
    /// Beside the cycle: takes in what a person changed while the goal was stopped.
    Adopt,
    /// Beside the cycle: sees whether a wait is over.
    Probe,
    /// Beside the cycle: records what the goal leaves behind.
    Closing,
}

impl Stage {
    pub(crate) fn first(spec: &Spec) -> Stage {
        if spec.is_scheduled() { Stage::Rest } else { Stage::Draft }
    }

    /// Whether this is part of deciding on the last turn.
    fn is_review(self) -> bool {
        matches!(self, Stage::Guard | Stage::Gates | Stage::Survey | Stage::Judge | Stage::Hook | Stage::Seal)
    }
}

/// Work that the host has been given and has not answered.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Running {
    pub(crate) stage: Stage,
    since: Timestamp,
    /// Whether the host has been asked to stop it.
    stopping: bool,
}

/// One step in the making.
struct Machine<'a> {
    goal: &'a mut Goal,
    now: Timestamp,
    step: Step,
    /// Whether a turn may begin in a shared conversation, and the person's message if it is theirs.
    floor: Option<Option<String>>,
    /// Whether a piece of work has just ended.
    follows_work: bool,
}

impl Goal {
    /// Takes an event that happened at `now`, and says what to do about it.
    pub fn handle(&mut self, event: Event, now: Timestamp) -> Step {
        let mut machine = Machine::new(self, now);
        machine.take(event);
        machine.advance();
        machine.finish()
    }

    /// Carries out a command, and returns the entries for the history. It starts no work, so any
    /// process may do this; whoever holds the goal then sends [`Event::Tick`].
    pub fn command(
        &mut self,
        origin: Origin,
        command: Command,
        now: Timestamp,
    ) -> Result<Vec<Entry>, Refusal> {
        // A goal that was cleared may still be finishing its turn.
        if self.status.is_terminal() && command != Command::Interrupt {
            return Err(Refusal::Terminal(self.status));
        }
        let command = command.resolved(&self.spec);
        origin.may(&command, self)?;
        let mut machine = Machine::new(self, now);
        machine.obey(origin, command)?;
        Ok(machine.finish().entries)
    }
}

impl<'a> Machine<'a> {
    fn new(goal: &'a mut Goal, now: Timestamp) -> Self {
        Machine { goal, now, step: Step::default(), floor: None, follows_work: false }
    }

    fn take(&mut self, event: Event) {
        match event {
            Event::Start => self.take_hold(),
            Event::Tick => {}
            Event::Floor(message) => self.floor = Some(message),
            Event::SetDuringTurn => self.take_early_baseline(),
            Event::Overheard(reply) => self.overhear(&reply),
            Event::OtherTurnBegins => self.lend_folder(),
            Event::OtherTurnEnded => self.take_folder_back(),
            Event::Release => {
                self.goal.is_released = true;
                self.stop_work();
            }
            Event::Interrupt => {
                self.stop(Status::Paused(PauseReason::Interrupted), "a signal stopped the run");
                self.stop_work();
            }
            Event::AgentSpent(usage) => {
                self.goal.agent_usage += usage;
                self.goal.round.usage += usage;
                self.spend(usage);
            }
            Event::JudgeSpent(usage) => {
                self.goal.judge_usage += usage;
                self.spend(usage);
            }
            Event::Conversation(conversation) => {
                self.goal.conversation = Some(conversation);
                self.goal.updated_at = self.now;
            }
            Event::Notice(message) => self.log(Happening::Notice { message }),
            Event::Done(attempt, outcome) => {
                if let Some(running) = self.goal.running.take_if(|_| attempt == self.goal.last_attempt) {
                    self.goal.updated_at = self.now;
                    self.follows_work = true;
                    self.take_outcome(&running, outcome);
                }
            }
        }
    }

    fn take_outcome(&mut self, running: &Running, outcome: Outcome) {
        let stage = running.stage;
        let is_outdated = running.stopping || (stage.is_review() && self.terms_changed());
        match (stage, outcome) {
            (Stage::Turn, outcome) => self.turn_ended(running, outcome),
            (Stage::Closing, Outcome::Inspected(inspection)) => self.closed(Some(inspection)),
            (Stage::Closing, _) => self.closed(None),
            (_, Outcome::Judged { verdict, quote_observed }) if is_outdated => {
                self.log(Happening::Verdict { verdict, quote_observed });
            }
            _ if is_outdated => {}
            (_, Outcome::Stopped) => {
                self.stop(Status::Paused(PauseReason::Interrupted), "a check was cancelled")
            }
            (_, Outcome::Failed(failure)) => self.check_failed(running, failure),
            (Stage::Draft, Outcome::Drafted(answer)) => self.drafted(running, &answer),
            (Stage::OpeningGates | Stage::Gates, Outcome::Gates(results)) => self.gates_ran(stage, results),
            (Stage::When | Stage::WhenChanged, Outcome::Gates(mut results)) if results.len() == 1 => {
                self.condition_ran(stage, results.remove(0))
            }
            (Stage::Probe, Outcome::Gates(results)) => self.probed_commands(results),
            (Stage::Probe, Outcome::Process(identity)) => self.probed_process(identity),
            (Stage::Baseline | Stage::Adopt, Outcome::Inspected(inspection)) => {
                self.opened(stage, inspection)
            }
            (Stage::Guard | Stage::Survey | Stage::Seal, Outcome::Inspected(inspection)) => {
                self.record_look(inspection);
                self.decide(stage);
            }
            (Stage::Judge, Outcome::Judged { verdict, quote_observed }) => {
                self.judged(verdict, quote_observed)
            }
            (Stage::Hook, Outcome::Hook { result, stderr }) => self.hook_ran(&result, &stderr),
            _ => {
                self.check_failed(running, Failure::other("the host answered with the wrong kind of outcome"))
            }
        }
    }

    /// Moves on until there is work for the host, or nothing to do before the deadline.
    fn advance(&mut self) {
        self.enforce_time_limit();
        while self.goal.running.is_none() && !self.goal.is_released {
            if self.goal.status != Status::Active {
                return self.wind_down();
            }
            if self.goal.guard.may_have_been_edited {
                self.adopt();
                continue;
            }
            if self.goal.waiting.is_some() && !self.goal.guard.owes_a_look {
                if self.keep_waiting() {
                    return;
                }
                continue;
            }
            if self.goal.stage.is_review() && self.terms_changed() {
                self.restart_review();
            }
            let stage = self.goal.stage;
            match stage {
                Stage::Rest if self.rest() => return,
                Stage::Rest => {}
                Stage::When | Stage::WhenChanged => self.run_condition(stage),
                Stage::Draft => self.draft(),
                Stage::OpeningGates => self.run_gates(Stage::Baseline),
                Stage::Baseline => self.take_baseline(),
                Stage::Turn if self.check_overheard_turn() || self.stop_if_no_turn_left() => {}
                Stage::Turn if self.awaits_floor() => return,
                Stage::Turn => self.begin_turn(),
                Stage::Guard => self.guard(),
                Stage::Gates => self.run_gates(Stage::Survey),
                Stage::Survey | Stage::Seal => self.survey(),
                Stage::Judge => self.ask_judge(),
                Stage::Hook => self.run_hook(),
                Stage::Adopt | Stage::Probe | Stage::Closing => self.goal.stage = Stage::Baseline,
            }
        }
        if self.goal.running.as_ref().is_some_and(|running| running.stopping) {
            self.step.effects.push(Effect::Stop(self.goal.last_attempt));
        }
    }

    fn finish(mut self) -> Step {
        let goal = &*self.goal;
        self.step.deadline = match &goal.running {
            Some(work) if work.stopping || work.stage == Stage::Closing => None,
            Some(_) => goal.time_is_up_at(),
            None if self.awaits_floor() && goal.is_continuing() && goal.waiting.is_none() => {
                goal.time_is_up_at()
            }
            None => goal.due_at().filter(|_| !goal.is_released),
        };
        self.step
    }

    fn start(&mut self, stage: Stage, work: Work) {
        // Conditions are the owner's own look at things, and follow no turn.
        if !matches!(stage, Stage::When | Stage::WhenChanged) {
            self.goal.guard.before(&work);
        }
        self.goal.last_attempt.0 += 1;
        self.goal.running = Some(Running { stage, since: self.now, stopping: false });
        self.goal.updated_at = self.now;
        self.step.effects.push(Effect::Start(Attempt(self.goal.last_attempt.0), work));
    }

    fn look(&mut self, stage: Stage, depth: Depth) {
        self.start(stage, Work::Inspect { depth, protection: self.goal.spec.checks.protection() });
    }

    fn log(&mut self, what: Happening) {
        self.goal.updated_at = self.now;
        self.step.entries.push(Entry { at: self.now, what });
    }

    /// Tells the person now, and the agent in its next prompt.
    fn note(&mut self, message: String) {
        self.tell_agent(message.clone());
        self.log(Happening::Notice { message });
    }

    fn tell_agent(&mut self, message: String) {
        if !self.goal.notes.contains(&message) && self.goal.notes.len() < 10 {
            self.goal.notes.push(message);
        }
    }

    /// Takes an active goal out of the running. A turn under way is left to finish; a check is not.
    fn stop(&mut self, status: Status, detail: impl Into<String>) {
        if self.goal.status == Status::Active {
            self.set_status(status, detail.into());
        }
    }

    fn set_status(&mut self, status: Status, detail: String) {
        if self.goal.status == Status::Active {
            self.goal.earlier_time += between(self.goal.budget.since, self.now);
            if self.goal.guard.has_seen_all() {
                self.log_changes();
            }
        }
        if status.is_terminal() {
            self.goal.waiting = None;
        }
        self.goal.status = status;
        self.goal.detail = detail.clone();
        self.goal.paused_by = None;
        self.goal.winding_down = true;
        self.log(Happening::Stopped { status, detail });
        if status.is_terminal() || self.goal.running.as_ref().is_some_and(|work| work.stage != Stage::Turn) {
            self.stop_work();
        }
    }

    fn stop_work(&mut self) {
        if let Some(running) = self.goal.running.as_mut().filter(|work| work.stage != Stage::Closing) {
            running.stopping = true;
        }
    }

    fn alert(&mut self, event: AlertKind, message: String) {
        let goal = &*self.goal;
        if goal.spec.notify.is_some() {
            self.step.effects.push(Effect::Notify(Alert {
                event,
                goal_id: goal.id.clone(),
                text: goal.spec.objective.clone(),
                status: goal.status.name().into(),
                reason: goal.status.reason().map(Into::into),
                proof: goal.status.proof(),
                message,
                turns: goal.turns,
                usage: goal.usage(),
            }));
        }
    }
}
