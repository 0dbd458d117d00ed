//! Every other command, and the tools over MCP, on a small node and a large one. `doctor` is left out, since
//! its time is that of the agents that it starts.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::{Node, id, resting};
use crate::bench::measure::{self, median};
use crate::bench::report;
use crate::bench::stand_in::AGENT;

const SIZES: [usize; 2] = [10, 5000];
/// In an order in which each succeeds. `ID` is another goal in each round.
const COMMANDS: [&str; 21] = [
    "--version",
    "schedule mon,wed_18:30",
    "completions bash",
    "node create other --agent-cmd true",
    "node delete other",
    "trust bot --yes",
    "node service bot",
    "node start bot --detach",
    "node list",
    "info bot",
    "logs bot",
    "goal list bot",
    "goal list bot --json",
    "goal show ID",
    "goal add bot more --every 1h",
    "goal edit ID --interval 2h",
    "goal pause ID",
    "goal cancel ID",
    "node loop bot more",
    "node send bot hello",
    "node stop bot",
];
const TOOLS: [&str; 3] = ["list_my_loops", "create_my_loop", "edit_my_loop"];

pub fn run(rounds: usize) -> Result<()> {
    ensure!(2 * rounds <= SIZES[0], "each round needs two goals of the small node's");
    let mut nodes = Vec::new();
    for goals in SIZES {
        let (node, start) = (Node::create(&format!("project-{goals}"), AGENT)?, Instant::now());
        node.import(&resting(goals))?;
        report::time(&format!("goal import, {goals} goals"), start.elapsed().as_secs_f64());
        nodes.push(node);
    }
    let mut times = [(); 2].map(|()| Vec::new());
    for round in 0..rounds {
        for (node, times) in nodes.iter().zip(&mut times) {
            times.push([commands(node, &id(round))?, tools(node, &id(rounds + round))?].concat());
        }
    }
    report::figure("", format!("{:>9} {:>9} goals", SIZES[0], SIZES[1]));
    for (index, name) in COMMANDS.iter().chain(&TOOLS).enumerate() {
        let [small, large] = times.each_ref().map(|rounds| median(rounds, |round| round[index]) * 1000.0);
        report::figure(
            &name.replace('_', if index < COMMANDS.len() { " " } else { "_" }),
            format!("{small:>9.1} {large:>9.1} ms"),
        );
    }
    Ok(())
}

fn commands(node: &Node, goal: &str) -> Result<Vec<f64>> {
    let time = |line: &&str| {
        let words = line.split(' ').map(|word| word.replace('_', " ").replace("ID", goal));
        Ok(measure::cost(node.anet(&[]).args(words), &[0])?.seconds)
    };
    COMMANDS.iter().map(time).collect()
}

/// Each call from its request to its answer, on a server that has answered one already.
fn tools(node: &Node, goal: &str) -> Result<Vec<f64>> {
    let mut server = node.anet(&["mcp", "bot"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let (mut input, output) = server.stdin.take().zip(server.stdout.take()).context("it has no pipes")?;
    let (mut answers, arguments) =
        (BufReader::new(output).lines(), json!({"task": "more", "interval": "3h", "goal_id": goal}));
    let mut times = Vec::new();
    for name in TOOLS[..1].iter().chain(&TOOLS) {
        let call = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": name, "arguments": arguments}});
        let start = Instant::now();
        input.write_all(format!("{call}\n").as_bytes())?;
        let answer = answers.next().context("the server ended")??;
        times.push(start.elapsed().as_secs_f64());
        ensure!(serde_json::from_str::<Value>(&answer)?["result"]["isError"] == false, "{name}: {answer}");
    }
    drop(input);
    server.wait()?;
    Ok(times.split_off(1))
}
