//! The words that agents and judges get. The wording is in `prompts/*.md`; other people's text goes
//! in as code, so that an agent that echoes its prompt echoes no marker.

use serde::{Deserialize, Serialize};

use crate::text::{fenced, inline_code};
use crate::{Contract, Goal, Pace, Spec};

macro_rules! prompt {
    ($file:literal $(, $name:ident = $value:expr)* $(,)?) => {
        fill(include_str!(concat!("../prompts/", $file, ".md")), &[$((stringify!($name), &$value)),*])
    };
}

/// What the checks last asked of the agent, beyond failing gates and protected files.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Missing {
    Marker,
    Judge(String),
    Proof,
    Tests(Vec<String>),
    Hook(String),
}

/// Fills each paragraph in one pass, so that a value is never taken for a placeholder.
fn fill(template: &str, values: &[(&str, &str)]) -> String {
    paragraphs(template.trim_end().split("\n\n").map(|mut rest| {
        let mut filled = String::new();
        while let Some((before, after)) = rest.split_once('{')
            && let Some((name, after)) = after.split_once('}')
        {
            filled.push_str(before);
            filled.extend(values.iter().filter(|(known, _)| *known == name).map(|(_, value)| *value));
            rest = after;
        }
        filled + rest
    }))
}

fn paragraphs(parts: impl IntoIterator<Item = String>) -> String {
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n")
}

fn lines(items: impl IntoIterator<Item = String>) -> String {
    const MOST: usize = 50;
    let mut items = items.into_iter();
    let mut lines: Vec<_> = items.by_ref().take(MOST).collect();
    lines.extend(Some(items.count()).filter(|more| *more > 0).map(|more| format!("and {more} more")));
    fenced(&lines.join("\n"))
}

fn goal_section(spec: &Spec) -> String {
    let contract = Contract::of_objective(&spec.objective);
    let mut parts = vec!["## Objective".to_owned(), fenced(&spec.objective)];
    if !contract.is_empty() {
        parts.extend([
            "## Contract: these lines of the objective are binding".into(),
            fenced(&contract.to_string()),
        ]);
    }
    if !spec.subgoals.is_empty() {
        let numbered =
            spec.subgoals.iter().zip(1..).map(|(subgoal, number)| format!("{number}. {subgoal}\n"));
        parts.extend([
            "## Subgoals, all of which must hold too".into(),
            fenced(&numbered.collect::<String>()),
        ]);
    }
    if !spec.remarks.is_empty() {
        parts.push(prompt!("remarks", remarks = lines(spec.remarks.iter().cloned())));
    }
    paragraphs(parts)
}

fn checks_section(spec: &Spec) -> String {
    let checks = &spec.checks;
    let mut parts = Vec::new();
    if !checks.gates.is_empty() {
        parts.push(prompt!("gates", gates = fenced(&checks.gates.join("\n"))));
    }
    if !checks.protect.is_empty() {
        let list =
            |patterns: &[String]| patterns.iter().map(|p| inline_code(p)).collect::<Vec<_>>().join(", ");
        let except = (!checks.unprotect.is_empty()).then(|| format!(", except {}", list(&checks.unprotect)));
        parts.push(prompt!("protected", patterns = list(&checks.protect) + &except.unwrap_or_default()));
    }
    paragraphs(parts)
}

fn situation(goal: &Goal) -> String {
    let mut parts = Vec::new();
    if goal.forgets() && !goal.recent.is_empty() {
        parts.push(prompt!("recent", results = lines(goal.recent.iter().cloned())));
    }
    parts.extend(goal.slots.conditions.iter().filter(|result| !result.output.is_empty()).map(|result| {
        prompt!("condition", command = inline_code(&result.command), output = fenced(&result.output))
    }));
    if !goal.notes.is_empty() {
        parts.push(prompt!("notes", notes = lines(goal.notes.iter().cloned())));
    }
    let changed = goal.guard.violations();
    if !changed.is_empty() {
        parts.push(prompt!("missing-protected", paths = lines(changed)));
    }
    parts.extend(goal.gates.iter().filter(|gate| !gate.passed()).map(|gate| {
        let (command, ending) = (inline_code(&gate.command), gate.ending.to_string());
        prompt!("missing-gate", command = command, ending = ending, output = fenced(&gate.output))
    }));
    parts.extend(goal.missing.as_ref().map(|missing| match missing {
        Missing::Marker => prompt!("missing-marker"),
        Missing::Judge(reason) => prompt!("missing-judge", reason = fenced(reason)),
        Missing::Proof => prompt!("missing-proof"),
        Missing::Tests(paths) => prompt!("missing-tests", paths = lines(paths.iter().cloned())),
        Missing::Hook(reason) => prompt!("missing-hook", reason = fenced(reason)),
    }));
    paragraphs(parts)
}

/// The user message for a goal's next turn.
pub(crate) fn turn(goal: &Goal) -> String {
    let spec = &goal.spec;
    // An agent program knows a slash command only at the very start of a message.
    if goal.author.is_some() && spec.is_scheduled() && spec.objective.starts_with('/') {
        return spec.objective.clone();
    }
    let (objective, checks, situation) = (goal_section(spec), checks_section(spec), situation(goal));
    let prompt = match &spec.pace {
        Pace::Continuous => prompt!(
            "turn",
            goal = objective,
            checks = checks,
            situation = situation,
            finishing = match spec.checks.judge {
                Some(_) => prompt!("finish-by-judge"),
                None => prompt!("finish-by-marker"),
            },
            wait_for_gates = match spec.checks.gates.is_empty() {
                true => "",
                false => r#", `<goal-wait for="gates" />` (until the checks' results change)"#,
            },
        ),
        Pace::Scheduled(pace) => prompt!(
            "wake",
            id = inline_code(goal.short_id()),
            cadence = inline_code(&pace.to_string()),
            goal = objective,
            checks = checks,
            situation = situation,
            finishing = paragraphs([
                if pace.standing { prompt!("finish-standing-wake") } else { prompt!("finish-wake") },
                pace.until
                    .as_ref()
                    .map(|until| prompt!("until", condition = fenced(until)))
                    .unwrap_or_default(),
            ]),
        ),
    };
    prompt + "\n"
}

pub(crate) fn draft(spec: &Spec) -> String {
    prompt!("draft", goal = goal_section(spec), checks = checks_section(spec))
}

/// The user message for a judge: the whole goal, then what the host `observed` and what the agent `said`.
pub fn judge(spec: &Spec, observed: &str, said: &str) -> String {
    let goal = match spec.recurrence().and_then(|pace| pace.until.as_ref()) {
        Some(until) => prompt!("judge-until", condition = fenced(until), job = fenced(&spec.objective)),
        None => goal_section(spec),
    };
    prompt!("judge", goal = goal, observed = fenced(observed), said = fenced(said))
}
