//! What a node costs while nothing is due.

use std::time::Duration;
use std::{fs, thread};

use anyhow::{Context, Result};

use super::{Node, SETTLE, id, resting};
use crate::bench::stand_in::AGENT;
use crate::bench::{measure, report};
use crate::command;

const GOALS: usize = 20;
/// Longer than a node's longest sleep, so that its look at the clock is counted.
const WATCH: Duration = Duration::from_secs(25);

pub fn run(_rounds: usize) -> Result<()> {
    let node = Node::create("project", AGENT)?;
    node.import(&resting(GOALS))?;
    let running = node.start()?;
    let pid = running.child.id();
    let resident =
        |field| measure::status(pid, field).map(|kibibytes| kibibytes / 1024.0).context("the node ended");

    let before = switches(pid)?;
    thread::sleep(WATCH);
    let switches = switches(pid)? - before;
    report::figure(&format!("context switches in {WATCH:?}"), switches);
    report::at_most("context switches", switches / WATCH.as_secs_f64(), 1.0, "a second");
    report::at_most("resident memory", resident("VmRSS:")?, 10.0, "MiB");
    report::memory("of that, not mapped from files", resident("RssAnon:")?);

    command::output(&mut node.anet(&["goal", "wake", &id(0)]))?;
    running.reported(0)?;
    thread::sleep(SETTLE);
    report::at_most("resident memory after a wake", resident("VmRSS:")?, 10.0, "MiB");
    Ok(())
}

/// How often the process's live threads have left a processor.
fn switches(pid: u32) -> Result<f64> {
    let mut total = 0.0;
    for thread in fs::read_dir(format!("/proc/{pid}/task"))? {
        let thread = thread?.file_name().to_string_lossy().parse()?;
        for field in ["voluntary_ctxt_switches:", "nonvoluntary_ctxt_switches:"] {
            total += measure::status(thread, field).context("a thread ended")?;
        }
    }
    Ok(total)
}
