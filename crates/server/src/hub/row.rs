//! Reading a row of a hub's inbox.

use std::time::Duration;

use chrono::NaiveDateTime;
use goal_core::{Timestamp, time};
use serde_json::Value;

/// In a task's `meta`: the seconds after which its sender has given up.
pub(super) const PATIENCE_FIELD: &str = "anet_gives_up_after";

#[derive(Debug, Clone, PartialEq)]
pub(super) struct Row {
    pub(super) id: String,
    pub(super) task_id: String,
    pub(super) sender: String,
    pub(super) text: String,
    /// Whether it asks anything of this node.
    pub(super) is_task: bool,
    pub(super) is_from_dashboard: bool,
    /// On the hub's clock.
    pub(super) expires_at: Option<Timestamp>,
}

impl Row {
    /// `None` if it has no id, so that it cannot even be acknowledged.
    pub(super) fn read(row: &Value, alias: &str) -> Option<Row> {
        let words = |name: &str| row[name].as_str().filter(|words| !words.is_empty());
        let parsed = words("meta_json").and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default();
        let meta = if row["meta"].is_object() { &row["meta"] } else { &parsed };
        let (id, sender, text) =
            (words("id")?, words("from_session").unwrap_or("hub"), words("content").unwrap_or_default());
        let is_task = matches!(words("type"), None | Some("task" | "broadcast"));
        let is_hex = |digits: &str| {
            digits.len() == 32 && digits.bytes().all(|digit| matches!(digit, b'0'..=b'9' | b'a'..=b'f'))
        };
        let request = meta["client_request_id"].as_str().and_then(|id| id.strip_prefix("dreq_"));
        let created =
            words("created_at").and_then(|at| NaiveDateTime::parse_from_str(at, "%Y-%m-%d %H:%M:%S").ok());
        Some(Row {
            id: id.into(),
            task_id: words("task_id").unwrap_or(id).into(),
            sender: sender.into(),
            text: text.into(),
            is_task: is_task && sender != alias && !text.starts_with(&format!("[{alias}]")),
            // A sender writes the first two, but only the hub can write the stamp.
            is_from_dashboard: meta["source"] == "dashboard-chat"
                && request.is_some_and(is_hex)
                && meta["auth_origin"] == "user",
            expires_at: created
                .zip(meta[PATIENCE_FIELD].as_u64())
                .map(|(at, seconds)| time::after(at.and_utc(), Duration::from_secs(seconds))),
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::select;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn only_the_hubs_stamp_makes_a_row_the_dashboards(
            stamp in select(&["user", "node", "legacy", "USER", ""][..]),
            request in prop_oneof!["dreq_[0-9a-f]{32}", "dreq_[0-9a-f]{31}", "dreq_[A-F]{32}"],
            as_text: bool,
            (sender, patience, created) in ("\\PC{0,8}|dashboard", any::<u64>(), "\\PC{0,8}|2027-01-02 03:04:05"),
        ) {
            let meta = json!({ "source": "dashboard-chat", "client_request_id": request, "auth_origin": stamp, PATIENCE_FIELD: patience });
            let mut row = json!({ "id": "1", "from_session": sender, "auth_origin": "user", "created_at": created });
            row[if as_text { "meta_json" } else { "meta" }] = if as_text { meta.to_string().into() } else { meta };
            let is_genuine = stamp == "user" && request.len() == 37 && request == request.to_lowercase();
            prop_assert_eq!(Row::read(&row, "bot").unwrap().is_from_dashboard, is_genuine);
        }
    }
}
