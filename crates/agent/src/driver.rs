//! The table of agent programs.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use goal_core::AgentProgram;
use goal_core::permission::PermissionMode;
use goal_process::{Launch, Supervisor};
use serde_json::{Value, json};

use crate::program::Program;
use crate::{Agent, acp, claude, codex, command};

/// In the order in which they are looked for on `PATH`.
const NAMED: &[Driver] =
    &[claude::DRIVER, codex::DRIVER, acp::opencode::DRIVER, acp::gemini::DRIVER, acp::grok::DRIVER];

/// How to drive one agent program.
#[derive(Debug)]
pub struct Driver {
    /// The name for `--agent`, which is also the program's name on `PATH`.
    pub name: &'static str,
    /// What its makers call it.
    pub title: &'static str,
    /// The command that installs it.
    pub install: &'static str,
    /// The command that logs it in.
    pub login: &'static str,
    /// The environment variables that may hold its keys.
    pub key_variables: &'static [&'static str],
    /// The model that judges unless another is named.
    pub small_model: Option<&'static str>,
    /// What it can report and enforce.
    pub capabilities: Capabilities,
    /// Takes the bare program, or the user's command line.
    pub(crate) open: fn(Program, Context) -> Box<dyn Agent>,
}

/// What a driver can report and enforce. A request for anything else is refused before the first turn.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize)]
pub struct Capabilities {
    /// Reports tokens.
    pub tokens: bool,
    /// Reports cost.
    pub cost: bool,
    /// Asks before it does what the permission mode does not allow.
    pub permissions: bool,
    /// Takes a model's name.
    pub model: bool,
    /// Can answer in a fresh conversation with no tools.
    pub judge: bool,
}

impl Capabilities {
    pub(crate) const ALL: Self =
        Self { tokens: true, cost: true, permissions: true, model: true, judge: true };
    pub(crate) const NONE: Self =
        Self { tokens: false, cost: false, permissions: false, model: false, judge: false };
}

/// What an agent is opened for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// To work on a goal, asking [`Observer::permit`](crate::Observer::permit) about whatever goes
    /// beyond this mode.
    Worker(PermissionMode),
    /// To answer one question, with no tools, leaving no conversation behind.
    Judge,
}

/// Where and how an agent runs.
#[derive(Debug, Clone)]
pub struct Context {
    /// Starts its processes.
    pub supervisor: Supervisor,
    /// Its working directory; for a judge, an empty one.
    pub folder: PathBuf,
    /// What it is opened for.
    pub role: Role,
    /// The model, if not the program's default.
    pub model: Option<String>,
    /// Environment variables that it must not see.
    pub hidden: Vec<String>,
    /// Further environment variables.
    pub environment: Vec<(String, String)>,
    /// An MCP server to hand to a worker, beside the user's own.
    pub tools: Option<ToolServer>,
}

/// An MCP server that the agent starts and talks to on standard input and output.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ToolServer {
    /// The server's name, as in `mcp__<name>__<tool>`.
    pub name: String,
    /// The program's full path.
    pub program: PathBuf,
    /// Its arguments, which hold no secret.
    pub arguments: Vec<String>,
    /// Environment variables that it needs, which hold no secret.
    pub environment: Vec<(String, String)>,
}

impl ToolServer {
    /// Its entry in a table of servers, as Claude Code and Codex both spell it.
    pub(crate) fn entry(&self) -> Value {
        let environment: Value = self.environment.iter().cloned().collect();
        json!({"command": self.program.to_string_lossy(), "args": self.arguments, "env": environment})
    }
}

/// Why an agent cannot be opened.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum OpenError {
    /// There is no driver of this name.
    #[error("`{0}` is not a known agent")]
    Unknown(String),
    /// The program is not on `PATH`.
    #[error("`{name}` is not on PATH")]
    Missing {
        /// The program.
        name: &'static str,
        /// The command that installs it.
        install: &'static str,
    },
}

impl Driver {
    /// The programs that `--agent` takes.
    pub fn named() -> &'static [Driver] {
        NAMED
    }

    /// The driver for a program.
    pub fn of(program: &AgentProgram) -> Result<&'static Driver, OpenError> {
        match program {
            AgentProgram::Named(name) => NAMED
                .iter()
                .find(|driver| driver.name == name)
                .ok_or_else(|| OpenError::Unknown(name.clone())),
            AgentProgram::Acp(_) => Ok(&acp::DRIVER),
            AgentProgram::Command(_) => Ok(&command::DRIVER),
        }
    }

    /// Where a named program is installed.
    pub fn locate(&self) -> Result<PathBuf, OpenError> {
        which::which(self.name).map_err(|_| OpenError::Missing { name: self.name, install: self.install })
    }

    /// An agent that will start `program` at its first turn.
    pub fn open(program: &AgentProgram, context: Context) -> Result<Box<dyn Agent>, OpenError> {
        let driver = Driver::of(program)?;
        let program = match program {
            AgentProgram::Named(_) => Program::at(driver.locate()?),
            AgentProgram::Acp(command) | AgentProgram::Command(command) => Program::shell(command),
        };
        Ok((driver.open)(program, context))
    }

    /// An agent that will start the program at `path`, whatever is on `PATH`.
    pub fn open_at(&self, path: &Path, context: Context) -> Box<dyn Agent> {
        (self.open)(Program::at(path), context)
    }
}

impl Context {
    pub(crate) fn prepare(&self, launch: Launch) -> Launch {
        let launch = launch.folder(&self.folder).hide(&self.hidden);
        self.environment.iter().fold(launch, |launch, (name, value)| launch.env(name, value))
    }

    /// A variable as the agent will see it.
    pub(crate) fn variable(&self, name: &str) -> Option<OsString> {
        match self.environment.iter().rfind(|(own, _)| own == name) {
            Some((_, value)) => Some(value.into()),
            None if self.hidden.iter().any(|hidden| hidden == name) => None,
            None => std::env::var_os(name),
        }
    }

    /// The server to hand over, which a judge never gets.
    pub(crate) fn tool_server(&self) -> Option<&ToolServer> {
        self.tools.as_ref().filter(|_| self.role != Role::Judge)
    }

    pub(crate) fn model_arguments(&self) -> impl Iterator<Item = &str> {
        self.model.iter().flat_map(|model| ["--model", model])
    }
}
