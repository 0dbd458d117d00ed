use clap::Args;
use goal_core::{Happening, Status};
use goal_store::Record;

use super::{Which, receipt, wake_log};
use crate::error::Error;
use crate::machine::Machine;
use crate::ui::{self, describe};

/// Show a goal, its last ten entries and its latest reply
#[derive(Debug, Args)]
pub struct ShowArgs {
    #[command(flatten)]
    which: Which,
    /// Print its record as JSON
    #[arg(long, conflicts_with = "markdown")]
    json: bool,
    /// Print a receipt for a pull request
    #[arg(long)]
    markdown: bool,
}

pub async fn execute(machine: &Machine, args: ShowArgs) -> Result<(), Error> {
    let stored = args.which.find(machine).await?;
    let goal = &stored.goal;
    if args.markdown {
        ui::print(ui::PLAIN, receipt::markdown(goal));
        return Ok(());
    }
    let (_, log) = machine.store.log(goal.id(), 10).await?;
    let reply = machine.store.latest(goal.id(), "report").await?.and_then(|entry| match entry.what {
        Happening::TurnFinished { reply, .. } => Some(reply),
        _ => None,
    });
    if args.json {
        let mut record = serde_json::json!(Record::new(&stored, &log));
        let verdict = goal.verdict().map(|(verdict, _)| verdict);
        let more = serde_json::json!({ "reply": reply, "gate_results": goal.gates(), "verdict": verdict, "workspace": goal.workspace() });
        for (name, value) in more.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null()) {
            record[name] = value.clone();
        }
        ui::print_pretty_json(&record);
        return Ok(());
    }

    let is_held = machine.store.is_held(goal.id()).await?;
    let mut rows = vec![("Goal", goal.id().to_owned()), ("Node", stored.node.name.clone())];
    rows.push(("Status", describe::state(goal, is_held)));
    rows.push(("Why", goal.detail().to_owned()));
    rows.push(("Text", goal.spec().objective.clone()));
    rows.push(("Folder", goal.spec().folder.display().to_string()));
    rows.extend(describe::setup(goal.spec()));
    rows.extend(goal.waiting().map(|waiting| ("Next", waiting.to_string())));
    rows.extend(describe::results(goal));
    rows.push(("Created", describe::local_time(goal.created_at())));
    rows.push(("Updated", describe::local_time(goal.updated_at())));
    let is_running = is_held && goal.status() == Status::Active;
    if !is_running && !goal.status().is_terminal() {
        rows.extend(describe::way_on(goal));
    }
    ui::print_rows(&rows);
    if !log.is_empty() {
        ui::print(ui::STRONG, "\nLatest entries");
        wake_log::print(&log, 100);
    }
    if let Some(reply) = reply {
        ui::print(ui::STRONG, "\nLatest reply");
        ui::print(ui::PLAIN, reply.trim_end());
    }
    Ok(())
}
