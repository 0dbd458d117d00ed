use clap::Args;
use goal_core::Spec;
use goal_core::schedule::parse_zone;
use goal_sched::{SetupError, default_judge, template};
use goal_store::{Config, runtime_name};
use serde_json::json;

use crate::commands::goal::check;
use crate::commands::schedule::machine_zone;
use crate::error::{Error, Exit};
use crate::flags::GoalFlags;
use crate::machine::{Machine, sync};
use crate::ui::{self, describe};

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

pub async fn execute(machine: &Machine, args: CreateArgs) -> Result<(), Error> {
    machine.require_owner("make a node")?;
    let project = machine.project().await?;
    let (desk, name) = (machine.desk(project.node(&args.name)?), &args.name);
    // A node that `anet run` made in passing has no settings to lose.
    if Config::read_node(&desk.node.folder())?.is_some()
        || desk.state().await?.and_then(|state| state.trusted).is_some_and(|set| set != Config::default())
    {
        let next_step = format!(
            "edit its config.json and run `anet trust {name}`, or delete it with `anet node delete {name}`"
        );
        return Err(Error::new(Exit::Error, format!("node `{name}` exists already"), next_step));
    }
    let zone = args.timezone.as_deref().map_or_else(|| Ok(machine_zone()), parse_zone)?;

    let settings = desk.setup().await?.settings;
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
    args.flags.write_to(&mut config);
    desk.establish(config).await?;
    sync(&desk).await.into_iter().for_each(ui::warn);

    ui::print(ui::GOOD, format!("Node `{name}` is made."));
    let mut rows =
        vec![("Folder", desk.node.folder().display().to_string()), ("Time zone", zone.to_string())];
    rows.extend(
        describe::setup(&spec).into_iter().filter(|(label, _)| matches!(*label, "Agent" | "May" | "Gates")),
    );
    rows.push(("Next", format!("anet goal add {name} \"<what to do>\" --every 1h\nanet node start {name}")));
    ui::print_rows(&rows);
    Ok(())
}
