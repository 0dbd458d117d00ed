use std::collections::hash_map::{Entry, HashMap};

use clap::Args;
use goal_core::Status;
use goal_core::text::one_line;
use goal_sched::describe;
use goal_store::{Finished, Query, Stored};

use crate::error::Error;
use crate::machine::Machine;
use crate::ui;

const RECENTLY_FINISHED: u32 = 50;

/// List unfinished and recently finished goals
#[derive(Debug, Args)]
pub struct ListArgs {
    /// Only this node's
    node: Option<String>,
    /// Older and archived goals too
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
    let scope = match &args.node {
        node if args.everywhere => Query { node: node.clone(), ..Query::default() },
        Some(node) => Query::of(&machine.node(node).await?.node),
        None => Query { project: Some(machine.project().await?.root().into()), ..Query::default() },
    };
    if args.node.is_none() {
        // Outside any project there are no files to take in.
        let _ = machine.desks().await;
    }
    let finished = if args.all { Finished::All } else { Finished::Newest(RECENTLY_FINISHED) };
    let goals = machine.store.list(&Query { finished, archived: args.all, ..scope }).await?;

    if args.json {
        let mut logs = Vec::new();
        for stored in &goals {
            logs.push(machine.store.log(stored.goal.id(), 10).await?.1);
        }
        ui::print_pretty_json(&Vec::from_iter(
            goals.iter().zip(&logs).map(|(stored, log)| stored.record(log)),
        ));
    } else if goals.is_empty() {
        ui::print(
            ui::PLAIN,
            "No goals. Start one with: anet run \"make the tests pass\" --gate \"<test command>\"",
        );
        if !machine.store.revisions(&Query::default().unfinished()).await?.is_empty() {
            ui::complain(
                ui::STRONG,
                "hint:",
                "`anet goal list --everywhere` shows those of other nodes and projects",
            );
        }
    } else {
        print_table(machine, &goals, args.everywhere).await?;
    }
    Ok(())
}

async fn print_table(machine: &Machine, goals: &[Stored], everywhere: bool) -> Result<(), Error> {
    let (mut rows, mut held, mut restarts) = (Vec::new(), HashMap::new(), std::collections::BTreeSet::new());
    for stored @ Stored { goal, node, .. } in goals {
        let is_active = goal.status() == Status::Active && !stored.archived;
        let is_held = is_active
            && match held.entry(stored.holder()) {
                Entry::Occupied(known) => *known.get(),
                Entry::Vacant(unknown) => {
                    let is_held = super::is_looked_after(machine, stored).await?;
                    *unknown.insert(is_held)
                }
            };
        if is_active && !is_held && !stored.is_elsewhere {
            let folder = shlex::try_quote(&node.project.to_string_lossy())
                .map(|path| format!("cd {path} && "))
                .unwrap_or_default();
            restarts.insert(match goal.keeper() {
                goal_core::Keeper::Run => format!("anet run --detach --resume {}", goal.short_id()),
                _ => {
                    format!("{}anet node start {} --detach", if everywhere { &folder } else { "" }, node.name)
                }
            });
        }
        let mut status = super::state(stored, is_held);
        if is_active && goal.failures() > 0 {
            status += &format!(", {} failed", goal.failures());
        }
        rows.push([
            one_line(goal.short_id(), 8),
            if everywhere {
                one_line(&format!("{}:{}", node.project.display(), node.name), 200)
            } else {
                node.name.clone()
            },
            status,
            goal.spec()
                .recurrence()
                .map_or("-".into(), |pace| pace.to_string().trim_start_matches("every ").into()),
            goal.next_wake_at().filter(|_| is_active).map_or("-".into(), describe::relative),
            goal.turns().to_string(),
            describe::relative(goal.updated_at()),
            one_line(&goal.spec().objective, 60),
        ]);
    }
    ui::print_table(["ID", "NODE", "STATUS", "EVERY", "NEXT", "TURNS", "UPDATED", "TEXT"], rows);
    if !restarts.is_empty() {
        let commands: String = restarts.iter().take(20).map(|command| format!("\n  {command}")).collect();
        ui::complain(ui::STRONG, "hint:", &format!("to go on with what is not running:{commands}"));
    }
    Ok(())
}
