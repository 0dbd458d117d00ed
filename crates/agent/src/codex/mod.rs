//! Codex, through `codex app-server`.

mod failure;
mod item;
mod judge;

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::Duration;

use async_trait::async_trait;
use goal_core::permission::PermissionMode;
use goal_core::{Conversation, Failure, FailureClass, Usage};
use goal_process::Launch;
use serde_json::{Value, json};
use tempfile::TempDir;

use self::failure::Limits;
use self::item::Items;
use crate::json::Loose;
use crate::program::Program;
use crate::rpc::{Caller, Incoming};
use crate::session::{self, Protocol, Report};
use crate::{Capabilities, Context, Driver, Role, ToolServer, Turn, TurnError};

pub(crate) const DRIVER: Driver = Driver {
    name: "codex",
    title: "Codex",
    install: "npm install -g @openai/codex",
    login: "codex login",
    key_variables: &["OPENAI_API_KEY", "CODEX_API_KEY"],
    small_model: Some("gpt-6-luna"),
    capabilities: Capabilities { cost: false, ..Capabilities::ALL },
    open: session::open::<Codex>,
};

const MAX_SUBAGENTS: usize = 4096;

#[derive(Clone, Copy)]
enum Step {
    Initialize,
    ReadConfig,
    Start,
    Resume,
    Turn,
}

pub(crate) struct Codex {
    role: Role,
    folder: PathBuf,
    model: Option<String>,
    tools: Option<ToolServer>,
    caller: Caller<Step>,
    has_thread: bool,
    /// The parameters of a turn that waits for the handshake.
    queued: Value,
    /// The running turn's id, which is empty until the server has named it.
    turn: Option<String>,
    reply: String,
    items: Items,
    limits: Limits,
    subagent_totals: HashMap<String, Usage>,
    _scratch: Option<TempDir>,
}

#[async_trait]
impl Protocol for Codex {
    /// Enough to end its MCP servers. It then idles for two seconds, even after SIGTERM.
    const KILL_AFTER: Option<Duration> = Some(Duration::from_millis(20));

    async fn prepare(
        program: &Program,
        context: &Context,
        _: Option<&Conversation>,
    ) -> Result<(Launch, Self), Failure> {
        let (launch, scratch) = match context.role {
            Role::Judge => judge::without_built_in_tools(program, context).await?,
            Role::Worker(_) => (program.launch(context), None),
        };
        let codex = Codex {
            role: context.role,
            folder: context.folder.clone(),
            model: context.model.clone(),
            tools: context.tool_server().cloned(),
            caller: Caller::default(),
            has_thread: false,
            queued: Value::Null,
            turn: None,
            reply: String::new(),
            items: Items::new(context),
            limits: Limits::default(),
            subagent_totals: HashMap::new(),
            _scratch: scratch,
        };
        Ok((launch.args(["app-server"]), codex))
    }

    fn begin(&mut self, turn: &Turn<'_>, report: &mut Report<'_>) {
        self.queued = json!({"input": [{"type": "text", "text": turn.prompt}], "outputSchema": turn.schema});
        if self.has_thread {
            return self.start_turn(report);
        }
        let client = json!({"name": "anet", "version": env!("CARGO_PKG_VERSION")});
        // The granular approval policy is still marked as experimental.
        let params = json!({"clientInfo": client, "capabilities": {"experimentalApi": true}});
        report.send(self.caller.request(Step::Initialize, "initialize", params));
    }

    fn read(&mut self, message: &Value, report: &mut Report<'_>) {
        match self.caller.sort(message) {
            Incoming::Response(step, Ok(result)) => self.advance(step, result, report),
            Incoming::Response(step, Err(error)) => {
                self.turn = None;
                let is_lost = matches!(step, Step::Resume);
                let class = if is_lost { FailureClass::LostConversation } else { FailureClass::Other };
                report.fail(Failure::new(class, error["message"].text()));
            }
            Incoming::Request { id, method, params } => self.items.read_request(id, method, params, report),
            Incoming::Notification { method, params } => self.read_notification(method, params, report),
            Incoming::Stray => {}
        }
    }

    fn interrupt(&mut self, report: &mut Report<'_>) {
        let params = json!({"threadId": report.conversation_id(), "turnId": self.turn});
        report.send(self.caller.request(Step::Turn, "turn/interrupt", params));
    }

    fn is_busy(&self) -> bool {
        self.turn.is_some()
    }
}

impl Codex {
    fn advance(&mut self, step: Step, result: &Value, report: &mut Report<'_>) {
        match step {
            Step::Initialize => {
                report.send(json!({"jsonrpc": "2.0", "method": "initialized"}));
                match self.role {
                    Role::Worker(mode) => self.open_thread(worker_thread(mode), report),
                    Role::Judge => {
                        report.send(self.caller.request(Step::ReadConfig, "config/read", json!({})))
                    }
                }
            }
            Step::ReadConfig => self.open_thread(judge::thread(&result["config"]), report),
            Step::Start | Step::Resume => {
                report.name_conversation(result["thread"]["id"].text());
                self.has_thread = true;
                self.start_turn(report);
            }
            Step::Turn => {
                if let Some((turn, id)) = self.turn.as_mut().zip(result["turn"]["id"].as_str()) {
                    id.clone_into(turn);
                }
            }
        }
    }

    fn open_thread(&mut self, mut params: Value, report: &mut Report<'_>) {
        params["cwd"] = json!(self.folder.to_string_lossy());
        params["model"] = json!(self.model);
        if let Some(server) = &self.tools {
            let mut entry = server.entry();
            // Otherwise the first turn does not wait for it.
            entry["required"] = json!(true);
            // A dotted key leaves the person's own servers in place.
            params["config"][format!("mcp_servers.{}", server.name)] = entry;
        }
        let (step, method) = match report.conversation_id() {
            "" => (Step::Start, "thread/start"),
            id => {
                (params["threadId"], params["excludeTurns"]) = (json!(id), json!(true));
                (Step::Resume, "thread/resume")
            }
        };
        report.send(self.caller.request(step, method, params));
    }

    fn start_turn(&mut self, report: &mut Report<'_>) {
        let mut params = self.queued.take();
        params["threadId"] = json!(report.conversation_id());
        self.turn = Some(String::new());
        report.send(self.caller.request(Step::Turn, "turn/start", params));
    }

    fn read_notification(&mut self, method: &str, params: &Value, report: &mut Report<'_>) {
        // Subagents have threads of their own: their tools and tokens count, their words do not.
        let is_own = params["threadId"] == report.conversation_id();
        let item = &params["item"];
        match method {
            "thread/tokenUsage/updated" => self.count(params, is_own, report),
            "account/rateLimits/updated" => self.limits.note(&params["rateLimits"]),
            "item/started" => {
                self.items.started(item, report);
                if is_own && report.tool(item["id"].text()).is_some() {
                    self.reply.clear();
                }
            }
            "item/completed" if item["type"] != "agentMessage" => self.items.completed(item, report),
            _ if !is_own || self.turn.is_none() => {}
            "item/agentMessage/delta" => report.say(params["delta"].text()),
            "item/completed" => {
                report.end_message();
                let is_final = item["phase"] != "commentary";
                self.reply = if is_final { item["text"].text() } else { "" }.to_owned();
            }
            "error" if params["willRetry"] == true => {
                report.retrying(self.limits.failure(&params["error"]), None)
            }
            "turn/completed" => {
                let (turn, reply) = (&params["turn"], std::mem::take(&mut self.reply));
                self.turn = None;
                report.end(match turn["status"].text() {
                    "completed" => Ok(reply),
                    "interrupted" => Err(TurnError::Cancelled),
                    _ => Err(self.limits.failure(&turn["error"]).into()),
                });
            }
            _ => {}
        }
    }

    /// Totals are sent again after an error and on a resume, so only their growth counts.
    fn count(&mut self, params: &Value, is_own: bool, report: &mut Report<'_>) {
        let [total, last] = ["total", "last"].map(|span| &params["tokenUsage"][span]).map(|tokens| Usage {
            input_tokens: tokens["inputTokens"].as_u64(),
            output_tokens: tokens["outputTokens"].as_u64(),
            cost_usd: None,
        });
        if is_own {
            return report.spend_up_to_lifetime(total);
        }
        if self.subagent_totals.len() >= MAX_SUBAGENTS {
            self.subagent_totals.clear();
        }
        // A forked subagent's total starts at its parent's.
        let earlier = self.subagent_totals.insert(params["threadId"].text().to_owned(), total);
        report.spend(earlier.map_or(last, |earlier| total.since(&earlier)));
    }
}

fn worker_thread(mode: PermissionMode) -> Value {
    let sandbox = match mode {
        PermissionMode::Default => "read-only",
        PermissionMode::AcceptEdits => "workspace-write",
        PermissionMode::BypassPermissions => "danger-full-access",
    };
    // Under `on-request`, a command that the sandbox stops at once makes no event at all. Under this
    // policy it makes a request to run it outside.
    let asks = json!({
        "sandbox_approval": true,
        "rules": true,
        "mcp_elicitations": true,
        "skill_approval": true,
        "request_permissions": false,
    });
    json!({
        "sandbox": sandbox,
        "approvalPolicy": {"granular": asks},
        "approvalsReviewer": "user",
        // Codex's own goals would start turns that nobody watches.
        "config": {"features.goals": false},
    })
}
