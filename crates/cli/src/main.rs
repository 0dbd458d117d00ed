//! The `anet` command: arguments, wiring, rendering, hints and exit codes.

mod commands;
mod error;
mod flags;
mod machine;
mod signals;
mod ui;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::commands::{doctor, goal, run};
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
    Doctor(doctor::DoctorArgs),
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
            Command::Doctor(args) => doctor::execute(args).await,
            Command::Sweep { record } => Ok(goal_process::sweep(&record).await.map(|()| Exit::Success)?),
        }
    });
    // A scan of a large folder that was cancelled is not worth waiting for.
    runtime.shutdown_background();
    exit
}
