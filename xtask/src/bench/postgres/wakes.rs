//! How many wakes several processes finish, and what one costs the database.

use std::time::Duration;
use std::{fs, thread};

use anyhow::{Context, Result, ensure};

use super::{NO_AGENT, numbers, server, team};
use crate::bench::measure::{interleave, median};
use crate::bench::report;
use crate::bench::stand_in::now;
use crate::postgres::Server;
use crate::postgres::member::{Member, PATIENCE, Running};
use crate::{command, wait};

const WINDOW: Duration = Duration::from_secs(5);
/// More than five processes can finish in a window and the time around it.
const WAKES_A_ROUND: usize = 175;
const WAKES: usize = 200;
/// The kernel's unit of processor time.
const TICK: f64 = 0.01;

fn start(members: &[Member]) -> Result<Vec<Running>> {
    members.iter().map(Member::start).collect()
}

pub fn scaling(rounds: usize) -> Result<()> {
    let server = Server::new("")?;
    let members: [_; 4] = team("scaling", &server.url(""), "sleep 0.2; echo $$")?;
    members[0].import(rounds * WAKES_A_ROUND, 0)?;
    // Each writes its goals.json whole once, which is no part of a wake.
    members.iter().try_for_each(|member| member.run(&["goal", "list"]).map(drop))?;
    let rates = interleave(rounds, &[1, 4], |processes| {
        let (nodes, from) = (start(&members[..*processes])?, now() * 1000.0);
        thread::sleep(WINDOW);
        let to = now() * 1000.0;
        nodes.into_iter().try_for_each(Running::stop)?;
        let select = format!(
            "SELECT count(*) FROM anet_history WHERE label = 'report' AND at BETWEEN {from} AND {to}"
        );
        numbers(&server, &select).map(|[wakes]| wakes * 1000.0 / (to - from))
    })?;
    let [woken] = numbers(&server, "SELECT count(*) FROM anet_history WHERE label = 'wake'")?;
    ensure!(woken < (rounds * WAKES_A_ROUND) as f64, "the goals ran out");
    let [one, four] = [0, 1].map(|who| median(&rates[who], |rate| *rate));
    report::figure("an agent of 200 ms: one process", format!("{one:.1} wakes a second"));
    report::figure("an agent of 200 ms: four processes", format!("{four:.1} wakes a second"));
    report::at_least("four processes against one", four / one, 3.5, "times");
    Ok(())
}

/// All that four busy processes ask of the database, shared out among their wakes.
pub fn cost() -> Result<()> {
    let server = server("")?;
    let members: [_; 4] = team("cost", &server.url(""), NO_AGENT)?;
    members[0].import(WAKES, 0)?;
    members.iter().try_for_each(|member| member.run(&["goal", "list"]).map(drop))?;
    server.sql("SELECT pg_stat_statements_reset()")?;
    let before = processor_time(&server)?;
    let nodes = start(&members)?;
    // Asking the database would add to its work.
    wait::within(PATIENCE, || {
        let logs = nodes.iter().map(Running::log).collect::<Result<String>>()?;
        ensure!(logs.matches(" report: ").count() == WAKES, "the wakes are not over:\n{logs}");
        Ok(())
    })?;
    nodes.into_iter().try_for_each(Running::stop)?;
    let processor = (processor_time(&server)? - before) / WAKES as f64;

    let select = "SELECT sum(calls), sum(calls) FILTER (WHERE query ~ 'pg_notify'),
        sum(total_exec_time) / 1000 FROM pg_stat_statements WHERE query ~ 'anet_'";
    let [statements, notifying, time] = numbers(&server, select)?.map(|sum| sum / WAKES as f64);
    let [span] = numbers(&server, "SELECT (max(at) - min(at)) / 1000.0 FROM anet_history")?;
    report::figure(
        "one wake: statements",
        format!("{statements:.1}, of which {notifying:.1} write and notify"),
    );
    report::time("one wake: running them", time);
    report::time("one wake: the database's processor time", processor);
    let rate = |label, rate: f64| report::figure(label, format!("{rate:.0} wakes a second"));
    rate("an instant agent: four processes", WAKES as f64 / span);
    rate("ceiling for each core of the database, worked out", 1.0 / processor);
    rate("ceiling for its commits, worked out", commits_a_second(&server)? / notifying);
    Ok(())
}

/// The seconds that the server has spent on connections, once those that are open have closed.
fn processor_time(server: &Server) -> Result<f64> {
    thread::sleep(Duration::from_millis(300));
    let stat = fs::read_to_string(format!("/proc/{}/stat", server.pid().context("the server is stopped")?))?;
    // The user and system time of its children that have ended.
    Ok(stat.split(' ').skip(15).take(2).map(str::parse::<f64>).sum::<Result<f64, _>>()? * TICK)
}

/// Commits that notify, as a wake's do, are flushed one at a time, however many cores there are.
fn commits_a_second(server: &Server) -> Result<f64> {
    let script = crate::stage::home("commit.sql");
    fs::write(
        &script,
        "UPDATE anet_goals SET revision = revision + 1 WHERE key = :client_id + 1 RETURNING pg_notify('anet', '')",
    )?;
    let options = "--no-vacuum --client 8 --time 3 --protocol prepared --file";
    let output = command::output(server.client("pgbench").args(options.split(' ')).arg(script))?;
    let rate = output.lines().find_map(|line| line.strip_prefix("tps = ")?.split(' ').next()?.parse().ok());
    rate.with_context(|| format!("pgbench gave no rate:\n{output}"))
}
