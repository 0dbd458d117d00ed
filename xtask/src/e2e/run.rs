//! An `anet run --json` that a case watches. All that it prints is passed on, for a failure's report.

use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::process::{Child, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use goal_core::text::one_line;
use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::Value;

use crate::stage::Stage;

/// How long a case waits for anything that has no time limit of its own.
pub const PATIENCE: Duration = Duration::from_secs(90);

pub struct Run {
    child: Child,
    lines: Receiver<String>,
    events: Vec<Value>,
}

impl Run {
    /// Starts a new goal on the stage's agent.
    pub fn start(stage: &Stage, flags: &[&str]) -> Result<Run> {
        Run::spawn(stage, &[&["put 42 in answer.txt", "--agent", stage.agent.name()], flags].concat())
    }

    pub fn resume(stage: &Stage, flags: &[&str]) -> Result<Run> {
        Run::spawn(stage, &[&["--resume"], flags].concat())
    }

    fn spawn(stage: &Stage, arguments: &[&str]) -> Result<Run> {
        println!("$ anet run --json {arguments:?}");
        let mut anet = stage.anet(&["run", "--json"]);
        let mut child = anet.args(arguments).process_group(0).stdout(Stdio::piped()).spawn()?;
        let output = BufReader::new(child.stdout.take().context("anet has no output")?);
        let (sender, lines) = channel();
        thread::spawn(move || {
            let shown =
                output.lines().map_while(Result::ok).inspect(|line| println!("{}", one_line(line, 400)));
            shown.for_each(|line| _ = sender.send(line));
        });
        Ok(Run { child, lines, events: Vec::new() })
    }

    /// Signals anet's process group, as a terminal does.
    pub fn signal(&self, signal: Signal) -> Result<()> {
        Ok(kill_process_group(Pid::from_child(&self.child), signal)?)
    }

    /// Reads on to the next event of this name.
    pub fn next(&mut self, name: &str) -> Result<Value> {
        let deadline = Instant::now() + PATIENCE;
        loop {
            let event = self.read(deadline)?.with_context(|| format!("anet ended with no `{name}` event"))?;
            if event["event"] == name {
                return Ok(event);
            }
        }
    }

    /// The events of this name that have been read.
    pub fn events(&self, name: &str) -> Vec<&Value> {
        self.events.iter().filter(|event| event["event"] == name).collect()
    }

    /// Waits for anet to exit, and returns its code, which a process that was killed does not have.
    pub fn wait(&mut self) -> Result<Option<i32>> {
        let deadline = Instant::now() + PATIENCE;
        while self.read(deadline)?.is_some() {}
        Ok(self.child.wait()?.code())
    }

    /// Waits for anet to exit with this code, and returns its last line, which must give this reason.
    pub fn finish(&mut self, code: i32, reason: &str) -> Result<Value> {
        let (exit, last) = (self.wait()?, self.events.last().cloned().unwrap_or_default());
        ensure!(last["event"] == "finished", "the last line is not `finished`: {last}");
        ensure!(
            exit == Some(code) && last["reason"] == reason,
            "expected exit {code} and `{reason}`, got {exit:?} and {}",
            last["reason"]
        );
        Ok(last)
    }

    fn read(&mut self, deadline: Instant) -> Result<Option<Value>> {
        match self.lines.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
            Ok(line) => {
                self.events.push(serde_json::from_str(&line).with_context(|| format!("not JSON: {line}"))?);
                Ok(self.events.last().cloned())
            }
            Err(RecvTimeoutError::Disconnected) => Ok(None),
            Err(RecvTimeoutError::Timeout) => bail!("anet is still running after {PATIENCE:?}"),
        }
    }
}
