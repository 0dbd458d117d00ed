//! A scratch project and home, and a `PATH` with no agent on it.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal};
use serde_json::Value;

const TOOLS: &str = "sh bash echo git cat sleep touch rm mkdir chmod env grep head yes ln nohup cp mv sed ls";
pub const GATE: &str = "grep -qx 42 answer || { echo \"wanted 42, found $(cat answer)\"; false; }";
/// Mends the answer on turn 2, and always says that it is done.
pub const MENDS: &str =
    "cat > ../prompt$ANET_TURN; [ $ANET_TURN = 1 ] || echo 42 > answer; echo GOAL_COMPLETE";
pub const GOALS: &str = ".anet/nodes/bot/goals.json";
pub const CONFIG: &str = ".anet/nodes/bot/config.json";
pub const HOLDS: &str = "echo $$ >> ../pids; until [ -e ../go ]; do sleep 0.02 || exit; done; echo done";
pub const BUSY: &str = "echo $ANET_TURN > notes; echo step $ANET_TURN";

pub struct Sandbox {
    _scratch: tempfile::TempDir,
    pub top: PathBuf,
    pub project: PathBuf,
    pub environment: Vec<(&'static str, String)>,
}

pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

/// A running `anet`, which is killed if a test fails first.
pub struct Running {
    child: Child,
    outputs: [PathBuf; 2],
}

impl Sandbox {
    pub fn without_git() -> Sandbox {
        let scratch = tempfile::tempdir().unwrap();
        let top = scratch.path().canonicalize().unwrap();
        ["bin", "home", "project/tests"]
            .iter()
            .for_each(|folder| fs::create_dir_all(top.join(folder)).unwrap());
        for tool in TOOLS.split(' ') {
            std::os::unix::fs::symlink(which::which(tool).unwrap(), top.join("bin").join(tool)).unwrap();
        }
        let path = |name| top.join(name).display().to_string();
        let environment = vec![("PATH", path("bin")), ("HOME", path("home")), ("TZ", "UTC".into())];
        let sandbox = Sandbox { _scratch: scratch, project: top.join("project"), top, environment };
        sandbox.sh("echo 0 > answer; echo 'grep -qx 42 answer' > tests/answer.sh");
        sandbox.sh("printf '[user]\nname = t\nemail = t@example.com\n' > ../home/.gitconfig");
        sandbox
    }

    pub fn new() -> Sandbox {
        let sandbox = Sandbox::without_git();
        sandbox.sh("git init -q && git add -A && git commit -qm start");
        sandbox
    }

    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(if program == "anet" { env!("CARGO_BIN_EXE_anet") } else { program });
        command.env_clear().envs(self.environment.clone()).env("ANET", env!("CARGO_BIN_EXE_anet"));
        command.current_dir(&self.project).stdin(Stdio::null());
        command
    }

    pub fn sh(&self, script: &str) -> String {
        let output = self.command("/bin/sh").args(["-ec", script]).output().unwrap();
        assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    pub fn spawn(&self, mut command: Command) -> Running {
        let outputs = [(); 2].map(|()| tempfile::NamedTempFile::new_in(&self.top).unwrap().keep().unwrap());
        let [(stdout, out_path), (stderr, err_path)] = outputs;
        Running {
            child: command.stdout(stdout).stderr(stderr).spawn().unwrap(),
            outputs: [out_path, err_path],
        }
    }

    pub fn start(&self, arguments: &[&str]) -> Running {
        let mut command = self.command("anet");
        command.args(arguments);
        self.spawn(command)
    }

    pub fn anet(&self, arguments: &[&str]) -> Ran {
        self.start(arguments).finish()
    }

    pub fn start_run(&self, agent: &str, flags: &[&str]) -> Running {
        self.start(&[&["run", "make the answer 42", "--json", "--agent-cmd", agent], flags].concat())
    }

    pub fn run(&self, agent: &str, flags: &[&str]) -> Ran {
        self.start_run(agent, flags).finish()
    }

    pub fn resume(&self, flags: &[&str]) -> Ran {
        self.anet(&[&["run", "--resume", "--json"], flags].concat())
    }

    pub fn goals(&self) -> Vec<Value> {
        serde_json::from_str(&self.anet(&["goal", "list", "--all", "--json"]).stdout).unwrap()
    }

    pub fn newest_id(&self) -> String {
        self.goals().last().unwrap()["goal_id"].as_str().unwrap().to_owned()
    }

    /// Runs a command that must succeed, and returns what it printed.
    #[track_caller]
    pub fn ok(&self, arguments: &[&str]) -> String {
        let ran = self.anet(arguments);
        assert_eq!(ran.code, 0, "{arguments:?}: {}", ran.stderr);
        ran.stdout
    }

    /// A project with the node `bot`.
    pub fn with_node(agent: &str, flags: &[&str]) -> Sandbox {
        let sandbox = Sandbox::new();
        sandbox.ok(&[&["node", "create", "bot", "--agent-cmd", agent], flags].concat());
        sandbox
    }

    pub fn start_node(&self) -> Running {
        let node = self.start(&["node", "start", "bot"]);
        node.wait_for("started as process");
        node
    }

    /// Adds an hourly job to `bot`, and returns its id.
    pub fn add(&self, text: &str, flags: &[&str]) -> String {
        let record: Value = serde_json::from_str(
            &self.ok(&[&["goal", "add", "bot", text, "--every", "1h", "--json"], flags].concat()),
        )
        .unwrap();
        record["goal_id"].as_str().unwrap().to_owned()
    }

    pub fn show(&self, id: &str) -> Value {
        serde_json::from_str(&self.ok(&["goal", "show", id, "--json"])).unwrap()
    }

    /// Wakes a goal of a running node, and returns its record once the wake is over.
    pub fn wake(&self, id: &str) -> Value {
        let turns = self.show(id)["turns"].as_u64().unwrap();
        self.ok(&["goal", "wake", id]);
        eventually("the wake", || {
            let record = self.show(id);
            record["turns"].as_u64() > Some(turns) && record["phase"] == "idle"
        });
        self.show(id)
    }

    /// Changes a JSON file in place, as an editor would.
    pub fn edit_json(&self, path: &str, change: impl FnOnce(&mut Value)) {
        let mut root = serde_json::from_str(&self.read(path)).unwrap();
        change(&mut root);
        self.write(path, root.to_string());
    }

    /// The names in the node's folder that start like this.
    pub fn files_like(&self, start: &str) -> Vec<String> {
        let names = fs::read_dir(self.project.join(".anet/nodes/bot"))
            .unwrap()
            .map(|entry| entry.unwrap().file_name().into_string().unwrap());
        names.filter(|name| name.starts_with(start)).map(|name| format!(".anet/nodes/bot/{name}")).collect()
    }

    /// A file, by its path from the project.
    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.project.join(path)).unwrap_or_default()
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        let path = self.project.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub fn install(&self, name: &str, script: &str) {
        // Written by another process: a descriptor that a parallel test inherits would make it "busy".
        self.write("../script", format!("#!/bin/sh\n{script}\n"));
        self.sh(&format!("cp ../script ../bin/{name}"));
        fs::set_permissions(self.top.join("bin").join(name), fs::Permissions::from_mode(0o755)).unwrap();
    }

    /// The process ids that a stand-in has written to a file, once there are this many.
    pub fn pids(&self, path: &str, count: usize) -> Vec<u32> {
        eventually(path, || self.read(path).matches('\n').count() >= count);
        self.read(path).lines().map(|pid| pid.parse().unwrap()).collect()
    }

    /// Output with what differs from run to run replaced.
    pub fn steady(&self, output: &str) -> String {
        let replacements = [
            (r"[0-9a-f]{40}", "[commit]"),
            (r"\b86400000\b", "[a day]"),
            (r"\b[0-9a-f]{8}(-[0-9a-f-]{27})?\b", "[id]    "),
            (r"\d{4}-\d\d-\d\d[ T][\d:.]+Z?", "[time]"),
            (r"(turns?), \d+m?s", "$1, [duration]"),
            (r"\d+s ago *", "[age]    "),
        ];
        let output = output.replace(self.top.to_str().unwrap(), "");
        let replace = |text: String, (pattern, by): (&str, &str)| {
            regex::Regex::new(pattern).unwrap().replace_all(&text, by).into()
        };
        replacements.into_iter().fold(output, replace).replace("[id]    ", "[id]")
    }
}

pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    for _ in 0..6000 {
        if holds() {
            return;
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    panic!("gave up waiting for {what}");
}

pub fn is_alive(pid: &u32) -> bool {
    goal_process::identity(*pid).is_some()
}

pub fn send(pid: u32, signal: Signal) {
    rustix::process::kill_process(Pid::from_raw(pid as i32).unwrap(), signal).unwrap();
}

impl Running {
    pub fn signal(&self, signal: Signal) {
        send(self.child.id(), signal);
    }

    pub fn stdin(&mut self) -> std::process::ChildStdin {
        self.child.stdin.take().unwrap()
    }

    pub fn stdout(&self) -> String {
        fs::read_to_string(&self.outputs[0]).unwrap()
    }

    pub fn wait_for(&self, words: &str) {
        eventually(words, || self.stdout().contains(words));
    }

    pub fn finish(mut self) -> Ran {
        eventually("anet to exit", || self.child.try_wait().unwrap().is_some());
        let code = self.child.wait().unwrap().code().unwrap_or(-1);
        Ran { code, stdout: self.stdout(), stderr: fs::read_to_string(&self.outputs[1]).unwrap() }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = (self.child.kill(), self.child.wait());
    }
}

impl Ran {
    pub fn events(&self) -> Vec<Value> {
        let events: Vec<Value> =
            self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        assert!(events.iter().all(|event| event["event"].is_string()));
        events
    }

    /// The exit code and the last line's status, reason, proof and turns.
    pub fn outcome(&self) -> String {
        let last = self.events().pop().unwrap_or_default();
        assert_eq!(last["event"], "finished", "{}", self.stderr);
        let words = ["status", "reason", "proof"].iter().filter_map(|field| last[field].as_str());
        format!("{} {} after {}", self.code, words.collect::<Vec<_>>().join(" "), last["turns"])
    }

    #[track_caller]
    pub fn assert_error(&self, code: i32, cause: &str, next_step: &str) {
        assert!(self.stderr.contains(cause) && self.stderr.contains(next_step), "{}", self.stderr);
        assert_eq!(self.code, code, "{}", self.stderr);
    }
}
