//! Words for what happens while a goal runs.

use goal_core::permission::ToolUse;
use goal_core::text::one_line;
use goal_core::{Decision, GateResult, Goal, Happening, PauseReason, Phase, Proof, Status};
use serde::{Deserialize, Serialize};

/// How a line should look.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Tone {
    /// Like any other.
    Plain,
    /// Like a heading.
    Strong,
    /// Something has passed.
    Good,
    /// Something is worth a look.
    Doubtful,
    /// Something has failed.
    Bad,
}

impl Tone {
    /// The tone of a status. A claim is never shown as a success.
    pub fn of(status: Status) -> Tone {
        match (status, status.proof()) {
            (_, Some(Proof::Gates | Proof::Judge)) => Tone::Good,
            (Status::Blocked(_) | Status::Failed, _) => Tone::Bad,
            (Status::Paused(PauseReason::AgentFailed | PauseReason::JudgeFailed | PauseReason::Auth), _) => {
                Tone::Bad
            }
            (Status::Paused(_), _) | (_, Some(Proof::Claim)) => Tone::Doubtful,
            (Status::Active | Status::Complete(_) | Status::Cancelled, _) => Tone::Plain,
        }
    }
}

/// The lines that tell a person who follows a goal of one entry. Replies and stops are told otherwise.
pub fn entry(goal: &Goal, what: &Happening) -> Vec<(Tone, String)> {
    let words = || one_line(&what.to_string(), 600);
    let gate = |gate: &GateResult| {
        let words = one_line(&Happening::Gates { results: vec![gate.clone()] }.to_string(), 300);
        (if gate.passed() { Tone::Good } else { Tone::Bad }, format!("gate: {words}"))
    };
    vec![match what {
        Happening::TurnStarted { turn } if goal.spec().is_scheduled() => {
            (Tone::Strong, format!("Wake {turn} of the loop"))
        }
        Happening::TurnStarted { turn } => (Tone::Strong, format!("Turn {turn}{}", of_last(goal))),
        Happening::Gates { results } => return results.iter().map(gate).collect(),
        Happening::Verdict { verdict, .. } => (
            if verdict.verdict == Decision::Met { Tone::Good } else { Tone::Doubtful },
            format!("judge: {}", words()),
        ),
        Happening::Drafted { contract } => {
            let terms = contract.terms().map(|(label, term)| (Tone::Plain, format!("  │ {label}: {term}")));
            return [(Tone::Strong, "Contract".into())].into_iter().chain(terms).collect();
        }
        Happening::TurnFailed { .. } | Happening::CheckFailed { .. } => (Tone::Bad, words()),
        Happening::TurnFinished { .. } | Happening::Changes { .. } | Happening::Stopped { .. } => {
            return Vec::new();
        }
        _ => (Tone::Doubtful, words()),
    }]
}

fn of_last(goal: &Goal) -> String {
    goal.last_allowed_turn().map(|last| format!(" of {last}")).unwrap_or_default()
}

/// Its turn, what it is doing and what it has used, on one line.
pub fn progress(goal: &Goal) -> String {
    let doing = match (goal.phase(), goal.next_wake_at()) {
        (Phase::Waiting | Phase::Idle, Some(next)) => format!("waiting until {}", super::local_time(next)),
        (Phase::Turn, _) => "the agent is working".into(),
        (Phase::Judge, _) => "asking the judge".into(),
        _ => "checking".into(),
    };
    let parts = [format!("turn {}{}", goal.turns(), of_last(goal)), doing, super::usage(goal.usage())];
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" · ")
}

/// What an agent asks to do. All of it is shown, hidden characters too, since all of it would run.
pub fn request(tool: &ToolUse) -> String {
    let paths =
        tool.paths.iter().filter(|path| **path != tool.input).map(|path| format!("\n{}", path.display()));
    let asked = format!(
        "The agent wants to use {}:\n{}{}",
        one_line(&tool.name, 100),
        tool.input,
        String::from_iter(paths)
    );
    let is_hidden = |c: char| c == '\r' || goal_core::text::plain(c.encode_utf8(&mut [0; 4])).is_empty();
    let visible = |c: char| if is_hidden(c) { c.escape_default().collect() } else { c.to_string() };
    asked.chars().map(visible).collect::<String>().replace('\n', "\n    ")
}
