//! What a runner is plugged into.

use async_trait::async_trait;
use goal_agent::Agent;
use goal_core::permission::ToolUse;
use goal_core::text::Secrets;
use goal_core::{Entry, Failure, Spec};
use goal_judge::Checks;
use goal_store::{StoreError, Stored};
use tokio_util::sync::CancellationToken;

/// Supplies one goal's agent and checks. They are asked for again when an edit changes them.
#[async_trait]
pub trait Outfit: Send + Sync {
    /// The agent.
    fn agent(&self, spec: &Spec) -> Result<Box<dyn Agent>, Failure>;

    /// The checks.
    fn checks(&self, spec: &Spec) -> Result<Box<dyn Checks>, Failure>;

    /// Takes the checks back when a runner lets go of the goal. They may be handed out again.
    fn put_back(&self, _checks: Box<dyn Checks>) {}

    /// Runs a notify command with `event` on its standard input.
    async fn notify(
        &self,
        _spec: &Spec,
        _command: &str,
        _event: &str,
        _cancel: &CancellationToken,
    ) -> Result<(), Failure> {
        Err(Failure::other("this host runs no notify command"))
    }

    /// Told when a turn or a check begins, and when it ends.
    fn set_working(&self, _is_working: bool) {}

    /// What the agent may do on top of what its goal allows.
    fn own_tools(&self) -> Vec<goal_core::permission::Rule> {
        Vec::new()
    }

    /// Ends what is left of a scheduled goal's wake.
    async fn end_leftovers(&self) {}

    /// The folder that the agent may read and edit without asking.
    fn project(&self, spec: &Spec) -> std::path::PathBuf {
        spec.folder.clone()
    }

    /// What must not reach the history or the watcher.
    fn secrets(&self, _spec: &Spec) -> Secrets {
        Secrets::default()
    }
}

/// Follows a run. Its calls hold the run up, so they should be quick.
#[async_trait]
pub trait Watcher: Send + Sync {
    /// A step has been stored.
    fn stepped(&self, _stored: &Stored, _entries: &[Entry]) {}

    /// The store is away, and the goal waits for it.
    fn held_up(&self, _cause: &StoreError) {}

    /// The agent did something. The text may hold terminal control codes.
    fn activity(&self, _activity: Activity<'_>) {}

    /// Puts a tool that the goal's settings do not allow to a person. It is dropped after two minutes.
    async fn ask(&self, _tool: &ToolUse) -> Answer {
        Answer::No
    }
}

/// A watcher that shows nothing and allows nothing.
impl Watcher for () {}

/// What an agent does in a turn.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Activity<'a> {
    /// Whole lines of its text.
    Text(&'a str),
    /// A tool starts.
    Tool(&'a ToolUse),
    /// Whole lines that are no part of the reply, such as a retry or standard error.
    Notice(&'a str),
}

/// A person's answer about a tool.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Answer {
    /// Not now.
    No,
    /// This once.
    Once,
    /// For the rest of this goal.
    Always,
}
