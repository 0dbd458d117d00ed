//! Choosing a judge's evidence from a very long transcript.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use goal_core::permission::{ToolKind, ToolUse};
use goal_core::{JudgeSetup, Spec};
use goal_judge::{Case, Ledger, Topic};

use super::measure::{interleave, median, peak_mebibytes};
use super::report;

const BYTES: usize = 60_000_000;
const DECIDING_CALL: usize = 40;
const DECIDING_LINE: &str = "test invoice::rounds_half_to_even ... FAILED";

pub fn run(rounds: usize) -> Result<()> {
    let peak = || peak_mebibytes(std::process::id()).context("cannot read this process's memory");
    let topic = Topic::of(&Spec::new("make the invoice rounding tests pass"));
    let short = replay(&topic, BYTES / 10).and_then(|_| peak())?;
    let times = interleave(rounds, &[BYTES], |bytes| replay(&topic, *bytes))?.concat();
    report::time("recording 60 MB of tool calls", median(&times, |[recording, _]| recording.as_secs_f64()));
    report::time("choosing the evidence", median(&times, |[_, choosing]| choosing.as_secs_f64()));
    report::memory("peak memory after 6 MB", short);
    report::memory("peak memory after 60 MB", peak()?);
    report::at_most("growth for ten times the transcript", peak()? / short, 1.5, "times");
    Ok(())
}

/// The time spent recording and choosing. Calls are made one by one, as an agent's arrive.
fn replay(topic: &Topic, bytes: usize) -> Result<[Duration; 2]> {
    let (mut ledger, mut recording) = (Ledger::default(), Duration::ZERO);
    let (mut number, mut recorded) = (0, 0);
    while recorded < bytes {
        let (tool, output) = call(number);
        let start = Instant::now();
        ledger.record(topic, &tool, &output, number == DECIDING_CALL);
        recording += start.elapsed();
        (number, recorded) = (number + 1, recorded + output.len());
    }
    let (case, start) =
        (Case { topic, reply: "All done.", gates: &[], diffs: &[], unlisted: 0 }, Instant::now());
    let evidence = ledger.select(&case, JudgeSetup::default().window);
    let choosing = start.elapsed();
    ensure!(
        evidence.observed.contains(DECIDING_LINE),
        "the failure in call {DECIDING_CALL} of {number} was lost"
    );
    Ok([recording, choosing])
}

/// Reads, searches and builds of about 20 kB each, and one early test run that fails in its middle.
fn call(number: usize) -> (ToolUse, String) {
    let lines = |line: &dyn Fn(usize) -> String| (0..400).map(|n| line(n) + "\n").collect::<String>();
    let (kind, input, output) = match number % 3 {
        _ if number == DECIDING_CALL => {
            let passes = lines(&|n| format!("test ledger::case_{n} ... ok"));
            let output =
                format!("{passes}{DECIDING_LINE}\n{passes}test result: FAILED. 800 passed; 1 failed\n");
            (ToolKind::Execute, "cargo test".into(), output)
        }
        0 => (
            ToolKind::Read,
            format!("src/part_{number}.rs"),
            lines(&|n| format!("    let total_{n} = subtotal({number}) + shipping({n});")),
        ),
        1 => (
            ToolKind::Search,
            format!("total_{number}"),
            lines(&|n| format!("src/part_{n}.rs:{number}: let total_{number} = subtotal({n});")),
        ),
        _ => (
            ToolKind::Execute,
            format!("cargo build -p part{number}"),
            lines(&|n| format!("   Compiling dependency-{n} v0.{number}.0 (/project/vendor)")),
        ),
    };
    (ToolUse { kind, name: format!("{kind:?}"), input, paths: Vec::new() }, output)
}
