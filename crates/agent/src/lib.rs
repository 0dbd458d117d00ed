//! Drives coding agents through one trait, [`Agent`]. [`Driver`] is the table of programs.
//!
//! ```
//! use goal_agent::Driver;
//! use goal_core::AgentProgram;
//! let codex = Driver::of(&AgentProgram::Named("codex".into()))?;
//! assert!(codex.capabilities.tokens && !codex.capabilities.cost);
//! # Ok::<(), goal_agent::OpenError>(())
//! ```
#![deny(missing_docs, unreachable_pub)]

mod acp;
mod agent;
mod claude;
mod codex;
mod command;
mod driver;
mod json;
mod program;
#[cfg(test)]
mod properties;
mod rpc;
mod scratch;
mod session;
mod tool;

pub use agent::{Agent, AgentEvent, Observer, Turn, TurnError};
pub use driver::{Capabilities, Context, Driver, OpenError, Role, ToolServer};
#[doc(hidden)]
pub use session::play_back;
