//! The one agent that a conversation's messages, goal and loop take turns with.

use std::collections::{BTreeMap, VecDeque};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use async_trait::async_trait;
use goal_agent::{Agent, AgentEvent, Observer, Turn, TurnError};
use goal_core::permission::{Rule, ToolUse};
use goal_core::text::{Secrets, ends};
use goal_core::{AgentSetup, Conversation, Failure, FailureClass, JudgeSetup, Origin, Spec};
use goal_judge::Checks;
use tokio_util::sync::CancellationToken;

use super::Letter;
use crate::{NodeHandle, NodeHost, Outfit, Setup, SetupError};

const MOST_TOOLS: usize = 40;
const TOOL_BYTES: usize = 16 * 1024;

pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[derive(Default)]
pub(super) struct Seat {
    outfit: tokio::sync::Mutex<Option<Arc<dyn Outfit>>>,
    /// Locked for the whole of a turn.
    agent: tokio::sync::Mutex<Option<Occupant>>,
    memory: Mutex<Memory>,
}

/// A goal's own outfit and checks. While it is continuing they are kept, as a run keeps them.
pub(super) struct Kit {
    outfit: Arc<dyn Outfit>,
    /// What the checks were made for, and the checks unless they are in use.
    checks: Mutex<(Setups, Option<Box<dyn Checks>>)>,
}

type Setups = (Option<AgentSetup>, Option<JudgeSetup>);

impl Kit {
    pub(super) fn new(outfit: Arc<dyn Outfit>) -> Arc<Kit> {
        Arc::new(Kit { outfit, checks: Mutex::default() })
    }

    pub(super) async fn put_away(&self) {
        self.outfit.end_leftovers().await;
    }
}

/// An agent, and what it was started for.
type Occupant = (Option<AgentSetup>, Box<dyn Agent>);

#[derive(Default)]
pub(super) struct Memory {
    /// By goal id.
    pub(super) kits: BTreeMap<String, Arc<Kit>>,
    pub(super) conversation: Option<Conversation>,
    /// What the person allowed while there was no goal to keep it.
    pub(super) allowed: Vec<Rule>,
    /// The last turn's reply and tool calls, for a goal that was set during it.
    pub(super) reply: Option<String>,
    tools: VecDeque<(ToolUse, String, bool)>,
}

impl Seat {
    pub(super) fn memory(&self) -> MutexGuard<'_, Memory> {
        lock(&self.memory)
    }

    /// What starts the agent, and knows all that it leaves running.
    pub(super) async fn outfit(
        &self,
        host: &dyn NodeHost,
        name: &str,
        setup: &Setup,
    ) -> Result<Arc<dyn Outfit>, SetupError> {
        Ok(match &mut *self.outfit.lock().await {
            Some(outfit) => outfit.clone(),
            none => none.insert(host.outfit(name, setup).await?).clone(),
        })
    }

    /// Whether [`Seat::vacate`] would do anything.
    pub(super) fn is_taken(&self, keeps_leftovers: bool) -> bool {
        self.agent.try_lock().is_ok_and(|agent| agent.is_some())
            || (!keeps_leftovers && self.outfit.try_lock().is_ok_and(|outfit| outfit.is_some()))
    }

    pub(super) async fn vacate(&self, keeps_leftovers: bool) {
        if let Some((_, mut agent)) = self.agent.lock().await.take() {
            agent.close().await;
        }
        if let Some(outfit) = self.outfit.lock().await.take_if(|_| !keeps_leftovers) {
            outfit.end_leftovers().await;
        }
        let kits = std::mem::take(&mut self.memory().kits);
        for kit in kits.into_values() {
            kit.put_away().await;
        }
    }
}

/// A loop's prompt that is one of anet's own commands.
#[derive(Clone)]
pub(super) struct Relay {
    pub(super) node: NodeHandle,
    pub(super) letter: Letter,
}

/// An outfit whose agent is the seat's.
#[derive(Clone)]
pub(super) struct Seated {
    pub(super) seat: Arc<Seat>,
    pub(super) agents: Arc<dyn Outfit>,
    /// The goal's own, unless this is for a message alone.
    pub(super) goals: Option<Arc<Kit>>,
    /// Whose message the turn is, if it is one.
    pub(super) sender: Option<Origin>,
    /// Whether the last turn's tool calls are evidence for this goal.
    pub(super) overhears: bool,
    pub(super) relay: Option<Relay>,
}

impl Seated {
    /// Whether the turn is a message of the owner's that belongs to no goal.
    pub(super) fn is_owners_alone(&self) -> bool {
        self.goals.is_none() && self.sender == Some(Origin::Owner)
    }

    fn own(&self) -> &dyn Outfit {
        &**self.goals.as_ref().map_or(&self.agents, |kit| &kit.outfit)
    }
}

#[async_trait]
impl Outfit for Seated {
    fn agent(&self, spec: &Spec) -> Result<Box<dyn Agent>, Failure> {
        Ok(Box::new(Guest { seated: self.clone(), spec: spec.clone() }))
    }

    fn checks(&self, spec: &Spec) -> Result<Box<dyn Checks>, Failure> {
        let kept = self.goals.as_ref().and_then(|kit| {
            let setups = (spec.agent.clone(), spec.checks.judge.clone());
            let (made_for, checks) = std::mem::replace(&mut *lock(&kit.checks), (setups.clone(), None));
            checks.filter(|_| made_for == setups)
        });
        let (mut checks, secrets) = (kept.map_or_else(|| self.own().checks(spec), Ok)?, self.secrets(spec));
        for (tool, output, failed) in self.seat.memory().tools.iter().filter(|_| self.overhears) {
            let tool = ToolUse { input: secrets.hide(&tool.input).into_owned(), ..tool.clone() };
            checks.observe(spec, &tool, &secrets.hide(output), *failed);
        }
        Ok(checks)
    }

    fn put_back(&self, checks: Box<dyn Checks>) {
        if let Some(kit) = &self.goals {
            lock(&kit.checks).1 = Some(checks);
        }
    }

    async fn notify(
        &self,
        spec: &Spec,
        command: &str,
        event: &str,
        cancel: &CancellationToken,
    ) -> Result<(), Failure> {
        self.own().notify(spec, command, event, cancel).await
    }

    fn set_working(&self, is_working: bool) {
        self.own().set_working(is_working);
    }

    fn own_tools(&self) -> Vec<Rule> {
        let allowed = self.is_owners_alone().then(|| self.seat.memory().allowed.clone());
        [self.agents.own_tools(), allowed.unwrap_or_default()].concat()
    }

    fn project(&self, spec: &Spec) -> PathBuf {
        self.own().project(spec)
    }

    fn secrets(&self, spec: &Spec) -> Secrets {
        self.own().secrets(spec)
    }
}

struct Guest {
    seated: Seated,
    spec: Spec,
}

#[async_trait]
impl Agent for Guest {
    async fn turn(&mut self, turn: &Turn<'_>, observer: &dyn Observer) -> Result<String, TurnError> {
        let Seated { seat, agents, relay, sender, .. } = &self.seated;
        if let Some(relay) = relay.as_ref().filter(|relay| relay.letter.text == turn.prompt) {
            let answer = turn
                .cancel
                .run_until_cancelled(relay.node.send(relay.letter.clone()))
                .await
                .flatten()
                .ok_or(TurnError::Cancelled)?;
            return Ok(goal_core::text::fenced(&answer?));
        }
        let mut occupant = seat.agent.lock().await;
        // Rules are applied by the runner, so a new one needs no restart.
        let setup = self.spec.agent.clone().map(|agent| AgentSetup { allowed_tools: Vec::new(), ..agent });
        if let Some((_, mut other)) = occupant.take_if(|(seated, _)| *seated != setup) {
            other.close().await;
        }
        let (_, agent) = match &mut *occupant {
            Some(seated) => seated,
            none => none.insert((setup, agents.agent(&self.spec)?)),
        };
        let mut conversation = {
            let mut memory = seat.memory();
            (memory.reply, memory.tools) = Default::default();
            memory.conversation.clone().or(turn.conversation.cloned())
        };
        loop {
            let ended = agent
                .turn(&Turn { conversation: conversation.as_ref(), ..turn.clone() }, &Tap(seat, observer))
                .await;
            seat.memory().reply =
                ended.as_ref().ok().map(|reply| agents.secrets(&self.spec).hide(reply).into_owned());
            let is_lost = matches!(&ended, Err(TurnError::Failed(failure)) if failure.class == FailureClass::LostConversation);
            seat.memory().conversation.take_if(|_| is_lost);
            // A goal starts afresh by itself, with a prompt that is made for that.
            if !(is_lost && sender.is_some() && conversation.take().is_some()) {
                return ended;
            }
        }
    }
}

/// Passes a turn's events on, and keeps what the next turn needs.
struct Tap<'a>(&'a Seat, &'a dyn Observer);

#[async_trait]
impl Observer for Tap<'_> {
    fn event(&self, event: AgentEvent<'_>) {
        match &event {
            AgentEvent::Conversation(conversation) => {
                self.0.memory().conversation = Some(conversation.clone())
            }
            AgentEvent::ToolFinished { tool, output, failed } => {
                let tools = &mut self.0.memory().tools;
                tools.push_back(((*tool).clone(), ends(output, TOOL_BYTES).into_owned(), *failed));
                tools.drain(..tools.len().saturating_sub(MOST_TOOLS));
            }
            _ => {}
        }
        self.1.event(event);
    }

    async fn permit(&self, tool: &ToolUse) -> bool {
        self.1.permit(tool).await
    }
}
