//! Reading and writing the rows of goals.

use std::path::PathBuf;

use goal_core::text::digest;
use goal_core::{Entry, Goal};
use tokio_postgres::Row;
use tokio_postgres::types::ToSql;

use super::PostgresStore;
use crate::rows::{self, Fallible, MOST_UNFINISHED, signed};
use crate::{Extra, Finished, Node, Query, Shown, StoreError, Stored};

/// A team's project on the site `$1`. Of several, it is the one around the folder `$2`.
const PROJECT_HERE: &str =
    "coalesce((SELECT m.project FROM anet_members m WHERE m.site = $1 AND m.node = g.team
    ORDER BY starts_with($2 || '/', m.project || '/') DESC, length(m.project) DESC LIMIT 1), g.project)";

/// Follows a query named `written`, which gives the goal's key, its revision, the number of its first
/// new entry, and what its record showed before.
const APPEND: &str = "history AS (
        INSERT INTO anet_history SELECT key, first + ordinality - 1, at, label, summary, what
        FROM written, unnest($10::bigint[], $11::text[], $12::text[], $13::text[]) WITH ORDINALITY AS new (at, label, summary, what)
        ON CONFLICT (goal, number) DO UPDATE SET at = excluded.at, summary = excluded.summary, what = excluded.what),
    version AS (INSERT INTO anet_versions SELECT key, revision, $4 FROM written WHERE was_shown <> $4)
    SELECT pg_notify('anet', '')::text FROM written";

/// A database that has never had as many goals as a node may hold needs no counting.
const INSERT: &str = "written AS (
    INSERT INTO anet_goals (id, site, state, shown, portable, finished_at, due_at, is_waking, project, team, node, extra, revision, entries, writes)
    SELECT $1, $2, $3, $4, $5, $6, $7, $8, $9, anet_team($2, $9, $14), $14, $15, 1, cardinality($10::bigint[]), '{}'
    WHERE $6::bigint IS NOT NULL OR $16 > (SELECT max(key) FROM anet_goals)
        OR $16 > (SELECT count(*) FROM anet_goals WHERE team = (SELECT anet_team($2, $9, $14)) AND NOT archived AND finished_at IS NULL)
    RETURNING key, revision, 0 AS first, '' AS was_shown)";

/// A goal that stops being portable belongs where that was asked for.
const UPDATE: &str = "old AS (SELECT key, shown, entries - $15 AS first FROM anet_goals WHERE id = $1 AND revision = $14 FOR UPDATE),
    written AS (UPDATE anet_goals g SET state = $3, shown = $4, portable = $5, finished_at = $6, due_at = $7, is_waking = $8,
        site = CASE WHEN portable AND NOT $5 THEN $2 ELSE site END, project = CASE WHEN portable AND NOT $5 THEN $9 ELSE project END,
        revision = revision + 1, entries = old.first + cardinality($10::bigint[]), writes = ($16::bigint || writes)[1:16]
    FROM old WHERE g.key = old.key RETURNING g.key, g.revision, old.first, old.shown AS was_shown)";

impl PostgresStore {
    /// The goals that `rest` picks from `anet_goals g`. Its own values start at `$3`.
    pub(super) async fn select(
        &self,
        near: Option<&PathBuf>,
        rest: &str,
        values: &[&(dyn ToSql + Sync)],
    ) -> Result<Vec<Stored>, StoreError> {
        self.select_as(near, rest, values, stored).await
    }

    /// A goal, if it is stored, with the name of its team.
    pub(super) async fn load_with_team(&self, id: &str) -> Result<Option<(Stored, String)>, StoreError> {
        Ok(self.select_as(None, "id = $3", &[&id], |row| Ok((stored(row)?, row.try_get(9)?))).await?.pop())
    }

    async fn select_as<T>(
        &self,
        near: Option<&PathBuf>,
        rest: &str,
        values: &[&(dyn ToSql + Sync)],
        read: impl Fn(&Row) -> Fallible<T>,
    ) -> Result<Vec<T>, StoreError> {
        let near = near.unwrap_or(&self.folder).to_string_lossy();
        let select = format!(
            "SELECT state, extra, {PROJECT_HERE}, node, revision, archived, project, site = $1, portable AND team = node, team FROM anet_goals g WHERE {rest}"
        );
        self.link.read(&select, &[&[&self.site as _, &near as _], values].concat(), read).await
    }

    /// A query as a condition on `$3` to `$6`, and their values.
    pub(super) fn matching(query: &Query) -> (String, (Option<String>, Option<i64>)) {
        let own = "site = $1 AND ($3::text IS NULL OR project = $3) AND ($4::text IS NULL OR node = $4)";
        let team = match (&query.project, &query.node) {
            (Some(_), Some(_)) => "team = (SELECT anet_team($1, $3, $4))".into(),
            _ => format!("(team IN (SELECT node FROM anet_members WHERE {own}) OR team <> node AND {own})"),
        };
        let prefix = if query.id_prefix.is_empty() { "$5 = ''" } else { "id >= $5 AND starts_with(id, $5)" };
        let asker = if query.has_asker { r#" AND strpos(extra, '"report_to":') > 0"# } else { "" };
        let parts =
            format!("{team} AND {prefix}{asker}{}", if query.archived { "" } else { " AND NOT archived" });
        let condition = format!(
            "key IN (SELECT key FROM anet_goals WHERE {parts} AND finished_at IS NULL UNION ALL
             (SELECT key FROM anet_goals WHERE {parts} AND finished_at IS NOT NULL ORDER BY finished_at DESC, key DESC LIMIT $6)) ORDER BY key"
        );
        let most = match query.finished {
            Finished::All => None,
            Finished::Newest(most) => Some(most.into()),
        };
        (condition, (query.project.as_ref().map(|path| path.to_string_lossy().into()), most))
    }

    pub(super) async fn add(
        &self,
        node: &Node,
        goal: &Goal,
        extra: &Extra,
        entries: &[Entry],
    ) -> Fallible<()> {
        let (rows, _) = rows::history_rows(None, entries)?;
        let own: [&(dyn ToSql + Sync); 3] =
            [&node.name, &serde_json::to_string(extra)?, &i64::from(MOST_UNFINISHED)];
        match self.write(INSERT, goal, serde_json::to_string(goal)?, &node.project, &rows, own).await? {
            true => Ok(()),
            false => Err(StoreError::NodeFull(node.name.clone()).into()),
        }
    }

    /// Writing the same again, after a connection was lost, succeeds if the first try did.
    pub(super) async fn replace(&self, goal: &Goal, revision: u64, entries: &[Entry]) -> Fallible<()> {
        let last = match rows::may_join(entries) {
            true => self.history(goal.id(), "AND number = g.entries - 1", &[]).await?.pop(),
            false => None,
        };
        let ((rows, replaces_last), state) =
            (rows::history_rows(last, entries)?, serde_json::to_string(goal)?);
        let mark = (digest(&state) ^ self.nonce.wrapping_add(revision) ^ entries.len() as u64) as i64;
        let own: [&(dyn ToSql + Sync); 3] = [&signed(revision), &i64::from(replaces_last), &mark];
        let was_written = "SELECT 1 FROM anet_goals WHERE id = $1 AND $2 = ANY (writes)";
        if !self.write(UPDATE, goal, state, &goal.spec().folder, &rows, own).await?
            && self.link.rows(was_written, &[&goal.id(), &mark]).await?.is_empty()
        {
            return Err(StoreError::Conflict.into());
        }
        Ok(())
    }

    /// Says whether a row was written.
    async fn write(
        &self,
        written: &str,
        goal: &Goal,
        state: String,
        project: &std::path::Path,
        rows: &[rows::HistoryRow],
        own: [&(dyn ToSql + Sync); 3],
    ) -> Fallible<bool> {
        let (finished_at, due_at, is_waking) = rows::standing(goal);
        let values: [&(dyn ToSql + Sync); 16] = [
            &goal.id(),
            &self.site,
            &state,
            &serde_json::to_string(&Shown::of(goal))?,
            &goal.is_portable(),
            &finished_at,
            &due_at,
            &is_waking,
            &project.to_string_lossy(),
            &Vec::from_iter(rows.iter().map(|row| row.at)),
            &Vec::from_iter(rows.iter().map(|row| &row.label)),
            &Vec::from_iter(rows.iter().map(|row| &row.summary)),
            &Vec::from_iter(rows.iter().map(|row| &row.what)),
            own[0],
            own[1],
            own[2],
        ];
        Ok(!self.link.rows(&format!("WITH {written}, {APPEND}"), &values).await?.is_empty())
    }

    /// A goal's entries that `rest` picks. Its own values start at `$2`.
    pub(super) async fn history(
        &self,
        id: &str,
        rest: &str,
        values: &[&(dyn ToSql + Sync)],
    ) -> Result<Vec<Entry>, StoreError> {
        let select = format!(
            "SELECT h.* FROM anet_goals g, LATERAL (SELECT at, what FROM anet_history WHERE goal = g.key {rest}) h WHERE id = $1"
        );
        let entry = |row: &Row| rows::entry(row.try_get(0)?, row.try_get(1)?);
        self.link.read(&select, &[&[&id as _], values].concat(), entry).await
    }
}

fn stored(row: &Row) -> Fallible<Stored> {
    let mut goal: Goal = serde_json::from_str(row.try_get(0)?)?;
    let (project, began_in, began_here, is_shared): (&str, &str, bool, bool) =
        (row.try_get(2)?, row.try_get(6)?, row.try_get(7)?, row.try_get(8)?);
    if is_shared {
        goal.relocate(&goal.spec().folder.clone(), project.as_ref());
    }
    Ok(Stored {
        goal,
        extra: serde_json::from_str(row.try_get(1)?)?,
        node: Node { project: project.into(), name: row.try_get(3)? },
        revision: row.try_get::<_, i64>(4)? as u64,
        archived: row.try_get(5)?,
        is_elsewhere: !(is_shared || began_here && began_in == project),
    })
}
