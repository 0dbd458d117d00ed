//! What every `Store` must do. Each case gets two connections to one empty store.

use goal_core::schedule::Schedule;
use goal_core::{Command, Entry, Goal, Happening, Origin, Recurrence, Spec, Status, Usage};
use goal_store::{Finished, Node, NodeStore, Query, StoreError};

use crate::{Scratch, at, goal};

macro_rules! on_every_store {
    ($($case:ident),* $(,)?) => {
        mod sqlite {$(
            #[tokio::test]
            async fn $case() {
                let scratch = super::Scratch::new();
                super::$case(&scratch.open(), &scratch.open()).await; } )*}
        #[cfg(feature = "postgres")]
        mod postgres {$(
            #[tokio::test]
            #[ignore = "needs a server, which `cargo xtask e2e` starts"]
            async fn $case() {
                let (scratch, url) = (super::Scratch::new(), crate::postgres::empty_database().await);
                super::$case(&scratch.connect(&url).await, &scratch.connect(&url).await).await;
            }
        )*}
    };
}

on_every_store!(
    a_late_writer_is_fenced,
    history_is_kept_whole_and_in_order,
    lists_are_filtered,
    one_process_holds_a_goal,
    due_goals_come_in_order,
    a_run_of_skips_is_one_entry,
    a_node_is_told_of_its_goals,
    goals_that_somebody_asked_for_are_found,
    a_conversations_loop_counts_but_is_not_the_nodes_to_wake,
    each_revision_remembers_what_it_showed
);

fn node(project: &str, name: &str) -> Node {
    Node::new(project, name).unwrap()
}

fn reply(turn: u32, reply: String) -> Entry {
    Entry { at: at(turn.into()), what: Happening::TurnFinished { turn, reply, usage: Usage::default() } }
}

async fn a_late_writer_is_fenced(one: &dyn NodeStore, other: &dyn NodeStore) {
    let stored = one.insert(&node("/p", "n"), goal("g"), Default::default(), &[]).await.unwrap();
    assert_eq!(other.load("g").await.unwrap(), stored);
    other.command("g", Origin::Owner, &[Command::Cancel], at(1)).await.unwrap();
    let late = one.save(&stored.goal, stored.revision, &[reply(1, "late".into())]).await;
    assert!(matches!(late, Err(StoreError::Conflict)));
    assert_eq!(one.load("g").await.unwrap().goal.status(), Status::Cancelled);
    assert_eq!(one.latest("g", "report").await.unwrap(), None);
    assert!(matches!(one.load("h").await, Err(StoreError::NoGoal(_))));
}

async fn history_is_kept_whole_and_in_order(one: &dyn NodeStore, other: &dyn NodeStore) {
    let mut stored = one.insert(&node("/p", "n"), goal("g"), Default::default(), &[]).await.unwrap();
    let entries: Vec<_> =
        (1..=30).map(|turn| reply(turn, format!("{turn}\n'; --\0{}", "😀".repeat(900)))).collect();
    for pair in entries.chunks(2) {
        stored.revision = one.save(&stored.goal, stored.revision, pair).await.unwrap();
    }
    let (total, tail) = other.log("g", 3).await.unwrap();
    assert_eq!((total, Vec::from_iter(tail.iter().map(|line| line.ts))), (30, vec![at(28), at(29), at(30)]));
    assert!(tail[2].summary.starts_with("30 '; --😀") && tail[2].summary.chars().count() == 500);
    assert_eq!(other.log("g", usize::MAX).await.unwrap().1.len(), 30);
    assert_eq!(other.latest("g", "report").await.unwrap().as_ref(), entries.last());
}

async fn lists_are_filtered(store: &dyn NodeStore, _: &dyn NodeStore) {
    for (id, project, name) in
        [("a1", "/p", "n"), ("a2", "/p", "n"), ("a3", "/p", "n"), ("b1", "/p", "m"), ("c%", "/q", "n")]
    {
        store.insert(&node(project, name), goal(id), Default::default(), &[]).await.unwrap();
    }
    store.command("a2", Origin::Owner, &[Command::Cancel], at(1)).await.unwrap();
    store.command("a1", Origin::Owner, &[Command::Cancel], at(2)).await.unwrap();
    for (query, expected) in [
        (Query::default(), "a1 a2 a3 b1 c%"),
        (Query::of(&node("/p", "n")), "a1 a2 a3"),
        (Query { finished: Finished::Newest(1), project: Some("/p".into()), ..Query::default() }, "a1 a3 b1"),
        (Query { id_prefix: "b".into(), ..Query::default() }, "b1"),
        (Query { id_prefix: "%".into(), ..Query::default() }, ""),
    ] {
        let listed = store.list(&query).await.unwrap();
        assert_eq!(Vec::from_iter(listed.iter().map(|stored| stored.goal.id())).join(" "), expected);
    }
}

async fn one_process_holds_a_goal(one: &dyn NodeStore, other: &dyn NodeStore) {
    one.insert(&node("/p", "n"), goal("g"), Default::default(), &[]).await.unwrap();
    let mut claim = one.claim("g").await.unwrap();
    assert!(matches!(other.claim("g").await, Err(StoreError::Held(_))));
    assert!(other.is_held("g").await.unwrap());
    other.command("g", Origin::Owner, &[Command::Pause], at(1)).await.unwrap();
    tokio::time::timeout(std::time::Duration::from_secs(30), claim.changed()).await.unwrap();
    drop(claim);
    one.close().await;
    assert!(!other.is_held("g").await.unwrap() && other.claim("g").await.is_ok());
}

async fn due_goals_come_in_order(store: &dyn NodeStore, _: &dyn NodeStore) {
    let here = node("/p", "n");
    for (id, minutes) in [("late", 9), ("soon", 2), ("archived", 1), ("paused", 1)] {
        let pace = Recurrence::new(Schedule::Interval { interval_ms: minutes * 60_000 }).into();
        store
            .insert(
                &here,
                Goal::new(id, Spec { pace, ..Spec::new("x") }, at(0)).unwrap(),
                Default::default(),
                &[],
            )
            .await
            .unwrap();
    }
    store.insert(&here, goal("run"), Default::default(), &[]).await.unwrap();
    store.annotate("archived", &Default::default(), true).await.unwrap();
    let mut paused = store.command("paused", Origin::Owner, &[Command::Pause], at(1)).await.unwrap();
    let _ = paused.goal.handle(goal_core::Event::Start, at(1));
    store.save(&paused.goal, paused.revision, &[]).await.unwrap();
    let soonest = store.soonest(&here, 9).await.unwrap();
    assert_eq!(Vec::from_iter(soonest.iter().map(|stored| stored.goal.id())), ["soon", "late"]);
    assert_eq!(store.count_waking(&here).await.unwrap(), 2);
}

async fn a_run_of_skips_is_one_entry(store: &dyn NodeStore, _: &dyn NodeStore) {
    let mut stored = store.insert(&node("/p", "n"), goal("g"), Default::default(), &[]).await.unwrap();
    let skip = Entry { at: at(0), what: Happening::Skipped { wakes: 1, reason: "no".into() } };
    for entry in [&skip, &skip, &skip, &reply(1, "ok".into()), &skip] {
        stored.revision =
            store.save(&stored.goal, stored.revision, std::slice::from_ref(entry)).await.unwrap();
    }
    let log = store.log("g", 9).await.unwrap().1;
    assert_eq!(
        Vec::from_iter(log.iter().map(|line| &line.summary)),
        ["skipped 3 wakes: no", "ok", "skipped 1 wake: no"]
    );
}

async fn each_revision_remembers_what_it_showed(store: &dyn NodeStore, _: &dyn NodeStore) {
    store.insert(&node("/p", "n"), goal("g"), Default::default(), &[]).await.unwrap();
    for command in [Command::Pause, Command::Pause, Command::Cancel] {
        store.command("g", Origin::Owner, &[command], at(1)).await.unwrap();
    }
    for (revision, status) in [(0, "active"), (2, "paused"), (3, "paused"), (u64::MAX, "cancelled")] {
        assert_eq!(store.shown_at("g", revision).await.unwrap().status, status);
    }
}

async fn a_node_is_told_of_its_goals(one: &dyn NodeStore, other: &dyn NodeStore) {
    let here = node("/p", "n");
    other
        .insert(&here, goal("g"), Default::default(), &[reply(1, "a\0b".into()), reply(2, "c".into())])
        .await
        .unwrap();
    let mut claim = one.claim_node(&here).await.unwrap();
    assert!(matches!(other.claim_node(&here).await, Err(StoreError::Held(_))));
    assert!(other.is_running(&here).await.unwrap() && !other.is_running(&node("/p", "m")).await.unwrap());
    // A store may also say so once at the start.
    while tokio::time::timeout(std::time::Duration::from_millis(200), claim.changed()).await.is_ok() {}
    other.command("g", Origin::Owner, &[Command::Pause], at(1)).await.unwrap();
    tokio::time::timeout(std::time::Duration::from_secs(30), claim.changed()).await.unwrap();
    assert_eq!(one.entries("g", 0..1).await.unwrap(), [reply(1, "a\0b".into())]);
    assert_eq!(one.entries("g", 1..u64::MAX).await.unwrap().len(), 2);
}

async fn a_conversations_loop_counts_but_is_not_the_nodes_to_wake(store: &dyn NodeStore, _: &dyn NodeStore) {
    let pace = Recurrence::new(Schedule::Interval { interval_ms: 60_000 }).into();
    let (here, mut goal) = (node("/p", "n"), Goal::new("g", Spec { pace, ..Spec::new("x") }, at(0)).unwrap());
    goal.set_keeper(goal_core::Keeper::Chat, Origin::Remote);
    let stored = store.insert(&here, goal, Default::default(), &[]).await.unwrap();
    assert_eq!(store.load("g").await.unwrap(), stored);
    assert_eq!(
        (store.count_waking(&here).await.unwrap(), store.soonest(&here, 5).await.unwrap()),
        (1, Vec::new())
    );
}

async fn goals_that_somebody_asked_for_are_found(store: &dyn NodeStore, _: &dyn NodeStore) {
    for (id, field) in [("asked", "report_to"), ("own", "runtime")] {
        let extra = goal_store::Extra {
            fields: [(field.into(), "report_to".into())].into_iter().collect(),
            ..Default::default()
        };
        store.insert(&node("/p", "n"), goal(id), extra, &[]).await.unwrap();
    }
    assert_eq!(
        store.revisions(&Query { has_asker: true, ..Query::default() }).await.unwrap(),
        [("asked".into(), 1)]
    );
}
