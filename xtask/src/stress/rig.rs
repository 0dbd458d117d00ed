//! What the scenarios share: a project with a store and a node of its own, and anet's processes in it.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use goal_core::text::ends;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use tempfile::NamedTempFile;

use crate::stage::home;
use crate::{command, scratch, wait};

/// How long anything may take on a loaded machine before it counts as hung.
pub const PATIENCE: Duration = Duration::from_secs(60);

/// Notes its goal and turn, edits the project, and for a moment has a tool in a session of its own.
pub const AGENT: &str = r#"echo "$ANET_GOAL_ID $ANET_TURN" >> ~/turns; echo $$ > work
setsid sleep 600 & sleep 0.02; kill -9 $!; wait; echo "step $$"; [ ! -e ~/done ] || echo GOAL_COMPLETE"#;
/// Fails differently each time, or anet would rightly stop the goal as stalled.
pub const GATE: &str = r#"[ -e ~/done ] || { echo "$(wc -l < ~/turns) checks fail"; exit 1; }"#;

/// A project with a node called `bot`, whose limits are out of the way.
pub struct Rig {
    pub project: PathBuf,
    pub store: PathBuf,
}

impl Rig {
    pub fn new(name: &str, agent: &str) -> Result<Rig> {
        Rig::at(home(name), home(&format!("{name}-store")), agent)
    }

    pub fn at(project: PathBuf, store: PathBuf, agent: &str) -> Result<Rig> {
        scratch::repository(&project, [("README.md", "A project.\n")])?;
        scratch::write(&home("turns"), "")?;
        let rig = Rig { project, store };
        rig.allow_goals(10_000)?;
        rig.ok(&["node", "create", "bot", "--agent-cmd", agent])?;
        Ok(rig)
    }

    /// Sets how many active scheduled goals the node may hold.
    pub fn allow_goals(&self, most: usize) -> Result<()> {
        let settings = json!({"flags": {"maxGoals": most}, "goals": {"max_turns": 10_000}});
        scratch::write(&self.store.join("config.json"), &settings.to_string())
    }

    pub fn goals_file(&self) -> PathBuf {
        self.project.join(".anet/nodes/bot/goals.json")
    }

    pub fn anet(&self, arguments: &[&str]) -> Command {
        let mut anet = Command::new("anet");
        anet.args(arguments).current_dir(&self.project).env("ANET_HOME", &self.store);
        anet
    }

    pub fn ok(&self, arguments: &[&str]) -> Result<String> {
        command::output(&mut self.anet(arguments))
    }

    pub fn spawn(&self, arguments: &[&str]) -> Result<Process> {
        let log = NamedTempFile::new()?;
        let append = || File::options().append(true).open(&log);
        let child = self.anet(arguments).stdin(Stdio::piped()).stdout(append()?).stderr(append()?).spawn()?;
        Ok(Process { child, log })
    }

    pub fn start_node(&self) -> Result<Process> {
        let node = self.spawn(&["node", "start", "bot"])?;
        node.wait_for("started as process").map(|()| node)
    }

    /// Every goal's record.
    pub fn goals(&self) -> Result<Vec<Value>> {
        let listed = self.ok(&["goal", "list", "--all", "--json"]).context("the store does not open")?;
        Ok(serde_json::from_str(&listed)?)
    }

    /// The one whose field has this value.
    pub fn goal(&self, field: &str, value: &str) -> Result<Value> {
        let found = self.goals()?.into_iter().find(|goal| goal[field] == value);
        found.with_context(|| format!("no goal's {field} is `{value}`"))
    }

    /// The summaries of a goal's entries with this label.
    pub fn history(&self, id: &str, label: &str) -> Result<Vec<String>> {
        let log: Value = serde_json::from_str(&self.ok(&["goal", "wake-log", id, "--json"])?)?;
        let entries = log["entries"].as_array().into_iter().flatten();
        Ok(entries.filter(|entry| entry["status"] == label).map(|entry| text(entry, "summary")).collect())
    }

    pub fn import(&self, records: impl IntoIterator<Item = Value>) -> Result<()> {
        self.ok(&["goal", "import", "bot", &file_of(records)?]).map(drop)
    }
}

/// A daily goal as `goals.json` has it. If it is active, it is due now.
pub fn record(id: &str, status: &str) -> Value {
    json!({"goal_id": id, "text": format!("look after {id}"), "status": status, "interval_ms": 86_400_000})
}

/// Writes records to a file for `goal import`, and says where it is.
pub fn file_of(records: impl IntoIterator<Item = Value>) -> Result<String> {
    let file = home("import.json");
    fs::write(&file, json!({"version": 1, "goals": Vec::from_iter(records)}).to_string())?;
    Ok(file.display().to_string())
}

pub fn text(record: &Value, field: &str) -> String {
    record[field].as_str().unwrap_or_default().into()
}

/// The records in a `goals.json`, which is never seen half written.
pub fn records_in(file: &Path) -> Result<Vec<Value>> {
    let mut file: Value = serde_json::from_slice(&fs::read(file)?).context("goals.json is torn")?;
    Ok(serde_json::from_value(file["goals"].take())?)
}

/// The goal and the number of each turn that [`AGENT`] has begun.
pub fn turns() -> Result<Vec<(String, u64)>> {
    let turn = |line: &str| line.split_once(' ').and_then(|(id, turn)| Some((id.into(), turn.parse().ok()?)));
    Ok(fs::read_to_string(home("turns"))?.lines().filter_map(turn).collect())
}

/// Waits until [`AGENT`] has begun this many turns.
pub fn wait_for_turns(count: usize) -> Result<()> {
    wait::within(PATIENCE, || {
        ensure!(turns()?.len() >= count, "the agent has not begun turn {count}");
        Ok(())
    })
}

/// The processor time of every child that has been waited for, in ticks of 10 ms.
pub fn children_ticks() -> Result<f64> {
    let stat = fs::read_to_string("/proc/self/stat")?;
    let fields = stat.rsplit_once(')').context("/proc/self/stat has no name")?.1.split_whitespace();
    Ok(fields.skip(13).take(2).map(str::parse::<f64>).sum::<Result<_, _>>()?)
}

/// An anet that runs beside the scenario. If that fails first, it ends with the seal.
pub struct Process {
    child: Child,
    log: NamedTempFile,
}

impl Process {
    /// Both of its streams, so far.
    pub fn output(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.log).unwrap_or_default()).into_owned()
    }

    pub fn wait_for(&self, words: &str) -> Result<()> {
        wait::within(PATIENCE, || {
            let output = self.output();
            ensure!(output.contains(words), "anet has not said `{words}`:\n{}", ends(&output, 2000));
            Ok(())
        })
    }

    pub fn type_line(&mut self, line: &str) -> Result<()> {
        let input = self.child.stdin.as_mut().context("its input is closed")?;
        Ok(input.write_all(format!("{line}\n").as_bytes())?)
    }

    pub fn is_running(&mut self) -> Result<bool> {
        Ok(self.child.try_wait()?.is_none())
    }

    /// Ends its input, and waits for it to end without a panic.
    pub fn finish(&mut self) -> Result<ExitStatus> {
        self.child.stdin = None;
        wait::within(PATIENCE, || {
            ensure!(!self.is_running()?, "anet hangs:\n{}", ends(&self.output(), 2000));
            Ok(())
        })?;
        let output = self.output();
        ensure!(!output.contains("panicked"), "{}", ends(&output, 2000));
        Ok(self.child.wait()?)
    }

    pub fn succeed(&mut self) -> Result<String> {
        let status = self.finish()?;
        ensure!(status.success(), "anet ended with {status}:\n{}", ends(&self.output(), 2000));
        Ok(self.output())
    }

    /// Sends a signal, unless it has ended, and waits for its end.
    pub fn signal(&mut self, signal: Signal) -> Result<ExitStatus> {
        if self.is_running()? {
            kill_process(Pid::from_child(&self.child), signal)?;
        }
        self.finish()
    }

    /// Stops a node, which must still be running.
    pub fn stop(&mut self) -> Result<String> {
        ensure!(self.is_running()?, "the node has died:\n{}", ends(&self.output(), 2000));
        self.signal(Signal::TERM).map(|_| self.output())
    }
}
