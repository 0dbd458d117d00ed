use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use chrono::Local;
use clap::Args;
use goal_agent::ToolServer;
use goal_core::Spec;
use goal_core::text::{count, one_line};
use goal_sched::{Desk, Level, LocalOutfit, NodeHandle, NodeHost, Outfit, Setup, SetupError, environment};
use goal_server::hub::{self, Hub};
use goal_server::{Inbox, socket};
use goal_store::StoreError;
use tokio_util::sync::CancellationToken;

use super::Named;
use crate::commands::{goal, mcp, trust};
use crate::error::{Error, Exit};
use crate::machine::{Machine, usable_setup};
use crate::signals::Signals;
use crate::{detach, ui};

/// Run a node until it is stopped
#[derive(Debug, Args)]
pub struct StartArgs {
    #[command(flatten)]
    node: Named,
    /// Leave it running in the background
    #[arg(long, alias = "tmux")]
    detach: bool,
    /// Answer messages in a fresh conversation
    #[arg(long)]
    new_session: bool,
    /// Write only to the log; --detach passes this.
    #[arg(long, hide = true)]
    in_background: bool,
    /// Stop when the last chat or dashboard has left.
    #[arg(long, hide = true)]
    while_attached: bool,
}

/// Everything that can keep a node from starting.
pub async fn prepare(machine: &Machine, desk: &Desk) -> Result<Setup, Error> {
    machine.require_owner("start a node")?;
    let name = &desk.node.name;
    if ui::is_attended() && !desk.is_tracked().await {
        trust::offer(desk, false).await?;
    }
    let setup = usable_setup(desk).await?;
    if !setup.is_trusted {
        let cause =
            format!("node `{name}` was not made by anet here, so it does not start until it is trusted");
        return Err(Error::new(
            Exit::Error,
            cause,
            format!("`anet trust {name}` shows what it would run, and asks"),
        ));
    }
    environment(&setup)?;
    Ok(setup)
}

/// Starts a node in the background, and returns once it answers.
pub async fn launch(desk: &Desk, while_attached: bool) -> Result<(), Error> {
    let (socket, mut arguments) = (desk.home.socket(&desk.node)?, vec!["node", "start", "--in-background"]);
    arguments.extend(while_attached.then_some("--while-attached").into_iter().chain(["--", &desk.node.name]));
    let answers = async || Ok(tokio::net::UnixStream::connect(&socket).await.is_ok());
    detach::start(desk, &arguments, &todays_log(desk), answers).await
}

pub async fn in_background(desk: &Desk, while_attached: bool) -> Result<(), Error> {
    let name = &desk.node.name;
    launch(desk, while_attached).await?;
    ui::print(ui::PLAIN, format!("Node `{name}` is running. Follow it with `anet logs {name} --follow`."));
    Ok(())
}

fn todays_log(desk: &Desk) -> String {
    format!("{}.log", desk.now().format("%Y-%m-%d"))
}

pub async fn execute(machine: &Machine, args: StartArgs) -> Result<(), Error> {
    let desk = machine.node(&args.node.name).await?;
    let (name, setup) = (desk.node.name.clone(), prepare(machine, &desk).await?);
    let signals = Signals::listen()?;
    let mut claim = desk.store.claim_node(&desk.node).await.map_err(|error| match error {
        StoreError::Held(_) => Error::new(
            Exit::Error,
            format!("node `{name}` is running already"),
            format!("`anet node restart {name}` starts it afresh"),
        ),
        error => error.into(),
    })?;
    let pid = std::process::id();
    desk.update(|state| {
        state.overrides = desk.overrides.clone();
        state.process = goal_process::identity(pid).map(|identity| (pid, identity));
        state.conversation.take_if(|_| args.new_session);
    })
    .await?;

    let mut warnings = Vec::from_iter(desk.switch_runtime().await?.map(|copy| {
        format!("its goals were made on another runtime, so they are archived; to bring them back: anet goal import {name} {}", copy.display())
    }));
    let has_hub = Hub::is_set_for(&setup);
    warnings
        .extend(Hub::of_node(&setup).err().filter(|_| has_hub && args.detach).map(|error| error.to_string()));
    if let Err(error) = goal::check(&Spec { objective: "(any)".into(), ..setup.template }).await {
        warnings.push(format!("{}; {}", error.cause, error.next_step));
    }
    if args.detach {
        warnings.into_iter().for_each(ui::warn);
        drop(claim);
        return in_background(&desk, args.while_attached).await;
    }

    let (tools, variables) = mcp::serve_http(&desk, 0, signals.first.clone()).await?;
    let program = std::env::current_exe()?;
    let root = machine.checkout(&desk.node.project).unwrap_or(&desk.node.project).into();
    let host = Arc::new(Host { desk: desk.clone(), program, root, variables, echoes: !args.in_background });
    let (path, (handle, mailbox)) = (desk.home.socket(&desk.node)?, NodeHandle::new());
    let inbox = Inbox { desk: desk.clone(), node: handle.clone() };
    desk.node.write_file(".pid", &pid.to_string())?;
    let messages = socket::serve(socket::listen(&path)?, inbox.clone(), signals.first.clone());
    let goals = count(desk.store.count_waking(&desk.node).await? as u64, "active goal");
    host.log(Level::Info, &format!("started as process {pid}, with {goals}"));
    warnings.iter().for_each(|warning| host.log(Level::Warning, warning));

    let tools = tokio::spawn(tools);
    let unlink = CancellationToken::new();
    let link = has_hub.then(|| tokio::spawn(hub::serve(inbox, host.clone(), unlink.clone())));

    // It outlives the claim, so that a visitor who waits for the node to stop finds it stopped.
    let mut messages = std::pin::pin!(messages);
    let served = tokio::select! {
        served = goal_sched::serve(desk.clone(), host.clone(), claim.as_mut(), mailbox.while_attached(args.while_attached), signals.first.clone()) => served,
        () = &mut messages => Ok(()),
        () = signals.second.cancelled() => Ok(()),

    };
    unlink.cancel();
    if let Some(link) = link {
        signals.second.run_until_cancelled(link).await;
    }
    tools.abort();
    host.log(Level::Info, "stopped");
    // Neither file is believed, so one that stays does no harm.
    let _ = (std::fs::remove_file(path), std::fs::remove_file(desk.node.folder().join(".pid")));
    drop(claim);
    Ok(served?)
}

struct Host {
    desk: Desk,
    program: PathBuf,
    root: PathBuf,
    /// How an agent command finds the tools over HTTP.
    variables: [(String, String); 2],
    echoes: bool,
}

#[async_trait]
impl NodeHost for Host {
    async fn outfit(&self, name: &str, setup: &Setup) -> Result<Arc<dyn Outfit>, SetupError> {
        let (desk, node) = (&self.desk, &self.desk.node);
        let mut outfit = LocalOutfit::start(desk, setup, name, self.root.clone(), &self.program).await?;
        outfit
            .supervisor
            .keep_nothing()
            .map_err(|cause| SetupError::Folder { folder: outfit.keep.clone(), cause })?;
        outfit.environment.extend(self.variables.clone());
        let place = match desk.store.teams() {
            Some(_) => ("--relay", desk.home.socket(node)?),
            None => ("--project", node.project.clone()),
        };
        outfit.tools = Some(ToolServer {
            name: "loops".into(),
            program: self.program.clone(),
            arguments: ["mcp", place.0, &place.1.to_string_lossy(), "--", &node.name]
                .map(str::to_owned)
                .into(),
            environment: vec![("ANET_HOME".into(), desk.home.path().to_string_lossy().into())],
        });
        Ok(Arc::new(outfit))
    }

    fn checkout(&self) -> &std::path::Path {
        &self.root
    }

    /// Agent Network's format.
    fn log(&self, level: Level, line: &str) {
        let (label, style) = match level {
            Level::Info => ("INFO", ui::PLAIN),
            Level::Warning => ("WARN", ui::DOUBTFUL),
            Level::Error => ("ERROR", ui::BAD),
        };
        let line = format!(
            "[{}] [{label:<5}] [{}] {}",
            Local::now().format("%H:%M:%S"),
            self.desk.node.name,
            one_line(line, 2000)
        );
        if self.echoes {
            ui::print(style, &line);
        }
        // The history has it all, and a log that cannot be written has nowhere to say so.
        let _ = self
            .desk
            .node
            .open_log(&todays_log(&self.desk))
            .map(|mut log| log.write_all(format!("{line}\n").as_bytes()));
    }
}
