//! The `anet` command: arguments, wiring, rendering, hints and exit codes.

mod arguments;
mod commands;
mod detach;
mod error;
mod flags;
mod machine;
mod signals;
mod ui;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use crate::commands::{chat, dashboard, doctor, goal, info, logs, mcp, node, print, run, schedule, trust};
use crate::error::{Error, Exit};
use crate::machine::Machine;

/// Keeps any coding agent working until a goal is proved done.
#[derive(Debug, Parser)]
#[command(name = "anet", version, max_term_width = 110, after_help = EXAMPLE)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

const EXAMPLE: &str = "Example:\n  anet run \"make the tests pass\" --gate \"cargo test\"";

#[derive(Debug, Subcommand)]
enum Command {
    #[command(flatten)]
    OnStore(StoreCommand),
    Schedule(schedule::ScheduleArgs),
    Logs(logs::LogsArgs),
    Mcp(mcp::McpArgs),
    Doctor(doctor::DoctorArgs),
    /// Print a completion script for a shell
    Completions {
        shell: clap_complete::Shell,
    },
    /// Agent Network's short form.
    #[command(hide = true)]
    Stop(node::Named),
    /// Ends the processes of a run that was killed. The watchdog calls this.
    #[command(hide = true)]
    Sweep {
        record: PathBuf,
    },
}

#[derive(Debug, Subcommand)]
enum StoreCommand {
    Run(Box<run::RunArgs>),
    Chat(Box<chat::ChatArgs>),
    #[command(short_flag = 'p', long_flag = "print")]
    Print(Box<print::PrintArgs>),
    Dashboard(dashboard::DashboardArgs),
    #[command(subcommand)]
    Goal(goal::GoalCommand),
    #[command(subcommand)]
    Node(node::NodeCommand),
    Info(info::InfoArgs),
    Trust(trust::TrustArgs),
    /// Agent Network's short forms.
    #[command(hide = true)]
    Create(Box<node::CreateArgs>),
    #[command(hide = true)]
    Start(node::StartArgs),
    /// What people try for `goal list`.
    #[command(hide = true)]
    Status(goal::ListArgs),
}

fn main() -> ExitCode {
    let cli: Cli = arguments::parse();
    let json = match &cli.command {
        Command::OnStore(StoreCommand::Run(args)) => args.options.json,
        Command::OnStore(StoreCommand::Print(args)) => args.options.json,
        _ => false,
    };
    let exit = execute(cli.command).unwrap_or_else(|error| {
        error.report(json);
        error.exit
    });
    ExitCode::from(exit as u8)
}

fn execute(command: Command) -> Result<Exit, Error> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let exit = runtime.block_on(async {
        match command {
            Command::OnStore(StoreCommand::Node(node::NodeCommand::Stop(args))) | Command::Stop(args) => {
                node::execute(&Machine::offline().await?, node::NodeCommand::Stop(args)).await
            }
            Command::OnStore(command) => {
                Machine::with(async |machine| on_store(machine, command).await).await
            }
            Command::Schedule(args) => schedule::execute(&args),
            Command::Logs(args) => logs::execute(&Machine::offline().await?, args).await,
            Command::Mcp(args) => mcp::execute(args).await,
            Command::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Cli::command(), "anet", &mut script);
                ui::print(ui::PLAIN, String::from_utf8_lossy(&script));
                Ok(Exit::Success)
            }
            Command::Doctor(args) => doctor::execute(args).await,
            Command::Sweep { record } => Ok(goal_process::sweep(&record).await.map(|()| Exit::Success)?),
        }
    });
    // A scan of a large folder that was cancelled is not worth waiting for.
    runtime.shutdown_background();
    exit
}

async fn on_store(machine: &Machine, command: StoreCommand) -> Result<Exit, Error> {
    match command {
        StoreCommand::Run(args) => run::execute(machine, *args).await,
        StoreCommand::Chat(args) => chat::execute(machine, *args).await,
        StoreCommand::Print(args) => print::execute(machine, *args).await,
        StoreCommand::Dashboard(args) => dashboard::execute(machine, args).await,
        StoreCommand::Goal(command) => goal::execute(machine, command).await,
        StoreCommand::Node(command) => node::execute(machine, command).await,
        StoreCommand::Info(args) => info::execute(machine, args).await,
        StoreCommand::Trust(args) => trust::execute(machine, args).await,
        StoreCommand::Create(args) => node::execute(machine, node::NodeCommand::Create(args)).await,
        StoreCommand::Start(args) => node::execute(machine, node::NodeCommand::Start(args)).await,
        StoreCommand::Status(args) => goal::execute(machine, goal::GoalCommand::List(args)).await,
    }
}
