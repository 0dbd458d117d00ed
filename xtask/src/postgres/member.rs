//! Inside a seal: one machine of a shared node, with a home and a project of its own.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, ensure};
use goal_core::Timestamp;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use super::PASSWORD;
use crate::e2e::node::NODE;
use crate::stage::home;
use crate::{scratch, seal, wait};

/// Far more than anything takes, on a busy machine too.
pub const PATIENCE: Duration = Duration::from_secs(120);

#[derive(Clone)]
pub struct Member {
    pub name: String,
    pub home: PathBuf,
    pub project: PathBuf,
    /// Empty for SQLite.
    pub url: String,
}

/// An `anet node start`, which is killed when this is dropped.
pub struct Running {
    child: Child,
    log: PathBuf,
}

/// The id of the goal with this number, which anet's log shows whole.
pub fn id(number: usize) -> String {
    format!("{number:08}")
}

impl Member {
    /// A machine that has no node yet.
    pub fn new(name: &str, url: &str) -> Result<Member> {
        seal::ensure_inside()?;
        let (home, project) = (home(name), home(name).join("project"));
        scratch::repository(&project, [("notes.txt", "as it was\n")])?;
        Ok(Member { name: name.into(), home, project, url: url.into() })
    }

    /// Machines with these names, of which the first makes the node and the others join it. Each has
    /// `flags` in its own settings.
    pub fn team<const N: usize>(
        names: [&str; N],
        url: &str,
        agent: &str,
        flags: &Value,
    ) -> Result<[Member; N]> {
        let mut members = Vec::new();
        for name in names {
            let member = Member::new(name, url)?;
            scratch::write(&member.home.join(".anet/config.json"), &json!({"flags": flags}).to_string())?;
            let own = if members.is_empty() { &["--agent-cmd", agent][..] } else { &[] };
            member.run(&[&["node", "create", NODE], own].concat())?;
            members.push(member);
        }
        members.try_into().ok().context("a member is missing")
    }

    pub fn anet(&self, arguments: &[&str]) -> Command {
        let mut anet = Command::new("anet");
        anet.args(arguments).current_dir(&self.project).stdin(Stdio::null());
        anet.env("HOME", &self.home).env("ANET_STORE_URL", &self.url);
        anet
    }

    /// Runs a command that must succeed, for its standard output.
    pub fn run(&self, arguments: &[&str]) -> Result<String> {
        let (succeeded, output, errors) = self.attempt(&mut self.anet(arguments))?;
        ensure!(succeeded, "{arguments:?} failed on {}:\n{output}{errors}", self.name);
        Ok(output)
    }

    /// Runs a command that must fail, and say these words.
    pub fn refuse(&self, arguments: &[&str], words: &str) -> Result<()> {
        let (succeeded, output, errors) = self.attempt(&mut self.anet(arguments))?;
        ensure!(
            !succeeded && errors.contains(words),
            "{arguments:?} did not fail with `{words}`:\n{output}{errors}"
        );
        Ok(())
    }

    /// Whether a command succeeds, and both its outputs, in which the password must never be.
    pub fn attempt(&self, command: &mut Command) -> Result<(bool, String, String)> {
        let ended = command.output()?;
        let [output, errors] =
            [ended.stdout, ended.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        ensure!(
            !output.contains(PASSWORD) && !errors.contains(PASSWORD),
            "the password is shown:\n{output}{errors}"
        );
        Ok((ended.status.success(), output, errors))
    }

    pub fn json(&self, arguments: &[&str]) -> Result<Value> {
        Ok(serde_json::from_str(&self.run(&[arguments, &["--json"]].concat())?)?)
    }

    /// Adds daily goals with the [`id`]s from 0 up, which are all due after so many seconds.
    pub fn import(&self, count: usize, due_in: i64) -> Result<()> {
        let now = Timestamp::from(SystemTime::now()).timestamp();
        let due = Timestamp::from_timestamp(now + due_in, 0);
        let record = |number| json!({"goal_id": id(number), "text": "look", "status": "active", "interval_ms": 86_400_000, "next_wake_at": due});
        let file = self.home.join("import.json");
        fs::write(&file, json!({"version": 1, "goals": Vec::from_iter((0..count).map(record))}).to_string())?;
        self.run(&["goal", "import", NODE, &file.to_string_lossy()]).map(drop)
    }

    /// Starts the node, and waits until it says so.
    pub fn start(&self) -> Result<Running> {
        let log = self.home.join("node.log");
        let output = File::create(&log)?;
        let child = self.anet(&["node", "start", NODE]).stderr(output.try_clone()?).stdout(output).spawn()?;
        let running = Running { child, log };
        running.logged("started as process").map(|()| running)
    }
}

impl Running {
    pub fn log(&self) -> Result<String> {
        Ok(fs::read_to_string(&self.log)?)
    }

    /// Waits until its log holds these words.
    pub fn logged(&self, words: &str) -> Result<()> {
        wait::within(PATIENCE, || {
            let log = self.log()?;
            ensure!(log.contains(words), "{} does not say `{words}`:\n{log}", self.log.display());
            Ok(())
        })
    }

    pub fn signal(&self, signal: Signal) -> Result<()> {
        Ok(kill_process(Pid::from_child(&self.child), signal)?)
    }

    /// Stops it as a service manager does. It must have lived until now.
    pub fn stop(mut self) -> Result<()> {
        self.signal(Signal::TERM)?;
        let status = self.child.wait()?;
        ensure!(status.success(), "the node did not stop cleanly ({status}):\n{}", self.log()?);
        Ok(())
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        // Whatever this leaves ends with the seal.
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}
