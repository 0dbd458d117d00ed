//! Messages to a running node: scheduled at once, or queued for its conversation.

use goal_core::schedule::Schedule;
use goal_core::text::one_line;
use goal_core::{Origin, Recurrence, Route};
use goal_sched::{Desk, Letter};
use goal_store::{Finished, Query, StoreError, Stored, millisecond_time};
use serde::{Deserialize, Serialize};
use serde_json::Map;
use tokio::sync::{mpsc, oneshot};

/// How far back a goal's history is read for undelivered reports. Earlier entries are only counted.
const ENTRIES_A_GOAL: usize = 100;

/// Takes a node's messages.
#[derive(Clone)]
pub struct Inbox {
    /// The node.
    pub desk: Desk,
    /// Leads to its conversation.
    pub letters: mpsc::Sender<Letter>,
}

/// The node's answer to a message.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reply {
    /// Whether the message got what it asked for.
    pub ok: bool,
    /// The answer.
    pub text: String,
    /// Wake reports that were waiting for this sender.
    pub reports: Vec<String>,
}

impl Inbox {
    /// Answers a message. `origin` and `from_dashboard` follow from how it arrived; `sender` is only a
    /// name to report to.
    pub async fn receive(&self, origin: Origin, from_dashboard: bool, sender: &str, text: &str) -> Reply {
        let name = &self.desk.node.name;
        let (route, notice) = Route::of(text, from_dashboard);
        let answer = match route {
            // Agent Network's own CLI looks for the Chinese words.
            Route::Schedule(line) => self
                .schedule(origin, sender, line)
                .await
                .map_err(|why| format!("[{name}] /aloop 创建失败：{why}")),
            Route::Conversation if origin == Origin::Agent => {
                Err("a turn or a check may not start another turn".into())
            }
            Route::Conversation => self.converse(text).await,
        };
        let (ok, text) = (answer.is_ok(), answer.unwrap_or_else(|why| why));
        Reply {
            ok,
            text: notice.map(|notice| format!("{notice}\n\n")).unwrap_or_default() + &text,
            reports: Vec::new(),
        }
    }

    async fn schedule(&self, origin: Origin, sender: &str, line: &str) -> Result<String, String> {
        let (desk, node) = (&self.desk, &self.desk.node);
        let setup = desk.setup().await.map_err(|error| error.to_string())?;
        let (schedule, task) =
            Schedule::split(line, setup.settings.zone(), desk.now()).map_err(|error| error.to_string())?;
        let (spec, asker) = (
            setup.scheduled(task, Recurrence::new(schedule.clone())),
            Map::from_iter([("report_to".into(), sender.into())]),
        );
        let goal = desk.create(origin, spec, asker).await.map_err(|error| error.to_string())?.goal;
        // The goal is stored; the node reports a folder that cannot be written.
        let _ = desk.sync().await;
        Ok(format!(
            "[{}] 已创建 loop 目标 {}\nRuns: {schedule}\nNext wake: {}\nText: {}\nFile: {}",
            node.name,
            goal.short_id(),
            goal.next_wake_at().map(millisecond_time).unwrap_or_default(),
            one_line(&goal.spec().objective, 200),
            setup.goals_path(node).display(),
        ))
    }

    async fn converse(&self, text: &str) -> Result<String, String> {
        if text.trim().is_empty() {
            return Err("the message is empty".into());
        }
        let ((reply, answer), stopped) = (oneshot::channel(), "the node stopped before it could answer");
        self.letters.send(Letter { text: text.into(), reply }).await.map_err(|_| stopped)?;
        answer.await.map_err(|_| stopped)?.map_err(|failure| failure.message)
    }

    /// The reports that are waiting for a sender, and the goals to [acknowledge](Inbox::acknowledge)
    /// once they have reached it. Until then they are kept, and offered again.
    pub(crate) async fn reports(&self, sender: &str) -> Result<(Vec<String>, Vec<Stored>), StoreError> {
        let (store, node) = (&self.desk.store, &self.desk.node);
        let mut goals = store.list(&Query { finished: Finished::Newest(50), ..Query::of(node) }).await?;
        goals.retain(|stored| stored.extra.fields.get("report_to").is_some_and(|asker| asker == sender));
        let (mut reports, mut reported) = (Vec::new(), Vec::new());
        for mut stored in goals {
            let (total, log) = store.log(stored.goal.id(), ENTRIES_A_GOAL).await?;
            let new = total.saturating_sub(stored.extra.delivered) as usize;
            let report = |line: &goal_store::LogLine| {
                let kind = match line.status.as_str() {
                    "report" => "进度汇报",
                    "complete" => "已完成",
                    "error" | "auto-paused" => "执行失败",
                    _ => return None,
                };
                Some(format!(
                    "[{}] /aloop {} {kind} {}\n{}",
                    node.name,
                    stored.goal.short_id(),
                    millisecond_time(line.ts),
                    line.summary
                ))
            };
            let earlier = new.checked_sub(log.len()).filter(|earlier| *earlier > 0).map(|earlier| {
                format!("{earlier} earlier entries are in `anet goal wake-log {}`", stored.goal.short_id())
            });
            let shown = log[log.len().saturating_sub(new)..].iter().filter_map(report);
            let latest: Vec<_> = earlier.into_iter().chain(shown).collect();
            if !latest.is_empty() {
                reports.extend(latest);
                stored.extra.delivered = total;
                reported.push(stored);
            }
        }
        Ok((reports, reported))
    }

    pub(crate) async fn acknowledge(&self, goals: &[Stored]) -> Result<(), StoreError> {
        for stored in goals {
            self.desk.store.annotate(stored.goal.id(), &stored.extra, false).await?;
        }
        Ok(())
    }
}
