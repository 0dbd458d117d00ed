//! What a turn costs when the agent costs nothing, beside a bash loop.

use std::path::Path;
use std::process::Command;

use anyhow::Result;

use super::measure::{OUT_OF_TURNS, interleave, median};
use super::report;
use super::stand_in::{AGENT, Turns, anet_run, small_project, time_turns};
use crate::stage::home;
use crate::{command, scratch, seal};

const TURNS: usize = 1025;
/// One gap is mostly noise, so turns 10 and 1,000 each stand for this many that follow them.
const WINDOW: usize = 25;
const BASH_LOOP: &str = r#"while ((turn++ < $1)); do sh -c "$2" < README.md; done"#;
/// Without an event from its agent, ralph waits a quarter of a second for a late one.
const RALPH_EVENT: &str = r#"read -r events < .ralph/current-events; echo "{\"topic\":\"work.step\",\"payload\":\"$$\",\"ts\":\"2027-01-01T00:00:00Z\"}" >> "$events""#;

type Runner = (&'static str, fn(&Path) -> Result<Turns>);

pub fn run(rounds: usize) -> Result<()> {
    let mut runners: Vec<Runner> = vec![("anet", anet), ("bash loop", bash)];
    if seal::has_program("ralph") {
        runners.push(("ralph", ralph));
    }
    let mut projects = (0..).map(|number| small_project(&format!("project-{number}")));
    let results = interleave(rounds, &runners, |(_, runner)| runner(&projects.next().expect("endless")?))?;
    for ((name, _), runs) in runners.iter().zip(&results) {
        report::time(&format!("{name}: gap between turns"), median(runs, Turns::gap));
        report::time(&format!("{name}: launch to first turn"), median(runs, |run| run.to_first));
        report::memory(&format!("{name}: peak memory"), median(runs, |run| run.cost.peak_mebibytes));
    }

    let (anet, bash) = (&results[0], &results[1]);
    let gap_at = |turn: usize| median(anet, |run| median(&run.gaps[turn - 1..][..WINDOW], |gap| *gap));
    report::time("anet: gap at turn 10", gap_at(10));
    report::time("anet: gap at turn 1,000", gap_at(1000));
    report::at_most("gap, beside bash's", median(anet, Turns::gap) / median(bash, Turns::gap), 2.5, "times");
    report::at_most("peak memory", median(anet, |run| run.cost.peak_mebibytes), 10.0, "MiB");
    report::at_most("turn 1,000, beside turn 10", gap_at(1000) / gap_at(10), 1.1, "times");
    Ok(())
}

fn anet(project: &Path) -> Result<Turns> {
    time_turns(&mut anet_run(project, AGENT, TURNS)?, TURNS, &[OUT_OF_TURNS])
}

fn bash(project: &Path) -> Result<Turns> {
    let mut bash = Command::new("bash");
    time_turns(
        bash.args(["-c", BASH_LOOP, "loop", &TURNS.to_string(), AGENT]).current_dir(project),
        TURNS,
        &[0],
    )
}

fn ralph(project: &Path) -> Result<Turns> {
    let agent = serde_json::json!(["-c", format!("{AGENT}; {RALPH_EVENT}")]);
    let settings = format!("cli:\n  backend: custom\n  command: sh\n  args: {agent}\n  prompt_mode: stdin\n");
    scratch::write(&home("ralph.yml"), &settings)?;
    let mut ralph = command::words(&format!("ralph run -p continue --no-tui --max-iterations {TURNS} -c"));
    // It exits with 2 at its limit.
    time_turns(ralph.arg(home("ralph.yml")).current_dir(project), TURNS, &[0, 2])
}
