//! `anet info`.

use clap::Args;
use goal_core::text::count;
use goal_sched::describe;
use goal_server::hub::Hub;

use crate::error::{Error, Exit};
use crate::machine::Machine;
use crate::ui;

/// Show a node's state and the settings that are in force
#[derive(Debug, Args)]
pub struct InfoArgs {
    /// The node
    node: String,
}

pub async fn execute(machine: &Machine, args: InfoArgs) -> Result<Exit, Error> {
    let desk = machine.node(&args.node).await?;
    let (node, setup, is_running) = (&desk.node, desk.setup().await?, desk.is_running().await?);
    let status = match desk.state().await?.and_then(|state| state.process).filter(|_| is_running) {
        Some((pid, _)) => format!("running as process {pid}"),
        None if setup.is_trusted => "stopped".into(),
        None => format!("stopped, and not trusted yet: anet trust {}", node.name),
    };
    let rules = setup.settings.rules();
    let next = desk.store.soonest(node, 1).await?.first().and_then(|stored| stored.goal.next_wake_at());
    let mut rows = vec![
        ("Node", node.name.clone()),
        ("Id", setup.config.get("node_id").and_then(|id| id.as_str()).unwrap_or_default().into()),
        ("Status", status),
        ("Runtime", setup.runtime()),
        (
            "Hub",
            if Hub::is_set_for(&setup) {
                Hub::of_node(&setup).map_or_else(|error| error.to_string(), |hub| hub.origin())
            } else {
                String::new()
            },
        ),
        (
            "Shared",
            desk.team()
                .await?
                .zip(desk.store.teams())
                .map(|(team, teams)| {
                    format!(
                        "in {}; {} of {} running",
                        teams.address(),
                        team.running,
                        count(team.members, "member")
                    )
                })
                .unwrap_or_default(),
        ),
    ];
    rows.extend(
        describe::setup(&setup.template)
            .into_iter()
            .filter(|(label, _)| !matches!(*label, "Judge" | "Limits")),
    );
    rows.extend([
        ("Time zone", setup.settings.zone().to_string()),
        (
            "Goals",
            format!(
                "{} active, of at most {}; {} at once",
                desk.store.count_waking(node).await?,
                rules.max_goals,
                count(rules.concurrency, "turn")
            ),
        ),
        ("Next wake", next.map(describe::relative).unwrap_or_default()),
        ("Config", node.folder().join("config.json").display().to_string()),
        ("File", setup.goals_path(node).display().to_string()),
        ("Logs", node.folder().join("logs").display().to_string()),
    ]);
    ui::print_rows(&rows);
    setup.complaints(node).into_iter().for_each(ui::warn);
    Ok(Exit::Success)
}
