//! Finds out whether a goal is met: runs its gates, follows its folder, and asks a judge.
//!
//! The pure parts need no default features: [`Excerpter`] keeps the useful lines of any amount of
//! output, [`Ledger`] chooses a judge's evidence and checks its quote, and [`alters_check`] tells a
//! changed test from a new one. `LocalChecks` puts them to work on this machine.
//!
//! ```
//! use goal_core::Spec;
//! use goal_core::permission::ToolUse;
//! use goal_judge::{Case, Ledger, Topic};
//!
//! let topic = Topic::of(&Spec::new("make the tests pass"));
//! let mut ledger = Ledger::default();
//! ledger.record(&topic, &ToolUse::command("pytest"), "3 passed in 0.1s", false);
//! let case = Case { topic: &topic, reply: "Done.", gates: &[], diffs: &[], unlisted: 0 };
//! assert!(ledger.select(&case, 12_000).observed.contains("3 passed"));
//! assert!(ledger.observed(&case, "3 passed in 0.1s"));
//! ```
#![deny(missing_docs, unreachable_pub)]

mod altered;
mod evidence;
mod excerpt;
mod salience;

pub use altered::{Content, alters_check};
pub use evidence::{Case, Evidence, FileDiff, Ledger};
pub use excerpt::{Excerpt, Excerpter, GATE_OUTPUT_BYTES, Source};
pub use salience::Topic;

#[cfg(feature = "local")]
mod checks;
#[cfg(feature = "local")]
mod commands;
#[cfg(feature = "local")]
mod git;
#[cfg(feature = "local")]
mod http;
#[cfg(feature = "local")]
mod local;
#[cfg(feature = "local")]
mod workspace;

#[cfg(feature = "local")]
pub use {
    checks::{Call, Checks, Model, Stop},
    commands::{CommandError, Shell},
    git::{Git, GitError},
    http::{HttpModel, HttpSetupError, client_for},
    local::LocalChecks,
    workspace::check_patterns,
};

/// A regular expression that is compiled when it is first used.
macro_rules! pattern {
    ($name:ident = $($part:literal)+) => {
        static $name: std::sync::LazyLock<regex::Regex> = std::sync::LazyLock::new(|| {
            regex::Regex::new(concat!("(?-u)", $($part),+)).expect("the pattern is a constant that the tests compile")
        });
    };
}
pub(crate) use pattern;
