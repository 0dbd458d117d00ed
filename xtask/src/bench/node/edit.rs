//! How soon a running node acts on an edit, as its agent sees it.

use std::time::Duration;
use std::{fs, thread};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::{Node, SETTLE, id, instant, resting};
use crate::bench::measure::percentile;
use crate::bench::report;
use crate::bench::stand_in::{now, stamps};
use crate::{command, wait};

const GOALS: usize = 100;
const EDITS_A_ROUND: usize = 4;
/// Notes when it starts, and when it is told to stop.
const AGENT: &str =
    r#"note() { date +%s.%N >> "$HOME/stamps"; }; trap 'note; exit' TERM; note; sleep 60 & wait"#;

/// The file's edit starts a goal's turn, and the command's edit stops it.
pub fn run(rounds: usize) -> Result<()> {
    let (node, count) = (Node::create("project", AGENT)?, rounds * EDITS_A_ROUND);
    node.import(&resting(GOALS.max(count)))?;
    let _running = node.start()?;
    let path = node.project.join(".anet/nodes/bot/goals.json");
    let (mut by_file, mut by_command) = (Vec::new(), Vec::new());
    for number in 0..count {
        let mut file: Value = serde_json::from_slice(&fs::read(&path)?)?;
        let mut goals = file["goals"].as_array_mut().into_iter().flatten();
        let goal = goals.find(|goal| goal["goal_id"] == id(number)).context("goals.json lacks a goal")?;
        goal["next_wake_at"] = instant(now());
        let edited = path.with_file_name("edited");
        fs::write(&edited, format!("{file:#}"))?;
        by_file.push(until_noted(2 * number, || Ok(fs::rename(&edited, &path)?))?);

        let mut cancel = node.anet(&["goal", "edit", &id(number), "--status", "cancelled"]);
        by_command.push(until_noted(2 * number + 1, || command::output(&mut cancel).map(drop))?);
    }
    for (how, times) in [("by command", by_command), ("in goals.json", by_file)] {
        report::time(&format!("an edit {how}: worst of {count}"), percentile(&times, 100));
        report::at_most(&format!("an edit {how}: median"), percentile(&times, 50) * 1000.0, 100.0, "ms");
    }
    Ok(())
}

/// The time from the start of an edit to the agent's note with this number.
fn until_noted(note: usize, edit: impl FnOnce() -> Result<()>) -> Result<f64> {
    let start = now();
    edit()?;
    wait::within(Duration::from_secs(10), || {
        ensure!(stamps()?.len() == note + 1, "the edit did not reach the agent");
        Ok(())
    })?;
    thread::sleep(SETTLE);
    Ok(stamps()?[note] - start)
}
