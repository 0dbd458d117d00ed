//! Classes Claude's errors. They end in a result of subtype `success`, and the events before it say
//! more than the result does.

use goal_core::{Failure, FailureClass, Timestamp};
use serde_json::Value;

use crate::TurnError;
use crate::json::Loose;

/// What this turn's events have said about errors.
#[derive(Default)]
pub(super) struct Trouble {
    kind: String,
    resets_at: Option<Timestamp>,
}

impl Trouble {
    pub(super) fn note_limit(&mut self, limit: &Value) {
        self.resets_at = limit["resetsAt"].unix_time().filter(|_| limit["status"] == "rejected");
    }

    pub(super) fn note_error(&mut self, message: &Value) {
        if message["parent_tool_use_id"].is_null() {
            self.kind = message["error"].text().to_owned();
        }
    }

    pub(super) fn of_retry(&self, retry: &Value) -> Failure {
        let (kind, status) = (retry["error"].text(), retry["error_status"].http_status());
        let class = self.class(kind, status).unwrap_or(FailureClass::Outage);
        let answer = status.map_or("did not answer".to_owned(), |status| format!("answered {status}"));
        Failure::new(class, format!("the model's API {answer} ({kind})"))
    }

    pub(super) fn outcome(&self, result: &Value) -> Result<String, TurnError> {
        if result["is_error"] != true && !result["subtype"].text().starts_with("error") {
            return Ok(result["result"].text().to_owned());
        }
        let errors = result["errors"].items().iter().map(Loose::text).collect::<Vec<_>>().join("\n");
        let is_unknown = result["startup_failure_reason"] == "resume_target_not_found"
            || errors.starts_with("No conversation found");
        let status = result["api_error_status"].http_status();
        let class = match result["terminal_reason"].text() {
            "aborted_streaming" | "aborted_tools" => return Err(TurnError::Cancelled),
            "prompt_too_long" | "blocking_limit" => FailureClass::LostConversation,
            _ if is_unknown || status == Some(413) => FailureClass::LostConversation,
            _ => self.class(&self.kind, status).unwrap_or(FailureClass::Other),
        };
        let message = [result["result"].text(), &errors].into_iter().find(|text| !text.is_empty());
        Err(Failure::new(class, message.unwrap_or(result["subtype"].text())).into())
    }

    fn class(&self, kind: &str, status: Option<u16>) -> Option<FailureClass> {
        Some(match class_of_kind(kind).or(status.map(FailureClass::of_http_status))? {
            FailureClass::Limit { .. } => FailureClass::Limit { resets_at: self.resets_at },
            class => class,
        })
    }
}

/// The class of one of Claude's names for an API error.
pub(crate) fn class_of_kind(kind: &str) -> Option<FailureClass> {
    match kind {
        "authentication_failed" | "oauth_org_not_allowed" | "billing_error" => Some(FailureClass::Auth),
        "rate_limit" => Some(FailureClass::Limit { resets_at: None }),
        "server_error" | "overloaded" => Some(FailureClass::Outage),
        _ => None,
    }
}
