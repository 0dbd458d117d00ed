//! What goes over a node's socket: one JSON value a line.

use std::io;
use std::path::Path;

use futures_util::StreamExt;
use goal_core::Timestamp;
use goal_sched::{Answer, ChatState, Item};
use goal_store::Config;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::io::AsyncWriteExt;
use tokio::net::UnixStream;
use tokio_util::codec::{FramedRead, LinesCodec};

use crate::MAX_REQUEST_BYTES;

/// A message for a node.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Request {
    /// A name to report to. It gives no rights.
    pub from: String,
    /// The message.
    pub text: String,
    /// When the sender gives up. A node that was frozen does not act on it later.
    pub expires_at: Option<Timestamp>,
}

/// A terminal or a page that joins a node's conversation.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Visitor {
    /// Whether it is the dashboard.
    pub is_dashboard: bool,
    /// Whether a person there can answer a permission request.
    pub can_answer: bool,
    /// Flags, which outrank the node's settings for its lines.
    pub settings: Config,
}

/// A connection's first line.
#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "call", rename_all = "snake_case")]
pub(super) enum Call {
    Message(Request),
    Attach(Visitor),
    Tool { name: String, arguments: serde_json::Value },
}

/// What a visitor does.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Input {
    /// Types a line, which is answered with [`Output::Done`].
    Line(String),
    /// Stops the turn and pauses the goal.
    Interrupt,
    /// Answers the question with this number.
    Answer(u64, Answer),
    /// Asks for [`Output::Done`] once no turn is running or due, and no goal is continuing.
    AwaitIdle,
}

/// What a visitor is told.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Output {
    /// The conversation's next item. A terminal is not told its own lines.
    Item(Item),
    /// So many items went by unread.
    Missed(u64),
    /// How it stands now.
    State(ChatState),
    /// A line or a wait is over, and all that came of it has been told.
    Done,
}

pub(super) struct Wire(FramedRead<UnixStream, LinesCodec>);

impl Wire {
    /// The node's end, which takes no line over the limit.
    pub(super) fn accept(stream: UnixStream) -> Wire {
        Wire(FramedRead::new(stream, LinesCodec::new_with_max_length(MAX_REQUEST_BYTES)))
    }

    pub(super) async fn call(socket: &Path, call: &Call) -> io::Result<Wire> {
        let line = request_line(call)?;
        let mut wire = Wire(FramedRead::new(UnixStream::connect(socket).await?, LinesCodec::new()));
        wire.0.get_mut().write_all(line.as_bytes()).await.map(|()| wire)
    }

    pub(super) async fn request(&mut self, value: &impl Serialize) -> io::Result<()> {
        self.0.get_mut().write_all(request_line(value)?.as_bytes()).await
    }

    pub(super) async fn send(&mut self, values: &[impl Serialize]) -> io::Result<()> {
        let lines: Result<String, _> =
            values.iter().map(|value| serde_json::to_string(value).map(|json| json + "\n")).collect();
        self.0.get_mut().write_all(lines?.as_bytes()).await
    }

    /// Safe to cancel.
    pub(super) async fn receive<T: DeserializeOwned>(&mut self) -> io::Result<T> {
        let gone = || io::Error::new(io::ErrorKind::UnexpectedEof, "the node stopped before it answered");
        Ok(serde_json::from_str(&self.0.next().await.ok_or_else(gone)?.map_err(io::Error::other)?)?)
    }

    pub(super) async fn finish(&mut self) -> io::Result<()> {
        self.0.get_mut().shutdown().await
    }
}

fn request_line(value: &impl Serialize) -> io::Result<String> {
    let line = Some(serde_json::to_string(value)? + "\n").filter(|line| line.len() <= MAX_REQUEST_BYTES);
    line.ok_or_else(|| {
        io::Error::new(io::ErrorKind::InvalidInput, "the message is larger than the limit of 1 MiB")
    })
}
