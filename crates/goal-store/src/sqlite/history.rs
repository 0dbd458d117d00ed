//! The `history` table.

use std::ops::Range;

use goal_core::Entry;
use rusqlite::{Connection, Params, Row, params};

use crate::LogLine;
use crate::rows::{self, Fallible};

/// Adds entries to a history that has `total`, and returns how many it has then.
pub(super) fn append(db: &Connection, goal: i64, total: i64, entries: &[Entry]) -> Fallible<i64> {
    let last = rows::may_join(entries).then(|| between(db, goal, total - 1..total)).transpose()?;
    let (rows, replaces_last) = rows::history_rows(last.and_then(|mut last| last.pop()), entries)?;
    let mut number = total - i64::from(replaces_last);
    for row in rows {
        db.prepare_cached("INSERT OR REPLACE INTO history VALUES (?, ?, ?, ?, ?, ?)")?.execute(params![
            goal,
            number,
            row.at,
            row.label,
            row.summary,
            row.what
        ])?;
        number += 1;
    }
    Ok(number)
}

pub(super) fn latest(db: &Connection, goal: i64, label: &str) -> Fallible<Option<Entry>> {
    Ok(select(db, "goal = ? AND label = ? ORDER BY number DESC LIMIT 1", params![goal, label])?.pop())
}

pub(super) fn between(db: &Connection, goal: i64, numbers: Range<i64>) -> Fallible<Vec<Entry>> {
    select(db, "goal = ? AND number >= ? AND number < ? ORDER BY number", [goal, numbers.start, numbers.end])
}

fn select(db: &Connection, condition: &str, values: impl Params) -> Fallible<Vec<Entry>> {
    let entry = |row: &Row<'_>| rows::entry(row.get(0)?, row.get_ref(1)?.as_str()?);
    db.prepare_cached(&format!("SELECT at, what FROM history WHERE {condition}"))?
        .query_and_then(values, entry)?
        .collect()
}

pub(super) fn lines(db: &Connection, goal: i64, numbers: Range<i64>) -> Fallible<Vec<LogLine>> {
    let line = |row: &Row<'_>| rows::log_line(row.get(0)?, row.get(1)?, row.get(2)?, row.get(3)?);
    let mut select = db.prepare_cached(
        "SELECT at, label, summary IS NULL, coalesce(summary, what) FROM history
         WHERE goal = ? AND number >= ? AND number < ? ORDER BY number",
    )?;
    select.query_and_then([goal, numbers.start, numbers.end], line)?.collect()
}
