//! xAI's Grok Build.

use goal_core::permission::{ToolKind, ToolUse};
use goal_core::{Failure, FailureClass};
use goal_process::Launch;
use serde_json::Value;
use tempfile::TempDir;

use super::call::Call;
use super::{Acp, Dialect, dialect};
use crate::claude::meter::message_tokens;
use crate::json::Loose;
use crate::program::Program;
use crate::session::{self, Report};
use crate::tool::Project;
use crate::{Capabilities, Context, Driver, Role, scratch, tool};

pub(crate) const DRIVER: Driver = Driver {
    name: "grok",
    title: "Grok Build",
    install: "npm install -g @xai-official/grok",
    login: "grok login",
    key_variables: &["XAI_API_KEY"],
    small_model: None,
    // It has a cost only for some kinds of login.
    capabilities: Capabilities { cost: false, ..Capabilities::ALL },
    open: session::open::<Acp<Grok>>,
};

/// These wait for a person, or start turns that nobody watches.
const WORKER_TOOLS: &str = "disallowedTools: [ask_user_question, enter_plan_mode, exit_plan_mode, \
    scheduler_create, scheduler_delete, scheduler_list]";
/// An empty list would mean every tool.
const JUDGE_TOOLS: &str = "tools: [todo_write]\ndisallowedTools: [todo_write, search_tool, use_tool]";

pub(crate) struct Grok {
    _profile: TempDir,
    /// Our MCP server while it connects. Grok itself holds a prompt for only two seconds.
    awaited: Option<String>,
}

impl Dialect for Grok {
    async fn prepare(program: &Program, context: &Context) -> Result<(Launch, Self), Failure> {
        let tools = if context.role == Role::Judge { JUDGE_TOOLS } else { WORKER_TOOLS };
        let profile = format!("---\nname: anet\ndescription: Runs unattended\n{tools}\n---\n");
        let (folder, profile) = scratch::file("anet.md", &profile)?;
        let mut launch = program
            .launch(context)
            // A shared leader process would run the tools out of our reach.
            .args(["--permission-mode", "default", "agent", "--no-leader", "--agent-profile"])
            .args([profile])
            .args(context.model_arguments())
            .args(["stdio"])
            // Each of these is a model request that nothing reports.
            .env("GROK_TURN_SUMMARY", "0")
            .env("GROK_TITLE_REFRESH", "0");
        if context.role == Role::Judge {
            // Its own hooks and servers have no switch, but those that it borrows do.
            for borrowed in ["CLAUDE_HOOKS", "CLAUDE_MCPS", "CURSOR_HOOKS", "CURSOR_MCPS", "MANAGED_MCPS"] {
                launch = launch.env(format!("GROK_{borrowed}_ENABLED"), "0");
            }
        }
        let awaited = context.tool_server().map(|server| server.name.clone());
        Ok((launch, Grok { _profile: folder, awaited }))
    }

    fn read_status(&mut self, method: &str, params: &Value) {
        self.awaited.take_if(|name| match method {
            "_x.ai/mcp/server_status" => params["name"] == *name && params["status"] == "ready",
            // Every server has connected or failed.
            _ => method == "_x.ai/mcp_initialized",
        });
    }

    fn is_ready(&self) -> bool {
        self.awaited.is_none()
    }

    fn read_notification(&mut self, _: &str, params: &Value, report: &mut Report<'_>) {
        let update = &params["update"];
        let is_own = params["sessionId"] == report.conversation_id();
        match update["sessionUpdate"].text() {
            "response_completed" => {
                report.model_heard();
                report.spend(message_tokens(&update["usage"]));
            }
            "agent_thought_chunk" | "tool_call_delta_chunk" => report.model_heard(),
            "retry_state" if is_own && update["type"] == "retrying" => report.retrying(failure(update), None),
            "retry_state" if is_own => report.explain(failure(update)),
            _ => {}
        }
    }

    fn describe(&self, call: &Call, project: &Project) -> ToolUse {
        let mut tool = call.describe(project);
        match (call.name.as_str(), call.input["tool_name"].text().split_once("__")) {
            ("use_tool", Some((server, name))) => return tool::mcp(server, name, &call.input["tool_input"]),
            (
                "spawn_subagent"
                | "get_command_or_subagent_output"
                | "todo_write"
                | "search_tool"
                | "workflow",
                _,
            ) => {
                tool.kind = ToolKind::Delegate;
            }
            _ => {}
        }
        tool
    }

    fn count(&mut self, result: &Value, report: &mut Report<'_>) {
        report.spend_up_to(dialect::turn_tokens(&result["_meta"]["usage"]));
    }
}

fn failure(retry: &Value) -> Failure {
    let message = retry.first_text(&["message", "reason"]).unwrap_or_default();
    let status = message.strip_prefix("API error (status ").and_then(|rest| rest.get(..3)?.parse().ok());
    let class = match (retry["error_type"].text(), status) {
        ("auth", _) => FailureClass::Auth,
        ("context_length", _) => FailureClass::LostConversation,
        ("rate_limited", _) => FailureClass::Limit { resets_at: None },
        (_, Some(status)) => FailureClass::of_http_status(status),
        _ if retry["type"] == "failed" => FailureClass::Other,
        _ => FailureClass::Outage,
    };
    Failure::new(class, message.lines().next().unwrap_or_default())
}
