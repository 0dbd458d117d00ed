//! The six tools, over `anet mcp`.

use serde_json::{Value, json};

use crate::sandbox::*;

/// Each call is a process of its own, which shows that the guards do not live in one.
fn call(sandbox: &Sandbox, name: &str, arguments: Value) -> Value {
    let hello = json!({ "protocolVersion": "2024-11-05", "capabilities": {}, "clientInfo": { "name": "test", "version": "0" } });
    let messages = [
        json!({ "jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello }),
        json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }),
        json!({ "jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": { "name": format!("{name}_my_loop{}", if name == "list" { "s" } else { "" }), "arguments": arguments } }),
    ];
    sandbox.write("../calls", messages.map(|message| format!("{message}\n")).concat());
    let answer: Value =
        serde_json::from_str(sandbox.sh("$ANET mcp bot < ../calls").lines().last().unwrap()).unwrap();
    serde_json::from_str(answer["result"]["content"][0]["text"].as_str().unwrap()).unwrap()
}

fn create(sandbox: &Sandbox) -> String {
    call(sandbox, "create", json!({ "task": "look", "interval": "1d" }))["data"]["goal_id_short"]
        .as_str()
        .unwrap()
        .into()
}

#[test]
fn the_tools_have_agent_networks_shapes() {
    let sandbox = Sandbox::with_node("true", &["--timezone", "Asia/Tokyo"]);
    let [edited, moved, completed] = [(); 3].map(|()| create(&sandbox));
    let schedule = json!({ "type": "weekday", "days": ["MON"], "time": "9:00" });
    let results = [
        call(
            &sandbox,
            "edit",
            json!({ "goal_id": edited, "task": "look closer", "interval": "5m", "schedule": schedule, "paused": true }),
        ),
        call(&sandbox, "edit", json!({ "goal_id": edited, "paused": false })),
        call(&sandbox, "reschedule", json!({ "goal_id": moved, "next_wake_in": "30s" })),
        call(&sandbox, "reschedule", json!({ "goal_id": moved, "next_wake_in": "2h" })),
        call(&sandbox, "complete", json!({ "goal_id": completed })),
        call(&sandbox, "edit", json!({ "goal_id": completed, "paused": false })),
        call(&sandbox, "cancel", json!({ "goal_id": "nothing" })),
        call(&sandbox, "create", json!({ "interval": "5m" })),
        call(
            &sandbox,
            "create",
            json!({ "task": "x", "schedule": { "type": "interval", "interval_ms": 1000 } }),
        ),
        call(&sandbox, "list", json!({})),
    ];
    let said = sandbox.steady(&results.map(|result| format!("{result}\n")).concat());
    insta::assert_snapshot!(regex::Regex::new(r"in \d+ s").unwrap().replace(&said, "in [n] s"));
}

#[test]
fn a_fourth_cancel_needs_its_own_token() {
    let sandbox = Sandbox::with_node("true", &[]);
    let ids = [(); 5].map(|()| create(&sandbox));
    let cancel = |id: &String, token: &Value| {
        call(&sandbox, "cancel", json!({ "goal_id": id, "confirm_token": token }))
    };
    assert!(ids[..3].iter().all(|id| cancel(id, &Value::Null)["ok"] == true));
    let refusal = cancel(&ids[3], &Value::Null);
    assert_eq!(refusal["error"], "batch_destructive_confirm_required");
    assert_eq!(cancel(&ids[4], &refusal["confirm_token"])["error"], "invalid_confirm_token");
    assert_eq!(cancel(&ids[3], &refusal["confirm_token"])["data"]["status"], "cancelled");
}

#[test]
fn the_tools_reach_only_their_own_nodes_scheduled_goals_and_loosen_none() {
    let sandbox = Sandbox::with_node("true", &[]);
    sandbox.run("true", &["--node", "bot", "--max", "1"]);
    let run = sandbox.newest_id();
    sandbox.ok(&["node", "create", "other", "--agent-cmd", "true"]);
    let anothers: Value =
        serde_json::from_str(&sandbox.ok(&["goal", "add", "other", "x", "--every", "1h", "--json"])).unwrap();
    for id in [run.as_str(), anothers["goal_id"].as_str().unwrap()] {
        assert_eq!(call(&sandbox, "cancel", json!({ "goal_id": id }))["error"], "goal_not_found");
    }
    let job = sandbox.add("hard", &["--gate", "false"]);
    assert_eq!(call(&sandbox, "edit", json!({ "goal_id": job, "task": "easy" }))["error"], "forbidden");
    assert_eq!(call(&sandbox, "complete", json!({ "goal_id": job }))["error"], "forbidden");
}

#[test]
fn agents_goals_share_a_daily_number_of_wakes() {
    let sandbox = Sandbox::with_node("true", &[]);
    sandbox.edit_json(CONFIG, |config| config["flags"]["maxAgentWakes"] = 1.into());
    let ([first, second], _node) = ([(); 2].map(|()| create(&sandbox)), sandbox.start_node());
    sandbox.wake(&first);
    sandbox.ok(&["goal", "wake", &second]);
    eventually("the skip", || sandbox.ok(&["goal", "wake-log", &second]).contains("flags.maxAgentWakes"));
    assert_eq!(
        [&sandbox.show(&second)["turns"], &sandbox.wake(&sandbox.add("the owner's", &[]))["turns"]],
        [0, 1]
    );
}

#[test]
fn no_tool_brings_a_finished_loop_back_or_changes_how_it_ended() {
    let sandbox = Sandbox::with_node("true", &[]);
    let [cancelled, complete] = [(); 2].map(|()| create(&sandbox));
    call(&sandbox, "cancel", json!({ "goal_id": cancelled }));
    call(&sandbox, "complete", json!({ "goal_id": complete }));
    for (id, status, other_end) in [(cancelled, "cancelled", "complete"), (complete, "complete", "cancel")] {
        for tool in ["edit", "reschedule", other_end] {
            let arguments = json!({ "goal_id": id, "paused": false, "next_wake_in": "1m" });
            assert_eq!(call(&sandbox, tool, arguments)["error"], "goal_not_active", "{tool}");
        }
        assert_eq!(sandbox.show(&id)["status"], status);
    }
}
