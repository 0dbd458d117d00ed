//! What goes into the state machine and what comes out.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::permission::Denial;
use crate::{
    Conversation, Entry, Failure, GateResult, Inspection, Proof, Protection, Timestamp, Usage, Verdict, text,
};

/// Matches an [`Outcome`] to the [`Work`] that it answers. An answer to an earlier attempt is ignored.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Attempt(pub(crate) u64);

/// Something that happened.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    /// The host has taken hold of the goal and is running none of its work. Send this first, and
    /// again after a restart: work that was cut off is redone.
    Start,
    /// The deadline has come, or a command changed the goal. An extra tick does no harm.
    Tick,
    /// A goal that shares [a conversation](crate::Keeper::Chat) may begin one turn now. If a person's
    /// message comes with it, that is the turn's prompt; it costs the budget no turn, and checks follow it.
    Floor(Option<String>),
    /// For a new goal that is set during a turn, in place of [`Event::Start`]: it only takes its baseline, so
    /// that it will see what the rest of that turn does.
    SetDuringTurn,
    /// That turn has ended with this reply, so the first check comes before any turn of the goal's own.
    Overheard(String),
    /// A turn that is not the goal's is about to begin in its conversation. What that turn does to a
    /// protected file must not pass for a person's edit.
    OtherTurnBegins,
    /// That turn is over.
    OtherTurnEnded,
    /// A signal asks the host to stop.
    Interrupt,
    /// The host is shutting down, but the goal stays active: work is stopped, and none is begun until
    /// the next [`Event::Start`].
    Release,

    /// The agent reported usage.
    AgentSpent(Usage),
    /// The judge reported usage.
    JudgeSpent(Usage),
    /// The agent named its conversation.
    Conversation(Conversation),
    /// The host has something for the history, such as a notify command that failed.
    Notice(String),
    /// A piece of work has ended.
    Done(Attempt, Outcome),
}

/// What the host must do after an event: store the goal and the entries, then perform the effects.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[must_use]
pub struct Step {
    /// New lines for the goal's history.
    pub entries: Vec<Entry>,
    /// What to do, in order.
    pub effects: Vec<Effect>,
    /// When to send [`Event::Tick`], if nothing else happens first. It replaces any earlier deadline.
    pub deadline: Option<Timestamp>,
}

/// Something for the host to do.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Effect {
    /// Begin this work and answer with [`Event::Done`]. A goal has one piece of work at a time.
    Start(Attempt, Work),
    /// End that work early. It is still answered, with [`Outcome::Stopped`] if it has no result.
    Stop(Attempt),
    /// Run the goal's notify command with this as JSON on standard input.
    Notify(Alert),
}

/// A piece of work. Each names the [`Outcome`] that answers it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Work {
    /// Give the agent a turn. Answer with [`Outcome::Turn`].
    Turn {
        /// The turn's number in the goal's whole life.
        number: u32,
        /// The user message.
        prompt: String,
        /// The conversation to go on with, or `None` for a fresh one.
        conversation: Option<Conversation>,
        /// How long it may run, on a clock that stops while the machine sleeps.
        timeout: Duration,
    },
    /// Run each of these shell commands. Answer with [`Outcome::Gates`].
    Gates {
        /// The commands.
        commands: Vec<String>,
        /// How long each may run.
        timeout: Duration,
    },
    /// Look at the goal's folder. Answer with [`Outcome::Inspected`].
    Inspect {
        /// How much of it.
        depth: Depth,
        /// Which files are protected.
        protection: Protection,
    },
    /// Ask the judge, with [`prompt::judge`](crate::prompt::judge). Answer with [`Outcome::Judged`].
    Judge {
        /// The agent's last reply.
        reply: String,
        /// The gates' results, all passing.
        gates: Vec<GateResult>,
    },
    /// Put this prompt to the judge's model. Answer with [`Outcome::Drafted`].
    Draft(String),
    /// Run the stop hook. Answer with [`Outcome::Hook`].
    StopHook {
        /// The shell command.
        command: String,
        /// The JSON for its standard input.
        input: String,
        /// How long it may run.
        timeout: Duration,
    },
    /// See whether a process is running. Answer with [`Outcome::Process`].
    FindProcess(u32),
}

/// How much of the folder to look at.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Depth {
    /// Remember all of it as it is now, to compare later looks with.
    Baseline,
    /// The protected files only.
    Protected,
    /// All of it.
    Whole,
}

/// How a piece of work ended.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// A turn gave a reply or ran out of time.
    Turn(TurnReport),
    /// The commands ran.
    Gates(Vec<GateResult>),
    /// The folder was looked at.
    Inspected(Inspection),
    /// The judge gave a verdict.
    Judged {
        /// The verdict.
        verdict: Verdict,
        /// Whether its quote is a whole line that the host observed and that still holds.
        quote_observed: bool,
    },
    /// The judge's model answered.
    Drafted(String),
    /// The stop hook ran.
    Hook {
        /// How it ended, and its standard output.
        result: GateResult,
        /// Its standard error.
        stderr: String,
    },
    /// A number that tells the process from a later one with its id, or `None` if it is not running.
    Process(Option<u64>),
    /// Any work can fail. An answer that holds no verdict is a failure of class `Other`.
    Failed(Failure),
    /// Any work can be stopped.
    Stopped,
}

/// What happened in a turn.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct TurnReport {
    /// The final message, or `None` if the turn ran out of time.
    pub reply: Option<String>,
    /// A digest of each tool call with its result, for telling whether the agent repeats itself.
    pub activity: Vec<u64>,
    /// The tools that were refused.
    pub denials: Vec<Denial>,
}

impl TurnReport {
    /// The turn of an agent whose tools cannot be seen, so that its reply stands for what it did.
    pub fn replied(reply: impl Into<String>) -> Self {
        let reply = reply.into();
        let activity = Vec::from_iter(Some(reply.trim()).filter(|reply| !reply.is_empty()).map(text::digest));
        TurnReport { reply: Some(reply), activity, denials: Vec::new() }
    }
}

/// What a notify command is told.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Alert {
    /// What happened.
    pub event: AlertKind,
    /// The goal.
    pub goal_id: String,
    /// Its objective.
    pub text: String,
    /// Its status's name.
    pub status: String,
    /// Its status's reason.
    pub reason: Option<String>,
    /// Its proof, if it was met.
    pub proof: Option<Proof>,
    /// What happened, for a person.
    pub message: String,
    /// Turns in the goal's whole life.
    pub turns: u32,
    /// Usage in the goal's whole life.
    pub usage: Usage,
}

/// Why a notify command runs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AlertKind {
    /// The goal is no longer active.
    Finished,
    /// A run of failures or an outage has begun.
    Failing,
    /// A wake's reply differs from the last.
    Changed,
}
