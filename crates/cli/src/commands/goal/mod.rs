//! `anet goal`.

mod add;
mod edit;
mod import;
mod list;

mod show;
mod wake_log;

use clap::{Args, Subcommand};
use goal_core::{Command, Status};
use goal_store::Stored;

pub use self::add::{add_job, check};
pub use self::list::ListArgs;
use crate::error::{Error, Exit};
use crate::machine::{Machine, sync};
use crate::ui;

/// Schedule goals, look at them and steer them
#[derive(Debug, Subcommand)]
pub enum GoalCommand {
    Add(Box<add::AddArgs>),
    #[command(visible_alias = "ls")]
    List(list::ListArgs),
    Show(show::ShowArgs),
    #[command(alias = "wakelog")]
    WakeLog(wake_log::WakeLogArgs),
    Edit(Box<edit::EditArgs>),
    /// Take no more turns; a running turn finishes
    Pause(Which),
    /// Go on, with a fresh budget and no failures counted
    Resume(Which),
    /// Give a goal up for good; a running turn is stopped
    Cancel(Which),
    /// Run a scheduled goal now, or end a goal's wait
    Wake(Which),
    Import(import::ImportArgs),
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

pub async fn execute(machine: &Machine, command: GoalCommand) -> Result<Exit, Error> {
    let (which, command) = match command {
        GoalCommand::Add(args) => return add::execute(machine, *args).await,
        GoalCommand::List(args) => return list::execute(machine, args).await.map(|()| Exit::Success),
        GoalCommand::Show(args) => return show::execute(machine, args).await.map(|()| Exit::Success),
        GoalCommand::WakeLog(args) => return wake_log::execute(machine, args).await.map(|()| Exit::Success),
        GoalCommand::Edit(args) => return edit::execute(machine, *args).await,
        GoalCommand::Import(args) => return import::execute(machine, args).await,
        GoalCommand::Pause(which) => (which, Command::Pause),
        GoalCommand::Resume(which) => (which, Command::Resume),
        GoalCommand::Cancel(which) => (which, Command::Cancel),
        GoalCommand::Wake(which) => (which, Command::Wake),
    };
    let found = which.find(machine).await?;
    // Cancelling twice is no error.
    let is_done = command == Command::Cancel && found.goal.status() == Status::Cancelled;
    let commands = Vec::from_iter((!is_done).then_some(command));
    let desk = machine.desk(found.node.clone());
    let stored = desk.command(machine.origin, found.goal.id(), &commands, None).await?;
    sync(&desk).await;
    announce(machine, &stored).await
}

/// Says where a goal stands, and what it takes if nothing is running it.
async fn announce(machine: &Machine, stored: &Stored) -> Result<Exit, Error> {
    let (goal, is_active) = (&stored.goal, stored.goal.status() == Status::Active);
    ui::print(ui::PLAIN, goal_sched::describe::headline(goal));
    if matches!(goal.status(), Status::Paused(_))
        && goal.has_work()
        && machine.store.is_held(goal.id()).await?
    {
        ui::print(ui::PLAIN, "A turn that is under way finishes first; `anet goal cancel` ends it at once.");
    }
    if is_active && !is_looked_after(machine, stored).await? {
        ui::print(
            ui::DOUBTFUL,
            match goal.keeper() != goal_core::Keeper::Run {
                _ if stored.is_elsewhere => format!(
                    "Nothing is running it yet, and it runs only on the machine where it began, in {}.",
                    goal.spec().folder.display()
                ),
                true => format!(
                    "Node `{0}` is not running, so nothing wakes it yet: anet node start {0}",
                    stored.node.name
                ),
                false => format!("Nothing is running it yet: anet run --resume {}", goal.short_id()),
            },
        );
    }
    Ok(Exit::Success)
}

async fn is_looked_after(machine: &Machine, stored: &Stored) -> Result<bool, Error> {
    Ok(machine.desk(stored.node.clone()).looks_after(stored).await?)
}

fn state(stored: &Stored, is_looked_after: bool) -> String {
    if stored.archived {
        format!("archived ({})", stored.goal.status().name())
    } else if stored.is_elsewhere {
        format!("{}, elsewhere", goal_sched::describe::state(&stored.goal, is_looked_after))
    } else {
        goal_sched::describe::state(&stored.goal, is_looked_after)
    }
}
