//! A node is killed while it works through goals that have one slot each. No slot starts twice, and each
//! ends in a report or is logged as cut off.

use std::collections::HashSet;

use anyhow::{Result, ensure};
use serde_json::Value;

use super::survey;
use crate::stress::Trial;
use crate::stress::rig::{self, AGENT, PATIENCE, Rig, record};
use crate::wait;

/// More than a node can get through before its kill.
const BACKLOG: usize = 8;

pub fn run(trial: &mut Trial) -> Result<String> {
    let rig = Rig::new("project", AGENT)?;
    let (mut slots, mut waiting) = (0, 0);
    for _ in 0..trial.kills() {
        let added = slots..slots + BACKLOG - waiting;
        slots = added.end;
        rig.import(added.map(|number| record(&format!("{number:08}"), "active")))?;
        let earlier = rig::turns()?.len();
        trial.kill_at_work(&mut rig.spawn(&["node", "start", "bot"])?, earlier)?;
        waiting = survey(&rig)?.iter().filter(|goal| goal["turns"] == 0 && !has(goal, "error")).count();
    }

    let mut node = rig.start_node()?;
    wait::within(PATIENCE, || {
        let goals = rig::records_in(&rig.goals_file())?;
        let open = goals.iter().find(|goal| !has(goal, "report") && !has(goal, "error"));
        ensure!(open.is_none(), "a slot was neither run nor logged as cut off: {open:?}");
        Ok(())
    })?;
    node.stop()?;

    let (goals, mut started) = (survey(&rig)?, HashSet::new());
    ensure!(goals.len() == slots, "{} of {slots} goals are left", goals.len());
    for (id, _) in rig::turns()? {
        ensure!(started.insert(id.clone()), "the slot of goal {id} started twice");
    }
    let cut_off = goals.iter().filter(|goal| has(goal, "error")).count();
    ensure!(cut_off <= trial.kills(), "{cut_off} wakes failed, which is more than were killed");
    Ok(format!("{} kills in {slots} slots, {cut_off} of them cut off", trial.kills()))
}

fn has(goal: &Value, label: &str) -> bool {
    goal["progress_log"].as_array().into_iter().flatten().any(|entry| entry["status"] == label)
}
