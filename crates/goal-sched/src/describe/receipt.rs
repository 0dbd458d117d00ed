//! What a reviewer needs in a pull request. Other people's text is always code, so that it cannot add
//! links, images, mentions or headings of its own.

use goal_core::text::{fenced, inline_code, one_line};
use goal_core::{Change, Completion, Goal, Proof, Status};

/// The receipt, in Markdown.
pub fn receipt(goal: &Goal) -> String {
    let spec = goal.spec();
    let mut parts =
        vec![format!("## Goal {}: {}", inline_code(goal.short_id()), goal.status()), fenced(&spec.objective)];
    if !spec.subgoals.is_empty() {
        parts
            .push(format!("Subgoals:\n\n{}", list(spec.subgoals.iter().map(|subgoal| inline_code(subgoal)))));
    }
    parts.extend(["### Proof".to_owned(), proof(goal)]);

    if !spec.checks.gates.is_empty() {
        let line = |command: &String| {
            let result = goal.gates().iter().find(|gate| gate.command == *command);
            let first = |gate| if goal.failed_at_first(gate) { "failed" } else { "passed" };
            let result = result.map_or("has not run".into(), |gate| {
                format!("{} (its first run {})", gate.ending, first(gate))
            });
            format!("{}: {result}", inline_code(command))
        };
        parts.extend(["### Gates".to_owned(), list(spec.checks.gates.iter().map(line))]);
    }
    if let Some((verdict, observed)) = goal.verdict() {
        parts.extend([format!("### Verdict: {}", verdict.verdict), fenced(&verdict.reason)]);
        if let Some(quote) = &verdict.quote {
            let seen = if observed { "anet observed" } else { "anet did **not** observe" };
            parts.extend([format!("The judge quoted this line, which {seen}:"), fenced(quote)]);
        }
    }
    if let Some(workspace) = goal.workspace() {
        let line = |change: &Change| {
            let mark = if change.alters_check { ", **changes an existing test or recipe**" } else { "" };
            format!("{}: {}{mark}", inline_code(&change.path), change.kind)
        };
        let more = (workspace.unlisted > 0).then(|| format!("and {} more", workspace.unlisted));
        let files = list(workspace.changes.iter().map(line).chain(more));
        parts.extend(["### Files changed".to_owned(), if files.is_empty() { "None.".into() } else { files }]);
        parts.extend(
            workspace
                .commit
                .as_ref()
                .map(|commit| format!("Commit checked out at the end: {}", inline_code(commit))),
        );
    }
    parts.extend(["### Turns, time and spend".to_owned(), super::spend(goal)]);
    parts.join("\n\n")
}

fn proof(goal: &Goal) -> String {
    match goal.status() {
        Status::Complete(Completion::Met(Proof::Gates)) => {
            "`gates`: a gate went from failing to passing, and no existing test or recipe was changed.".into()
        }
        Status::Complete(Completion::Met(Proof::Judge)) => {
            "`judge`: the judge found the goal met, and quoted a line that anet observed.".into()
        }
        Status::Complete(Completion::Met(Proof::Claim)) => {
            format!("`claim`: **claimed, not proved**; {}.", one_line(goal.detail(), 200))
        }
        Status::Active => "None yet: the goal is still active.".into(),
        _ => format!("None: the goal was **not** shown to be met.\n\n{}", fenced(goal.detail())),
    }
}

fn list(items: impl Iterator<Item = String>) -> String {
    items.map(|item| format!("- {item}")).collect::<Vec<_>>().join("\n")
}
