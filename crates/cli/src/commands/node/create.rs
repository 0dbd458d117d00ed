use clap::Args;
use goal_core::Spec;
use goal_core::schedule::parse_zone;
use goal_sched::describe;
use goal_sched::{SetupError, default_judge, machine_zone, template};
use goal_store::{Config, runtime_name};
use serde_json::json;

use crate::commands::goal::check;

use crate::error::{Error, Exit};
use crate::flags::GoalFlags;
use crate::machine::{Machine, sync};
use crate::ui;

/// Make a node: a named agent set-up with its own goals. The flags become its goals' defaults
#[derive(Debug, Args)]
pub struct CreateArgs {
    /// Its name, which is also its folder's in .anet/nodes
    name: String,
    /// The zone of its schedules [default: this machine's]
    #[arg(long, value_name = "ZONE")]
    timezone: Option<String>,
    /// A variable for its agent; may be repeated
    #[arg(long, value_name = "NAME=VALUE", value_parser = variable)]
    env: Vec<(String, String)>,
    /// Join this Agent Network hub
    #[arg(long, value_name = "URL")]
    hub: Option<String>,
    /// The variable that holds the node's token for that hub [default: COMMHUB_TOKEN]
    #[arg(long, value_name = "VAR", requires = "hub")]
    token_env: Option<String>,
    /// Agent Network's flag for what is the default here.
    #[arg(long, hide = true)]
    no_yolo: bool,
    #[command(flatten)]
    flags: GoalFlags,
}

fn variable(text: &str) -> Result<(String, String), &'static str> {
    let parts = text.split_once('=').filter(|(name, _)| !name.trim().is_empty());
    parts.map(|(name, value)| (name.trim().into(), value.into())).ok_or("write it as NAME=VALUE")
}

/// The hub, and the token that is in its variable now.
fn hub_token(hub: &str, variable: Option<&str>) -> Result<(String, String), Error> {
    goal_server::hub::check_url(hub)?;
    let token =
        std::env::var(variable.unwrap_or("COMMHUB_TOKEN")).ok().filter(|token| !token.trim().is_empty());
    // The name is not repeated, in case it is the token itself.
    let unset = || {
        Error::usage(
            "the variable for the hub's token is not set",
            "export the node's token, and give that variable's name to --token-env",
        )
    };
    Ok((hub.into(), token.ok_or_else(unset)?))
}

pub async fn execute(machine: &Machine, args: CreateArgs) -> Result<(), Error> {
    machine.require_owner("make a node")?;
    let project = machine.project().await?;
    let (desk, name) = (machine.desk(project.node(&args.name)?), &args.name);
    let team = match machine.store.teams() {
        Some(teams) => teams.find(&desk.node).await?.map(|(team, _)| team),
        None => None,
    };
    let (file, shared) = (
        Config::read_node(&desk.node.folder())?,
        team.as_ref().map(|team| team.settings.clone()).unwrap_or_default(),
    );
    // A node that `anet run` made in passing has no settings to lose, nor has a copy of the node that is joined.
    if file.as_ref().is_some_and(|file| team.is_none() || file.without_secrets() != shared)
        || desk.state().await?.and_then(|state| state.trusted).is_some_and(|set| !set.is_empty())
    {
        let next_step = match machine.store.teams().is_some() && desk.team().await?.is_none() {
            true => format!("`anet node migrate {name}` moves it into the shared store"),
            false => format!(
                "edit its config.json and run `anet trust {name}`, or delete it with `anet node delete {name}`"
            ),
        };
        return Err(Error::new(Exit::Error, format!("node `{name}` exists already"), next_step));
    }
    let hub_token = args.hub.as_deref().map(|hub| hub_token(hub, args.token_env.as_deref())).transpose()?;
    let settings = desk.with(&shared).setup().await?.settings;
    let zone = args.timezone.as_deref().map_or_else(
        || Ok(settings.flags.timezone.filter(|_| team.is_some()).unwrap_or_else(machine_zone)),
        parse_zone,
    )?;

    let mut spec = Spec { objective: "(any)".into(), ..template(&settings, project.root(), None) };
    spec.checks.judge = default_judge(&settings, spec.agent.as_ref());
    let spec = args.flags.apply(spec, &settings)?;
    let agent = spec.agent.as_ref().ok_or(SetupError::NoAgent)?;
    check(&spec).await?;

    let mut config = Config::default();
    let id = format!("n_{}", &uuid::Uuid::new_v4().simple().to_string()[..8]);
    let is_named = matches!(agent.program, goal_core::AgentProgram::Named(_));
    let fields = [("anet_version", json!("0.1.0")), ("node_id", json!(id)), ("node_name", json!(name))];
    fields.into_iter().for_each(|(key, value)| config.set(key, Some(value)));
    config.set("runtime", is_named.then(|| runtime_name(&spec).into()));
    config.set("flags.timezone", Some(zone.name().into()));
    args.env.iter().for_each(|(name, value)| config.set(&format!("env.{name}"), Some(json!(value))));
    config.set("hub", args.hub.clone().map(Into::into));
    config.set("token_env", args.token_env.clone().map(Into::into));
    let config = shared.under(&config.under(&args.flags.to_config()));
    match file.filter(|file| {
        file.without_secrets() == config.without_secrets() && args.env.is_empty() && args.hub.is_none()
    }) {
        Some(_) => desk.trust(config.clone(), &[]).await?,
        None => desk.establish(config.clone()).await?,
    }
    desk.update(|state| state.hub_token = hub_token).await?;
    desk.join(&config).await?;
    sync(&desk).await;

    ui::print(
        ui::GOOD,
        match (machine.store.teams(), &team) {
            (Some(teams), Some(_)) => {
                format!("Node `{name}` is made, and joins the node of that name in {}.", teams.address())
            }
            (Some(teams), None) => format!("Node `{name}` is made, in {}.", teams.address()),
            (None, _) => format!("Node `{name}` is made."),
        },
    );
    let mut rows = vec![
        ("Folder", desk.node.folder().display().to_string()),
        ("Time zone", zone.to_string()),
        ("Hub", args.hub.clone().unwrap_or_default()),
    ];
    rows.extend(
        describe::setup(&spec).into_iter().filter(|(label, _)| matches!(*label, "Agent" | "May" | "Gates")),
    );
    if team.is_some() && !args.flags.to_config().is_empty() {
        rows.push((
            "Note",
            "these are for goals that are added here; `anet goal edit` changes one that it has already"
                .into(),
        ));
    }
    rows.push(("Next", format!("anet goal add {name} \"<what to do>\" --every 1h\nanet node start {name}")));
    ui::print_rows(&rows);
    Ok(())
}
