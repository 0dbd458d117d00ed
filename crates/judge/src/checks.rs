use std::time::Duration;

use async_trait::async_trait;
use goal_core::permission::ToolUse;
use goal_core::{Depth, Failure, GateResult, Inspection, Protection, Spec, Usage, Verdict};
use tokio_util::sync::CancellationToken;

/// Carries out the checks of one goal. Gates and looks are all that a goal with no judge or hook asks for.
#[async_trait]
pub trait Checks: Send {
    /// Runs a gate, or another of the owner's commands, in the goal's folder.
    async fn gate(&mut self, command: &str, timeout: Duration, call: &Call<'_>) -> Result<GateResult, Stop>;

    /// Runs the stop hook. The result holds its standard output; the string is its standard error.
    async fn hook(
        &mut self,
        _command: &str,
        _input: &str,
        _timeout: Duration,
        _call: &Call<'_>,
    ) -> Result<(GateResult, String), Stop> {
        Err(Stop::other("these checks run no stop hook"))
    }

    /// Looks at the goal's folder.
    async fn inspect(
        &mut self,
        depth: Depth,
        protection: &Protection,
        call: &Call<'_>,
    ) -> Result<Inspection, Stop>;

    /// Takes note of a tool call, as evidence.
    fn observe(&mut self, _spec: &Spec, _tool: &ToolUse, _output: &str, _failed: bool) {}

    /// Asks the judge, and says whether its quote was observed.
    async fn judge(
        &mut self,
        _reply: &str,
        _gates: &[GateResult],
        _call: &Call<'_>,
    ) -> Result<(Verdict, bool), Stop> {
        Err(Stop::other("these checks have no judge"))
    }

    /// Puts a prompt to the judge's model.
    async fn draft(&mut self, _prompt: &str, _call: &Call<'_>) -> Result<String, Stop> {
        Err(Stop::other("these checks have no judge"))
    }
}

/// A model that answers one question at a time, with no tools and no memory.
#[async_trait]
pub trait Model: Send {
    /// Answers a prompt, by this JSON schema if there is one and the model can take it.
    async fn ask(
        &mut self,
        prompt: &str,
        schema: Option<&serde_json::Value>,
        call: &Call<'_>,
    ) -> Result<String, Stop>;
}

/// What every check is given.
pub struct Call<'a> {
    /// The goal, as it is now.
    pub spec: &'a Spec,
    /// Takes a model's usage, also when the call then fails.
    pub spent: &'a (dyn Fn(Usage) + Sync),
    /// Asks for the call to end now, with [`Stop::Cancelled`].
    pub cancel: CancellationToken,
}

/// Why a check gave no result.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Stop {
    /// It was cancelled.
    #[error("the check was cancelled")]
    Cancelled,
    /// It failed.
    #[error(transparent)]
    Failed(#[from] Failure),
}

impl Stop {
    /// A failure that is worth a few more tries and no more.
    pub fn other(message: impl ToString) -> Stop {
        Stop::Failed(Failure::other(message.to_string()))
    }
}
