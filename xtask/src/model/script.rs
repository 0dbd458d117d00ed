//! What the scripted model answers, and to which requests.

use serde_json::{Value, json};

/// Who is asking.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Lane {
    /// The agent at work.
    Work,
    /// anet's judge.
    Judge,
    /// The agent's housekeeping, such as naming its session.
    Side,
}

#[derive(Debug, Clone)]
pub enum Answer {
    Text(String),
    Call(Call),
    /// An HTTP error. A 429 asks for a retry after one second.
    Failure(u16),
}

/// A call of one of the agent's tools.
#[derive(Debug, Clone)]
pub struct Call {
    pub tool: String,
    /// An object, or a string for a free-form tool of the Responses API.
    pub input: Value,
    /// Only the Responses API has these.
    pub namespace: Option<String>,
}

impl Call {
    pub fn new(tool: &str, input: Value) -> Call {
        Call { tool: tool.into(), input, namespace: None }
    }
}

/// One step of a script. The first rule of a request's lane answers it and is then used up, unless it
/// is a failure. With no rule, the answer is "ok".
#[derive(Debug, Clone)]
pub struct Rule {
    lane: Lane,
    answer: Answer,
}

impl Rule {
    pub fn say(text: &str) -> Rule {
        Rule { lane: Lane::Work, answer: Answer::Text(text.into()) }
    }

    pub fn call(call: Call) -> Rule {
        Rule { lane: Lane::Work, answer: Answer::Call(call) }
    }

    /// Fails every request until the script is replaced.
    pub fn keep_failing(status: u16) -> Rule {
        Rule { lane: Lane::Work, answer: Answer::Failure(status) }
    }

    pub fn judge_met(quote: &str) -> Rule {
        let verdict =
            json!({"reason": "The gate shows it.", "quote": quote, "verdict": "met", "wait_seconds": 0});
        Rule { lane: Lane::Judge, answer: Answer::Text(verdict.to_string()) }
    }
}

pub(super) fn next_answer(script: &mut Vec<Rule>, lane: Lane) -> Answer {
    match script.iter().position(|rule| rule.lane == lane) {
        Some(index) if matches!(script[index].answer, Answer::Failure(_)) => script[index].answer.clone(),
        Some(index) => script.remove(index).answer,
        None => Answer::Text("ok".into()),
    }
}
