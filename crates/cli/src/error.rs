//! Every error has a cause, a next step and an exit code.

use std::fmt::Display;
use std::io;

use goal_agent::{Driver, OpenError};
use goal_core::schedule::ScheduleError;
use goal_core::{Completion, PauseReason, Refusal, SpecError, Status};
use goal_judge::{CommandError, HttpSetupError};
use goal_sched::SetupError;
use goal_server::hub::HubError;
use goal_store::StoreError;
use serde_json::json;

use crate::ui;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Success = 0,
    Error = 1,
    Usage = 2,
    Limit = 3,
    Blocked = 4,
    AgentFailed = 5,
    ByHand = 6,
    Interrupted = 130,
}

impl Exit {
    pub fn of(status: Status) -> Exit {
        use PauseReason::*;
        match status {
            Status::Complete(Completion::Met(_) | Completion::TimesReached) => Exit::Success,
            Status::Active | Status::Failed => Exit::Error,
            Status::Paused(TurnLimit | TimeLimit | TokenLimit | CostLimit) => Exit::Limit,
            Status::Blocked(_) => Exit::Blocked,
            Status::Paused(AgentFailed | JudgeFailed | Auth) => Exit::AgentFailed,
            Status::Paused(ByHand) | Status::Cancelled | Status::Complete(Completion::ByHand) => Exit::ByHand,
            Status::Paused(Interrupted) => Exit::Interrupted,
        }
    }
}

#[derive(Debug)]
pub struct Error {
    pub exit: Exit,
    pub cause: String,
    pub next_step: String,
}

impl Error {
    pub fn new(exit: Exit, cause: impl Display, next_step: impl Display) -> Error {
        Error { exit, cause: cause.to_string(), next_step: next_step.to_string() }
    }

    pub fn usage(cause: impl Display, next_step: impl Display) -> Error {
        Error::new(Exit::Usage, cause, next_step)
    }

    pub fn report(&self, json: bool) {
        if json {
            ui::print_json(&json!({ "event": "error", "message": self.cause, "hint": self.next_step }));
        }
        ui::complain(ui::BAD, "error:", &self.cause);
        ui::complain(ui::STRONG, "hint:", &self.next_step);
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Error {
        Error::new(Exit::Error, error, "run `anet doctor` to check this machine")
    }
}

impl From<ScheduleError> for Error {
    fn from(error: ScheduleError) -> Error {
        Error::usage(error, "`anet schedule --help` lists the spellings, and previews one")
    }
}

impl From<SpecError> for Error {
    fn from(error: SpecError) -> Error {
        let next_step = match error {
            SpecError::EmptyObjective => {
                "say what should be true at the end: anet run \"make the tests pass\""
            }
            SpecError::ObjectiveTooLong => {
                "keep the details in a file of the project, and name that in the objective"
            }
            SpecError::Blank(_) => {
                "give it some text or leave the flag out; an unset shell variable is a common cause"
            }
            SpecError::Limit(_) => "correct the flag or the setting",
            SpecError::HookOnSchedule => "give the command as a --gate, which runs after every wake",
            SpecError::NeedsJudge(_) => "name one with --judge",
            SpecError::Model(_) => "correct --model or --judge-model",
        };
        Error::usage(error, next_step)
    }
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Error {
        let next_step = match refusal {
            Refusal::Spec(error) => return error.into(),
            Refusal::Terminal(_) => "start a new goal with `anet run` or `anet goal add`",
            Refusal::NotActive(_) => "`anet goal show` says why, and how to resume it",
            Refusal::Forbidden { .. } => {
                "this command was started by a turn or a check; ask the goal's owner to run it"
            }
            Refusal::NodeFull(_) => "pause or cancel one, or raise flags.maxGoals in the node's config.json",
            Refusal::Cooldown(_) | Refusal::NeedsToken(_) | Refusal::BadToken => {
                "this command was started by a turn or a check; wait 30 seconds"
            }
            Refusal::Wait(_) => "give a wait that lies ahead",
        };
        Error::new(Exit::Error, refusal, next_step)
    }
}

impl From<StoreError> for Error {
    fn from(error: StoreError) -> Error {
        let next_step = match &error {
            StoreError::Refused(refusal) => return refusal.clone().into(),
            StoreError::NodeName(_) => {
                return Error::usage(error, "choose a name such as `default` or `nightly`");
            }
            StoreError::File { source, .. } if source.kind() == io::ErrorKind::NotFound => "check the path",
            StoreError::File { .. } => {
                "check its permissions and the disk's free space; ANET_HOME moves anet's own folder"
            }
            StoreError::Content { .. } => "correct it and run the command again",
            StoreError::Database { .. } => {
                "nothing was changed; check the disk's free space and the file's permissions. Move it aside only if it is called malformed or not a database"
            }
            StoreError::Server { .. } => {
                "check ANET_STORE_URL: its login, its database, and its sslmode and sslrootcert"
            }
            StoreError::Away { .. } => {
                "check the server and ANET_STORE_URL; `anet goal list` then shows whether a change was made"
            }
            StoreError::Url(_) => "correct ANET_STORE_URL, or unset it",
            StoreError::Shared { .. } => "set ANET_STORE_URL to that database",
            StoreError::NotMember { .. } => {
                "correct ANET_STORE_URL; if that database is lost, copy the node's goals.json, delete and create the node, and `anet goal import` the copy"
            }
            StoreError::Elsewhere(_) => {
                "run it where it began; from here it can be looked at, edited, paused and cancelled"
            }
            StoreError::LeaseLost(_) => "check the connection to the database",
            StoreError::Ambiguous(_) => "`anet goal list` shows the ids",
            StoreError::Newer(_) => "upgrade anet; the store was not touched",
            StoreError::NoGoal(_) => "`anet goal list --all --everywhere` shows every goal",
            StoreError::Archived(_) => {
                "`anet goal import` of its goals.json.runtime-switched or goals.json.deleted file, under .anet/nodes, brings it back"
            }
            StoreError::Untrusted(_) => "`anet trust` shows them and asks",
            StoreError::Conflict => "run the command again",
            StoreError::Held(_) => "wait for it, or stop it with `anet goal pause`",
            StoreError::FolderBusy(_) => {
                "add --worktree to give this goal a git worktree and branch of its own"
            }
            StoreError::NodeFull(_) => "cancel some with `anet goal cancel`, or use another node",
            StoreError::ProjectIsHome(_) => "change to a project's folder first",
        };
        Error::new(Exit::Error, error, next_step)
    }
}

impl From<SetupError> for Error {
    fn from(error: SetupError) -> Error {
        let error = match error {
            SetupError::Store(error) => return error.into(),
            error => error,
        };
        let names = || Driver::named().iter().map(|driver| driver.name).collect::<Vec<_>>().join(", ");
        let (exit, next_step) = match &error {
            SetupError::NoAgent => {
                let ways: String =
                    Driver::named().iter().map(|d| format!("\n  {:<12} {}", d.title, d.install)).collect();
                (
                    Exit::AgentFailed,
                    format!("install one of these, or give any command with --agent-cmd:{ways}"),
                )
            }
            SetupError::Agent(OpenError::Unknown(_)) => (
                Exit::Usage,
                format!("use one of {}, or give a command with --agent-acp or --agent-cmd", names()),
            ),
            SetupError::Agent(OpenError::Missing { install, .. }) => {
                (Exit::AgentFailed, format!("install it: {install}"))
            }
            SetupError::Folder { .. } | SetupError::Store(_) => (
                Exit::Error,
                "restore the folder; if the project was moved, run this command in its new place".into(),
            ),
            SetupError::Panic(_) => (Exit::Error, "this is a fault of anet's; please report it".into()),
            SetupError::Unset(name) => {
                (Exit::Error, format!("export {name}, or put it in the node's .env and run `anet trust`"))
            }
            SetupError::Command { role, cause, .. } => {
                let exit = if *role == SetupError::AGENT_ROLE { Exit::AgentFailed } else { Exit::Usage };
                (exit, command_hint(cause, *role == "the gate"))
            }
            SetupError::Unable { .. } => (
                Exit::Usage,
                "leave that flag or its setting out; `anet doctor` shows what each agent can do".into(),
            ),
            SetupError::Judge(HttpSetupError::Url(_)) => {
                (Exit::Usage, "write it like http://127.0.0.1:11434/v1".into())
            }
            SetupError::Judge(HttpSetupError::NoKey(name)) => {
                (Exit::AgentFailed, format!("export {name}, or use another --judge"))
            }
            SetupError::Judge(HttpSetupError::Unreachable { .. }) => {
                (Exit::AgentFailed, "start the server, correct --judge-url, or use --judge off".into())
            }
            SetupError::Pattern(_) => {
                (Exit::Usage, "patterns are written as in .gitignore, such as 'tests/**'".into())
            }
        };
        Error::new(exit, error, next_step)
    }
}

impl From<HubError> for Error {
    fn from(error: HubError) -> Error {
        let next_step = match &error {
            HubError::Url => return Error::usage(error, "write it like http://hub.example:9200"),
            HubError::NoToken | HubError::Unauthorized => {
                "export COMMHUB_TOKEN, or set `token` beside `hub` in ~/.anet/config.json"
            }
            HubError::Unset(_) => "export it",
            HubError::Unreachable(_) => {
                "check `hub` in ~/.anet/config.json, or COMMHUB_URL, and that the hub is running"
            }
            HubError::Refused(code, _) if code == "duplicate_send" => {
                "a hub takes the same text only once in five minutes; wait, or reword it"
            }
            HubError::Refused(..) => "check the token's rights, and `network_id` in ~/.anet/config.json",
            HubError::Node(_) => "check the node's name, and that it is running on its machine",
        };
        Error::new(Exit::Error, error, next_step)
    }
}

fn command_hint(cause: &CommandError, is_gate: bool) -> String {
    match cause {
        CommandError::Syntax(_) => "correct its quoting; it is run by `sh -c`".into(),
        CommandError::NoProgram(_) => "check the spelling, or install the program".into(),
        CommandError::NotExecutable(path) => format!("run `chmod +x {}`", path.display()),
        CommandError::NoScript(path) if is_gate => {
            format!(
                "check the path; if the agent is to create it, start the gate with `test -e {} &&`",
                path.display()
            )
        }
        CommandError::NoScript(_) => "check the path".into(),
    }
}
