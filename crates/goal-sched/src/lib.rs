//! The runtime: one loop that stores each of the core's steps and then performs its effects.
//!
//! A [`Runner`] needs a `Store`, an [`Outfit`] that supplies the `Agent` and the `Checks`, and a
//! [`Watcher`] that shows progress. [`LocalOutfit`] is the one that the `anet` command uses.
//!
//! A [`Desk`] is the way into a node's goals from any process, and [`serve`] runs the node.
#![deny(missing_docs, unreachable_pub)]

mod agent_model;
mod chat;
pub mod describe;
mod desk;
mod local;
mod node;
mod outfit;
mod preflight;
mod runner;
mod template;
mod turn;
mod worker;

pub use chat::{Attendance, Audience, ChatState, Feed, Item, ItemKind, Letter, Transcript};
pub use desk::{Desk, Setup, derived_id, origin_of};
pub use local::{LocalOutfit, SERVER_VARIABLE, environment};
pub use node::{Level, Mailbox, NodeHandle, NodeHost, serve};
pub use outfit::{Activity, Answer, Outfit, Watcher};
pub use preflight::SetupError;
pub use runner::{Runner, system_time};
pub use template::{agent_setup, default_judge, judge_provider, judge_setup, template};
