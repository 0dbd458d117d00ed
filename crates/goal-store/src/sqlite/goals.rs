//! The `goals` and `versions` tables.

use std::path::Path;

use goal_core::{Entry, Goal};
use rusqlite::types::Value;
use rusqlite::{Connection, OptionalExtension, Params, Row, params};

use super::history;
use crate::rows::{Fallible, Standing, standing};
use crate::{Extra, Finished, Node, Query, Shown, StoreError, Stored};

pub(super) fn select(db: &Connection, condition: &str, values: impl Params) -> Fallible<Vec<Stored>> {
    let stored = |row: &Row<'_>| -> Fallible<Stored> {
        Ok(Stored {
            goal: serde_json::from_str(row.get_ref(0)?.as_str()?)?,
            extra: serde_json::from_str(row.get_ref(1)?.as_str()?)?,
            node: Node { project: row.get::<_, String>(2)?.into(), name: row.get(3)? },
            revision: row.get::<_, i64>(4)? as u64,
            archived: row.get(5)?,
            is_elsewhere: false,
        })
    };
    let select =
        format!("SELECT state, extra, project, node, revision, archived FROM goals WHERE {condition}");
    db.prepare_cached(&select)?.query_and_then(values, stored)?.collect()
}

/// A query as a condition and its values. Parts are left out rather than made always true, so that
/// the indexes are used.
pub(super) fn matching(query: &Query) -> (String, [Value; 4]) {
    let parts = [
        (query.project.is_some(), "project = ?1"),
        (query.node.is_some(), "node = ?2"),
        (!query.id_prefix.is_empty(), "id >= ?3 AND id < ?3 || char(1114111)"),
        (!query.archived, "archived = 0"),
        (query.has_asker, r#"instr(extra, '"report_to":')"#),
    ];
    let parts: String =
        parts.iter().filter(|(applies, _)| *applies).map(|(_, part)| format!("{part} AND ")).collect();
    let condition = format!(
        "key IN (SELECT key FROM goals WHERE {parts} finished_at IS NULL UNION ALL SELECT * FROM
            (SELECT key FROM goals WHERE {parts} finished_at IS NOT NULL ORDER BY finished_at DESC, key DESC LIMIT ?4))
         ORDER BY key"
    );
    let most = match query.finished {
        Finished::All => -1,
        Finished::Newest(most) => i64::from(most),
    };
    let project = query.project.as_ref().map(|path| path.to_string_lossy().into_owned());
    (condition, [project.into(), query.node.clone().into(), query.id_prefix.clone().into(), most.into()])
}

pub(super) fn key_and_entries(db: &Connection, id: &str) -> Fallible<(i64, i64)> {
    let mut select = db.prepare_cached("SELECT key, entries FROM goals WHERE id = ?")?;
    Ok(select
        .query_one([id], |row| Ok((row.get(0)?, row.get(1)?)))
        .optional()?
        .ok_or_else(|| StoreError::NoGoal(id.into()))?)
}

pub(super) fn insert(
    db: &Connection,
    node: &Node,
    goal: &Goal,
    extra: &Extra,
    entries: &[Entry],
) -> Fallible<()> {
    let project = node.project.to_string_lossy();
    db.prepare_cached(
        "INSERT INTO goals (id, project, node, extra, is_waking, revision, entries, shown, state) VALUES (?, ?, ?, ?, 0, 0, 0, '', '')",
    )?
    .execute(params![goal.id(), project, node.name, serde_json::to_string(extra)?])?;
    save(db, goal, 0, entries)
}

pub(super) fn save(db: &Connection, goal: &Goal, revision: u64, entries: &[Entry]) -> Fallible<()> {
    let read =
        |row: &Row<'_>| Ok((row.get(0)?, row.get(1)?, row.get(2)?, (row.get(3)?, row.get(4)?, row.get(5)?)));
    let (key, total, was_shown, stood): (i64, i64, String, Standing) = db
        .prepare_cached("SELECT key, entries, shown, finished_at, due_at, is_waking FROM goals WHERE id = ? AND revision = ?")?
        .query_one(params![goal.id(), revision as i64], read)
        .optional()?
        .ok_or(StoreError::Conflict)?;
    let (total, shown) =
        (history::append(db, key, total, entries)?, serde_json::to_string(&Shown::of(goal))?);
    db.prepare_cached(
        "UPDATE goals SET revision = revision + 1, entries = ?, shown = ?, state = ? WHERE key = ?",
    )?
    .execute(params![total, shown, serde_json::to_string(goal)?, key])?;
    // Setting an indexed column rewrites its index, even to the same value.
    let (finished_at, due_at, is_waking) = standing(goal);
    if stood != (finished_at, due_at, is_waking) {
        db.prepare_cached("UPDATE goals SET finished_at = ?, due_at = ?, is_waking = ? WHERE key = ?")?
            .execute(params![finished_at, due_at, is_waking, key])?;
    }
    if shown != was_shown {
        db.prepare_cached("INSERT INTO versions VALUES (?, ?, ?)")?.execute(params![
            key,
            revision as i64 + 1,
            shown
        ])?;
    }
    Ok(())
}

pub(super) fn relocate(db: &Connection, from: &Path, to: &Path) -> Fallible<()> {
    for mut stored in select(db, "project = ?", [from.to_string_lossy()])? {
        stored.goal.relocate(from, to);
        save(db, &stored.goal, stored.revision, &[])?;
    }
    db.execute(
        "UPDATE goals SET project = ? WHERE project = ?",
        [to.to_string_lossy(), from.to_string_lossy()],
    )?;
    Ok(())
}
