//! `anet node`.

mod create;
mod migrate;
mod send;
mod service;
mod start;

use std::time::Duration;

use clap::{Args, Subcommand};
use goal_core::Status;
use goal_sched::Desk;
use goal_store::Query;
use serde_json::json;

pub use self::create::CreateArgs;
pub use self::start::{StartArgs, launch, prepare};
use crate::error::{Error, Exit};
use crate::machine::Machine;
use crate::ui;

/// After this long a node that was asked to stop is killed, and its watchdogs end its turns.
const STOP_GRACE: Duration = Duration::from_secs(15);

/// Make and run nodes, which wake agents on schedules
#[derive(Debug, Subcommand)]
pub enum NodeCommand {
    Create(Box<CreateArgs>),
    #[command(alias = "resume")]
    Start(StartArgs),
    /// Stop a node; its goals stay active, and a wake under way is cut short
    Stop(Named),
    /// Stop a node if it is running, and start it in the background
    Restart(Named),
    /// List this project's nodes
    #[command(visible_alias = "ls")]
    List {
        /// Print an array of objects
        #[arg(long)]
        json: bool,
    },
    /// Remove a node's folder; its goals stay in the store, archived
    Delete {
        #[command(flatten)]
        node: Named,
        /// Stop it first if it is running
        #[arg(long, alias = "yes")]
        force: bool,
    },
    /// Move a stopped node's goals and history into the PostgreSQL database that ANET_STORE_URL names
    Migrate(Named),
    Service(service::ServiceArgs),
    Loop(send::LoopArgs),
    Send(send::SendArgs),
}

#[derive(Debug, Args)]
pub struct Named {
    /// The node
    pub name: String,
}

pub async fn execute(machine: &Machine, command: NodeCommand) -> Result<Exit, Error> {
    match command {
        NodeCommand::Create(args) => create::execute(machine, *args).await?,
        NodeCommand::Start(args) => start::execute(machine, args).await?,
        NodeCommand::Stop(Named { name }) => stop(machine, &machine.node(&name).await?).await?,
        NodeCommand::Restart(node) => {
            // A node that could not start again is better left running.
            let desk = machine.node(&node.name).await?;
            start::prepare(machine, &desk).await?;
            stop(machine, &desk).await?;
            start::in_background(&desk, false).await?;
        }
        NodeCommand::List { json } => list(machine, json).await?,
        NodeCommand::Delete { node, force } => delete(machine, &node.name, force).await?,
        NodeCommand::Migrate(Named { name }) => migrate::execute(machine, &name).await?,
        NodeCommand::Service(args) => service::execute(machine, args).await?,
        NodeCommand::Loop(args) => send::start_loop(machine, args).await?,
        NodeCommand::Send(args) => send::message(machine, args).await?,
    }
    Ok(Exit::Success)
}

async fn stop(machine: &Machine, desk: &Desk) -> Result<(), Error> {
    machine.require_owner("stop a node")?;
    let name = &desk.node.name;
    let process =
        goal_store::NodeState::load(&*desk.store, &desk.node).await?.and_then(|state| state.process);
    let (true, Some((pid, identity))) = (desk.is_running().await?, process) else {
        ui::print(ui::PLAIN, format!("Node `{name}` is not running."));
        return Ok(());
    };
    for kill in [false, true] {
        goal_process::signal(pid, identity, kill);
        let ended = async {
            while goal_process::identity(pid) == Some(identity) {
                tokio::time::sleep(Duration::from_millis(5)).await;
            }
        };
        if tokio::time::timeout(STOP_GRACE, ended).await.is_ok() && !desk.is_running().await? {
            ui::print(ui::PLAIN, format!("Node `{name}` is stopped."));
            return Ok(());
        }
    }
    Err(Error::new(Exit::Error, format!("node `{name}` is still running"), "`anet info` shows its process"))
}

async fn list(machine: &Machine, as_json: bool) -> Result<(), Error> {
    let (mut objects, mut rows) = (Vec::new(), Vec::new());
    for desk in machine.desks().await? {
        // It has been warned of.
        if matches!(desk.state().await, Err(goal_store::StoreError::Shared { .. })) {
            continue;
        }
        let (setup, goals) =
            (desk.setup().await?, desk.store.list(&Query::of(&desk.node).unfinished()).await?);
        let goals = goals.iter().filter(|stored| stored.goal.status() == Status::Active).count();
        let status = if desk.is_running().await? {
            "running"
        } else if desk.runs_anywhere().await? {
            "running elsewhere"
        } else if setup.is_trusted {
            "stopped"
        } else {
            "untrusted"
        };
        objects.push(json!({ "name": desk.node.name, "status": status, "runtime": setup.runtime(), "active_goals": goals }));
        rows.push([desk.node.name.clone(), status.into(), setup.runtime(), goals.to_string()]);
    }
    match (as_json, rows.is_empty()) {
        (true, _) => ui::print_pretty_json(&objects),
        (_, true) => ui::print(ui::PLAIN, "No nodes. Make one with: anet node create <name>"),
        _ => ui::print_table(["NODE", "STATUS", "RUNTIME", "ACTIVE GOALS"], rows),
    }
    Ok(())
}

async fn delete(machine: &Machine, name: &str, force: bool) -> Result<(), Error> {
    machine.require_owner("delete a node")?;
    let desk = machine.node(name).await?;
    match (desk.is_running().await?, force) {
        (true, false) => {
            return Err(Error::new(
                Exit::Error,
                format!("node `{name}` is running"),
                "stop it, or add --force",
            ));
        }
        (true, true) => stop(machine, &desk).await?,
        (false, _) => {}
    }
    let (was_alone, copy) = (desk.is_alone().await?, desk.delete().await?);
    let goals = match was_alone {
        true => "`anet goal list --all` still shows its goals",
        false => "Its other machines go on with the goals that they share",
    };
    ui::print(ui::PLAIN, format!("Node `{name}` is deleted. {goals}."));
    if let Some(copy) = copy {
        let next_step = format!("make the node again, and run: anet goal import {name} {}", copy.display());
        ui::print(ui::DOUBTFUL, format!("Some were unfinished. To bring them back, {next_step}"));
    }
    Ok(())
}
