//! Each job at a usual size and at ten times that. Processor time, which other work on the machine
//! hardly moves, and memory may grow no faster than the job.

use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::Trial;
use super::rig::{self, Rig, children_ticks, record};
use crate::bench::measure::{self, OUT_OF_TURNS};
use crate::scratch;

/// Caches and the kernel's coarse count of time need some room. A square law would give 100.
const MOST_TIME: f64 = 20.0;
/// In ticks of 10 ms. Less than this is mostly rounding.
const LEAST_TICKS: f64 = 4.0;
const IN_STEP: f64 = 10.0;
const FLAT: f64 = 1.5;

/// A name, the usual size in the short and the long form, how memory may grow, and the command for a size.
type Job = (&'static str, [usize; 2], f64, fn(&Rig, usize) -> Result<Command>);

const JOBS: &[Job] = &[
    ("turns", [10, 100], FLAT, turns),
    ("goals imported", [100, 1000], IN_STEP, import),
    ("goals listed", [100, 1000], IN_STEP, list),
    ("history entries", [1000, 10_000], IN_STEP, history),
    ("project files", [200, 5000], IN_STEP, files),
    ("MiB from the agent", [2, 100], FLAT, |rig, size| Ok(one_turn(rig, &flood(size), "false"))),
    ("MiB from a gate", [1, 100], FLAT, |rig, size| Ok(one_turn(rig, "echo ok", &(flood(size) + "; false")))),
];

pub fn run(trial: &mut Trial) -> Result<String> {
    let (mut lines, mut is_sound) = (String::from("at ten times the size:"), true);
    for (number, (name, [short, long], most_memory, job)) in JOBS.iter().enumerate() {
        let cost = |size: usize| -> Result<(f64, f64)> {
            let mut command = job(&Rig::new(&format!("project-{number}-{size}"), "true")?, size)?;
            let before = children_ticks()?;
            let cost = measure::cost(&mut command, &[0, OUT_OF_TURNS]).context(*name)?;
            Ok((children_ticks()? - before, cost.peak_mebibytes))
        };
        let usual = trial.size(*short, *long);
        let (small, large) = (cost(usual)?, cost(usual * 10)?);
        // A command that ends at once may be gone before its memory is read.
        let (time, memory) = (large.0 / small.0.max(LEAST_TICKS), large.1 / small.1.max(8.0));
        let is_met = time <= MOST_TIME && memory <= *most_memory;
        is_sound &= is_met;
        let verdict = if is_met { "" } else { ", which is too much" };
        lines += &format!(
            "\n       {:>7} {name}: {time:.1} times the time, {memory:.1} times the memory{verdict}",
            usual * 10
        );
    }
    ensure!(is_sound, lines);
    Ok(lines)
}

fn one_turn(rig: &Rig, agent: &str, gate: &str) -> Command {
    rig.anet(&["run", "work", "--max", "1", "--agent-cmd", agent, "--gate", gate])
}

fn flood(mebibytes: usize) -> String {
    format!("yes 'test ledger::rounds_half_to_even ... ok' | head -c {mebibytes}M")
}

fn turns(rig: &Rig, count: usize) -> Result<Command> {
    let agent = format!("echo step $$; [ $ANET_TURN -lt {count} ] || echo GOAL_COMPLETE");
    Ok(rig.anet(&["run", "work", "--agent-cmd", &agent]))
}

fn import(rig: &Rig, count: usize) -> Result<Command> {
    let file = rig::file_of((0..count).map(|number| record(&format!("{number:08}"), "active")))?;
    Ok(rig.anet(&["goal", "import", "bot", &file]))
}

fn list(rig: &Rig, count: usize) -> Result<Command> {
    crate::command::output(&mut import(rig, count)?)?;
    Ok(rig.anet(&["goal", "list"]))
}

fn history(rig: &Rig, count: usize) -> Result<Command> {
    let mut goal = record("old", "paused");
    goal["progress_log"] =
        (0..count).map(|step| json!({"status": "report", "summary": format!("step {step}")})).collect();
    rig.import([goal])?;
    Ok(rig.anet(&["goal", "wake-log", "old"]))
}

/// A turn that changes every one of them.
fn files(rig: &Rig, count: usize) -> Result<Command> {
    let file = |number: usize| (format!("src/{}/{number}.txt", number / 50), format!("file {number}\n"));
    scratch::repository(&rig.project, (0..count).map(file))?;
    Ok(one_turn(rig, r#"for file in src/*/*; do echo more >> "$file"; done"#, "false"))
}
