//! The benchmarks of a node, and the node that they share.

pub mod commands;
pub mod day;
pub mod due;
pub mod edit;
pub mod every;
pub mod history;
pub mod idle;

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};
use goal_core::Timestamp;
use serde_json::{Value, json};

use super::stand_in::{now, small_project};
use crate::stage::home;
use crate::{command, scratch};

const TEXT: &str = "check the queue";
const HOUR: f64 = 3600.0;
/// Long enough for a node to write `goals.json` after a change, and have nothing left to do.
const SETTLE: Duration = Duration::from_millis(300);

/// A node called `bot`, with a project and a store of its own.
struct Node {
    project: PathBuf,
    anet_home: PathBuf,
}

/// A node's process, which ends when this is dropped.
struct Running {
    child: Child,
    /// Its log, with the time at which each line came.
    lines: Receiver<(f64, String)>,
}

/// The id of the goal with this number, which anet's log shows whole.
fn id(number: usize) -> String {
    format!("{number:08x}")
}

fn instant(seconds: f64) -> Value {
    json!(Timestamp::from_timestamp_millis((seconds * 1000.0).round() as i64))
}

/// An hourly goal, as `goals.json` has it.
fn record(number: usize, due: f64) -> Value {
    json!({
        "goal_id": id(number), "text": TEXT, "status": "active", "interval_ms": 3_600_000,
        "next_wake_at": instant(due), "created_at": instant(now()), "updated_at": instant(now()),
    })
}

/// Goals that do not come due during a benchmark.
fn resting(count: usize) -> Vec<Value> {
    (0..count).map(|number| record(number, now() + HOUR)).collect()
}

impl Node {
    fn create(name: &str, agent: &str) -> Result<Node> {
        let node = Node { project: small_project(name)?, anet_home: home(&format!("{name}-store")) };
        let settings = json!({"flags": {"maxGoals": 10_000}});
        scratch::write(&node.anet_home.join("config.json"), &settings.to_string())?;
        command::output(&mut node.anet(&["node", "create", "bot", "--agent-cmd", agent]))?;
        Ok(node)
    }

    fn anet(&self, arguments: &[&str]) -> Command {
        let mut anet = Command::new("anet");
        anet.args(arguments).current_dir(&self.project).env("ANET_HOME", &self.anet_home);
        anet
    }

    fn import(&self, records: &[Value]) -> Result<()> {
        let file = home("import.json");
        fs::write(&file, json!({"version": 1, "goals": records}).to_string())?;
        command::output(self.anet(&["goal", "import", "bot"]).arg(file)).map(drop)
    }

    fn start(&self) -> Result<Running> {
        let (log, writer) = std::io::pipe()?;
        let mut anet = self.anet(&["node", "start", "bot"]);
        let child = anet.stdin(Stdio::null()).stderr(writer.try_clone()?).stdout(writer).spawn()?;
        drop(anet);
        let (sender, lines) = channel();
        thread::spawn(move || {
            BufReader::new(log).lines().map_while(Result::ok).try_for_each(|line| sender.send((now(), line)))
        });
        let running = Running { child, lines };
        running.logged("started as process")?;
        thread::sleep(SETTLE);
        Ok(running)
    }
}

impl Running {
    /// Waits for the next line with these words, and says when it came.
    fn logged(&self, words: &str) -> Result<f64> {
        let mut passed = String::new();
        loop {
            let next = self.lines.recv_timeout(Duration::from_secs(60));
            let (time, line) = next.with_context(|| format!("the node did not log `{words}`:{passed}"))?;
            if line.contains(words) {
                return Ok(time);
            }
            passed += &format!("\n{line}");
        }
    }

    /// Waits until a wake of this goal is stored, and says when that was.
    fn reported(&self, number: usize) -> Result<f64> {
        self.logged(&format!("goal {} report", id(number)))
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        // Whatever this leaves ends with the seal.
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}
