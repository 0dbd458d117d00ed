//! The store's folder or the project stops taking writes under a run and under a node. Each goes on or
//! says why it cannot, nothing acknowledged is lost, and all is well again once the fault is mended.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use rustix::process::Signal;

use super::Trial;
use super::rig::{self, AGENT, GATE, PATIENCE, Rig, record, text};
use crate::seal::{self, SMALL_DISK};
use crate::stage::home;
use crate::{command, scratch, wait};

/// Switches a fault of the small disk on or off.
type Fault = fn(bool) -> Result<()>;

pub fn full(trial: &mut Trial) -> Result<String> {
    run(trial, |is_on| {
        let ballast = Path::new(SMALL_DISK).join("ballast");
        if !is_on {
            return Ok(fs::remove_file(ballast)?);
        }
        let filled = io::copy(&mut io::repeat(0).take(64 << 20), &mut File::create(ballast)?);
        ensure!(
            filled.is_err_and(|error| error.kind() == io::ErrorKind::StorageFull),
            "the disk is not full"
        );
        Ok(())
    })
}

pub fn read_only(trial: &mut Trial) -> Result<String> {
    run(trial, |is_on| {
        let (folder, mode) = (Path::new(SMALL_DISK).join("faulty"), if is_on { "u-w" } else { "u+w" });
        // It fails if a file goes away under it.
        wait::within(PATIENCE, || {
            command::output(command::words("chmod -R").arg(mode).arg(&folder)).map(drop)
        })?;
        ensure!(File::create(folder.join("probe")).is_err() == is_on, "the folder's mode has no effect");
        Ok(())
    })
}

fn run(trial: &mut Trial, fault: Fault) -> Result<String> {
    let (rounds, faulty, sound) = (trial.size(1, 10), Path::new(SMALL_DISK).join("faulty"), home("sound"));
    for _ in 0..rounds {
        for (what, project, store) in [("store", &sound, &faulty), ("project", &faulty, &sound)] {
            let rig = Rig::at(project.join("project"), store.join("store"), AGENT)?;
            under_a_run(&rig, trial, fault).with_context(|| format!("a run, with a faulty {what}"))?;
            under_a_node(&rig, trial, fault).with_context(|| format!("a node, with a faulty {what}"))?;
            [&faulty, &sound].into_iter().try_for_each(fs::remove_dir_all)?;
        }
    }
    Ok(format!("{} runs and as many nodes went on afterwards", rounds * 2))
}

fn strike(trial: &mut Trial, fault: Fault, earlier_turns: usize) -> Result<()> {
    rig::wait_for_turns(earlier_turns + 2)?;
    thread::sleep(Duration::from_millis(trial.random.u64(..100)));
    fault(true)
}

fn under_a_run(rig: &Rig, trial: &mut Trial, fault: Fault) -> Result<()> {
    let mut run = rig.spawn(&["run", "work", "--node", "bot", "--gate", GATE])?;
    strike(trial, fault, 0)?;
    thread::sleep(Duration::from_millis(700));
    let (status, output) = (run.signal(Signal::INT)?, run.output());
    ensure!(status.code().is_some_and(|code| code != 0), "it ended with {status}:\n{output}");
    ensure!(status.code() != Some(1) || names_the_fault(&output), "it does not say why:\n{output}");
    seal::ensure_empty()?;

    fault(false)?;
    let (stored, begun) =
        (rig.goal("text", "work")?["turns"].as_u64(), rig::turns()?.pop().map(|last| last.1));
    ensure!(stored >= begun, "turn {begun:?} ran, but only {stored:?} are stored");
    scratch::write(&home("done"), "")?;
    rig.ok(&["run", "--resume"])?;
    Ok(fs::remove_file(home("done"))?)
}

fn under_a_node(rig: &Rig, trial: &mut Trial, fault: Fault) -> Result<()> {
    let earlier = rig::turns()?.len();
    rig.import((0..12).map(|number| record(&format!("{number:08}"), "active")))?;
    let mut node = rig.start_node()?;
    strike(trial, fault, earlier)?;
    let mut acknowledged = Vec::new();
    for words in (0..6).map(|number| format!("job {number}")) {
        let mut add = rig.spawn(&["goal", "add", "bot", &words, "--every", "1d"])?;
        match add.finish()?.success() {
            true => acknowledged.push(words),
            false => ensure!(names_the_fault(&add.output()), "a command does not say why:\n{}", add.output()),
        }
    }
    thread::sleep(Duration::from_millis(300));

    fault(false)?;
    rig.import([record("afterwards", "active")])?;
    node.wait_for("goal afterwar report")?;
    node.stop()?;
    seal::ensure_empty()?;
    let shown = rig::records_in(&rig.goals_file())?;
    let lost = acknowledged.iter().find(|words| !shown.iter().any(|goal| text(goal, "text") == **words));
    ensure!(lost.is_none(), "{lost:?} was acknowledged, and is lost");
    let mut woken: Vec<_> = rig::turns()?.split_off(earlier).into_iter().map(|(id, _)| id).collect();
    woken.sort();
    ensure!(woken.windows(2).all(|pair| pair[0] != pair[1]), "a slot started twice: {woken:?}");
    Ok(())
}

fn names_the_fault(output: &str) -> bool {
    let causes = ["No space left", "disk is full", "Permission denied", "readonly", "read-only"];
    causes.iter().any(|cause| output.contains(cause))
}
