//! What doors send a conversation, and how it is taken in.

use goal_core::chat::{Line, Subject};
use goal_core::text::{one_line, short_id};
use goal_core::{Command, Failure, Origin, Status, Timestamp};
use goal_store::{Config, Extra, Native, StoreError};
use tokio::sync::oneshot;

use super::Chat;
use crate::describe::Tone;

const MOST_QUEUED: usize = 100;
/// The field of a goal that names the loop which set it.
pub(super) const SET_BY: &str = "set_by_loop";

/// A message for a node's conversation.
#[derive(Debug, Clone)]
pub struct Letter {
    /// What it says.
    pub text: String,
    /// Whose rights it has.
    pub origin: Origin,
    /// Whether it was typed in a chat or an authenticated dashboard, where slash commands count.
    pub is_chat: bool,
    /// The id of the loop that gave it, with nobody there.
    pub from_loop: Option<String>,
    /// The owner's flags, which outrank the node's settings for this line.
    pub settings: Config,
    /// Fields for the record of a goal that it makes, such as whom to report to.
    pub fields: serde_json::Map<String, serde_json::Value>,
}

impl Letter {
    /// A plain message.
    pub fn new(text: String, origin: Origin) -> Letter {
        Letter {
            text,
            origin,
            is_chat: false,
            from_loop: None,
            settings: Config::default(),
            fields: Default::default(),
        }
    }

    /// What is kept with a goal that it makes.
    pub(crate) fn extra(&self) -> Extra {
        let mut fields = self.fields.clone();
        fields.extend(self.from_loop.iter().map(|id| (SET_BY.into(), id.as_str().into())));
        Extra { fields, flags: self.settings.clone(), ..Extra::default() }
    }
}

pub(crate) type Reply = oneshot::Sender<Result<String, Failure>>;

/// What a door asks of a conversation.
pub(crate) enum Post {
    Letter(Letter, Reply),
    Interrupt,
    /// Answered once no turn is running or due, and no goal is continuing.
    WhenIdle(oneshot::Sender<()>),
}

/// A message that waits for its turn. If nobody waits for its reply by then, it is dropped.
pub(crate) struct Queued {
    pub(super) letter: Letter,
    pub(super) reply: Reply,
    pub(super) at: Timestamp,
}

impl Chat {
    /// `wake` is the goal whose wake leaves the node no room for another turn, if there is one.
    pub(crate) async fn receive(&mut self, post: Post, wake: Option<&str>) {
        let is_letter = matches!(post, Post::Letter(..));
        self.take(post).await;
        let now = self.stage.desk.now();
        if is_letter {
            self.keep_by = now;
        }
        if let Some(id) = wake.filter(|_| is_letter && !self.queue.is_empty()).map(short_id) {
            let words = format!("This waits for the wake of goal {id}, which is under way.");
            self.stage.node.feed.note(Tone::Doubtful, &words);
        }
    }

    /// Other senders learn by themselves that they got no reply.
    pub(super) fn drop_owners_messages(&mut self) {
        self.queue.retain(|Queued { letter, .. }| {
            if letter.origin == Origin::Owner {
                let words = format!("Not sent, since the node stopped: {}", one_line(&letter.text, 200));
                self.stage.node.feed.note(Tone::Doubtful, &words);
            }
            letter.origin != Origin::Owner
        });
    }

    async fn take(&mut self, post: Post) {
        let (outcome, reply) = match post {
            Post::WhenIdle(idler) => return self.idlers.push(idler),
            Post::Interrupt => (self.interrupt().await.map(|()| None).map_err(Into::into), None),
            Post::Letter(letter, reply) => match self.read(&letter).await {
                Ok(None) => return self.queue.push_back(Queued { letter, reply, at: self.stage.desk.now() }),
                outcome => (outcome, Some(reply)),
            },
        };
        let outcome =
            outcome.map(Option::unwrap_or_default).map_err(|error| Failure::other(error.to_string()));
        if let Err(failure) = &outcome {
            self.stage.node.feed.note(Tone::Bad, &failure.message);
        }
        reply.map(|reply| reply.send(outcome));
    }

    /// The answer to a command, or `None` for a message.
    async fn read(
        &mut self,
        letter: &Letter,
    ) -> Result<Option<String>, Box<dyn std::error::Error + Send + Sync>> {
        let desk = self.stage.desk.with(&letter.settings);
        if letter.is_chat {
            self.refresh().await?;
            let setup = desk.setup().await?;
            let is_native = setup.settings.goals.native == Native::Agent;
            match Line::parse(&letter.text, is_native, setup.settings.zone(), desk.now())? {
                Line::Message => {}
                line => return self.obey(line, letter, &setup).await.map(Some),
            }
        }
        if self.queue.len() >= MOST_QUEUED {
            return Err("100 messages are waiting for the agent already; send this one later".into());
        }
        let goal = self.current(Subject::Goal).filter(|goal| letter.is_chat && !goal.status().is_terminal());
        if let Some(goal) = goal {
            match desk
                .store
                .command(goal.id(), letter.origin, &[Command::Remark(letter.text.clone())], desk.now())
                .await
            {
                // It has ended just now.
                Ok(_) | Err(StoreError::Refused(_)) => {}
                Err(error) => return Err(error.into()),
            }
        }
        Ok(None)
    }

    async fn interrupt(&mut self) -> Result<(), StoreError> {
        // A message's turn needs no store to be stopped.
        self.turn.iter().filter(|(goal, _)| goal.is_none()).for_each(|(_, stop)| stop.cancel());
        self.refresh().await?;
        let (desk, at_work) = (&self.stage.desk, self.turn.as_ref().and_then(|(goal, _)| goal.as_deref()));
        for goal in &self.goals {
            if Some(goal.id()) == at_work
                || (Subject::of(goal) == Subject::Goal && goal.status() == Status::Active)
            {
                desk.store.command(goal.id(), Origin::Owner, &[Command::Interrupt], desk.now()).await?;
            }
        }
        Ok(())
    }
}
