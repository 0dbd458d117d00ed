//! A running node: sleeps until its next deadline, and gives each due goal to a [`Runner`](crate::Runner).

mod handle;
mod tasks;
mod watch;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use goal_core::chat::Speaker;
use goal_core::text::short_id;
use goal_core::time::{between, format_duration};
use goal_core::{Command, NodeRules, Origin, Pick, Status, Timestamp};
use goal_store::{Claim, StoreError};

use tokio::task::{Id, JoinSet};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

pub use self::handle::{Mailbox, NodeHandle};
use self::tasks::wake;
pub(crate) use self::tasks::{Scribe, or_unfit};
use self::watch::FolderWatch;
use crate::chat::{Chat, Go, Post, Queued};
use crate::runner::LONGEST_SLEEP;
use crate::{Desk, Outfit, Setup, SetupError};

/// `goals.json` is behind the store by less than a second, and its writing never delays a wake's start.
const PUBLISH_AFTER: Duration = Duration::from_millis(200);
const PUBLISH_WITHIN: Duration = Duration::from_millis(800);
const RETRY_AFTER: Duration = Duration::from_secs(5);
const RECONNECT_AFTER: Duration = Duration::from_millis(500);
/// How long a node that was started for a chat waits for that chat.
const FIRST_VISITOR_WITHIN: Duration = Duration::from_secs(30);
const LATE: Duration = Duration::from_secs(2);
const CHAT: &str = "its conversation";
const STORE: &str = "its store";

/// What a running node is plugged into.
#[async_trait]
pub trait NodeHost: Send + Sync {
    /// The outfit for a goal, or for the node's conversation, by a name that is the same each time.
    async fn outfit(&self, name: &str, setup: &Setup) -> Result<Arc<dyn Outfit>, SetupError>;

    /// The checkout around the project, in which one continuous goal works at a time.
    fn checkout(&self) -> &Path;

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

type Ended = Result<(Id, Result<Option<Queued>, SetupError>), tokio::task::JoinError>;

struct Node {
    desk: Desk,
    host: Arc<dyn NodeHost>,
    stop: CancellationToken,
    handle: NodeHandle,
    chat: Chat,
    /// As they were when the files were last read.
    rules: NodeRules,
    tasks: JoinSet<Result<Option<Queued>, SetupError>>,
    /// What each task is for: a goal's id, or [`CHAT`].
    busy_with: BTreeMap<Id, String>,
    /// What last kept the node busy, and until when.
    last_busy: Option<(String, Timestamp)>,
    publish_at: Option<Instant>,
    /// How long that took last time.
    publishing: Duration,
    /// Whether the log says that the store is away.
    is_cut_off: bool,
    /// After an error, nothing starts before this.
    hold_until: Option<Instant>,
    warned: Vec<String>,
    watch: FolderWatch,
}

/// Runs a node until `stop`, which also stops the turns under way. `claim` is on [the node](goal_store::NodeStore::claim_node).
/// Once it has started, errors are logged and the node goes on.
pub async fn serve(
    desk: Desk,
    host: Arc<dyn NodeHost>,
    claim: &mut dyn Claim,
    mailbox: Mailbox,
    stop: CancellationToken,
) -> Result<(), StoreError> {
    let Mailbox { mut posts, handle } = mailbox;
    let mut audience = handle.feed.audience();
    let mut node = Node {
        chat: Chat::open(desk.clone(), host.clone(), handle.clone()).await?,
        desk,
        host,
        stop: stop.clone(),
        handle: handle.clone(),
        rules: NodeRules::default(),
        tasks: JoinSet::new(),
        busy_with: BTreeMap::new(),
        last_busy: None,
        publish_at: None,
        publishing: Duration::ZERO,
        is_cut_off: false,
        hold_until: None,
        warned: Vec::new(),
        watch: FolderWatch::new(),
    };
    node.sync().await;
    let (is_transient, mut visitor_by) =
        (handle.feed.transcript().borrow().state.is_transient, Instant::now() + FIRST_VISITOR_WITHIN);
    while !stop.is_cancelled() {
        // Its wakes would all fail here, and wait unharmed for a start in the new place.
        if !node.desk.node.project.is_dir() {
            node.host
                .log(Level::Error, "the project has been moved or deleted; start the node where it is now");
            stop.cancel();
            break;
        }

        let sleep = if is_transient && audience.borrow().attached == 0 && visitor_by <= Instant::now() {
            node.chat.desert();
            if node.tasks.is_empty() {
                stop.cancel();
            }
            LONGEST_SLEEP
        } else {
            node.start_what_is_due().await.unwrap_or_else(|error| node.stumble(&error.into()))
        };
        handle.pulse.send_if_modified(|busy| std::mem::replace(busy, node.busy_with.len()) != *busy);
        let (changed, publish_at) = (node.watch.changed(), node.publish_at);
        tokio::select! {
            () = stop.cancelled() => {}
            () = claim.changed() => node.publish_soon(),
            () = changed.notified() => node.sync().await,
            () = tokio::time::sleep_until(publish_at.unwrap_or_else(Instant::now)), if publish_at.is_some() => node.sync().await,
            () = handle.stepped.notified() => node.publish_soon(),
            Ok(()) = audience.changed() => visitor_by = Instant::now(),
            Some(post) = posts.recv() => node.receive(post).await,
            Some(ended) = node.tasks.join_next_with_id() => node.task_ended(ended),
            () = tokio::time::sleep(sleep) => node.watch.check(),
        }
    }
    while let Some(ended) = node.tasks.join_next_with_id().await {
        node.task_ended(ended);
    }
    node.sync().await;
    node.chat.close().await
}

impl Node {
    fn publish_soon(&mut self) {
        // A file of thousands of goals must not take the time that their wakes need.
        let pause =
            (self.publishing * 20).min(PUBLISH_WITHIN.saturating_sub(self.publishing)).max(PUBLISH_AFTER);
        self.publish_at.get_or_insert_with(|| Instant::now() + pause);
    }

    async fn receive(&mut self, post: Post) {
        let is_full = self.busy_with.len() >= self.rules.concurrency as usize;
        let wake = self
            .busy_with
            .values()
            .next()
            .filter(|_| is_full && self.busy_with.values().all(|what| what != CHAT));
        self.chat.receive(post, wake.map(String::as_str)).await;
    }

    fn stumble(&mut self, error: &SetupError) -> Duration {
        let pause = match error {
            SetupError::Store(StoreError::Away { .. }) => {
                if !std::mem::replace(&mut self.is_cut_off, true) {
                    self.host.log(Level::Error, &format!("{error}; no new turn starts until it is back"));
                }
                RECONNECT_AFTER
            }
            SetupError::Store(StoreError::LeaseLost(_)) => {
                self.host.log(Level::Error, &error.to_string());
                Duration::ZERO
            }
            _ => {
                self.host
                    .log(Level::Error, &format!("{error}; trying again in {}", format_duration(RETRY_AFTER)));
                RETRY_AFTER
            }
        };
        self.hold_until = Some(Instant::now() + pause);
        pause
    }

    async fn sync(&mut self) {
        self.publish_at = None;
        let began = Instant::now();
        let mut messages = match self.desk.sync().await {
            Ok(messages) => messages,
            Err(away @ StoreError::Away { .. }) => {
                self.stumble(&away.into());
                return;
            }
            Err(error) => vec![error.to_string()],
        };
        self.publishing = began.elapsed();
        self.handle.pulse.send_modify(|_| {});
        if let Ok(setup) = self.desk.setup().await {
            self.rules = setup.settings.rules();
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
        let next = loop {
            self.chat.refresh().await?;
            if self.busy_with.len() >= self.rules.concurrency as usize {
                break None;
            }
            let mut soonest =
                self.desk.store.soonest(&self.desk.node, self.busy_with.len() as u32 + 1).await?;
            if std::mem::take(&mut self.is_cut_off) {
                self.host.log(Level::Info, "the store is back");
                self.last_busy = Some((STORE.into(), self.desk.now()));
                self.publish_soon();
            }
            soonest.retain(|stored| self.busy_with.values().all(|id| id != stored.goal.id()));
            let (now, first) = (self.desk.now(), soonest.into_iter().next().map(|stored| stored.goal));
            let guards = match first.as_ref().is_some_and(|goal| goal.is_agents()) {
                true => self.desk.guards().await?,
                false => Default::default(),
            };
            let next = first.as_ref().and_then(|goal| goal.due_at());
            let (is_persons, id) = match self.rules.pick(
                &guards,
                self.busy_with.len(),
                self.chat.speaker(now),
                &first,
                now,
            ) {
                None => break next.into_iter().chain(self.chat.next_due(now)).min(),
                Some(Pick::Talk(Speaker::Person(id))) => (true, id.map(str::to_owned)),
                Some(Pick::Talk(Speaker::Goal(id))) => (false, Some(id.to_owned())),
                Some(Pick::Skip(id)) => {
                    let reason = "the goals that agents scheduled have had their wakes for the day (flags.maxAgentWakes)";
                    self.desk.store.command(id, Origin::Owner, &[Command::Skip(reason.into())], now).await?;
                    continue;
                }
                Some(Pick::Run(id)) => {
                    if first.as_ref().is_some_and(|goal| goal.status() == Status::Active) {
                        self.explain_lateness(id, next.unwrap_or(now), now);
                    }
                    if let Some(goal) = first {
                        self.wake(goal).await?;
                    }
                    continue;
                }
            };
            let go = self.chat.begin(is_persons, id, self.stop.child_token()).await?;
            self.talk(go);
        };
        let (now, closing) = (self.desk.now(), self.chat.settle(self.desk.now()).await?);
        self.talk(closing);
        Ok(next.map_or(LONGEST_SLEEP, |next| between(now, next).min(LONGEST_SLEEP)))
    }

    async fn wake(&mut self, goal: goal_core::Goal) -> Result<(), StoreError> {
        let (id, scribe) =
            (goal.id().to_owned(), Scribe { host: self.host.clone(), node: self.handle.clone() });
        let wake = wake(self.desk.clone(), scribe, self.desk.setup().await?, goal, self.stop.clone());
        self.busy_with.insert(self.tasks.spawn(async { wake.await.map(|()| None) }).id(), id);
        Ok(())
    }

    fn talk(&mut self, go: Option<Go>) {
        self.busy_with.extend(go.map(|go| (self.tasks.spawn(go).id(), CHAT.into())));
    }

    fn explain_lateness(&self, id: &str, due: Timestamp, now: Timestamp) {
        if between(due, now) >= LATE {
            let cause = match self.last_busy.as_ref().filter(|(_, until)| *until > due) {
                Some((what, _)) if what == CHAT => {
                    "the node was answering a message, or at work in its chat".into()
                }
                Some((what, _)) if what == STORE => "the store was away".into(),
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

    fn task_ended(&mut self, ended: Ended) {
        let (id, result) =
            ended.unwrap_or_else(|panic| (panic.id(), Err(SetupError::Panic(panic.to_string()))));
        let unanswered = result.map_err(|error| self.stumble(&error)).unwrap_or_default();
        self.last_busy = self.busy_with.remove(&id).map(|what| (what, self.desk.now()));
        if self.last_busy.as_ref().is_some_and(|(what, _)| what == CHAT) {
            self.chat.ended(unanswered);
        }
        self.publish_soon();
    }
}
