//! The store for several machines.

mod address;
mod goals;
mod lease;
mod link;
mod teams;
mod tls;

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use goal_core::text::short_id;
use goal_core::{Entry, Goal};
use tokio::sync::broadcast;
use tokio_postgres::Row;
use tokio_util::task::TaskTracker;

use self::address::Address;
use self::lease::Terms;
use self::link::{Link, News};
use crate::rows::{self, signed};
use crate::{
    Claim, Extra, Home, LogLine, Node, NodeStore, Query, Shown, SqliteStore, Store, StoreError, Stored, Teams,
};

const CLOSE_WITHIN: Duration = Duration::from_secs(2);

/// A [`NodeStore`] whose goals and history are in PostgreSQL. What is known of this machine's projects
/// and nodes stays in its own SQLite store.
pub struct PostgresStore {
    link: Arc<Link>,
    local: SqliteStore,
    /// This machine's home, among all that use the database.
    site: String,
    folder: PathBuf,
    lease: Duration,
    renewals: TaskTracker,
    /// Tells this process's writes from another's.
    nonce: u64,
}

impl PostgresStore {
    /// Connects, and makes or migrates the tables if need be. `folder` is where this process works, which
    /// decides between two projects of one machine that have joined the same node.
    pub async fn open(url: &str, home: &Home, folder: &Path) -> Result<PostgresStore, StoreError> {
        let address = Address::parse(url).map_err(StoreError::Url)?;
        Ok(PostgresStore {
            local: SqliteStore::open(home)?,
            site: home.site_id(uuid::Uuid::new_v4().to_string())?,
            folder: folder.into(),
            lease: address.lease,
            renewals: TaskTracker::new(),
            nonce: uuid::Uuid::new_v4().as_u64_pair().1,
            link: Arc::new(Link::open(address).await?),
        })
    }

    /// The one value that a statement about a goal gives.
    async fn about<T>(
        &self,
        id: &str,
        statement: &str,
        values: link::Values<'_>,
        read: impl Fn(&Row) -> rows::Fallible<T>,
    ) -> Result<T, StoreError> {
        self.link
            .read(statement, &[&[&id as _], values].concat(), read)
            .await?
            .pop()
            .ok_or_else(|| StoreError::NoGoal(id.into()))
    }

    async fn team_of(&self, node: &Node) -> Result<String, StoreError> {
        let values: link::Values<'_> = &[&self.site, &node.project.to_string_lossy(), &node.name];
        Ok(self
            .link
            .read("SELECT anet_team($1, $2, $3)", values, |row| Ok(row.try_get::<_, String>(0)?))
            .await?
            .concat())
    }

    /// A run claims its goal before it stores it.
    async fn load_if_any(&self, id: &str) -> Result<Option<Stored>, StoreError> {
        Ok(self.load_with_team(id).await?.map(|(stored, _)| stored))
    }
}

#[async_trait]
impl Store for PostgresStore {
    async fn insert(
        &self,
        node: &Node,
        goal: Goal,
        extra: Extra,
        entries: &[Entry],
    ) -> Result<Stored, StoreError> {
        self.add(node, &goal, &extra, entries).await.map_err(|error| self.link.error(error))?;
        Ok(Stored { extra, ..Stored::new(node.clone(), goal) })
    }

    async fn load(&self, id: &str) -> Result<Stored, StoreError> {
        self.load_if_any(id).await?.ok_or_else(|| StoreError::NoGoal(id.into()))
    }

    async fn save(&self, goal: &Goal, revision: u64, entries: &[Entry]) -> Result<u64, StoreError> {
        self.replace(goal, revision, entries)
            .await
            .map(|()| revision + 1)
            .map_err(|error| self.link.error(error))
    }

    async fn nudge(&self, stored: &Stored) -> Result<(), StoreError> {
        let notify = "SELECT pg_notify('anet', 'goal ' || id)::text, pg_notify('anet', team)::text FROM anet_goals WHERE id = $1";
        match self.link.rows(notify, &[&stored.goal.id()]).await {
            // The change is stored, and every listener looks again when the database is back.
            Err(StoreError::Away { .. }) => Ok(()),
            sent => sent.map(drop),
        }
    }
}

#[async_trait]
impl NodeStore for PostgresStore {
    async fn list(&self, query: &Query) -> Result<Vec<Stored>, StoreError> {
        let (condition, (project, most)) = PostgresStore::matching(query);
        self.select(query.project.as_ref(), &condition, &[&project, &query.node, &query.id_prefix, &most])
            .await
    }

    async fn revisions(&self, query: &Query) -> Result<Vec<(String, u64)>, StoreError> {
        let (condition, (project, most)) = PostgresStore::matching(query);
        let select = format!("SELECT id, revision, $2::text FROM anet_goals WHERE {condition}");
        let pair = |row: &Row| Ok((row.try_get(0)?, row.try_get::<_, i64>(1)? as u64));
        self.link
            .read(&select, &[&self.site, &"", &project, &query.node, &query.id_prefix, &most], pair)
            .await
    }

    async fn soonest(&self, node: &Node, most: u32) -> Result<Vec<Stored>, StoreError> {
        let first_in = |queue| {
            format!(
            "SELECT key FROM anet_goals q WHERE queue = {queue} AND due_at IS NOT NULL AND NOT archived
             AND (NOT portable OR (SELECT expires FROM anet_leases WHERE key = 'goal ' || q.id) > now() IS NOT TRUE)
             ORDER BY due_at, key LIMIT {most}"
        )
        };
        let (shared, own) = (first_in("(SELECT anet_team($1, $2, $3))"), first_in("$1 || $2 || '/' || $3"));
        let condition =
            format!("key = ANY (ARRAY({shared}) || ARRAY({own})) ORDER BY due_at, key LIMIT {most}");
        self.select(Some(&node.project), &condition, &[&node.name]).await
    }

    async fn count_waking(&self, node: &Node) -> Result<usize, StoreError> {
        let count = "SELECT count(*) FROM anet_goals WHERE team = (SELECT anet_team($1, $2, $3)) AND NOT archived AND finished_at IS NULL AND is_waking";
        let values: link::Values<'_> = &[&self.site, &node.project.to_string_lossy(), &node.name];
        Ok(self.link.read(count, values, |row| Ok(row.try_get::<_, i64>(0)? as usize)).await?.iter().sum())
    }

    async fn annotate(&self, id: &str, extra: &Extra, archived: bool) -> Result<(), StoreError> {
        let update = "UPDATE anet_goals SET extra = $2, archived = $3, revision = revision + 1 WHERE id = $1 RETURNING pg_notify('anet', '')::text";
        self.about(id, update, &[&serde_json::json!(extra).to_string(), &archived], |_| Ok(())).await
    }

    async fn shown_at(&self, id: &str, revision: u64) -> Result<Shown, StoreError> {
        let select = "SELECT v.shown FROM anet_goals g JOIN anet_versions v ON v.goal = g.key
            WHERE id = $1 AND v.revision <= greatest($2::bigint, 1) ORDER BY v.revision DESC LIMIT 1";
        self.about(id, select, &[&signed(revision)], |row| Ok(serde_json::from_str(row.try_get(0)?)?)).await
    }

    async fn facts(&self, prefix: &str) -> Result<Vec<(String, String)>, StoreError> {
        self.local.facts(prefix).await
    }

    async fn set_facts(&self, facts: &[(String, Option<String>)]) -> Result<(), StoreError> {
        self.local.set_facts(facts).await
    }

    async fn move_project(
        &self,
        from: &Path,
        to: &Path,
        facts: &[(String, Option<String>)],
    ) -> Result<(), StoreError> {
        // Each step can be repeated, and the facts that mark the move as made come last.
        let (old, new) = (from.to_string_lossy(), to.to_string_lossy());
        for mut stored in self.select(Some(&from.into()), "site = $1 AND project = $3", &[&old]).await? {
            stored.goal.relocate(from, to);
            self.save(&stored.goal, stored.revision, &[]).await?;
        }
        let update = "WITH members AS (UPDATE anet_members SET project = $3 WHERE site = $1 AND project = $2)
            UPDATE anet_goals SET project = $3, team = CASE WHEN team = node THEN team ELSE $1 || $3 || '/' || node END
            WHERE site = $1 AND project = $2";
        self.link.rows(update, &[&self.site, &old, &new]).await?;
        self.local.move_project(from, to, facts).await
    }

    async fn log(&self, id: &str, tail: usize) -> Result<(u64, Vec<LogLine>), StoreError> {
        let select = "SELECT entries, h.* FROM anet_goals g LEFT JOIN LATERAL (
            SELECT at, label, summary IS NULL, coalesce(summary, what) FROM anet_history
            WHERE goal = g.key AND number >= g.entries - $2 ORDER BY number) h ON true WHERE id = $1";
        let line = |row: &Row| {
            let line = |at| rows::log_line(at, row.try_get(2)?, row.try_get(3)?, row.try_get(4)?);
            Ok((row.try_get::<_, i64>(0)? as u64, row.try_get::<_, Option<i64>>(1)?.map(line).transpose()?))
        };
        let lines = self.link.read(select, &[&id, &signed(tail)], line).await?;
        let total = lines.first().ok_or_else(|| StoreError::NoGoal(id.into()))?.0;
        Ok((total, lines.into_iter().filter_map(|(_, line)| line).collect()))
    }

    async fn entries(&self, id: &str, numbers: Range<u64>) -> Result<Vec<Entry>, StoreError> {
        self.history(
            id,
            "AND number >= $2 AND number < $3 ORDER BY number",
            &[&signed(numbers.start), &signed(numbers.end)],
        )
        .await
    }

    async fn latest(&self, id: &str, label: &str) -> Result<Option<Entry>, StoreError> {
        Ok(self.history(id, "AND label = $2 ORDER BY number DESC LIMIT 1", &[&label]).await?.pop())
    }

    async fn claim(&self, id: &str) -> Result<Box<dyn Claim>, StoreError> {
        let key = format!("goal {id}");
        let mut terms =
            Terms { key: key.clone(), team: String::new(), topic: Some(key), local: None, place: None };
        match self.load_with_team(id).await? {
            Some((stored, _)) if stored.is_elsewhere => {
                return Err(StoreError::Elsewhere(short_id(id).into()));
            }
            Some((stored, team)) if stored.goal.is_portable() => {
                terms.team = team;
                terms.place = Some(format!("{}{}", self.site, stored.node.project.display()));
            }
            _ => terms.local = Some(self.local.claim(id).await?),
        }
        self.lease(terms).await.map_err(|error| match error {
            StoreError::Held(_) => StoreError::Held(short_id(id).into()),
            error => error,
        })
    }

    async fn is_held(&self, id: &str) -> Result<bool, StoreError> {
        // The lease of a process that was killed outlives it, and its lock does not.
        if self.load_if_any(id).await?.is_none_or(|stored| !stored.is_elsewhere && !stored.goal.is_portable())
        {
            return self.local.is_held(id).await;
        }
        Ok(!self
            .link
            .rows("SELECT 1 FROM anet_leases WHERE key = 'goal ' || $1 AND expires > now()", &[&id])
            .await?
            .is_empty())
    }

    async fn claim_node(&self, node: &Node) -> Result<Box<dyn Claim>, StoreError> {
        let (local, team) = (Some(self.local.claim_node(node).await?), self.team_of(node).await?);
        let key = format!("node {}{}/{}", self.site, node.project.display(), node.name);
        self.lease(Terms { key, topic: Some(team.clone()), team, local, place: None }).await
    }

    async fn is_running(&self, node: &Node) -> Result<bool, StoreError> {
        self.local.is_running(node).await
    }

    async fn nudge_node(&self, node: &Node) -> Result<(), StoreError> {
        self.link.rows("SELECT pg_notify('anet', $1)::text", &[&self.team_of(node).await?]).await.map(drop)
    }

    fn watch(self: Arc<Self>) -> Box<dyn Claim> {
        Box::new(AnyNews(self.link.news()))
    }

    fn teams(&self) -> Option<&dyn Teams> {
        Some(self)
    }

    async fn close(&self) {
        self.renewals.close();
        let _ = tokio::time::timeout(CLOSE_WITHIN, self.renewals.wait()).await;
    }
}

struct AnyNews(broadcast::Receiver<News>);

#[async_trait]
impl Claim for AnyNews {
    async fn changed(&mut self) {
        let _ = self.0.recv().await;
        self.0 = self.0.resubscribe();
    }
}
