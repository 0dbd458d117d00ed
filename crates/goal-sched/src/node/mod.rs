//! A running node: sleeps until its next deadline, and gives each due goal to a [`Runner`](crate::Runner).

mod tasks;
mod watch;

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use goal_core::text::short_id;
use goal_core::time::{between, format_duration};
use goal_core::{Command, Failure, Origin, Pick, Timestamp};
use goal_store::{Claim, StoreError};
use tokio::sync::{mpsc, oneshot};
use tokio::task::{Id, JoinSet};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use self::tasks::{converse, wake};
use self::watch::FolderWatch;
use crate::runner::LONGEST_SLEEP;
use crate::{Desk, Outfit, Setup, SetupError};

/// `goals.json` is behind the store by less than a second, and its writing never delays a wake's start.
const PUBLISH_AFTER: Duration = Duration::from_millis(200);
const RETRY_AFTER: Duration = Duration::from_secs(5);
const LATE: Duration = Duration::from_secs(2);
const MESSAGE: &str = "a message";

/// What a running node is plugged into.
#[async_trait]
pub trait NodeHost: Send + Sync {
    /// The outfit for a goal, or for the node's conversation, by a name that is the same each time.
    async fn outfit(&self, name: &str, setup: &Setup) -> Result<Arc<dyn Outfit>, SetupError>;

    /// Adds a line to the node's log.
    fn log(&self, level: Level, line: &str);
}

/// How much a log line matters.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Level {
    /// The node at work.
    Info,
    /// Something that a person should know.
    Warning,
    /// Something that did not work.
    Error,
}

/// A message for the node's conversation.
#[derive(Debug)]
pub struct Letter {
    /// What it says.
    pub text: String,
    /// Takes the reply. If nobody is waiting for that when the letter's turn comes, it is dropped.
    pub reply: oneshot::Sender<Result<String, Failure>>,
}

struct Node {
    desk: Desk,
    host: Arc<dyn NodeHost>,
    stop: CancellationToken,
    letters: VecDeque<Letter>,
    tasks: JoinSet<Result<(), SetupError>>,
    /// What each task is for: a goal's id, or [`MESSAGE`].
    busy_with: BTreeMap<Id, String>,
    /// What last kept the node busy, and until when.
    last_busy: Option<(String, Timestamp)>,
    publish_at: Option<Instant>,
    /// After an error, nothing starts before this.
    hold_until: Option<Instant>,
    warned: Vec<String>,
    watch: FolderWatch,
}

/// Runs a node until `stop`, which also stops the turns under way. `claim` is on [the node](goal_store::Node::claim_key).
/// Errors are logged and the node goes on.
pub async fn serve(
    desk: Desk,
    host: Arc<dyn NodeHost>,
    claim: &mut dyn Claim,
    mut inbox: mpsc::Receiver<Letter>,
    stop: CancellationToken,
) {
    let mut node = Node {
        desk,
        host,
        stop: stop.clone(),
        letters: VecDeque::new(),
        tasks: JoinSet::new(),
        busy_with: BTreeMap::new(),
        last_busy: None,
        publish_at: None,
        hold_until: None,
        warned: Vec::new(),
        watch: FolderWatch::new(),
    };
    node.sync().await;
    while !stop.is_cancelled() {
        // Its wakes would all fail here, and wait unharmed for a start in the new place.
        if !node.desk.node.project.is_dir() {
            node.host
                .log(Level::Error, "the project has been moved or deleted; start the node where it is now");
            stop.cancel();
            break;
        }

        let sleep = node.start_what_is_due().await.unwrap_or_else(|error| node.stumble(&error));
        let (changed, publish_at) = (node.watch.changed(), node.publish_at);
        tokio::select! {
            () = stop.cancelled() => {}
            () = claim.changed() => node.publish_soon(),
            () = changed.notified() => node.sync().await,
            () = tokio::time::sleep_until(publish_at.unwrap_or_else(Instant::now)), if publish_at.is_some() => node.sync().await,
            Some(letter) = inbox.recv() => node.letters.push_back(letter),
            Some(ended) = node.tasks.join_next_with_id() => node.task_ended(ended),
            () = tokio::time::sleep(sleep) => node.watch.check(),
        }
    }
    while let Some(ended) = node.tasks.join_next_with_id().await {
        node.task_ended(ended);
    }
    node.sync().await;
}

impl Node {
    fn publish_soon(&mut self) {
        self.publish_at.get_or_insert_with(|| Instant::now() + PUBLISH_AFTER);
    }

    fn stumble(&mut self, error: &dyn std::fmt::Display) -> Duration {
        self.host.log(Level::Error, &format!("{error}; trying again in {}", format_duration(RETRY_AFTER)));
        self.hold_until = Some(Instant::now() + RETRY_AFTER);
        RETRY_AFTER
    }

    async fn sync(&mut self) {
        self.publish_at = None;
        let mut messages = self.desk.sync().await.unwrap_or_else(|error| vec![error.to_string()]);
        if let Ok(setup) = self.desk.setup().await {
            messages.extend(setup.complaints(&self.desk.node));
            messages.extend(
                self.watch
                    .follow([self.desk.node.folder().join("config.json"), setup.goals_path(&self.desk.node)]),
            );
        }
        // A standing complaint is made once.
        messages
            .iter()
            .filter(|message| !self.warned.contains(message))
            .for_each(|message| self.host.log(Level::Warning, message));
        self.warned = messages;
    }

    /// Starts all that may start now, and returns how long there is nothing to do.
    async fn start_what_is_due(&mut self) -> Result<Duration, StoreError> {
        if let Some(until) = self.hold_until.filter(|until| *until > Instant::now()) {
            return Ok(until - Instant::now());
        }
        loop {
            self.letters.retain(|letter| !letter.reply.is_closed());
            let mut soonest =
                self.desk.store.soonest(&self.desk.node, self.busy_with.len() as u32 + 1).await?;
            soonest.retain(|stored| self.busy_with.values().all(|id| id != stored.goal.id()));
            let (now, next) = (self.desk.now(), soonest.first().and_then(|stored| stored.goal.due_at()));
            let has_message = !self.letters.is_empty() && self.busy_with.values().all(|what| what != MESSAGE);
            if !has_message && next.is_none_or(|next| next > now) {
                return Ok(next.map_or(LONGEST_SLEEP, |next| between(now, next).min(LONGEST_SLEEP)));
            }

            let (setup, state) = (self.desk.setup().await?, self.desk.state().await?.unwrap_or_default());
            let due = soonest.iter().map(|stored| &stored.goal);
            match setup.settings.rules().pick(&state.guards, self.busy_with.len(), has_message, due, now) {
                None => return Ok(LONGEST_SLEEP),
                Some(Pick::Message) => {
                    self.letters.pop_front().into_iter().for_each(|letter| self.answer(letter))
                }
                Some(Pick::Skip(id)) => {
                    let reason = "the goals that agents scheduled have had their wakes for the day (flags.maxAgentWakes)";
                    self.desk.store.command(id, Origin::Owner, &[Command::Skip(reason.into())], now).await?;
                }
                Some(Pick::Run(id)) => {
                    self.explain_lateness(id, next.unwrap_or(now), now);
                    let task = self.tasks.spawn(wake(
                        self.desk.clone(),
                        self.host.clone(),
                        setup,
                        id.into(),
                        self.stop.clone(),
                    ));
                    self.busy_with.insert(task.id(), id.into());
                }
            }
        }
    }

    fn explain_lateness(&self, id: &str, due: Timestamp, now: Timestamp) {
        if between(due, now) >= LATE {
            let cause = match self.last_busy.as_ref().filter(|(_, until)| *until > due) {
                Some((what, _)) if what == MESSAGE => "the node was answering a message".into(),
                Some((same, _)) if same == id => "its own last wake held it up".into(),
                Some((other, _)) => format!("the node was busy with goal {}", short_id(other)),
                None => "the node was stopped, or the machine asleep".into(),
            };
            self.host.log(
                Level::Warning,
                &format!("goal {} is {} late: {cause}", short_id(id), format_duration(between(due, now))),
            );
        }
    }

    fn answer(&mut self, letter: Letter) {
        let task =
            self.tasks.spawn(converse(self.desk.clone(), self.host.clone(), letter, self.stop.child_token()));
        self.busy_with.insert(task.id(), MESSAGE.into());
    }

    fn task_ended(&mut self, ended: Result<(Id, Result<(), SetupError>), tokio::task::JoinError>) {
        let (id, error) = match ended {
            Ok((id, result)) => (id, result.err().map(|error| error.to_string())),
            Err(panic) => (panic.id(), Some(panic.to_string())),
        };
        self.last_busy = self.busy_with.remove(&id).map(|what| (what, self.desk.now()));
        error.map(|error| self.stumble(&error));
        self.publish_soon();
    }
}
