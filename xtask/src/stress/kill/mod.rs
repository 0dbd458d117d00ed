//! `kill -9` at random moments. Each scenario adds what must hold of its own kind of work.

pub mod chat;
pub mod edits;
pub mod runs;
pub mod wakes;

use std::fs::{self, File};
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::thread;
use std::time::{Duration, UNIX_EPOCH};

use anyhow::{Result, ensure};
use goal_core::text::ends;
use rustix::process::Signal;
use serde_json::Value;

use super::Trial;
use super::rig::{self, Process, Rig};
use crate::seal;

/// A few turns long, so that a kill may fall in any part of one.
const SPAN: Duration = Duration::from_millis(120);

impl Trial {
    /// For each of the four scenarios.
    fn kills(&self) -> usize {
        self.size(20, 250)
    }

    fn pause_within(&mut self, span: Duration) {
        thread::sleep(span.mul_f64(self.random.f64()));
    }

    /// Kills a process in its start-up or, mostly, once it has had the agent begin a turn after `earlier`.
    fn kill_at_work(&mut self, process: &mut Process, earlier: usize) -> Result<()> {
        if self.random.u8(..4) > 0 {
            rig::wait_for_turns(earlier + 1).map_err(|error| error.context(process.output()))?;
        }
        self.pause_within(SPAN);
        ensure!(kill(process)?, "anet ended by itself:\n{}", ends(&process.output(), 2000));
        Ok(())
    }
}

/// Says whether the kill is what ended it.
fn kill(process: &mut Process) -> Result<bool> {
    Ok(process.signal(Signal::KILL)?.signal() == Some(Signal::KILL.as_raw()))
}

/// Checks what must hold after any kill, and returns the goals.
fn survey(rig: &Rig) -> Result<Vec<Value>> {
    seal::ensure_empty()?;
    if rig.goals_file().exists() {
        rig::records_in(&rig.goals_file())?;
    }
    let goals = rig.goals()?;
    for (id, turn) in rig::turns()? {
        let stored = goals.iter().find(|goal| goal["goal_id"] == *id).and_then(|goal| goal["turns"].as_u64());
        ensure!(stored >= Some(turn), "turn {turn} of goal {id} ran before it was stored");
    }
    ensure_tidy(rig)?;
    Ok(goals)
}

/// Nothing is kept aside as corrupt, and a half-written file goes with a write that comes much later.
fn ensure_tidy(rig: &Rig) -> Result<()> {
    let strays = || -> Result<Vec<PathBuf>> {
        let known = ["goals.json", "config.json", ".pid", "logs"];
        let paths = fs::read_dir(rig.goals_file().with_file_name(""))?.flatten().map(|entry| entry.path());
        Ok(paths.filter(|path| !known.iter().any(|name| path.ends_with(name))).collect())
    };
    let mut found = strays()?;
    if !found.is_empty() {
        found.iter().try_for_each(|stray| File::open(stray)?.set_modified(UNIX_EPOCH))?;
        fs::remove_file(rig.goals_file())?;
        rig.goals()?;
        found = strays()?;
    }
    ensure!(found.is_empty(), "these are left behind: {found:?}");
    Ok(())
}
