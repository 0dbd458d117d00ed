//! The commands and the other ways in, from two machines.

use std::fs::{self, File};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::agent::{AGENT, places, script};
use super::{NODE, add, history, holds, pair, wait_for_entry};
use crate::e2e::node::{self, Service};
use crate::postgres::Server;
use crate::postgres::member::{Member, PATIENCE, id};
use crate::wait;

pub fn goals_and_nodes() -> Result<()> {
    let (_server, [a, b]) = pair("")?;
    let goal = add(&a, "sweep", &[])?;
    let shows = |member: &Member, field: &str, value: Value| {
        let record = member.json(&["goal", "show", NODE, &goal[..6]])?;
        ensure!(record[field] == value, "on {}, {field} is not {value}: {record}", member.name);
        Ok(())
    };
    shows(&b, "folder", json!(b.project))?;
    b.run(&["goal", "edit", NODE, &goal, "--text", "mop", "--interval", "2h"])?;
    shows(&a, "interval_ms", json!(7_200_000))?;
    for (command, status) in [("pause", "paused"), ("resume", "active")] {
        a.run(&["goal", command, NODE, &goal])?;
        shows(&b, "status", json!(status))?;
    }
    for scope in [&[][..], &[NODE], &["--all"], &["--everywhere"]] {
        holds(&b.run(&[&["goal", "list"], scope].concat())?, "mop")?;
    }

    b.run(&["node", "start", NODE, "--detach"])?;
    holds(&a.run(&["node", "list"])?, "running elsewhere")?;
    holds(&a.run(&["info", NODE])?, "1 of 2 members running")?;
    a.run(&["goal", "wake", NODE, &goal])?;
    wait_for_entry(&a, &goal, "turn 1 on b")?;
    holds(&a.run(&["goal", "show", NODE, &goal])?, "turn 1 on b")?;
    holds(&a.run(&["goal", "show", NODE, &goal, "--markdown"])?, "1 turn")?;
    holds(&b.run(&["node", "send", NODE, "hello"])?, "on b")?;
    b.run(&["node", "loop", NODE, "dust", "--every", "1h"])?;
    node::goal(a.anet(&[]), "dust")?;

    // Each machine's file shows the other's changes, and takes edits for both.
    a.import(1, 3600)?;
    let file = |member: &Member| member.project.join(".anet/nodes").join(NODE).join("goals.json");
    wait::within(PATIENCE, || holds(&fs::read_to_string(file(&b))?, &id(0)))?;
    fs::write(file(&a), fs::read_to_string(file(&a))?.replace(r#""text": "mop""#, r#""text": "scrub""#))?;
    a.run(&["goal", "cancel", NODE, &id(0)])?;
    shows(&b, "text", json!("scrub"))?;
    ensure!(node::goal(b.anet(&[]), "look")?["status"] == "cancelled", "the goal was not cancelled");

    b.run(&["node", "delete", NODE, "--force"])?;
    holds(&a.run(&["info", NODE])?, "0 of 1 member running")?;
    shows(&a, "archived", Value::Null)?;
    a.run(&["node", "delete", NODE])?;
    let left = a.json(&["goal", "list", "--all"])?;
    ensure!(left[0]["archived"] == true, "the last member did not keep the goals: {left}");
    holds(&b.run(&["node", "create", NODE, "--agent-cmd", "true"])?, "is made, in postgres://")
}

pub fn run_and_resume() -> Result<()> {
    let (_server, [a, b]) = pair("")?;
    let flags = ["--node", NODE, "--gate", "test -e done", "--judge", "off", "--max", "1"];
    let (is_met, output, _) = a.attempt(&mut a.anet(&[&["run", "finish"], &flags[..]].concat()))?;
    ensure!(!is_met, "the gate did not hold the run back: {output}");
    let record = node::goal(b.anet(&[]), "finish")?;
    let goal = record["goal_id"].as_str().context("the run has no id")?;
    b.refuse(&["run", "--resume", goal, "--max", "3"], "another machine")?;
    script(&a, "touch done; echo '<goal-complete />'; exit")?;
    a.run(&["run", "--resume", "--max", "3"])?;
    ensure!(node::goal(b.anet(&[]), "finish")?["status"] == "complete", "the run is not complete");
    ensure!(places(goal) == ["a", "a"], "its turns were on {:?}", places(goal));
    Ok(())
}

pub fn chat() -> Result<()> {
    let (_server, [a, b]) = pair("")?;
    let lines = a.home.join("lines");
    fs::write(&lines, "hello\n/schedule 1h water the plants\n")?;
    let (succeeded, output, errors) = a.attempt(a.anet(&["chat", NODE]).stdin(File::open(lines)?))?;
    ensure!(succeeded, "the chat failed:\n{output}{errors}");
    holds(&output, "on a")?;
    node::goal(b.anet(&[]), "water the plants").map(drop)
}

pub fn dashboard() -> Result<()> {
    let (_server, [a, b]) = pair("")?;
    let mut service = Service::start(&mut b.anet(&["dashboard"]))?;
    let address = service.after("http://")?;
    let (host, token) = address.split_once("/?").context("the address has no token")?;
    let page = |path: &str| -> Result<String> {
        Ok(ureq::get(format!("http://{host}/{path}{token}")).call()?.body_mut().read_to_string()?)
    };
    let goal = add(&a, "sweep the yard", &[])?;
    holds(&page("?")?, "sweep the yard")?;
    a.run(&["goal", "edit", NODE, &goal, "--text", "mop the hall"])?;
    holds(&page("?")?, "mop the hall")?;
    holds(&page(&format!("goal?id={goal}&"))?, "mop the hall")?;
    service.stop()
}

/// A turn has no password, so both of its ways to the tools lead through its node.
pub fn tools() -> Result<()> {
    let (_server, [a, b]) = pair("")?;
    let create = |task: &str| {
        let call = json!({"name": "create_my_loop", "arguments": {"task": task, "interval": "1d"}});
        json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}).to_string()
    };
    let commands = format!(
        r#"echo '{}' | anet mcp --relay "$(find "$HOME/.anet" -type s)" -- {NODE} > "$HOME/relayed"
        anet goal list 2> "$HOME/refused"
        echo "$LOOPS_MCP_URL $LOOPS_MCP_TOKEN" > "$HOME/http""#,
        create("relayed")
    );
    script(&a, &commands)?;
    a.import(1, 0)?;
    let running = a.start()?;
    wait_for_entry(&a, &id(0), "report")?;
    let left = |name| fs::read_to_string(a.home.join(name));
    node::goal(b.anet(&[]), "relayed").context(left("relayed")?)?;
    holds(&left("refused")?, "which a turn may not reach")?;

    let http = left("http")?;
    let (url, token) = http.trim().split_once(' ').context("the turn was not told of the tools")?;
    let request = ureq::post(url).header("authorization", format!("Bearer {token}"));
    let request = request.header("accept", "application/json, text/event-stream");
    request.content_type("application/json").send(create("posted"))?;
    let posted = node::goal(b.anet(&[]), "posted")?;

    // The wake of an agent's goal is counted under the team's lock.
    script(&a, "")?;
    let posted = posted["goal_id"].as_str().context("the loop has no id")?;
    b.run(&["goal", "wake", NODE, posted])?;
    wait_for_entry(&b, posted, "report")?;
    running.stop()
}

pub fn migrate() -> Result<()> {
    let server = Server::new("")?;
    let [local] = Member::team(["a"], "", AGENT, &json!({}))?;
    // A node that was deleted leaves an archived goal behind.
    add(&local, "put away", &[])?;
    local.run(&["node", "delete", NODE])?;
    local.run(&["node", "create", NODE, "--agent-cmd", AGENT])?;
    local.import(2, 0)?;
    let running = local.start()?;
    wait_for_entry(&local, &id(1), "report")?;
    local.run(&["goal", "cancel", NODE, &id(1)])?;
    let a = Member { url: server.url(""), ..local.clone() };
    a.refuse(&["node", "migrate", NODE], "is running")?;
    running.stop()?;

    let everything = |member: &Member| -> Result<_> {
        let mut goals = member.json(&["goal", "list", NODE, "--all"])?;
        goals.as_array_mut().into_iter().flatten().for_each(|goal| goal["revision"] = Value::Null);
        Ok((goals, history(member, &id(0))?, history(member, &id(1))?))
    };
    let before = everything(&local)?;
    holds(&a.attempt(&mut a.anet(&["goal", "list"]))?.2, "anet node migrate")?;
    // The first try is cut short between copying the archived goal and putting it away.
    server.sql("ALTER TABLE anet_goals ADD CONSTRAINT cut CHECK (NOT archived)")?;
    a.refuse(&["node", "migrate", NODE], "cut")?;
    server.sql("ALTER TABLE anet_goals DROP CONSTRAINT cut")?;
    for moved in ["2 goals moved", "0 goals moved"] {
        holds(&a.run(&["node", "migrate", NODE])?, moved)?;
        let after = everything(&a)?;
        ensure!(after == before, "the goals were\n{before:?}\nand are\n{after:?}");
    }
    let file = a.project.join(".anet/nodes").join(NODE).join("goals.json");
    fs::write(&file, fs::read_to_string(&file)?.replacen(r#""text": "look""#, r#""text": "stare""#, 1))?;
    a.run(&["node", "migrate", NODE])?;
    node::goal(a.anet(&[]), "stare")?;
    local.refuse(&["goal", "list", NODE], "keeps its goals in postgres://")?;

    let b = Member::new("b", &a.url)?;
    holds(&b.run(&["node", "create", NODE])?, "joins")?;
    let running = b.start()?;
    a.run(&["goal", "wake", NODE, &id(0)])?;
    wait_for_entry(&a, &id(0), "turn 2 on b")?;
    running.stop()
}
