//! Sending a task to a node on another machine, and waiting for that node's own reply.

use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::Instant;

use super::row::PATIENCE_FIELD;
use super::{Hub, HubError};
use crate::Reply;
use crate::inbox::LOOP_MADE;

const MOST_UNITS: usize = 10_000;
/// The hub's own default, after which it closes a task that nobody has taken.
const TASK_LIFE: Duration = Duration::from_secs(3600);
/// How long before the sender gives up a node must take a task, if its reply is to arrive in time.
const MARGIN: Duration = Duration::from_secs(3);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_OUTAGE: Duration = Duration::from_secs(60);

/// A task for a node elsewhere.
#[derive(Debug, Clone, Copy)]
pub struct Errand<'a> {
    /// The node's name on the hub.
    pub alias: &'a str,
    /// The message.
    pub text: &'a str,
    /// The name that reports go to, where the hub lets a sender choose one.
    pub from: &'a str,
    /// For `/aloop`: how long to wait for the loop. A node of anet's that gets the task later makes none.
    pub loop_within: Option<Duration>,
}

impl Hub {
    /// Returns the node's own reply. A node that the hub knows to be offline is sent nothing.
    pub async fn send(&self, errand: Errand<'_>) -> Result<Reply, HubError> {
        let (alias, network) = (errand.alias, self.network.as_deref());
        if errand.text.encode_utf16().count() > MOST_UNITS {
            return Err(HubError::Node("a hub takes at most 10,000 characters in a message".into()));
        }
        if errand.from == alias || errand.text.starts_with(&format!("[{alias}]")) {
            return Err(HubError::Node(format!(
                "node `{alias}` ignores a message that is from or starts with its name, since it would take it for its own"
            )));
        }
        match self.is_online(alias).await? {
            None => {
                return Err(HubError::Node(format!("the hub at {} has no node `{alias}`", self.origin())));
            }
            Some(false) => {
                return Err(HubError::Node(format!("node `{alias}` is offline, and nothing is queued")));
            }
            Some(true) => {}
        }
        let life = errand.loop_within.map_or(TASK_LIFE, |within| within.saturating_sub(MARGIN)).as_secs();
        let task = json!({
            "alias": alias, "task": errand.text, "from": errand.from, "network_id": network,
            "ttl_seconds": life, "meta": { PATIENCE_FIELD: life },
        });
        let posted = self.post("task", task).await?;
        let id = ["task_id", "message_id"]
            .iter()
            .find_map(|name| posted[name].as_str())
            .ok_or_else(|| self.refusal(&posted))?;
        if posted["ok"] == false && errand.loop_within.is_none() {
            return Err(HubError::Node(format!(
                "node `{alias}` has just gone offline; the hub keeps the message for it for an hour"
            )));
        }
        let late = || {
            HubError::Node(format!(
                "node `{alias}` did not answer in time; its `anet goal list` shows whether it made the loop"
            ))
        };
        let closed =
            tokio::time::timeout(errand.loop_within.unwrap_or(Duration::MAX), self.closed_task(alias, id))
                .await
                .map_err(|_| late())??;
        let (status, text) =
            (closed["status"].as_str().unwrap_or_default(), closed["result"].as_str().unwrap_or_default());
        // The hub, or a person there, can close a task too.
        if !text.contains(&format!("[{alias}]")) {
            return Err(HubError::Node(format!(
                "the task ended as {} with no reply from node `{alias}`",
                self.quoted(status)
            )));
        }
        let ok = status == "replied" && (errand.loop_within.is_none() || text.contains(LOOP_MADE));
        Ok(Reply { ok, text: text.into(), reports: Vec::new() })
    }

    /// `None` if the hub has no such node.
    async fn is_online(&self, alias: &str) -> Result<Option<bool>, HubError> {
        let nodes = self.get("status", &[("network_id", self.network.as_deref())]).await?;
        let sessions =
            nodes["sessions"].as_array().into_iter().flatten().filter(|node| node["alias"] == alias);
        Ok(sessions.map(|node| node["status"] != "offline").max())
    }

    async fn closed_task(&self, alias: &str, id: &str) -> Result<Value, HubError> {
        let (mut pause, mut last_answer) = (Duration::from_millis(50), Instant::now());
        // A node that stops says so before it sends its last replies, so one look is not enough.
        let mut offline_looks = 0;
        loop {
            tokio::time::sleep(pause).await;
            pause = (pause * 2).min(LONGEST_PAUSE);
            let tasks = match self.get("tasks", &[("task_id", Some(id)), ("skip_stats", Some("1"))]).await {
                Err(HubError::Unreachable(_)) if last_answer.elapsed() < LONGEST_OUTAGE => continue,
                tasks => tasks?,
            };
            last_answer = Instant::now();
            let is_closed = |task: &&Value| {
                ["replied", "failed", "cancelled", "expired"].iter().any(|status| task["status"] == *status)
            };
            let task = tasks["tasks"].as_array().into_iter().flatten().find(|task| task["task_id"] == id);
            let task = task.ok_or(HubError::Node("the hub no longer has the task".into()))?;
            if is_closed(&task) {
                return Ok(task.clone());
            }
            let is_offline = pause == LONGEST_PAUSE && self.is_online(alias).await == Ok(Some(false));
            offline_looks = if is_offline { offline_looks + 1 } else { 0 };
            if offline_looks > 3 {
                return Err(HubError::Node(format!(
                    "node `{alias}` went offline before it answered; the hub keeps the message for its return"
                )));
            }
        }
    }
}
