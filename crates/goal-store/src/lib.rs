//! Keeps goals, their history and their settings.
//!
//! A [`Store`] is all that it takes to run a goal, and a [`NodeStore`] adds what nodes and commands need.
//! [`SqliteStore`] is both, in the user's [`Home`]; so is `PostgresStore`, with the feature `postgres`. A
//! [`Project`]'s `goals.json` is a view of the store in Agent Network's format.
//!
//! ```
//! use goal_core::{Command, Goal, Origin, Spec, Status, Timestamp};
//! use goal_store::{Home, Node, SqliteStore, Store};
//! # tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
//! # let folder = tempfile::tempdir()?;
//! let store = SqliteStore::open(&Home::create(folder.path())?)?;
//! let now = Timestamp::UNIX_EPOCH;
//! let goal = Goal::new("g1", Spec::new("tidy up"), now)?;
//! store.insert(&Node::new("/project", "default")?, goal, Default::default(), &[]).await?;
//! let stored = store.command("g1", Origin::Owner, &[Command::Cancel], now).await?;
//! assert_eq!(stored.goal.status(), Status::Cancelled);
//! # Ok::<(), Box<dyn std::error::Error>>(()) }).unwrap();
//! ```
#![deny(missing_docs, unreachable_pub)]

mod activity;
mod config;
mod error;
mod files;
mod goals_file;
mod home;
mod node_state;
#[cfg(feature = "postgres")]
mod postgres;
mod project;
mod record;
mod rows;
mod settings;
mod sqlite;
mod store;
mod team;

pub use activity::Activity;
pub use config::{Config, Untrusted};
pub use error::StoreError;
pub use files::{MAX_FILE_BYTES, read_text};
pub use goals_file::{Contents, GoalsFile};
pub use home::{FolderLock, Home};
pub use node_state::NodeState;
#[cfg(feature = "postgres")]
pub use postgres::PostgresStore;
pub use project::{Node, Project, checkout_root};
pub use record::{Incoming, LogLine, Shown, millisecond_time, read_schedule, runtime_name};
pub use settings::{Flags, GoalSettings, JudgeSettings, LoopSettings, Native, Settings, agent_name};
pub use sqlite::SqliteStore;
pub use store::{Claim, Extra, Finished, NodeStore, Pending, Query, Store, Stored};
pub use team::{Team, Teams};
