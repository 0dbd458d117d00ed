//! The node's local socket: one JSON line in, one out, and a line end back to say that it arrived.

use std::io;
use std::path::Path;

use goal_core::{Origin, Timestamp};
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{UnixListener, UnixStream};
use tokio::task::JoinSet;

use crate::{Inbox, Reply};

/// The most bytes in a request.
pub const MAX_REQUEST_BYTES: usize = 1024 * 1024;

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

/// Sends a message, and waits for the node's own reply.
pub async fn send(socket: &Path, request: &Request) -> io::Result<Reply> {
    let line = serde_json::to_string(request)? + "\n";
    if line.len() > MAX_REQUEST_BYTES {
        return Err(io::Error::new(
            io::ErrorKind::InvalidInput,
            "the message is larger than the limit of 1 MiB",
        ));
    }
    let mut stream = BufReader::new(UnixStream::connect(socket).await?);
    stream.write_all(line.as_bytes()).await?;
    let mut answer = String::new();
    if stream.read_line(&mut answer).await? == 0 {
        return Err(io::Error::new(io::ErrorKind::UnexpectedEof, "the node stopped before it answered"));
    }
    // If this is lost, the reports come once more.
    let _ = stream.write_all(b"\n").await;
    Ok(serde_json::from_str(&answer)?)
}

/// Takes the place of a socket that a dead node left. Only the holder of the node's claim may call this.
pub fn listen(socket: &Path) -> io::Result<UnixListener> {
    std::fs::remove_file(socket)
        .or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })?;
    UnixListener::bind(socket)
}

/// Answers messages until it is dropped.
pub async fn serve(listener: UnixListener, inbox: Inbox) {
    let mut senders = JoinSet::new();
    loop {
        tokio::select! {
            accepted = listener.accept() => match accepted {
                Ok((stream, _)) => drop(senders.spawn(answer(stream, inbox.clone()))),
                // Out of descriptors, most likely.
                Err(_) => tokio::time::sleep(std::time::Duration::from_millis(100)).await,
            },
            Some(_) = senders.join_next() => {}
        }
    }
}

async fn answer(mut stream: UnixStream, inbox: Inbox) -> io::Result<()> {
    // The kernel says who is calling; nothing that the caller sends does.
    let caller =
        stream.peer_cred()?.pid().map(|pid| pid as u32).filter(|pid| goal_process::identity(*pid).is_some());
    let is_agent = caller.is_none_or(|pid| goal_sched::origin_of(&inbox.desk.home, pid) == Origin::Agent);
    let (reader, mut writer) = stream.split();
    let (mut reader, mut line) = (BufReader::new(reader.take(MAX_REQUEST_BYTES as u64 + 1)), String::new());
    reader.read_line(&mut line).await?;
    let request: Request = serde_json::from_str(&line)?;
    if request.expires_at.is_some_and(|expiry| expiry < inbox.desk.now()) {
        return Ok(());
    }

    let origin = if is_agent { Origin::Agent } else { Origin::Remote };
    let receive = async {
        match caller.map_or(Ok(()), |pid| inbox.desk.admit_process(pid)) {
            Ok(()) => inbox.receive(origin, false, &request.from, &request.text).await,
            Err(refusal) => Reply { ok: false, text: refusal.to_string(), reports: Vec::new() },
        }
    };
    let mut reply = tokio::select! {
        biased;
        reply = receive => reply,
        // The sender has gone, so a message that is still queued is dropped.
        _ = reader.read_u8() => return Ok(()),
    };
    let (reports, goals) =
        if is_agent { Default::default() } else { inbox.reports(&request.from).await.unwrap_or_default() };
    reply.reports = reports;
    writer.write_all((serde_json::to_string(&reply)? + "\n").as_bytes()).await?;
    reader.read_u8().await?;
    inbox.acknowledge(&goals).await.map_err(io::Error::other)
}
