//! What a chat adds to a reply and to a goal's turns, in a small and in a large repository.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use super::measure::{OUT_OF_TURNS, interleave, median};
use super::report;
use super::stand_in::{AGENT, Turns, anet_run, small_project, time_turns};
use crate::stage::home;
use crate::{command, scratch};

const FILES: usize = 20_000;
const REPLIES_A_ROUND: usize = 5;
const TURNS: usize = 100;

const REPLIERS: [(&str, &str, &[&str]); 3] = [
    ("the bare stand-in", "sh", &["-c", AGENT]),
    ("anet -p", "anet", &["-p", "hello", "--agent-cmd", AGENT]),
    ("piped chat, node stopped", "anet", &["chat", "--agent-cmd", AGENT]),
];

pub fn run(rounds: usize) -> Result<()> {
    let (small, large) = (small_project("small")?, home("large"));
    scratch::repository(
        &large,
        (0..FILES).map(|n| (format!("src/{}/{n}.rs", n / 100), format!("// {n}\n"))),
    )?;
    // git reads again each file that is as new as its index, until it has written a later index.
    thread::sleep(Duration::from_secs(2));
    command::output(command::words("git status").current_dir(&large))?;

    for (size, project) in [("1 file", &small), ("20,000 files", &large)] {
        let replies = interleave(rounds * REPLIES_A_ROUND, &REPLIERS, |(_, program, arguments)| {
            to_reply(Command::new(program).args(*arguments).current_dir(project))
        })?;
        for ((name, ..), seconds) in REPLIERS.iter().zip(&replies) {
            report::time(&format!("{size}: to the reply, {name}"), median(seconds, |seconds| *seconds));
        }
        let runs = interleave(rounds, &[run_turns, chat_turns], |turns| turns(project))?;
        let [run, chat] = [0, 1].map(|who| median(&runs[who], Turns::gap));
        report::time(&format!("{size}: gap between turns, anet run"), run);
        report::time(&format!("{size}: gap between turns, chat"), chat);
        report::figure(&format!("{size}: chat's gap, beside anet run's"), format!("{:.2} times", chat / run));
    }
    Ok(())
}

/// Seconds from the launch until the stand-in's reply can be read.
fn to_reply(replier: &mut Command) -> Result<f64> {
    let (input, mut typed) = std::io::pipe()?;
    writeln!(typed, "hello")?;
    drop(typed);
    let start = Instant::now();
    let mut child = replier.stdin(input).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
    let mut lines = BufReader::new(child.stdout.take().context("no output")?).lines().map_while(Result::ok);
    let seconds = lines.find(|line| line.contains("step ")).map(|_| start.elapsed().as_secs_f64());
    lines.for_each(drop);
    ensure!(child.wait()?.success(), "{replier:?} failed");
    seconds.with_context(|| format!("{replier:?} gave no reply"))
}

fn run_turns(project: &Path) -> Result<Turns> {
    time_turns(&mut anet_run(project, AGENT, TURNS)?, TURNS, &[OUT_OF_TURNS])
}

fn chat_turns(project: &Path) -> Result<Turns> {
    let script = format!(r#"echo '/goal --max={TURNS} keep going' | anet chat --agent-cmd "$0""#);
    time_turns(Command::new("sh").args(["-c", &script, AGENT]).current_dir(project), TURNS, &[0])
}
