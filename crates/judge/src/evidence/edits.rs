//! Whether a tool call changed something that a run of the tests depends on.

use goal_core::permission::{ToolKind, ToolUse};
use goal_core::shell::{CommandLine, Invocation};

use crate::altered::paths::{is_prose, is_source};
use crate::pattern;

pattern!(WRITES_TO = r"(^|[\s\w'\x22])>>? *['\x22]?([\w./-]+)");

pub(super) fn edits_code(tool: &ToolUse, failed: bool) -> bool {
    match tool.kind {
        ToolKind::Edit if failed => false,
        ToolKind::Edit if tool.paths.is_empty() => !is_prose(&tool.input),
        ToolKind::Edit => tool.paths.iter().any(|path| !is_prose(&path.to_string_lossy())),
        ToolKind::Execute => {
            let line = CommandLine::parse(&tool.input);
            (line.opaque && WRITES_TO.captures_iter(&tool.input).any(|found| is_project_source(&found[2])))
                || line.programs().iter().any(edits)
        }
        _ => false,
    }
}

/// A command's logs and scratch files are no edit.
fn is_project_source(path: &str) -> bool {
    is_source(path) && !path.starts_with("/tmp/")
}

fn edits(call: &Invocation<'_>) -> bool {
    let words = || call.arguments.iter().map(String::as_str);
    let in_place =
        |word: &str| ["-i", "-pi", "-Ei", "--in-place"].iter().any(|option| word.starts_with(option));
    match call.program {
        "sed" | "perl" => words().any(in_place) && !words().next_back().is_some_and(is_prose),
        "tee" | "mv" | "rm" => words().any(is_project_source),
        "cp" => words().next_back().is_some_and(is_project_source),
        "patch" | "apply_patch" => true,
        "git" => matches!(words().next(), Some("apply" | "restore" | "revert" | "merge" | "rebase" | "pull")),
        _ => false,
    }
}
