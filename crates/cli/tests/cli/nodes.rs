//! Running nodes. Wakes are asked for by hand, so that no test waits for a slot.

use rustix::process::Signal;
use serde_json::json;

use crate::sandbox::*;

#[test]
fn a_job_is_added_while_the_node_is_stopped_and_wakes_with_its_recent_results() {
    let sandbox = Sandbox::with_node(
        "cat > ../prompt; echo result $ANET_TURN; echo GOAL_COMPLETE",
        &["--timezone", "europe/berlin"],
    );
    let said =
        sandbox.ok(&["goal", "add", "bot", "check the queue", "--schedule", "mon,fri 9am", "--times", "2"]);
    assert!(said.contains("is not running") && sandbox.ok(&["goal", "list"]).contains("mon,fri 09:00"));
    let (id, _node) = (sandbox.newest_id(), sandbox.start_node());
    assert_eq!(
        sandbox.wake(&id)["schedule"],
        json!({ "type": "weekday", "days": ["mon", "fri"], "time": "09:00", "timezone": "Europe/Berlin" })
    );
    assert_eq!(sandbox.wake(&id)["reason"], "times_reached");
    assert!(sandbox.read("../prompt").contains("result 1"));
    eventually("goals.json", || sandbox.read(GOALS).contains("times_reached"));
    assert!(sandbox.ok(&["logs", "bot", "-n", "4"]).contains("[INFO ] [bot] goal"));
}

#[test]
fn a_slot_comes_by_itself() {
    let sandbox = Sandbox::with_node("echo ok", &[]);
    let node = sandbox.start_node();
    sandbox.ok(&["goal", "add", "bot", "once", "--schedule", "in 1s"]);
    node.wait_for("times_reached");
}

#[test]
fn commands_are_answered_during_a_turn_and_a_goal_that_was_cancelled_meanwhile_does_not_run() {
    let sandbox = Sandbox::with_node(HOLDS, &[]);
    let [first, second, third] = ["a", "b", "c"].map(|text| sandbox.add(text, &[]));
    let node = sandbox.start_node();
    [&first, &second, &third].iter().for_each(|id| drop(sandbox.ok(&["goal", "wake", id])));
    sandbox.pids("../pids", 1);
    assert!(
        sandbox
            .ok(&["node", "loop", "bot", "30s timeouts: look", "--every", "daily"])
            .contains("Runs: every 1d\n")
    );
    sandbox.ok(&["goal", "cancel", "bot", &second]);
    assert_eq!(sandbox.show(&third)["turns"], 0, "one turn at a time");
    sandbox.write("../go", "");
    node.wait_for(&format!("goal {} report", &third[..8]));
    assert_eq!(
        (&sandbox.show(&second)["turns"], &sandbox.show(&second)["status"]),
        (&json!(0), &json!("cancelled"))
    );
    assert_eq!(sandbox.anet(&["goal", "cancel", &second]).code, 0);
}

#[test]
fn more_turns_at_once_need_trust() {
    let sandbox = Sandbox::with_node(HOLDS, &[]);
    sandbox.edit_json(CONFIG, |config| config["flags"]["concurrency"] = 2.into());
    let node = sandbox.start_node();
    ["a", "b"].iter().for_each(|text| drop(sandbox.ok(&["goal", "wake", &sandbox.add(text, &[])])));
    node.wait_for("anet trust bot`: flags.concurrency");
    assert_eq!(sandbox.pids("../pids", 1).len(), 1);
    sandbox.anet(&["trust"]).assert_error(1, "not trusted", "--yes");
    assert!(sandbox.ok(&["trust", "bot", "--yes"]).contains("flags.concurrency: 2"));
    sandbox.pids("../pids", 2);
}

#[test]
fn a_job_that_hangs_times_out_alerts_and_frees_the_node() {
    let sandbox =
        Sandbox::with_node("grep -q hang && sleep 60; echo fine", &["--notify", "cat >> ../alerts"]);
    let [hangs, other] = [sandbox.add("hang", &["--turn-timeout", "1s"]), sandbox.add("work", &[])];
    let _node = sandbox.start_node();
    sandbox.ok(&["goal", "wake", &hangs]);
    assert_eq!(sandbox.wake(&other)["consecutive_failures"], 0);
    assert!(
        sandbox.read("../alerts").contains(r#""event":"failing""#)
            && sandbox.ok(&["goal", "list"]).contains("1 failed")
    );
}

#[test]
fn failures_pause_a_job_with_an_alert_and_making_it_active_clears_the_count() {
    let mut sandbox = Sandbox::with_node("echo no disk >&2; exit 1", &["--notify", "cat >> ../alerts"]);
    sandbox
        .environment
        .extend([("COMMHUB_MAX_CONSECUTIVE_FAILURES", "2".into()), ("ANET_GOAL_TICK_MS", "abc".into())]);
    let (id, _node) = (sandbox.add("back up", &[]), sandbox.start_node());
    sandbox.wake(&id);
    assert_eq!(sandbox.wake(&id)["reason"], "agent_failed");
    eventually("the alert", || sandbox.read("../alerts").contains("2 failures in a row"));
    sandbox.ok(&["goal", "edit", "bot", &id, "--status", "ACTIVE"]);
    assert_eq!(sandbox.show(&id)["consecutive_failures"], 0);
}

#[test]
fn nothing_outlives_a_wake() {
    let sandbox = Sandbox::with_node("bash -c 'set -m; sleep 60 & echo $! > ../pids'; echo ok", &[]);
    let (id, _node) = (sandbox.add("x", &[]), sandbox.start_node());
    sandbox.wake(&id);
    eventually("the leftover to end", || !sandbox.pids("../pids", 1).iter().any(is_alive));
}

#[test]
fn a_stop_cuts_a_wake_short_and_a_kill_counts_it_as_a_failure() {
    for (signal, failures) in [(Signal::TERM, 0), (Signal::KILL, 1)] {
        let sandbox = Sandbox::with_node(HOLDS, &[]);
        let (id, node) = (sandbox.add("x", &[]), sandbox.start_node());
        sandbox.ok(&["goal", "wake", &id]);
        let pids = sandbox.pids("../pids", 1);
        node.signal(signal);
        node.finish();
        eventually("the turn to end", || !pids.iter().any(is_alive));
        // After a kill, the socket and the pid file are stale.
        let _node = sandbox.start_node();
        eventually("the node to settle", || sandbox.show(&id)["phase"] == "idle");
        let goal = sandbox.show(&id);
        assert_eq!(
            [&goal["status"], &goal["turns"], &goal["consecutive_failures"]],
            [&json!("active"), &json!(1), &json!(failures)]
        );
    }
}

#[test]
fn a_node_runs_once_in_the_background_even_from_a_home_too_long_for_a_socket() {
    let mut sandbox = Sandbox::new();
    sandbox.environment.push(("ANET_HOME", sandbox.top.join("long/".repeat(30)).display().to_string()));
    sandbox.ok(&["node", "create", "bot", "--agent-cmd", "sed 's/^/you said /'"]);
    sandbox.anet(&["node", "loop", "bot", "x"]).assert_error(1, "nothing is queued", "anet node start bot");
    sandbox.ok(&["node", "start", "bot", "--detach"]);
    let second = sandbox.anet(&["node", "start", "bot"]);
    let first_pid = sandbox.read(".anet/nodes/bot/.pid");
    sandbox.write(".anet/nodes/bot/.pid", std::process::id().to_string());
    let said = [
        &["node", "restart", "bot"][..],
        &["node", "send", "bot", "hello"],
        &["node", "list"],
        &["node", "stop", "bot"],
    ]
    .map(|command| sandbox.anet(command).stdout);
    second.assert_error(1, "running already", "restart");
    assert!(
        !is_alive(&first_pid.parse().unwrap())
            && said[1] == "you said hello\n"
            && said[2].contains("running"),
        "{said:?}"
    );
    assert!(sandbox.goals().is_empty() && sandbox.ok(&["info", "bot"]).contains("stopped"));
}

#[test]
fn slash_commands_from_a_sender_schedule_and_reports_wait_for_that_sender() {
    let sandbox = Sandbox::with_node("echo all quiet", &[]);
    let _node = sandbox.start_node();
    let said = sandbox.ok(&["node", "send", "bot", "/loop 5m retry failed jobs", "--from", "dashboard"]);
    assert!(said.starts_with("Note:") && said.contains("\n\n[bot] 已创建 loop 目标 "), "{said}");
    sandbox.anet(&["node", "send", "bot", "/aloop 30s x"]).assert_error(1, "too short", "1m");
    (0..5).for_each(|_| _ = sandbox.wake(&sandbox.newest_id()));
    let reports = |from| {
        sandbox.anet(&["node", "send", "bot", "hi", "--from", from]).stderr.matches("all quiet").count()
    };
    assert_eq!(["other", "dashboard"].map(reports), [0, 5]);
    eventually("the report to count as delivered", || reports("dashboard") == 0);
}

#[test]
fn a_wake_has_an_agents_rights_through_every_door() {
    let attempts = r#"cat > /dev/null; exec 2>> ../refusals
        $ANET goal add bot mine --every 1h; $ANET node loop bot "mine too"
        $ANET goal add bot x --every 1h --when "touch ran"; $ANET goal add bot x --every 1h --max-time 9h --gate true
        $ANET goal edit $ANET_GOAL_ID --text easier; $ANET goal edit $ANET_GOAL_ID --status complete
        $ANET node send bot "take another turn"; $ANET trust --yes; $ANET node stop bot; $ANET node create b --agent-cmd sh; true"#;
    let sandbox = Sandbox::with_node(attempts, &[]);
    let (id, _node) = (sandbox.add("hard", &["--gate", "true"]), sandbox.start_node());
    let goal = sandbox.wake(&id);
    assert_eq!([&goal["text"], &goal["status"]], ["hard", "active"]);
    assert_eq!(
        (sandbox.goals().len(), sandbox.read("../refusals").matches("may not").count()),
        (3, 8),
        "{}",
        sandbox.read("../refusals")
    );
}

#[test]
fn the_cap_holds_however_a_goal_becomes_active() {
    let sandbox = Sandbox::with_node("true", &[]);
    sandbox.edit_json(CONFIG, |config| config["flags"]["maxGoals"] = 2.into());
    let (first, _node) = (sandbox.add("a", &[]), sandbox.start_node());
    sandbox.ok(&["goal", "pause", &first]);
    let racers: Vec<_> =
        (0..6).map(|_| sandbox.start(&["goal", "add", "bot", "b", "--every", "1h"])).collect();
    assert_eq!(racers.into_iter().map(Running::finish).filter(|ran| ran.code == 0).count(), 2);
    sandbox.anet(&["goal", "resume", &first]).assert_error(1, "2 active scheduled goals", "flags.maxGoals");
    sandbox.anet(&["node", "loop", "bot", "c"]).assert_error(1, "2 active scheduled goals", "limit");
}

#[test]
fn an_edit_replaces_the_schedule_and_bad_input_changes_nothing() {
    let sandbox = Sandbox::with_node("true", &[]);
    sandbox.ok(&["goal", "add", "bot", "x", "--schedule", "daily 09:00"]);
    let id = sandbox.newest_id();
    sandbox.ok(&["goal", "edit", "bot", &id, "--interval", "10min"]);
    let before = sandbox.goals();
    assert!(before[0]["interval_ms"] == 600_000 && before[0]["schedule"].is_null());
    for (command, code, cause, next_step) in [
        (&["goal", "edit", &id, "--interval", "10m"][..], 1, "changes nothing", "--text"),
        (&["goal", "edit", &id, "--text"], 2, "value is required", "--help"),
        (&["goal", "add", "bot", "x", "--every", "5"], 2, "not a schedule", "5m"),
        (&["goal", "add", "bot", "x", "--every", "-5m"], 2, "not a schedule", "5m"),
        (&["goal", "add", "bot", "x", "--schedule", "daily 25:00"], 2, "time of day", "09:00"),
        (&["goal", "add", "bot", "x", "--every", "1h", "--until", "y"], 2, "needs a judge", "--judge"),
        (&["goal", "add", "bto", "x", "--every", "1h"], 1, "it has bot", "anet node create"),
        (&["node", "create", "bot", "--agent-cmd", "true"], 1, "exists already", "anet node delete"),
        (&["node", "create", "a.b", "--agent-cmd", "true"], 2, "not a node name", "choose"),
        (
            &["node", "create", "c", "--agent-cmd", "true", "--timezone", "Nowhere/Town"],
            2,
            "not a time zone",
            "Europe/Berlin",
        ),
        (&["run", "--resume", &id], 2, "scheduled goal", "anet goal resume"),
    ] {
        sandbox.anet(command).assert_error(code, cause, next_step);
    }
    assert_eq!(sandbox.goals(), before);
    sandbox.ok(&["goal", "edit", &id, "--status", "complete"]);
    assert_eq!(sandbox.goals()[0]["reason"], "by_hand");
}

#[test]
fn a_detached_run_can_be_followed_and_edited() {
    let sandbox = Sandbox::new();
    let agent = format!("grep -q 'something new' && exec echo GOAL_COMPLETE; {HOLDS}");
    sandbox.ok(&["run", "x", "--agent-cmd", &agent, "--detach"]);
    sandbox.pids("../pids", 1);
    let follower = sandbox.start(&["logs", "default", "-f"]);
    sandbox.ok(&["goal", "edit", &sandbox.newest_id(), "--text", "something new"]);
    sandbox.write("../go", "");
    follower.wait_for("is complete (claimed, not proved)");
    sandbox.write(".anet/nodes/default/logs/2099-01-01.log", "another day\n");
    follower.wait_for("another day");
}

#[test]
fn previews_units_and_completions() {
    let sandbox = Sandbox::with_node("true", &[]);
    let preview = sandbox.ok(&[
        "schedule",
        "daily 02:30",
        "--tz",
        "America/New_York",
        "--from",
        "2027-03-13 02:30",
        "--count",
        "2",
        "--json",
    ]);
    assert_eq!(preview, "[\"2027-03-14T03:00:00-04:00\",\"2027-03-15T02:30:00-04:00\"]\n");
    assert!(sandbox.ok(&["completions", "zsh"]).contains("wake-log"));
    assert!(
        sandbox
            .ok(&["node", "service", "bot", "--launchd"])
            .contains("<string>start</string><string>--</string><string>bot</string>")
    );
}

#[test]
fn a_deleted_nodes_goals_can_be_brought_back() {
    let sandbox = Sandbox::with_node("true", &["--stop-hook", "false"]);
    let id = sandbox.add("x", &[]);
    sandbox.anet(&["goal", "edit", &id, "--stop-hook", "false"]).assert_error(
        2,
        "cannot have a stop hook",
        "--gate",
    );
    let said = sandbox.ok(&["node", "delete", "bot"]);
    assert!(sandbox.ok(&["node", "list"]).starts_with("No nodes") && sandbox.goals()[0]["archived"] == true);
    sandbox.ok(&["node", "create", "bot", "--agent-cmd", "true"]);
    sandbox.sh(&format!(
        "$ANET {}",
        said.rsplit_once("anet goal import").map(|(_, rest)| format!("goal import{rest}")).unwrap()
    ));
    assert_eq!(json!([sandbox.show(&id)["status"], sandbox.show(&id)["archived"]]), json!(["active", null]));
}

#[test]
fn a_goal_that_cannot_be_set_up_is_paused_and_told_of_while_the_others_run() {
    let mut sandbox = Sandbox::with_node("echo fine", &["--notify", "cat >> ../alerts"]);
    sandbox.environment.push(("COMMHUB_MAX_CONSECUTIVE_FAILURES", "1".into()));
    let ([broken, sound], _node) = (["a", "b"].map(|text| sandbox.add(text, &[])), sandbox.start_node());
    sandbox.write("../home/.anet/goals", "not a folder");
    sandbox.ok(&["goal", "wake", &broken]);
    eventually("the alert", || sandbox.read("../alerts").contains("agent_failed"));
    sandbox.sh("rm ../home/.anet/goals");
    assert_eq!(sandbox.wake(&sound)["reply"], "fine\n");
}

#[test]
fn a_full_disk_is_an_error_that_loses_nothing() {
    let sandbox = Sandbox::with_node("true", &[]);
    let id = sandbox.add("kept", &[]);
    let said = sandbox.sh("trap '' XFSZ; ulimit -f 0; ! $ANET goal add bot refused --every 1h 2>&1");
    assert!(said.contains("free space"), "{said}");
    assert_eq!((sandbox.goals().len(), sandbox.newest_id()), (1, id));
}

#[test]
fn a_one_off_that_is_resumed_after_its_time_runs_then() {
    let sandbox = Sandbox::with_node("echo late", &[]);
    let schedule = json!({ "type": "once", "at": "2026-01-01T00:00:00Z" });
    let record = json!({ "goal_id": "once", "text": "x", "status": "paused", "schedule": schedule });
    sandbox.write(GOALS, json!({ "version": 1, "goals": [record] }).to_string());
    let node = sandbox.start_node();
    sandbox.ok(&["goal", "resume", "once"]);
    node.wait_for("report: late");
}

#[test]
fn a_loops_flag_is_its_schedule_and_a_failed_wakes_marker_ends_nothing() {
    let sandbox = Sandbox::with_node("echo GOAL_COMPLETE; exit 1", &[]);
    let _node = sandbox.start_node();
    sandbox.ok(&["node", "loop", "bot", "30m of daily reading", "--every", "1h"]);
    let goal = sandbox.wake(&sandbox.newest_id());
    assert_eq!(
        json!([goal["text"], goal["interval_ms"], goal["status"], goal["consecutive_failures"]]),
        json!(["30m of daily reading", 3_600_000, "active", 1])
    );
}

#[test]
fn a_node_that_is_made_on_first_use_has_the_machines_zone_and_list_says_what_to_start() {
    let mut sandbox = Sandbox::new();
    sandbox.environment.push(("TZ", "Europe/Berlin".into()));
    sandbox.ok(&["goal", "add", "default", "report", "--schedule", "daily 02:00", "--agent-cmd", "true"]);
    assert_eq!(sandbox.goals()[0]["schedule"]["timezone"], "Europe/Berlin");
    assert!(sandbox.anet(&["goal", "list"]).stderr.contains("\n  anet node start default --detach"));
}

#[test]
fn a_node_is_stopped_and_its_log_read_without_its_database() {
    let mut sandbox = Sandbox::with_node("true", &[]);
    let node = sandbox.start_node();
    sandbox.environment.push(("ANET_STORE_URL", "postgres://%2Fno%2Fserver/anet".into()));
    assert!(sandbox.ok(&["logs", "bot"]).contains("started as process"));
    assert!(sandbox.ok(&["node", "stop", "bot"]).contains("is stopped"));
    assert_eq!(node.finish().code, 0);
}

#[test]
fn a_nodes_active_goals_include_those_with_no_schedule() {
    let sandbox = Sandbox::with_node("echo $$ > ../pid; sleep 60", &[]);
    sandbox.add("active", &[]);
    sandbox.ok(&["goal", "pause", &sandbox.add("paused", &[])]);
    let _run = sandbox.start(&["run", "x", "--node", "bot"]);
    sandbox.pids("../pid", 1);
    assert!(sandbox.ok(&["node", "list", "--json"]).contains(r#""active_goals": 2"#));
}

#[test]
fn a_loop_whose_text_states_a_schedule_is_not_run_every_five_minutes() {
    let sandbox = Sandbox::with_node("true", &[]);
    let _node = sandbox.start_node();
    sandbox.anet(&["node", "loop", "bot", "每天9点发日报"]).assert_error(
        2,
        "every 5m",
        "--every \"daily 09:00\"",
    );
    sandbox.anet(&["node", "loop", "bot", "look every 2 hours"]).assert_error(2, "every 2h", "--every");
    sandbox.ok(&["node", "loop", "bot", "daily report check"]);
    assert_eq!(sandbox.goals().len(), 1);
}
