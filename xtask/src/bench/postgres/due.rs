//! What finding the next due goal costs the database, among few goals and among many.

use std::fs;

use anyhow::{Result, ensure};

use super::{HOUR, NO_AGENT, numbers, server, team};
use crate::bench::measure::{interleave, median};
use crate::bench::report;
use crate::postgres::Server;
use crate::postgres::member::{PATIENCE, Running};
use crate::wait;

const SIZES: [usize; 2] = [100, 10_000];
const COPIED: &str =
    "site, project, node, team, portable, is_waking, revision, entries, writes, shown, extra";
/// Only the statement that is measured has these words.
const MARK: &str = "ORDER BY due_at";

pub fn run(rounds: usize) -> Result<()> {
    let nodes = SIZES.into_iter().map(resting_node).collect::<Result<Vec<_>>>()?;
    for tables in ["fresh", "analyzed"] {
        let costs = interleave(rounds, &nodes, |(server, _)| look(server))?;
        let [few, many] = [0, 1].map(|who| [0, 1].map(|what| median(&costs[who], |cost| cost[what])));
        for (goals, [time, pages]) in SIZES.iter().zip([few, many]) {
            report::figure(
                &format!("the next due of {goals} goals, {tables}"),
                format!("{time:.3} ms, {pages:.0} pages"),
            );
        }
        report::at_most(&format!("10,000 against 100, {tables}"), many[0] / few[0], 1.5, "times");
        check_plan(&nodes[1].0)?;
        nodes.iter().try_for_each(|(server, _)| server.sql("ANALYZE").map(drop))?;
    }
    Ok(())
}

fn resting_node(goals: usize) -> Result<(Server, Running)> {
    let server = server("autovacuum = off")?;
    let [member] = team(&format!("due-{goals}"), &server.url(""), NO_AGENT)?;
    member.import(1, HOUR)?;
    // Importing counts the goals anew for each, which would take most of this benchmark's time.
    server.sql(&format!(
        "INSERT INTO anet_goals (id, state, due_at, {COPIED})
         SELECT 'copy-' || n, replace(state, '\"' || id || '\"', '\"copy-' || n || '\"'), due_at + n, {COPIED}
         FROM anet_goals, generate_series(2, {goals}) n"
    ))?;
    Ok((server, member.start()?))
}

/// Nudges the node until it has looked 50 times, and gives the mean milliseconds and pages of a look.
fn look(server: &Server) -> Result<[f64; 2]> {
    let nudge = "DO $$ BEGIN FOR n IN 1..60 LOOP NOTIFY anet, 'bot'; COMMIT; PERFORM pg_sleep(0.005); END LOOP; END $$";
    let looks = |columns| format!("SELECT {columns} FROM pg_stat_statements WHERE query LIKE '%{MARK}%'");
    server.sql("SELECT pg_stat_statements_reset()")?;
    wait::within(PATIENCE, || {
        let [calls] = server.sql(nudge).and_then(|_| numbers(server, &looks("calls")))?;
        ensure!(calls >= 50.0, "the node has looked {calls} times");
        Ok(())
    })?;
    numbers(server, &looks("mean_exec_time, (shared_blks_hit + shared_blks_read)::float / calls"))
}

/// Has the server explain the node's own statement, which may have another plan than one typed in.
fn check_plan(server: &Server) -> Result<()> {
    let explain_from = |duration| {
        server.sql(&format!("ALTER SYSTEM SET auto_explain.log_min_duration = {duration}"))?;
        server.sql("SELECT pg_reload_conf()")
    };
    let before = fs::read_to_string(server.log())?.len();
    explain_from(0).and_then(|_| look(server)).and_then(|_| explain_from(-1))?;
    let log = fs::read_to_string(server.log())?;
    let plan = log[before..].split("plan:").find(|plan| plan.contains(MARK) && plan.contains("anet_goals"));
    let plan = plan.unwrap_or_default();
    let is_indexed =
        plan.contains("Index Scan using anet_goals_by_due") && !plan.contains("Seq Scan on anet_goals");
    ensure!(is_indexed, "the next due goal is not found by its index:\n{plan}");
    Ok(())
}
