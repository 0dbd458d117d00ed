//! The goal record.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::keeper::Place;
use crate::machine::{Budget, Guard, Round, Running, Slots, Stage, Stall, Streaks};
use crate::prompt::Missing;
use crate::time::{after, between};
use crate::{
    Attempt, Conversation, GateResult, Keeper, Origin, Spec, SpecError, Status, Timestamp, Usage, Verdict,
    Waiting, Workspace,
};

/// A goal and all that is known about it, less its history. Store it with serde after every step.
///
/// Only [`Goal::handle`] and [`Goal::command`] change it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Goal {
    pub(crate) id: String,
    pub(crate) spec: Spec,
    pub(crate) status: Status,
    pub(crate) detail: String,
    pub(crate) paused_by: Option<Origin>,
    pub(crate) created_at: Timestamp,
    pub(crate) updated_at: Timestamp,

    pub(crate) turns: u32,
    pub(crate) agent_usage: Usage,
    pub(crate) judge_usage: Usage,
    /// Time spent active before the present budget began.
    pub(crate) earlier_time: Duration,
    pub(crate) budget: Budget,
    pub(crate) streaks: Streaks,
    pub(crate) last_turn_started_at: Option<Timestamp>,
    pub(crate) last_turn_ended_at: Option<Timestamp>,

    /// What comes next, or is running now.
    pub(crate) stage: Stage,
    pub(crate) running: Option<Running>,
    pub(crate) last_attempt: Attempt,
    pub(crate) waiting: Option<Waiting>,
    pub(crate) slots: Slots,
    /// Whether a stop still has to be followed by a last look at the folder and a notification.
    pub(crate) winding_down: bool,
    /// Whether its host is shutting down.
    pub(crate) is_released: bool,

    pub(crate) conversation: Option<Conversation>,
    pub(crate) round: Round,
    pub(crate) missing: Option<Missing>,
    /// What the next prompt must tell the agent.
    pub(crate) notes: Vec<String>,
    /// The last few results, for a conversation that starts afresh.
    pub(crate) recent: VecDeque<String>,

    pub(crate) gates: Vec<GateResult>,
    /// Whether each gate passed the first time that it ran.
    pub(crate) first_runs: BTreeMap<String, bool>,
    pub(crate) verdict: Option<(Verdict, bool)>,
    pub(crate) workspace: Option<Workspace>,
    pub(crate) guard: Guard,
    pub(crate) stall: Stall,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) keeper: Option<Keeper>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) author: Option<Origin>,
    /// The machine that `guard` and `workspace` are about, if several share the goal.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) place: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) other_places: Vec<Place>,
}

/// What a goal is doing.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    /// Nothing.
    Idle,
    /// Waiting, at no cost.
    Waiting,
    /// The agent has a turn.
    Turn,
    /// The gates or the stop hook run, or the folder is looked at.
    Gates,
    /// The judge's model is asked.
    Judge,
}

impl Goal {
    /// An active goal that has done nothing yet. The host chooses the id.
    pub fn new(id: impl Into<String>, spec: Spec, now: Timestamp) -> Result<Goal, SpecError> {
        spec.validate()?;
        let mut slots = Slots::default();
        slots.restart(&spec, now);
        Ok(Goal {
            id: id.into(),
            status: Status::Active,
            detail: String::new(),
            paused_by: None,
            created_at: now,
            updated_at: now,
            turns: 0,
            agent_usage: Usage::default(),
            judge_usage: Usage::default(),
            earlier_time: Duration::ZERO,
            budget: Budget::fresh(now),
            streaks: Streaks::default(),
            last_turn_started_at: None,
            last_turn_ended_at: None,
            stage: Stage::first(&spec),
            running: None,
            last_attempt: Attempt::default(),
            waiting: None,
            slots,
            winding_down: false,
            is_released: false,
            conversation: None,
            round: Round::default(),
            missing: None,
            notes: Vec::new(),
            recent: VecDeque::new(),
            gates: Vec::new(),
            first_runs: BTreeMap::new(),
            verdict: None,
            workspace: None,
            guard: Guard::default(),
            stall: Stall::default(),
            keeper: None,
            author: None,
            place: None,
            other_places: Vec::new(),
            spec,
        })
    }

    /// Its id.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The first eight characters of its id.
    pub fn short_id(&self) -> &str {
        crate::text::short_id(&self.id)
    }

    /// What was asked for.
    pub fn spec(&self) -> &Spec {
        &self.spec
    }

    /// Where it stands.
    pub fn status(&self) -> Status {
        self.status
    }

    /// Why it is not active, for a person. It may hold an agent's words and several lines.
    pub fn detail(&self) -> &str {
        &self.detail
    }

    /// Whether it will go nowhere, or keep failing, until a person looks at it.
    pub fn needs_a_person(&self) -> bool {
        match self.status {
            Status::Active => self.streaks.failures > 0 && self.spec.is_scheduled(),
            Status::Paused(reason) => reason != crate::PauseReason::ByHand,
            Status::Blocked(_) => true,
            Status::Complete(_) | Status::Failed | Status::Cancelled => false,
        }
    }

    /// What it is doing.
    pub fn phase(&self) -> Phase {
        match self.running.as_ref().map(|running| running.stage) {
            None | Some(Stage::Probe) if self.waiting.is_some() && self.status == Status::Active => {
                Phase::Waiting
            }
            None => Phase::Idle,
            Some(Stage::Turn) => Phase::Turn,
            Some(Stage::Judge | Stage::Draft) => Phase::Judge,
            Some(_) => Phase::Gates,
        }
    }

    /// Whether it has stopped and has no work left, so that the host can let go of it.
    pub fn is_settled(&self) -> bool {
        self.status != Status::Active && self.running.is_none() && !self.winding_down
    }

    /// When a host that has let go of it must take hold again. `None` if it needs none.
    pub fn due_at(&self) -> Option<Timestamp> {
        let at_once = Some(self.updated_at);
        if self.running.is_some() || self.status != Status::Active {
            return at_once.filter(|_| !self.is_settled());
        }
        let next = match &self.waiting {
            Some(waiting) => Some(waiting.next_probe.unwrap_or(waiting.until)),
            None if self.awaits_slot() => self.slots.next,
            None => at_once,
        };
        next.into_iter().chain(self.time_is_up_at()).min()
    }

    /// Whether it is between wakes, with nothing to do until its next slot.
    pub fn awaits_slot(&self) -> bool {
        let has_times_left = self
            .spec
            .recurrence()
            .is_some_and(|pace| pace.times.is_none_or(|times| self.slots.good_wakes < times));
        let is_idle = self.running.is_none() && self.waiting.is_none() && !self.guard.owes_a_look;
        self.status == Status::Active
            && self.stage == Stage::Rest
            && is_idle
            && has_times_left
            && self.slots.next.is_some()
    }

    /// Whether the host has been given work that it has not answered.
    pub fn has_work(&self) -> bool {
        self.running.is_some()
    }

    /// Whether an agent made it, or chose when it wakes.
    pub fn is_agents(&self) -> bool {
        self.slots.by_agent
    }

    pub(crate) fn time_is_up_at(&self) -> Option<Timestamp> {
        self.spec.limits.time.map(|limit| after(self.budget.since, limit))
    }

    /// The wait that it is in, or will go on with when it is resumed.
    pub fn waiting(&self) -> Option<&Waiting> {
        self.waiting.as_ref()
    }

    /// When it can next take a turn: at the end of its wait, or at the first slot after that.
    pub fn next_wake_at(&self) -> Option<Timestamp> {
        match self.waiting.as_ref().map(|waiting| waiting.until) {
            Some(until) if self.stage == Stage::Rest => {
                let mut slots = self.slots.clone();
                slots.skip_to(&self.spec, until);
                slots.next
            }
            until => until.or(self.slots.next),
        }
    }

    /// Turns in its whole life.
    pub fn turns(&self) -> u32 {
        self.turns
    }

    /// The number of the last turn that the present budget allows.
    pub fn last_allowed_turn(&self) -> Option<u32> {
        Some(self.turns.saturating_sub(self.budget.turns).saturating_add(self.spec.limits.turns?))
    }

    /// Failures in a row.
    pub fn failures(&self) -> u32 {
        self.streaks.failures
    }

    /// What agent and judge used in its whole life. A figure that the agent does not report is
    /// `None`, since the judge's share alone would pass for the total.
    pub fn usage(&self) -> Usage {
        let (agent, total) = (self.agent_usage, self.agent_usage + self.judge_usage);
        Usage {
            input_tokens: agent.input_tokens.and(total.input_tokens),
            output_tokens: agent.output_tokens.and(total.output_tokens),
            cost_usd: agent.cost_usd.and(total.cost_usd),
        }
    }

    /// What counts toward its token and cost limits: all since its last resume, or for a scheduled goal, the last day's.
    pub fn budget_used(&self, now: Timestamp) -> Usage {
        self.budget.used(self.spec.is_scheduled(), now)
    }

    /// The judge's share.
    pub fn judge_usage(&self) -> Usage {
        self.judge_usage
    }

    /// How long it has been active, waits included, up to its last change.
    pub fn active_time(&self) -> Duration {
        let present = (self.status == Status::Active).then(|| between(self.budget.since, self.updated_at));
        self.earlier_time.saturating_add(present.unwrap_or_default())
    }

    /// When it was made.
    pub fn created_at(&self) -> Timestamp {
        self.created_at
    }

    /// When it last changed.
    pub fn updated_at(&self) -> Timestamp {
        self.updated_at
    }

    /// When its latest turn began, and when a turn last ended.
    pub fn last_turn(&self) -> (Option<Timestamp>, Option<Timestamp>) {
        (self.last_turn_started_at, self.last_turn_ended_at)
    }

    /// Its latest result, on one line.
    pub fn latest_result(&self) -> Option<&str> {
        self.recent.iter().last().map(String::as_str)
    }

    /// The agent's conversation.
    pub fn conversation(&self) -> Option<&Conversation> {
        self.conversation.as_ref()
    }

    /// The gates' latest results.
    pub fn gates(&self) -> &[GateResult] {
        &self.gates
    }

    /// Whether this gate failed the first time that it ran.
    pub fn failed_at_first(&self, gate: &GateResult) -> bool {
        self.first_runs.get(&gate.command) == Some(&false)
    }

    /// The judge's latest verdict, and whether its quote was observed.
    pub fn verdict(&self) -> Option<(&Verdict, bool)> {
        self.verdict.as_ref().map(|(verdict, observed)| (verdict, *observed))
    }

    /// The latest look at the whole folder.
    pub fn workspace(&self) -> Option<&Workspace> {
        self.workspace.as_ref()
    }

    /// Whether the next turn cannot remember the earlier ones.
    pub(crate) fn forgets(&self) -> bool {
        self.spec.is_scheduled() || self.streaks.lost_conversation
    }
}
