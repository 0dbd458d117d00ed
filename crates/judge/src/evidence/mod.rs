//! What a judge gets to see, and whether what it quotes was really seen.

mod echo;
mod edits;
mod ledger;
mod quote;
mod select;

use std::time::Duration;

use goal_core::{Change, GateResult};
pub use ledger::Ledger;

use crate::{Content, Excerpt, Source, Topic};

/// Everything about a goal's present state that a judge might be shown, beside the [`Ledger`].
#[derive(Debug, Clone, Copy)]
pub struct Case<'a> {
    /// What the goal is about.
    pub topic: &'a Topic,
    /// The agent's last reply.
    pub reply: &'a str,
    /// The gates' latest results.
    pub gates: &'a [GateResult],
    /// The changed files.
    pub diffs: &'a [FileDiff],
    /// How many more files changed.
    pub unlisted: usize,
}

/// The text for a judge's prompt.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Evidence {
    /// What was recorded from commands and files.
    pub observed: String,
    /// The agent's own words.
    pub said: String,
}

/// The useful part of one file's diff.
#[derive(Debug, Clone, PartialEq)]
pub struct FileDiff {
    change: Change,
    lines: Excerpt,
}

impl FileDiff {
    /// Compares a file with its earlier self. Line ends do not count.
    pub fn new(topic: &Topic, change: Change, before: &Content, after: &Content) -> FileDiff {
        fn lines(content: &Content) -> Option<Vec<&str>> {
            match content {
                Content::Absent => Some(Vec::new()),
                Content::Text(text) => Some(text.lines().collect()),
                Content::Unreadable => None,
            }
        }
        let diff = lines(before).zip(lines(after)).map(|(old, new)| {
            let diff =
                similar::TextDiff::configure().timeout(Duration::from_millis(200)).diff_slices(&old, &new);
            diff.unified_diff().context_radius(2).missing_newline_hint(false).to_string()
        });
        FileDiff { change, lines: Excerpt::of(&diff.unwrap_or_default(), topic, Source::Diff, 8000) }
    }
}
