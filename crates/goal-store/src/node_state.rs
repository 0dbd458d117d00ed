use goal_core::{Conversation, Guards, Spec};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::project::fact;
use crate::{Config, Node, NodeStore, StoreError};

/// What the store knows of a node, beside its goals. Unlike its folder, this is believed.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct NodeState {
    /// Its `config.json` as anet wrote it or the owner last agreed to it. `None` if neither has happened.
    pub trusted: Option<Config>,
    /// Whether git tracked its `config.json` when that was last found changed, so that none of it counts.
    pub ignores_files: bool,
    /// What environment variables set when it last started.
    pub overrides: Config,
    /// The spec that its goals were last brought in line with.
    pub template: Option<Spec>,
    /// What agents have done lately.
    pub guards: Guards,
    /// The conversation that answers its messages.
    pub conversation: Option<Conversation>,
    /// The ids of that conversation's goal and loop, and of replaced ones that have not settled, oldest first.
    pub chat_goals: Vec<String>,
    /// The hub that it was made for, and the token that its variable held then. It is kept out of the project.
    pub hub_token: Option<(String, String)>,
    /// The server that holds its goals, if it has joined a team there.
    pub shared_at: Option<String>,
    /// Root fields of its `goals.json` to preserve.
    pub file_fields: Map<String, Value>,
    /// Tells its own `goals.json` from one that came from elsewhere.
    pub salt: u64,
    /// The id and identity of the process that last ran it.
    pub process: Option<(u32, u64)>,
}

impl NodeState {
    /// A node's state, if the store has any.
    pub async fn load(store: &dyn NodeStore, node: &Node) -> Result<Option<NodeState>, StoreError> {
        let parse = |json: String| serde_json::from_str(&json).map_err(|error| damaged(node, error));
        fact(store, &node.claim_key()).await?.map(parse).transpose()
    }

    /// Stores it.
    pub async fn save(&self, store: &dyn NodeStore, node: &Node) -> Result<(), StoreError> {
        let json = serde_json::to_string(self).map_err(|error| damaged(node, error))?;
        store.set_facts(&[(node.claim_key(), Some(json))]).await
    }
}

fn damaged(node: &Node, error: serde_json::Error) -> StoreError {
    StoreError::Database { place: format!("entry of node `{}`", node.name), source: error.into() }
}
