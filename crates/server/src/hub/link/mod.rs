//! A running node's link: staying connected, and keeping its status true.

mod mail;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use goal_sched::{Level, NodeHost, Setup};
use goal_store::Finished;
use serde_json::{Value, json};
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, sleep_until};
use tokio_util::sync::CancellationToken;

use super::ledger::Ledger;
use super::{Hub, HubError};
use crate::{Inbox, Reply};

const HEARTBEAT: Duration = Duration::from_secs(180);
const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
const FAREWELL_WITHIN: Duration = Duration::from_secs(3);

type Fallible<T = ()> = Result<T, Box<dyn std::error::Error + Send + Sync>>;

struct Link {
    inbox: Inbox,
    host: Arc<dyn NodeHost>,
    ledger: Ledger,
    busy: watch::Receiver<usize>,
    answers: JoinSet<(String, Option<Reply>)>,
    /// The rows that are being answered, and whether each takes a turn.
    in_hand: BTreeMap<String, bool>,
    /// Each goal's revision when it last had nothing to report.
    reported: BTreeMap<String, u64>,
    session: Option<Session>,
    /// The last thing that went wrong, which is logged once.
    trouble: Option<String>,
    pause: Duration,
    /// When to offer again what the hub did not take, and how long that wait was.
    retry: Option<(Instant, Duration)>,
}

#[derive(Clone)]
struct Session {
    hub: Hub,
    alias: String,
    /// What every status report says of the node.
    identity: Value,
}

/// Keeps a node linked to its hub, through any outage, until `stop`. Cancel that once the node has stopped.
pub async fn serve(
    inbox: Inbox,
    host: Arc<dyn NodeHost>,
    stop: CancellationToken,
) -> Result<(), goal_store::StoreError> {
    let mut link = Link {
        ledger: Ledger::load(&inbox.desk).await?,
        busy: inbox.node.pulse(),
        inbox,
        host,
        answers: JoinSet::new(),
        in_hand: BTreeMap::new(),
        reported: BTreeMap::new(),
        session: None,
        trouble: None,
        pause: FIRST_PAUSE,
        retry: None,
    };
    stop.run_until_cancelled(link.keep_up()).await;
    // The hub takes a silent node for offline after five minutes, and hands its tasks over again.
    let _ = tokio::time::timeout(FAREWELL_WITHIN, link.take_leave()).await;
    Ok(())
}

fn session(hub: Hub, setup: &Setup, node: &goal_store::Node) -> Session {
    let set = |key: &str| setup.config.get(key).and_then(Value::as_str);
    let alias = super::alias(setup, node);
    let id = set("node_id")
        .map_or_else(|| format!("n_{:08x}", goal_core::text::digest(&node.name) as u32), Into::into);
    let identity = json!({
        "resume_id": format!("sdk-{id}"),
        "node_id": id,
        "node_name": alias,
        "agent": format!("agent-node:{}", goal_store::agent_name(&setup.runtime())),
        "model": setup.settings.model,
        "hostname": rustix::system::uname().nodename().to_string_lossy(),
        "project_dir": node.project.to_string_lossy(),
        "network_id": hub.network,
    });
    Session { hub, alias: alias.into(), identity }
}

impl Session {
    async fn report(&mut self, status: &str) -> Result<(), HubError> {
        let mut arguments = self.identity.clone();
        (arguments["alias"], arguments["status"]) = (self.alias.as_str().into(), status.into());
        let answer = self.hub.call("report_status", arguments).await?.body;
        self.alias = answer["alias"].as_str().unwrap_or(&self.alias).into();
        Ok(())
    }

    async fn reply(&self, to: &str, task: Option<&str>, ok: bool, text: &str) -> Result<(), HubError> {
        let status = if ok { "replied" } else { "failed" };
        let arguments = json!({ "alias": to, "text": text, "in_reply_to": task, "status": status, "from_session": self.alias });
        self.hub.call("send_reply", arguments).await.map(drop)
    }
}

impl Link {
    async fn keep_up(&mut self) {
        loop {
            let Err(trouble) = self.follow().await.map_err(|error| error.to_string());
            if self.trouble.replace(trouble.clone()).as_ref() != Some(&trouble) {
                self.host.log(Level::Warning, &format!("{trouble}; the link to the hub is tried again"));
            }
            let until = Instant::now() + self.pause.mul_f64(0.75 + fastrand::f64() / 2.0);
            self.pause = (self.pause * 2).min(LONGEST_PAUSE);
            while let Ok(Some(answer)) = tokio::time::timeout_at(until, self.answers.join_next()).await {
                // It is kept in memory too, and the next change stores it.
                let _ = self.keep(answer).await;
            }
            sleep_until(until).await;
        }
    }

    /// One connection. The settings are read afresh, since a token may have been replaced.
    async fn follow(&mut self) -> Fallible<std::convert::Infallible> {
        let setup = self.inbox.desk.setup().await?;
        let mut session = session(Hub::of_node(&setup)?, &setup, &self.inbox.desk.node);
        let mut status = self.status();
        session.report(status).await?;
        let is_first = self.session.replace(session.clone()).is_none();
        self.drain(&session, true).await?;
        self.send_reports(&session, Finished::All).await?;
        let mut events = session.hub.events(&session.alias).await?;
        if self.trouble.take().is_some() || is_first {
            self.host.log(
                Level::Info,
                &format!("linked to the hub at {} as {}", session.hub.origin(), session.alias),
            );
        }
        let mut beat = Box::pin(sleep(HEARTBEAT));
        loop {
            let retry = self.retry;
            let has_mail = tokio::select! {
                event = events.next() => {
                    let event = event.ok_or(HubError::Unreachable("its event stream ended".into()))??;
                    matches!(event["type"].as_str(), Some("connected" | "new_task" | "new_message" | "broadcast"))
                }
                Some(answer) = self.answers.join_next() => self.keep(answer).await.map(|()| true)?,
                Ok(()) = self.busy.changed() => false,
                () = &mut beat => true,
                () = sleep_until(retry.map_or_else(Instant::now, |(at, _)| at)), if retry.is_some() => true,
            };
            if std::mem::replace(&mut status, self.status()) != status || beat.is_elapsed() {
                session.report(status).await?;
                beat.as_mut().reset(Instant::now() + HEARTBEAT);
            }
            if has_mail {
                self.drain(&session, true).await?;
            }
            self.send_reports(&session, Finished::Newest(50)).await?;
            self.pause = FIRST_PAUSE;
            self.retry.take_if(|(at, _)| has_mail && *at <= Instant::now());
        }
    }

    fn status(&mut self) -> &'static str {
        if *self.busy.borrow_and_update() > 0 { "working" } else { "idle" }
    }

    async fn take_leave(&mut self) -> Fallible {
        while let Some(answer) = self.answers.join_next().await {
            self.keep(answer).await?;
        }
        let Some(mut session) = self.session.take() else { return Ok(()) };
        session.report("offline").await?;
        self.drain(&session, false).await?;
        self.send_reports(&session, Finished::Newest(50)).await
    }
}
