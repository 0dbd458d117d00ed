use std::path::PathBuf;

use async_trait::async_trait;
use goal_core::{Command, Entry, Goal, Origin, Timestamp};

use crate::{LogLine, Node, StoreError};

/// Keeps goals and their history. Each change is one durable transaction, and costs no more with age.
#[async_trait]
pub trait Store: Send + Sync {
    /// Adds a new goal to a node.
    async fn insert(&self, node: &Node, goal: Goal) -> Result<Stored, StoreError>;

    /// The goal with this whole id.
    async fn load(&self, id: &str) -> Result<Stored, StoreError>;

    /// Replaces the goal and appends to its history, if it is still at `revision`, and returns the new
    /// revision. Otherwise nothing is written and the error is [`StoreError::Conflict`].
    async fn save(&self, goal: &Goal, revision: u64, entries: &[Entry]) -> Result<u64, StoreError>;

    /// Goals in the order in which they were made.
    async fn list(&self, query: &Query) -> Result<Vec<Stored>, StoreError>;

    /// How many entries a goal's history has, and the last `tail` of them in short, oldest first.
    async fn log(&self, id: &str, tail: usize) -> Result<(u64, Vec<LogLine>), StoreError>;

    /// The newest entry with this label, whole.
    async fn latest(&self, id: &str, label: &str) -> Result<Option<Entry>, StoreError>;

    /// Takes hold of a goal, or fails with [`StoreError::Held`]. A process that dies lets go.
    async fn claim(&self, id: &str) -> Result<Box<dyn Claim>, StoreError>;

    /// Whether any process holds the goal.
    async fn is_held(&self, id: &str) -> Result<bool, StoreError>;

    /// Makes [`Claim::changed`] return in the process that holds the goal, if there is one.
    async fn nudge(&self, id: &str) -> Result<(), StoreError>;

    /// Carries out a command, whether or not the goal is held, and tells its holder.
    async fn command(
        &self,
        id: &str,
        origin: Origin,
        command: Command,
        now: Timestamp,
    ) -> Result<Stored, StoreError> {
        loop {
            let mut stored = self.load(id).await?;
            let entries = stored.goal.command(origin, command.clone(), now)?;
            match self.save(&stored.goal, stored.revision, &entries).await {
                Err(StoreError::Conflict) => {}
                saved => {
                    stored.revision = saved?;
                    return self.nudge(id).await.map(|()| stored);
                }
            }
        }
    }
}

/// The right to run a goal, until it is dropped.
#[async_trait]
pub trait Claim: Send {
    /// Returns when another process may have changed the goal. Safe to cancel.
    async fn changed(&mut self);
}

/// A goal as the store has it.
#[derive(Debug, Clone, PartialEq)]
pub struct Stored {
    /// The goal.
    pub goal: Goal,
    /// The node that it belongs to.
    pub node: Node,
    /// Goes up with every write, and fences a writer that read an older one.
    pub revision: u64,
}

/// Which goals to list. The default is all of them.
#[derive(Debug, Clone, Default)]
pub struct Query {
    /// Only this project's.
    pub project: Option<PathBuf>,
    /// Only those of nodes with this name.
    pub node: Option<String>,
    /// Only those whose id starts with this.
    pub id_prefix: String,
    /// Which of the finished ones.
    pub finished: Finished,
}

/// Which goals with a terminal status to list.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Finished {
    /// All.
    #[default]
    All,
    /// The ones that finished last, up to this many.
    Newest(u32),
}

impl Query {
    /// One node's goals.
    pub fn of(node: &Node) -> Query {
        Query { project: Some(node.project.clone()), node: Some(node.name.clone()), ..Query::default() }
    }
}
