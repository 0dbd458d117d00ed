//! A node on PostgreSQL. The server is on loopback, with Debian's settings, so every commit is flushed.

mod due;
mod wakes;

use anyhow::{Context, Result};
use serde_json::json;

use super::measure::{self, interleave, median};
use super::report;
use crate::e2e::node::NODE;
use crate::postgres::Server;
use crate::postgres::member::Member;

const NO_AGENT: &str = "echo $$";
const HOUR: i64 = 3600;

pub fn run(rounds: usize) -> Result<()> {
    wakes::scaling(rounds)?;
    wakes::cost()?;
    due::run(rounds)?;
    commands(rounds)
}

/// A server that keeps figures of its statements, with these further settings.
fn server(settings: &str) -> Result<Server> {
    let server =
        Server::new(&format!("shared_preload_libraries = 'pg_stat_statements,auto_explain'\n{settings}"))?;
    server.sql("CREATE EXTENSION pg_stat_statements").map(|_| server)
}

/// The one row of an answer.
fn numbers<const N: usize>(server: &Server, select: &str) -> Result<[f64; N]> {
    let row = server.sql(select)?;
    let numbers = row.split('|').map(str::parse).collect::<Result<Vec<f64>, _>>().ok();
    numbers.and_then(|numbers| numbers.try_into().ok()).with_context(|| format!("`{select}` gave `{row}`"))
}

/// Machines that have joined one node, which may have any number of goals.
fn team<const N: usize>(name: &str, url: &str, agent: &str) -> Result<[Member; N]> {
    let names: [String; N] = std::array::from_fn(|number| format!("{name}-{number}"));
    Member::team(names.each_ref().map(String::as_str), url, agent, &json!({"maxGoals": 10_000}))
}

fn commands(rounds: usize) -> Result<()> {
    let server = Server::new("")?;
    let ([local], [shared]) = (team("sqlite", "", NO_AGENT)?, team("postgres", &server.url(""), NO_AGENT)?);
    let members = [local, shared];
    members.iter().try_for_each(|member| member.import(100, HOUR))?;
    for line in [&["goal", "list"][..], &["goal", "add", NODE, "look", "--every", "1h"]] {
        let costs = interleave(rounds, &members, |member| measure::cost(&mut member.anet(line), &[0]))?;
        for (store, costs) in ["SQLite", "PostgreSQL"].iter().zip(&costs) {
            report::time(
                &format!("100 goals: anet goal {} on {store}", line[1]),
                median(costs, |cost| cost.seconds),
            );
        }
    }
    Ok(())
}
