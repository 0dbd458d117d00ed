//! What one agent adds to the protocol. The defaults are the protocol alone.

use std::path::Path;

use goal_core::permission::ToolUse;
use goal_core::{Failure, FailureClass, Usage};
use goal_process::Launch;
use serde_json::Value;

use super::call::Call;
use crate::Context;
use crate::claude::failure::class_of_kind;
use crate::json::Loose;
use crate::program::Program;
use crate::session::Report;
use crate::tool::Project;

const AUTH_REQUIRED: i64 = -32000;
/// Not in the protocol, but used for this by both Grok and Codex's adapter.
const RATE_LIMITED: i64 = -32003;

pub(crate) trait Dialect: Send + Sized + 'static {
    /// Whether the stop reason `max_tokens` means a full context, and not a reply that was cut short.
    const MAX_TOKENS_IS_OVERFLOW: bool = false;
    /// Tools that are refused without asking anybody, since they lead to waiting for a person.
    const UNATTENDED_TOOLS: &[&str] = &[];

    /// Completes the command line so that the agent asks about its tools, or has none for a judge.
    fn prepare(
        program: &Program,
        context: &Context,
    ) -> impl Future<Output = Result<(Launch, Self), Failure>> + Send;

    /// Where the session runs, if not in the context's folder.
    fn folder(&self) -> Option<&Path> {
        None
    }

    /// The agent has answered `initialize`.
    fn initialized(&mut self, _report: &mut Report<'_>) {}

    /// Sees each notification that is no part of a turn.
    fn read_status(&mut self, _method: &str, _params: &Value) {}

    /// Whether a prompt would find our MCP server connected, or be made to wait for it.
    fn is_ready(&self) -> bool {
        true
    }

    /// A prompt has been sent.
    fn prompted(&mut self) {}

    /// Sees each notification of a turn, before the protocol's own handling.
    fn read_notification(&mut self, _method: &str, params: &Value, report: &mut Report<'_>) {
        if let Some(total) = session_cost(params, report) {
            report.spend_up_to_lifetime(total);
        }
    }

    fn read_feed(&mut self, _event: &Value, _report: &mut Report<'_>) {}

    fn is_feed_behind(&self) -> bool {
        false
    }

    fn describe(&self, call: &Call, project: &Project) -> ToolUse {
        call.describe(project)
    }

    /// Counts what the turn spent. `result` is null if it ended in an error.
    fn count(&mut self, result: &Value, report: &mut Report<'_>) {
        report.spend_up_to(turn_tokens(&result["usage"]));
    }

    fn failure(&self, error: &Value) -> Failure {
        failure(error)
    }
}

pub(crate) struct Plain;

impl Dialect for Plain {
    async fn prepare(program: &Program, context: &Context) -> Result<(Launch, Self), Failure> {
        Ok((program.launch(context), Plain))
    }
}

/// The cost in a `usage_update` is the session's total.
pub(super) fn session_cost(params: &Value, report: &Report<'_>) -> Option<Usage> {
    let cost = &params["update"]["cost"];
    let counts = cost["currency"] == "USD" && params["sessionId"] == report.conversation_id();
    counts.then(|| Usage { cost_usd: cost["amount"].as_f64(), ..Usage::default() })
}

/// Agents differ on whether cached and thought tokens are inside the two main counts. The total tells.
pub(super) fn turn_tokens(usage: &Value) -> Usage {
    let total = usage["totalTokens"].as_u64();
    let with_cached = usage.sum(&["/inputTokens", "/cachedReadTokens", "/cachedWriteTokens"]);
    let output = usage["outputTokens"].as_u64();
    let is_cache_apart = with_cached.zip(output).map(|(input, output)| input.saturating_add(output)) <= total;
    let input_tokens = if is_cache_apart { with_cached } else { usage["inputTokens"].as_u64() };
    let rest = total.zip(input_tokens).map(|(total, input)| total.saturating_sub(input));
    Usage { input_tokens, output_tokens: output.max(rest), cost_usd: None }
}

pub(super) fn failure(error: &Value) -> Failure {
    let data = &error["data"];
    let status = error["code"].http_status().or(data["http_status"].http_status());
    let class = match error["code"].as_i64() {
        Some(AUTH_REQUIRED) => Some(FailureClass::Auth),
        Some(RATE_LIMITED) => Some(FailureClass::Limit { resets_at: None }),
        _ => status.map(FailureClass::of_http_status).or(class_of_kind(data["errorKind"].text())),
    };
    let details = data.as_str().or(data.first_text(&["message", "details", "detail"])).unwrap_or_default();
    Failure::new(class.unwrap_or(FailureClass::Other), format!("{}\n{details}", error["message"].text()))
}

/// Google answers a bad key with status 400.
pub(super) fn is_bad_google_key(body: &Value) -> bool {
    body["error"]["details"].items().iter().any(|detail| detail["reason"].text().starts_with("API_KEY_"))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn cached_tokens_count_once_whichever_way_they_are_reported() {
        for (input, total) in [(100, 110), (40, 110)] {
            let usage = json!({"inputTokens": input, "cachedReadTokens": 60, "outputTokens": 10, "totalTokens": total});
            let counted = turn_tokens(&usage);
            assert_eq!((counted.input_tokens, counted.output_tokens), (Some(100), Some(10)));
        }
    }
}
