use async_trait::async_trait;
use goal_core::permission::{Denial, ToolUse};
use goal_core::{Conversation, Failure, Usage};
use tokio_util::sync::CancellationToken;

/// Something that takes turns.
#[async_trait]
pub trait Agent: Send {
    /// Takes one turn and returns the final message. The program is started when it is needed, and
    /// again if it has died. After an error, nothing that the turn started is still running.
    async fn turn(&mut self, turn: &Turn<'_>, observer: &dyn Observer) -> Result<String, TurnError>;

    /// Ends the program. What its successful turns left running is kept.
    async fn close(&mut self) {}
}

/// One turn to take.
#[derive(Debug, Clone)]
pub struct Turn<'a> {
    /// The goal's id.
    pub goal_id: &'a str,
    /// The turn's number in the goal's whole life, from 1.
    pub number: u32,
    /// The user message.
    pub prompt: &'a str,
    /// The conversation to go on with, as last reported. `None` asks for a fresh one.
    pub conversation: Option<&'a Conversation>,
    /// A JSON schema for the reply, for an agent that can enforce one.
    pub schema: Option<&'a serde_json::Value>,
    /// Asks for the turn to end now, with [`TurnError::Cancelled`].
    pub cancel: CancellationToken,
}

/// Why a turn gave no reply.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum TurnError {
    /// It was cancelled, by the caller or from inside the agent.
    #[error("the turn was cancelled")]
    Cancelled,
    /// It failed.
    #[error(transparent)]
    Failed(#[from] Failure),
}

/// Follows a turn as it happens.
#[async_trait]
pub trait Observer: Send + Sync {
    /// Takes note of an event.
    fn event(&self, event: AgentEvent<'_>);

    /// Decides on a tool that the agent asks about. This may wait minutes for a person, so a driver
    /// keeps watching for cancellation meanwhile.
    async fn permit(&self, tool: &ToolUse) -> bool;
}

/// What happens during a turn.
#[derive(Debug, Clone, PartialEq)]
pub enum AgentEvent<'a> {
    /// The conversation's id is known, or its counted totals moved. Sent as early as possible, so
    /// that a crash in mid-turn can be resumed.
    Conversation(Conversation),
    /// More of the agent's text. Each message ends with a line end.
    Text(&'a str),
    /// A tool starts. Sent once, when its input is known.
    ToolStarted(&'a ToolUse),
    /// A tool that ran has ended. Not sent for one that was refused.
    ToolFinished {
        /// The tool.
        tool: &'a ToolUse,
        /// What it printed or returned.
        output: &'a str,
        /// Whether it reported an error or a non-zero exit code.
        failed: bool,
    },
    /// Usage since the last such event. Every token and cent is reported once.
    Spent(Usage),
    /// The agent's own settings or sandbox refused something that [`Observer::permit`] was not asked.
    Denied(Denial),
    /// Something for the person that is no part of the reply, such as a retry or standard error.
    Notice(&'a str),
}
