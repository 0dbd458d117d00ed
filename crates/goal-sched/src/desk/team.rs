//! A node that several machines share.

use std::time::Duration;

use goal_core::Guards;
use goal_store::{Config, NodeStore, Query, StoreError, Team};

use super::{Desk, Locked};

/// The field that marks a goal in the store that it has left.
const MOVED: &str = "moved_to_server";

impl Desk {
    /// The team that the node has joined, if it has.
    pub async fn team(&self) -> Result<Option<Team>, StoreError> {
        let Some(teams) = self.store.teams() else { return Ok(None) };
        Ok(teams.find(&self.node).await?.and_then(|(team, is_member)| is_member.then_some(team)))
    }

    /// Whether no other machine shares the node.
    pub async fn is_alone(&self) -> Result<bool, StoreError> {
        Ok(self.team().await?.is_none_or(|team| team.members == 1))
    }

    /// What agents have done lately, on any of its machines.
    pub(crate) async fn guards(&self) -> Result<Guards, StoreError> {
        Ok(match self.team().await? {
            Some(team) => team.guards,
            None => self.state().await?.unwrap_or_default().guards,
        })
    }

    /// Joins the team of the node's name, or founds it with these settings, if the store has teams.
    pub async fn join(&self, settings: &Config) -> Result<Option<Team>, StoreError> {
        let Some(teams) = self.store.teams() else { return Ok(None) };
        let mut locked = self.lock().await?;
        let team = teams.join(&self.node, settings, locked.state.salt).await?;
        (locked.state.salt, locked.state.shared_at) = (team.salt, Some(teams.address().into()));
        locked.save().await.map(|()| Some(team))
    }

    /// Copies the node's goals from another store, history included, and archives them there. Returns how
    /// many were new. If it is cut short, it can be run again.
    pub async fn take_goals_from(&self, old: &dyn NodeStore) -> Result<usize, StoreError> {
        let (_locked, mut moved) = (self.lock().await?, 0);
        for stored in old.list(&Query { archived: true, ..Query::of(&self.node) }).await? {
            let (id, mut extra) = (stored.goal.id(), stored.extra);
            let _no_run = old.claim(id).await?;
            // Tells a goal that an earlier try archived from one that was archived before.
            let is_archived = stored.archived && extra.fields.shift_remove(MOVED).is_none();
            let copy = match self.store.load(id).await {
                Err(StoreError::NoGoal(_)) => {
                    let entries = old.entries(id, 0..u64::MAX).await?;
                    moved += 1;
                    self.store.insert(&self.node, stored.goal.clone(), extra.clone(), &entries).await?
                }
                known => known?,
            };
            if is_archived && !copy.archived && copy.revision == 1 {
                self.store.annotate(id, &extra, true).await?;
            }
            if !stored.archived {
                extra.fields.insert(MOVED.into(), true.into());
                old.annotate(id, &extra, true).await?;
            }
        }
        self.store.nudge_node(&self.node).await.map(|()| moved)
    }
}

impl Locked<'_> {
    /// The team that the node has joined. Another database must not pass for one with no goals.
    pub(super) async fn own_team(&self) -> Result<Option<Team>, StoreError> {
        let Some(place) = self.state.shared_at.clone() else { return Ok(None) };
        let node = self.desk.node.name.clone();
        self.desk.team().await?.map(Some).ok_or(StoreError::NotMember { node, place })
    }

    /// Keeps the node's other machines out too, and takes their guards.
    pub(super) async fn lock_team(&mut self) -> Result<(), StoreError> {
        let needs_lock = self.state.shared_at.is_some() && self.team_lock.is_none();
        let Some(teams) = self.desk.store.teams().filter(|_| needs_lock) else { return Ok(()) };
        while self.team_lock.is_none() {
            match teams.lock(&self.desk.node).await {
                Err(StoreError::Held(_)) => tokio::time::sleep(Duration::from_millis(10)).await,
                lock => self.team_lock = Some(lock?),
            }
        }
        self.state.guards = self.own_team().await?.map(|team| team.guards).unwrap_or_default();
        self.saved.iter_mut().for_each(|saved| saved.guards = self.state.guards.clone());
        Ok(())
    }
}
