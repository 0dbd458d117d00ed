use std::fs;
use std::os::unix::fs::PermissionsExt;

use goal_core::{Command, Origin};
use goal_store::{Finished, GoalsFile, Incoming, Query, Store};
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::{Scratch, at, goal};

#[tokio::test]
async fn it_shows_the_unfinished_and_the_fifty_newest_finished_goals() {
    let scratch = Scratch::new();
    let store = scratch.open();
    for number in 0..53 {
        let id = format!("g{number}");
        store.insert(&scratch.node, goal(&id), Default::default(), &[]).await.unwrap();
        let command = if number == 0 { Command::Pause } else { Command::Cancel };
        store.command(&id, Origin::Owner, &[command], at(number)).await.unwrap();
    }
    let path = scratch.node.create_folder().unwrap().join("goals.json");
    let (file, view) =
        (GoalsFile::read(&path, 7).unwrap(), Query { finished: Finished::Newest(50), ..Query::default() });
    let fields = serde_json::Map::from_iter([("theirs".into(), serde_json::json!({ "a": [1] }))]);
    assert!(file.replace(&file.render(&store, &view, &fields).await.unwrap()).unwrap());
    assert!(!file.replace("{}").unwrap(), "a file that was written since it was read is not written over");

    // The second time, what has not changed is copied from the first.
    store.command("g0", Origin::Owner, &[Command::Resume, Command::Pause], at(0)).await.unwrap();
    let [ours, anothers] = [7, 8].map(|salt| GoalsFile::read(&path, salt).unwrap());
    assert!(ours.edited_at().is_none() && anothers.edited_at().is_some());
    let again = ours.render(&store, &view, &fields).await.unwrap();
    assert_eq!(again[60..], anothers.render(&store, &view, &fields).await.unwrap()[60..]);
    assert!(ours.replace(&again).unwrap());
    let text = fs::read_to_string(&path).unwrap();
    let root: Value = serde_json::from_str(&text).unwrap();
    assert_eq!(text, serde_json::to_string_pretty(&root).unwrap() + "\n");
    let goals = root["goals"].as_array().unwrap();
    assert_eq!((&root["version"], goals.len(), &goals[1]["goal_id"]), (&1.into(), 51, &"g3".into()));
    insta::assert_snapshot!(format!("{:#}", goals[0]).replace(scratch.node.project.to_str().unwrap(), ""));
    let mode = |path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    assert_eq!([scratch.node.folder(), path].map(mode), [0o700, 0o600]);
}

fn parse(text: &str) -> Value {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, format!(r#"{{"version": 1, "goals": ["{text}"]}}"#)).unwrap();
    GoalsFile::read(file.path(), 0).unwrap().parse().unwrap().records.remove(0)
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn half_an_emoji_is_replaced_and_nothing_else_is(units in prop::collection::vec(prop::sample::select(vec![0xd83d, 0xde00, 0x5c, 0x75, 0x4e2d]), 0..8)) {
        let escaped: String = units.iter().map(|unit| format!("\\u{unit:04X}")).collect();
        prop_assert_eq!(parse(&format!(r"\\ud83d{escaped}")), format!(r"\ud83d{}", String::from_utf16_lossy(&units)));
    }

    #[test]
    fn any_record_is_read_or_refused_and_never_brings_a_proof(
        field in prop::sample::select(vec!["goal_id", "text", "status", "interval_ms", "schedule", "next_wake_at", "progress_log", "times"]),
        value in prop::sample::select(vec![
            json!(null), json!(-1), json!(1e300), json!("completed"), json!([null, {}]), json!("+262000-01-01T00:00:00Z"),
            json!({ "type": "weekday", "days": [], "time": "9:00" }), json!({ "type": "time_of_day", "time": "9:00", "timezone": 3 }),
        ]),
    ) {
        let mut record = json!({ "goal_id": "g", "text": "x", "status": "active", "interval_ms": 60_000, "proof": "gates" });
        record[field] = value;
        if let Ok(incoming) = Incoming::read(&record, Default::default(), at(0)) {
            prop_assert!(incoming.past.status.proof().is_none() && incoming.fields.is_empty() | (field == "schedule"));
            prop_assert!(incoming.shown().schedule.unwrap().next_wake(at(0), at(0)) >= Some(at(60)));
        }
    }
}

#[test]
fn an_edit_that_races_with_a_rewrite_is_never_lost() {
    let folder = tempfile::tempdir().unwrap();
    let (path, draft) = (folder.path().join("goals.json"), folder.path().join("draft"));
    for round in 0..300 {
        std::fs::write(&path, "old").unwrap();
        std::fs::write(&draft, "edit").unwrap();
        let file = GoalsFile::read(&path, 0).unwrap();
        std::thread::scope(|threads| {
            threads.spawn(|| file.replace("ours").unwrap());
            std::thread::sleep(std::time::Duration::from_micros(round * 5));
            std::fs::rename(&draft, &path).unwrap();
        });
        assert_eq!(std::fs::read_to_string(&path).unwrap(), "edit");
    }
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 1);
}
