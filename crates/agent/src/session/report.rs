//! What a protocol makes of one turn: events for the observer, messages for the agent, an outcome.

use std::collections::{HashMap, VecDeque};
use std::pin::Pin;
use std::time::Duration;

use goal_core::permission::{Denial, ToolUse};
use goal_core::{Conversation, Failure, FailureClass, Usage, text};
use serde_json::Value;
use tokio::time::Instant;

use super::Feed;
use super::retry::{Patience, Retries, lifting_after};
use crate::{AgentEvent, Observer, Role, TurnError};

/// Bounds what an agent that never finishes its tools can make us remember.
pub(crate) const MAX_OPEN_TOOLS: usize = 256;
const MAX_KEPT_INPUT: usize = 32 * 1024;
/// A message that was too large to read may be one that the agent now waits on.
const SILENCE_AFTER_LOSS: Duration = Duration::from_secs(120);

/// A permission request, with the message that gives each answer.
pub(crate) struct Ask {
    pub(crate) call: String,
    pub(crate) tool: ToolUse,
    pub(crate) yes: Value,
    pub(crate) no: Value,
    /// For when the turn ends first.
    pub(crate) withdrawn: Value,
}

pub(super) type Decision<'a> = Pin<Box<dyn Future<Output = bool> + Send + 'a>>;

struct OpenTool {
    tool: ToolUse,
    allowed: Option<bool>,
}

pub(crate) struct Report<'a> {
    observer: &'a dyn Observer,
    role: Role,
    pub(super) outbox: Vec<Value>,
    pub(super) asks: VecDeque<Ask>,
    pub(super) feed: Option<Feed>,
    /// Fails the turn unless the model is heard from first.
    pub(super) deadline: Option<(Instant, Failure)>,
    pub(super) conversation: Option<Conversation>,
    pub(super) model_was_heard: bool,
    outcome: Option<Result<String, TurnError>>,
    cause: Option<Failure>,
    retries: Retries,
    tools: HashMap<String, OpenTool>,
    has_refused: bool,
    spent: Usage,
    is_in_mid_line: bool,
}

impl<'a> Report<'a> {
    pub(crate) fn new(observer: &'a dyn Observer, role: Role, conversation: Option<Conversation>) -> Self {
        Report {
            observer,
            role,
            outbox: Vec::new(),
            asks: VecDeque::new(),
            feed: None,
            deadline: None,
            conversation,
            model_was_heard: false,
            outcome: None,
            cause: None,
            retries: Retries::default(),
            tools: HashMap::new(),
            has_refused: false,
            spent: Usage::default(),
            is_in_mid_line: false,
        }
    }

    pub(crate) fn send(&mut self, message: Value) {
        self.outbox.push(message);
    }

    pub(crate) fn follow(&mut self, feed: Feed) {
        self.feed = Some(feed);
    }

    pub(crate) fn notice(&self, notice: &str) {
        self.observer.event(AgentEvent::Notice(notice));
    }

    /// Empty until the agent has named it.
    pub(crate) fn conversation_id(&self) -> &str {
        self.conversation.as_ref().map_or("", |conversation| &conversation.id)
    }

    pub(crate) fn name_conversation(&mut self, id: &str) {
        if !id.is_empty() && id != self.conversation_id() {
            self.conversation = Some(Conversation { id: id.to_owned(), ..Default::default() });
            self.announce_conversation();
        }
    }

    fn announce_conversation(&self) {
        if let Some(conversation) = self.conversation.clone().filter(|_| self.role != Role::Judge) {
            self.observer.event(AgentEvent::Conversation(conversation));
        }
    }

    /// The model answered, so whatever was being retried has worked.
    pub(crate) fn model_heard(&mut self) {
        self.model_was_heard = true;
        (self.retries, self.deadline) = (Retries::default(), None);
    }

    pub(crate) fn say(&mut self, piece: &str) {
        self.model_heard();
        if !piece.is_empty() {
            self.is_in_mid_line = !piece.ends_with('\n');
            self.observer.event(AgentEvent::Text(piece));
        }
    }

    pub(crate) fn end_message(&mut self) {
        if std::mem::take(&mut self.is_in_mid_line) {
            self.observer.event(AgentEvent::Text("\n"));
        }
    }

    pub(crate) fn tool(&self, call: &str) -> Option<&ToolUse> {
        self.tools.get(call).map(|open| &open.tool)
    }

    /// The open call that is this use of a tool, and has not been asked about.
    pub(crate) fn call_of(&self, tool: &ToolUse) -> Option<&str> {
        let is_it = |open: &OpenTool| open.tool.name == tool.name && open.allowed.is_none();
        self.tools.iter().find(|(_, open)| is_it(open)).map(|(call, _)| call.as_str())
    }

    /// Does nothing for a call that has started already.
    pub(crate) fn tool_started(&mut self, call: &str, mut tool: ToolUse) {
        self.model_heard();
        if self.tools.contains_key(call) {
            return;
        }
        if self.tools.len() >= MAX_OPEN_TOOLS {
            self.tools.clear();
        }
        self.end_message();
        tool.input = text::ends(&tool.input, MAX_KEPT_INPUT).into_owned();
        self.observer.event(AgentEvent::ToolStarted(&tool));
        self.tools.insert(call.to_owned(), OpenTool { tool, allowed: None });
    }

    pub(crate) fn tool_finished(&mut self, call: &str, output: &str, failed: bool) {
        // Agents report a tool that was interrupted as one that ended well.
        let failed = failed || matches!(self.outcome, Some(Err(_)));
        if let Some(OpenTool { tool, allowed: None | Some(true) }) = self.tools.remove(call) {
            self.observer.event(AgentEvent::ToolFinished { tool: &tool, output, failed });
        }
    }

    /// The agent's own settings refused a call, so it did not run.
    pub(crate) fn tool_denied(&mut self, call: &str, remedy: &str) {
        if let Some(OpenTool { tool, allowed: None | Some(true) }) = self.tools.remove(call) {
            self.denied(tool.to_string(), remedy);
        }
    }

    pub(crate) fn denied(&self, what: String, remedy: &str) {
        self.observer.event(AgentEvent::Denied(Denial { what, remedy: remedy.to_owned() }));
    }

    pub(crate) fn was_asked(&self, call: &str) -> bool {
        self.tools.get(call).is_some_and(|open| open.allowed.is_some())
    }

    pub(crate) fn has_refused(&self) -> bool {
        self.has_refused
    }

    pub(crate) fn ask(&mut self, ask: Ask) {
        self.model_heard();
        // opencode asks twice about a command that leaves the project.
        let is_repeat = |open: &OpenTool| open.allowed == Some(true) && open.tool == ask.tool;
        if self.tools.get(&ask.call).is_some_and(is_repeat) {
            self.send(ask.yes);
        } else if self.asks.len() >= MAX_OPEN_TOOLS {
            self.send(ask.no);
        } else {
            self.asks.push_back(ask);
        }
    }

    /// The answer to the oldest request, which may take minutes.
    pub(super) fn decide(&self) -> Option<Decision<'a>> {
        let (tool, observer, role) = (self.asks.front()?.tool.clone(), self.observer, self.role);
        Some(Box::pin(async move { role != Role::Judge && observer.permit(&tool).await }))
    }

    /// Answers the oldest request.
    pub(super) fn answer(&mut self, allowed: bool) {
        let Some(ask) = self.asks.pop_front() else { return };
        if let Some(open) = self.tools.get_mut(&ask.call) {
            open.allowed = Some(allowed);
        }
        self.has_refused |= !allowed;
        self.send(if allowed { ask.yes } else { ask.no });
    }

    /// What this turn has reported so far.
    pub(crate) fn spent(&self) -> Usage {
        self.spent
    }

    /// For usage that the agent shows once, request by request.
    pub(crate) fn spend(&mut self, more: Usage) {
        let is_new_figure = more.cost_usd.is_some() && self.spent.cost_usd.is_none();
        if more.tokens() > Some(0) || more.cost_usd > Some(1e-12) || is_new_figure {
            self.spent += more;
            self.observer.event(AgentEvent::Spent(more));
        }
    }

    /// For the turn's total so far. Several sources may give one: only what is new is reported.
    pub(crate) fn spend_up_to(&mut self, turn_total: Usage) {
        self.spend(turn_total.since(&self.spent));
    }

    /// For the conversation's total, which goes on across processes.
    pub(crate) fn spend_up_to_lifetime(&mut self, total: Usage) {
        self.spend(total.since(&self.counted()));
        self.set_counted(total);
    }

    pub(crate) fn counted(&self) -> Usage {
        self.conversation.as_ref().map(|conversation| conversation.counted).unwrap_or_default()
    }

    pub(crate) fn set_counted(&mut self, total: Usage) {
        if let Some(conversation) = self.conversation.as_mut().filter(|known| known.counted != total) {
            conversation.counted = total;
            self.announce_conversation();
        }
    }

    /// The agent is about to try a model request again, after `wait` if it says.
    pub(crate) fn retrying(&mut self, failure: Failure, wait: Option<Duration>) {
        self.notice_retry(&failure.message);
        match self.retries.one_more(failure.class, wait) {
            Patience::Wait => {}
            Patience::Until(deadline) => self.deadline = Some((deadline, failure)),
            Patience::RunOut => self.fail(lifting_after(failure, wait)),
        }
    }

    pub(crate) fn notice_retry(&self, reason: &str) {
        self.notice(&format!("the agent is retrying: {}\n", text::one_line(reason, 200)));
    }

    pub(super) fn message_lost(&mut self) {
        self.notice("skipped a message from the agent that is too large to read\n");
        let failure = Failure::other("the agent sent a message that is too large to read, and then nothing");
        self.deadline = Some((Instant::now() + SILENCE_AFTER_LOSS, failure));
    }

    /// Keeps a classed error, for when the turn fails with one that has no class.
    pub(crate) fn explain(&mut self, cause: Failure) {
        self.cause = Some(cause);
    }

    pub(crate) fn fail(&mut self, failure: Failure) {
        self.end(Err(failure.into()));
    }

    /// The first outcome stands.
    pub(crate) fn end(&mut self, outcome: Result<String, TurnError>) {
        self.outcome.get_or_insert(outcome);
    }

    pub(super) fn outcome(&self) -> Option<&Result<String, TurnError>> {
        self.outcome.as_ref()
    }

    /// `unfinished` is why there is no outcome, if there is none.
    pub(super) fn conclude(&mut self, unfinished: Option<Failure>) -> Result<String, TurnError> {
        self.end_message();
        let unfinished = || Err(unfinished.map_or(TurnError::Cancelled, TurnError::Failed));
        self.outcome.take().unwrap_or_else(unfinished).map_err(|error| match (error, self.cause.take()) {
            (TurnError::Failed(Failure { class: FailureClass::Other, .. }), Some(cause)) => cause.into(),
            (error, _) => error,
        })
    }
}
