//! One turn's `session/update` notifications and permission requests.

use std::collections::HashMap;

use agent_client_protocol::v1::schema::{
    ContentBlock, ContentChunk, MessageId, PermissionOptionKind, RequestPermissionOutcome,
    RequestPermissionRequest, RequestPermissionResponse, SelectedPermissionOutcome, SessionUpdate,
    ToolCallStatus, ToolCallUpdate,
};
use goal_core::{Failure, ReplyBuffer};
use serde::Deserialize;
use serde_json::Value;

use super::Dialect;
use super::call::Call;
use crate::rpc;
use crate::session::{Ask, MAX_OPEN_TOOLS, Report};
use crate::tool::Project;

pub(super) struct Updates {
    project: Project,
    /// The latest message: a tool call or another message id starts it afresh.
    reply: ReplyBuffer,
    message: Option<MessageId>,
    calls: HashMap<String, Call>,
    is_reply_an_error: bool,
}

impl Updates {
    pub(super) fn new(project: &Project) -> Self {
        Updates {
            project: project.clone(),
            reply: ReplyBuffer::default(),
            message: None,
            calls: HashMap::new(),
            is_reply_an_error: false,
        }
    }

    pub(super) fn take_reply(&mut self) -> Result<String, Failure> {
        let reply = std::mem::take(&mut self.reply).finish();
        if self.is_reply_an_error { Err(Failure::other(reply)) } else { Ok(reply) }
    }

    pub(super) fn read(&mut self, params: &Value, dialect: &impl Dialect, report: &mut Report<'_>) {
        // A subagent may have a session of its own: its tools count, its words do not.
        let is_own = params["sessionId"] == report.conversation_id();
        let update = &params["update"];
        // Codex's adapter sends a failed turn's error as its reply, and marks it only in this way.
        self.is_reply_an_error |= is_own && update["_meta"]["codex"]["threadStatus"]["type"] == "systemError";
        match SessionUpdate::deserialize(update) {
            Ok(SessionUpdate::AgentMessageChunk(chunk)) if is_own => self.read_text(chunk, report),
            Ok(SessionUpdate::UserMessageChunk(_)) if is_own => self.next_message(report),
            Ok(SessionUpdate::ToolCall(call)) => {
                if is_own {
                    self.next_message(report);
                }
                self.read_call(call.into(), dialect, report);
            }
            Ok(SessionUpdate::ToolCallUpdate(update)) if self.calls.contains_key(&*update.tool_call_id.0) => {
                self.read_call(update, dialect, report);
            }
            _ => {}
        }
    }

    pub(super) fn read_request<D: Dialect>(
        &mut self,
        id: &Value,
        params: &Value,
        dialect: &D,
        report: &mut Report<'_>,
    ) {
        let respond = |outcome| rpc::response(id, RequestPermissionResponse::new(outcome));
        let withdrawn = respond(RequestPermissionOutcome::Cancelled);
        let Ok(request) = RequestPermissionRequest::deserialize(params) else {
            return report.send(withdrawn);
        };
        // "Always" would outlive this goal, so an agent that offers nothing else gets no yes.
        let [yes, no] = [PermissionOptionKind::AllowOnce, PermissionOptionKind::RejectOnce].map(|kind| {
            let option = request.options.iter().find(|option| option.kind == kind)?;
            Some(respond(RequestPermissionOutcome::Selected(SelectedPermissionOutcome::new(
                option.option_id.clone(),
            ))))
        });
        let no = no.unwrap_or(withdrawn.clone());
        let project = self.project.clone();
        let call = self.merge(request.tool_call);
        let tool = dialect.describe(call, &project);
        if D::UNATTENDED_TOOLS.contains(&tool.name.as_str()) {
            self.calls.remove(params["toolCall"]["toolCallId"].as_str().unwrap_or_default());
            return report.send(no);
        }
        report.tool_started(&call.id, tool.clone());
        match yes {
            Some(yes) => report.ask(Ask { call: call.id.clone(), tool, yes, no, withdrawn }),
            None => {
                report.tool_denied(
                    &call.id,
                    "the agent's own settings, as it offers no way to allow this once",
                );
                report.send(no);
            }
        }
    }

    fn next_message(&mut self, report: &mut Report<'_>) {
        self.reply = ReplyBuffer::default();
        report.end_message();
    }

    fn read_text(&mut self, chunk: ContentChunk, report: &mut Report<'_>) {
        let ContentBlock::Text(block) = chunk.content else { return };
        // Gemini marks a message that starts again after a broken stream.
        let starts_again = chunk.meta.is_some_and(|meta| meta.get("reset") == Some(&Value::Bool(true)));
        if starts_again || chunk.message_id.as_ref().is_some_and(|id| Some(id) != self.message.as_ref()) {
            self.next_message(report);
            self.message = chunk.message_id;
        }
        self.reply.push(&block.text);
        report.say(&block.text);
    }

    fn merge(&mut self, update: ToolCallUpdate) -> &Call {
        if self.calls.len() > MAX_OPEN_TOOLS {
            self.calls.clear();
        }
        let call = self.calls.entry(update.tool_call_id.to_string()).or_default();
        call.merge(update);
        call
    }

    fn read_call(&mut self, update: ToolCallUpdate, dialect: &impl Dialect, report: &mut Report<'_>) {
        report.model_heard();
        let (id, project) = (update.tool_call_id.to_string(), self.project.clone());
        let call = self.merge(update);
        // A pending call may not have its input yet.
        if call.status != ToolCallStatus::Pending {
            report.tool_started(&id, dialect.describe(call, &project));
        }
        if matches!(call.status, ToolCallStatus::Completed | ToolCallStatus::Failed) {
            report.tool_finished(&id, &call.text, call.has_failed());
            self.calls.remove(&id);
        }
    }
}
