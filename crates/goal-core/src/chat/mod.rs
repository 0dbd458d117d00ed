//! A conversation that a person shares with one goal and one loop: what a typed line asks for, and who
//! speaks next.

mod order;
mod parse;
mod repeat;

pub use self::order::{GoalOrder, LoopOrder, Steer};
pub(crate) use self::parse::slash_command;
pub use self::parse::{COMMANDS, LineError, help};
use crate::schedule::Schedule;
use crate::{Command, Goal, Origin, Refusal, Spec, Status, Timestamp, Wait};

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

impl Line {
    /// Whether this may be a loop's prompt, when that origin writes it.
    pub fn may_repeat(&self, origin: Origin) -> Result<(), Refusal> {
        let is_command =
            matches!(self, Line::Steer(_, Steer::AddGate(_) | Steer::Plain(Command::Wait(Wait::Command(_)))));
        origin.unless(is_command, "supply a command")
    }

    /// Whether this is surely meant, given the conversation's goal. A replaced goal cannot be resumed, and
    /// `/goal continue` is more likely a guess at a command.
    pub fn may_follow(&self, goal: Option<&Goal>) -> Result<(), LineError> {
        match (self, goal.filter(|goal| !goal.status().is_terminal())) {
            (Line::SetGoal(GoalOrder { objective, max_turns: None, draft: false }), Some(goal))
                if objective.bytes().all(|byte| byte.is_ascii_alphabetic()) =>
            {
                Err(LineError::OneWord(crate::text::one_line(objective, 40), goal.short_id().into()))
            }
            _ => Ok(()),
        }
    }

    /// Whether a loop may give this line now. With nobody there, it must not get a goal past a block or a
    /// limit, as a resume or a new goal in its place would.
    pub fn may_run_unattended(&self, goal: Option<&Goal>) -> Result<(), LineError> {
        let revives = matches!(self, Line::SetGoal(_) | Line::Steer(_, Steer::Plain(Command::Resume)));
        match (self, goal.filter(|goal| revives && !goal.status().is_terminal())) {
            (Line::SteerJob(id, Command::Resume), _) => Err(LineError::Unattended(id.clone())),
            (_, Some(goal)) => Err(LineError::Unattended(goal.short_id().into())),
            _ => Ok(()),
        }
    }
}

impl Origin {
    /// Whether a new goal may take an unfinished one's place. Only the owner drops checks that way.
    pub fn may_displace(self, new: &Spec, old: &Spec) -> Result<(), Refusal> {
        let drops_a_check =
            new.checks != old.checks || old.subgoals.iter().any(|kept| !new.subgoals.contains(kept));
        self.unless(
            drops_a_check && !new.is_scheduled(),
            "replace a goal that has checks or subgoals of its own",
        )
    }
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
    /// The oldest waiting message. The owner's is a turn of this goal if one is under way, so that checks follow
    /// it. Nobody else's is, since a goal may have more permissions than its node.
    Person(Option<&'a str>),
    /// This goal or loop.
    Goal(&'a str),
}

impl<'a> Speaker<'a> {
    /// The person goes first, then the goal, then the loop. `goals` are the conversation's, oldest first,
    /// and `message` is when its oldest waiting message came, and from whom.
    pub fn next(
        goals: &'a [Goal],
        message: Option<(Timestamp, Origin)>,
        now: Timestamp,
    ) -> Option<Speaker<'a>> {
        let due = |subject| {
            goals.iter().filter(move |goal| {
                Subject::of(goal) == subject
                    && goal.due_at().is_some_and(|at| at <= now)
                    && !is_held_back(goal, goals)
            })
        };
        let mut due = due(Subject::Goal).chain(due(Subject::Loop));
        let Some((message_at, origin)) = message else {
            return due.next().map(|goal| Speaker::Goal(goal.id()));
        };
        // The line that set a goal came before this message, and so does that goal's first turn.
        if let Some(new) = due.find(|goal| goal.last_turn().0.is_none() && goal.created_at() <= message_at) {
            return Some(Speaker::Goal(new.id()));
        }
        let is_under_way =
            |goal: &&Goal| goal.is_continuing() && goal.waiting().is_none() && goal.last_turn().0.is_some();
        Some(Speaker::Person(
            goals.iter().find(is_under_way).filter(|_| origin == Origin::Owner).map(Goal::id),
        ))
    }

    /// Whether these goals have done all that a line asked for: none is continuing or about to stop, and a
    /// new loop has had its first turn. Its later turns are not waited for.
    pub fn are_at_rest(goals: &[Goal], now: Timestamp) -> bool {
        let ticks_on = |goal: &Goal| (goal.awaits_slot() && goal.turns() > 0) || is_held_back(goal, goals);
        goals
            .iter()
            .all(|goal| !goal.is_continuing() && (ticks_on(goal) || goal.due_at().is_none_or(|at| at > now)))
    }

    /// When one of these goals will next want a turn, if none does now.
    pub fn next_due(goals: &[Goal], now: Timestamp) -> Option<Timestamp> {
        goals.iter().filter_map(Goal::due_at).filter(|at| *at > now).min()
    }
}

/// A loop waits while the goal continues. One that would set the next goal also waits while that is parked.
fn is_held_back(goal: &Goal, all: &[Goal]) -> bool {
    let is_active = |goal: &Goal, subject| Subject::of(goal) == subject && goal.status() == Status::Active;
    let sets_goals = || matches!(goal.repeated_line(), Some(Line::SetGoal(_)));
    is_active(goal, Subject::Loop)
        && all.iter().any(|other| other.is_continuing() || (is_active(other, Subject::Goal) && sets_goals()))
}
