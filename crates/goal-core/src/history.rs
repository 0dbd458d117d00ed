//! A goal's history: everything that happened to it, in order.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::permission::Denial;
use crate::text::{count, inline_code};
use crate::{
    Contract, Decision, Failure, GateResult, Origin, PauseReason, Status, Timestamp, Usage, Verdict, Waiting,
    Workspace,
};

/// One line of a goal's history.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    /// When.
    pub at: Timestamp,
    /// What.
    pub what: Happening,
}

/// What an [`Entry`] records. `Display` gives the words for it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
#[expect(missing_docs, reason = "the fields are named after their documented types")]
pub enum Happening {
    /// The judge's model wrote a contract, which is now part of the objective.
    Drafted { contract: Contract },
    /// A turn began.
    TurnStarted { turn: u32 },
    /// A turn gave its reply.
    TurnFinished { turn: u32, reply: String, usage: Usage },
    /// A turn gave none.
    TurnFailed { turn: u32, failure: Failure, usage: Usage },
    /// A tool was refused.
    Denied { denial: Denial },
    /// The gates ran.
    Gates { results: Vec<GateResult> },
    /// The judge gave a verdict.
    Verdict { verdict: Verdict, quote_observed: bool },
    /// The judge, a gate or a look at the folder gave no result.
    CheckFailed { failure: Failure },
    /// The stop hook asked for another turn.
    HookBlocked { reason: String },
    /// The goal was parked.
    Waiting { waiting: Waiting },
    /// Slots of the schedule went by without a wake.
    Missed { slots: u64 },
    /// Wakes were left out, at no cost.
    Skipped { wakes: u64, reason: String },
    /// An entry that another program wrote, as it was.
    Imported { entry: serde_json::Value },
    /// How the folder differed from before turn 1 when the goal stopped.
    Changes { workspace: Workspace },
    /// The goal is no longer active.
    Stopped { status: Status, detail: String },
    /// The goal is active again.
    Resumed { origin: Origin },
    /// Its objective, checks, limits or agent changed.
    Edited { origin: Origin },
    /// Anything else that a person should know.
    Notice { message: String },
}

impl Happening {
    /// The entry's `status` in `goals.json`, in Agent Network's words where it has some.
    pub fn label(&self) -> &str {
        match self {
            Happening::Imported { entry } => entry["status"].as_str().unwrap_or_default(),
            Happening::Skipped { .. } => "skipped",
            Happening::Stopped { status: Status::Paused(PauseReason::AgentFailed), .. } => "auto-paused",
            Happening::Drafted { .. } => "drafted",
            Happening::TurnStarted { .. } => "wake",
            Happening::TurnFinished { .. } => "report",
            Happening::TurnFailed { .. } | Happening::CheckFailed { .. } => "error",
            Happening::Denied { .. } => "denied",
            Happening::Gates { .. } => "gates",
            Happening::Verdict { .. } => "verdict",
            Happening::HookBlocked { .. } => "hook",
            Happening::Waiting { .. } => "waiting",
            Happening::Missed { .. } => "missed",
            Happening::Changes { .. } => "changes",
            Happening::Stopped { status, .. } => status.name(),
            Happening::Resumed { .. } => "active",
            Happening::Edited { .. } => "edited",
            Happening::Notice { .. } => "notice",
        }
    }

    /// Whether a run of these is one entry with a count.
    pub fn comes_in_runs(&self) -> bool {
        matches!(self, Happening::Missed { .. } | Happening::Skipped { .. })
    }

    /// The one entry that stands for this and the next, if they are part of one run.
    pub fn joined(&self, next: &Happening) -> Option<Happening> {
        match (self, next.clone()) {
            (Happening::Missed { slots: earlier }, Happening::Missed { slots }) => {
                Some(Happening::Missed { slots: earlier.saturating_add(slots) })
            }
            (Happening::Skipped { wakes: earlier, .. }, Happening::Skipped { wakes, reason }) => {
                Some(Happening::Skipped { wakes: earlier.saturating_add(wakes), reason })
            }
            _ => None,
        }
    }
}

impl fmt::Display for Happening {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Happening::Drafted { contract } => write!(f, "{contract}"),
            Happening::TurnStarted { turn } => write!(f, "turn {turn} began"),
            Happening::TurnFinished { reply, .. } => f.write_str(reply),
            Happening::TurnFailed { turn, failure, .. } => write!(f, "turn {turn} failed: {failure}"),
            Happening::Denied { denial } => write!(f, "refused {}; {} allows it", denial.what, denial.remedy),
            Happening::Gates { results } => {
                let of = |gate: &GateResult| format!("{} {}", inline_code(&gate.command), gate.ending);
                f.write_str(&results.iter().map(of).collect::<Vec<_>>().join("; "))
            }
            Happening::Verdict { verdict, quote_observed } => {
                write!(f, "{}: {}", verdict.verdict, verdict.reason)?;
                match (&verdict.quote, verdict.verdict, quote_observed) {
                    (Some(quote), Decision::Met, true) => write!(f, " (observed: {})", inline_code(quote)),
                    (Some(quote), Decision::Met, false) => {
                        write!(f, " (not observed: {})", inline_code(quote))
                    }
                    _ => Ok(()),
                }
            }
            Happening::CheckFailed { failure } => write!(f, "{failure}"),
            Happening::HookBlocked { reason } => write!(f, "the stop hook asks for more: {reason}"),
            Happening::Waiting { waiting } => write!(f, "{waiting}"),
            Happening::Missed { slots } => write!(f, "missed {}", count(*slots, "slot")),
            Happening::Skipped { wakes, reason } => write!(f, "skipped {}: {reason}", count(*wakes, "wake")),
            Happening::Imported { entry } => f.write_str(entry["summary"].as_str().unwrap_or_default()),
            Happening::Changes { workspace } => write!(f, "files changed: {workspace}"),
            Happening::Stopped { status, detail } => write!(f, "{status}: {detail}"),
            Happening::Resumed { origin } => write!(f, "resumed by {origin}"),
            Happening::Edited { origin } => write!(f, "edited by {origin}"),
            Happening::Notice { message } => f.write_str(message),
        }
    }
}
