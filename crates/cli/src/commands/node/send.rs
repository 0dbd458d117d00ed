use std::io::ErrorKind;
use std::time::Duration;

use clap::Args;
use goal_core::schedule::Schedule;
use goal_core::time;
use goal_sched::Desk;
use goal_server::socket::{self, Request};

use crate::error::{Error, Exit};
use crate::machine::Machine;
use crate::ui;

const SENDER: &str = "cli";
const LOOP_PATIENCE: Duration = Duration::from_secs(15);

/// Ask a running node for a loop, which its agent can end
#[derive(Debug, Args)]
pub struct LoopArgs {
    /// The node
    node: String,
    /// What to do at each wake
    text: String,
    /// Its schedule
    #[arg(long, default_value = "5m", value_name = "SPELLING", allow_hyphen_values = true)]
    every: String,
}

/// Send a running node a message, and print its reply
#[derive(Debug, Args)]
pub struct SendArgs {
    /// The node
    node: String,
    /// The message; one that starts with /aloop schedules a loop
    text: String,
    /// The name that reports go to; it gives no rights
    #[arg(long, default_value = SENDER, value_name = "NAME")]
    from: String,
}

pub async fn start_loop(machine: &Machine, args: LoopArgs) -> Result<(), Error> {
    let desk = machine.node(&args.node).await?;
    let schedule = Schedule::parse(&args.every, desk.setup().await?.settings.zone(), desk.now())?;
    // The colon keeps the start of the text from being read as part of the schedule.
    let text = format!("/aloop {schedule}: {}", args.text);
    let request =
        Request { from: SENDER.into(), text, expires_at: Some(time::after(desk.now(), LOOP_PATIENCE)) };
    let late = || {
        Error::new(
            Exit::Error,
            "the node did not answer in 15 s, and nothing is queued",
            "`anet logs` shows what it is doing",
        )
    };
    tokio::time::timeout(LOOP_PATIENCE + Duration::from_millis(500), deliver(&desk, &request))
        .await
        .map_err(|_| late())?
}

pub async fn message(machine: &Machine, args: SendArgs) -> Result<(), Error> {
    deliver(&machine.node(&args.node).await?, &Request { from: args.from, text: args.text, expires_at: None })
        .await
}

async fn deliver(desk: &Desk, request: &Request) -> Result<(), Error> {
    let name = &desk.node.name;
    let reply =
        socket::send(&desk.home.socket(&desk.node)?, request).await.map_err(|error| match error.kind() {
            ErrorKind::NotFound | ErrorKind::ConnectionRefused => {
                let next_step = format!(
                    "start it with `anet node start {name}`; `anet goal add` works while it is stopped"
                );
                Error::new(
                    Exit::Error,
                    format!("node `{name}` is not running, and nothing is queued"),
                    next_step,
                )
            }
            ErrorKind::InvalidInput => {
                Error::usage(error, "put the details in a file of the project, and name that")
            }
            _ => Error::new(Exit::Error, error, format!("`anet logs {name}` shows what happened")),
        })?;
    reply.reports.iter().for_each(|report| ui::complain(ui::FAINT, "report:", report));
    if !reply.ok {
        return Err(Error::new(Exit::Error, reply.text, format!("`anet logs {name}` may say more")));
    }
    ui::print(ui::PLAIN, reply.text.trim_end());
    Ok(())
}
