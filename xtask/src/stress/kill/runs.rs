//! One run is killed and resumed over and over. It keeps every turn that it showed, and ends proved.

use anyhow::{Result, ensure};
use serde_json::Value;

use super::survey;
use crate::scratch;
use crate::stage::home;
use crate::stress::Trial;
use crate::stress::rig::{self, AGENT, GATE, Rig, text};

pub fn run(trial: &mut Trial) -> Result<String> {
    let rig = Rig::new("project", AGENT)?;
    let (mut exists, mut replies) = (false, Vec::new());
    for _ in 0..trial.kills() {
        let (first, again) = (["run", "work", "--node", "bot", "--gate", GATE], ["run", "--resume"]);
        let earlier = rig::turns()?.len();
        let mut run = rig.spawn(&[if exists { &again[..] } else { &first }, &["--json"]].concat())?;
        trial.kill_at_work(&mut run, earlier)?;

        let events: Vec<Value> = run.output().lines().filter_map(|line| line.parse().ok()).collect();
        let finished = events.iter().filter(|event| event["event"] == "turn_finished");
        replies.extend(finished.map(|event| text(event, "reply").trim().to_owned()));
        let was_shown = exists || !events.is_empty();
        exists = !survey(&rig)?.is_empty();
        ensure!(exists || !was_shown, "the goal is lost");
    }

    scratch::write(&home("done"), "")?;
    rig.ok(&["run", "--resume"])?;
    let goals = survey(&rig)?;
    ensure!(goals.len() == 1 && goals[0]["proof"] == "gates", "the run ended as {goals:?}");
    let kept = rig.history(&text(&goals[0], "goal_id"), "report")?;
    let lost: Vec<_> = replies.iter().filter(|reply| !kept.contains(reply)).collect();
    ensure!(lost.is_empty(), "these replies were shown, and are lost: {lost:?}");
    Ok(format!("{} kills in {} turns", trial.kills(), goals[0]["turns"]))
}
