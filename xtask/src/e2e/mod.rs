//! The real `anet` with each real agent program, against the scripted model, and with an MCP client.
//! Each case has its own seal.

mod cases;
mod inspector;
mod node;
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

const CASE_LIMIT: Duration = Duration::from_secs(240);
/// An agent keeps a core busy while it starts, but then mostly waits.
const CASES_AT_ONCE: usize = 2;

/// Drive pinned Claude Code, Codex, opencode, Gemini CLI and Grok against a scripted model, and the MCP Inspector against the tools (Linux)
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
    let all = AGENTS.iter().flat_map(|agent| CASES.iter().map(move |(case, _)| (&agent.package, *case)));
    let all = all.chain(inspector::CASES.iter().map(|(case, _)| (&INSPECTOR, *case)));
    let chosen: Vec<_> =
        all.filter(|(program, case)| format!("{}/{case}", program.command).contains(filter)).collect();
    ensure!(!chosen.is_empty(), "no case's name holds `{filter}`; they are like claude/{}", CASES[0].0);
    let seal = Seal::new(&[("anet", &args.anet.path()?), ("xtask", &std::env::current_exe()?)])?;
    agents::install_packages(chosen.iter().map(|(program, _)| *program))?;

    let (next, passed) = (AtomicUsize::new(0), AtomicUsize::new(0));
    let work = || {
        while let Some((program, case)) = chosen.get(next.fetch_add(1, Ordering::Relaxed)) {
            passed.fetch_add(passes(&seal, program.command, case, args.verbose).into(), Ordering::Relaxed);
        }
    };
    thread::scope(|scope| (0..CASES_AT_ONCE).for_each(|_| _ = scope.spawn(work)));
    let passed = passed.into_inner();
    println!("{passed} passed, {} failed", chosen.len() - passed);
    ensure!(passed == chosen.len(), "not every case passed");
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
    let details: String =
        output.lines().filter(|_| verbose || !passed).map(|line| format!("\n    {line}")).collect();
    let (word, name) = (if passed { "ok" } else { "FAILED" }, format!("{program}/{case}"));
    println!("{word:<6} {name:<22} {:>5.1} s{details}", start.elapsed().as_secs_f64());
    passed
}

/// The inside of a case's seal.
pub fn run_case(program: &str, case: &str) -> Result<()> {
    if program == INSPECTOR.command {
        return inspector::CASES.iter().find(|(name, _)| *name == case).context("there is no such case")?.1();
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
