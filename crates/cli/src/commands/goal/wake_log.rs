use std::num::NonZeroUsize;

use clap::Args;
use goal_core::text::one_line;
use goal_sched::describe;
use goal_store::LogLine;
use serde_json::json;

use super::Which;
use crate::error::Error;
use crate::machine::Machine;
use crate::ui;

/// Print a goal's whole history, oldest first
#[derive(Debug, Args)]
pub struct WakeLogArgs {
    #[command(flatten)]
    which: Which,
    /// Only the last N entries
    #[arg(long, value_name = "N")]
    tail: Option<NonZeroUsize>,
    /// Print {goal_id, total, returned, entries}
    #[arg(long)]
    json: bool,
}

pub async fn execute(machine: &Machine, args: WakeLogArgs) -> Result<(), Error> {
    let goal = args.which.find(machine).await?.goal;
    let (total, log) = machine.store.log(goal.id(), args.tail.map_or(usize::MAX, usize::from)).await?;
    if args.json {
        ui::print_pretty_json(
            &json!({ "goal_id": goal.id(), "total": total, "returned": log.len(), "entries": log }),
        );
    } else {
        print(&log, 500);
    }
    Ok(())
}

pub fn print(log: &[LogLine], width: usize) {
    for lines in log.chunks(1000) {
        let line = |line: &LogLine| {
            format!(
                "{}  {:<9} {}",
                describe::local_time(line.ts),
                one_line(&line.status, 20),
                one_line(&line.summary, width)
            )
        };
        ui::print(ui::PLAIN, lines.iter().map(line).collect::<Vec<_>>().join("\n"));
    }
}
