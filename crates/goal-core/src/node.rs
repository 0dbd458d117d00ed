//! The decisions that concern a whole node: its caps, its guards, and whose turn it is.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::chat::Speaker;
use crate::time::between;
use crate::{Command, Goal, Origin, Refusal, Status, Timestamp};

const WINDOW: Duration = Duration::from_secs(30);
const FREE_CANCELS: usize = 3;
const TOKEN_LIFE: Duration = Duration::from_secs(120);
const DAY: Duration = Duration::from_secs(86_400);

/// A node's caps.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct NodeRules {
    /// Active scheduled goals, however they are made.
    pub max_goals: u32,
    /// Wakes in a rolling day, shared by the goals that an agent made or rescheduled.
    pub max_agent_wakes: u32,
    /// Turns at once.
    pub concurrency: u32,
}

impl Default for NodeRules {
    fn default() -> Self {
        NodeRules { max_goals: 20, max_agent_wakes: 300, concurrency: 1 }
    }
}

/// What a node does next.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Pick<'a> {
    /// Give its conversation's next turn to this speaker.
    Talk(Speaker<'a>),
    /// Run this goal until it rests.
    Run(&'a str),
    /// Give this goal [`Command::Skip`]: agents' goals have had their wakes for the day.
    Skip(&'a str),
}

/// What agents have done lately on a node. The host stores it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Guards {
    edits: BTreeMap<String, Timestamp>,
    cancels: Vec<Timestamp>,
    /// Each token with its goal and when it was handed out.
    tokens: BTreeMap<String, (String, Timestamp)>,
    agent_wakes: VecDeque<Timestamp>,
}

impl NodeRules {
    /// Whether one more scheduled goal may become active, when `active` are already.
    pub fn has_room(&self, active: usize) -> Result<(), Refusal> {
        if active < self.max_goals as usize { Ok(()) } else { Err(Refusal::NodeFull(self.max_goals)) }
    }

    /// Whose turn it is: a person's message first, then the scheduled goal that has been due longest,
    /// then the conversation's own goal or loop.
    /// `running` counts the turns under way, and `due` leaves those goals out.
    pub fn pick<'a>(
        &self,
        guards: &Guards,
        running: usize,
        speaker: Option<Speaker<'a>>,
        due: impl IntoIterator<Item = &'a Goal>,
        now: Timestamp,
    ) -> Option<Pick<'a>> {
        if running >= self.concurrency as usize {
            return None;
        }
        if let Some(person @ Speaker::Person(_)) = speaker {
            return Some(Pick::Talk(person));
        }
        let due = due.into_iter().filter(|goal| goal.due_at().is_some_and(|at| at <= now));
        let Some(goal) = due.min_by_key(|goal| goal.due_at()) else { return speaker.map(Pick::Talk) };
        // Wakes under way are counted as if they were agents', so that concurrency cannot overshoot.
        let used = guards.agent_wakes.iter().filter(|wake| between(**wake, now) < DAY).count() + running;
        let is_over = goal.is_agents() && goal.awaits_slot() && used >= self.max_agent_wakes as usize;
        Some(if is_over { Pick::Skip(goal.id()) } else { Pick::Run(goal.id()) })
    }
}

impl Guards {
    /// Counts a wake of a goal that an agent made or rescheduled.
    pub fn count_agent_wake(&mut self, now: Timestamp) {
        self.agent_wakes.retain(|wake| between(*wake, now) < DAY);
        self.agent_wakes.push_back(now);
    }

    /// Lets an agent's commands for one goal through, or not. They count as one edit. `confirm` is the
    /// token that came with them, and `fresh_token` is handed out if one is needed.
    ///
    /// Store the guards if this hands out a token, or if the commands then succeed.
    pub fn admit(
        &mut self,
        origin: Origin,
        goal: &Goal,
        commands: &[Command],
        (confirm, fresh_token): (Option<&str>, String),
        now: Timestamp,
    ) -> Result<(), Refusal> {
        if origin != Origin::Agent {
            return Ok(());
        }
        self.edits.retain(|_, at| between(*at, now) < WINDOW);
        self.cancels.retain(|at| between(*at, now) < WINDOW);
        self.tokens.retain(|_, (_, at)| between(*at, now) < TOKEN_LIFE);

        if commands.iter().any(|command| !matches!(command, Command::Cancel | Command::Complete)) {
            if let Some(last) = self.edits.get(goal.id()) {
                return Err(Refusal::Cooldown(WINDOW - between(*last, now)));
            }
            self.edits.insert(goal.id().into(), now);
        }
        if commands.contains(&Command::Cancel) && goal.status() != Status::Cancelled {
            match confirm {
                Some(token) if self.tokens.get(token).is_some_and(|(id, _)| id == goal.id()) => {
                    drop(self.tokens.remove(token))
                }
                Some(_) => return Err(Refusal::BadToken),
                None if self.cancels.len() >= FREE_CANCELS => {
                    self.tokens.retain(|_, (id, _)| id != goal.id());
                    self.tokens.insert(fresh_token.clone(), (goal.id().into(), now));
                    return Err(Refusal::NeedsToken(fresh_token));
                }
                None => {}
            }
            self.cancels.push(now);
        }
        Ok(())
    }
}
