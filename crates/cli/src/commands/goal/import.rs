use std::path::PathBuf;

use clap::Args;
use goal_core::text::count;

use crate::error::{Error, Exit};
use crate::machine::{Machine, sync};
use crate::ui;

/// Bring archived goals back, or take in the goals of another goals.json
#[derive(Debug, Args)]
pub struct ImportArgs {
    /// The node that gets them
    node: String,
    /// A file in the format of goals.json
    file: PathBuf,
}

pub async fn execute(machine: &Machine, args: ImportArgs) -> Result<Exit, Error> {
    machine.require_owner("import goals")?;
    let desk = machine.node(&args.node).await?;
    let (imported, messages) = desk.import(machine.origin, &args.file).await?;
    messages.into_iter().for_each(ui::warn);
    sync(&desk).await;
    ui::print(ui::PLAIN, format!("Node `{}` took in {}.", desk.node.name, count(imported as u64, "goal")));
    Ok(Exit::Success)
}
