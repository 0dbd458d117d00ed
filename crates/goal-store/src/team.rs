use async_trait::async_trait;
use goal_core::Guards;

use crate::{Claim, Config, Node, StoreError};

/// The part of a store that lets nodes of one name, on several machines, share their wakes. What each
/// machine trusts, and its secrets, stay on that machine.
#[async_trait]
pub trait Teams: Send + Sync {
    /// Where the store is, without its password.
    fn address(&self) -> &str;

    /// The team of this name, and whether the node is in it.
    async fn find(&self, node: &Node) -> Result<Option<(Team, bool)>, StoreError>;

    /// Makes the node a member of the team of its name, which starts with these settings and this salt if
    /// there is none.
    async fn join(&self, node: &Node, settings: &Config, salt: u64) -> Result<Team, StoreError>;

    /// Takes the node out of its team. The last member keeps the team's goals.
    async fn leave(&self, node: &Node) -> Result<(), StoreError>;

    /// Keeps other machines from changing the team's guards or adding to its goals, or fails with
    /// [`StoreError::Held`].
    async fn lock(&self, node: &Node) -> Result<Box<dyn Claim>, StoreError>;

    /// Stores what the team's agents have done lately.
    async fn set_guards(&self, node: &Node, guards: &Guards) -> Result<(), StoreError>;
}

/// What the members of a team have in common.
#[derive(Debug, Clone, PartialEq)]
pub struct Team {
    /// The first member's settings, less its secrets.
    pub settings: Config,
    /// Marks the team's own `goals.json`.
    pub salt: u64,
    /// What its agents have done lately.
    pub guards: Guards,
    /// How many nodes have joined.
    pub members: u64,
    /// How many of them are running.
    pub running: u64,
}
