//! Nodes that several machines share, on a scratch PostgreSQL.

mod agent;
mod commands;
mod faults;
mod outage;
mod secrets;
mod sharing;

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::node::NODE;
use crate::cargo::cargo;
use crate::postgres::Server;
use crate::postgres::member::{Member, PATIENCE};
use crate::wait;

pub const CASES: &[super::Case] = &[
    ("2000-wakes", faults::run),
    ("outage-short", outage::starts_nothing_and_carries_on),
    ("outage-long", outage::long_outage_stops_the_turn),
    ("frozen", outage::frozen_holder_stops_its_turn),
    ("commands", commands::goals_and_nodes),
    ("run", commands::run_and_resume),
    ("piped-chat", commands::chat),
    ("page", commands::dashboard),
    ("tools", commands::tools),
    ("migrate", commands::migrate),
    ("kept-context", sharing::kept_context_stays),
    ("checks", sharing::checks_are_each_machines),
    ("other-database", sharing::another_database_hides_no_goal),
    ("cap", sharing::cap_holds),
    ("edits", sharing::edits_at_once_both_hold),
    ("tls", secrets::tls),
    ("password", secrets::password),
];

const CUT_OFF: &str = "cut off";

/// The tests of `goal-store` that need a server.
pub fn store_tests() -> Result<()> {
    let server = Server::new("")?;
    let mut test = cargo("test --workspace --all-features --test store -- --ignored");
    let ended = test.env("ANET_TEST_SERVER", server.url("")).output()?;
    let output = String::from_utf8_lossy(&[ended.stderr, ended.stdout].concat()).into_owned();
    ensure!(ended.status.success(), "{output}");
    ensure!(
        output.lines().any(|line| line.contains("postgres::") && line.ends_with("ok")),
        "none ran:\n{output}"
    );
    Ok(())
}

/// A server, and the machines `a` and `b` of a node on it, whose URL has these options.
fn pair(options: &str) -> Result<(Server, [Member; 2])> {
    let server = Server::new("")?;
    let members = Member::team(["a", "b"], &server.url(options), agent::AGENT, &json!({}))?;
    Ok((server, members))
}

/// Adds a daily goal, and returns its id.
fn add(member: &Member, text: &str, flags: &[&str]) -> Result<String> {
    let record = member.json(&[&["goal", "add", NODE, text, "--every", "1d"], flags].concat())?;
    Ok(record["goal_id"].as_str().context("the goal has no id")?.into())
}

/// A goal's entries, each as `label: summary`.
fn history(member: &Member, goal: &str) -> Result<Vec<String>> {
    let log = member.json(&["goal", "wake-log", NODE, goal])?;
    let entries = log["entries"].as_array().context("there are no entries")?.iter();
    let parts =
        entries.map(|entry| ["status", "summary"].map(|part| entry[part].as_str().unwrap_or_default()));
    Ok(parts.map(|parts| parts.join(": ")).collect())
}

fn wait_for_entry(member: &Member, goal: &str, words: &str) -> Result<()> {
    wait::within(PATIENCE, || holds(&history(member, goal)?.join("\n"), words))
}

/// Waits until a turn after the first `entries` has been reported and checked.
fn wait_for_rest(member: &Member, goal: &str, entries: usize) -> Result<()> {
    wait::within(PATIENCE, || {
        holds(&history(member, goal)?[entries..].join("\n"), "report")?;
        let record = member.json(&["goal", "show", NODE, goal])?;
        ensure!(record["phase"] == "idle", "it is at work: {record}");
        Ok(())
    })
}

fn holds(text: &str, words: &str) -> Result<()> {
    ensure!(text.contains(words), "`{words}` is not in:\n{text}");
    Ok(())
}
