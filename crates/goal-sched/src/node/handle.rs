//! How a door reaches a running node.

use std::sync::Arc;

use goal_core::Failure;
use tokio::sync::{Notify, mpsc, oneshot, watch};

use crate::chat::{Feed, Letter, Post};

/// Leads to the node that [`serve`](crate::serve) runs with its [`Mailbox`].
#[derive(Clone)]
pub struct NodeHandle {
    /// Its conversation.
    pub feed: Arc<Feed>,
    posts: mpsc::Sender<Post>,
    pub(super) pulse: watch::Sender<usize>,
    /// A goal that this process runs has changed.
    pub(super) stepped: Arc<Notify>,
}

/// The node's end of a [`NodeHandle`].
pub struct Mailbox {
    pub(super) posts: mpsc::Receiver<Post>,
    pub(super) handle: NodeHandle,
}

impl Mailbox {
    /// Has the node run only for its visitors. When the last has left it starts nothing, stops the owner's
    /// turn in its conversation, lets other turns finish, and returns.
    pub fn while_attached(self, is_so: bool) -> Mailbox {
        self.handle.feed.set_state(|state| state.is_transient = is_so);
        self
    }
}

impl NodeHandle {
    /// A handle, and the mailbox for the node.
    pub fn new() -> (NodeHandle, Mailbox) {
        let (sender, posts) = mpsc::channel(16);
        let handle = NodeHandle {
            feed: Arc::default(),
            posts: sender,
            pulse: Default::default(),
            stepped: Arc::default(),
        };
        (handle.clone(), Mailbox { posts, handle })
    }

    /// The answer to a command, or the agent's reply to a message. A message that is still waiting when
    /// this is dropped gets no turn. `None` if the node stopped before it had one.
    pub async fn send(&self, letter: Letter) -> Option<Result<String, Failure>> {
        let (reply, answer) = oneshot::channel();
        self.posts.send(Post::Letter(letter, reply)).await.ok()?;
        answer.await.ok()
    }

    /// Stops the conversation's turn, and pauses its goal.
    pub async fn interrupt(&self) {
        // A node that has stopped has no turn.
        let _ = self.posts.send(Post::Interrupt).await;
    }

    /// Returns when no turn of the conversation is running or due, and no goal is continuing.
    pub async fn idle(&self) {
        let (idler, idle) = oneshot::channel();
        let _ = self.posts.send(Post::WhenIdle(idler)).await;
        let _ = idle.await;
    }

    /// How many turns are under way. It also counts as changed whenever a goal may have.
    pub fn pulse(&self) -> watch::Receiver<usize> {
        self.pulse.subscribe()
    }
}
