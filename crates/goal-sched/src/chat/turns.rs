//! One go in a conversation: a message's turn, or a goal's steps up to its next turn.

use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use goal_core::chat::Line;
use goal_core::permission::ToolUse;
use goal_core::{Command, Entry, Event, Failure, Goal, Happening, Origin, Spec};
use goal_store::{Native, StoreError, Stored};
use tokio_util::sync::CancellationToken;

use super::post::SET_BY;
use super::seat::{Kit, Relay, Seat, Seated, lock};
use super::{Go, ItemKind, Letter, Queued};
use crate::describe::{self, Tone};
use crate::node::{Scribe, or_unfit};
use crate::{Activity, Answer, Desk, NodeHandle, NodeHost, Runner, SetupError, Watcher};

/// What each go needs of its conversation.
#[derive(Clone)]
pub(super) struct Stage {
    pub(super) desk: Desk,
    pub(super) host: Arc<dyn NodeHost>,
    pub(super) node: NodeHandle,
    pub(super) seat: Arc<Seat>,
}

impl Stage {
    fn runner(&self, seated: Seated) -> (Runner, Arc<Narrator>) {
        let scribe = Scribe { host: self.host.clone(), node: self.node.clone() };
        let narrator = Arc::new(Narrator { scribe, seated: seated.clone(), reply: Mutex::default() });
        let (store, clock) = (self.desk.store.clone(), self.desk.clock.clone());
        (Runner { store, outfit: Arc::new(seated), watcher: narrator.clone(), clock }, narrator)
    }

    async fn seated(&self, setup: &crate::Setup, sender: Option<Origin>) -> Seated {
        let agents = or_unfit(self.seat.outfit(&*self.host, &self.desk.node.claim_key(), setup).await);
        Seated { seat: self.seat.clone(), agents, goals: None, sender, overhears: false, relay: None }
    }

    /// Has a goal with protected files look at them before and after a go that is not its own.
    pub(super) async fn beside(
        self,
        goal: Goal,
        go: Go,
        stop: CancellationToken,
    ) -> Result<Option<Queued>, SetupError> {
        self.clone().advance(goal.clone(), Event::OtherTurnBegins, None, stop.clone()).await?;
        let unanswered = go.await?;
        self.advance(goal, Event::OtherTurnEnded, None, stop).await.map(|_| unanswered)
    }

    /// A turn that belongs to no goal.
    pub(super) async fn answer(
        self,
        message: Queued,
        stop: CancellationToken,
    ) -> Result<Option<Queued>, SetupError> {
        let Queued { letter, reply, .. } = message;
        let setup = match self.desk.with(&letter.settings).setup().await {
            Ok(setup) => setup,
            Err(error) => {
                self.node.feed.note(Tone::Bad, &error.to_string());
                let _ = reply.send(Err(Failure::other(error.to_string())));
                return Err(error.into());
            }
        };
        let (runner, _) = self.runner(self.seated(&setup, Some(letter.origin)).await);
        let spec = Spec { objective: letter.text.clone(), ..setup.template };
        let (answer, _) = runner.converse(spec, letter.text, stop).await;
        if let Err(failure) = &answer {
            self.node.feed.note(Tone::Bad, &failure.message);
        }
        // The sender may have given up.
        let _ = reply.send(answer);
        Ok(None)
    }

    /// How a loop whose prompt is one of anet's commands gives it.
    async fn relay(&self, goal: &Goal, setup: &crate::Setup) -> Result<Option<Relay>, StoreError> {
        let (prompt, is_native) = (&goal.spec().objective, setup.settings.goals.native == Native::Agent);
        let is_command =
            || Line::parse(prompt, is_native, setup.settings.zone(), self.desk.now()) != Ok(Line::Message);
        let Some(author) = goal.author().filter(|_| goal.spec().is_scheduled() && is_command()) else {
            return Ok(None);
        };
        let settings = self.desk.store.load(goal.id()).await?.extra.flags;
        let letter = Letter {
            is_chat: true,
            from_loop: Some(goal.id().into()),
            settings,
            ..Letter::new(prompt.clone(), author)
        };
        Ok(Some(Relay { node: self.node.clone(), letter }))
    }

    /// Or each goal that a loop sets would get the whole of the loop's limit for the day.
    async fn charge_its_loop(&self, after: &Stored) -> Result<(), StoreError> {
        let the_loop = after.extra.fields.get(SET_BY).and_then(|id| id.as_str());
        let Some(id) = the_loop.filter(|_| after.goal.usage() != Default::default()) else { return Ok(()) };
        let charge = Command::Charge(after.goal.id().into(), after.goal.usage());
        match self.desk.store.command(id, Origin::Owner, &[charge], self.desk.now()).await {
            // The loop has ended.
            Err(StoreError::Refused(_) | StoreError::NoGoal(_)) => Ok(()),
            charged => charged.map(drop),
        }
    }

    /// Runs a goal until it needs the floor again. A message that got no turn is handed back.
    pub(super) async fn advance(
        self,
        goal: Goal,
        first: Event,
        message: Option<Queued>,
        stop: CancellationToken,
    ) -> Result<Option<Queued>, SetupError> {
        let (desk, id) = (&self.desk, goal.id());
        let (setup, mut claim) = (desk.setup().await?, desk.store.claim(id).await?);
        let relay = self.relay(&goal, &setup).await?;
        let kept = self.seat.memory().kits.remove(id);
        let (kit, is_fit) = match kept {
            Some(kit) => (kit, true),
            None => {
                let outfit = self.host.outfit(id, &setup).await;
                let is_fit = outfit.is_ok();
                (Kit::new(or_unfit(outfit)), is_fit)
            }
        };
        let (runner, narrator) = self.runner(Seated {
            goals: Some(kit.clone()),
            overhears: matches!(first, Event::Overheard(_)),
            relay,
            ..self.seated(&setup, message.as_ref().map(|message| message.letter.origin)).await
        });
        let after = runner.go_on(first, id, claim.as_mut(), &stop).await;
        match after.as_ref().is_ok_and(|after| after.goal.is_continuing() && is_fit) {
            true => drop(self.seat.memory().kits.insert(id.into(), kit)),
            false => kit.put_away().await,
        }
        let after = after?;
        desk.wake_ended(&goal, &after.goal, id).await?;
        self.charge_its_loop(&after).await?;
        let reply = lock(&narrator.reply).take();
        Ok(match (message, reply) {
            (Some(message), Some(reply)) => {
                let _ = message.reply.send(reply);
                None
            }
            (message, _) => message,
        })
    }
}

/// Tells the conversation, and the node's log, what happens.
struct Narrator {
    scribe: Scribe,
    seated: Seated,
    /// `None` until a turn begins.
    reply: Mutex<Option<Result<String, Failure>>>,
}

#[async_trait]
impl Watcher for Narrator {
    fn stepped(&self, stored: &Stored, entries: &[Entry]) {
        self.scribe.stepped(stored, entries);
        for Entry { what, .. } in entries {
            let reply = match what {
                Happening::TurnStarted { .. } => Some(Err(Failure::other("the turn timed out"))),
                Happening::TurnFinished { reply, .. } => Some(Ok(reply.clone())),
                Happening::TurnFailed { failure, .. } => Some(Err(failure.clone())),
                _ => None,
            };
            if reply.is_some() {
                *lock(&self.reply) = reply;
            }
            if !(self.seated.sender.is_some() && matches!(what, Happening::TurnStarted { .. })) {
                describe::entry(&stored.goal, what)
                    .iter()
                    .for_each(|(tone, line)| self.scribe.node.feed.note(*tone, line));
            }
        }
    }

    fn activity(&self, activity: Activity<'_>) {
        self.scribe.activity(activity);
        let feed = &self.scribe.node.feed;
        match activity {
            Activity::Text(text) => feed.post(ItemKind::Agent, text),
            Activity::Notice(text) => feed.post(ItemKind::Aside, text),
            Activity::Tool(tool) => feed.post(ItemKind::Tool, &tool.to_string()),
        };
    }

    async fn ask(&self, tool: &ToolUse) -> Answer {
        let answer = self.scribe.node.feed.ask(describe::request(tool)).await;
        if answer == Answer::Always && self.seated.is_owners_alone() {
            self.seated.seat.memory().allowed.extend(tool.rules());
        }
        answer
    }
}
