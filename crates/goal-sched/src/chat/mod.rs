//! A node's conversation: its waiting messages, its goal and its loop. The core says who speaks next.

mod commands;
mod feed;
mod seat;
mod turns;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::pin::Pin;
use std::sync::Arc;

use goal_core::chat::{Line, Speaker, Subject};
use goal_core::{Command, Event, Failure, Goal, Origin, Status, Timestamp};
use goal_store::{Config, FolderLock, Native, StoreError};
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

pub use self::feed::{Attendance, Audience, ChatState, Feed, Item, ItemKind, Transcript};
use self::turns::Stage;
use crate::describe::{self, Tone};
use crate::{Desk, NodeHandle, NodeHost, SetupError};

const MOST_QUEUED: usize = 100;
/// How much of the conversation is there to read after a restart.
const KEPT_BYTES: usize = 64 * 1024;

/// A message for a node's conversation.
#[derive(Debug, Clone)]
pub struct Letter {
    /// What it says.
    pub text: String,
    /// Whose rights it has.
    pub origin: Origin,
    /// Whether it was typed in a chat or an authenticated dashboard, where slash commands count.
    pub is_chat: bool,
    /// Whether a loop gave it, with nobody there.
    pub is_repeated: bool,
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
            is_repeated: false,
            settings: Config::default(),
            fields: Default::default(),
        }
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
    letter: Letter,
    reply: Reply,
    at: Timestamp,
}

pub(crate) type Go = Pin<Box<dyn Future<Output = Result<Option<Queued>, SetupError>> + Send>>;

pub(crate) struct Chat {
    stage: Stage,
    queue: VecDeque<Queued>,
    ids: Vec<String>,
    goals: Vec<Goal>,
    /// The same, less a goal that is kept out of the folder.
    ready: Vec<Goal>,
    /// The goals that this process has taken hold of.
    started: BTreeSet<String>,
    /// The status that the conversation last heard of each.
    told: BTreeMap<String, Status>,
    /// The go that is under way: its goal, if it has one, and what stops it.
    turn: Option<(Option<String>, CancellationToken)>,
    /// Whether that is a message from elsewhere.
    is_answering_another: bool,
    /// A goal that was set during the last turn.
    overhearing: Option<String>,
    folder: Option<FolderLock>,
    is_kept_out: bool,
    idlers: Vec<oneshot::Sender<()>>,
    /// Where the stored transcript ends.
    kept: u64,
}

impl Desk {
    /// The end of the node's conversation, as it was last stored.
    pub async fn transcript(&self) -> Result<Transcript, StoreError> {
        let (mut transcript, stored) =
            (Transcript::default(), self.store.facts(&self.node.fact_key("chat")).await?);
        // Only the page would miss what cannot be read.
        stored
            .iter()
            .flat_map(|(_, json)| serde_json::from_str::<Vec<Item>>(json))
            .flatten()
            .for_each(|item| transcript.push(item));
        transcript.state.goals = self.state().await?.unwrap_or_default().chat_goals;
        Ok(transcript)
    }
}

impl Chat {
    pub(crate) async fn open(
        desk: Desk,
        host: Arc<dyn NodeHost>,
        node: NodeHandle,
    ) -> Result<Chat, StoreError> {
        let (earlier, stage) = (desk.transcript().await?, Stage { desk, host, node, seat: Arc::default() });
        stage.seat.memory().conversation = stage.desk.state().await?.and_then(|state| state.conversation);
        let kept =
            earlier.since(0).map(|item| stage.node.feed.post(item.kind.clone(), &item.text) + 1).last();
        stage.node.feed.set_state(|state| state.goals.clone_from(&earlier.state.goals));
        Ok(Chat {
            stage,
            queue: VecDeque::new(),
            ids: earlier.state.goals,
            goals: Vec::new(),
            ready: Vec::new(),
            started: BTreeSet::new(),
            told: BTreeMap::new(),
            turn: None,
            is_answering_another: false,
            overhearing: None,
            folder: None,
            is_kept_out: false,
            idlers: Vec::new(),
            kept: kept.unwrap_or(0),
        })
    }

    pub(crate) async fn receive(&mut self, post: Post) {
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

    /// Reads its goals again, and tells of those that have stopped or been resumed.
    pub(crate) async fn refresh(&mut self) -> Result<(), StoreError> {
        let mut goals = Vec::new();
        for id in &self.ids {
            match self.stage.desk.store.load(id).await {
                Ok(stored) if stored.archived || stored.goal.keeper() != goal_core::Keeper::Chat => {}
                Err(StoreError::NoGoal(_)) => {}
                stored => goals.push(stored?.goal),
            }
        }
        self.goals = goals;
        self.queue.retain(|message| !message.reply.is_closed());
        for goal in self.goals.iter().filter(|goal| goal.is_settled() || goal.status() == Status::Active) {
            if self.told.insert(goal.id().into(), goal.status()).is_some_and(|told| told != goal.status()) {
                self.stage.node.feed.note(Tone::of(goal.status()), &describe::outcome(goal));
            }
        }
        let latest = [Subject::Goal, Subject::Loop]
            .map(|subject| self.current(subject).map(|goal| goal.id().to_owned()));
        self.goals.retain(|goal| !goal.is_settled() || latest.iter().flatten().any(|id| id == goal.id()));
        self.ids = self.goals.iter().map(|goal| goal.id().into()).collect();
        self.started.retain(|id| self.ids.contains(id));
        self.told.retain(|id, _| self.ids.contains(id));
        self.overhearing
            .take_if(|id| !self.goals.iter().any(|goal| goal.id() == id && goal.status() == Status::Active));
        self.stage.node.feed.set_state(|state| state.goals = latest.into_iter().flatten().collect());
        self.find_ready();
        let is_awaited =
            self.turn.is_some() || self.queue.iter().any(|message| message.letter.origin == Origin::Owner);
        if !is_awaited && Speaker::are_at_rest(&self.ready, self.stage.desk.now()) {
            self.idlers.drain(..).for_each(|idler| _ = idler.send(()));
        }
        Ok(())
    }

    /// A goal that a run keeps out of the folder stays as it is, and is tried again.
    fn find_ready(&mut self) {
        let works = |goal: &Goal| Subject::of(goal) == Subject::Goal && goal.status() == Status::Active;
        let refusal = self.goals.iter().any(works).then(|| self.take_folder()).and_then(Result::err);
        if let Some(refusal) = refusal.as_ref().filter(|_| !self.is_kept_out) {
            self.stage
                .node
                .feed
                .note(Tone::Doubtful, &format!("{refusal}, so this conversation's goal waits for that one"));
        }
        self.is_kept_out = refusal.is_some();
        self.ready = self.goals.iter().filter(|goal| !(self.is_kept_out && works(goal))).cloned().collect();
    }

    /// Who is next, if nobody is speaking.
    pub(crate) fn speaker(&self, now: Timestamp) -> Option<Speaker<'_>> {
        Speaker::next(&self.ready, self.queue.front().map(|message| (message.at, message.letter.origin)), now)
            .filter(|_| self.turn.is_none())
    }

    pub(crate) fn next_due(&self, now: Timestamp) -> Option<Timestamp> {
        Speaker::next_due(&self.goals, now)
    }

    fn take_folder(&mut self) -> Result<(), StoreError> {
        if self.folder.is_none() {
            self.folder = Some(self.stage.desk.home.lock_folder(self.stage.host.checkout())?);
        }
        Ok(())
    }

    /// Gives the floor to the oldest message, to a goal, or to both.
    pub(crate) async fn begin(
        &mut self,
        is_persons: bool,
        id: Option<String>,
        stop: CancellationToken,
    ) -> Result<Option<Go>, StoreError> {
        let (stage, goal) =
            (self.stage.clone(), self.goals.iter().find(|goal| Some(goal.id()) == id.as_deref()).cloned());
        let bystander = self
            .current(Subject::Goal)
            .filter(|goal| {
                Some(goal.id()) != id.as_deref() && goal.minds_other_turns() && self.overhearing.is_none()
            })
            .cloned();
        // This stops the go itself, and not the look that follows it.
        let own_stop = stop.child_token();
        self.is_answering_another =
            is_persons && self.queue.front().is_some_and(|message| message.letter.origin != Origin::Owner);
        let go: Go = match (goal, self.queue.pop_front_if(|_| is_persons)) {
            (None, None) => return Ok(None),
            (None, Some(message)) => Box::pin(stage.clone().answer(message, own_stop.clone())),
            (Some(goal), message) => {
                let overheard = self
                    .overhearing
                    .take_if(|id| id == goal.id())
                    .and_then(|_| stage.seat.memory().reply.clone());
                let first = match (self.started.insert(goal.id().into()) || goal.has_work(), overheard) {
                    (_, Some(reply)) if !goal.has_work() => Event::Overheard(reply),
                    (true, _) => Event::Start,
                    (false, _) => Event::Floor(message.as_ref().map(|message| message.letter.text.clone())),
                };
                Box::pin(stage.clone().advance(goal, first, message, own_stop.clone()))
            }
        };
        self.turn = Some((id, own_stop));
        stage.node.feed.set_state(|state| state.is_busy = true);
        Ok(Some(match bystander {
            Some(goal) => Box::pin(stage.beside(goal, go, stop)),
            None => go,
        }))
    }

    /// The last visitor has left. Their goal and loop stay active.
    pub(crate) fn desert(&mut self) {
        self.turn.iter().filter(|_| !self.is_answering_another).for_each(|(_, stop)| stop.cancel());
        self.started.clear();
    }

    pub(crate) fn ended(&mut self, unanswered: Option<Queued>) {
        self.turn = None;
        unanswered.into_iter().for_each(|message| self.queue.push_front(message));
    }

    /// With nothing more to start: stores what has changed, and lets go of what is not needed. Returns
    /// the go that closes the agent, if it is time for that.
    pub(crate) async fn settle(&mut self, now: Timestamp) -> Result<Option<Go>, StoreError> {
        let is_busy =
            self.turn.is_some() || self.speaker(now).is_some() || self.ready.iter().any(Goal::is_continuing);
        let has_goal = self.goals.iter().any(|goal| Subject::of(goal) == Subject::Goal && !goal.is_settled());
        self.stage.node.feed.set_state(|state| state.is_busy = is_busy);
        self.folder.take_if(|_| !has_goal);
        if is_busy {
            return Ok(None);
        }
        self.keep().await?;
        // A parked goal may be waiting for a process that its turn left running.
        let seat = self.stage.seat.clone();
        if self.stage.node.feed.audience().borrow().attached > 0 || !seat.is_taken(has_goal) {
            return Ok(None);
        }
        self.turn = Some((None, CancellationToken::new()));
        Ok(Some(Box::pin(async move {
            seat.vacate(has_goal).await;
            Ok(None)
        })))
    }

    /// Stores the conversation's id, its goals' and its latest items.
    pub(crate) async fn keep(&mut self) -> Result<(), StoreError> {
        let (desk, transcript) = (&self.stage.desk, self.stage.node.feed.transcript());
        let end = transcript.borrow().end();
        if end != self.kept {
            let conversation = self.stage.seat.memory().conversation.clone();
            desk.update(|state| (state.conversation, state.chat_goals) = (conversation, self.ids.clone()))
                .await?;
            let items = serde_json::json!(Vec::from_iter(transcript.borrow().tail(KEPT_BYTES))).to_string();
            desk.store.set_facts(&[(desk.node.fact_key("chat"), Some(items))]).await?;
            self.kept = end;
        }
        Ok(())
    }

    pub(crate) async fn close(mut self) -> Result<(), StoreError> {
        self.stage.seat.vacate(false).await;
        self.keep().await
    }
}
