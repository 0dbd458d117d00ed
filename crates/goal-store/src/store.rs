use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use goal_core::{Command, Entry, Goal, Origin, Spec, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{Config, LogLine, Node, Shown, StoreError, Teams};

/// Keeps goals and their history. Each change is one durable transaction, and costs no more with age.
#[async_trait]
pub trait Store: Send + Sync {
    /// Adds a goal to a node, with the history that it has already.
    async fn insert(
        &self,
        node: &Node,
        goal: Goal,
        extra: Extra,
        entries: &[Entry],
    ) -> Result<Stored, StoreError>;

    /// The goal with this whole id.
    async fn load(&self, id: &str) -> Result<Stored, StoreError>;

    /// Replaces the goal and appends to its history, if it is still at `revision`, and returns the new
    /// revision. An entry that [joins](goal_core::Happening::joined) the last takes its place.
    /// Otherwise nothing is written and the error is [`StoreError::Conflict`].
    async fn save(&self, goal: &Goal, revision: u64, entries: &[Entry]) -> Result<u64, StoreError>;

    /// Tells the process that holds a goal, and its node, that a command has changed it. A store that only
    /// one runner uses has nobody to tell.
    async fn nudge(&self, _stored: &Stored) -> Result<(), StoreError> {
        Ok(())
    }

    /// Carries out commands, all or none, whether or not the goal is held, and tells its holder.
    async fn command(
        &self,
        id: &str,
        origin: Origin,
        commands: &[Command],
        now: Timestamp,
    ) -> Result<Stored, StoreError> {
        loop {
            let mut stored = self.load(id).await?;
            let mut entries = Vec::new();
            for command in commands {
                entries.extend(stored.goal.command(origin, command.clone(), now)?);
            }
            match self.save(&stored.goal, stored.revision, &entries).await {
                Err(StoreError::Conflict) => {}
                saved => {
                    stored.revision = saved?;
                    return self.nudge(&stored).await.map(|()| stored);
                }
            }
        }
    }
}

/// A [`Store`] that many processes share, with all that nodes, commands and pages ask of it.
#[async_trait]
pub trait NodeStore: Store {
    /// Goals in the order in which they were made.
    async fn list(&self, query: &Query) -> Result<Vec<Stored>, StoreError>;

    /// The id and revision of each goal that [`NodeStore::list`] would return.
    async fn revisions(&self, query: &Query) -> Result<Vec<(String, u64)>, StoreError>;

    /// Up to `most` of a node's scheduled goals, the one that is [due](Goal::due_at) soonest first. Those
    /// that are held may be left out.
    async fn soonest(&self, node: &Node, most: u32) -> Result<Vec<Stored>, StoreError>;

    /// How many active scheduled goals a node has.
    async fn count_waking(&self, node: &Node) -> Result<usize, StoreError>;

    /// Replaces what is kept beside a goal, which gives it a new revision.
    async fn annotate(&self, id: &str, extra: &Extra, archived: bool) -> Result<(), StoreError>;

    /// What a goal's record showed at a revision, or at its first if that is earlier still.
    async fn shown_at(&self, id: &str, revision: u64) -> Result<Shown, StoreError>;

    /// The facts about projects and nodes whose keys start with `prefix`, by key.
    async fn facts(&self, prefix: &str) -> Result<Vec<(String, String)>, StoreError>;

    /// Sets or removes facts, all or none.
    async fn set_facts(&self, facts: &[(String, Option<String>)]) -> Result<(), StoreError>;

    /// Moves a project's goals and sets these facts, all or none.
    async fn move_project(
        &self,
        from: &Path,
        to: &Path,
        facts: &[(String, Option<String>)],
    ) -> Result<(), StoreError>;

    /// How many entries a goal's history has, and the last `tail` of them in short, oldest first.
    async fn log(&self, id: &str, tail: usize) -> Result<(u64, Vec<LogLine>), StoreError>;

    /// The entries of a goal's history that have these numbers, which start at 0, whole.
    async fn entries(&self, id: &str, numbers: Range<u64>) -> Result<Vec<Entry>, StoreError>;

    /// The newest entry with this label, whole.
    async fn latest(&self, id: &str, label: &str) -> Result<Option<Entry>, StoreError>;

    /// Takes hold of a goal, or fails with [`StoreError::Held`]. A process that dies lets go.
    async fn claim(&self, id: &str) -> Result<Box<dyn Claim>, StoreError>;

    /// Whether any process holds the goal.
    async fn is_held(&self, id: &str) -> Result<bool, StoreError>;

    /// Takes hold of a node on this machine, likewise.
    async fn claim_node(&self, node: &Node) -> Result<Box<dyn Claim>, StoreError>;

    /// Whether a process on this machine holds the node.
    async fn is_running(&self, node: &Node) -> Result<bool, StoreError>;

    /// Makes [`Claim::changed`] return in every process that holds the node.
    async fn nudge_node(&self, node: &Node) -> Result<(), StoreError>;

    /// Holds nothing, but hears of every change to any goal.
    fn watch(self: Arc<Self>) -> Box<dyn Claim>;

    /// Its teams, if machines can share it.
    fn teams(&self) -> Option<&dyn Teams> {
        None
    }

    /// Waits until the claims that were dropped are released. Call it before the process ends.
    async fn close(&self) {}
}

/// The right to run a goal, until it is dropped.
#[async_trait]
pub trait Claim: Send + Sync {
    /// Returns when another process may have changed the goal, or the claim is lost. Safe to cancel.
    async fn changed(&mut self);

    /// Whether another process may hold the goal by now, so that this one must stop.
    fn is_lost(&self) -> bool {
        false
    }

    /// Names this machine and folder, if the goal can run in others too.
    fn place(&self) -> Option<&str> {
        None
    }
}

/// The claim on a goal that nobody else changes.
#[async_trait]
impl Claim for () {
    async fn changed(&mut self) {
        std::future::pending().await
    }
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
    /// Whether its node has put it away, on a change of runtime or when it was deleted.
    pub archived: bool,
    /// What else is kept with it.
    pub extra: Extra,
    /// Whether it belongs to another machine or folder, so that it cannot run here.
    pub is_elsewhere: bool,
}

impl Stored {
    /// The same for any two goals that the same processes look after.
    pub fn holder(&self) -> (Node, Option<String>, bool) {
        let run = (self.goal.keeper() == goal_core::Keeper::Run).then(|| self.goal.id().into());
        (self.node.clone(), run, self.goal.is_portable() || self.is_elsewhere)
    }

    /// A goal at its first revision.
    pub fn new(node: Node, goal: Goal) -> Stored {
        Stored { goal, node, revision: 1, archived: false, extra: Extra::default(), is_elsewhere: false }
    }
}

/// What is kept with a goal but is none of the state machine's business.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Extra {
    /// Fields of its record that anet only preserves, such as `runtime` and `report_to`.
    pub fields: Map<String, Value>,
    /// The settings that it was given itself. They outrank its node's, and reach any goal that it sets.
    #[serde(default, skip_serializing_if = "Config::is_empty")]
    pub flags: Config,
    /// What a file asked for beyond what is in force.
    pub untrusted: Option<Pending>,
    /// How many entries its history had when reports were last delivered.
    pub delivered: u64,
}

/// The part of an imported goal that waits for the owner's trust: the difference between two specs.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Pending {
    /// The goal as it was let in.
    pub admitted: Spec,
    /// The goal as it was asked for.
    pub wanted: Spec,
    /// Whether trusting it also makes it active.
    pub resumes: bool,
}

/// Which goals to list. The default is all that are not archived.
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
    /// Only those with a `report_to` field.
    pub has_asker: bool,
    /// Archived ones too.
    pub archived: bool,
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

    /// The same, less every goal with a terminal status.
    pub fn unfinished(self) -> Query {
        Query { finished: Finished::Newest(0), ..self }
    }
}
