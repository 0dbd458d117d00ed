//! The hub link over hours, in this process, with tokio's clock moved by hand.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use goal_sched::{Desk, Level, LocalOutfit, NodeHandle, NodeHost, Outfit, Setup, SetupError};
use goal_server::Inbox;
use goal_store::{Config, Home, Node, SqliteStore};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use crate::sandbox::Sandbox;
use crate::stand_in_hub::*;

struct Host(Desk);

#[async_trait]
impl NodeHost for Host {
    /// The turn never gets past this.
    async fn outfit(&self, _: &str, _: &Setup) -> Result<Arc<dyn Outfit>, SetupError> {
        tokio::time::sleep(Duration::from_secs(86_400)).await;
        Ok(Arc::new(LocalOutfit::default()))
    }

    fn checkout(&self) -> &Path {
        &self.0.node.project
    }

    fn log(&self, _: Level, _: &str) {}
}

/// Lets `step` of simulated time go by again and again, until the hub has seen something.
async fn until(hub: &StandInHub, step: u64, holds: impl Fn(&State) -> bool) {
    for _ in 0..3000 {
        if holds(&hub.state()) {
            return;
        }
        hub.state().say(": keepalive");
        tokio::time::sleep(Duration::from_millis(10)).await;
        tokio::time::pause();
        tokio::time::advance(Duration::from_secs(step)).await;
        tokio::time::resume();
    }
    panic!("the hub never saw it: {:?}", hub.state().statuses);
}

#[tokio::test]
async fn a_heartbeat_says_working_during_a_turn_and_the_link_outlasts_hours_of_outage() {
    let (hub, sandbox) = (StandInHub::start(), Sandbox::without_git());
    let (home, node) =
        (Home::create(&sandbox.top.join("home")).unwrap(), Node::new(&sandbox.project, "bot").unwrap());
    let store = Arc::new(SqliteStore::open(&home).unwrap());
    let desk =
        Desk { store, home, node, overrides: Config::default(), clock: Arc::new(goal_sched::system_time) };
    desk.establish(
        serde_json::from_value(json!({ "agent_cmd": "true", "hub": hub.url, "token": NODE_TOKEN })).unwrap(),
    )
    .await
    .unwrap();
    let ((node, mailbox), host) = (NodeHandle::new(), Arc::new(Host(desk.clone())));
    tokio::spawn(goal_server::hub::serve(
        Inbox { desk: desk.clone(), node },
        host.clone(),
        CancellationToken::new(),
    ));
    tokio::spawn(async { goal_sched::serve(desk, host, &mut (), mailbox, CancellationToken::new()).await });

    hub.state().post("take your time", "user", Value::Null);
    until(&hub, 0, |hub| hub.statuses.len() == 2).await;
    until(&hub, 10, |hub| hub.statuses.len() >= 4).await;
    assert_eq!(hub.state().statuses[..4], ["idle", "working", "working", "working"]);

    hub.state().faults.insert("/", "502 Gone");
    hub.state().drop_streams();
    // At most one try in 22 s, so this is well over an hour.
    until(&hub, 20, |hub| hub.faults_met > 200).await;
    hub.state().faults.clear();
    until(&hub, 5, |hub| !hub.streams.is_empty()).await;
}
