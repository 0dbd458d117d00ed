//! A claim as a row that expires, on the database's clock, unless its holder renews it.

use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use async_trait::async_trait;
use tokio::sync::{broadcast, watch};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::PostgresStore;
use super::link::{Link, News};
use crate::{Claim, StoreError};

/// The row lock that this takes decides between processes that ask at once.
const TAKE: &str = "INSERT INTO anet_leases AS lease VALUES ($1, $2, $3, now() + make_interval(secs => $4))
    ON CONFLICT (key) DO UPDATE SET holder = $2, expires = excluded.expires WHERE $5 OR lease.expires < now() RETURNING 1";
const RENEW: &str = "UPDATE anet_leases SET expires = now() + make_interval(secs => $3) WHERE key = $1 AND holder = $2 RETURNING 1";
const RELEASE: &str =
    "DELETE FROM anet_leases WHERE key = $1 AND holder = $2 RETURNING pg_notify('anet', team)::text";
const SWEEP: &str = "DELETE FROM anet_leases WHERE key IN (SELECT key FROM anet_leases WHERE expires < now() FOR UPDATE SKIP LOCKED)
    RETURNING pg_notify('anet', team)::text";

/// What a lease is for.
pub(super) struct Terms {
    pub(super) key: String,
    pub(super) team: String,
    /// The notifications that concern its holder.
    pub(super) topic: Option<String>,
    /// This machine's own lock, for what no other may run. The lease then only shows who is at work.
    pub(super) local: Option<Box<dyn Claim>>,
    pub(super) place: Option<String>,
}

/// When a request that renewed the lease was sent. One clock stops in sleep, and the other can be set back.
type Renewed = Option<(Instant, SystemTime)>;

struct Lease {
    terms: Terms,
    news: Option<broadcast::Receiver<News>>,
    renewed: watch::Receiver<Renewed>,
    /// Short of the whole length, so that a turn is stopped before another process can begin one.
    good_for: Duration,
    _release: DropGuard,
}

struct Renewal {
    link: Arc<Link>,
    row: [String; 3],
    length: Duration,
    is_local: bool,
}

impl PostgresStore {
    pub(super) async fn lease(&self, terms: Terms) -> Result<Box<dyn Claim>, StoreError> {
        let row = [terms.key.clone(), uuid::Uuid::new_v4().to_string(), terms.team.clone()];
        let renewal =
            Renewal { link: self.link.clone(), row, length: self.lease, is_local: terms.local.is_some() };
        let (news, sent) =
            (terms.topic.as_ref().map(|_| self.link.news()), (Instant::now(), SystemTime::now()));
        if !renewal.take().await? {
            return Err(StoreError::Held(goal_core::text::short_id(&terms.key).into()));
        }
        let ((renews, renewed), release) = (watch::channel(Some(sent)), CancellationToken::new());
        self.renewals.spawn(renewal.keep(renews, release.clone()));
        Ok(Box::new(Lease {
            terms,
            news,
            renewed,
            good_for: self.lease * 3 / 4,
            _release: release.drop_guard(),
        }))
    }
}

impl Renewal {
    async fn take(&self) -> Result<bool, StoreError> {
        let [key, holder, team] = &self.row;
        Ok(!self
            .link
            .rows(TAKE, &[key, holder, team, &self.length.as_secs_f64(), &self.is_local])
            .await?
            .is_empty())
    }

    async fn renew(&self) -> Result<bool, StoreError> {
        let [key, holder, _] = &self.row;
        if self.is_local {
            // Somebody must notice the leases of processes that have died.
            self.link.rows(SWEEP, &[]).await?;
            return self.take().await;
        }
        Ok(!self.link.rows(RENEW, &[key, holder, &self.length.as_secs_f64()]).await?.is_empty())
    }

    async fn keep(self, renewed: watch::Sender<Renewed>, release: CancellationToken) {
        let renew = async {
            loop {
                tokio::time::sleep(self.length / 8).await;
                let sent = (Instant::now(), SystemTime::now());
                if let Ok(Ok(is_held)) = tokio::time::timeout(self.length / 4, self.renew()).await {
                    renewed.send_replace(is_held.then_some(sent));
                }
            }
        };
        release.run_until_cancelled::<_>(renew).await;
        // A lease that cannot be released runs out.
        let _ = self.link.rows(RELEASE, &[&self.row[0], &self.row[1]]).await;
    }
}

impl Lease {
    /// `None` if it cannot be lost.
    fn time_left(&self) -> Option<Duration> {
        let age =
            |(steady, wall): (Instant, SystemTime)| steady.elapsed().max(wall.elapsed().unwrap_or_default());
        let left =
            self.renewed.borrow().map_or(Duration::ZERO, |sent| self.good_for.saturating_sub(age(sent)));
        self.terms.local.is_none().then_some(left)
    }
}

#[async_trait]
impl Claim for Lease {
    async fn changed(&mut self) {
        while !self.is_lost() {
            let left = self.time_left();
            let Some(news) = &mut self.news else { return std::future::pending().await };
            tokio::select! {
                news = news.recv() => if news.ok().flatten().is_none_or(|topic| self.terms.topic.as_deref() == Some(&topic)) {
                    return;
                },
                Ok(()) = self.renewed.changed() => {}
                () = tokio::time::sleep(left.unwrap_or_default()), if left.is_some() => {}
            }
        }
    }

    fn is_lost(&self) -> bool {
        self.time_left() == Some(Duration::ZERO)
    }

    fn place(&self) -> Option<&str> {
        self.terms.place.as_deref()
    }
}
