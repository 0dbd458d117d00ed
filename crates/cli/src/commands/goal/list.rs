use clap::Args;
use comfy_table::{Table, presets};
use goal_core::text::one_line;
use goal_core::{Goal, Pace, Status};
use goal_store::{Finished, Query, Record, Stored};

use crate::error::{Error, Exit};
use crate::machine::Machine;
use crate::ui::{self, describe};

const RECENTLY_FINISHED: u32 = 20;

/// List unfinished and recently finished goals
#[derive(Debug, Args)]
pub struct ListArgs {
    /// Only this node's
    node: Option<String>,
    /// Older finished goals too
    #[arg(long)]
    all: bool,
    /// Other projects' goals too
    #[arg(long)]
    everywhere: bool,
    /// Print an array of goal records
    #[arg(long)]
    json: bool,
}

pub async fn execute(machine: &Machine, args: ListArgs) -> Result<(), Error> {
    let project = (!args.everywhere).then(|| machine.project()).transpose().map_err(|error| Error {
        next_step: "change to a project's folder, or add --everywhere".into(),
        ..error
    })?;
    let query = Query {
        project: project.as_ref().map(|project| project.root().into()),
        node: args.node.clone(),
        finished: if args.all { Finished::All } else { Finished::Newest(RECENTLY_FINISHED) },
        ..Query::default()
    };
    let goals = machine.store.list(&query).await?;
    if let Some((project, name)) = project.zip(args.node)
        && goals.is_empty()
        && name != "default"
        && !project.node(&name)?.folder().exists()
    {
        return Err(Error::new(
            Exit::Error,
            format!("this project has no node `{name}`"),
            "leave the name out to list all",
        ));
    }

    if args.json {
        let mut logs = Vec::new();
        for stored in &goals {
            logs.push(machine.store.log(stored.goal.id(), 10).await?.1);
        }
        ui::print_pretty_json(&Vec::from_iter(
            goals.iter().zip(&logs).map(|(stored, log)| Record::new(stored, log)),
        ));
    } else if goals.is_empty() {
        ui::print(
            ui::PLAIN,
            "No goals. Start one with: anet run \"make the tests pass\" --gate \"<test command>\"",
        );
    } else {
        ui::print(ui::PLAIN, table(machine, &goals, args.everywhere).await?.trim_fmt());
    }
    Ok(())
}

async fn table(machine: &Machine, goals: &[Stored], everywhere: bool) -> Result<Table, Error> {
    let mut table = Table::new();
    table
        .load_style(presets::NOTHING)
        .set_header(["ID", "NODE", "STATUS", "TURNS", "NEXT", "UPDATED", "TEXT"]);
    for Stored { goal, node, .. } in goals {
        let is_run = goal.status() == Status::Active && goal.spec().pace == Pace::Continuous;
        let is_held = is_run && machine.store.is_held(goal.id()).await?;
        table.add_row([
            one_line(goal.short_id(), 8),
            if everywhere {
                one_line(&format!("{}:{}", node.project.display(), node.name), 200)
            } else {
                node.name.clone()
            },
            status(goal, is_held),
            goal.turns().to_string(),
            goal.next_wake_at()
                .filter(|_| !goal.status().is_terminal())
                .map_or("-".into(), describe::relative),
            describe::relative(goal.updated_at()),
            one_line(&goal.spec().objective, 60),
        ]);
    }
    for column in table.column_iter_mut() {
        column.set_padding((0, 2));
    }
    Ok(table)
}

fn status(goal: &Goal, is_held: bool) -> String {
    match goal.failures() {
        failures @ 1.. if goal.status() == Status::Active => {
            format!("{}, {failures} failed", describe::state(goal, is_held))
        }
        _ => describe::state(goal, is_held),
    }
}
