//! What only a shared store does. `cargo xtask e2e` runs these, with its scratch server in `ANET_TEST_SERVER`.

use std::time::Duration;

use goal_core::schedule::Schedule;
use goal_core::{Command, Goal, Origin, Recurrence, Spec};
use goal_store::{Config, Node, NodeStore, PostgresStore, Query, Shown, Store, StoreError, Teams};

use crate::{Scratch, at};

async fn run(url: &str, statements: &str) {
    let (client, connection) = tokio_postgres::connect(url, tokio_postgres::NoTls).await.unwrap();
    tokio::spawn(connection);
    client.batch_execute(statements).await.unwrap();
}

/// Makes a schema or a database, and returns a URL whose `option` leads to it.
async fn fresh(kind: &str, option: &str) -> String {
    let (server, name) =
        (std::env::var("ANET_TEST_SERVER").unwrap(), format!("s{}", uuid::Uuid::new_v4().simple()));
    run(&server, &format!("CREATE {kind} {name}")).await;
    format!("{server}{}{option}{name}", if server.contains('?') { '&' } else { '?' })
}

/// A URL that leads to a schema of its own.
pub async fn empty_database() -> String {
    fresh("SCHEMA", "options=-csearch_path%3D").await
}

impl Scratch {
    pub async fn connect(&self, url: &str) -> PostgresStore {
        PostgresStore::open(url, &self.home, &self.node.project).await.unwrap()
    }

    fn job(&self, id: &str, keep_context: bool) -> Goal {
        let pace =
            Recurrence { keep_context, ..Recurrence::new(Schedule::Interval { interval_ms: 60_000 }) }.into();
        Goal::new(id, Spec { pace, folder: self.node.project.clone(), ..Spec::new("x") }, at(0)).unwrap()
    }
}

/// Two machines whose nodes have joined, and the first has made the goals `shared` and `kept`.
async fn team(options: &str) -> (String, [(Scratch, PostgresStore); 2]) {
    let (url, [one, other]) = (empty_database().await, [Scratch::new(), Scratch::new()]);
    let with_options = format!("{url}{options}");
    let stores = tokio::join!(one.connect(&with_options), other.connect(&with_options));
    let machines = [(one, stores.0), (other, stores.1)];
    for (scratch, store) in &machines {
        store.join(&scratch.node, &Config::default(), 1).await.unwrap();
    }
    let (scratch, store) = &machines[0];
    for (id, keep_context) in [("shared", false), ("kept", true)] {
        store.insert(&scratch.node, scratch.job(id, keep_context), Default::default(), &[]).await.unwrap();
    }
    (url, machines)
}

async fn due(scratch: &Scratch, store: &PostgresStore) -> Vec<String> {
    store.soonest(&scratch.node, 5).await.unwrap().iter().map(|stored| stored.goal.id().into()).collect()
}

#[tokio::test]
#[ignore = "needs a server, which `cargo xtask e2e` starts"]
async fn only_goals_with_a_fresh_conversation_are_shared() {
    let (url, [(here, one), (there, other)]) = team("").await;
    assert_eq!(
        (due(&here, &one).await, due(&there, &other).await),
        (vec!["shared".into(), "kept".into()], vec!["shared".into()])
    );
    let listed = other.list(&Query::of(&there.node)).await.unwrap();
    let seen = Vec::from_iter(
        listed.iter().map(|stored| (&stored.node, &stored.goal.spec().folder, stored.is_elsewhere)),
    );
    assert_eq!(seen, [(&there.node, &there.node.project, false), (&there.node, &here.node.project, true)]);
    assert!(matches!(other.claim("kept").await, Err(StoreError::Elsewhere(_))));

    let _claim = other.claim("shared").await.unwrap();
    assert!(matches!(one.claim("shared").await, Err(StoreError::Held(_))));
    assert_eq!(due(&here, &one).await, ["kept"]);

    // A node of the same name that has not joined is another node.
    let stranger = Scratch::new();
    assert_eq!(stranger.connect(&url).await.list(&Query::default()).await.unwrap(), []);
}

#[tokio::test]
#[ignore = "needs a server, which `cargo xtask e2e` starts"]
async fn the_last_member_keeps_the_goals() {
    let (_, [(here, one), (there, other)]) = team("").await;
    one.leave(&here.node).await.unwrap();
    assert_eq!(
        (due(&here, &one).await, due(&there, &other).await),
        (vec!["kept".into()], vec!["shared".into()])
    );
    other.leave(&there.node).await.unwrap();
    assert_eq!(
        (other.find(&there.node).await.unwrap(), due(&there, &other).await),
        (None, vec!["shared".into()])
    );
}

#[tokio::test]
#[ignore = "needs a server, which `cargo xtask e2e` starts"]
async fn a_holder_learns_that_its_lease_was_taken() {
    let (url, [(_here, one), _]) = team("&lease=2s").await;
    let mut claim = one.claim("shared").await.unwrap();
    run(&url, "UPDATE anet_leases SET holder = 'another'").await;
    let lost = async {
        while !claim.is_lost() {
            claim.changed().await;
        }
    };
    tokio::time::timeout(Duration::from_secs(30), lost).await.unwrap();
}

#[tokio::test]
#[ignore = "needs a server, which `cargo xtask e2e` starts"]
async fn a_write_that_is_sent_again_is_made_once() {
    let (_, [(_here, one), (_there, other)]) = team("").await;
    let mut stored = one.load("shared").await.unwrap();
    let entries = stored.goal.command(Origin::Owner, Command::Pause, at(1)).unwrap();
    assert_eq!(one.save(&stored.goal, 1, &entries).await.unwrap(), 2);
    other.command("shared", Origin::Owner, &[Command::Resume], at(2)).await.unwrap();
    assert_eq!(one.save(&stored.goal, 1, &entries).await.unwrap(), 2);
    assert!(matches!(other.save(&stored.goal, 1, &entries).await, Err(StoreError::Conflict)));
    assert_eq!((one.load("shared").await.unwrap().revision, one.log("shared", 0).await.unwrap().0), (3, 2));
}

#[tokio::test]
async fn a_server_that_accepts_and_never_answers_is_away() {
    let (scratch, silent) = (Scratch::new(), std::net::TcpListener::bind("127.0.0.1:0").unwrap());
    let url = format!("postgres://anet@{}/anet?connect_timeout=1", silent.local_addr().unwrap());
    let opened = PostgresStore::open(&url, &scratch.home, &scratch.node.project).await;
    assert!(matches!(opened, Err(StoreError::Away { .. })));
}

#[tokio::test]
#[ignore = "needs a server, which `cargo xtask e2e` starts"]
async fn a_newer_store_is_an_error() {
    let (url, [(here, _), _]) = team("").await;
    run(&url, "INSERT INTO anet_formats VALUES (99)").await;
    assert!(matches!(
        PostgresStore::open(&url, &here.home, &here.node.project).await,
        Err(StoreError::Newer(_))
    ));
}

/// The dump is of a store that the first release of this format wrote, and must never be made again.
#[tokio::test]
#[ignore = "needs a server, which `cargo xtask e2e` starts"]
async fn a_store_of_format_1_opens_whole() {
    // A dump names its schema, so it needs a database of its own.
    let url = fresh("DATABASE", "dbname=").await;
    run(&url, include_str!("../fixtures/postgres-v1.sql")).await;
    let (scratch, night) = (Scratch::new(), Node::new("/project", "night").unwrap());
    std::fs::write(scratch.home.path().join("site-id"), "cf2ed07a-8359-4bbe-80f7-6f1807840085").unwrap();
    let (store, mut seen) = (scratch.connect(&url).await, String::new());
    for stored in store.list(&Query { archived: true, ..Query::default() }).await.unwrap() {
        let id = stored.goal.id();
        let (total, log) = store.log(id, usize::MAX).await.unwrap();
        assert_eq!(store.entries(id, 0..u64::MAX).await.unwrap().len() as u64, total);
        assert_eq!(store.shown_at(id, stored.revision).await.unwrap(), Shown::of(&stored.goal));
        seen += &format!("{}\n  elsewhere: {}\n", stored.record(&[]), stored.is_elsewhere);
        seen.extend(log.iter().map(|line| format!("  {} {}\n", line.status, line.summary)));
    }
    let (team, is_member) = store.find(&night).await.unwrap().unwrap();
    assert_eq!((is_member, team.members, store.soonest(&night, 5).await.unwrap().len()), (true, 2, 1));
    seen += &format!("night: {}\n", serde_json::json!(team.settings));
    insta::assert_snapshot!(seen);
}
