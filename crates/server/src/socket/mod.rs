//! The node's local socket, for messages, for terminals and pages that join its conversation, and for tools.

mod client;
mod session;
mod wire;

use std::io;
use std::path::Path;

use goal_core::Origin;
use goal_store::{Query, StoreError};
use tokio::net::{UnixListener, UnixStream};
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

pub use self::client::{Attachment, RelayedTools, send};
use self::wire::{Call, Wire};
pub use self::wire::{Input, Output, Request, Visitor};
use crate::inbox::{Door, Message};
use crate::mcp::Toolbox;
use crate::reports::{self, Undelivered};
use crate::{Inbox, LoopTools, Reply};

const STOPS_WITHIN: std::time::Duration = std::time::Duration::from_secs(3);

/// Takes the place of a socket that a dead node left. Only the holder of the node's claim may call this.
pub fn listen(socket: &Path) -> io::Result<UnixListener> {
    std::fs::remove_file(socket)
        .or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })?;
    UnixListener::bind(socket)
}

/// Answers calls until it is dropped. `stop` is the node's.
pub async fn serve(listener: UnixListener, inbox: Inbox, stop: CancellationToken) {
    let mut callers = JoinSet::new();
    loop {
        tokio::select! {
            accepted = listener.accept() => match accepted {
                Ok((stream, _)) => drop(callers.spawn(answer(stream, inbox.clone(), stop.clone()))),
                // Out of descriptors, most likely.
                Err(_) => tokio::time::sleep(std::time::Duration::from_millis(100)).await,
            },
            Some(_) = callers.join_next() => {}
        }
    }
}

async fn answer(stream: UnixStream, inbox: Inbox, stop: CancellationToken) -> io::Result<()> {
    // The kernel says who is calling; nothing that the caller sends does.
    let caller =
        stream.peer_cred()?.pid().map(|pid| pid as u32).filter(|pid| goal_process::identity(*pid).is_some());
    let is_agent = caller.is_none_or(|pid| goal_sched::origin_of(&inbox.desk.home, pid) == Origin::Agent);
    let (admitted, mut wire) =
        (caller.map_or(Ok(()), |pid| inbox.desk.admit_process(pid)), Wire::accept(stream));
    match (wire.receive().await?, admitted) {
        (Call::Message(request), Ok(())) => take_message(wire, &inbox, request, is_agent).await,
        (Call::Message(_), Err(refusal)) => {
            wire.send(&[Reply { ok: false, text: refusal.to_string(), reports: Vec::new() }]).await
        }
        (Call::Tool { name, arguments }, Ok(())) => {
            wire.send(&[LoopTools { desk: inbox.desk }.call(&name, arguments).await]).await
        }
        (Call::Attach(visitor), Ok(())) if !is_agent => {
            if stop.is_cancelled() {
                // The end of the connection tells the visitor that the node can be started again.
                return std::future::pending().await;
            }
            let (_gone, feed) = (session::attend(&mut wire, &inbox, visitor).await, &inbox.node.feed);
            if feed.transcript().borrow().state.is_transient && feed.audience().borrow().attached == 0 {
                // Likewise, unless the node has a turn to finish.
                tokio::time::sleep(STOPS_WITHIN).await;
            }
            Ok(())
        }
        (Call::Tool { .. } | Call::Attach(_), _) => Ok(()),
    }
}

async fn take_message(mut wire: Wire, inbox: &Inbox, request: Request, is_agent: bool) -> io::Result<()> {
    if request.expires_at.is_some_and(|expiry| expiry < inbox.desk.now()) {
        return Ok(());
    }
    let origin = if is_agent { Origin::Agent } else { Origin::Remote };
    let message = Message {
        text: request.text,
        origin,
        door: Door::Other,
        sender: request.from,
        settings: Default::default(),
        task: None,
    };
    let mut reply = tokio::select! {
        biased;
        reply = inbox.receive(&message) => match reply { Some(reply) => reply, None => return Ok(()) },
        // The sender has gone, so a message that is still queued is dropped.
        _ = wire.receive::<()>() => return Ok(()),
    };
    let waiting =
        if is_agent { Vec::new() } else { reports_for(inbox, &message.sender).await.unwrap_or_default() };
    reply.reports = waiting.iter().flatten().map(|report| report.text.clone()).collect();
    wire.send(&[reply]).await?;
    wire.receive::<()>().await?;
    for last in waiting.iter().filter_map(|reports| reports.last()) {
        reports::acknowledge(&*inbox.desk.store, last).await.map_err(io::Error::other)?;
    }
    Ok(())
}

/// Each goal's reports that wait for a sender on this machine.
async fn reports_for(inbox: &Inbox, sender: &str) -> Result<Vec<Vec<Undelivered>>, StoreError> {
    let (store, node, mut waiting) = (&*inbox.desk.store, &inbox.desk.node, Vec::new());
    for stored in store.list(&Query { has_asker: true, ..Query::of(node) }).await? {
        if reports::asker(&stored) == Some((sender, false)) {
            waiting.push(reports::undelivered(store, &stored, &node.name).await?);
        }
    }
    Ok(waiting)
}
