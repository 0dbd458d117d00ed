//! Ten turns of a real agent with no model latency: anet, the usual shell loop, and a bare client.

use std::process::Command;

use anyhow::{Result, ensure};

use super::measure::{self, OUT_OF_TURNS, interleave, median};
use super::stand_in::{FAILING_GATE, start_count};
use super::{bare, report};
use crate::agents::Agent;
use crate::model::{Lane, Rule};
use crate::seal;
use crate::stage::Stage;

const TURNS: usize = 10;
const OBJECTIVE: &str = "make the checks pass";

/// Takes the ten turns, and says how many seconds that took.
type Runner = (&'static str, fn(&Stage) -> Result<f64>);

const RUNNERS: [Runner; 3] = [
    ("anet", anet),
    ("shell loop that respawns it", shell_loop),
    ("bare client", |stage| bare::run(stage, OBJECTIVE, FAILING_GATE, TURNS)),
];

pub fn run(agent: &'static Agent, rounds: usize) -> Result<()> {
    let stage = Stage::new(agent, &[("README.md", "A project.\n")])?;
    start_count()?;
    // An agent's first start in a home sets up caches and databases.
    converse(&stage, &RUNNERS[0])?;
    let times = interleave(rounds, &RUNNERS, |runner| converse(&stage, runner))?;
    let [anet, shell_loop, bare] = [0, 1, 2].map(|runner| median(&times[runner], |seconds| *seconds));
    RUNNERS.iter().zip([anet, shell_loop, bare]).for_each(|((name, _), seconds)| report::time(name, seconds));
    report::at_least("faster than the shell loop", shell_loop / anet, 3.0, "times");
    report::at_most("time, beside the bare client's", anet / bare, 1.15, "times");
    Ok(())
}

/// Times a runner, and checks that it really held one conversation of ten turns.
fn converse(stage: &Stage, (name, runner): &Runner) -> Result<f64> {
    let earlier = stage.model.requests(Lane::Work).len();
    let reply = |turn| format!("Reply {turn} of conversation {earlier}.");
    stage.model.script((0..TURNS).map(|turn| Rule::say(&reply(turn))));
    let seconds = runner(stage)?;
    let requests = stage.model.requests(Lane::Work).split_off(earlier);
    ensure!(requests.len() == TURNS, "{name} made {} requests:\n{}", requests.len(), measure::output()?);
    let last = &requests[TURNS - 1].body;
    ensure!(
        last.contains(&reply(0)) && last.contains("checks fail"),
        "{name} lost the history or the gate's output"
    );
    seal::ensure_empty()?;
    Ok(seconds)
}

fn anet(stage: &Stage) -> Result<f64> {
    let mut anet = stage.anet(&["run", OBJECTIVE, "--agent", stage.agent.name(), "--judge", "off"]);
    Ok(measure::cost(anet.args(["--gate", FAILING_GATE, "--max", &TURNS.to_string()]), &[OUT_OF_TURNS])?
        .seconds)
}

fn shell_loop(stage: &Stage) -> Result<f64> {
    let [first, later] = stage.agent.respawn;
    let script = format!(
        r#"prompt=$1; for turn in {{1..{TURNS}}}; do if ((turn == 1)); then {first}; else {later}; fi || exit; prompt="$1: $(sh -c "$2")"; done; true"#
    );
    let mut bash = stage.place(Command::new("bash"));
    Ok(measure::cost(bash.args(["-c", &script, "loop", OBJECTIVE, FAILING_GATE]), &[0])?.seconds)
}
