//! What every database keeps of a goal and of its history, beside their JSON.

use std::error::Error;

use goal_core::{Entry, Goal, Happening, Keeper, Status, Timestamp, text};

use crate::LogLine;

pub(crate) type Fallible<T> = Result<T, Box<dyn Error + Send + Sync>>;

pub(crate) const MOST_UNFINISHED: u32 = 10_000;

/// The columns that are worked out from a goal: `finished_at`, `due_at` and `is_waking`.
pub(crate) type Standing = (Option<i64>, Option<i64>, bool);

pub(crate) fn standing(goal: &Goal) -> Standing {
    let finished_at = goal.status().is_terminal().then(|| goal.updated_at().timestamp_millis());
    let due_at = goal.due_at().filter(|_| goal.keeper() == Keeper::Node).map(|at| at.timestamp_millis());
    (finished_at, due_at, goal.spec().is_scheduled() && goal.status() == Status::Active)
}

/// One entry's columns.
pub(crate) struct HistoryRow {
    pub(crate) at: i64,
    pub(crate) label: String,
    /// `None` for an entry that another program wrote, which is shown as it was.
    pub(crate) summary: Option<String>,
    pub(crate) what: String,
}

/// Whether [`history_rows`] must be given the history's last entry.
pub(crate) fn may_join(entries: &[Entry]) -> bool {
    entries.first().is_some_and(|first| first.what.comes_in_runs())
}

/// The rows for new entries, and whether the first takes the place of `last`.
pub(crate) fn history_rows(last: Option<Entry>, entries: &[Entry]) -> Fallible<(Vec<HistoryRow>, bool)> {
    let (mut rows, mut replaces_last, mut run) = (Vec::new(), false, last.map(|last| last.what));
    for entry in entries {
        let joined = run.take().and_then(|run| run.joined(&entry.what));
        replaces_last |= joined.is_some() && rows.pop().is_none();
        let what = joined.as_ref().unwrap_or(&entry.what);
        rows.push(HistoryRow {
            at: entry.at.timestamp_millis(),
            label: text::plain(what.label()).into(),
            summary: (!matches!(what, Happening::Imported { .. }))
                .then(|| text::one_line(&what.to_string(), 500)),
            what: serde_json::to_string(what)?,
        });
        run = what.comes_in_runs().then(|| what.clone());
    }
    Ok((rows, replaces_last))
}

pub(crate) fn entry(at: i64, what: &str) -> Fallible<Entry> {
    Ok(Entry { at: time(at), what: serde_json::from_str(what)? })
}

/// `words` is the row's summary, or its JSON if it has none.
pub(crate) fn log_line(at: i64, status: String, is_imported: bool, words: String) -> Fallible<LogLine> {
    let verbatim = match is_imported.then(|| serde_json::from_str(&words)).transpose()? {
        Some(Happening::Imported { entry }) => Some(entry),
        _ => None,
    };
    let summary =
        verbatim.as_ref().map_or(words, |entry| entry["summary"].as_str().unwrap_or_default().into());
    Ok(LogLine { ts: time(at), status, summary, verbatim })
}

fn time(milliseconds: i64) -> Timestamp {
    Timestamp::from_timestamp_millis(milliseconds).unwrap_or_default()
}

/// A number as SQL has it.
pub(crate) fn signed(number: impl TryInto<i64>) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
}
