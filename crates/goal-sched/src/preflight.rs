//! Everything that can be known to be wrong before a turn is spent.

use goal_agent::{Capabilities, Driver, OpenError};
use goal_core::permission::PermissionMode;
use goal_core::text::inline_code;
use goal_core::{AgentProgram, Failure, Spec};
use goal_judge::{CommandError, HttpSetupError, check_patterns};

use crate::LocalOutfit;
use crate::local::{agent_of, http_model, judging_program};

/// Why a goal cannot run on this machine as it is set up.
#[derive(Debug, thiserror::Error)]
pub enum SetupError {
    /// The goal names no agent.
    #[error("no agent is installed")]
    NoAgent,
    /// Its folder is gone or cannot be written.
    #[error("cannot work in {}: {cause}", folder.display())]
    Folder {
        /// The folder.
        folder: std::path::PathBuf,
        /// What the system said.
        cause: std::io::Error,
    },
    /// The agent, or the agent that judges, is unknown or not installed.
    #[error(transparent)]
    Agent(#[from] OpenError),
    /// One of its commands cannot start.
    #[error("{role} {} cannot start: {cause}", inline_code(command))]
    Command {
        /// What the command is for, such as `the gate`.
        role: &'static str,
        /// The command.
        command: String,
        /// Why not.
        cause: CommandError,
    },
    /// The agent or the judge cannot do something that the goal relies on.
    #[error("{who} cannot {ability}, so {flag} cannot be honoured")]
    Unable {
        /// The agent or the judge.
        who: String,
        /// What it cannot do.
        ability: &'static str,
        /// The flag that asks for it.
        flag: &'static str,
    },
    /// The judge's server cannot be used.
    #[error(transparent)]
    Judge(#[from] HttpSetupError),
    /// The node's `env` refers to a variable that is not set.
    #[error("the node's `env` refers to {0}, which is not set")]
    Unset(String),
    /// The store cannot be used.
    #[error(transparent)]
    Store(#[from] goal_store::StoreError),
    /// A task of the node ended with a fault of anet's own.
    #[error("{0}")]
    Panic(String),
    /// A protect pattern cannot be read.
    #[error("{0}")]
    Pattern(std::io::Error),
}

impl From<SetupError> for Failure {
    fn from(error: SetupError) -> Failure {
        Failure::other(error.to_string())
    }
}

impl SetupError {
    /// The role of an agent's own command in [`SetupError::Command`].
    pub const AGENT_ROLE: &'static str = "the agent command";

    /// Whether what is wrong is only missing for now, and may be there by a goal's next wake.
    pub fn may_pass(&self) -> bool {
        !matches!(
            self,
            SetupError::Unable { .. }
                | SetupError::Pattern(_)
                | SetupError::Agent(OpenError::Unknown(_))
                | SetupError::Judge(HttpSetupError::Url(_))
                | SetupError::Command { cause: CommandError::Syntax(_), .. }
        )
    }
}

impl LocalOutfit {
    /// Checks that the goal's agent, judge, commands and limits can work. It calls no model.
    pub async fn preflight(&self, spec: &Spec) -> Result<(), SetupError> {
        std::fs::read_dir(&spec.folder)
            .map_err(|cause| SetupError::Folder { folder: spec.folder.clone(), cause })?;
        check_patterns(&spec.checks.protection()).map_err(SetupError::Pattern)?;
        let agent = agent_of(spec)?;
        let driver = self.find(spec, &agent.program).await?;
        let can = driver.capabilities;
        let asks_for_rules =
            agent.permission_mode != PermissionMode::BypassPermissions || !agent.allowed_tools.is_empty();
        // An agent that asks at least sometimes gets the default mode's answers, which beats yes to all.
        let is_default = agent.permission_mode == PermissionMode::default()
            && matches!(agent.program, AgentProgram::Acp(_));
        let title = driver.title;
        require(
            can.permissions || !asks_for_rules || is_default,
            title,
            "be made to ask",
            "--permission-mode or --allowed-tools",
        )?;
        require(can.model || agent.model.is_none(), title, "be given a model", "--model")?;
        require_meters(spec, can, title)?;

        if let Some(judge) = &spec.checks.judge {
            match judging_program(spec, judge)? {
                Some(program) => {
                    let driver = self.find(spec, &program).await?;
                    require(driver.capabilities.judge, driver.title, "answer without tools", "--judge")?;
                    require_meters(spec, driver.capabilities, &format!("the judge, {},", driver.title))?;
                }
                None => {
                    let model = http_model(judge)?;
                    require_meters(
                        spec,
                        Capabilities { tokens: true, cost: model.is_local(), ..can },
                        "a judge over HTTP",
                    )?;
                    model.reach().await?;
                }
            }
        }

        let pace = spec.recurrence();
        let conditions = pace.into_iter().flat_map(|pace| pace.when.iter().chain(&pace.when_changed));
        let gates = spec.checks.gates.iter().map(|gate| ("the gate", gate));
        let hook = spec.checks.stop_hook.iter().map(|hook| ("the stop hook", hook));
        let commands: Vec<_> =
            gates.chain(hook).chain(conditions.map(|command| ("the condition", command))).collect();
        for (role, command) in commands {
            self.check_command(spec, role, command).await?;
        }
        Ok(())
    }

    async fn find(&self, spec: &Spec, program: &AgentProgram) -> Result<&'static Driver, SetupError> {
        let driver = Driver::of(program)?;
        match program {
            AgentProgram::Named(_) => drop(driver.locate()?),
            AgentProgram::Acp(command) | AgentProgram::Command(command) => {
                self.check_command(spec, SetupError::AGENT_ROLE, command).await?;
            }
        }
        Ok(driver)
    }

    /// Checks that one command can start in the goal's folder.
    pub async fn check_command(
        &self,
        spec: &Spec,
        role: &'static str,
        command: &str,
    ) -> Result<(), SetupError> {
        self.shell(spec).check(command).await.map_err(|cause| SetupError::Command {
            role,
            command: command.into(),
            cause,
        })
    }
}

fn require(holds: bool, who: &str, ability: &'static str, flag: &'static str) -> Result<(), SetupError> {
    if holds { Ok(()) } else { Err(SetupError::Unable { who: who.into(), ability, flag }) }
}

fn require_meters(spec: &Spec, can: Capabilities, who: &str) -> Result<(), SetupError> {
    require(can.tokens || spec.limits.tokens.is_none(), who, "report tokens", "--max-tokens")?;
    require(can.cost || spec.limits.cost_usd.is_none(), who, "report cost", "--max-cost")
}
