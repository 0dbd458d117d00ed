//! The project's own tasks: `cargo xtask --help`.

mod agents;
mod bench;
mod browser;
mod cargo;
mod ci;
mod command;
mod demo;
mod e2e;
mod model;
mod postgres;
mod scratch;
mod seal;
mod stage;
mod stress;
mod transcripts;
mod wait;

use std::path::Path;

use clap::Parser;

/// The hidden tasks are the parts of other tasks that run as processes of their own.
#[derive(Parser)]
#[command(bin_name = "cargo xtask", about, long_about = None)]
enum Task {
    Demo(demo::Args),
    /// Check formatting, lints, documentation and the order of the layers
    Ci,
    E2e(e2e::Args),
    Bench(bench::Args),
    Stress(stress::Args),
    Evidence(transcripts::evidence::Args),
    Judge(transcripts::judge::Args),
    #[command(hide = true)]
    StandIn,
    #[cfg(target_os = "linux")]
    #[command(hide = true)]
    SealInit(seal::init::Args),
    #[command(hide = true)]
    E2eCase {
        agent: String,
        case: String,
    },
    #[command(hide = true)]
    BenchOne {
        name: String,
        rounds: usize,
    },
    #[command(hide = true)]
    StressOne {
        name: String,
        #[command(flatten)]
        form: stress::Form,
    },
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Demo(args) => demo::run(&args),
        Task::Ci => ci::run(),
        Task::E2e(args) => e2e::run(&args),
        Task::Bench(args) => bench::run(&args),
        Task::Stress(args) => stress::run(&args),
        Task::Evidence(args) => transcripts::evidence::run(&args),
        Task::Judge(args) => transcripts::judge::run(&args),
        Task::StandIn => demo::stand_in(),
        #[cfg(target_os = "linux")]
        Task::SealInit(args) => seal::init::run(&args),
        Task::E2eCase { agent, case } => e2e::run_case(&agent, &case),
        Task::BenchOne { name, rounds } => bench::run_one(&name, rounds),
        Task::StressOne { name, form } => stress::run_one(&name, &form),
    }
}

fn workspace_root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is inside the workspace")
}
