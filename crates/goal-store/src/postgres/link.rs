//! Connections to the database. Every change is one statement, so that a process that freezes holds no lock.

use std::error::Error;
use std::future::poll_fn;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use deadpool_postgres::{Manager, Object, Pool, PoolError};
use tokio::sync::broadcast;
use tokio_postgres::error::SqlState;
use tokio_postgres::types::ToSql;
use tokio_postgres::{AsyncMessage, Config, Row};
use tokio_postgres_rustls::MakeRustlsConnect;
use tokio_util::task::AbortOnDropHandle;

use super::address::Address;
use crate::StoreError;
use crate::rows::Fallible;

/// One for each format version. A released one never changes.
const MIGRATIONS: &[&str] = &[include_str!("../../migrations/postgres/1.sql")];
const MOST_CONNECTIONS: usize = 3;
const PATIENCE: Duration = Duration::from_secs(60);
const RECONNECT_AFTER: Duration = Duration::from_millis(500);

pub(super) type Values<'a> = &'a [&'a (dyn ToSql + Sync)];

/// A notification's payload: a goal's id, a team, or nothing for any other change. `None` stands for all
/// that may have been missed.
pub(super) type News = Option<Arc<str>>;

pub(super) struct Link {
    pub(super) shown: String,
    pool: Pool,
    config: Config,
    tls: MakeRustlsConnect,
    news: broadcast::Sender<News>,
    listener: OnceLock<AbortOnDropHandle<()>>,
}

impl Link {
    pub(super) async fn open(address: Address) -> Result<Link, StoreError> {
        let Address { config, tls, shown, .. } = address;
        let broken = |source| StoreError::Server { place: shown.clone(), source };
        let tls = tls.connector().map_err(broken)?;
        let pool =
            Pool::builder(Manager::new(config.clone(), tls.clone())).max_size(MOST_CONNECTIONS).build();
        let pool = pool.map_err(|error| broken(error.into()))?;
        let link =
            Link { shown, pool, config, tls, news: broadcast::Sender::new(256), listener: OnceLock::new() };
        link.migrate().await.map_err(|error| link.error(error))?;
        Ok(link)
    }

    async fn migrate(&self) -> Fallible<()> {
        // The driver's own limit ends once the port accepts, which a frozen server's does.
        let within = self.config.get_connect_timeout().copied().unwrap_or(PATIENCE);
        let client = tokio::time::timeout(within, self.pool.get()).await??;
        loop {
            let version = match client.query_one("SELECT max(version) FROM anet_formats", &[]).await {
                Err(error) if error.code() == Some(&SqlState::UNDEFINED_TABLE) => 0,
                row => row?.try_get::<_, i32>(0)? as usize,
            };
            let Some(migration) = MIGRATIONS.get(version) else {
                return if version == MIGRATIONS.len() {
                    Ok(())
                } else {
                    Err(StoreError::Newer(self.shown.clone()).into())
                };
            };
            // One message is one transaction. Of several processes, all but the first fail at the insert.
            let all = format!(
                "SELECT pg_advisory_xact_lock(hashtext('anet_formats'));
                 CREATE TABLE IF NOT EXISTS anet_formats (version integer PRIMARY KEY);
                 INSERT INTO anet_formats VALUES ({version} + 1); {migration}"
            );
            match client.batch_execute(&all).await {
                Err(error)
                    if error
                        .as_db_error()
                        .is_some_and(|error| error.constraint() == Some("anet_formats_pkey")) => {}
                done => done?,
            }
        }
    }

    pub(super) async fn rows(&self, statement: &str, values: Values<'_>) -> Result<Vec<Row>, StoreError> {
        let mut client = None;
        let asked = async {
            let client: &Object = client.insert(self.pool.get().await?);
            Fallible::Ok(client.query(&client.prepare_cached(statement).await?, values).await?)
        };
        let answer = tokio::time::timeout(PATIENCE, asked).await.unwrap_or_else(|late| Err(late.into()));
        let answer = answer.map_err(|error| self.error(error));
        if matches!(answer, Err(StoreError::Away { .. })) {
            drop(client.map(Object::take));
        }
        answer
    }

    /// Reads each row of an answer.
    pub(super) async fn read<T>(
        &self,
        statement: &str,
        values: Values<'_>,
        read: impl Fn(&Row) -> Fallible<T>,
    ) -> Result<Vec<T>, StoreError> {
        self.rows(statement, values)
            .await?
            .iter()
            .map(read)
            .collect::<Fallible<_>>()
            .map_err(|error| self.error(error))
    }

    /// Tells what passes by itself from what needs a person.
    pub(super) fn error(&self, error: Box<dyn Error + Send + Sync>) -> StoreError {
        let error = match error.downcast::<StoreError>() {
            Ok(ours) => return *ours,
            Err(error) => error,
        };
        let theirs = match error.downcast_ref::<PoolError>() {
            Some(PoolError::Backend(theirs)) => Some(theirs),
            _ => error.downcast_ref::<tokio_postgres::Error>(),
        };
        let cause = theirs.and_then(Error::source);
        let passes = match (
            theirs.and_then(|error| error.code()),
            cause.and_then(|cause| cause.downcast_ref::<std::io::Error>()),
        ) {
            // Connection, rollback, resources, shutdown; and a standby that is not promoted yet.
            (Some(code), _) => {
                ["08", "40", "53", "57", "25006"].iter().any(|class| code.code().starts_with(class))
            }
            // A certificate that is refused arrives as invalid data.
            (_, Some(io)) => io.kind() != std::io::ErrorKind::InvalidData,
            _ => theirs.is_some_and(|error| error.is_closed()) || error.is::<tokio::time::error::Elapsed>(),
        };
        let words = match cause {
            Some(cause) => cause.to_string(),
            None if error.is::<tokio::time::error::Elapsed>() => "it does not answer".into(),
            None => error.to_string(),
        };
        let (place, source) = (self.shown.clone(), words.into());
        if passes { StoreError::Away { place, source } } else { StoreError::Server { place, source } }
    }

    /// The notifications from now on. The first caller opens a connection for them.
    pub(super) fn news(&self) -> broadcast::Receiver<News> {
        let receiver = self.news.subscribe();
        self.listener.get_or_init(|| {
            let (config, tls, news) = (self.config.clone(), self.tls.clone(), self.news.clone());
            AbortOnDropHandle::new(tokio::spawn(async move {
                loop {
                    // Whoever uses the database next reports why it cannot be reached.
                    let _ = listen(&config, tls.clone(), &news).await;
                    let _ = news.send(None);
                    tokio::time::sleep(RECONNECT_AFTER).await;
                }
            }))
        });
        receiver
    }
}

async fn listen(
    config: &Config,
    tls: MakeRustlsConnect,
    news: &broadcast::Sender<News>,
) -> Result<(), tokio_postgres::Error> {
    let (client, mut connection) = config.connect(tls).await?;
    let subscribe = async {
        client.batch_execute("LISTEN anet").await?;
        let _ = news.send(None);
        std::future::pending().await
    };
    let pass_on = async {
        while let Some(message) = poll_fn(|context| connection.poll_message(context)).await {
            if let AsyncMessage::Notification(notification) = message? {
                let _ = news.send(Some(notification.payload().into()));
            }
        }
        Ok(())
    };
    tokio::select! {
        ended = subscribe => ended,
        ended = pass_on => ended,
    }
}
