//! A conversation that a person shares with one goal and one loop: what a typed line asks for, and who
//! speaks next.

mod order;
mod parse;

pub use self::order::{GoalOrder, LoopOrder, Steer};
pub(crate) use self::parse::slash_command;
pub use self::parse::{COMMANDS, LineError, help};
use crate::schedule::Schedule;
use crate::{Command, Goal, Status, Timestamp};

/// What a line of a chat asks for.
#[derive(Debug, Clone, PartialEq)]
pub enum Line {
    /// It goes to the agent as it is.
    Message,
    /// `/help`.
    Help,
    /// Say how the goal or the loop stands.
    Show(Subject),
    /// Set or replace the goal.
    SetGoal(GoalOrder),
    /// Set or replace the loop.
    SetLoop(LoopOrder),
    /// Change the goal or the loop.
    Steer(Subject, Steer),
    /// Give the node a standing job.
    AddJob(Schedule, String),
    /// List the node's scheduled goals.
    ListJobs,
    /// Change the scheduled goal whose id starts like this.
    SteerJob(String, Command),
}

/// One of the two things that a conversation keeps going.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Subject {
    /// Its continuous goal.
    Goal,
    /// Its loop.
    Loop,
}

impl Subject {
    /// Which of the two a goal is.
    pub fn of(goal: &Goal) -> Subject {
        if goal.spec().is_scheduled() { Subject::Loop } else { Subject::Goal }
    }

    /// `goal` or `loop`.
    pub fn name(self) -> &'static str {
        match self {
            Subject::Goal => "goal",
            Subject::Loop => "loop",
        }
    }
}

/// Who has a conversation's next turn.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Speaker<'a> {
    /// The oldest waiting message, as a turn of this goal if one is under way, so that checks follow it.
    Person(Option<&'a str>),
    /// This goal or loop.
    Goal(&'a str),
}

impl<'a> Speaker<'a> {
    /// The person goes first, then the goal, then the loop. `goals` are the conversation's, oldest first,
    /// and `message_at` is when its oldest waiting message came.
    pub fn next(goals: &'a [Goal], message_at: Option<Timestamp>, now: Timestamp) -> Option<Speaker<'a>> {
        let is_held_back = goals.iter().any(Goal::is_continuing);
        let due = |subject| {
            goals.iter().filter(move |goal| {
                let waits = subject == Subject::Loop && is_held_back && goal.status() == Status::Active;
                Subject::of(goal) == subject && !waits && goal.due_at().is_some_and(|at| at <= now)
            })
        };
        let mut due = due(Subject::Goal).chain(due(Subject::Loop));
        let Some(message_at) = message_at else { return due.next().map(|goal| Speaker::Goal(goal.id())) };
        // The line that set a goal came before this message, and so does that goal's first turn.
        if let Some(new) = due.find(|goal| goal.last_turn().0.is_none() && goal.created_at() <= message_at) {
            return Some(Speaker::Goal(new.id()));
        }
        let is_under_way =
            |goal: &&Goal| goal.is_continuing() && goal.waiting().is_none() && goal.last_turn().0.is_some();
        Some(Speaker::Person(goals.iter().find(is_under_way).map(Goal::id)))
    }

    /// When one of these goals will next want a turn, if none does now.
    pub fn next_due(goals: &[Goal], now: Timestamp) -> Option<Timestamp> {
        goals.iter().filter_map(Goal::due_at).filter(|at| *at > now).min()
    }
}
