use std::fs;
use std::os::unix::fs::PermissionsExt;

use goal_core::{Command, Origin};
use goal_store::{Published, Store, publish};
use serde_json::Value;

use crate::{Scratch, at, goal};

#[tokio::test]
async fn it_shows_the_unfinished_and_the_fifty_newest_finished_goals() {
    let scratch = Scratch::new();
    let store = scratch.open();
    for number in 0..53 {
        let id = format!("g{number}");
        store.insert(&scratch.node, goal(&id)).await.unwrap();
        let command = if number == 0 { Command::Pause } else { Command::Cancel };
        store.command(&id, Origin::Owner, command, at(number)).await.unwrap();
    }
    assert_eq!(publish(&store, &scratch.home, &scratch.node, at(0)).await.unwrap(), Published::Written);

    let path = scratch.node.folder().join("goals.json");
    let text = fs::read_to_string(&path).unwrap();
    let root: Value = serde_json::from_str(&text).unwrap();
    assert_eq!(text, serde_json::to_string_pretty(&root).unwrap() + "\n");
    let goals = root["goals"].as_array().unwrap();
    assert_eq!((&root["version"], goals.len(), &goals[1]["goal_id"]), (&1.into(), 51, &"g3".into()));
    insta::assert_snapshot!(serde_json::to_string_pretty(&goals[0]).unwrap());
    let mode = |path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    assert_eq!([scratch.node.folder(), path].map(mode), [0o700, 0o600]);
}
