//! Calling a running node.

use std::io;
use std::path::{Path, PathBuf};

use async_trait::async_trait;
use goal_sched::Transcript;
use serde_json::{Value, json};

use super::wire::{Call, Input, Output, Request, Visitor, Wire};
use crate::Reply;
use crate::mcp::{Tool, Toolbox};

/// Sends a message, and waits for the node's own reply.
pub async fn send(socket: &Path, request: &Request) -> io::Result<Reply> {
    let mut wire = Wire::call(socket, &Call::Message(request.clone())).await?;
    let reply = wire.receive().await?;
    // If this is lost, the reports come once more.
    let _ = wire.send(&[()]).await;
    Ok(reply)
}

/// A place in a node's conversation.
pub struct Attachment {
    /// The conversation, as far as it has been read.
    pub transcript: Transcript,
    wire: Wire,
}

impl Attachment {
    /// Joins, and reads the latest part of the conversation.
    pub async fn open(socket: &Path, visitor: Visitor) -> io::Result<Attachment> {
        let mut attachment = Attachment {
            wire: Wire::call(socket, &Call::Attach(visitor)).await?,
            transcript: Transcript::default(),
        };
        attachment.done().await.map(|()| attachment)
    }

    /// Does something.
    pub async fn send(&mut self, input: &Input) -> io::Result<()> {
        self.wire.request(input).await
    }

    /// What happens next. Safe to cancel.
    pub async fn next(&mut self) -> io::Result<Output> {
        let output = self.wire.receive().await?;
        match &output {
            Output::Item(item) => self.transcript.push(item.clone()),
            Output::State(state) => self.transcript.state = state.clone(),
            Output::Missed(_) | Output::Done => {}
        }
        Ok(output)
    }

    /// Reads on to the next [`Output::Done`].
    pub async fn done(&mut self) -> io::Result<()> {
        while !matches!(self.next().await?, Output::Done) {}
        Ok(())
    }

    /// Leaves. If the node was running only for this, that gives it a moment to stop.
    pub async fn leave(mut self) {
        let _ = self.wire.finish().await;
        while self.next().await.is_ok() {}
    }
}

/// A node's tools by way of its socket, for an agent's process that is not given the store's password.
pub struct RelayedTools(pub PathBuf);

#[async_trait]
impl Toolbox for RelayedTools {
    fn tools(&self) -> Vec<Tool> {
        crate::tools::catalog::tools()
    }

    async fn call(&self, name: &str, arguments: Value) -> Option<Value> {
        let relayed = async {
            Wire::call(&self.0, &Call::Tool { name: name.into(), arguments }).await?.receive().await
        };
        relayed.await.unwrap_or_else(|error| {
            let message = format!("cannot reach the node ({error}); start it, or set ANET_STORE_URL");
            Some(json!({ "ok": false, "error": "store_error", "message": message }))
        })
    }
}
