use std::fs;
use std::os::unix::fs::PermissionsExt;

use goal_store::{Node, NodeState, NodeStore, Query, SqliteStore, Store, StoreError};

use crate::{Scratch, goal};

/// The file was written by the first release of this format and must never be made again.
#[tokio::test]
async fn a_store_of_format_1_opens_whole() {
    let scratch = Scratch::new();
    fs::write(scratch.home.path().join("anet.db"), include_bytes!("../fixtures/v1.db")).unwrap();
    let store = scratch.open();
    let mut seen = String::new();
    for stored in store.list(&Query { archived: true, ..Query::default() }).await.unwrap() {
        let (_, log) = store.log(stored.goal.id(), usize::MAX).await.unwrap();
        seen += &format!("{}\n", stored.record(&[]));
        for line in &log {
            assert!(store.latest(stored.goal.id(), &line.status).await.unwrap().is_some());
            seen += &format!("  {} {}\n", line.status, line.summary);
        }
    }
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
