//! Codex's tools: the items that show them, and the requests to allow them.

use std::path::PathBuf;

use goal_core::permission::{PermissionMode, ToolKind, ToolUse};
use goal_core::text;
use serde_json::{Value, json};

use crate::json::Loose;
use crate::session::{Ask, Report};
use crate::tool::Project;
use crate::{Context, Role, rpc, tool};

const NO_SANDBOX: &str = "--permission-mode bypassPermissions";
/// How the sandbox programs start their own errors.
const SANDBOX_PROGRAMS: [&str; 2] = ["bwrap: ", "sandbox-exec: "];
/// What a command that the sandbox stopped says, in lower case. Codex reports it as any other failure.
const SANDBOX_SYMPTOMS: [&str; 9] = [
    "read-only file system",
    "operation not permitted",
    "network is unreachable",
    "could not resolve host",
    "couldn't resolve host",
    "couldn't connect to server",
    "failure in name resolution",
    "getaddrinfo eai_again",
    "getaddrinfo enotfound",
];

pub(super) struct Items {
    project: Project,
    is_sandboxed: bool,
}

impl Items {
    pub(super) fn new(context: &Context) -> Self {
        let is_sandboxed = context.role != Role::Worker(PermissionMode::BypassPermissions);
        Items { project: Project::of(context), is_sandboxed }
    }

    pub(super) fn started(&self, item: &Value, report: &mut Report<'_>) {
        match self.describe(item) {
            // A search starts before its query is known.
            Some(tool) if tool.kind != ToolKind::Fetch => report.tool_started(item["id"].text(), tool),
            _ if item["type"] == "userMessage" => {}
            _ => report.model_heard(),
        }
    }

    pub(super) fn completed(&self, item: &Value, report: &mut Report<'_>) {
        let (call, Some(tool)) = (item["id"].text(), self.describe(item)) else { return };
        // It may have started in an earlier turn.
        report.tool_started(call, tool.clone());
        if item["status"] == "declined" {
            return report.tool_denied(call, NO_SANDBOX);
        }
        let outputs = [&item["aggregatedOutput"], &item["result"]["content"], &item["error"]["message"]];
        let output = outputs.map(Loose::content).concat();
        let failed = item["status"] == "failed" || item["exitCode"].as_i64().is_some_and(|code| code != 0);
        if failed && tool.kind == ToolKind::Execute && self.is_sandboxed && !report.was_asked(call) {
            report_sandbox(&tool, &output, report);
        }
        report.tool_finished(call, &output, failed);
    }

    pub(super) fn read_request(&self, id: &Value, method: &str, params: &Value, report: &mut Report<'_>) {
        let call = params["itemId"].text();
        let decisions = || ["accept", "decline", "cancel"].map(|decision| json!({"decision": decision}));
        let (tool, answers) = match method {
            "item/commandExecution/requestApproval" => (self.requested_command(params), decisions()),
            "item/fileChange/requestApproval" => {
                let unknown = || tool::described(ToolKind::Edit, "apply_patch", &params["reason"]);
                let mut tool = report.tool(call).cloned().unwrap_or_else(unknown);
                tool.paths.extend(params["grantRoot"].as_str().map(PathBuf::from));
                (tool, decisions())
            }
            "mcpServer/elicitation/request" if params["_meta"]["codex_approval_kind"] == "mcp_tool_call" => {
                let (server, about) = (params["serverName"].text(), &params["_meta"]);
                let tool = tool::mcp(server, about["tool_name"].text(), &about["tool_params"]);
                (tool, ["accept", "decline", "cancel"].map(|action| json!({"action": action, "content": {}})))
            }
            // Questions for a person get an empty answer.
            "mcpServer/elicitation/request" => {
                return report.send(rpc::response(id, json!({"action": "decline"})));
            }
            "item/tool/requestUserInput" => return report.send(rpc::response(id, json!({"answers": {}}))),
            "item/permissions/requestApproval" => {
                report.denied(format!("a wider sandbox: {}", params["permissions"]), NO_SANDBOX);
                return report.send(rpc::response(id, json!({"permissions": {}})));
            }
            _ => return report.send(rpc::unsupported(id)),
        };
        // A request about an MCP tool does not name its item.
        let call = report.call_of(&tool).filter(|_| call.is_empty()).unwrap_or(call).to_owned();
        let [yes, no, withdrawn] = answers.map(|answer| rpc::response(id, answer));
        report.ask(Ask { call, tool, yes, no, withdrawn });
    }

    fn requested_command(&self, params: &Value) -> ToolUse {
        let network = &params["networkApprovalContext"];
        match network["host"].as_str() {
            Some(host) => {
                let url = format!("{}://{host}", network["protocol"].text());
                tool::described(ToolKind::Fetch, "network", &json!({"url": url}))
            }
            None => self.command(params),
        }
    }

    fn command(&self, holder: &Value) -> ToolUse {
        self.project.command(holder["command"].text(), holder["cwd"].text())
    }

    fn describe(&self, item: &Value) -> Option<ToolUse> {
        Some(match item["type"].text() {
            "commandExecution" => self.command(item),
            "fileChange" => {
                let changes = item["changes"].items().iter();
                let ends = changes.flat_map(|change| [&change["path"], &change["kind"]["move_path"]]);
                let paths: Vec<_> = ends.filter_map(Value::as_str).collect();
                let (input, paths) = (paths.join(", "), paths.iter().map(PathBuf::from).collect());
                ToolUse { kind: ToolKind::Edit, name: "apply_patch".into(), input, paths }
            }
            "mcpToolCall" => tool::mcp(item["server"].text(), item["tool"].text(), &item["arguments"]),
            "webSearch" => tool::described(ToolKind::Fetch, "web_search", item),
            "imageView" => tool::described(ToolKind::Read, "view_image", item),
            "collabAgentToolCall" => {
                tool::described(ToolKind::Delegate, item["tool"].text(), &item["prompt"])
            }
            _ => return None,
        })
    }
}

fn report_sandbox(tool: &ToolUse, output: &str, report: &Report<'_>) {
    let ends = text::ends(output, 16 * 1024).to_lowercase();
    if SANDBOX_PROGRAMS.iter().any(|program| output.starts_with(program)) {
        report.denied(
            format!("any command, as Codex's sandbox cannot start ({})", text::one_line(output, 200)),
            NO_SANDBOX,
        );
    } else if let Some(symptom) = SANDBOX_SYMPTOMS.iter().find(|symptom| ends.contains(**symptom)) {
        report.denied(format!("{tool} in Codex's sandbox ({symptom})"), NO_SANDBOX);
    }
}
