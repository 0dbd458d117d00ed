//! Benchmarks of the release build. Each runs in a seal, beside its peers, and prints its own figures.
//! A new one is a file and a line in [`BENCHES`].

mod agents;
mod bare;
mod chat;
mod dashboard;
mod evidence;
mod hermes;
mod library;
pub mod measure;
mod node;
mod output;
mod postgres;
mod report;
mod repository;
mod stand_in;
mod store;
mod turns;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use crate::agents::{AGENTS, Agent};
use crate::seal::{self, Seal};
use crate::{cargo, command};

/// A name, and a function that is told how many rounds to take the median of.
type Bench = (&'static str, fn(usize) -> Result<()>);

/// The benchmarks that need no real agent. The others are called `agent/<name>`.
const BENCHES: &[Bench] = &[
    ("turns", turns::run),
    ("repository", repository::run),
    ("evidence", evidence::run),
    ("output", output::run),
    ("store", store::run),
    ("node/due", node::due::run),
    ("node/edit", node::edit::run),
    ("node/commands", node::commands::run),
    ("node/history", node::history::run),
    ("node/idle", node::idle::run),
    ("node/day", node::day::run),
    ("node/every", node::every::run),
    ("library", library::run),
    ("chat", chat::run),
    ("dashboard", dashboard::run),
    ("postgres", postgres::run),
];
const LIMIT: Duration = Duration::from_secs(30 * 60);

/// Measure the release build beside its peers, and say which goals are met (Linux)
#[derive(clap::Args)]
pub struct Args {
    /// Run only those whose name holds this: turns, repository, evidence, output, store, library, chat, dashboard, postgres, `node/<name>`, `agent/<name>`
    filter: Option<String>,
    /// How many interleaved rounds each median is taken over
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u8).range(1..))]
    rounds: u8,
    /// Measure this ralph-orchestrator (`cargo install ralph-cli@2.10.1`) in `turns` too
    #[arg(long, value_name = "PATH")]
    ralph: Option<PathBuf>,
    #[command(flatten)]
    anet: cargo::AnetArg,
}

pub fn run(args: &Args) -> Result<()> {
    let filter = args.filter.as_deref().unwrap_or_default();
    let plain = BENCHES.iter().map(|(name, _)| (name.to_string(), None));
    let with_agent = AGENTS.iter().map(|agent| (format!("agent/{}", agent.name()), Some(agent)));
    let chosen: Vec<_> = plain.chain(with_agent).filter(|(name, _)| name.contains(filter)).collect();
    ensure!(!chosen.is_empty(), "no benchmark's name holds `{filter}`; see `cargo xtask bench --help`");

    let [anet, xtask] = match args.anet.anet {
        Some(_) => [args.anet.path()?, std::env::current_exe()?],
        None => cargo::build(
            "--release --package anet --package xtask --features anet/postgres",
            ["anet", "xtask"],
        )?,
    };
    let mut programs = vec![("anet", &*anet), ("xtask", &*xtask)];
    programs.extend(args.ralph.as_deref().map(|ralph| ("ralph", ralph)));
    let seal = Seal::new(&programs)?;
    crate::agents::install(chosen.iter().filter_map(|(_, agent)| *agent))?;
    if chosen.iter().any(|(name, _)| name == "node/commands") {
        hermes::install()?;
    }

    println!("{}; medians of {} rounds", report::machine()?, args.rounds);
    let mut broken = Vec::new();
    for (name, _) in &chosen {
        println!("\n{name}");
        if seal.run(&["xtask", "bench-one", name, &args.rounds.to_string()], LIMIT, command::run).is_err() {
            broken.push(name);
        }
        report::figure("load average", report::load_average()?);
    }
    // A missed goal is a figure to read. Only a benchmark that could not measure is an error.
    ensure!(broken.is_empty(), "these could not be measured: {broken:?}");
    Ok(())
}

/// The inside of a benchmark's seal.
pub fn run_one(name: &str, rounds: usize) -> Result<()> {
    seal::ensure_inside()?;
    match name.strip_prefix("agent/") {
        Some(agent) => agents::run(Agent::named(agent)?, rounds),
        None => BENCHES.iter().find(|bench| bench.0 == name).context("there is no such benchmark")?.1(rounds),
    }
}
