//! What people and agents may ask of a goal, and who may ask what.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::schedule::Schedule;
use crate::{Checks, Goal, Limits, Recurrence, Spec, SpecError, Status, Timestamp, Usage, Wait, WaitError};

/// Where a command came from. It follows from how the command arrived, never from what it says.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    /// The person at this machine, who may do anything.
    Owner,
    /// Someone elsewhere, who may change a goal's text, schedule and status, but not loosen it.
    Remote,
    /// A turn or a check, which may do less still, and only to scheduled goals.
    Agent,
}

/// A change to a goal.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Command {
    /// Take no more turns. A running turn finishes.
    Pause,
    /// Go on, with a fresh budget and no failures counted.
    Resume,
    /// Give up for good. A running turn is stopped.
    Cancel,
    /// The same, but a running turn finishes.
    Clear,
    /// Pause, and stop a running turn.
    Interrupt,
    /// The person has typed this while the goal is under way. The next check reads it.
    Remark(String),
    /// Close the goal by hand. From an agent, this counts only as a marker does.
    Complete,
    /// Replace what was asked for.
    Edit(Box<Spec>),
    /// Change the parts in which the second spec differs from the first, and keep all else as it is by now,
    /// so that no edit undoes another that came in between.
    Amend(Box<(Spec, Spec)>),
    /// Park the goal.
    Wait(Wait),
    /// End any wait, and wake a scheduled goal now.
    Wake,
    /// Move a scheduled goal's next wake. The slots after it stay where they are.
    Reschedule(Timestamp),
    /// Leave out the wake that is due, for this reason.
    Skip(String),
    /// The latest goal that this loop set has this id, and has used this much in all. What is new of that counts
    /// toward the loop's limits.
    Charge(String, Usage),
}

/// Why a command was not carried out. The goal is unchanged.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    /// The goal is over.
    #[error("the goal is {0}, which is final")]
    Terminal(Status),
    /// The command needs an active goal.
    #[error("the goal is {0}")]
    NotActive(Status),
    /// The origin may not do this.
    #[error("{origin} may not {action}")]
    Forbidden {
        /// Who asked.
        origin: Origin,
        /// For what.
        action: &'static str,
    },
    /// The node has as many active scheduled goals as it may.
    #[error("the node has {0} active scheduled goals, which is its limit")]
    NodeFull(u32),
    /// An agent edited this goal a moment ago, and must wait this much longer.
    #[error("this goal was edited a moment ago; try again in {} s", .0.as_secs() + 1)]
    Cooldown(Duration),
    /// An agent has cancelled several goals in a row, and must repeat this one with the token.
    #[error(
        "three goals were cancelled in the last 30 s; if this one is meant too, ask again with the confirm token"
    )]
    NeedsToken(String),
    /// The confirm token is unknown, used, too old or another goal's.
    #[error("the confirm token is not valid for this goal")]
    BadToken,
    /// The new spec is not valid.
    #[error(transparent)]
    Spec(#[from] SpecError),
    /// The wait makes no sense.
    #[error(transparent)]
    Wait(#[from] WaitError),
}

impl Command {
    /// The command that makes the changes from one spec to another.
    pub fn amend(from: &Spec, to: Spec) -> Command {
        Command::Amend(Box::new((from.clone(), to)))
    }

    /// An amendment as the edit that it makes of this spec.
    pub(crate) fn resolved(self, present: &Spec) -> Command {
        match self {
            Command::Amend(specs) => Command::Edit(Box::new(specs.1.rebased(&specs.0, present))),
            command => command,
        }
    }

    /// The command that gives a goal this status, or the nearest that can be asked for.
    pub fn to_reach(status: Status) -> Command {
        match status {
            Status::Active => Command::Resume,
            Status::Paused(_) | Status::Blocked(_) => Command::Pause,
            Status::Complete(_) => Command::Complete,
            Status::Failed | Status::Cancelled => Command::Cancel,
        }
    }
}

impl Origin {
    /// Whether this origin may make a goal. `template` holds what the owner allowed already.
    pub fn may_create(self, spec: &Spec, template: &Spec) -> Result<(), Refusal> {
        self.unless(self == Origin::Agent && !spec.is_scheduled(), "start a continuous goal")?;
        self.may_replace(template, spec)
    }

    pub(crate) fn may(self, command: &Command, goal: &Goal) -> Result<(), Refusal> {
        let by_agent = self == Origin::Agent;
        self.unless(by_agent && !goal.spec.is_scheduled(), "change a continuous goal")?;
        match command {
            Command::Edit(spec) => {
                let rewords = spec.wording() != goal.spec.wording();
                self.unless(by_agent && rewords && goal.spec.checks.any(), "reword a goal that has checks")?;
                self.unless(spec.is_scheduled() != goal.spec.is_scheduled(), "change a goal's kind")?;
                let ending = |spec: &Spec| {
                    let pace = spec.recurrence().filter(|pace| pace.standing)?;
                    Some((pace.times, by_agent && matches!(pace.schedule, Schedule::Once { .. })))
                };
                self.unless(ending(spec) != ending(&goal.spec), "change what ends a goal")?;
                self.may_replace(&goal.spec, spec)
            }
            Command::Resume => {
                let own_pause = goal.status == Status::Active || goal.paused_by == Some(Origin::Agent);
                self.unless(by_agent && !own_pause, "undo a pause that it did not make")
            }
            Command::Wait(Wait::Command(_)) => self.unless(true, "supply a command"),
            Command::Skip(_) => self.unless(true, "skip a wake"),
            Command::Charge(..) => self.unless(true, "charge a goal"),
            _ => Ok(()),
        }
    }

    fn may_replace(self, old: &Spec, new: &Spec) -> Result<(), Refusal> {
        // Written out so that a new field cannot be added without deciding who may change it.
        let Spec {
            objective: _,
            remarks: _,
            subgoals,
            draft,
            pace: _,
            checks,
            limits,
            agent,
            folder,
            notify,
        } = new;
        self.unless(old.subgoals.iter().any(|kept| !subgoals.contains(kept)), "drop a subgoal")?;
        self.unless(!is_as_strict(checks, &old.checks), "supply a command or change a check")?;
        self.unless(raises(limits, &old.limits), "raise a limit")?;
        self.unless(*notify != old.notify, "supply a command")?;
        if let Some(new) = new.recurrence() {
            let Recurrence {
                schedule,
                standing,
                when,
                when_changed,
                until,
                times,
                max_late: _,
                keep_context: _,
                self_paced: _,
            } = new;
            let plain = Recurrence::new(schedule.clone());
            let old = old.recurrence().unwrap_or(&plain);
            self.unless(
                (when, when_changed) != (&old.when, &old.when_changed),
                "supply a command or drop a condition",
            )?;
            self.unless(*until != old.until || (old.standing && !standing), "change what ends a goal")?;
            self.unless(higher(*times, old.times), "raise a limit")?;
        }
        self.unless(
            (agent, folder, draft) != (&old.agent, &old.folder, &old.draft),
            "change the agent's set-up",
        )
    }

    pub(crate) fn unless(self, forbidden: bool, action: &'static str) -> Result<(), Refusal> {
        match forbidden && self != Origin::Owner {
            true => Err(Refusal::Forbidden { origin: self, action }),
            false => Ok(()),
        }
    }
}

fn is_as_strict(new: &Checks, old: &Checks) -> bool {
    // A `!pattern` takes protection away.
    let added = new.protect.strip_prefix(old.protect.as_slice());
    added.is_some_and(|added| added.iter().all(|pattern| !pattern.trim_start().starts_with('!')))
        && *old == Checks { protect: old.protect.clone(), ..new.clone() }
}

fn higher<T: PartialOrd>(new: Option<T>, old: Option<T>) -> bool {
    old.is_some_and(|old| new.is_none_or(|new| new > old))
}

fn raises(new: &Limits, old: &Limits) -> bool {
    let Limits { turns, time, tokens, cost_usd, turn_timeout, failures } = *new;
    higher(turns, old.turns)
        || higher(time, old.time)
        || higher(tokens, old.tokens)
        || higher(cost_usd, old.cost_usd)
        || turn_timeout > old.turn_timeout
        || failures != old.failures
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Origin::Owner => "the owner",
            Origin::Remote => "a remote sender",
            Origin::Agent => "an agent",
        })
    }
}
