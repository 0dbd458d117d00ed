//! An agent that takes no time, so that what is measured is whatever runs it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::{Result, ensure};
use serde_json::json;

use super::measure::{self, Cost, median};
use crate::scratch;
use crate::stage::{configure_anet, home};

/// Replies differently each time, and notes when it ran.
pub const AGENT: &str = r#"read -r line; echo "step $$"; date +%s.%N >> "$HOME/stamps""#;
/// Fails differently each time, or anet would rightly stop the goal as stalled.
pub const FAILING_GATE: &str =
    r#"read -r n < "$HOME/count"; echo $((n + 1)) > "$HOME/count"; echo "$n checks fail"; exit 1"#;

/// A run of turns, in seconds.
pub struct Turns {
    pub to_first: f64,
    /// From each turn to the next.
    pub gaps: Vec<f64>,
    pub cost: Cost,
}

impl Turns {
    pub fn gap(&self) -> f64 {
        median(&self.gaps, |gap| *gap)
    }
}

/// A git repository of one file, in the seal's home.
pub fn small_project(name: &str) -> Result<PathBuf> {
    scratch::repository(&home(name), [("README.md", "A project.\n")]).map(|()| home(name))
}

/// An `anet run` that gives this agent so many turns, more than `--max` allows if need be.
pub fn anet_run(project: &Path, agent: &str, turns: usize) -> Result<Command> {
    configure_anet(&json!({"goals": {"max_turns": turns}}))?;
    start_count()?;
    let mut anet = Command::new("anet");
    anet.args(["run", "keep going", "--agent-cmd", agent]).current_dir(project);
    Ok(anet)
}

/// Makes the file that [`FAILING_GATE`] counts in.
pub fn start_count() -> Result<()> {
    scratch::write(&home("count"), "1\n")
}

/// The time, as [`AGENT`] notes it.
pub fn now() -> f64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs_f64()
}

/// When [`AGENT`] has run.
pub fn stamps() -> Result<Vec<f64>> {
    Ok(fs::read_to_string(home("stamps"))?.lines().map(str::parse).collect::<Result<_, _>>()?)
}

/// Runs a command that must run [`AGENT`] this many times.
pub fn time_turns(runner: &mut Command, turns: usize, codes: &[i32]) -> Result<Turns> {
    fs::write(home("stamps"), "")?;
    let launch = now();
    let cost = measure::cost(runner, codes)?;
    let stamps = stamps()?;
    ensure!(stamps.len() == turns, "{:?} took {} turns, not {turns}", runner.get_program(), stamps.len());
    Ok(Turns {
        to_first: stamps[0] - launch,
        gaps: stamps.windows(2).map(|pair| pair[1] - pair[0]).collect(),
        cost,
    })
}
