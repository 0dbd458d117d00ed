//! anet's own work in a large repository with protected tests, beside `git status`.

use std::process::Command;
use std::thread;
use std::time::Duration;

use anyhow::Result;

use super::measure::{self, OUT_OF_TURNS, interleave, median};
use super::report;
use super::stand_in::{AGENT, FAILING_GATE, Turns, anet_run, time_turns};
use crate::stage::home;
use crate::{command, scratch};

const FILES: usize = 50_000;
/// One file in this many is a protected test.
const TEST_EVERY: usize = 10;
const TURNS: usize = 12;
/// The gate that repeats itself makes anet read the whole workspace, to tell progress from a stall.
const GATES: [(&str, Option<&str>); 3] = [
    ("no gate", None),
    ("a gate that fails differently", Some(FAILING_GATE)),
    ("a gate that fails the same way", Some("echo 1 check fails; exit 1")),
];

pub fn run(rounds: usize) -> Result<()> {
    let project = home("project");
    scratch::repository(&project, (0..FILES).map(file))?;
    let git_status = || measure::cost(command::words("git status --porcelain").current_dir(&project), &[0]);
    // git reads again each file that is as new as its index, until it has written a later index.
    thread::sleep(Duration::from_secs(2));
    git_status()?;

    let agent = format!("{AGENT}; echo \"// $$\" >> src/0/1.rs");
    let results = interleave(rounds, &GATES, |(_, gate)| {
        let mut anet = anet_run(&project, &agent, TURNS)?;
        anet.args(["--protect", "tests/**"]).args(gate.iter().flat_map(|gate| ["--gate", gate]));
        let turns = time_turns(&mut anet, TURNS, &[OUT_OF_TURNS])?;
        let others = format!("{agent}; {}", gate.map_or("true".into(), |gate| format!("sh -c '{gate}'")));
        let others = measure::cost(Command::new("sh").args(["-c", &others]).current_dir(&project), &[0, 1])?;
        command::output(command::words("git restore src/0/1.rs").current_dir(&project))?;
        Ok(Round { own: turns.gap() - others.seconds, git_status: git_status()?.seconds, turns })
    })?;

    let all: Vec<&Round> = results.iter().flatten().collect();
    let git_status = median(&all, |round| round.git_status);
    report::time("git status", git_status);
    report::time("launch to first turn, with the baseline", median(&all, |round| round.turns.to_first));
    report::memory("peak memory", median(&all, |round| round.turns.cost.peak_mebibytes));
    for ((name, _), rounds) in GATES.iter().zip(&results) {
        let own = median(rounds, |round| round.own);
        report::time(&format!("own work a turn, {name}"), own);
        report::at_most("  beside git status", own / git_status, 1.3, "times");
    }
    Ok(())
}

struct Round {
    turns: Turns,
    /// The gap between turns, less the agent and the gate.
    own: f64,
    git_status: f64,
}

fn file(number: usize) -> (String, String) {
    let top = if number.is_multiple_of(TEST_EVERY) { "tests" } else { "src" };
    let text = (0..20).map(|line| format!("pub fn item_{number}_{line}() -> usize {{ {line} }}\n")).collect();
    (format!("{top}/{}/{number}.rs", number / 100), text)
}
