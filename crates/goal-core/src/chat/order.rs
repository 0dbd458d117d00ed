//! From what a line asks for to a spec or a command.

use super::LineError;
use crate::schedule::{MIN_INTERVAL, Schedule};
use crate::{Command, Goal, MAX_TURNS, Recurrence, Spec};

/// `/goal <objective>`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct GoalOrder {
    /// As it was typed.
    pub objective: String,
    /// `--max`.
    pub max_turns: Option<u32>,
    /// Whether a contract is drafted first.
    pub draft: bool,
}

impl GoalOrder {
    /// Its spec, from the one that the settings give any goal.
    pub fn spec(self, mut spec: Spec) -> Spec {
        spec.limits.turns = self.max_turns.or(spec.limits.turns);
        Spec { objective: self.objective, draft: self.draft, ..spec }
    }
}

/// `/loop <prompt>`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct LoopOrder {
    /// As it was typed.
    pub prompt: String,
    /// `None` for a loop that paces itself.
    pub interval: Option<Schedule>,
    /// `--times`.
    pub times: Option<u32>,
    /// `--until`.
    pub until: Option<String>,
}

impl LoopOrder {
    /// When it wakes, and what ends it.
    pub fn recurrence(&self) -> Recurrence {
        let shortest = Schedule::Interval { interval_ms: MIN_INTERVAL.as_millis() as u64 };
        Recurrence {
            self_paced: self.interval.is_none(),
            times: self.times,
            until: self.until.clone(),
            keep_context: true,
            ..Recurrence::new(self.interval.clone().unwrap_or(shortest))
        }
    }

    /// The turns after which it pauses: `max_ticks`, unless it asks for more than that by number.
    pub fn turn_limit(&self, max_ticks: u32) -> u32 {
        self.times.unwrap_or(0).max(max_ticks).min(MAX_TURNS)
    }
}

/// A change to a conversation's goal or loop. Gates and subgoals are numbered from 1.
#[derive(Debug, Clone, PartialEq)]
pub enum Steer {
    /// One that needs nothing of the goal.
    Plain(Command),
    /// `/goal gate add`.
    AddGate(String),
    /// `/goal gate remove`.
    RemoveGate(usize),
    /// `/subgoal`.
    AddSubgoal(String),
    /// `/subgoal remove`.
    RemoveSubgoal(usize),
    /// `/subgoal clear`.
    ClearSubgoals,
}

impl Steer {
    /// The command that makes this change to a goal.
    pub fn command(self, goal: &Goal) -> Result<Command, LineError> {
        let remove = |list: &mut Vec<String>, number: usize, kind| match (1..=list.len()).contains(&number) {
            true => Ok(list.remove(number - 1)),
            false => Err(LineError::NoSuch { kind, number, count: list.len() }),
        };
        let add = |list: &mut Vec<String>, item| {
            if !list.contains(&item) {
                list.push(item);
            }
        };
        let mut spec = goal.spec().clone();
        match self {
            Steer::Plain(command) => return Ok(command),
            Steer::AddGate(gate) => add(&mut spec.checks.gates, gate),
            Steer::RemoveGate(number) => drop(remove(&mut spec.checks.gates, number, "gate")?),
            Steer::AddSubgoal(subgoal) => add(&mut spec.subgoals, subgoal),
            Steer::RemoveSubgoal(number) => drop(remove(&mut spec.subgoals, number, "subgoal")?),
            Steer::ClearSubgoals => spec.subgoals.clear(),
        }
        Ok(Command::amend(goal.spec(), spec))
    }
}
