use std::io::ErrorKind;
use std::time::Duration;

use clap::Args;
use goal_core::schedule::{Schedule, Tz};
use goal_core::time;
use goal_sched::{Desk, system_time};
use goal_server::Reply;
use goal_server::hub::{Errand, Hub};
use goal_server::socket::{self, Request};
use goal_store::Config;

use crate::error::{Error, Exit};
use crate::machine::Machine;
use crate::ui;

const SENDER: &str = "cli";
const LOOP_PATIENCE: Duration = Duration::from_secs(15);

/// Ask a running node, here or on a hub, for a loop, which its agent can end
#[derive(Debug, Args)]
pub struct LoopArgs {
    /// The node
    node: String,
    /// What to do at each wake
    text: String,
    /// Its schedule [default: 5m]
    #[arg(long, value_name = "SPELLING", allow_hyphen_values = true)]
    every: Option<String>,
}

/// Send a running node, here or on a hub, a message, and print its reply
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
    let way = way_to(machine, &args.node).await?;
    let zone = match &way {
        Way::Socket(desk) => desk.setup().await?.settings.zone(),
        Way::Hub(..) => goal_sched::machine_zone(),
    };
    let schedule = Schedule::parse(args.every.as_deref().unwrap_or("5m"), zone, system_time())?;
    if args.every.is_none()
        && let Some(named) = Schedule::stated_in(&args.text, zone, system_time())
        && named != schedule
    {
        let cause = format!("the text says `{named}`, but without --every a loop runs every 5m");
        return Err(Error::usage(cause, format!("add --every \"{named}\", or --every 5m")));
    }
    let (spelling, task) = (schedule.to_string().trim_start_matches("every ").to_owned(), args.text.trim());
    // A colon keeps the start of the text from being read as part of the schedule.
    let is_clear = Schedule::split(&format!("{spelling} {task}"), Tz::UTC, system_time())
        .is_ok_and(|(_, read)| read == task);
    let text = format!("/aloop {spelling}{} {task}", if is_clear { "" } else { ":" });
    deliver(way, SENDER, &text, Some(LOOP_PATIENCE)).await
}

pub async fn message(machine: &Machine, args: SendArgs) -> Result<(), Error> {
    deliver(way_to(machine, &args.node).await?, &args.from, &args.text, None).await
}

enum Way {
    Socket(Desk),
    /// With the node's name there.
    Hub(Hub, String),
}

/// A node that is not running here may be running on another machine of a hub.
async fn way_to(machine: &Machine, name: &str) -> Result<Way, Error> {
    let user = Config::read(&machine.home.config())?.unwrap_or_default().settings(&machine.home.config())?;
    let is_owner = machine.require_owner("act on another node").is_ok();
    let desk = match machine.node(name).await {
        Ok(desk) => desk,
        Err(unknown) if !is_owner => return Err(unknown),
        Err(unknown) => return Ok(Way::Hub(Hub::of_user(&user, None)?.ok_or(unknown)?, name.into())),
    };
    let setup = desk.setup().await?;
    let is_linked = is_owner && !desk.is_running().await? && Hub::is_set_for(&setup);
    Ok(match is_linked.then(|| Hub::of_user(&user, setup.settings.hub.as_deref())) {
        Some(Ok(Some(hub))) => Way::Hub(hub, goal_server::hub::alias(&setup, &desk.node).into()),
        _ => Way::Socket(desk),
    })
}

async fn deliver(way: Way, from: &str, text: &str, loop_within: Option<Duration>) -> Result<(), Error> {
    let (reply, name) = match way {
        Way::Hub(hub, alias) => (hub.send(Errand { alias: &alias, text, from, loop_within }).await?, alias),
        Way::Socket(desk) => {
            let expires_at = loop_within.map(|within| time::after(desk.now(), within));
            let request = Request { from: from.into(), text: text.into(), expires_at };
            let patience = loop_within.map_or(Duration::MAX, |within| within + Duration::from_millis(500));
            let late = |_| {
                Error::new(
                    Exit::Error,
                    "the node did not answer in 15 s, and nothing is queued",
                    "`anet logs` shows what it is doing",
                )
            };
            (tokio::time::timeout(patience, by_socket(&desk, &request)).await.map_err(late)??, desk.node.name)
        }
    };
    reply.reports.iter().for_each(|report| ui::complain(ui::FAINT, "report:", report));
    if !reply.ok {
        return Err(Error::new(Exit::Error, reply.text, format!("`anet logs {name}` may say more")));
    }
    ui::print(ui::PLAIN, reply.text.trim_end());
    Ok(())
}

async fn by_socket(desk: &Desk, request: &Request) -> Result<Reply, Error> {
    let name = &desk.node.name;
    socket::send(&desk.home.socket(&desk.node)?, request).await.map_err(|error| match error.kind() {
        ErrorKind::NotFound | ErrorKind::ConnectionRefused => {
            let next_step =
                format!("start it with `anet node start {name}`; `anet goal add` works while it is stopped");
            Error::new(
                Exit::Error,
                format!("node `{name}` is not running here, and nothing is queued"),
                next_step,
            )
        }
        ErrorKind::InvalidInput => {
            Error::usage(error, "put the details in a file of the project, and name that")
        }
        _ => Error::new(Exit::Error, error, format!("`anet logs {name}` shows what happened")),
    })
}
