//! opencode. Over the protocol it reports only a turn's last request, hides its retries and drops an
//! error's status. All three are in the event feed of the HTTP server that the same process runs.

mod rules;

use std::net::{Ipv4Addr, TcpListener};
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use chrono::DateTime;
use goal_core::permission::{PermissionMode, ToolKind, ToolUse};
use goal_core::{Failure, FailureClass, Usage, time};
use goal_process::Launch;
use serde_json::{Value, json};

use super::call::Call;
use super::{Acp, Dialect, dialect};
use crate::json::Loose;
use crate::program::Program;
use crate::session::{self, Feed, Report, lifting_after};
use crate::tool::Project;
use crate::{Capabilities, Context, Driver, Role};

pub(crate) const DRIVER: Driver = Driver {
    name: "opencode",
    title: "opencode",
    install: "npm install -g opencode-ai",
    login: "opencode auth login",
    key_variables: &[
        "OPENCODE_API_KEY",
        "ANTHROPIC_API_KEY",
        "OPENAI_API_KEY",
        "OPENROUTER_API_KEY",
        "GEMINI_API_KEY",
        "GOOGLE_GENERATIVE_AI_API_KEY",
        "XAI_API_KEY",
    ],
    small_model: None,
    capabilities: Capabilities::ALL,
    open: session::open::<Acp<Opencode>>,
};

const CONFIG: &str = "OPENCODE_CONFIG_CONTENT";
/// Its own back-off stays below this, so a longer wait is a provider's `retry-after`.
const LONGEST_BACK_OFF: Duration = Duration::from_secs(45);

pub(crate) struct Opencode {
    feed: Option<Feed>,
    has_feed: bool,
    /// Whether the feed has shown the session at work, and then at rest, since the last prompt.
    progress: Progress,
    /// The session's total before this turn.
    earlier: Option<Usage>,
}

#[derive(PartialEq)]
enum Progress {
    Unstarted,
    Busy,
    Idle,
}

impl Dialect for Opencode {
    async fn prepare(program: &Program, context: &Context) -> Result<(Launch, Self), Failure> {
        let own_rules = own_rules(program, context).await?;
        let port = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).and_then(|free| free.local_addr());
        let port =
            port.map_err(|error| Failure::other(format!("cannot find a port for opencode: {error}")))?.port();
        // Without a password, any local user could run commands through that server.
        let password = uuid::Uuid::new_v4().simple().to_string();
        let login = BASE64_STANDARD.encode(format!("anet:{password}"));
        // HTTP/1.0, for a body that is not chunked.
        let request =
            format!("GET /global/event HTTP/1.0\r\nHost: 127.0.0.1\r\nAuthorization: Basic {login}\r\n\r\n");
        let own = context.variable(CONFIG).unwrap_or_default();
        let mut config = serde_json::from_slice(own.as_encoded_bytes()).unwrap_or_default();
        overlay(&mut config, settings(context, &own_rules));
        let mut launch = program
            .launch(context)
            .args(["acp", "--hostname", "127.0.0.1", "--port", &port.to_string()])
            .env("OPENCODE_SERVER_USERNAME", "anet")
            .env("OPENCODE_SERVER_PASSWORD", password)
            .env(CONFIG, config.to_string());
        if context.role == Role::Judge {
            launch = launch.args(["--pure"]).env("OPENCODE_DB", ":memory:");
        }
        Ok((
            launch,
            Opencode {
                feed: Some(Feed { port, request }),
                has_feed: true,
                progress: Progress::Idle,
                earlier: None,
            },
        ))
    }

    fn initialized(&mut self, report: &mut Report<'_>) {
        self.feed.take().into_iter().for_each(|feed| report.follow(feed));
    }

    fn prompted(&mut self) {
        // A feed that missed the end of the last turn is not to be counted on.
        self.has_feed &= self.progress == Progress::Idle;
        self.progress = Progress::Unstarted;
        self.earlier = None;
    }

    fn read_notification(&mut self, _: &str, params: &Value, report: &mut Report<'_>) {
        let Some(total) = dialect::session_cost(params, report) else { return };
        let earlier = self.earlier.get_or_insert(report.counted());
        // The feed may have reported part of the turn before it ended.
        if !self.has_feed {
            report.spend_up_to(total.since(earlier));
        }
        report.set_counted(total);
    }

    fn read_feed(&mut self, event: &Value, report: &mut Report<'_>) {
        self.has_feed &= !event.is_null();
        if !self.has_feed {
            return;
        }
        let about = &event["payload"]["properties"];
        let (is_own, status) = (about["sessionID"] == report.conversation_id(), &about["status"]);
        match (event["payload"]["type"].text(), status["type"].text()) {
            ("message.part.updated", _) if about["part"]["type"] == "step-finish" => {
                let step = &about["part"];
                report.model_heard();
                report.spend(Usage {
                    input_tokens: step["tokens"].sum(&["/input", "/cache/read", "/cache/write"]),
                    output_tokens: step["tokens"].sum(&["/output", "/reasoning"]),
                    cost_usd: step["cost"].as_f64(),
                });
            }
            ("session.status", "retry") => read_retry(status, report),
            ("session.status", "busy") if is_own => self.progress = Progress::Busy,
            ("session.status", "idle") if is_own && self.progress == Progress::Busy => {
                self.progress = Progress::Idle
            }
            ("session.error", _) if is_own => report.explain(feed_failure(&about["error"])),
            _ => {}
        }
    }

    fn is_feed_behind(&self) -> bool {
        self.has_feed && self.progress != Progress::Idle
    }

    fn describe(&self, call: &Call, project: &Project) -> ToolUse {
        let mut tool = call.describe(project);
        match (tool.kind, call.name.split_once('_')) {
            (ToolKind::Other, Some((server, name))) => tool.name = format!("mcp__{server}__{name}"),
            _ if ["todowrite", "skill"].contains(&call.name.as_str()) => tool.kind = ToolKind::Delegate,
            _ => {}
        }
        tool
    }

    fn count(&mut self, result: &Value, report: &mut Report<'_>) {
        if !self.has_feed && !result.is_null() {
            report.notice(
                "opencode's event feed cannot be reached, so only a turn's last request is counted\n",
            );
            report.spend_up_to(dialect::turn_tokens(&result["usage"]));
        }
    }
}

/// A retry does not say which status caused it. The error does, once the five retries are over.
fn read_retry(retry: &Value, report: &mut Report<'_>) {
    let next = retry["next"].as_i64().and_then(DateTime::from_timestamp_millis);
    let message = retry["message"].text();
    if next.is_some_and(|next| time::between(session::now(), next) > LONGEST_BACK_OFF) {
        report.fail(Failure::new(FailureClass::Limit { resets_at: next }, message));
    } else {
        report.notice_retry(message);
    }
}

fn feed_failure(error: &Value) -> Failure {
    let data = &error["data"];
    let body: Value = serde_json::from_str(data["responseBody"].text()).unwrap_or_default();
    let class = match (error["name"].text(), data["statusCode"].http_status()) {
        ("ContextOverflowError", _) => FailureClass::LostConversation,
        ("ProviderAuthError", _) => FailureClass::Auth,
        _ if body["error"]["code"] == "insufficient_quota" || dialect::is_bad_google_key(&body) => {
            FailureClass::Auth
        }
        (_, Some(status)) => FailureClass::of_http_status(status),
        _ if data["isRetryable"] == true => FailureClass::Outage,
        _ => FailureClass::Other,
    };
    let wait = data["responseHeaders"]["retry-after"].text().parse().ok().map(Duration::from_secs);
    lifting_after(Failure::new(class, data["message"].as_str().unwrap_or(error["name"].text())), wait)
}

/// The person's rules come from many files and variables, which only opencode can put together.
async fn own_rules(program: &Program, context: &Context) -> Result<Value, Failure> {
    if context.role == Role::Judge {
        return Ok(Value::Null);
    }
    match program.listing(&["debug", "config"], context).await? {
        Value::Null => Err(Failure::other("`opencode debug config` printed no settings; run it to see why")),
        mut settings => Ok(settings["permission"].take()),
    }
}

/// An agent of our own, whose rules come after the person's global ones. The last match decides.
fn settings(context: &Context, own_rules: &Value) -> Value {
    let permission = match context.role {
        Role::Judge => json!({"*": "deny"}),
        Role::Worker(mode) => rules::worker(mode, own_rules),
    };
    let mut settings = json!({
        "default_agent": "anet",
        // A title is a model request that nothing reports.
        "agent": {"anet": {"mode": "primary", "permission": permission}, "title": {"disable": true}},
        "experimental": {"continue_loop_on_deny": true},
    });
    if context.role == Role::Worker(PermissionMode::BypassPermissions) && !rules::denies(own_rules) {
        // For subagents, which must have nothing to ask.
        settings["permission"] = json!({"*": "allow"});
    }
    if let Some(model) = &context.model {
        settings["model"] = json!(model);
    }
    settings
}

fn overlay(base: &mut Value, top: Value) {
    match (base, top) {
        (Value::Object(base), Value::Object(top)) => {
            top.into_iter().for_each(|(key, value)| overlay(base.entry(key).or_insert(Value::Null), value));
        }
        (base, top) => *base = top,
    }
}
