//! The six tools, used by a client that is not ours: the MCP Inspector, on the official TypeScript SDK.

use std::process::Command;

use anyhow::{Context, Result, ensure};
use goal_core::Timestamp;
use serde_json::{Value, json};

use super::node::{self, NODE, Service};
use crate::agents::INSPECTOR;
use crate::stage::home;
use crate::{command, scratch, seal};

pub const CASES: &[super::Case] = &[("stdio", over_stdio), ("http", over_http)];

fn over_stdio() -> Result<()> {
    create_node()?;
    use_every_tool(&Client { server: &["anet", "mcp", NODE] })?;
    seal::ensure_empty()
}

fn over_http() -> Result<()> {
    create_node()?;
    let mut service = Service::start(in_project("anet").args(["mcp", NODE, "--http"]))?;
    let (url, token) = (service.after("LOOPS_MCP_URL=")?, service.after("LOOPS_MCP_TOKEN=")?);
    use_every_tool(&Client { server: &[&url, "--header", &format!("Authorization: Bearer {token}")] })?;
    service.stop()?;
    seal::ensure_empty()
}

fn use_every_tool(client: &Client) -> Result<()> {
    // `--strict` fails on a schema that some models' APIs would refuse.
    let listed = client.ask(&["tools/list", "--strict"], 0)?;
    let tools = listed["tools"].as_array().into_iter().flatten();
    let names = Vec::from_iter(tools.filter_map(|tool| tool["name"].as_str())).join(" ");
    ensure!(
        names
            == "list_my_loops create_my_loop edit_my_loop reschedule_my_loop complete_my_loop cancel_my_loop",
        "the tools are {names}"
    );

    let create = |task| client.call("create_my_loop", json!({"task": task, "interval": "1d"}));
    let (first, second) = (create("look")?["goal_id"].take(), create("listen")?["goal_id"].take());
    ensure!(stored("look")?["goal_id"] == first, "the store has another id than {first}");

    let schedule = json!({"type": "weekday", "days": ["mon"], "time": "09:00", "timezone": "Asia/Tokyo"});
    let edited =
        client.call("edit_my_loop", json!({"goal_id": first, "task": "stare", "schedule": schedule}))?;
    ensure!(edited["cadence"] == schedule && stored("stare")?["schedule"] == schedule, "the edit was lost");

    let moved = client.call("reschedule_my_loop", json!({"goal_id": second, "next_wake_in": "2h"}))?;
    let record = stored("listen")?;
    let time = |time: &Value| serde_json::from_value::<Timestamp>(time.clone());
    let minutes = (time(&record["next_wake_at"])? - time(&record["created_at"])?).num_minutes();
    ensure!((120..125).contains(&minutes), "the wake is {minutes} minutes after the loop was made");
    ensure!(moved["next_wake_at"] == record["next_wake_at"], "the store has another time: {record}");

    let ends = [
        ("complete_my_loop", &first, "stare", "complete"),
        ("cancel_my_loop", &second, "listen", "cancelled"),
    ];
    for (tool, id, task, status) in ends {
        let ended = client.call(tool, json!({"goal_id": id}))?;
        ensure!(ended["status"] == status && stored(task)?["status"] == status, "`{task}` is not {status}");
    }
    let listed = client.call("list_my_loops", json!({}))?;
    let goals = listed["goals"].as_array().context("no goals were listed")?;
    let is_listed = |id: &Value, status: &str| {
        goals.iter().any(|goal| goal["goal_id"] == *id && goal["status"] == status)
    };
    ensure!(
        listed["total"] == 2 && ends.into_iter().all(|(_, id, _, status)| is_listed(id, status)),
        "the list is not those two loops"
    );

    let refused = client.answer("cancel_my_loop", json!({"goal_id": first}), TOOL_ERROR)?;
    ensure!(refused["error"] == "goal_not_active", "a finished loop was not refused as such");
    Ok(())
}

/// The Inspector's exit code for a result that is marked as an error.
const TOOL_ERROR: i32 = 5;

struct Client<'a> {
    /// The Inspector's arguments that say how to reach the server.
    server: &'a [&'a str],
}

impl Client<'_> {
    /// The `data` of a call that must succeed.
    fn call(&self, tool: &str, arguments: Value) -> Result<Value> {
        let mut answer = self.answer(tool, arguments, 0)?;
        ensure!(answer["ok"] == true, "{tool} failed");
        Ok(answer["data"].take())
    }

    fn answer(&self, tool: &str, arguments: Value, exit: i32) -> Result<Value> {
        let request = ["tools/call", "--tool-name", tool, "--tool-args-json", &arguments.to_string()];
        let result = self.ask(&request, exit)?;
        let text = result["content"][0]["text"].as_str().context("the result has no text")?;
        println!("{text}");
        Ok(serde_json::from_str(text)?)
    }

    fn ask(&self, request: &[&str], exit: i32) -> Result<Value> {
        println!("$ {}", request.join(" "));
        let mut inspector = in_project(INSPECTOR.command);
        let ended = inspector.arg("--cli").args(self.server).arg("--method").args(request).output()?;
        let (output, errors) =
            (String::from_utf8_lossy(&ended.stdout), String::from_utf8_lossy(&ended.stderr));
        ensure!(
            ended.status.code() == Some(exit),
            "expected exit {exit}, got {}\n{output}{errors}",
            ended.status
        );
        serde_json::from_str(&output).with_context(|| format!("not JSON: {output}"))
    }
}

fn create_node() -> Result<()> {
    seal::ensure_inside()?;
    scratch::repository(&home("project"), [("notes.txt", "")])?;
    command::run(in_project("anet").args(["node", "create", NODE, "--agent-cmd", "true"]))
}

fn stored(task: &str) -> Result<Value> {
    node::goal(in_project("anet"), task)
}

fn in_project(program: &str) -> Command {
    let mut command = Command::new(program);
    command.current_dir(home("project"));
    command
}
