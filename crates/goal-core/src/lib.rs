//! The state machine that keeps an agent working until a goal is proved done.
//!
//! This crate only decides. It has no clock, no files, no randomness and no async runtime, so it fits
//! into any host. A host does four things, over and over:
//!
//! 1. It passes an [`Event`] and the time to [`Goal::handle`], beginning with [`Event::Start`].
//! 2. It stores the [`Goal`] and the [`Step`]'s entries, if it wants to survive a restart.
//! 3. It performs the step's [`Effect`]s. Each piece of [`Work`] is answered with [`Event::Done`].
//! 4. It sends [`Event::Tick`] at the step's deadline, and stops when [`Goal::is_settled`].
//!
//! People's wishes go through [`Goal::command`], with their [`Origin`].
//!
//! ```
//! use goal_core::{Effect, Event, Goal, Inspection, Outcome, Proof, Spec, Timestamp, TurnReport, Work};
//!
//! let now = Timestamp::UNIX_EPOCH;
//! let mut goal = Goal::new("greeting", Spec::new("say hello"), now)?;
//! let mut step = goal.handle(Event::Start, now);
//! while let Some(Effect::Start(attempt, work)) = step.effects.pop() {
//!     let outcome = match work {
//!         Work::Turn { .. } => Outcome::Turn(TurnReport::replied("Hello. <goal-complete />")),
//!         _ => Outcome::Inspected(Inspection::default()),
//!     };
//!     step = goal.handle(Event::Done(attempt, outcome), now);
//! }
//! assert_eq!(goal.status().proof(), Some(Proof::Claim));
//! # Ok::<(), goal_core::SpecError>(())
//! ```
//!
//! `examples/embed.rs` is a whole host, with a gate and a wait.
#![deny(missing_docs, unreachable_pub)]

pub mod chat;
mod command;
mod contract;
mod failure;
mod findings;
mod goal;
mod history;
mod hook;
mod keeper;
mod limits;
mod machine;
mod marker;
mod node;
mod past;
pub mod permission;
pub mod prompt;
mod protocol;
mod rebase;
mod reply;
mod report;
mod route;
pub mod schedule;
pub mod shell;
mod spec;
mod status;
pub mod text;
pub mod time;
mod usage;
mod verdict;
mod wait;

pub use command::{Command, Origin, Refusal};
pub use contract::Contract;
pub use failure::{Failure, FailureClass};
pub use findings::{
    Change, ChangeKind, GateEnding, GateResult, Inspection, ProtectedFile, Workspace, fingerprint,
};
pub use goal::{Goal, Phase};
pub use history::{Entry, Happening};
pub use hook::HookAnswer;
pub use keeper::Keeper;
pub use limits::Limits;
pub use marker::Marker;
pub use node::{Guards, NodeRules, Pick};
pub use past::Past;
pub use protocol::{Alert, AlertKind, Attempt, Depth, Effect, Event, Outcome, Step, TurnReport, Work};
pub use reply::ReplyBuffer;
pub use report::{Report, ReportKind};
pub use route::Route;
pub use spec::{
    AgentProgram, AgentSetup, Checks, JudgeProvider, JudgeSetup, MAX_OBJECTIVE_BYTES, MAX_TURNS, Pace,
    Protection, Recurrence, Spec, SpecError,
};
pub use status::{BlockReason, Completion, PauseReason, Proof, Status};
pub use time::Timestamp;
pub use usage::{Conversation, Usage};
pub use verdict::{Decision, Verdict, VerdictError};
pub use wait::{MAX_WAIT, Wait, WaitCause, WaitError, Waiting};
