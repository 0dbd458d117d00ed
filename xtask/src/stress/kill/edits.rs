//! A command that changes a goal is killed, and so is the node if one runs. A change that was
//! acknowledged, or saved in `goals.json`, is kept; any other is made whole or not at all.

use std::fs;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::{kill, survey};
use crate::stress::Trial;
use crate::stress::rig::{self, AGENT, Rig, record, text};

/// What is compared of each goal: its text and its status, oldest first.
type State = Vec<[String; 2]>;

pub fn run(trial: &mut Trial) -> Result<String> {
    let rig = Rig::new("project", AGENT)?;
    rig.import(["first", "second", "third"].map(|id| record(id, "paused")))?;
    let start = Instant::now();
    let mut goals = rig.goals()?;
    // It follows the machine's speed, so that most commands are killed and some get through.
    let mut span = start.elapsed() * 2;
    let (mut kills, mut acknowledged) = (0, 0);
    while kills < trial.kills() {
        let (which, words) = (trial.random.usize(..goals.len()), format!("text {}", trial.random.u64(..)));
        let (id, before) = (text(&goals[which], "goal_id"), state(&goals));
        let (mut wanted, mut is_saved) = (before.clone(), false);
        let node = trial.random.bool().then(|| rig.start_node()).transpose()?;
        let arguments = match trial.random.u8(..4) {
            0 => {
                wanted.push([words.clone(), "active".into()]);
                vec!["goal", "add", "bot", &words, "--every", "1d"]
            }
            1 => {
                (wanted[which][0], is_saved) = (words.clone(), true);
                edit_file(&rig, &id, &words)?;
                vec!["goal", "list"]
            }
            _ => {
                let status = if before[which][1] == "active" { "paused" } else { "active" };
                wanted[which] = [words.clone(), status.into()];
                vec!["goal", "edit", "bot", &id, "--text", &words, "--status", status]
            }
        };
        let mut command = rig.spawn(&arguments)?;
        trial.pause_within(span);
        node.map(|mut node| kill(&mut node)).transpose()?;
        let was_killed = kill(&mut command)?;
        if !was_killed {
            command.succeed()?;
        }
        span = span.mul_f64(if was_killed { 1.1 } else { 0.8 });
        let must_hold = is_saved || !was_killed || command.output().contains("Goal ");
        (kills, acknowledged) = (kills + usize::from(was_killed), acknowledged + usize::from(must_hold));

        goals = survey(&rig)?;
        let after = state(&goals);
        ensure!(
            after == wanted || (after == before && !must_hold),
            "after {arguments:?} the goals are {after:?}, not {wanted:?}; it said: {}",
            command.output()
        );
        ensure!(state(&rig::records_in(&rig.goals_file())?) == after, "goals.json is behind the store");
    }
    Ok(format!("{kills} kills, and {acknowledged} acknowledged changes kept"))
}

fn state(goals: &[Value]) -> State {
    goals.iter().map(|goal| ["text", "status"].map(|field| text(goal, field))).collect()
}

fn edit_file(rig: &Rig, id: &str, words: &str) -> Result<()> {
    let mut records = rig::records_in(&rig.goals_file())?;
    let record = records.iter_mut().find(|record| record["goal_id"] == id);
    record.context("goals.json lacks a goal")?["text"] = json!(words);
    Ok(fs::rename(rig::file_of(records)?, rig.goals_file())?)
}
