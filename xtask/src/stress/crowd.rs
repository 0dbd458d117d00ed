//! 50 commands at once against a node that is busy with wakes. Each succeeds, each change is kept, and
//! the cap on goals holds to the last place.

use anyhow::{Context, Result, ensure};

use super::Trial;
use super::rig::{self, AGENT, Process, Rig, record};

const CROWD: usize = 50;

pub fn run(trial: &mut Trial) -> Result<String> {
    let rounds = trial.size(1, 20);
    for round in 0..rounds {
        let rig = Rig::new(&format!("project-{round}"), &format!("{AGENT}; sleep 0.1"))?;
        rig.import((0..CROWD).map(|number| record(&id(number), "active")))?;
        let mut node = rig.start_node()?;
        rig::wait_for_turns(1)?;
        mixed(&rig, trial)?;
        for_the_last_places(&rig)?;
        let log = node.output();
        node.stop()?;
        ensure!(!log.contains("[ERROR]"), "the node logged an error:\n{log}");
    }
    Ok(format!("{} commands, {CROWD} at once", rounds * 2 * CROWD))
}

fn id(number: usize) -> String {
    format!("{number:08}")
}

fn mixed(rig: &Rig, trial: &mut Trial) -> Result<()> {
    let mut crowd = Vec::new();
    for number in 0..CROWD {
        let (id, words) = (id(number), format!("change {number}"));
        let (arguments, is_kept): (&[&str], _) = match trial.random.u8(..8) {
            0 => (&["goal", "add", "bot", &words, "--every", "1d"], true),
            1 => (&["node", "send", "bot", &format!("/aloop 1d {words}")], true),
            2 | 3 => (&["goal", "edit", "bot", &id, "--text", &words], true),
            // These all contend for one goal.
            4 => (&["goal", "edit", "bot", "00000000", "--max-late", &format!("{}h", number + 1)], false),
            5 => (&["goal", "show", "bot", &id], false),
            6 => (&["goal", "list", "--json"], false),
            _ => (&["info", "bot"], false),
        };
        crowd.push((rig.spawn(arguments)?, arguments.join(" "), is_kept.then(|| words.clone())));
    }
    for (command, line, _) in &mut crowd {
        command.succeed().with_context(|| format!("anet {line}"))?;
    }
    let goals = rig.goals()?;
    for words in crowd.iter().filter_map(|(_, _, words)| words.as_deref()) {
        let count = goals.iter().filter(|goal| goal["text"] == words).count();
        ensure!(count == 1, "`{words}` was acknowledged once, and is there {count} times");
    }
    Ok(())
}

fn for_the_last_places(rig: &Rig) -> Result<()> {
    let (before, places) = (rig.goals()?.len(), 7);
    rig.allow_goals(before + places)?;
    let add = |_| rig.spawn(&["goal", "add", "bot", "one more", "--every", "1d"]);
    let mut crowd: Vec<Process> = (0..CROWD).map(add).collect::<Result<_>>()?;
    let mut admitted = 0;
    for command in &mut crowd {
        match command.finish()?.success() {
            true => admitted += 1,
            false => ensure!(command.output().contains("maxGoals"), "{}", command.output()),
        }
    }
    let added = rig.goals()?.len() - before;
    ensure!((admitted, added) == (places, places), "{places} places, {admitted} admitted, {added} added");
    Ok(())
}
