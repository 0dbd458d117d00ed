//! Counts Claude's usage. Each message shows its input tokens at once. Output tokens and cost show
//! only in running totals, which a resumed process takes from the last one that exited in order: so
//! where they start is asked, not assumed.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use goal_core::Usage;
use serde_json::{Value, json};

use super::control_request;
use crate::json::Loose;
use crate::session::Report;

/// Under a subscription each poll is also a request for the plan's limits.
const SUBSCRIPTION_POLL: Duration = Duration::from_secs(60);
/// Subagents' messages interleave, and each comes once for every content block.
const RECENT_MESSAGES: usize = 64;

#[derive(Default)]
pub(super) struct Meter {
    /// The totals at the last result, or at the start of the process.
    start: Option<Usage>,
    /// What this turn had spent by then.
    spent_at_start: Usage,
    in_messages: Usage,
    recent: VecDeque<u64>,
    polls: u64,
    open_poll: Option<String>,
    next_poll: Option<Instant>,
}

impl Meter {
    pub(super) fn new(is_resumed: bool) -> Self {
        Meter { start: (!is_resumed).then(Usage::default), ..Meter::default() }
    }

    pub(super) fn begin(&mut self, report: &mut Report<'_>) {
        self.spent_at_start = Usage::default();
        if self.start.is_none() {
            self.poll(report);
        }
    }

    /// Asks for the totals, without waiting for them.
    pub(super) fn poll(&mut self, report: &mut Report<'_>) {
        if self.open_poll.is_none() && self.next_poll.is_none_or(|next| next <= Instant::now()) {
            self.polls += 1;
            let id = self.open_poll.insert(format!("usage-{}", self.polls));
            report.send(control_request(id, json!({"subtype": "get_usage", "skip_behaviors": true})));
        }
    }

    pub(super) fn read_answer(&mut self, answer: &Value, report: &mut Report<'_>) {
        let usage = &answer["response"];
        if self.open_poll.take_if(|id| answer["request_id"] == *id).is_none() || !usage["session"].is_object()
        {
            return;
        }
        let is_subscription = usage["rate_limits_available"] == true;
        self.next_poll = is_subscription.then(|| Instant::now() + SUBSCRIPTION_POLL);
        let totals = totals(&usage["session"], "model_usage");
        match self.start {
            Some(start) => report.spend_up_to(self.spent_at_start + totals.since(&start)),
            None if self.recent.is_empty() => self.start = Some(totals),
            None => {}
        }
    }

    pub(super) fn read_message(&mut self, message: &Value, report: &mut Report<'_>) {
        let id = goal_core::text::digest(message["id"].text());
        if !self.recent.contains(&id) {
            self.recent.truncate(RECENT_MESSAGES);
            self.recent.push_front(id);
            self.in_messages += message_tokens(&message["usage"]);
            report.spend_up_to(self.spent_at_start + self.in_messages);
        }
    }

    pub(super) fn read_result(&mut self, result: &Value, report: &mut Report<'_>) {
        let totals = totals(result, "modelUsage");
        let counted = Some(report.counted()).filter(|counted| counted.cost_usd <= totals.cost_usd);
        let grown = match (self.start, &result["model_usage_since_last_result"]) {
            (Some(start), _) => totals.since(&start),
            (None, Value::Null) => totals.since(&counted.unwrap_or_default()),
            (None, models) => of_models(models),
        };
        report.spend_up_to(self.spent_at_start + grown);
        report.spend_up_to(self.spent_at_start + message_tokens(&result["usage"]));
        report.set_counted(totals);
        (self.start, self.spent_at_start) = (Some(totals), report.spent());
        (self.in_messages, self.open_poll) = (Usage::default(), None);
    }
}

/// Usage in the shape of Anthropic's Messages API.
pub(crate) fn message_tokens(usage: &Value) -> Usage {
    Usage {
        input_tokens: usage.sum(&[
            "/input_tokens",
            "/cache_read_input_tokens",
            "/cache_creation_input_tokens",
        ]),
        output_tokens: usage["output_tokens"].as_u64(),
        cost_usd: None,
    }
}

fn totals(holder: &Value, models: &str) -> Usage {
    Usage { cost_usd: holder["total_cost_usd"].as_f64(), ..of_models(&holder[models]) }
}

fn of_models(models: &Value) -> Usage {
    let of_model = |model: &Value| Usage {
        input_tokens: model.sum(&["/inputTokens", "/cacheReadInputTokens", "/cacheCreationInputTokens"]),
        output_tokens: model["outputTokens"].as_u64(),
        cost_usd: model["costUSD"].as_f64(),
    };
    let models = models.as_object().into_iter().flat_map(|models| models.values());
    models.map(of_model).fold(Usage::default(), |sum, model| sum + model)
}
