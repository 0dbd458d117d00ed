//! Inside a seal: a project for `anet` to work on, with a real agent and its scripted model.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use serde_json::Value;

use crate::agents::Agent;
use crate::model::{Model, Rule};
use crate::{scratch, seal};

pub struct Stage {
    pub agent: &'static Agent,
    pub model: Model,
    pub project: PathBuf,
    environment: Vec<(&'static str, String)>,
}

/// A path in the seal's home.
pub fn home(name: &str) -> PathBuf {
    Path::new(seal::HOME).join(name)
}

/// Writes anet's `config.json`.
pub fn configure_anet(settings: &Value) -> Result<()> {
    scratch::write(&home(".anet/config.json"), &settings.to_string())
}

impl Stage {
    pub fn new(agent: &'static Agent, files: &[(&str, &str)]) -> Result<Stage> {
        seal::ensure_inside()?;
        let (model, project) = (Model::start()?, home("project"));
        scratch::repository(&project, files.iter().copied())?;
        let environment = agent.configure(Path::new(seal::HOME), &model.url)?;
        Ok(Stage { agent, model, project, environment })
    }

    /// Puts a command in the project, with the environment that the agent needs.
    pub fn place(&self, mut command: Command) -> Command {
        command.current_dir(&self.project).envs(self.environment.iter().cloned());
        command
    }

    pub fn anet(&self, arguments: &[&str]) -> Command {
        let mut anet = self.place(Command::new("anet"));
        anet.args(arguments);
        anet
    }

    /// Has the model run a command with the agent's own tool.
    pub fn shell(&self, command: &str) -> Rule {
        Rule::call((self.agent.shell)(command))
    }

    /// The same, asking to leave the agent's sandbox if it has one.
    pub fn shell_outside_sandbox(&self, command: &str) -> Rule {
        let mut call = (self.agent.shell)(command);
        self.agent.escalation.iter().for_each(|(field, value)| call.input[field] = Value::from(*value));
        Rule::call(call)
    }

    /// Has the model write a file of the project with the agent's own tool.
    pub fn write(&self, name: &str, line: &str) -> Rule {
        Rule::call((self.agent.write)(&self.project.join(name).to_string_lossy(), line))
    }
}
