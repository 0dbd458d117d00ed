//! Keeps goals, their history and their settings.
//!
//! [`Store`] is the truth, and [`SqliteStore`] implements it in the user's [`Home`]. A [`Project`]'s
//! `goals.json` is a view of it in Agent Network's format.
//!
//! ```
//! use goal_core::{Command, Goal, Origin, Spec, Status, Timestamp};
//! use goal_store::{Home, Node, SqliteStore, Store};
//! # tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
//! # let folder = tempfile::tempdir()?;
//! let store = SqliteStore::open(&Home::create(folder.path())?)?;
//! let now = Timestamp::UNIX_EPOCH;
//! store.insert(&Node::new("/project", "default")?, Goal::new("g1", Spec::new("tidy up"), now)?).await?;
//! let stored = store.command("g1", Origin::Owner, Command::Cancel, now).await?;
//! assert_eq!(stored.goal.status(), Status::Cancelled);
//! # Ok::<(), Box<dyn std::error::Error>>(()) }).unwrap();
//! ```
#![deny(missing_docs, unreachable_pub)]

mod error;
mod files;
mod goals_file;
mod home;
mod project;
mod record;
mod settings;
mod sqlite;
mod store;

pub use error::StoreError;
pub use files::{MAX_FILE_BYTES, read_text};
pub use goals_file::{Published, publish};
pub use home::{FolderLock, Home};
pub use project::{Node, Project, checkout_root};
pub use record::{LogLine, Record};
pub use settings::{Flags, GoalSettings, JudgeSettings, Settings};
pub use sqlite::SqliteStore;
pub use store::{Claim, Finished, Query, Store, Stored};
