//! The real `anet` with each real agent program against the scripted model, and with an MCP client, a
//! terminal, a browser and PostgreSQL.
//! Each case has its own seal.

mod cases;
mod chat;
mod dashboard;
mod inspector;
mod install;
pub mod node;
mod postgres;
mod run;

use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use cases::{CASES, FILES};

use crate::agents::{self, AGENTS, Agent, INSPECTOR};
use crate::cargo::AnetArg;
use crate::model::Lane;
use crate::seal::Seal;
use crate::stage::Stage;

const CASE_LIMIT: Duration = Duration::from_secs(600);
/// An agent keeps a core busy while it starts, but then mostly waits.
const CASES_AT_ONCE: usize = 2;

pub type Case = (&'static str, fn() -> Result<()>);

/// The cases that are not for each agent, by the first part of their names.
const SUITES: [(&str, &[Case]); 4] = [
    (INSPECTOR.command, inspector::CASES),
    ("chat", chat::CASES),
    ("dashboard", dashboard::CASES),
    ("postgres", postgres::CASES),
];
/// These run cargo, which a seal would cut off from its files. They start no agent.
const UNSEALED: [Case; 3] = [
    ("postgres/store", postgres::store_tests),
    ("install/git", install::from_git),
    ("install/crates", install::from_crates),
];

/// Drive pinned Claude Code, Codex, opencode, Gemini CLI and Grok against a scripted model, and the MCP Inspector against the tools; the chat in a terminal, the dashboard in Chromium, nodes on PostgreSQL, and `cargo install` (Linux)
#[derive(clap::Args)]
pub struct Args {
    /// Run only the cases whose name holds this, such as `codex` or `/ctrl-c`
    filter: Option<String>,
    /// Show anet's output for the cases that pass too
    #[arg(long)]
    verbose: bool,
    #[command(flatten)]
    anet: AnetArg,
}

pub fn run(args: &Args) -> Result<()> {
    let filter = args.filter.as_deref().unwrap_or_default();
    let all =
        AGENTS.iter().flat_map(|agent| CASES.iter().map(move |(case, _)| (agent.package.command, *case)));
    let all =
        all.chain(SUITES.iter().flat_map(|(suite, cases)| cases.iter().map(|(case, _)| (*suite, *case))));
    let chosen: Vec<_> = all.filter(|(program, case)| format!("{program}/{case}").contains(filter)).collect();
    let unsealed: Vec<_> = UNSEALED.iter().filter(|(name, _)| name.contains(filter)).collect();
    ensure!(
        !chosen.is_empty() || !unsealed.is_empty(),
        "no case's name holds `{filter}`; they are like claude/{}",
        CASES[0].0
    );
    let seal = Seal::new(&[("anet", &args.anet.path()?), ("xtask", &std::env::current_exe()?)])?;
    let packages = AGENTS.iter().map(|agent| &agent.package).chain([&INSPECTOR]);
    // A case's name starts with the program that it needs, or ends with it, as `chat/with-claude` does.
    let is_needed = |name| chosen.iter().any(|(program, case)| *program == name || case.ends_with(name));
    agents::install_packages(packages.filter(|package| is_needed(package.command)))?;

    let (next, passed) = (AtomicUsize::new(0), AtomicUsize::new(0));
    let work = || {
        while let Some((program, case)) = chosen.get(next.fetch_add(1, Ordering::Relaxed)) {
            passed.fetch_add(passes(&seal, program, case, args.verbose).into(), Ordering::Relaxed);
        }
    };
    thread::scope(|scope| (0..CASES_AT_ONCE).for_each(|_| _ = scope.spawn(work)));
    let passed = passed.into_inner()
        + unsealed
            .iter()
            .filter(|(name, check)| {
                let (start, result) = (Instant::now(), check());
                report(
                    name,
                    start,
                    result.is_ok(),
                    &result.err().map(|error| format!("{error:#}")).unwrap_or_default(),
                )
            })
            .count();
    let failed = chosen.len() + unsealed.len() - passed;
    println!("{passed} passed, {failed} failed");
    ensure!(failed == 0, "not every case passed");
    Ok(())
}

/// Runs one case and prints its line.
fn passes(seal: &Seal, program: &str, case: &str, verbose: bool) -> bool {
    let start = Instant::now();
    let (passed, output) = match seal
        .run(&["xtask", "e2e-case", program, case], CASE_LIMIT, |job| Ok(job.output()?))
    {
        Ok(job) => {
            (job.status.success(), String::from_utf8_lossy(&[job.stdout, job.stderr].concat()).into_owned())
        }
        Err(error) => (false, format!("{error:#}")),
    };
    report(&format!("{program}/{case}"), start, passed, if verbose || !passed { &output } else { "" })
}

fn report(name: &str, start: Instant, passed: bool, output: &str) -> bool {
    let (word, details) = (
        if passed { "ok" } else { "FAILED" },
        String::from_iter(output.lines().map(|line| format!("\n    {line}"))),
    );
    println!("{word:<6} {name:<26} {:>5.1} s{details}", start.elapsed().as_secs_f64());
    passed
}

/// The inside of a case's seal.
pub fn run_case(program: &str, case: &str) -> Result<()> {
    if let Some((_, cases)) = SUITES.iter().find(|(suite, _)| *suite == program) {
        return cases.iter().find(|(name, _)| *name == case).context("there is no such case")?.1();
    }
    let (_, check) = CASES.iter().find(|(name, _)| *name == case).context("there is no such case")?;
    let stage = Stage::new(Agent::named(program)?, FILES)?;
    let result = check(&stage);
    for lane in [Lane::Work, Lane::Judge, Lane::Side] {
        for request in stage.model.requests(lane) {
            println!("{lane:?} request: {} tools, answered with {:?}", request.tools.len(), request.tokens);
        }
    }
    result
}
