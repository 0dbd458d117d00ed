//! `goal list` and `goal add`, beside Hermes's `cron list` and `cron create`. No scheduler is running.

use std::process::Command;

use anyhow::{Result, ensure};

use super::{Node, TEXT, resting};
use crate::bench::hermes::Hermes;
use crate::bench::measure::{self, interleave, median};
use crate::bench::report;
use crate::bench::stand_in::AGENT;
use crate::command;

/// How many goals, and how many times faster anet should be.
const SIZES: [(usize, f64); 2] = [(100, 20.0), (1000, 10.0)];
const LIST: [&[&str]; 2] = [&["goal", "list"], &["list"]];
const ADD: [&[&str]; 2] = [&["goal", "add", "bot", TEXT, "--every", "1h"], &["create", "every 1h", TEXT]];

pub fn run(rounds: usize) -> Result<()> {
    for (goals, faster) in SIZES {
        let (node, hermes) =
            (Node::create(&format!("project-{goals}"), AGENT)?, Hermes::with_jobs(goals, TEXT)?);
        node.import(&resting(goals))?;
        let both_list = |count: usize| {
            ensure_listed(node.anet(LIST[0]), count).and_then(|()| ensure_listed(hermes.cron(LIST[1]), count))
        };
        // This also warms the caches of both.
        both_list(goals)?;
        for [ours, theirs] in [LIST, ADD] {
            let contenders: [&dyn Fn() -> Command; 2] = [&|| node.anet(ours), &|| hermes.cron(theirs)];
            let costs = interleave(rounds, &contenders, |command| measure::cost(&mut command(), &[0]))?;
            let [anet, peer] = [0, 1].map(|who| median(&costs[who], |cost| cost.seconds));
            report::time(&format!("{goals} goals: anet goal {}", ours[1]), anet);
            report::time(&format!("{goals} goals: hermes cron {}", theirs[0]), peer);
            report::at_least(&format!("{goals} goals: faster than Hermes"), peer / anet, faster, "times");
        }
        both_list(goals + rounds)?;
    }
    Ok(())
}

fn ensure_listed(mut list: Command, count: usize) -> Result<()> {
    let listed = command::output(&mut list)?.lines().filter(|line| line.contains(TEXT)).count();
    ensure!(listed == count, "{:?} lists {listed} goals, not {count}", list.get_program());
    Ok(())
}
