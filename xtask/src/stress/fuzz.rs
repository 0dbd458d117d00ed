//! Coverage-guided fuzzing of our own parsers, with the targets in `fuzz/`.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use fastrand::Rng;
use goal_core::text::ends;

use super::Trial;
use super::rig::children_ticks;
use crate::stage::home;
use crate::{cargo, command, scratch, seal, workspace_root};

const PROGRAM: &str = "anet-fuzz";
const SEEDS: &str = "fuzz-seeds.json";
const STREAMS: &str = "agent-streams";
/// A short input that takes longer is a hang, however loaded the machine is.
const MOST_SECONDS: u32 = 60;
/// The same for a long one, in processor time.
const MOST_PROCESSOR_SECONDS: u32 = 60;

/// Each target's first inputs.
pub type Seeds = BTreeMap<String, Vec<String>>;

/// A target's file has one seed a line, with `⏎` for a line end. Agent streams start from the tapes.
pub fn seeds() -> Result<Seeds> {
    let name = |path: &Path| path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    let mut seeds = Seeds::new();
    for file in entries(&workspace_root().join("fuzz/seeds"))? {
        seeds.insert(
            name(&file),
            fs::read_to_string(&file)?.lines().map(|seed| seed.replace('⏎', "\n")).collect(),
        );
    }
    for agent in entries(&workspace_root().join("crates/agent/tests/tapes"))? {
        for tape in entries(&agent)? {
            let tape = fs::read_to_string(tape)?;
            let heard: String =
                tape.split_inclusive('\n').filter(|line| line.starts_with(['<', '~'])).collect();
            seeds.entry(STREAMS.into()).or_default().push(format!("{}\n{heard}", name(&agent)));
        }
    }
    Ok(seeds)
}

fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut paths = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}

/// The files that [`run`] needs in its seal, which hides the checkout.
pub fn build(seeds: &Seeds) -> Result<[(&'static str, PathBuf); 2]> {
    let target = cargo::cache("fuzz")?;
    let mut build = cargo::cargo("build --quiet --manifest-path fuzz/Cargo.toml --target-dir");
    command::run(build.arg(&target).env("RUSTC_WRAPPER", workspace_root().join("fuzz/instrument")))?;
    fs::write(target.join(SEEDS), serde_json::to_string(seeds)?)?;
    Ok([(PROGRAM, target.join("debug").join(PROGRAM)), (SEEDS, target.join(SEEDS))])
}

pub fn run(target: &str, trial: &mut Trial) -> Result<String> {
    let seeds: Seeds = serde_json::from_slice(&fs::read(seal::given(SEEDS))?)?;
    let seeds = seeds.get(target).context("there is no such target")?;
    for (number, seed) in seeds.iter().enumerate() {
        scratch::write(&home(&format!("corpus/{number}")), seed)?;
    }
    let mut fuzzer = Command::new(PROGRAM);
    fuzzer.arg(home("corpus")).args([
        format!("-seed={}", trial.random.u32(1..)),
        format!("-max_total_time={}", trial.size(3, 120)),
        format!("-timeout={MOST_SECONDS}"),
        format!("-dict={}", dictionary(seeds)?.display()),
    ]);
    let log = try_inputs(&mut fuzzer, target)?;
    let (long_inputs, mut slowest) = (trial.size(3, 40), 0.0_f64);
    for _ in 0..long_inputs {
        let (before, piece, after) =
            cut(trial.random.choice(seeds).context("there is no seed")?, &mut trial.random);
        fs::write(
            home("long"),
            format!("{before}{}{after}", piece.repeat(trial.size(6000, 60_000) / piece.len())),
        )?;
        let mut limited = command::words(&format!("prlimit --cpu={MOST_PROCESSOR_SECONDS} {PROGRAM}"));
        let start = children_ticks()?;
        let tried = try_inputs(limited.arg(home("long")), target);
        slowest = slowest.max((children_ticks()? - start) / 100.0);
        tried.with_context(|| format!("{piece:?} was repeated between {before:?} and {after:?}"))?;
    }
    let figure = |stage: &str, place: usize| {
        let line = log.lines().find(|line| line.contains(stage));
        line.and_then(|line| line.trim_start_matches('#').split_whitespace().nth(place)).unwrap_or("?")
    };
    let (inputs, seeded, reached) = (figure("\tDONE", 0), figure("\tINITED", 3), figure("\tDONE", 3));
    Ok(format!(
        "{inputs} inputs took coverage from {seeded} to {reached} edges; the slowest of {long_inputs} long ones took {slowest} s"
    ))
}

/// Returns libFuzzer's log.
fn try_inputs(fuzzer: &mut Command, target: &str) -> Result<String> {
    fuzzer.env("ANET_FUZZ_TARGET", target).env("TMPDIR", seal::SMALL_DISK);
    fuzzer.arg(format!("-exact_artifact_path={}", home("found").display()));
    let ended = fuzzer.output()?;
    let mut log = String::from_utf8_lossy(&ended.stderr).into_owned();
    if let Ok(input) = fs::read(home("found")) {
        let (text, exact) = (String::from_utf8_lossy(&input), BASE64_STANDARD.encode(&input));
        log = format!("{}\nthe input: {text:?}\nin base64: {exact}", ends(&log, 3000));
    }
    ensure!(ended.status.success(), "the fuzzer ended with {}:\n{log}", ended.status);
    Ok(log)
}

/// Cuts a few characters out of a seed. Repeated, they show the deep recursion and the square laws that
/// libFuzzer's short inputs hide.
fn cut<'a>(seed: &'a str, random: &mut Rng) -> (&'a str, &'a str, &'a str) {
    let (before, rest) = seed.split_at(seed.floor_char_boundary(random.usize(..seed.len())));
    let (piece, after) = rest.split_at(rest.ceil_char_boundary(random.usize(1..12)));
    (before, piece, after)
}

/// With no sanitizer, libFuzzer does not see strings being compared, so it is told the seeds' words.
fn dictionary(seeds: &[String]) -> Result<PathBuf> {
    let extremes =
        "4294967296 9223372036854775807 18446744073709551615 1e308 -1 null 9999 0000 İ 😀 \u{3000}";
    let words = seeds.iter().flat_map(|seed| seed.split(|c: char| !c.is_alphabetic() && c != '_'));
    let mut words: Vec<_> =
        words.chain(extremes.split(' ')).filter(|word| (2..32).contains(&word.len())).collect();
    words.sort_unstable();
    words.dedup();
    let entry = |word: &&str| {
        format!("\"{}\"\n", String::from_iter(word.bytes().map(|byte| format!("\\x{byte:02x}"))))
    };
    scratch::write(&home("dictionary"), &words.iter().map(entry).collect::<String>())?;
    Ok(home("dictionary"))
}
