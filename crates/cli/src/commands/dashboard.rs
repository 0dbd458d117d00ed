//! `anet dashboard`.

use clap::Args;
use goal_process::Launch;
use goal_server::dashboard::{self, Dashboard};
use goal_store::Node;

use super::mcp::listen;
use crate::error::{Error, Exit};
use crate::machine::{DEFAULT_NODE, Machine};
use crate::signals::Signals;
use crate::ui;

const OPENER: &str = if cfg!(target_os = "macos") { "open" } else { "xdg-open" };

/// Serve a page of all this machine's goals, and a chat with each node, on loopback
#[derive(Debug, Args)]
pub struct DashboardArgs {
    /// The port; 0 picks a free one
    #[arg(long, default_value_t = 0, value_name = "N")]
    port: u16,
    /// Open it in the browser
    #[arg(long)]
    open: bool,
}

pub async fn execute(machine: &Machine, args: DashboardArgs) -> Result<Exit, Error> {
    machine.require_owner("open the dashboard")?;
    let (signals, listener) = (Signals::listen()?, listen(args.port).await?);
    // Outside any project there are no files to take in, and the other projects are shown.
    let (project, _) = (machine.project().await.ok(), machine.desks().await);
    let node = Node::new(project.as_ref().map_or(&*machine.folder, |project| project.root()), DEFAULT_NODE)?;
    let [token, ticket] = [(); 2].map(|()| uuid::Uuid::new_v4().simple().to_string());
    let address = format!("http://{}/", listener.local_addr()?);
    ui::print(ui::PLAIN, format!("{address}?token={token}"));
    ui::complain(
        ui::FAINT,
        "note:",
        "whoever has this address can run commands as you; Ctrl-C stops the dashboard",
    );
    if args.open {
        // Other users can read a command line, so the browser gets a ticket that works once.
        let opener =
            Launch::new(OPENER).args([format!("{address}?ticket={ticket}")]).hide(["ANET_STORE_URL"]);
        match opener.detach(std::fs::File::create("/dev/null")?) {
            Ok(ended) => drop(tokio::spawn(ended)),
            Err(error) => ui::warn(format!("{error}; open the address yourself")),
        }
    }
    let (desk, program) = (machine.desk(node), std::env::current_exe()?);
    let dashboard = Dashboard {
        desk,
        has_project: project.is_some(),
        program,
        token,
        ticket: args.open.then_some(ticket),
    };
    dashboard::serve(listener, dashboard, signals.first).await;
    Ok(Exit::Success)
}
