//! `anet goal`.

mod list;
mod receipt;
mod show;
mod wake_log;

use clap::{Args, Subcommand};
use goal_core::Command;
use goal_sched::system_time;
use goal_store::Stored;

use crate::error::{Error, Exit};
use crate::machine::Machine;
use crate::ui;

/// Look at goals and steer them
#[derive(Debug, Subcommand)]
pub enum GoalCommand {
    #[command(visible_alias = "ls")]
    List(list::ListArgs),
    Show(show::ShowArgs),
    #[command(alias = "wakelog")]
    WakeLog(wake_log::WakeLogArgs),
    /// Take no more turns; a running turn finishes
    Pause(Which),
    /// Give a goal up for good; a running turn is stopped
    Cancel(Which),
    /// End a goal's wait now
    Wake(Which),
}

#[derive(Debug, Args)]
#[command(allow_missing_positional = true)]
pub struct Which {
    /// The goal's node
    node: Option<String>,
    /// The goal's id, or any unique start of it
    id: String,
}

impl Which {
    async fn find(&self, machine: &Machine) -> Result<Stored, Error> {
        machine.find(self.node.as_deref(), &self.id).await
    }
}

pub async fn execute(command: GoalCommand) -> Result<Exit, Error> {
    let machine = Machine::open()?;
    match command {
        GoalCommand::List(args) => list::execute(&machine, args).await?,
        GoalCommand::Show(args) => show::execute(&machine, args).await?,
        GoalCommand::WakeLog(args) => wake_log::execute(&machine, args).await?,
        GoalCommand::Pause(which) => steer(&machine, &which, Command::Pause).await?,
        GoalCommand::Cancel(which) => steer(&machine, &which, Command::Cancel).await?,
        GoalCommand::Wake(which) => steer(&machine, &which, Command::Wake).await?,
    }
    Ok(Exit::Success)
}

async fn steer(machine: &Machine, which: &Which, command: Command) -> Result<(), Error> {
    let found = which.find(machine).await?;
    let stored = machine.store.command(found.goal.id(), machine.origin(), command, system_time()).await?;
    machine.publish(&stored.node).await.into_iter().for_each(ui::warn);
    let is_held = machine.store.is_held(stored.goal.id()).await?;
    ui::print(
        ui::PLAIN,
        format!("Goal {} is {}.", stored.goal.short_id(), ui::describe::state(&stored.goal, is_held)),
    );
    Ok(())
}
