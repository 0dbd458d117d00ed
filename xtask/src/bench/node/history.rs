//! Whether a wake costs more once a goal has a long history.

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::{HOUR, Node, Running, id, instant, record};
use crate::bench::measure::{interleave, median};
use crate::bench::report;
use crate::bench::stand_in::{AGENT, now, stamps};
use crate::command;

const EARLIER: [usize; 2] = [0, 100_000];
const WAKES_A_ROUND: usize = 20;

/// Seconds until a wake's report is stored.
struct Wake {
    from_command: f64,
    from_reply: f64,
}

pub fn run(rounds: usize) -> Result<()> {
    let nodes = EARLIER.into_iter().map(with_history).collect::<Result<Vec<_>>>()?;
    let wakes = interleave(rounds * WAKES_A_ROUND, &nodes, |(node, running)| {
        let start = now();
        command::output(&mut node.anet(&["goal", "wake", &id(0)]))?;
        let stored = running.reported(0)?;
        let replied = stamps()?.pop().context("the agent did not run")?;
        Ok(Wake { from_command: stored - start, from_reply: stored - replied })
    })?;
    let recording = [0, 1].map(|node| median(&wakes[node], |wake| wake.from_reply));
    let whole = [0, 1].map(|node| median(&wakes[node], |wake| wake.from_command));
    for (what, [first, later]) in [("recording a wake", recording), ("a whole wake", whole)] {
        report::time(&format!("{what}: with no history"), first);
        report::time(&format!("{what}: after 100,000"), later);
        report::at_most(&format!("{what}: after 100,000, beside none"), later / first, 1.1, "times");
    }
    Ok(())
}

/// The earlier wakes are imported, since so many real ones would take a quarter of an hour.
fn with_history(wakes: usize) -> Result<(Node, Running)> {
    let node = Node::create(&format!("project-{wakes}"), AGENT)?;
    let entry = |number: usize| {
        let at = instant(now() - (wakes - number) as f64 * HOUR);
        json!({"ts": at, "status": "report", "summary": format!("step {number}")})
    };
    let mut goal = record(0, now() + HOUR);
    goal["progress_log"] = (0..wakes).map(entry).collect();
    node.import(&[goal])?;
    let log = command::output(&mut node.anet(&["goal", "wake-log", &id(0), "--tail", "1", "--json"]))?;
    let kept = serde_json::from_str::<Value>(&log)?["total"].as_u64();
    ensure!(kept >= Some(wakes as u64), "{kept:?} of {wakes} entries are kept");
    let running = node.start()?;
    Ok((node, running))
}
