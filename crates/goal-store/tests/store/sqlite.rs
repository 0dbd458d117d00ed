use std::fs;
use std::os::unix::fs::PermissionsExt;

use goal_store::{Node, NodeState, NodeStore, Query, SqliteStore, Store, StoreError};

use crate::{Scratch, goal};

/// Each file was written by the first release of its format, and must never be made again.
async fn open_fixture(bytes: &[u8]) -> (Scratch, SqliteStore, String) {
    let scratch = Scratch::new();
    fs::write(scratch.home.path().join("anet.db"), bytes).unwrap();
    let store = scratch.open();
    let mut seen = String::new();
    for stored in store.list(&Query { archived: true, ..Query::default() }).await.unwrap() {
        let (total, log) = store.log(stored.goal.id(), usize::MAX).await.unwrap();
        assert_eq!(store.entries(stored.goal.id(), 0..u64::MAX).await.unwrap().len() as u64, total);
        seen += &format!("{}\n", stored.record(&[]));
        log.iter().for_each(|line| seen += &format!("  {} {}\n", line.status, line.summary));
    }
    (scratch, store, seen)
}

#[tokio::test]
async fn a_store_of_format_2_opens_whole() {
    let (_scratch, store, mut seen) = open_fixture(include_bytes!("../fixtures/v2.db")).await;
    for goal_store::Stored { goal, .. } in store.list(&Query::default()).await.unwrap() {
        let pace = goal.spec().recurrence().map(ToString::to_string);
        seen += &format!("{:?} {:?} {:?} {pace:?}\n", goal.keeper(), goal.author(), goal.spec().remarks);
    }
    let node = Node::new("/project", "talk").unwrap();
    seen += &format!("{:?}\n", NodeState::load(&store, &node).await.unwrap().unwrap().chat_goals);
    insta::assert_snapshot!(seen + &store.facts(&node.fact_key("chat")).await.unwrap()[0].1);
}

#[tokio::test]
async fn a_store_of_format_1_opens_whole() {
    let (_scratch, store, mut seen) = open_fixture(include_bytes!("../fixtures/v1.db")).await;
    for node in ["night", "old"] {
        let state = NodeState::load(&store, &Node::new("/project", node).unwrap()).await.unwrap().unwrap();
        seen += &format!("{node}: {}\n", serde_json::json!([state.trusted, state.file_fields]));
    }
    insta::assert_snapshot!(seen);
}

#[test]
fn a_newer_or_damaged_store_is_an_error_and_is_left_alone() {
    let mut newer = include_bytes!("../fixtures/v1.db").to_vec();
    // The last byte of the header's user version.
    newer[63] = 99;
    for (bytes, is_newer) in [(newer, true), (b"not a database, but somebody's notes".repeat(50), false)] {
        let scratch = Scratch::new();
        let path = scratch.home.path().join("anet.db");
        fs::write(&path, &bytes).unwrap();
        assert_eq!(matches!(SqliteStore::open(&scratch.home).unwrap_err(), StoreError::Newer(_)), is_newer);
        assert!(fs::read(&path).unwrap() == bytes);
    }
}

#[tokio::test]
async fn only_the_user_can_read_it() {
    let scratch = Scratch::new();
    let store = scratch.open();
    store.insert(&scratch.node, goal("g"), Default::default(), &[]).await.unwrap();
    let mode = |name| fs::metadata(scratch.home.path().join(name)).unwrap().permissions().mode() & 0o777;
    assert_eq!([".", "anet.db", "anet.db-wal"].map(mode), [0o700, 0o600, 0o600]);
}
