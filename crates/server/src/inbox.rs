//! Messages to a running node: scheduled at once, or given to its conversation.

use goal_core::schedule::Schedule;
use goal_core::text::one_line;
use goal_core::{Goal, Origin, Recurrence, Refusal, Route};
use goal_sched::describe::Tone;
use goal_sched::{Desk, ItemKind, Letter, NodeHandle};
use goal_store::{Config, Extra, StoreError, millisecond_time};
use serde::{Deserialize, Serialize};
use serde_json::Map;

/// Agent Network's own CLI looks for these words in the reply to `/aloop`.
pub(crate) const LOOP_MADE: &str = "已创建 loop 目标";
const LOOP_REFUSED: &str = "/aloop 创建失败：";

/// Takes a node's messages.
#[derive(Clone)]
pub struct Inbox {
    /// The node's goals.
    pub desk: Desk,
    /// The running node.
    pub node: NodeHandle,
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

/// Where a message was typed. It follows from how the message arrived; nothing in one can claim it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Door {
    Terminal,
    Dashboard,
    Other,
}

#[derive(Debug, Clone)]
pub(crate) struct Message {
    pub(crate) text: String,
    pub(crate) origin: Origin,
    pub(crate) door: Door,
    /// Only a name, to report to.
    pub(crate) sender: String,
    pub(crate) settings: Config,
    /// The hub's task, and the name that the node has there.
    pub(crate) task: Option<(String, String)>,
}

impl Message {
    /// The fields that say where a goal's reports go. The owner has the conversation and the history.
    fn asker(&self) -> Map<String, serde_json::Value> {
        let task = self.task.iter().map(|(task, _)| ("parent_task_id", task));
        let fields = task.chain([("report_to", &self.sender)]).filter(|_| self.origin != Origin::Owner);
        fields.map(|(name, value)| (name.into(), value.as_str().into())).collect()
    }

    pub(crate) fn route(&self) -> (Route<'_>, Option<&'static str>) {
        let (route, notice) = Route::of(&self.text, self.door != Door::Other);
        (route, notice.filter(|_| self.door != Door::Terminal))
    }
}

impl Inbox {
    /// Answers a message from elsewhere, and shows it in the conversation if it goes there. `None` if the
    /// node stopped before the message had its turn.
    pub(crate) async fn receive(&self, message: &Message) -> Option<Reply> {
        if message.route().0 == Route::Conversation && message.origin != Origin::Agent {
            self.node.feed.post(ItemKind::Person(one_line(&message.sender, 40)), &message.text);
        }
        self.answer(message).await
    }

    pub(crate) async fn answer(&self, message: &Message) -> Option<Reply> {
        let (route, notice) = message.route();
        let name = message.task.as_ref().map_or(&self.desk.node.name, |(_, alias)| alias);
        let tell = |tone, words: &str| {
            (message.origin == Origin::Owner).then(|| self.node.feed.post(ItemKind::Note(tone), words))
        };
        notice.map(|notice| tell(Tone::Doubtful, notice));
        let answer = match route {
            Route::Schedule(line) => {
                self.schedule(message, line).await.map_err(|why| format!("{LOOP_REFUSED}{why}"))
            }
            Route::Conversation if message.origin == Origin::Agent => {
                Err("a turn or a check may not start another turn".into())
            }
            Route::Conversation if message.text.trim().is_empty() => Err("the message is empty".into()),
            Route::Conversation => {
                let Message { text, origin, door, settings, .. } = message.clone();
                self.node
                    .send(Letter {
                        is_chat: door != Door::Other,
                        settings,
                        fields: message.asker(),
                        ..Letter::new(text, origin)
                    })
                    .await?
                    .map_err(|failure| failure.message)
            }
        };
        let (ok, mut text) = (answer.is_ok(), answer.unwrap_or_else(|why| why));
        if route != Route::Conversation {
            tell(if ok { Tone::Plain } else { Tone::Bad }, &text);
        }
        if route != Route::Conversation || message.task.is_some() {
            text = format!("[{name}] {text}");
        }
        Some(Reply {
            ok,
            text: notice.map(|notice| format!("{notice}\n\n")).unwrap_or_default() + &text,
            reports: Vec::new(),
        })
    }

    async fn schedule(
        &self,
        message: &Message,
        line: &str,
    ) -> Result<String, Box<dyn std::error::Error + Send + Sync>> {
        let (desk, task) = (&self.desk, message.task.as_ref().map(|(task, _)| task));
        let setup = desk.with(&message.settings).setup().await?;
        // A task's goal has an id that follows from the task's, so that a redelivery finds it.
        let id = task.map_or_else(
            || uuid::Uuid::new_v4().to_string(),
            |task| goal_sched::derived_id(&desk.node.name, task),
        );
        let goal = match desk.store.load(&id).await {
            Err(StoreError::NoGoal(_)) => {
                let (schedule, text) = Schedule::split(line, setup.settings.zone(), desk.now())?;
                let spec = setup.scheduled(text, Recurrence::new(schedule));
                message.origin.may_create(&spec, &setup.template)?;

                desk.admit(
                    message.origin,
                    Goal::new(id, spec, desk.now()).map_err(Refusal::from)?,
                    Extra { fields: message.asker(), flags: message.settings.clone(), ..Extra::default() },
                    None,
                )
                .await?
                .goal
            }
            known => known?.goal,
        };
        // The goal is stored; the node reports a folder that cannot be written.
        let _ = desk.sync().await;
        Ok(format!(
            "{LOOP_MADE} {}\nRuns: {}\nNext wake: {}\nText: {}\nFile: {}",
            goal.short_id(),
            goal.spec().recurrence().map(ToString::to_string).unwrap_or_default(),
            goal.next_wake_at().map(millisecond_time).unwrap_or_default(),
            one_line(&goal.spec().objective, 200),
            setup.goals_path(&desk.node).display(),
        ))
    }
}
