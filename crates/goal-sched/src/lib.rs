//! The runtime: one loop that stores each of the core's steps and then performs its effects.
//!
//! A [`Runner`] needs a `Store`, an [`Outfit`] that supplies the `Agent` and the `Checks`, and a
//! [`Watcher`] that shows progress. [`LocalOutfit`] is the one that the `anet` command uses.
#![deny(missing_docs, unreachable_pub)]

mod agent_model;
mod local;
mod outfit;
mod preflight;
mod runner;
mod turn;
mod worker;

pub use local::{LocalOutfit, key_variables};
pub use outfit::{Activity, Answer, Outfit, Watcher};
pub use preflight::SetupError;
pub use runner::{Runner, system_time};
