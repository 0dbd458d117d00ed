//! Changing a node while no other process can, so that caps and guards hold.

use goal_core::{Command, Entry, Goal, Origin, Refusal, Status};
use goal_store::{Extra, Pending, StoreError, Stored};

use super::{Locked, Setup};

impl Locked<'_> {
    pub(super) async fn save(&mut self) -> Result<(), StoreError> {
        if self.saved.as_ref() != Some(&self.state) {
            let has_new_guards = self.team_lock.is_some()
                && self.saved.as_ref().is_none_or(|saved| saved.guards != self.state.guards);
            if let Some(teams) = self.desk.store.teams().filter(|_| has_new_guards) {
                teams.set_guards(&self.desk.node, &self.state.guards).await?;
            }
            self.state.save(&*self.desk.store, &self.desk.node).await?;
            self.saved = Some(self.state.clone());
        }
        Ok(())
    }

    pub(super) async fn check_room(&mut self, setup: &Setup, goal: &Goal) -> Result<(), StoreError> {
        if goal.spec().is_scheduled() && goal.status() == Status::Active {
            setup.settings.rules().has_room(self.count_waking().await?)?;
        }
        Ok(())
    }

    pub(super) async fn count_waking(&mut self) -> Result<usize, StoreError> {
        self.lock_team().await?;
        let waking = match self.waking {
            Some(waking) => waking,
            None => self.desk.store.count_waking(&self.desk.node).await?,
        };
        Ok(*self.waking.insert(waking))
    }

    pub(super) async fn insert(
        &mut self,
        setup: &Setup,
        origin: Origin,
        mut goal: Goal,
        mut extra: Extra,
        entries: &[Entry],
    ) -> Result<Stored, StoreError> {
        self.check_room(setup, &goal).await?;
        if origin == Origin::Agent {
            goal.mark_as_agents();
        }
        if let Some(runtime) = setup.runtime_of(goal.spec()) {
            extra.fields.entry("runtime").or_insert(runtime.into());
        }
        let stored = self.desk.store.insert(&self.desk.node, goal, extra, entries).await?;
        let is_waking = stored.goal.spec().is_scheduled() && stored.goal.status() == Status::Active;
        self.waking = self.waking.map(|waking| waking + usize::from(is_waking));
        self.desk.store.nudge(&stored).await.map(|()| stored)
    }

    pub(super) async fn command(
        &mut self,
        setup: &Setup,
        origin: Origin,
        id: &str,
        commands: &[Command],
        confirm: Option<&str>,
    ) -> Result<Stored, StoreError> {
        if origin == Origin::Agent {
            self.lock_team().await?;
        }
        let (store, now) = (&self.desk.store, self.desk.now());
        let before = store.load(id).await?;
        if before.archived {
            return Err(StoreError::Archived(before.goal.short_id().into()));
        }
        if before.extra.untrusted.is_some() && commands.contains(&Command::Resume) {
            return Err(StoreError::Untrusted(before.goal.short_id().into()));
        }
        // Tried on a copy, so that a refusal starts no guard's clock.
        let mut trial = before.goal.clone();
        commands.iter().try_for_each(|command| trial.command(origin, command.clone(), now).map(drop))?;
        if before.goal.status() != Status::Active {
            self.check_room(setup, &trial).await?;
        }
        let token = format!("confirm-{}", uuid::Uuid::new_v4().simple());
        let mut guards = self.state.guards.clone();
        let admitted = guards.admit(origin, &before.goal, commands, (confirm, token), now);
        if matches!(admitted, Ok(()) | Err(Refusal::NeedsToken(_))) {
            self.state.guards = guards;
            self.save().await?;
        }
        admitted?;
        if let Some(pending) = before.extra.untrusted.clone().filter(|_| commands.contains(&Command::Pause)) {
            let untrusted = Some(Pending { resumes: false, ..pending });
            store.annotate(id, &Extra { untrusted, ..before.extra }, false).await?;
        }
        self.waking = None;
        store.command(id, origin, commands, now).await
    }
}
