//! The `anet` command: arguments, wiring, rendering, hints and exit codes.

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

use crate::commands::{doctor, goal, info, logs, mcp, node, run, schedule, trust};
use crate::error::{Error, Exit};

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
    Run(Box<run::RunArgs>),
    #[command(subcommand)]
    Goal(goal::GoalCommand),
    #[command(subcommand)]
    Node(node::NodeCommand),
    Schedule(schedule::ScheduleArgs),
    Info(info::InfoArgs),
    Logs(logs::LogsArgs),
    Trust(trust::TrustArgs),
    Mcp(mcp::McpArgs),
    Doctor(doctor::DoctorArgs),
    /// Print a completion script for a shell
    Completions {
        shell: clap_complete::Shell,
    },
    /// Agent Network's short forms.
    #[command(hide = true)]
    Create(Box<node::CreateArgs>),
    #[command(hide = true)]
    Start(node::StartArgs),
    #[command(hide = true)]
    Stop(node::Named),
    /// Ends the processes of a run that was killed. The watchdog calls this.
    #[command(hide = true)]
    Sweep {
        record: PathBuf,
    },
}

fn main() -> ExitCode {
    let cli = Cli::parse();
    let json = matches!(&cli.command, Command::Run(args) if args.json);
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
            Command::Run(args) => run::execute(*args).await,
            Command::Goal(command) => goal::execute(command).await,
            Command::Node(command) => node::execute(command).await,
            Command::Create(args) => node::execute(node::NodeCommand::Create(args)).await,
            Command::Start(args) => node::execute(node::NodeCommand::Start(args)).await,
            Command::Stop(args) => node::execute(node::NodeCommand::Stop(args)).await,
            Command::Schedule(args) => schedule::execute(&args),
            Command::Info(args) => info::execute(args).await,
            Command::Logs(args) => logs::execute(args).await,
            Command::Trust(args) => trust::execute(args).await,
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
