//! A chat, or the node that it started, is killed while its goal is set, added to and worked on. The
//! conversation keeps one goal, with all that was acknowledged.

use std::fs;

use anyhow::{Context, Result, ensure};
use rustix::process::{Pid, Signal, kill_process};

use super::{SPAN, kill, survey};
use crate::scratch;
use crate::stage::home;
use crate::stress::Trial;
use crate::stress::rig::{AGENT, GATE, Rig};

pub fn run(trial: &mut Trial) -> Result<String> {
    let rig = Rig::new("project", AGENT)?;
    let (mut has_goal, mut acknowledged) = (false, 0);
    for round in 0..trial.kills() {
        let mut chat = rig.spawn(&["chat", "bot", "--gate", GATE])?;
        // A node waits a while for a chat that has not joined yet.
        chat.type_line("/help")?;
        chat.wait_for("/subgoal")?;
        let node = fs::read_to_string(rig.goals_file().with_file_name(".pid"))?.parse()?;
        let (words, replaces) = (format!("item-{round}-"), !has_goal || trial.random.bool());
        chat.type_line(&format!("/{} {words}", if replaces { "goal" } else { "subgoal" }))?;
        if round == 0 || trial.random.bool() {
            chat.wait_for(&words)?;
        }
        trial.pause_within(SPAN);
        if trial.random.u8(..3) == 0 {
            ensure!(kill(&mut chat)?, "the chat ended by itself:\n{}", chat.output());
        } else {
            kill_process(Pid::from_raw(node).context("the node has no id")?, Signal::KILL)?;
            chat.finish()?;
        }

        let mut goals = survey(&rig)?;
        goals.retain(|goal| goal["status"] != "cancelled");
        ensure!(goals.len() <= 1, "the conversation has several goals: {goals:?}");
        ensure!(goals.len() == 1 || !has_goal, "the conversation has lost its goal:\n{}", chat.output());
        has_goal = goals.len() == 1;
        if chat.output().contains(&words) {
            let field = if replaces { "text" } else { "subgoals" };
            let is_kept = goals.iter().any(|goal| goal[field].to_string().contains(&words));
            ensure!(is_kept, "{words} is lost:\n{}", chat.output());
            acknowledged += 1;
        }
    }

    scratch::write(&home("done"), "")?;
    let mut chat = rig.spawn(&["chat", "bot"])?;
    chat.type_line("/goal resume")?;
    chat.finish()?;
    let is_met = survey(&rig)?.iter().any(|goal| goal["reason"] == "met");
    ensure!(is_met, "the goal did not go on:\n{}", chat.output());
    Ok(format!("{} kills, and {acknowledged} acknowledged lines kept", trial.kills()))
}
