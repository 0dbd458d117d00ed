//! Classes Codex's errors by their `codexErrorInfo`.

use goal_core::{Failure, FailureClass, Timestamp};
use serde_json::Value;

use crate::json::Loose;

/// What the account's limits were when Codex last said.
#[derive(Default)]
pub(super) struct Limits {
    resets_at: Option<Timestamp>,
    is_out_of_credit: bool,
}

impl Limits {
    pub(super) fn note(&mut self, limits: &Value) {
        let windows = ["primary", "secondary"].map(|name| &limits[name]);
        let full = windows.iter().filter(|window| window["usedPercent"].as_f64() >= Some(100.0));
        self.resets_at = full.filter_map(|window| window["resetsAt"].unix_time()).max();
        self.is_out_of_credit =
            self.resets_at.is_none() && limits["rateLimitReachedType"].text().ends_with("credits_depleted");
    }

    pub(super) fn failure(&self, error: &Value) -> Failure {
        let message = error.first_text(&["additionalDetails", "message"]).unwrap_or("Codex gave no reason");
        let info = &error["codexErrorInfo"];
        let (kind, details) = match info.as_object().and_then(|info| info.iter().next()) {
            Some((kind, details)) => (kind.as_str(), details),
            None => (info.text(), &Value::Null),
        };
        let class = match (kind, details["httpStatusCode"].http_status()) {
            (_, Some(status)) => FailureClass::of_http_status(status),
            // An API account with no credit has the same type as a plan's limit, and a fixed text.
            ("usageLimitExceeded", _) if self.is_out_of_credit || message.starts_with("Quota exceeded") => {
                FailureClass::Auth
            }
            ("usageLimitExceeded" | "rateLimitExceeded", _) => {
                FailureClass::Limit { resets_at: self.resets_at }
            }
            ("contextWindowExceeded", _) => FailureClass::LostConversation,
            ("unauthorized", _) => FailureClass::Auth,
            _ if kind.ends_with("SpendLimitExceeded") => FailureClass::Auth,
            ("other", _) if message.starts_with("Missing environment variable") => FailureClass::Auth,
            ("serverOverloaded" | "internalServerError" | "flexUnavailable" | "httpConnectionFailed", _) => {
                FailureClass::Outage
            }
            _ if kind.starts_with("response") => FailureClass::Outage,
            _ => FailureClass::Other,
        };
        Failure::new(class, message)
    }
}
