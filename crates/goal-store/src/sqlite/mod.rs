//! The store on one machine: a SQLite database in the user's home.

mod claim;

use std::error::Error;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use async_trait::async_trait;
use goal_core::{Entry, Goal, Timestamp};
use rusqlite::{Connection, OptionalExtension, Row, TransactionBehavior, named_params, params};
use rusqlite_migration::{M, Migrations};

use crate::error::At;
use crate::files::open_private;
use crate::{Claim, Finished, Home, LogLine, Node, Query, Store, StoreError, Stored};

/// One for each format version. A released one never changes.
const MIGRATIONS: &[M<'static>] = &[M::up(include_str!("../../migrations/1.sql"))];
const MOST_UNFINISHED: u32 = 10_000;

type Fallible<T> = Result<T, Box<dyn Error + Send + Sync>>;

/// A [`Store`] in `anet.db`. Calls take well under a millisecond, so they block rather than hop threads.
#[derive(Debug)]
pub struct SqliteStore {
    connection: Mutex<Connection>,
    home: Home,
}

impl SqliteStore {
    /// Opens the database, making or migrating it if need be. One that cannot be read, or is of a newer
    /// version, is left alone.
    pub fn open(home: &Home) -> Result<SqliteStore, StoreError> {
        let path = home.path().join("anet.db");
        // Two processes that switch a new database to WAL at once can both be told that it is busy.
        let setup = home.lock_file("store", "")?;
        setup.lock().at("lock", &path)?;
        if !path.exists() {
            // SQLite gives its side files the database's own mode.
            open_private(&path)?;
        }
        let connection = Connection::open(&path).map_err(|error| database_error(home, error.into()))?;
        let store = SqliteStore { connection: Mutex::new(connection), home: home.clone() };
        store.with(|db| {
            db.busy_timeout(Duration::from_secs(10))?;
            let version: u32 = db.pragma_query_value(None, "user_version", |row| row.get(0))?;
            if version as usize > MIGRATIONS.len() {
                return Err(StoreError::Newer(path.display().to_string()).into());
            }
            // A short log is soon written over in place, which syncs faster than one that grows.
            db.execute_batch(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;
                 PRAGMA wal_autocheckpoint = 200; PRAGMA cache_size = -256;",
            )?;
            if (version as usize) < MIGRATIONS.len() {
                Migrations::from_slice(MIGRATIONS).to_latest(db)?;
            }
            Ok(())
        })?;
        Ok(store)
    }

    fn with<T>(&self, work: impl FnOnce(&mut Connection) -> Fallible<T>) -> Result<T, StoreError> {
        let mut connection = self.connection.lock().unwrap_or_else(PoisonError::into_inner);
        work(&mut connection).map_err(|error| database_error(&self.home, error))
    }
}

fn database_error(home: &Home, error: Box<dyn Error + Send + Sync>) -> StoreError {
    let place = home.path().join("anet.db").display().to_string();
    error.downcast().map_or_else(|source| StoreError::Database { place, source }, |ours| *ours)
}

fn stored(row: &Row<'_>) -> Fallible<Stored> {
    Ok(Stored {
        goal: serde_json::from_str(row.get_ref("state")?.as_str()?)?,
        node: Node { project: row.get::<_, String>("project")?.into(), name: row.get("node")? },
        revision: row.get::<_, i64>("revision")? as u64,
    })
}

fn time(row: &Row<'_>) -> rusqlite::Result<Timestamp> {
    Ok(Timestamp::from_timestamp_millis(row.get("at")?).unwrap_or_default())
}

fn finished_at(goal: &Goal) -> Option<i64> {
    goal.status().is_terminal().then(|| goal.updated_at().timestamp_millis())
}

#[async_trait]
impl Store for SqliteStore {
    async fn insert(&self, node: &Node, goal: Goal) -> Result<Stored, StoreError> {
        self.with(|db| {
            let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let project = node.project.to_string_lossy();
            let count = "SELECT count(*) FROM goals WHERE project = ? AND node = ? AND finished_at IS NULL";
            if transaction.query_one(count, params![project, node.name], |row| row.get::<_, u32>(0))? >= MOST_UNFINISHED {
                return Err(StoreError::NodeFull(node.name.clone()).into());
            }
            transaction.execute(
                "INSERT INTO goals (id, project, node, finished_at, revision, entries, state) VALUES (?, ?, ?, ?, 1, 0, ?)",
                params![goal.id(), project, node.name, finished_at(&goal), serde_json::to_string(&goal)?],
            )?;
            transaction.commit()?;
            Ok(Stored { goal, node: node.clone(), revision: 1 })
        })
    }

    async fn load(&self, id: &str) -> Result<Stored, StoreError> {
        self.with(|db| {
            let mut select = db.prepare_cached("SELECT * FROM goals WHERE id = ?")?;
            stored(select.query([id])?.next()?.ok_or_else(|| StoreError::NoGoal(id.into()))?)
        })
    }

    async fn save(&self, goal: &Goal, revision: u64, entries: &[Entry]) -> Result<u64, StoreError> {
        self.with(|db| {
            let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let (key, first): (i64, i64) = transaction
                .prepare_cached("SELECT key, entries FROM goals WHERE id = ? AND revision = ?")?
                .query_one(params![goal.id(), revision as i64], |row| Ok((row.get(0)?, row.get(1)?)))
                .optional()?
                .ok_or(StoreError::Conflict)?;
            transaction
                .prepare_cached(
                    "UPDATE goals SET revision = revision + 1, entries = ?, state = ? WHERE key = ?",
                )?
                .execute(params![first + entries.len() as i64, serde_json::to_string(goal)?, key])?;
            if let Some(at) = finished_at(goal) {
                transaction.execute(
                    "UPDATE goals SET finished_at = ? WHERE key = ? AND finished_at IS NULL",
                    [at, key],
                )?;
            }
            for (entry, number) in entries.iter().zip(first..) {
                let LogLine { ts, status, summary } = LogLine::of(entry);
                let what = serde_json::to_string(&entry.what)?;
                let mut insert =
                    transaction.prepare_cached("INSERT INTO history VALUES (?, ?, ?, ?, ?, ?)")?;
                insert.execute(params![key, number, ts.timestamp_millis(), status, summary, what])?;
            }
            transaction.commit()?;
            Ok(revision + 1)
        })
    }

    async fn list(&self, query: &Query) -> Result<Vec<Stored>, StoreError> {
        // Conditions are left out rather than made always true, so that the index is used.
        let project = if query.project.is_some() { "project = :project" } else { ":project IS NULL" };
        let node = if query.node.is_some() { "node = :node" } else { ":node IS NULL" };
        let matching =
            format!("SELECT key FROM goals WHERE {project} AND {node} AND (:id = '' OR instr(id, :id) = 1)");
        let select = format!(
            "SELECT * FROM goals WHERE key IN ({matching} AND finished_at IS NULL UNION ALL
                SELECT * FROM ({matching} AND finished_at IS NOT NULL ORDER BY finished_at DESC, key DESC LIMIT :most))
             ORDER BY key"
        );
        let most = match query.finished {
            Finished::All => -1,
            Finished::Newest(most) => i64::from(most),
        };
        let project = query.project.as_ref().map(|path| path.to_string_lossy());
        let values =
            named_params! { ":project": project, ":node": query.node, ":id": query.id_prefix, ":most": most };
        let values = values.iter().map(|(name, value)| (*name, *value)).collect::<Vec<_>>();
        self.with(|db| db.prepare_cached(&select)?.query_and_then(&values[..], stored)?.collect())
    }

    async fn log(&self, id: &str, tail: usize) -> Result<(u64, Vec<LogLine>), StoreError> {
        self.with(|db| {
            let (key, total): (i64, i64) = db
                .prepare_cached("SELECT key, entries FROM goals WHERE id = ?")?
                .query_one([id], |row| Ok((row.get(0)?, row.get(1)?)))
                .optional()?
                .ok_or_else(|| StoreError::NoGoal(id.into()))?;
            let first = total.saturating_sub(tail.try_into().unwrap_or(total));
            let mut select = db.prepare_cached(
                "SELECT at, label, summary FROM history WHERE goal = ? AND number >= ? AND number < ? ORDER BY number",
            )?;
            let line = |row: &Row<'_>| Ok(LogLine { ts: time(row)?, status: row.get(1)?, summary: row.get(2)? });
            Ok((total as u64, select.query_map([key, first, total], line)?.collect::<Result<_, _>>()?))
        })
    }

    async fn latest(&self, id: &str, label: &str) -> Result<Option<Entry>, StoreError> {
        self.with(|db| {
            let mut select = db.prepare_cached(
                "SELECT at, what FROM history WHERE goal = (SELECT key FROM goals WHERE id = ?) AND label = ?
                 ORDER BY number DESC LIMIT 1",
            )?;
            let entry = |row: &Row<'_>| -> Fallible<Entry> {
                Ok(Entry { at: time(row)?, what: serde_json::from_str(row.get_ref(1)?.as_str()?)? })
            };
            select.query_and_then([id, label], entry)?.next().transpose()
        })
    }

    async fn claim(&self, id: &str) -> Result<Box<dyn Claim>, StoreError> {
        Ok(Box::new(claim::FileClaim::take(&self.home, id)?))
    }

    async fn is_held(&self, id: &str) -> Result<bool, StoreError> {
        Ok(claim::line_to_holder(&self.home, id)?.is_some())
    }

    async fn nudge(&self, id: &str) -> Result<(), StoreError> {
        claim::nudge(&self.home, id)
    }
}
