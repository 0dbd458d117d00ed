//! The runtime: one loop that stores each of the core's steps and then performs its effects.
//!
//! A [`Runner`] needs a `Store`, an [`Outfit`] that supplies the `Agent` and the `Checks`, and a
//! [`Watcher`] that shows progress. [`LocalOutfit`] is the one that the `anet` command uses.
//!
//! ```
//! use std::sync::Arc;
//! use goal_sched::goal_core::{AgentProgram, Goal, Proof, Spec};
//! use goal_sched::goal_store::{Home, Node, SqliteStore, Store};
//! use goal_sched::{CancellationToken, LocalOutfit, Runner, agent_setup, system_time};
//! # tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
//! # let (home, project) = (tempfile::tempdir()?, tempfile::tempdir()?);
//! let (home, folder) = (Home::create(home.path())?, project.path().to_owned());
//! let agent = AgentProgram::Command("touch made; echo GOAL_COMPLETE".into());
//! let mut spec = Spec { folder: folder.clone(), ..Spec::new("make the file") };
//! spec.agent = Some(agent_setup(agent, &Default::default()));
//! spec.checks.gates.push("test -e made".into());
//!
//! let store = Arc::new(SqliteStore::open(&home)?);
//! store.insert(&Node::new(&folder, "default")?, Goal::new("g1", spec, system_time())?, Default::default(), &[]).await?;
//! let outfit = LocalOutfit { root: folder, home: home.path().into(), keep: home.goal_folder("g1")?, ..Default::default() };
//! let ran = Runner::new(store, Arc::new(outfit)).run("g1", &mut (), &CancellationToken::new()).await?;
//! assert_eq!(ran.goal.status().proof(), Some(Proof::Gates));
//! # Ok::<(), Box<dyn std::error::Error>>(()) })?; Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! `examples/host.rs` brings its own agent, checks and store. A [`Desk`] is the way into a node's goals from any process, and [`serve`] runs the node.
#![deny(missing_docs, unreachable_pub)]

mod agent_model;
mod chat;
mod converse;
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

pub use async_trait::async_trait;
pub use tokio_util::sync::CancellationToken;
pub use {goal_agent, goal_core, goal_judge, goal_store};

pub use chat::{Attendance, Audience, ChatState, Feed, Item, ItemKind, Letter, Transcript};
pub use desk::{Desk, Setup, derived_id, origin_of};
pub use local::{LocalOutfit, SERVER_VARIABLE, environment};
pub use node::{Level, Mailbox, NodeHandle, NodeHost, serve};
pub use outfit::{Activity, Answer, Outfit, Watcher};
pub use preflight::SetupError;
pub use runner::{Runner, system_time};
pub use template::{agent_setup, default_judge, judge_provider, judge_setup, machine_zone, template};
