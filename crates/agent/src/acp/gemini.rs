//! Gemini CLI.

use std::path::Path;
use std::time::Duration;

use goal_core::permission::{PermissionMode, ToolKind, ToolUse};
use goal_core::{Failure, FailureClass, Usage, text};
use goal_process::Launch;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::call::Call;
use super::{Acp, Dialect, dialect};
use crate::json::Loose;
use crate::program::Program;
use crate::session::{self, Report, lifting_after};
use crate::tool::Project;
use crate::{Capabilities, Context, Driver, Role, scratch, tool};

pub(crate) const DRIVER: Driver = Driver {
    name: "gemini",
    title: "Gemini CLI",
    install: "npm install -g @google/gemini-cli",
    login: "gemini",
    key_variables: &["GEMINI_API_KEY", "GOOGLE_API_KEY"],
    small_model: Some("flash"),
    capabilities: Capabilities { cost: false, ..Capabilities::ALL },
    open: session::open::<Acp<Gemini>>,
};

/// Plan mode ends in waiting for a person, and nothing reports what a subagent spends.
const WORKER_POLICY: &str = r#"[[rule]]
toolName = ["enter_plan_mode", "invoke_agent"]
decision = "deny"
priority = 999
"#;

pub(crate) struct Gemini {
    /// Holds our settings. A judge runs in it, as that is where its settings are looked for.
    scratch: TempDir,
    is_judge: bool,
    /// The latest request's tokens, input and output together, while they are not reported.
    unreported: u64,
}

impl Dialect for Gemini {
    const MAX_TOKENS_IS_OVERFLOW: bool = true;
    const UNATTENDED_TOOLS: &[&str] = &["enter_plan_mode", "ask_user"];

    async fn prepare(program: &Program, context: &Context) -> Result<(Launch, Self), Failure> {
        let launch = program.launch(context).args(["--acp"]).args(context.model_arguments());
        if let Role::Worker(mode) = context.role {
            // Its `auto_edit` would also fetch from the network unasked.
            let approval = if mode == PermissionMode::BypassPermissions { "yolo" } else { "default" };
            let (scratch, policy) = scratch::file("anet.toml", WORKER_POLICY)?;
            let launch = launch.args(["--approval-mode", approval, "--admin-policy"]).args([policy]);
            return Ok((launch, Gemini { scratch, is_judge: false, unreported: 0 }));
        }
        let settings = json!({
            "tools": {"core": []},
            "hooksConfig": {"enabled": false},
            "skills": {"enabled": false},
            "experimental": {"enableAgents": false},
        });
        let (folder, _) = scratch::file(".gemini/settings.json", &settings.to_string())?;
        let launch = launch
            .args([
                "--approval-mode",
                "default",
                "--extensions",
                "none",
                "--allowed-mcp-server-names",
                "none",
            ])
            .env("GEMINI_CLI_TRUST_WORKSPACE", "true")
            .folder(folder.path());
        Ok((launch, Gemini { scratch: folder, is_judge: true, unreported: 0 }))
    }

    fn folder(&self) -> Option<&Path> {
        self.is_judge.then(|| self.scratch.path())
    }

    fn read_notification(&mut self, _: &str, params: &Value, report: &mut Report<'_>) {
        let update = &params["update"];
        match update["sessionUpdate"].text() {
            "usage_update" => {
                report.model_heard();
                self.report_as_input(report);
                self.unreported = update["used"].as_u64().unwrap_or(0);
            }
            "tool_call" => self.report_as_input(report),
            "tool_call_update" if update["status"] == "failed" => {
                let error = update["content"][0]["content"]["text"].text();
                if error.starts_with("Path not in workspace") {
                    report.denied(
                        text::one_line(error, 200),
                        "`context.includeDirectories` in Gemini's settings",
                    );
                }
            }
            "agent_thought_chunk" => {
                if let Some((failure, wait)) = retry(update["content"]["text"].text()) {
                    report.retrying(failure, Some(wait));
                }
            }
            _ => {}
        }
    }

    fn describe(&self, call: &Call, project: &Project) -> ToolUse {
        let mcp = &call.meta["gemini-cli"]["mcp"];
        if let Some(server) = mcp["server_name"].as_str() {
            return tool::mcp(server, mcp["tool_name"].text(), &call.input);
        }
        let mut tool = call.describe(project);
        if tool.kind == ToolKind::Execute {
            let folder = call.text.strip_prefix("[in ").and_then(|rest| Some(rest.split_once(']')?.0));
            return tool::command(&tool.input, folder.unwrap_or_default(), &project.folder);
        }
        if let Some((name, _)) = call.id.split_once("__") {
            name.clone_into(&mut tool.name);
        }
        // Only a permission request names the server. Otherwise `mcp_server_tool` has the title `tool(…)`.
        if let Some((name, arguments)) = call.title.strip_suffix(')').and_then(|title| title.split_once('('))
            && let Some(server) =
                tool.name.strip_prefix("mcp_").and_then(|rest| rest.strip_suffix(name)?.strip_suffix('_'))
        {
            return ToolUse { input: arguments.to_owned(), ..tool::mcp(server, name, &Value::Null) };
        }
        if ["invoke_agent", "activate_skill", "write_todos", "update_topic"].contains(&tool.name.as_str()) {
            tool.kind = ToolKind::Delegate;
        }
        tool
    }

    fn count(&mut self, result: &Value, report: &mut Report<'_>) {
        let usage = &result["usage"];
        let Some(input) = usage["inputTokens"].as_u64() else { return self.report_as_input(report) };
        self.unreported = 0;
        let reported_too_many = report.spent().input_tokens.unwrap_or(0).saturating_sub(input);
        let output =
            usage.sum(&["/outputTokens", "/thoughtTokens"]).map(|all| all.saturating_sub(reported_too_many));
        report.spend_up_to(Usage { input_tokens: Some(input), output_tokens: output, cost_usd: None });
    }

    fn failure(&self, error: &Value) -> Failure {
        let failure = dialect::failure(error);
        let body: Value = serde_json::from_str(&failure.message).unwrap_or_default();
        let message = body["error"]["message"].as_str().unwrap_or(&failure.message);
        let class = match failure.class {
            _ if dialect::is_bad_google_key(&body) => FailureClass::Auth,
            FailureClass::Other if message.starts_with("The input token count") => {
                FailureClass::LostConversation
            }
            class => class,
        };
        let wait = message.rsplit_once("Suggested retry after ").and_then(|(_, wait)| seconds(wait));
        lifting_after(Failure::new(class, message), wait)
    }
}

impl Gemini {
    /// Lets a limit stop the turn. The split is known only at its end, where the last request's
    /// input, which is still unreported then, makes up for the output counted here.
    fn report_as_input(&mut self, report: &mut Report<'_>) {
        report.spend(Usage { input_tokens: Some(std::mem::take(&mut self.unreported)), ..Usage::default() });
    }
}

/// Reads `[Retry 1/10] <error>. Retrying in 6s...`. The model's own thoughts start with `**`.
fn retry(thought: &str) -> Option<(Failure, Duration)> {
    let (error, wait) = thought.strip_prefix("[Retry ")?.split_once("] ")?.1.rsplit_once(". Retrying in ")?;
    let json = error.find('{').map_or("", |start| &error[start..]);
    let body: Value = serde_json::from_str(json).unwrap_or_default();
    // Quota errors come as prose, and so do network errors.
    let is_quota =
        ["quota", "exhausted", "suggested retry"].iter().any(|word| error.to_lowercase().contains(word));
    let class = match body["error"]["code"].http_status() {
        Some(status) => FailureClass::of_http_status(status),
        None if is_quota => FailureClass::Limit { resets_at: None },
        None => FailureClass::Outage,
    };
    Some((Failure::new(class, body["error"]["message"].as_str().unwrap_or(error)), seconds(wait)?))
}

fn seconds(text: &str) -> Option<Duration> {
    Duration::try_from_secs_f64(text.split_once('s')?.0.parse().ok()?).ok()
}
