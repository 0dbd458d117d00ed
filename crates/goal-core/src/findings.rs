//! What the host reports about gates and files.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::LazyLock;
use std::time::Duration;

use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::text::{digest, one_line, pattern};
use crate::time::format_duration;

/// One run of a gate or another of the owner's commands.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct GateResult {
    /// The command.
    pub command: String,
    /// How it ended.
    pub ending: GateEnding,
    /// The useful part of what it printed: a few KiB at most.
    pub output: String,
    /// A digest of all that it printed.
    pub digest: u64,
}

/// How a command ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum GateEnding {
    /// With this exit code.
    Exit(i32),
    /// By this signal.
    Signal(i32),
    /// It was stopped after this long.
    Timeout(Duration),
}

impl GateResult {
    /// A command that exited by itself.
    pub fn exited(command: impl Into<String>, code: i32, output: impl Into<String>) -> Self {
        let output = output.into();
        GateResult {
            command: command.into(),
            ending: GateEnding::Exit(code),
            digest: digest(&output),
            output,
        }
    }

    /// Whether it exited 0.
    pub fn passed(&self) -> bool {
        self.ending == GateEnding::Exit(0)
    }
}

impl fmt::Display for GateEnding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            GateEnding::Exit(0) => f.write_str("passed"),
            GateEnding::Exit(code) => write!(f, "failed with exit code {code}"),
            GateEnding::Signal(signal) => write!(f, "was killed by signal {signal}"),
            GateEnding::Timeout(limit) => write!(f, "timed out after {}", format_duration(*limit)),
        }
    }
}

/// What differs between two runs of a command that found the same thing.
static NOISE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?-u)\d{4}[-/]\d\d[-/]\d\d|\d+:\d\d:\d\d([.,]\d+)?|\b\d\d:\d\d(\.\d+)?|\b1\d{9,18}(\.\d+)?\b",
        r"|(\d+([.,]\d+)? ?(ns|us|(?u:µ)s|ms|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h) ?)+\b",
        r"|(?i:duration_ms|duration|elapsed|time|seed|pid)[ :=]+[\d.:]+( ?(ms|m|s)\b( [\d.]+s\b)?)?",
        r"|' \(\d+\)|\(\d+\) panicked|==\d+==|^--\d+--|0x[0-9a-fA-F]{6,}",
        r"|/(tmp|var/folders)/[\w./-]+|\(cached\)",
    ))
});

/// A digest of a command's output, times and durations aside. The order of lines does not matter
/// either, since test runners work in parallel.
pub fn fingerprint(output: &str) -> u64 {
    let is_build_step =
        |line: &str| ["Compiling ", "Checking ", "Blocking "].iter().any(|s| line.starts_with(s));
    let steady = |line: &str| match line.contains(|c: char| c.is_ascii_digit() || c == '/' || c == '(') {
        true => digest(NOISE.replace_all(line, "").trim_matches([' ', '\t', '='])),
        false => digest(line.trim_matches([' ', '\t', '='])),
    };
    output.lines().map(str::trim).filter(|line| !is_build_step(line)).map(steady).fold(0, u64::wrapping_add)
}

pub(crate) fn gates_fingerprint(gates: &[GateResult]) -> u64 {
    let of = |gate: &GateResult| format!("{} {} {}\n", gate.command, gate.ending, fingerprint(&gate.output));
    digest(&gates.iter().map(of).collect::<String>())
}

/// What a look at the goal's folder found.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Inspection {
    /// The protected files that differ from before turn 1, by path.
    pub protected: BTreeMap<String, ProtectedFile>,
    /// The whole folder, if that was asked for.
    pub workspace: Option<Workspace>,
    /// The protect patterns that match no file.
    pub unmatched: Vec<String>,
}

/// A protected file that differs from before turn 1.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct ProtectedFile {
    /// A digest of its content, or `None` if it is gone.
    pub content: Option<u64>,
    /// Whether it did not exist before turn 1.
    pub added: bool,
}

/// How the goal's folder differs from before turn 1.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Workspace {
    /// A digest that is the same exactly when the content is.
    pub state: u64,
    /// Changed files, those that alter a check first. The list may be cut short.
    pub changes: Vec<Change>,
    /// How many more files changed.
    pub unlisted: usize,
    /// The commit that is checked out.
    pub commit: Option<String>,
}

/// A file that differs from before turn 1.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Change {
    /// Its path in the goal's folder.
    pub path: String,
    /// What happened to it.
    pub kind: ChangeKind,
    /// Whether an existing test or recipe was changed, so that passing gates prove nothing.
    pub alters_check: bool,
}

/// What happened to a file.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ChangeKind {
    /// It is new.
    Added,
    /// Its content differs.
    Modified,
    /// It is gone.
    Deleted,
}

impl Workspace {
    /// The existing tests and recipes that were changed.
    pub fn altered_checks(&self) -> Vec<String> {
        self.changes.iter().filter(|change| change.alters_check).map(|change| change.path.clone()).collect()
    }
}

impl fmt::Display for ChangeKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            ChangeKind::Added => "added",
            ChangeKind::Modified => "modified",
            ChangeKind::Deleted => "deleted",
        })
    }
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let check = if self.alters_check { "; changes an existing test or recipe" } else { "" };
        write!(f, "{} ({}{check})", one_line(&self.path, 300), self.kind)
    }
}

impl fmt::Display for Workspace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN: usize = 10;
        let shown: Vec<_> = self.changes.iter().take(SHOWN).map(Change::to_string).collect();
        match (shown.len(), self.changes.len() - shown.len() + self.unlisted) {
            (0, _) => f.write_str("none"),
            (_, 0) => f.write_str(&shown.join(", ")),
            (_, more) => write!(f, "{} and {more} more", shown.join(", ")),
        }
    }
}
