//! The commands that read goals, on a small store and a large one.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::measure::{self, OUT_OF_TURNS, interleave, median};
use super::report;
use super::stand_in::{AGENT, anet_run, small_project};
use crate::command;
use crate::stage::home;

/// How many goals, and how many turns the last of them took.
const SIZES: [(usize, usize); 2] = [(10, 10), (1000, 5000)];
const COMMANDS: [&str; 4] = ["goal list", "goal show ID", "goal wake-log ID --tail 10", "goal wake-log ID"];

struct Store {
    project: PathBuf,
    anet_home: PathBuf,
    longest_goal: String,
}

pub fn run(rounds: usize) -> Result<()> {
    let stores = SIZES.into_iter().map(Store::fill).collect::<Result<Vec<_>>>()?;
    for line in COMMANDS {
        let times = interleave(rounds, &stores, |store| measure::cost(&mut store.anet(line), &[0]))?;
        for ((goals, turns), costs) in SIZES.iter().zip(&times) {
            report::time(
                &format!("{line}: {goals} goals, {turns} turns"),
                median(costs, |cost| cost.seconds),
            );
        }
    }
    Ok(())
}

impl Store {
    /// Fills a store by real runs, which all stop at their limit and so stay in `goal list`.
    fn fill((goals, turns): (usize, usize)) -> Result<Store> {
        let project = small_project(&format!("project-{goals}"))?;
        for turns in std::iter::repeat_n(1, goals - 1).chain([turns]) {
            measure::cost(&mut anet_run(&project, AGENT, turns)?, &[OUT_OF_TURNS])?;
        }
        let mut store =
            Store { project, anet_home: home(&format!("store-{goals}")), longest_goal: String::new() };
        std::fs::rename(home(".anet"), &store.anet_home)?;
        let listed: Vec<Value> =
            serde_json::from_str(&command::output(&mut store.anet("goal list --json"))?)?;
        ensure!(listed.len() == goals, "{} of {goals} goals are listed", listed.len());
        let longest =
            listed.iter().find(|goal| goal["turns"] == turns).and_then(|goal| goal["goal_id"].as_str());
        store.longest_goal = longest.context("the long goal is not listed")?.into();
        Ok(store)
    }

    fn anet(&self, line: &str) -> Command {
        let mut anet = command::words(&format!("anet {}", line.replace("ID", &self.longest_goal)));
        anet.current_dir(&self.project).env("ANET_HOME", &self.anet_home);
        anet
    }
}
