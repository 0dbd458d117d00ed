//! A node for a case: making it, keeping a command of its running, and reading its goals.

use std::io::{BufRead, BufReader, Lines};
use std::process::{Child, ChildStdout, Command, Stdio};

use anyhow::{Context, Result, ensure};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use crate::command;

pub const NODE: &str = "bot";

/// The record of the one goal with this text. `anet` is the bare command, placed in the project.
pub fn goal(mut anet: Command, text: &str) -> Result<Value> {
    let listed = command::output(anet.args(["goal", "list", NODE, "--all", "--json"]))?;
    let mut goals: Vec<Value> = serde_json::from_str(&listed)?;
    goals.retain(|goal| goal["text"] == text);
    ensure!(goals.len() == 1, "expected one goal `{text}` in {listed}");
    Ok(goals.remove(0))
}

/// A command that serves until it is stopped. If a case fails first, the seal ends it.
pub struct Service {
    child: Child,
    lines: Lines<BufReader<ChildStdout>>,
}

impl Service {
    pub fn start(command: &mut Command) -> Result<Service> {
        let mut child = command.stdout(Stdio::piped()).spawn()?;
        let lines = BufReader::new(child.stdout.take().context("the service has no output")?).lines();
        Ok(Service { child, lines })
    }

    /// Reads on to a line that holds these words, and returns what follows them.
    pub fn after(&mut self, words: &str) -> Result<String> {
        let mut lines = self.lines.by_ref().map_while(Result::ok).inspect(|line| println!("{line}"));
        let rest = lines.find_map(|line| Some(line.split_once(words)?.1.to_owned()));
        rest.with_context(|| format!("the service ended without saying `{words}`"))
    }

    /// Stops it as a service manager does, and passes on the rest of its output.
    pub fn stop(mut self) -> Result<()> {
        kill_process(Pid::from_child(&self.child), Signal::TERM)?;
        self.lines.map_while(Result::ok).for_each(|line| println!("{line}"));
        let status = self.child.wait()?;
        ensure!(status.success(), "the service did not stop cleanly ({status})");
        Ok(())
    }
}
