//! The stop hook's side of the conversation, as in Claude Code.

use serde_json::{Map, Value, json};

use crate::{GateEnding, GateResult, Goal, text};

/// What a stop hook decided.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum HookAnswer {
    /// The goal may complete.
    Allow,
    /// Another turn is needed, for this reason.
    Block(String),
    /// It did not work, or wants a person, for this reason. A check that did not work completes nothing.
    Broken(String),
}

impl HookAnswer {
    /// Reads a hook's exit code, standard output (in `result`) and standard error.
    pub fn read(result: &GateResult, stderr: &str) -> HookAnswer {
        let block = |reason: &str| match reason.trim() {
            "" => HookAnswer::Block("It gave no reason.".into()),
            reason => HookAnswer::Block(text::ends(reason, 4000).into_owned()),
        };
        let stdout = text::plain(&result.output);
        let stdout = stdout.trim();
        // Scripts often log before they answer.
        let starts = stdout.rmatch_indices("\n{").map(|(at, _)| at).take(16);
        let answer =
            starts.chain([0]).find_map(|at| serde_json::from_str::<Map<String, Value>>(&stdout[at..]).ok());
        let field = |name| answer.as_ref()?.get(name).filter(|value| !value.is_null());
        let reason = field("reason").and_then(Value::as_str);
        match (result.ending, field("decision").map(Value::as_str)) {
            (GateEnding::Exit(2), _) => block(reason.unwrap_or(stderr)),
            (GateEnding::Exit(0), _) if field("continue") == Some(&Value::Bool(false)) => {
                let why = field("stopReason").and_then(Value::as_str).unwrap_or("it gave no reason");
                HookAnswer::Broken(format!("asks for the work to stop: {}", text::one_line(why, 400)))
            }
            (GateEnding::Exit(0), Some(Some("block"))) => block(reason.unwrap_or_default()),
            (GateEnding::Exit(0), Some(Some("approve" | "allow"))) => HookAnswer::Allow,
            (GateEnding::Exit(0), None) if answer.is_some() || stdout.is_empty() => HookAnswer::Allow,
            (GateEnding::Exit(0), _) => HookAnswer::Broken(format!(
                "printed {}, which is no decision; it should print nothing or a JSON object, and log to stderr",
                text::inline_code(&text::one_line(stdout, 120))
            )),
            (ending, _) => {
                HookAnswer::Broken(format!("{ending} {}", text::one_line(stderr, 300)).trim_end().into())
            }
        }
    }
}

pub(crate) fn input(goal: &Goal) -> String {
    let mode = goal.spec.agent.as_ref().map(|agent| agent.permission_mode).unwrap_or_default();
    let input = json!({
        "session_id": goal.conversation.as_ref().map_or(&goal.id, |conversation| &conversation.id),
        "cwd": goal.spec.folder.to_string_lossy(),
        "permission_mode": mode,
        "hook_event_name": "Stop",
        "stop_hook_active": goal.streaks.hook_blocks > 0,
        "last_assistant_message": goal.round.reply,
        "goal_id": goal.id,
    });
    input.to_string()
}
