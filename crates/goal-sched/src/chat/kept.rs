//! What the store keeps of a conversation, for the next start and for a page.

use std::time::Duration;

use goal_core::time;
use goal_store::StoreError;

use super::{Chat, Item, Transcript};
use crate::Desk;

/// How much of the conversation is there to read after a restart.
const KEPT_BYTES: usize = 64 * 1024;
/// Storing it after every turn would slow quick turns down.
const KEEP_EVERY: Duration = Duration::from_secs(10);

impl Desk {
    /// The end of the node's conversation, as it was last stored.
    pub async fn transcript(&self) -> Result<Transcript, StoreError> {
        let (mut transcript, stored) =
            (Transcript::default(), self.store.facts(&self.node.fact_key("chat")).await?);
        // Only the page would miss what cannot be read.
        stored
            .iter()
            .flat_map(|(_, json)| serde_json::from_str::<Vec<Item>>(json))
            .flatten()
            .for_each(|item| transcript.push(item));
        transcript.state.goals = self.state().await?.unwrap_or_default().chat_goals;
        Ok(transcript)
    }
}

impl Chat {
    /// Stores the conversation's id, its goals' and its latest items.
    pub(crate) async fn keep(&mut self) -> Result<(), StoreError> {
        let (desk, transcript) = (&self.stage.desk, self.stage.node.feed.transcript());
        let end = transcript.borrow().end();
        if end != self.kept {
            let conversation = self.stage.seat.memory().conversation.clone();
            desk.update(|state| (state.conversation, state.chat_goals) = (conversation, self.ids.clone()))
                .await?;
            let items = serde_json::json!(Vec::from_iter(transcript.borrow().tail(KEPT_BYTES))).to_string();
            desk.store.set_facts(&[(desk.node.fact_key("chat"), Some(items))]).await?;
            self.kept = end;
        }
        self.keep_by = time::after(desk.now(), KEEP_EVERY);
        Ok(())
    }
}
