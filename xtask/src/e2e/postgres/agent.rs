//! A stand-in agent that keeps its own record of its turns, and can be held in the middle of one.

use std::fs;

use anyhow::{Context, Result, ensure};

use crate::postgres::member::{Member, PATIENCE};
use crate::stage::home;
use crate::{scratch, wait};

/// Each machine's home is in the seal's. A machine's `script` is what else the agent does there.
pub const AGENT: &str = r#"echo "$ANET_GOAL_ID ${HOME##*/}" >> "$HOME/../started"
if [ -e "$HOME/hold" ]; then echo "$ANET_GOAL_ID $$" > "$HOME/held"; fi
while [ -e "$HOME/hold" ]; do sleep 0.05; done
if [ -e "$HOME/script" ]; then . "$HOME/script"; fi
echo "$ANET_GOAL_ID ${HOME##*/}" >> "$HOME/../ended"
echo "turn $ANET_TURN on ${HOME##*/}""#;

/// The goal and the machine of each turn that has `started` or `ended`, in order.
pub fn turns(record: &str) -> Vec<(String, String)> {
    let lines = fs::read_to_string(home(record)).unwrap_or_default();
    lines.lines().filter_map(|line| line.split_once(' ')).map(|(goal, at)| (goal.into(), at.into())).collect()
}

/// The machines on which a goal's turns have started, in order.
pub fn places(goal: &str) -> Vec<String> {
    turns("started").into_iter().filter(|(id, _)| id == goal).map(|(_, at)| at).collect()
}

/// Has the agent run these commands in each turn on this machine.
pub fn script(member: &Member, commands: &str) -> Result<()> {
    scratch::write(&member.home.join("script"), commands)
}

/// Keeps a machine's new turns from ending, until it is dropped.
pub struct Hold<'a>(&'a Member);

impl<'a> Hold<'a> {
    pub fn on(member: &'a Member) -> Result<Hold<'a>> {
        ["held", "hold"].iter().try_for_each(|name| fs::write(member.home.join(name), ""))?;
        Ok(Hold(member))
    }

    /// The goal and the process of a turn that is held, if one is.
    pub fn caught(&self) -> Option<(String, String)> {
        let line = fs::read_to_string(self.0.home.join("held")).ok()?;
        line.strip_suffix('\n')?.split_once(' ').map(|(goal, pid)| (goal.into(), pid.into()))
    }

    pub fn wait_for_turn(&self) -> Result<()> {
        wait::within(PATIENCE, || self.caught().map(drop).context("no turn has begun"))
    }

    /// Waits until something else has ended the turn that is held.
    pub fn wait_until_stopped(&self) -> Result<()> {
        let (_, pid) = self.caught().context("no turn has begun")?;
        wait::within(PATIENCE, || {
            let is_gone = fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default().is_empty();
            ensure!(is_gone, "the turn goes on");
            Ok(())
        })
    }
}

impl Drop for Hold<'_> {
    fn drop(&mut self) {
        // A turn that stays held fails its case.
        let _ = fs::remove_file(self.0.home.join("hold"));
    }
}
