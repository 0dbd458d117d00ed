//! The store on one machine: a SQLite database in the user's home.

mod claim;
mod goals;
mod history;
mod tally;

use std::error::Error;
use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use async_trait::async_trait;
use goal_core::{Entry, Goal};
use rusqlite::{Connection, TransactionBehavior, params, params_from_iter};
use rusqlite_migration::{M, Migrations};

use self::tally::Tally;
use crate::error::At;
use crate::files::open_private;
use crate::rows::{Fallible, MOST_UNFINISHED, signed};
use crate::{Claim, Extra, Home, LogLine, Node, NodeStore, Query, Shown, Store, StoreError, Stored};

/// One for each format version. A released one never changes.
const MIGRATIONS: &[M<'static>] =
    &[M::up(include_str!("../../migrations/1.sql")), M::up(include_str!("../../migrations/2.sql"))];

const WATCH_EVERY: Duration = Duration::from_millis(20);

/// A [`NodeStore`] in `anet.db`. Calls take well under a millisecond, so they block rather than hop threads.
#[derive(Debug)]
pub struct SqliteStore {
    connection: Mutex<Connection>,
    home: Home,
    tally: Mutex<Option<Tally>>,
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
        let store =
            SqliteStore { connection: Mutex::new(connection), home: home.clone(), tally: Mutex::default() };
        store.with(|db| {
            db.set_prepared_statement_cache_capacity(32);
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

    fn writes(&self) -> Option<Writes> {
        self.with(|db| writes(db)).ok()
    }

    fn last_tally(&self) -> MutexGuard<'_, Option<Tally>> {
        self.tally.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn write<T>(&self, work: impl FnOnce(&Connection) -> Fallible<T>) -> Result<T, StoreError> {
        self.with(|db| {
            let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let result = work(&transaction)?;
            transaction.commit()?;
            Ok(result)
        })
    }
}

/// Differs after any write, by another connection or by this one.
type Writes = (i64, u64);

fn writes(db: &Connection) -> Fallible<Writes> {
    Ok((db.pragma_query_value(None, "data_version", |row| row.get(0))?, db.total_changes()))
}

fn set_facts(db: &Connection, facts: &[(String, Option<String>)]) -> Fallible<()> {
    for (key, value) in facts {
        match value {
            Some(value) => db.execute("INSERT OR REPLACE INTO facts VALUES (?, ?)", [key, value])?,
            None => db.execute("DELETE FROM facts WHERE key = ?", [key])?,
        };
    }
    Ok(())
}

fn database_error(home: &Home, error: Box<dyn Error + Send + Sync>) -> StoreError {
    let place = home.path().join("anet.db").display().to_string();
    error.downcast().map_or_else(|source| StoreError::Database { place, source }, |ours| *ours)
}

#[async_trait]
impl Store for SqliteStore {
    async fn insert(
        &self,
        node: &Node,
        goal: Goal,
        extra: Extra,
        entries: &[Entry],
    ) -> Result<Stored, StoreError> {
        let tally = self.write(|db| {
            let tally = Tally::of(db, node, self.last_tally().take())?;
            if !goal.status().is_terminal() && tally.unfinished >= MOST_UNFINISHED {
                return Err(StoreError::NodeFull(node.name.clone()).into());
            }
            goals::insert(db, node, &goal, &extra, entries)?;
            tally.with(db, &goal)
        })?;
        *self.last_tally() = Some(tally);
        Ok(Stored { extra, ..Stored::new(node.clone(), goal) })
    }

    async fn load(&self, id: &str) -> Result<Stored, StoreError> {
        self.with(|db| goals::select(db, "id = ?", [id]))?.pop().ok_or_else(|| StoreError::NoGoal(id.into()))
    }

    async fn save(&self, goal: &Goal, revision: u64, entries: &[Entry]) -> Result<u64, StoreError> {
        self.write(|db| goals::save(db, goal, revision, entries)).map(|()| revision + 1)
    }

    async fn nudge(&self, stored: &Stored) -> Result<(), StoreError> {
        claim::nudge(&self.home, stored.goal.id())?;
        self.nudge_node(&stored.node).await
    }
}

#[async_trait]
impl NodeStore for SqliteStore {
    async fn list(&self, query: &Query) -> Result<Vec<Stored>, StoreError> {
        let (condition, values) = goals::matching(query);
        self.with(|db| goals::select(db, &condition, params_from_iter(values)))
    }

    async fn revisions(&self, query: &Query) -> Result<Vec<(String, u64)>, StoreError> {
        let (condition, values) = goals::matching(query);
        self.with(|db| {
            let mut select =
                db.prepare_cached(&format!("SELECT id, revision FROM goals WHERE {condition}"))?;
            let rows = select
                .query_map(params_from_iter(values), |row| Ok((row.get(0)?, row.get::<_, i64>(1)? as u64)))?;
            Ok(rows.collect::<Result<_, _>>()?)
        })
    }

    async fn soonest(&self, node: &Node, most: u32) -> Result<Vec<Stored>, StoreError> {
        let condition =
            "project = ? AND node = ? AND due_at IS NOT NULL AND NOT archived ORDER BY due_at, key LIMIT ?";
        self.with(|db| goals::select(db, condition, params![node.project.to_string_lossy(), node.name, most]))
    }

    async fn count_waking(&self, node: &Node) -> Result<usize, StoreError> {
        let tally = self.with(|db| Tally::of(db, node, self.last_tally().take()))?;
        Ok(self.last_tally().insert(tally).waking as usize)
    }

    async fn annotate(&self, id: &str, extra: &Extra, archived: bool) -> Result<(), StoreError> {
        let update = "UPDATE goals SET extra = ?, archived = ?, revision = revision + 1 WHERE id = ?";
        match self
            .write(|db| Ok(db.execute(update, params![serde_json::to_string(extra)?, archived, id])?))?
        {
            0 => Err(StoreError::NoGoal(id.into())),
            _ => Ok(()),
        }
    }

    async fn shown_at(&self, id: &str, revision: u64) -> Result<Shown, StoreError> {
        let select = "SELECT shown FROM versions WHERE goal = ? AND revision <= max(?, 1) ORDER BY revision DESC LIMIT 1";
        self.with(|db| {
            let values = [goals::key_and_entries(db, id)?.0, signed(revision)];
            Ok(serde_json::from_str(
                &db.prepare_cached(select)?.query_one(values, |row| row.get::<_, String>(0))?,
            )?)
        })
    }

    async fn facts(&self, prefix: &str) -> Result<Vec<(String, String)>, StoreError> {
        self.with(|db| {
            let mut select = db.prepare_cached(
                "SELECT key, value FROM facts WHERE key >= ?1 AND key < ?1 || char(1114111) ORDER BY key",
            )?;
            Ok(select.query_map([prefix], |row| Ok((row.get(0)?, row.get(1)?)))?.collect::<Result<_, _>>()?)
        })
    }

    async fn set_facts(&self, facts: &[(String, Option<String>)]) -> Result<(), StoreError> {
        self.write(|db| set_facts(db, facts))
    }

    async fn move_project(
        &self,
        from: &Path,
        to: &Path,
        facts: &[(String, Option<String>)],
    ) -> Result<(), StoreError> {
        self.write(|db| goals::relocate(db, from, to).and_then(|()| set_facts(db, facts)))
    }

    async fn log(&self, id: &str, tail: usize) -> Result<(u64, Vec<LogLine>), StoreError> {
        self.with(|db| {
            let (key, total) = goals::key_and_entries(db, id)?;
            Ok((total as u64, history::lines(db, key, total.saturating_sub(signed(tail))..total)?))
        })
    }

    async fn entries(&self, id: &str, numbers: Range<u64>) -> Result<Vec<Entry>, StoreError> {
        self.with(|db| {
            history::between(
                db,
                goals::key_and_entries(db, id)?.0,
                signed(numbers.start)..signed(numbers.end),
            )
        })
    }

    async fn latest(&self, id: &str, label: &str) -> Result<Option<Entry>, StoreError> {
        self.with(|db| history::latest(db, goals::key_and_entries(db, id)?.0, label))
    }

    async fn claim(&self, id: &str) -> Result<Box<dyn Claim>, StoreError> {
        Ok(Box::new(claim::FileClaim::take(&self.home, id)?))
    }

    async fn is_held(&self, id: &str) -> Result<bool, StoreError> {
        Ok(claim::line_to_holder(&self.home, id)?.is_some())
    }

    async fn claim_node(&self, node: &Node) -> Result<Box<dyn Claim>, StoreError> {
        self.claim(&node.claim_key()).await
    }

    async fn is_running(&self, node: &Node) -> Result<bool, StoreError> {
        self.is_held(&node.claim_key()).await
    }

    async fn nudge_node(&self, node: &Node) -> Result<(), StoreError> {
        claim::nudge(&self.home, &node.claim_key())
    }

    fn watch(self: Arc<Self>) -> Box<dyn Claim> {
        Box::new(Watch { seen: self.writes(), store: self })
    }
}

/// SQLite tells of another process's write only when it is asked, which costs a few microseconds.
struct Watch {
    store: Arc<SqliteStore>,
    seen: Option<Writes>,
}

#[async_trait]
impl Claim for Watch {
    async fn changed(&mut self) {
        while std::mem::replace(&mut self.seen, self.store.writes()) == self.seen {
            tokio::time::sleep(WATCH_EVERY).await;
        }
    }
}
