//! Drives coding agents through one trait, [`Agent`]. [`Driver`] is the table of programs.
#![deny(missing_docs, unreachable_pub)]

mod agent;
mod command;
mod driver;

pub use agent::{Agent, AgentEvent, Observer, Turn, TurnError};
pub use driver::{Capabilities, Context, Driver, OpenError, Role};
