//! `anet -p`.

use std::sync::Arc;

use async_trait::async_trait;
use clap::Args;
use goal_core::chat::{Line, help};
use goal_core::permission::ToolUse;
use goal_core::schedule::Schedule;
use goal_core::{Recurrence, Route, Spec};
use goal_sched::{Answer, Desk, LocalOutfit, Runner, Setup, Watcher};
use goal_store::Native;
use serde_json::json;

use super::goal;
use super::run::{self, Options, Order};
use crate::error::{Error, Exit};
use crate::machine::{DEFAULT_NODE, Machine, sync, usable_setup};
use crate::signals::Signals;
use crate::ui;

/// Take one line of a chat, in a conversation of its own, and stay until its goal or loop ends
#[derive(Debug, Args)]
#[command(after_help = run::EXIT_CODES)]
pub struct PrintArgs {
    /// A message, or a command such as "/goal the build passes" or "/loop 5m check the deploy --times 3"
    line: String,
    #[command(flatten)]
    pub options: Options,
}

pub async fn execute(machine: &Machine, PrintArgs { line: text, options }: PrintArgs) -> Result<Exit, Error> {
    let desk = machine.desk(machine.project().await?.node(options.node.as_deref().unwrap_or(DEFAULT_NODE))?);
    let setup = desk.setup().await?;
    let (zone, is_native) = (setup.settings.zone(), setup.settings.goals.native == Native::Agent);
    let read = |text| {
        Line::parse(text, is_native, zone, desk.now())
            .map_err(|error| Error::usage(error, "`anet -p /help` lists the commands"))
    };
    let needs_chat = |why| Error::usage(why, "use `anet chat`, or `anet goal` for a goal by its id");
    let route = Route::of(&text, true).0;
    let line = match route {
        Route::Schedule(rest) => {
            Schedule::split(rest, zone, desk.now()).map(|(schedule, task)| Line::AddJob(schedule, task))?
        }
        Route::Conversation => read(&text)?,
    };
    let words = match line {
        Line::SetGoal(order) => return run::start(machine, &options, Order::Goal(order)).await,
        Line::SetLoop(order) if read(&order.prompt)? != Line::Message => {
            return Err(needs_chat("a loop of anet's own commands needs a chat"));
        }
        Line::SetLoop(order) => return run::start(machine, &options, Order::Loop(order)).await,
        _ if options.worktree || options.detach => {
            return Err(Error::usage("--worktree and --detach are for a /goal or a /loop", "leave them out"));
        }
        Line::Message if options.flags.has_checks() => {
            let cause = "that line is a plain message to the agent, so nothing would be checked";
            return Err(Error::usage(
                cause,
                "start it with `/goal `, or use `anet run`, or leave the checks out",
            ));
        }
        Line::Message => return converse(machine, &desk, &options, text).await,
        Line::Show(subject) | Line::Steer(subject, _) => {
            return Err(needs_chat(&format!(
                "-p has a conversation of its own, which has no {} yet",
                subject.name()
            )));
        }
        Line::Help => help(),
        Line::ListJobs => machine.node(&desk.node.name).await?.list_jobs().await?,
        Line::SteerJob(prefix, command) => {
            machine.node(&desk.node.name).await?.steer_job(machine.origin, &prefix, command).await?
        }
        Line::AddJob(schedule, task) => {
            let setup = usable_setup(&machine.node(&desk.node.name).await?).await?;
            let pace = Recurrence { standing: route == Route::Conversation, ..Recurrence::new(schedule) };
            let spec = setup.scheduled(task, pace);
            return goal::add_job(machine, &desk, &setup, spec, &options.flags, options.json).await;
        }
    };
    if desk.state().await?.is_some() {
        sync(&desk).await;
    }
    if options.json {
        ui::print_json(&json!({ "event": "text", "text": words }))
    } else {
        ui::print(ui::PLAIN, words)
    }
    Ok(Exit::Success)
}

/// One turn, of which only the reply is printed.
async fn converse(machine: &Machine, desk: &Desk, options: &Options, text: String) -> Result<Exit, Error> {
    machine.require_owner("start a turn")?;
    let setup: Setup = usable_setup(desk).await?;
    let spec = Spec { folder: machine.folder.clone(), ..setup.continuous("(any)".into()) };
    let mut spec = options.flags.apply(spec, &setup.settings)?;
    if text.trim().is_empty() {
        return Err(Error::usage(
            "the line is empty",
            "give a message, or a command such as \"/goal the build passes\"",
        ));
    }
    spec.checks = Default::default();
    LocalOutfit::default().preflight(&spec).await?;
    let (signals, name) = (Signals::listen()?, uuid::Uuid::new_v4().to_string());
    let root = machine.checkout(&machine.folder).unwrap_or(&machine.folder).into();
    let outfit = Arc::new(LocalOutfit::start(desk, &setup, &name, root, &std::env::current_exe()?).await?);
    let runner = Runner {
        store: desk.store.clone(),
        outfit: outfit.clone(),
        watcher: Arc::new(AtTerminal::default()),
        clock: desk.clock.clone(),
    };
    let (reply, usage) = runner.converse(spec.clone(), text, signals.first.clone()).await;
    // A folder that stays holds nothing.
    let _ = std::fs::remove_dir_all(&outfit.keep);

    let reply = reply.map_err(|failure| match spec.limits.reached_by(usage) {
        _ if signals.first.is_cancelled() => Error::new(Exit::Interrupted, failure, "run it again"),
        Some(_) => Error::new(Exit::Limit, failure, "raise the limit"),
        None if matches!(failure.class, goal_core::FailureClass::Limit { .. }) => {
            Error::new(Exit::AgentFailed, failure, "send it again then; a /goal waits by itself")
        }
        None => Error::new(Exit::AgentFailed, failure, "`anet doctor` checks the agent"),
    });
    match (&reply, options.json) {
        (Ok(reply), true) => ui::print_json(&json!({ "event": "text", "text": reply })),
        (Ok(reply), false) => ui::print(ui::PLAIN, reply.trim_end()),
        (Err(error), json) => error.report(json),
    }
    if options.json {
        let status = if reply.is_ok() { "answered" } else { "failed" };
        ui::print_json(
            &json!({ "event": "finished", "goal_id": null, "status": status, "reason": null, "proof": null, "turns": 1, "usage": usage }),
        );
    }
    Ok(reply.map_or_else(|error| error.exit, |_| Exit::Success))
}

/// Shows nothing, but puts permission requests to the person, one at a time.
#[derive(Default)]
struct AtTerminal(tokio::sync::Mutex<()>);

#[async_trait]
impl Watcher for AtTerminal {
    async fn ask(&self, tool: &ToolUse) -> Answer {
        let _turn = self.0.lock().await;
        let Some(terminal) = ui::terminal() else {
            let denial = tool.denied();
            ui::warn(format!("refused {}; {} allows it", denial.what, denial.remedy));
            return Answer::No;
        };
        ui::ask(terminal, tool).await
    }
}
