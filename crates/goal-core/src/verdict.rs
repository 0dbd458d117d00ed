use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::text;

/// A judge's answer.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Verdict {
    /// What it decided.
    pub verdict: Decision,
    /// Why; for `not_met`, the agent's next instruction.
    pub reason: String,
    /// The line of evidence that it rests on.
    pub quote: Option<String>,
    /// For `wait`, how long.
    pub wait_seconds: Option<u64>,
}

/// What a judge can decide.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    /// The objective is met.
    Met,
    /// More work is needed.
    NotMet,
    /// No amount of work will do.
    Impossible,
    /// Something outside has to happen first.
    Wait,
}

/// An answer that holds no verdict. It carries the start of that answer.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("the judge's answer holds no verdict: {}", if .0.is_empty() { "it is empty" } else { .0 })]
pub struct VerdictError(String);

impl Verdict {
    /// Reads a verdict that is bare, fenced, or follows prose or reasoning. The last one counts.
    ///
    /// ```
    /// use goal_core::{Decision, Verdict};
    /// let answer = r#"Let me see. {"reason": "No README yet.", "verdict": "not_met"}"#;
    /// assert_eq!(Verdict::parse(answer).unwrap().verdict, Decision::NotMet);
    /// ```
    pub fn parse(answer: &str) -> Result<Verdict, VerdictError> {
        let mut rest = &answer[answer.ceil_char_boundary(answer.len().saturating_sub(64 * 1024))..];
        // A verdict that a model only thought about is not its answer.
        let mut thinking = answer.trim_start().starts_with("<think>");
        let mut found = None;
        while let Some(start) = rest.find(['{', '<']) {
            rest = &rest[start..];
            let mut objects = serde_json::Deserializer::from_str(rest).into_iter::<Map<String, Value>>();
            let mut length = 1;
            if let Some(Ok(object)) = objects.next() {
                length = objects.byte_offset();
                if let Some(decision) = field(&object, "verdict") {
                    found = Verdict::from_fields(decision, &object);
                }
            } else if rest.starts_with("</think>") {
                (thinking, found) = (false, None);
            }
            rest = &rest[length..];
        }
        found.filter(|_| !thinking).ok_or_else(|| VerdictError(text::one_line(answer, 200)))
    }

    fn from_fields(decision: &Value, object: &Map<String, Value>) -> Option<Verdict> {
        let verdict = match decision.as_str()?.trim().to_lowercase().replace([' ', '-'], "_").as_str() {
            "met" => Decision::Met,
            "not_met" => Decision::NotMet,
            "impossible" => Decision::Impossible,
            "wait" => Decision::Wait,
            _ => return None,
        };
        let words = |name| Some(text::ends(field(object, name)?.as_str()?.trim(), 4000).into_owned());
        let seconds =
            field(object, "wait_seconds").and_then(|n| n.as_f64().or_else(|| n.as_str()?.parse().ok()));
        Some(Verdict {
            verdict,
            reason: words("reason").unwrap_or_default(),
            quote: words("quote").filter(|quote| !quote.is_empty()),
            wait_seconds: seconds.filter(|seconds| *seconds >= 1.0).map(|seconds| seconds as u64),
        })
    }

    /// The JSON schema to ask for. The reason comes first so that the model thinks before it decides,
    /// and every field is required because strict servers demand that.
    pub fn schema() -> Value {
        json!({
            "type": "object",
            "properties": {
                "reason": { "type": "string" },
                "quote": { "type": "string" },
                "verdict": { "type": "string", "enum": ["met", "not_met", "impossible", "wait"] },
                "wait_seconds": { "type": "integer" },
            },
            "required": ["reason", "quote", "verdict", "wait_seconds"],
            "additionalProperties": false,
        })
    }
}

fn field<'a>(object: &'a Map<String, Value>, name: &str) -> Option<&'a Value> {
    object.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value)
}

impl fmt::Display for Decision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Decision::Met => "met",
            Decision::NotMet => "not met",
            Decision::Impossible => "impossible",
            Decision::Wait => "wait",
        })
    }
}
