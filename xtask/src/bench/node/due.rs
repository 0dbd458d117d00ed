//! How late a node that is not busy starts its agent.

use anyhow::{Result, ensure};

use super::{Node, SETTLE, record};
use crate::bench::measure::percentile;
use crate::bench::report;
use crate::bench::stand_in::{AGENT, now, stamps};

const WAKES_A_ROUND: usize = 40;

pub fn run(rounds: usize) -> Result<()> {
    let (node, count) = (Node::create("project", AGENT)?, rounds * WAKES_A_ROUND);
    // Whole seconds, because the file's times are no finer than milliseconds.
    let first = (now() + 2.0 + count as f64 / 100.0).ceil();
    let due: Vec<f64> = (0..count).map(|number| first + number as f64 * SETTLE.as_secs_f64()).collect();
    node.import(&Vec::from_iter(due.iter().enumerate().map(|(number, due)| record(number, *due))))?;
    let running = node.start()?;
    ensure!(now() < first, "the first goal was due before the node was ready");
    (0..count).try_for_each(|number| running.reported(number).map(drop))?;

    let stamps = stamps()?;
    ensure!(stamps.len() == count, "{count} goals woke {} times", stamps.len());
    let late: Vec<f64> = stamps.iter().zip(&due).map(|(started, due)| started - due).collect();
    ensure!(late.iter().all(|late| *late >= 0.0), "a wake came early");
    report::time(&format!("due time to the agent's start: median of {count}"), percentile(&late, 50));
    report::time("due time to the agent's start: worst", percentile(&late, 100));
    report::at_most("due time to the agent's start: p99", percentile(&late, 99) * 1000.0, 20.0, "ms");
    Ok(())
}
