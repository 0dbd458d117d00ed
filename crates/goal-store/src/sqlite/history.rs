//! The `history` table.

use std::ops::Range;

use goal_core::{Entry, Happening, Timestamp, text};
use rusqlite::{Connection, Params, Row, params};

use super::Fallible;
use crate::LogLine;

/// Adds entries to a history that has `total`, and returns how many it has then.
pub(super) fn append(db: &Connection, goal: i64, mut total: i64, entries: &[Entry]) -> Fallible<i64> {
    for entry in entries {
        let last = entry
            .what
            .comes_in_runs()
            .then(|| one(db, "goal = ? AND number = ?", [goal, total - 1]))
            .transpose()?;
        let joined = last.flatten().and_then(|last| last.what.joined(&entry.what));
        total += i64::from(joined.is_none());
        let what = joined.as_ref().unwrap_or(&entry.what);
        let summary =
            (!matches!(what, Happening::Imported { .. })).then(|| text::one_line(&what.to_string(), 500));
        db.prepare_cached("INSERT OR REPLACE INTO history VALUES (?, ?, ?, ?, ?, ?)")?.execute(params![
            goal,
            total - 1,
            entry.at.timestamp_millis(),
            what.label(),
            summary,
            serde_json::to_string(what)?
        ])?;
    }
    Ok(total)
}

pub(super) fn latest(db: &Connection, goal: i64, label: &str) -> Fallible<Option<Entry>> {
    one(db, "goal = ? AND label = ? ORDER BY number DESC LIMIT 1", params![goal, label])
}

fn one(db: &Connection, condition: &str, values: impl Params) -> Fallible<Option<Entry>> {
    let entry = |row: &Row<'_>| -> Fallible<Entry> {
        Ok(Entry { at: time(row)?, what: serde_json::from_str(row.get_ref(1)?.as_str()?)? })
    };
    db.prepare_cached(&format!("SELECT at, what FROM history WHERE {condition}"))?
        .query_and_then(values, entry)?
        .next()
        .transpose()
}

pub(super) fn lines(db: &Connection, goal: i64, numbers: Range<i64>) -> Fallible<Vec<LogLine>> {
    let line = |row: &Row<'_>| -> Fallible<LogLine> {
        let (ts, status) = (time(row)?, row.get(1)?);
        Ok(match row.get_ref(3)?.as_str_or_null()?.map(serde_json::from_str).transpose()? {
            Some(Happening::Imported { entry }) => LogLine {
                ts,
                status,
                summary: entry["summary"].as_str().unwrap_or_default().into(),
                verbatim: Some(entry),
            },
            _ => LogLine { ts, status, summary: row.get(2)?, verbatim: None },
        })
    };
    let mut select = db.prepare_cached(
        "SELECT at, label, summary, iif(summary IS NULL, what, NULL) FROM history
         WHERE goal = ? AND number >= ? AND number < ? ORDER BY number",
    )?;
    select.query_and_then([goal, numbers.start, numbers.end], line)?.collect()
}

fn time(row: &Row<'_>) -> rusqlite::Result<Timestamp> {
    Ok(Timestamp::from_timestamp_millis(row.get(0)?).unwrap_or_default())
}
