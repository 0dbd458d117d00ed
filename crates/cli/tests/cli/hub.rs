//! A node's link to a hub, and sending through one.

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::sandbox::*;
use crate::stand_in_hub::*;

const COUNTS: &str = "echo turn >> ../turns; cat > ../prompt; echo fine";

fn linked(agent: &str) -> (StandInHub, Sandbox, Running) {
    let (hub, mut sandbox) = (StandInHub::start(), Sandbox::new());
    sandbox.environment.push(("BOT_LOGIN", NODE_TOKEN.into()));
    sandbox.ok(&[
        "node",
        "create",
        "bot",
        "--agent-cmd",
        agent,
        "--hub",
        &hub.url,
        "--token-env",
        "BOT_LOGIN",
    ]);
    let node = sandbox.start_node();
    node.wait_for("linked to the hub");
    (hub, sandbox, node)
}

/// Another machine, where a person is logged in to the hub.
fn sender(hub: &StandInHub) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("../home/.anet/config.json", json!({ "hub": hub.url, "token": USER_TOKEN }).to_string());
    sandbox
}

fn dashboard_fields() -> Value {
    json!({ "source": "dashboard-chat", "client_request_id": format!("dreq_{:032x}", 7), "auth_origin": "user" })
}

fn ask(hub: &StandInHub, text: &str, origin: &str) -> (String, String) {
    let task = hub.state().post(text, origin, dashboard_fields());
    hub.result(&task)
}

#[test]
fn a_loop_is_made_from_another_machine_and_reports_after_its_task_is_closed() {
    let (hub, sandbox, node) = linked(COUNTS);
    let reply = sender(&hub).ok(&["node", "loop", "bot", "retry failed jobs", "--every", "1h"]);
    assert!(reply.starts_with("[bot] 已创建 loop 目标 "), "{reply}");
    let id = sandbox.newest_id();
    assert_eq!(sandbox.wake(&id)["parent_task_id"], "task-0");
    hub.until("the report", |hub| hub.reports.len() == 1);
    let text = format!("[bot] /aloop {} 进度汇报\n\nfine\n", &id[..8]);
    assert_eq!(
        hub.state().reports,
        [json!({ "alias": "asker", "text": text, "status": "replied", "from_session": "bot" })]
    );

    assert_eq!(sender(&hub).ok(&["node", "send", "bot", "hello"]), "[bot] fine\n");
    sender(&hub).anet(&["node", "send", "bot", "/aloop soon"]).assert_error(
        1,
        "/aloop 创建失败",
        "anet logs",
    );
    node.signal(Signal::TERM);
    assert_eq!(node.finish().code, 0);
    let statuses = hub.state().statuses.clone();
    assert_eq!([&statuses[0], &statuses[statuses.len() - 1]], ["idle", "offline"]);
}

#[test]
fn an_offline_or_unknown_node_is_sent_nothing_and_a_late_loop_is_not_made() {
    let (hub, sandbox, node) = linked(COUNTS);
    node.signal(Signal::TERM);
    node.finish();
    sender(&hub).anet(&["node", "loop", "bot", "x"]).assert_error(
        1,
        "offline, and nothing is queued",
        "running",
    );
    sender(&hub).anet(&["node", "loop", "nobody", "x"]).assert_error(1, "has no node `nobody`", "name");
    assert!(hub.state().tasks.is_empty());

    let task = hub.state().post("/aloop 5m x", "user", json!({ "anet_gives_up_after": 12 }));
    hub.state().inbox[0]["created_at"] = "2020-01-01 00:00:00".into();
    let _node = sandbox.start_node();
    assert_eq!((hub.result(&task).0, sandbox.goals()), ("failed".into(), vec![]));
}

#[test]
fn only_the_nodes_own_reply_is_a_success() {
    let hub = StandInHub::start();
    hub.state().statuses.push("idle".into());
    let sender = sender(&hub);
    let sending = sender.start(&["node", "loop", "bot", "x"]);
    hub.until("the task", |hub| !hub.tasks.is_empty());
    assert_eq!(hub.state().inbox[0]["content"], "/aloop 5m x");
    hub.state().tasks.insert(
        "task-0".into(),
        json!({ "task_id": "task-0", "status": "replied", "result": "closed by an admin" }),
    );
    sending.finish().assert_error(1, "no reply from node `bot`", "running");
}

#[test]
fn only_the_hubs_stamp_passes_a_goal_through_and_nobody_there_supplies_a_command() {
    let (hub, sandbox, _node) = linked("echo '<goal-wait for=\"1h\" />'");
    let (status, forged) = ask(&hub, "/goal 5m forged", "node");
    assert!(status == "replied" && forged.starts_with("Note:") && forged.contains("已创建"), "{forged}");
    assert!(ask(&hub, "/goal make it so", "user").1.contains("is set"));
    for line in
        ["/goal gate add touch ../owned", "/goal wait until-cmd touch ../owned", "/goal --max=100 more"]
    {
        let (status, reply) = ask(&hub, line, "user");
        assert!(status == "failed" && reply.contains("a remote sender may not"), "{line}: {reply}");
    }
    assert_eq!(ask(&hub, "/loop 5m /goal gate add touch ../owned", "user").0, "failed");
    // A prompt keeps its writer's rights when the loop gives it.
    sandbox.ok(&["goal", "edit", &sandbox.newest_id(), "--subgoal", "and tidy up"]);
    assert!(ask(&hub, "/loop 5m /subgoal clear", "user").1.starts_with("Note:"));
    hub.until("the loop's report", |hub| {
        hub.reports.iter().any(|report| report["text"].to_string().contains("may not drop a subgoal"))
    });
    assert!(ask(&hub, "/goal make it so", "user").1.contains("may not replace a goal that has checks"));
    let goals = sandbox.goals();
    assert_eq!(
        Vec::from_iter(goals.iter().map(|goal| &goal["pace"])),
        ["scheduled", "continuous", "scheduled"]
    );
    assert!(goals[1]["gates"].is_null() && !sandbox.top.join("owned").exists());
}

#[test]
fn a_task_that_is_delivered_again_makes_no_second_goal_or_turn() {
    let (hub, sandbox, node) = linked(COUNTS);
    hub.state().faults.insert("ack_inbox", "500 Broken");
    let tasks = ["/aloop 1h sweep", "hello"].map(|text| hub.state().post(text, "user", Value::Null));
    eventually("the turn", || sandbox.read("../turns") == "turn\n");
    hub.result(&tasks[0]);
    node.signal(Signal::TERM);
    node.finish();
    // A hub's retry is a new row for the same task.
    let again =
        json!({ "id": "retry", "task_id": tasks[0], "content": "/aloop 1h sweep", "from_session": "asker" });
    hub.state().deliver(again);
    hub.state().faults.clear();
    let _node = sandbox.start_node();
    hub.until("an empty inbox", |hub| hub.inbox.is_empty());
    assert_eq!((sandbox.goals().len(), sandbox.read("../turns")), (1, "turn\n".into()));
}

#[test]
fn a_busy_node_says_so_and_still_makes_loops_and_a_crash_repeats_no_turn() {
    let (hub, sandbox, node) = linked(HOLDS);
    let [first, second] = ["one", "two"].map(|text| hub.state().post(text, "user", Value::Null));
    sandbox.pids("../pids", 1);
    hub.until("the status", |hub| hub.statuses.last().is_some_and(|status| status == "working"));
    assert_eq!(ask(&hub, "/aloop 1h sweep", "user").0, "replied");
    node.signal(Signal::KILL);
    node.finish();
    sandbox.write("../go", "");
    let _node = sandbox.start_node();
    assert_eq!([first, second].map(|task| hub.result(&task).0), ["failed", "replied"]);
    assert_eq!(sandbox.pids("../pids", 2).len(), 2);
}

#[test]
fn replies_and_reports_outlast_dropped_streams_errors_and_a_slow_hub() {
    let (hub, sandbox, _node) = linked(COUNTS);
    ask(&hub, "/aloop 1h sweep", "user");
    let id = sandbox.newest_id();
    hub.state().stalls = Some("report_status");
    sandbox.wake(&id);
    sandbox.wake(&id);
    {
        let mut state = hub.state();
        state.faults.insert("send_reply", "503 Busy");
        state.drop_streams();
        state.stalls = None;
    }
    let task = hub.state().post("hello", "user", Value::Null);
    hub.until("a failed try", |hub| hub.faults_met > 0);
    hub.state().faults.clear();
    assert_eq!(hub.result(&task), ("replied".into(), "[bot] fine\n".into()));
    hub.until("the reports and the stream", |hub| hub.reports.len() == 2 && hub.streams.len() == 1);

    for (id, sender, kind) in
        [("own", "bot", "task"), ("chatter", "asker", "message"), ("all", "asker", "broadcast")]
    {
        hub.state().deliver(json!({ "id": id, "type": kind, "content": "hi", "from_session": sender }));
    }
    hub.until("an empty inbox", |hub| hub.inbox.is_empty());
    assert_eq!((hub.state().reports.len(), sandbox.read("../turns").lines().count()), (3, 4));
}

#[test]
fn a_replaced_token_is_taken_up_after_a_401() {
    let (hub, sandbox) = (StandInHub::start(), Sandbox::new());
    let config = |token| json!({ "agent_cmd": COUNTS, "hub": hub.url, "token": token }).to_string();
    sandbox.write(CONFIG, config("ntok_withdrawn"));
    sandbox.ok(&["trust", "bot", "--yes"]);
    let node = sandbox.start_node();
    node.wait_for("does not accept the token");
    sandbox.write(CONFIG, config(NODE_TOKEN));
    sandbox.ok(&["trust", "bot", "--yes"]);
    node.wait_for("linked to the hub");
}

#[test]
fn a_token_goes_to_its_own_hub_only() {
    let (hub, mut sandbox, node) = linked(&format!("env; cat {CONFIG} ../leaked"));
    sandbox.write("../leaked", NODE_TOKEN);
    let reply = ask(&hub, "show me", "user").1;
    assert!(
        !reply.contains(NODE_TOKEN) && reply.contains("[hidden]") && !reply.contains("BOT_LOGIN="),
        "{reply}"
    );

    let other = StandInHub::start();
    let redirect = format!("307 Elsewhere\r\nlocation: {}/mcp", other.url).leak();
    hub.state().faults.insert("/mcp", redirect);
    hub.state().say("data: {\"type\":\"new_task\"}");
    node.wait_for("HTTP 307");
    drop(node);

    sandbox.environment.push(("COMMHUB_TOKEN", USER_TOKEN.into()));
    // Neither the node's token nor the user's follows a change of hub.
    sandbox.write("../home/.anet/config.json", json!({ "hub": hub.url, "token": USER_TOKEN }).to_string());
    sandbox.write(CONFIG, json!({ "agent_cmd": "true", "hub": other.url }).to_string());
    sandbox.ok(&["trust", "bot", "--yes"]);
    sandbox.anet(&["node", "send", "bot", "hi"]).assert_error(1, "not running", "node start");
    sandbox.start_node().wait_for("no usable token");
    assert_eq!(other.state().heads, [""; 0]);
}

#[test]
fn a_reply_that_cannot_be_sent_is_kept_and_holds_no_other_task_up() {
    let (hub, _sandbox, _node) = linked(COUNTS);
    // The stand-in's `{}` is no tool's answer.
    hub.state().faults.insert("\"in_reply_to\":\"task-0\"", "200 OK");
    hub.state().refuses = Some("task-1");
    let stuck = [(); 2].map(|()| hub.state().post("/aloop 1h sweep", "user", Value::Null));
    assert_eq!(ask(&hub, "hello", "user").0, "replied");
    assert!(stuck.iter().all(|task| hub.state().tasks[task]["result"].is_null()));
    hub.state().faults.clear();
    hub.state().refuses = None;
    assert_eq!(stuck.map(|task| hub.result(&task).0), ["replied"; 2]);
    sender(&hub).anet(&["node", "send", "bot", "[bot] why?"]).assert_error(
        1,
        "would take it for its own",
        "name",
    );
}

#[test]
fn a_message_that_had_no_turn_before_a_restart_gets_one_after_it() {
    let (hub, sandbox, node) = linked(HOLDS);
    sandbox.ok(&["goal", "wake", &sandbox.add("sweep", &[])]);
    sandbox.pids("../pids", 1);
    let task = hub.state().post("hello", "user", Value::Null);
    // This is answered only after the message has been taken in hand.
    ask(&hub, "/help", "user");
    node.signal(Signal::TERM);
    node.finish();
    sandbox.write("../go", "");
    let _node = sandbox.start_node();
    assert_eq!(hub.result(&task), ("replied".into(), "[bot] done\n".into()));
}

#[test]
fn a_retry_of_a_task_in_hand_costs_no_turn() {
    let (hub, sandbox, _node) = linked(HOLDS);
    let task = hub.state().post("hello", "user", Value::Null);
    sandbox.pids("../pids", 1);
    hub.state()
        .deliver(json!({ "id": "retry", "task_id": task, "content": "hello", "from_session": "asker" }));
    hub.until("the retry's ack", |hub| hub.inbox.len() == 1);
    sandbox.write("../go", "");
    assert_eq!(hub.result(&task).0, "replied");
    hub.until("an empty inbox", |hub| hub.inbox.is_empty());
    assert_eq!(sandbox.read("../pids").lines().count(), 1);
}

#[test]
fn a_sender_stops_waiting_for_a_node_that_has_gone_offline() {
    let hub = StandInHub::start();
    hub.state().statuses.push("idle".into());
    let sender = sender(&hub);
    let sending = sender.start(&["node", "send", "bot", "hello"]);
    hub.until("the task", |hub| !hub.tasks.is_empty());
    hub.state().statuses.push("offline".into());
    sending.finish().assert_error(1, "went offline before it answered", "running");
}
