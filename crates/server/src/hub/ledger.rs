//! What has become of the hub's latest tasks, so that one that is delivered again costs no second turn.

use goal_sched::Desk;
use goal_store::StoreError;
use serde::{Deserialize, Serialize};

/// More than one look at the inbox can show.
const MOST_ROWS: usize = 300;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Progress {
    Begun,
    Answered { ok: bool, text: String },
    Sent,
}

pub(super) struct Ledger {
    desk: Desk,
    rows: Vec<(String, Progress)>,
}

impl Ledger {
    pub(super) async fn load(desk: &Desk) -> Result<Ledger, StoreError> {
        let rows = desk
            .store
            .facts(&desk.node.fact_key("hub"))
            .await?
            .pop()
            .and_then(|(_, json)| serde_json::from_str(&json).ok());
        Ok(Ledger { desk: desk.clone(), rows: rows.unwrap_or_default() })
    }

    pub(super) fn get(&self, row: &str) -> Option<Progress> {
        self.rows.iter().find(|(id, _)| id == row).map(|(_, progress)| progress.clone())
    }

    /// With `None`, the row is as new.
    pub(super) async fn set(&mut self, row: &str, progress: Option<Progress>) -> Result<(), StoreError> {
        self.rows.retain(|(id, _)| id != row);
        self.rows.extend(progress.map(|progress| (row.into(), progress)));
        self.rows.drain(..self.rows.len().saturating_sub(MOST_ROWS));
        self.desk
            .store
            .set_facts(&[(self.desk.node.fact_key("hub"), Some(serde_json::json!(self.rows).to_string()))])
            .await
    }
}
