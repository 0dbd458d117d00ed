use std::sync::Arc;

use goal_core::text::count;
use goal_sched::Desk;
use goal_store::{SqliteStore, StoreError};

use crate::error::{Error, Exit};
use crate::machine::{Machine, sync};
use crate::ui;

pub async fn execute(machine: &Machine, name: &str) -> Result<(), Error> {
    machine.require_owner("move a node's goals")?;
    let no_server =
        || Error::usage("no server is named", "set ANET_STORE_URL=postgres://user:password@host/database");
    let place = machine.store.teams().ok_or_else(no_server)?.address();
    let project = machine.project().await?;
    if !project.node_names(&*machine.store).await?.iter().any(|known| known == name) {
        return machine.node(name).await.map(drop);
    }
    let desk = machine.desk(project.node(name)?);
    if desk.is_running().await? {
        return Err(Error::new(
            Exit::Error,
            format!("node `{name}` is running"),
            format!("stop it first: anet node stop {name}"),
        ));
    }
    let old = Desk { store: Arc::new(SqliteStore::open(&machine.home)?), ..desk.clone() };
    let setup = super::prepare(machine, &desk).await?;
    match old.sync().await {
        // An earlier try got as far as joining, and the file may hold edits that were made since.
        Err(StoreError::Shared { .. }) => {}
        messages => {
            messages?.into_iter().for_each(ui::warn);
            // The file is only a view by now, and its revisions are the old store's.
            let _ = std::fs::remove_file(setup.goals_path(&desk.node));
        }
    }
    desk.join(&setup.own).await?;
    let moved = desk.take_goals_from(&*old.store).await?;
    sync(&desk).await;
    ui::print(
        ui::GOOD,
        format!(
            "Node `{name}` now keeps its goals in {place}: {} moved, history included.",
            count(moved as u64, "goal")
        ),
    );
    ui::print(
        ui::PLAIN,
        match desk.is_alone().await? {
            true => format!(
                "On another machine, with the same ANET_STORE_URL, `anet node create {name}` joins it."
            ),
            false => {
                "It shares them with the other nodes of that name there, and keeps its own settings.".into()
            }
        },
    );
    Ok(())
}
