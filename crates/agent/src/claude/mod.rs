//! Claude Code, with stream-json in both directions.

pub(crate) mod failure;
pub(crate) mod meter;

use std::time::Duration;

use async_trait::async_trait;
use goal_core::permission::{PermissionMode, ToolKind, ToolUse};
use goal_core::{Conversation, Failure};
use goal_process::Launch;
use serde_json::{Value, json};

use self::failure::Trouble;
use self::meter::Meter;
use crate::json::Loose;
use crate::program::Program;
use crate::session::{self, Ask, Protocol, Report};
use crate::{Capabilities, Context, Driver, Role, ToolServer, Turn, tool};

pub(crate) const DRIVER: Driver = Driver {
    name: "claude",
    title: "Claude Code",
    install: "npm install -g @anthropic-ai/claude-code",
    login: "claude auth login",
    key_variables: &["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"],
    small_model: Some("haiku"),
    capabilities: Capabilities::ALL,
    open: session::open::<Claude>,
};

/// These wait for a person, or start turns that nobody watches.
const UNATTENDED_TOOLS: &str = "AskUserQuestion,EnterPlanMode,ExitPlanMode,ScheduleWakeup,CronCreate";
const REFUSAL: &str = "This is not allowed for this goal. Do not work around the refusal; go on without it, \
    or say that you are blocked.";

pub(crate) struct Claude {
    meter: Meter,
    trouble: Trouble,
    /// The id of the prompt that has no result yet.
    prompt: Option<String>,
}

#[async_trait]
impl Protocol for Claude {
    async fn prepare(
        program: &Program,
        context: &Context,
        resumed: Option<&Conversation>,
    ) -> Result<(Launch, Self), Failure> {
        let launch = program
            .launch(context)
            .args(["-p", "--verbose", "--input-format", "stream-json", "--output-format", "stream-json"])
            .args(["--permission-prompt-tool", "stdio"])
            // Otherwise a long `retry-after` fails the turn without saying how long it was.
            .env("CLAUDE_CODE_RETRY_WATCHDOG", "1")
            .args(context.model_arguments())
            .args(context.tool_server().into_iter().flat_map(server_arguments))
            .args(resumed.iter().flat_map(|conversation| ["--resume", &conversation.id]));
        let launch = match context.role {
            // Claude refuses its own bypass mode to root, so there the host says yes each time.
            Role::Worker(mode) => launch
                .args([
                    "--permission-mode",
                    if mode == PermissionMode::Default { "default" } else { "acceptEdits" },
                ])
                .args(["--disallowedTools", UNATTENDED_TOOLS])
                .args(["--settings", r#"{"permissions":{"ask":["Edit","Write","NotebookEdit"]}}"#]),
            Role::Judge => launch
                .args(["--tools", "", "--strict-mcp-config", "--no-session-persistence"])
                .args(["--disable-slash-commands", "--settings", r#"{"disableAllHooks":true}"#])
                .env("CLAUDE_CODE_SAFE_MODE", "1"),
        };
        let meter = Meter::new(resumed.is_some());
        Ok((launch, Claude { meter, trouble: Trouble::default(), prompt: None }))
    }

    fn begin(&mut self, turn: &Turn<'_>, report: &mut Report<'_>) {
        self.trouble = Trouble::default();
        self.meter.begin(report);
        let id = self.prompt.insert(uuid::Uuid::new_v4().to_string());
        report.send(json!({"type": "user", "uuid": id, "message": {"role": "user", "content": turn.prompt}}));
    }

    fn read(&mut self, event: &Value, report: &mut Report<'_>) {
        match (event["type"].text(), event["subtype"].text()) {
            ("system", "init") => report.name_conversation(event["session_id"].text()),
            ("system", "api_retry") => {
                let wait = event["retry_delay_ms"].as_f64().map(|ms| Duration::from_millis(ms as u64));
                report.retrying(self.trouble.of_retry(event), wait);
            }
            ("system", "permission_denied") => {
                report.tool_denied(event["tool_use_id"].text(), "a change to Claude Code's own settings");
            }
            ("rate_limit_event", _) => self.trouble.note_limit(&event["rate_limit_info"]),
            ("assistant", _) if event["error"].is_string() => self.trouble.note_error(event),
            ("assistant", _) => self.read_model_message(event, report),
            ("user", _) => {
                for block in event["message"]["content"].items() {
                    let (call, output) = (block["tool_use_id"].text(), block["content"].content());
                    report.tool_finished(call, &output, block["is_error"] == true);
                }
            }
            ("control_request", _) => read_request(event, report),
            ("control_response", _) => self.meter.read_answer(&event["response"], report),
            ("result", _) => self.read_result(event, report),
            _ => {}
        }
    }

    fn interrupt(&mut self, report: &mut Report<'_>) {
        report.send(control_request("interrupt", json!({"subtype": "interrupt"})));
    }

    fn is_busy(&self) -> bool {
        self.prompt.is_some()
    }
}

impl Claude {
    fn read_model_message(&mut self, event: &Value, report: &mut Report<'_>) {
        report.model_heard();
        self.meter.read_message(&event["message"], report);
        for block in event["message"]["content"].items() {
            match block["type"].text() {
                "text" if event["parent_tool_use_id"].is_null() => {
                    report.say(block["text"].text());
                    report.end_message();
                }
                "tool_use" => {
                    report.tool_started(block["id"].text(), describe(block["name"].text(), &block["input"]));
                    self.meter.poll(report);
                }
                _ => {}
            }
        }
    }

    fn read_result(&mut self, result: &Value, report: &mut Report<'_>) {
        if result["startup_failure_reason"].is_null() {
            report.name_conversation(result["session_id"].text());
            self.meter.read_result(result, report);
        }
        // A background task that ends between two prompts gets a turn, and a result, of its own.
        let took_prompt =
            result["user_message_uuids"].items().iter().any(|id| id.as_str() == self.prompt.as_deref());
        if result["origin"]["kind"] == "task-notification" && !took_prompt {
            return;
        }
        self.prompt = None;
        report.end(self.trouble.outcome(result));
    }
}

fn server_arguments(server: &ToolServer) -> [String; 2] {
    let mut entry = server.entry();
    // The first request then waits for the server, and shows its tools without a search.
    entry["alwaysLoad"] = json!(true);
    ["--mcp-config".into(), json!({"mcpServers": {&server.name: entry}}).to_string()]
}

fn read_request(event: &Value, report: &mut Report<'_>) {
    let (id, request) = (&event["request_id"], &event["request"]);
    let respond = |response| json!({"type": "control_response", "response": response});
    if request["subtype"] != "can_use_tool" {
        return report.send(respond(json!({"subtype": "error", "request_id": id, "error": "not supported"})));
    }
    let decide = |decision| respond(json!({"subtype": "success", "request_id": id, "response": decision}));
    let no = decide(json!({"behavior": "deny", "message": REFUSAL}));
    let name = request["tool_name"].text();
    if UNATTENDED_TOOLS.split(',').any(|tool| tool == name) {
        return report.send(no);
    }
    report.ask(Ask {
        call: request["tool_use_id"].text().to_owned(),
        tool: describe(name, &request["input"]),
        yes: decide(json!({"behavior": "allow", "updatedInput": request["input"]})),
        withdrawn: no.clone(),
        no,
    });
}

fn control_request(id: &str, request: Value) -> Value {
    json!({"type": "control_request", "request_id": id, "request": request})
}

fn describe(name: &str, input: &Value) -> ToolUse {
    let kind = match name {
        "Bash" | "PowerShell" | "Monitor" => ToolKind::Execute,
        "Read" => ToolKind::Read,
        "Edit" | "MultiEdit" | "Write" | "NotebookEdit" => ToolKind::Edit,
        "Glob" | "Grep" => ToolKind::Search,
        "WebFetch" | "WebSearch" => ToolKind::Fetch,
        "Agent" | "ListAgents" | "SendMessage" | "Workflow" | "Skill" | "ToolSearch" | "TodoWrite"
        | "ReportFindings" => ToolKind::Delegate,
        _ if name.starts_with("Task") => ToolKind::Delegate,
        _ => ToolKind::Other,
    };
    tool::described(kind, name, input)
}
