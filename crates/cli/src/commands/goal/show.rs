use clap::Args;
use goal_core::{Happening, Status};
use goal_sched::describe;

use super::{Which, wake_log};
use crate::error::Error;
use crate::machine::Machine;
use crate::ui;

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
        ui::print(ui::PLAIN, describe::receipt(goal));
        return Ok(());
    }
    let (_, log) = machine.store.log(goal.id(), 10).await?;
    let reply = machine.store.latest(goal.id(), "report").await?.and_then(|entry| match entry.what {
        Happening::TurnFinished { reply, .. } => Some(reply),
        imported @ Happening::Imported { .. } => Some(imported.to_string()),
        _ => None,
    });
    if args.json {
        let mut record = stored.record(&log);
        let verdict = goal.verdict().map(|(verdict, _)| verdict);
        let more = serde_json::json!({ "reply": reply, "gate_results": goal.gates(), "verdict": verdict, "workspace": goal.workspace() });
        for (name, value) in more.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null()) {
            record[name] = value.clone();
        }
        ui::print_pretty_json(&record);
        return Ok(());
    }

    let is_held = super::is_looked_after(machine, &stored).await?;
    let mut rows = vec![("Goal", goal.id().to_owned()), ("Node", stored.node.name.clone())];
    rows.push(("Status", super::state(&stored, is_held)));
    rows.push(("Why", goal.detail().to_owned()));
    rows.push(("Text", goal.spec().objective.clone()));
    rows.push(("Folder", goal.spec().folder.display().to_string()));
    rows.extend(describe::setup(goal.spec()));
    rows.extend(goal.waiting().map(|waiting| ("Waiting", waiting.to_string())));
    let time = |time| format!("{} ({})", describe::local_time(time), describe::relative(time));
    rows.extend(
        goal.next_wake_at().filter(|_| goal.status() == Status::Active).map(|next| ("Next wake", time(next))),
    );
    rows.extend(goal.last_turn().0.map(|last| ("Last turn", time(last))));
    let theirs = [("Runtime", "runtime"), ("Parent", "parent_task_id"), ("Report to", "report_to")];
    rows.extend(theirs.map(|(label, name)| {
        (label, stored.extra.fields.get(name).and_then(|value| value.as_str()).unwrap_or_default().into())
    }));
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
