//! Tries to break anet. Each scenario runs in a seal of its own, under a cap on memory and time.
//! A new one is a file and a line in [`SCENARIOS`].

mod crowd;
mod disk;
mod fuzz;
mod growth;
mod kill;
mod limits;
mod rig;
mod wakes;

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use fastrand::Rng;

use crate::cargo;
use crate::seal::{self, Seal};

/// A name, and a function that says what it did.
type Scenario = (&'static str, fn(&mut Trial) -> Result<String>);

/// All but the fuzz targets, which are called `fuzz/<target>`.
const SCENARIOS: &[Scenario] = &[
    ("kill/runs", kill::runs::run),
    ("kill/wakes", kill::wakes::run),
    ("kill/edits", kill::edits::run),
    ("kill/chat", kill::chat::run),
    ("disk/full", disk::full),
    ("disk/read-only", disk::read_only),
    ("crowd", crowd::run),
    ("limits", limits::run),
    ("growth", growth::run),
    ("many-wakes", wakes::run),
];
const MOST_MEBIBYTES: u64 = 2048;

/// Try to break anet with kills, a full disk, crowds, fuzzing, limits and 100,000 wakes (Linux)
#[derive(clap::Args)]
pub struct Args {
    /// Run only those whose name holds this: `kill/<what>`, `disk/<fault>`, crowd, limits, growth, many-wakes, `fuzz/<target>`
    filter: Option<String>,
    #[command(flatten)]
    form: Form,
    #[command(flatten)]
    anet: cargo::AnetArg,
}

#[derive(clap::Args)]
pub struct Form {
    /// Take a few minutes, with the debug build
    #[arg(long)]
    short: bool,
    /// Decides every random choice, though not how the machine times them
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..))]
    seed: u32,
}

/// What a scenario is given.
struct Trial {
    is_short: bool,
    random: Rng,
}

impl Trial {
    fn size<T>(&self, short: T, long: T) -> T {
        if self.is_short { short } else { long }
    }
}

pub fn run(args: &Args) -> Result<()> {
    let (filter, Form { short, seed }) = (args.filter.as_deref().unwrap_or_default(), &args.form);
    let seeds = fuzz::seeds()?;
    let names = SCENARIOS.iter().map(|(name, _)| name.to_string());
    let names = names.chain(seeds.keys().map(|target| format!("fuzz/{target}")));
    let chosen: Vec<_> = names.filter(|name| name.contains(filter)).collect();
    ensure!(!chosen.is_empty(), "no scenario's name holds `{filter}`; see `cargo xtask stress --help`");

    let is_fuzz = |name: &String| name.starts_with("fuzz/");
    let mut programs = if chosen.iter().all(is_fuzz) {
        vec![("xtask", std::env::current_exe()?)]
    } else if *short || args.anet.anet.is_some() {
        vec![("anet", args.anet.path()?), ("xtask", std::env::current_exe()?)]
    } else {
        let build = "--release --package anet --package xtask --features anet/postgres";
        ["anet", "xtask"].into_iter().zip(cargo::build(build, ["anet", "xtask"])?).collect()
    };
    if chosen.iter().any(is_fuzz) {
        programs.extend(fuzz::build(&seeds)?);
    }
    let programs: Vec<_> = programs.iter().map(|(name, path)| (*name, path.as_path())).collect();
    let seal = Seal::new(&programs)?.with_memory_cap(MOST_MEBIBYTES);

    let flags = format!("--seed {seed}{}", if *short { " --short" } else { "" });
    let limit = Duration::from_secs(60 * if *short { 10 } else { 60 });
    let mut failed = Vec::new();
    for name in &chosen {
        let (job, start) = (format!("xtask stress-one {name} {flags}"), Instant::now());
        let ended = seal.run(&Vec::from_iter(job.split(' ')), limit, |job| Ok(job.output()?))?;
        let (verdict, words) =
            if ended.status.success() { ("ok", ended.stdout) } else { ("FAILED", ended.stderr) };
        let (seconds, words) = (start.elapsed().as_secs_f64(), String::from_utf8_lossy(&words));
        println!("{verdict:<6} {name:<19} {seconds:>6.1} s  {}", words.trim_end());
        failed.extend((!ended.status.success()).then(|| format!("cargo xtask stress {name} {flags}")));
    }
    ensure!(failed.is_empty(), "these failed:\n{}", failed.join("\n"));
    Ok(())
}

/// The inside of a scenario's seal.
pub fn run_one(name: &str, form: &Form) -> Result<()> {
    seal::ensure_inside()?;
    let trial = &mut Trial { is_short: form.short, random: Rng::with_seed(form.seed.into()) };
    let summary = match name.strip_prefix("fuzz/") {
        Some(target) => fuzz::run(target, trial)?,
        None => {
            SCENARIOS.iter().find(|known| known.0 == name).context("there is no such scenario")?.1(trial)?
        }
    };
    seal::ensure_empty()?;
    println!("{summary}");
    Ok(())
}
