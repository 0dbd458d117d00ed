//! The one way into a node's goals. The command line, the tools, messages and `goals.json` all come
//! through here, whether or not the node is running.

mod archive;
mod intake;
mod jobs;
mod locked;
mod merge;
mod setup;
mod sync;
mod team;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use goal_core::chat::LoopOrder;
use goal_core::{Command, Goal, Keeper, Origin, Recurrence, Refusal, Spec, Status, Timestamp};
use goal_judge::LocalChecks;
use goal_store::{Claim, Config, Extra, FolderLock, Home, Node, NodeState, NodeStore, StoreError, Stored};

pub use self::intake::derived_id;
pub use self::setup::Setup;

/// A node, as seen from one process.
#[derive(Clone)]
pub struct Desk {
    /// Keeps its goals.
    pub store: Arc<dyn NodeStore>,
    /// The user's home.
    pub home: Home,
    /// Which node.
    pub node: Node,
    /// What this process's environment variables set, if the owner started it.
    pub overrides: Config,
    /// The wall clock.
    pub clock: Arc<dyn Fn() -> Timestamp + Send + Sync>,
}

/// Whose word a process's commands carry: an agent's if a turn or check of this home started it.
pub fn origin_of(home: &Home, pid: u32) -> Origin {
    let ours = format!("{}:", home.path().display());
    if goal_process::owners_of(pid).iter().any(|owner| owner.starts_with(&ours)) {
        Origin::Agent
    } else {
        Origin::Owner
    }
}

/// The desk while no other process can change the node, so that caps and guards hold.
struct Locked<'a> {
    desk: &'a Desk,
    state: NodeState,
    /// The state as the store has it.
    saved: Option<NodeState>,
    _lock: FolderLock,
    team_lock: Option<Box<dyn Claim>>,
    /// The node's active scheduled goals, once counted. An import must not count them for each record.
    waking: Option<usize>,
}

impl Desk {
    /// The time.
    pub fn now(&self) -> Timestamp {
        (self.clock)()
    }

    /// What marks the processes of this node's turns and checks.
    pub fn owner(&self) -> String {
        self.project_mark() + &self.node.name
    }

    fn project_mark(&self) -> String {
        format!("{}:{}:", self.home.path().display(), self.node.project.display())
    }

    /// Refuses a process that another node's turn or check started, since this node's agent may have
    /// more rights than that one.
    pub fn admit_process(&self, pid: u32) -> Result<(), Refusal> {
        match origin_of(&self.home, pid) {
            Origin::Agent if !goal_process::owners_of(pid).contains(&self.owner()) => {
                Err(Refusal::Forbidden { origin: Origin::Agent, action: "act on another node" })
            }
            _ => Ok(()),
        }
    }

    /// The node's state, as the store has it.
    pub async fn state(&self) -> Result<Option<NodeState>, StoreError> {
        let state = NodeState::load(&*self.store, &self.node).await?;
        match state
            .as_ref()
            .and_then(|state| state.shared_at.clone())
            .filter(|_| self.store.teams().is_none())
        {
            Some(place) => Err(StoreError::Shared { node: self.node.name.clone(), place }),
            None => Ok(state),
        }
    }

    /// The same desk, with these settings on top of all others.
    pub fn with(&self, settings: &Config) -> Desk {
        Desk { overrides: self.overrides.clone().under(settings), ..self.clone() }
    }

    /// Whether a process on this machine is running the node.
    pub async fn is_running(&self) -> Result<bool, StoreError> {
        self.store.is_running(&self.node).await
    }

    /// Whether a process on any of its machines is.
    pub async fn runs_anywhere(&self) -> Result<bool, StoreError> {
        Ok(self.is_running().await? || self.team().await?.is_some_and(|team| team.running > 0))
    }

    /// Whether a process is there to run one of the node's goals.
    pub async fn looks_after(&self, stored: &Stored) -> Result<bool, StoreError> {
        match stored.goal.keeper() {
            Keeper::Run => self.store.is_held(stored.goal.id()).await,
            _ if stored.goal.is_portable() || stored.is_elsewhere => self.runs_anywhere().await,
            _ => self.is_running().await,
        }
    }

    /// Changes the node's state.
    pub async fn update(&self, change: impl FnOnce(&mut NodeState)) -> Result<(), StoreError> {
        let mut locked = self.lock().await?;
        change(&mut locked.state);
        locked.save().await
    }

    /// Makes a goal, which must be no looser than the node's [template](Setup::template) unless the owner asks.
    pub async fn create(&self, origin: Origin, spec: Spec, extra: Extra) -> Result<Stored, StoreError> {
        origin.may_create(&spec, &self.setup().await?.template)?;
        let goal = Goal::new(uuid::Uuid::new_v4().to_string(), spec, self.now()).map_err(Refusal::from)?;
        self.admit(origin, goal, extra, None).await
    }

    /// Stores a goal that `origin` [may make](Origin::may_create), and clears the one that it replaces.
    pub async fn admit(
        &self,
        origin: Origin,
        goal: Goal,
        extra: Extra,
        replaced: Option<&Goal>,
    ) -> Result<Stored, StoreError> {
        self.admit_process(std::process::id())?;
        let mut locked = self.lock().await?;
        let setup = locked.setup()?;
        if let Some(old) = replaced {
            // The old one is not given up for a new one that has no room.
            if old.status() != Status::Active {
                locked.check_room(&setup, &goal).await?;
            }
            locked.command(&setup, origin, old.id(), &[Command::Clear], None).await?;
        }
        locked.insert(&setup, origin, goal, extra, &[]).await
    }

    /// Carries out some commands on one goal: all of them, or none. `confirm` is an agent's token.
    pub async fn command(
        &self,
        origin: Origin,
        id: &str,
        commands: &[Command],
        confirm: Option<&str>,
    ) -> Result<Stored, StoreError> {
        self.admit_process(std::process::id())?;
        let mut locked = self.lock().await?;
        let setup = locked.setup()?;
        locked.command(&setup, origin, id, commands, confirm).await
    }

    /// Counts a wake toward the agents' daily share, and drops what a finished goal kept in `folder`.
    pub(crate) async fn wake_ended(
        &self,
        before: &Goal,
        after: &Goal,
        folder: &str,
    ) -> Result<(), StoreError> {
        if before.is_agents() && after.turns() > before.turns() {
            let mut locked = self.lock().await?;
            locked.lock_team().await?;
            locked.state.guards.count_agent_wake(self.now());
            locked.save().await?;
        }
        if after.status().is_terminal() {
            LocalChecks::discard(&self.home.goal_folder(folder)?);
        }
        Ok(())
    }

    async fn lock(&self) -> Result<Locked<'_>, StoreError> {
        let lock = loop {
            match self.home.try_lock_node(&self.node)? {
                None => tokio::time::sleep(Duration::from_millis(2)).await,
                Some(lock) => break lock,
            }
        };
        let saved = self.state().await?;
        let fresh = || NodeState { salt: uuid::Uuid::new_v4().as_u64_pair().1, ..NodeState::default() };
        Ok(Locked {
            desk: self,
            state: saved.clone().unwrap_or_else(fresh),
            saved,
            _lock: lock,
            team_lock: None,
            waking: None,
        })
    }
}

impl Setup {
    /// The spec of a new scheduled goal on this node.
    pub fn scheduled(&self, objective: String, recurrence: Recurrence) -> Spec {
        let mut spec = Spec { objective, pace: recurrence.into(), ..self.template.clone() };
        // Otherwise the judge has no part in a wake.
        if spec.recurrence().is_some_and(|pace| pace.until.is_some()) {
            spec.checks.judge = crate::default_judge(&self.settings, spec.agent.as_ref());
        }
        spec
    }

    /// The spec of a chat's loop.
    pub fn repeating(&self, order: &LoopOrder) -> Spec {
        let mut spec = self.scheduled(order.prompt.clone(), order.recurrence());
        spec.limits.turns = Some(order.turn_limit(self.settings.loops.max_ticks()));
        spec
    }

    /// The spec of a new continuous goal on this node.
    pub fn continuous(&self, objective: String) -> Spec {
        let mut spec = Spec { objective, ..crate::template(&self.settings, &self.template.folder, None) };
        spec.checks.judge = crate::default_judge(&self.settings, spec.agent.as_ref());
        spec
    }

    /// Where the node's `goals.json` is.
    pub fn goals_path(&self, node: &Node) -> PathBuf {
        let chosen = self.settings.flags.goals_path.as_ref().or(self.settings.goals_path.as_ref());
        chosen.map_or_else(|| node.folder().join("goals.json"), |path| node.project.join(path))
    }
}
