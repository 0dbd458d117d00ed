//! Drives coding agents through one trait, [`Agent`]. [`Driver`] is the table of programs.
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
