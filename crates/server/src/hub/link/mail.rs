//! Taking tasks from the hub's inbox, and sending replies and reports.

use std::collections::BTreeMap;

use goal_core::{Origin, Route};
use goal_sched::Level;
use goal_store::{Finished, Query};
use serde_json::json;
use tokio::time::Instant;

use super::{FIRST_PAUSE, Fallible, LONGEST_PAUSE, Link, Session};
use crate::Reply;
use crate::hub::HubError;
use crate::hub::ledger::Progress;
use crate::hub::row::Row;
use crate::inbox::{Door, Message};
use crate::reports::{self, shortened};

const INBOX_PAGE: usize = 100;

impl Link {
    /// Says whether the hub took something. If not, it is offered again later, and holds nothing else up.
    fn was_taken(&mut self, sent: Result<(), HubError>) -> Result<bool, HubError> {
        let error = match sent {
            Ok(()) => return Ok(true),
            Err(HubError::Unauthorized) => return Err(HubError::Unauthorized),
            Err(error) => error,
        };
        if self.retry.is_none() {
            self.host.log(Level::Warning, &format!("{error}; the reply is kept, and sent later"));
        }
        if self.retry.is_none_or(|(at, _)| at <= Instant::now()) {
            let pause = self.retry.map_or(FIRST_PAUSE, |(_, pause)| (pause * 2).min(LONGEST_PAUSE));
            self.retry = Some((Instant::now() + pause, pause));
        }
        Ok(false)
    }

    pub(super) async fn keep(
        &mut self,
        answer: Result<(String, Option<Reply>), tokio::task::JoinError>,
    ) -> Fallible {
        let (row, reply) = answer?;
        self.in_hand.remove(&row);
        Ok(self
            .ledger
            .set(&row, reply.map(|Reply { ok, text, .. }| Progress::Answered { ok, text: shortened(&text) }))
            .await?)
    }

    /// A row stays in the hub's inbox until it has been answered, so a crash loses none.
    pub(super) async fn drain(&mut self, session: &Session, takes_new: bool) -> Fallible {
        loop {
            let answer =
                session.hub.call("get_inbox", json!({ "alias": session.alias, "limit": INBOX_PAGE })).await?;
            let rows = answer.body["messages"]
                .as_array()
                .into_iter()
                .flatten()
                .filter_map(|row| Row::read(row, &session.alias));
            let (rows, now, mut has_acked) =
                (Vec::from_iter(rows), answer.at.unwrap_or(self.inbox.desk.now()), false);
            for row in rows.iter().filter(|row| !self.in_hand.contains_key(&row.id)).collect::<Vec<_>>() {
                let refusal = |why| Some((false, format!("[{}] {why}", session.alias)));
                let reply = match self.ledger.get(&row.id) {
                    _ if !row.is_task => None,
                    _ if self.in_hand.contains_key(&row.id) => continue,
                    Some(Progress::Sent) => None,
                    Some(Progress::Answered { ok, text }) => Some((ok, text)),
                    Some(Progress::Begun) => refusal(
                        "the node stopped while it was at work on this; send it again if it is still wanted",
                    ),
                    // A hub's retry is a new row, and the reply to the first answers both.
                    None if rows.iter().any(|other| other.task_id == row.task_id && self.is_begun(other)) => {
                        None
                    }
                    None if row.expires_at.is_some_and(|expiry| expiry < now) => {
                        refusal("this came after its sender had given up, so nothing was done")
                    }
                    None => {
                        if takes_new {
                            self.begin(session, row).await?;
                        }
                        continue;
                    }
                };
                if let Some((ok, text)) = reply
                    && !self.reply(session, row, ok, &text).await?
                {
                    continue;
                }
                match session
                    .hub
                    .call("ack_inbox", json!({ "alias": session.alias, "message_id": row.id }))
                    .await
                {
                    Err(HubError::Refused(..)) => {}
                    acked => has_acked = acked.map(|_| true)?,
                }
            }
            if rows.len() < INBOX_PAGE || !has_acked {
                return Ok(());
            }
        }
    }

    /// Whether a row's reply is still to be sent.
    fn is_begun(&self, row: &Row) -> bool {
        self.in_hand.contains_key(&row.id)
            || self.ledger.get(&row.id).is_some_and(|known| known != Progress::Sent)
    }

    async fn begin(&mut self, session: &Session, row: &Row) -> Fallible {
        let message = Message {
            text: row.text.clone(),
            origin: Origin::Remote,
            door: if row.is_from_dashboard { Door::Dashboard } else { Door::Other },
            sender: row.sender.clone(),
            settings: Default::default(),
            task: Some((row.task_id.clone(), session.alias.clone())),
        };
        // Messages wait at the hub, one behind another. Commands are answered while a turn runs.
        let is_talk = message.route().0 == Route::Conversation;
        let takes_turn = is_talk && !(row.is_from_dashboard && row.text.trim_start().starts_with('/'));
        if takes_turn && self.in_hand.values().any(|takes_turn| *takes_turn) {
            return Ok(());
        }
        if is_talk {
            self.ledger.set(&row.id, Some(Progress::Begun)).await?;
        }
        let (inbox, id) = (self.inbox.clone(), row.id.clone());
        self.in_hand.insert(id.clone(), takes_turn);
        self.answers.spawn(async move { (id, inbox.receive(&message).await) });
        Ok(())
    }

    async fn reply(&mut self, session: &Session, row: &Row, ok: bool, text: &str) -> Fallible<bool> {
        let sent = match session.reply(&row.sender, Some(&row.task_id), ok, text).await {
            // A broadcast has no task, and one may expire during a long turn. The sender still gets the reply.
            Err(HubError::Refused(code, status))
                if code == "reply_task_not_found" || status.as_deref() == Some("expired") =>
            {
                session.reply(&row.sender, None, ok, text).await
            }
            sent => sent,
        };
        // It has its reply already, from a try whose answer was lost.
        let is_closed = matches!(&sent, Err(HubError::Refused(code, _)) if code == "reply_task_terminal");
        let is_sent = is_closed || self.was_taken(sent)?;
        if is_sent {
            self.ledger.set(&row.id, Some(Progress::Sent)).await?;
        }
        Ok(is_sent)
    }

    /// The reply that made a loop has closed its task, so its reports answer no task.
    pub(super) async fn send_reports(&mut self, session: &Session, finished: Finished) -> Fallible {
        let store = self.inbox.desk.store.clone();
        let revisions =
            store.revisions(&Query { finished, has_asker: true, ..Query::of(&self.inbox.desk.node) }).await?;
        let mut reported = BTreeMap::new();
        'goals: for (id, mut revision) in revisions {
            while self.reported.get(&id) != Some(&revision) {
                let stored = store.load(&id).await?;
                revision = stored.revision;
                let Some((asker, true)) = reports::asker(&stored) else { break };
                let waiting = reports::undelivered(&*store, &stored, &session.alias).await?;
                for report in &waiting {
                    if !self.was_taken(session.reply(asker, None, !report.is_failure, &report.text).await)? {
                        continue 'goals;
                    }
                    reports::acknowledge(&*store, report).await?;
                }
                if waiting.is_empty() {
                    break;
                }
            }
            reported.insert(id, revision);
        }
        self.reported = reported;
        Ok(())
    }
}
