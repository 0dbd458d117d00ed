//! A chat's answers.

use goal_core::chat::Subject;
use goal_core::text::{ends, one_line};
use goal_core::{Goal, Phase, Spec, Status};

use super::{Row, local_time, relative, results, rows, setup, way_on};

/// `Goal 1a2b3c4d`, or `Loop 1a2b3c4d` for a chat's.
pub fn name(goal: &Goal) -> String {
    let kind = if goal.author().is_some() && Subject::of(goal) == Subject::Loop { "Loop" } else { "Goal" };
    format!("{kind} {}", goal.short_id())
}

/// One sentence on where a goal stands.
pub fn headline(goal: &Goal) -> String {
    let next = match (goal.phase(), goal.waiting(), goal.next_wake_at()) {
        _ if goal.status() != Status::Active => String::new(),
        (Phase::Waiting, Some(waiting), _) => format!(", {waiting}"),
        (_, _, Some(next)) if next <= crate::system_time() => "; its next wake is due now".into(),
        (_, _, Some(next)) => format!("; its next wake is at {} ({})", local_time(next), relative(next)),
        _ => String::new(),
    };
    format!("{} is {}{next}.", name(goal), goal.status())
}

pub(crate) fn none_yet(subject: Subject) -> String {
    let example = if subject == Subject::Goal { "<objective>" } else { "[interval] <prompt>" };
    format!("This conversation has no {0}. Start one with /{0} {example}", subject.name())
}

/// What a new goal may do, before its first turn.
pub(crate) fn opening(goal: &Goal, replaced: Option<&Goal>) -> String {
    let replaces = replaced.map(|old| format!(", in place of {}", old.short_id())).unwrap_or_default();
    format!(
        "{} is set{replaces}: {}\n{}",
        name(goal),
        one_line(&goal.spec().objective, 200),
        rows(&setup(goal.spec()))
    )
}

fn numbered(spec: &Spec) -> Vec<Row> {
    let list = |items: &[String]| {
        items.iter().zip(1..).map(|(item, number)| format!("{number}. {item}\n")).collect()
    };
    vec![("Subgoals", list(&spec.subgoals)), ("Gates", list(&spec.checks.gates))]
}

/// Its subgoals and gates, by the numbers that remove them.
pub(crate) fn criteria(spec: &Spec) -> String {
    Some(rows(&numbered(spec)))
        .filter(|rows| !rows.is_empty())
        .unwrap_or("The goal has no subgoals or gates.".into())
}

fn why(goal: &Goal) -> Row {
    (if goal.status().proof().is_some() { "Proof" } else { "Why" }, ends(goal.detail(), 2000).into_owned())
}

/// Why it has stopped, what it found and cost, and how to go on.
pub fn ending(goal: &Goal) -> Vec<Row> {
    let is_met = goal.status().proof().is_some();
    let found =
        results(goal).into_iter().filter(|(label, _)| !is_met || matches!(*label, "Changed" | "Spent"));
    [why(goal)].into_iter().chain(found).collect()
}

pub(crate) fn outcome(goal: &Goal) -> String {
    match goal.status() {
        Status::Active => headline(goal),
        _ => format!("{}\n{}", headline(goal), rows(&[ending(goal), way_on(goal)].concat())),
    }
}

pub(crate) fn status(goal: &Goal) -> String {
    let mut all = vec![("Text", ends(&goal.spec().objective, 2000).into_owned()), why(goal)];
    all.extend(numbered(goal.spec()));
    all.extend(
        setup(goal.spec()).into_iter().filter(|(label, _)| matches!(*label, "Every" | "Until" | "Limits")),
    );
    all.extend(results(goal));
    all.extend(way_on(goal).into_iter().filter(|_| goal.status() != Status::Active));
    format!("{}\n{}", headline(goal), rows(&all))
}
