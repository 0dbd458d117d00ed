//! A node's conversation: its waiting messages, its goal and its loop. The core says who speaks next.

mod commands;
mod feed;
mod kept;
mod post;
mod seat;
mod turns;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::pin::Pin;
use std::sync::Arc;

use goal_core::chat::{Speaker, Subject};
use goal_core::{Event, Goal, Origin, Status, Timestamp};
use goal_store::{FolderLock, StoreError};
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

pub use self::feed::{Attendance, Audience, ChatState, Feed, Item, ItemKind, Transcript};
pub use self::post::Letter;
pub(crate) use self::post::{Post, Queued};
use self::turns::Stage;
use crate::describe::{self, Tone};
use crate::{Desk, NodeHandle, NodeHost, SetupError};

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
    /// When to store it, even if the conversation is still busy.
    keep_by: Timestamp,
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
            keep_by: Timestamp::MAX_UTC,
        })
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
        if self.stage.node.feed.audience().borrow().attended == 0 {
            self.stage.seat.memory().allowed.clear();
        }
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
        self.drop_owners_messages();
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
        if !is_busy || self.keep_by <= now {
            self.keep().await?;
        }
        if is_busy {
            return Ok(None);
        }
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

    pub(crate) async fn close(mut self) -> Result<(), StoreError> {
        self.drop_owners_messages();
        self.stage.seat.vacate(false).await;
        self.keep().await
    }
}
