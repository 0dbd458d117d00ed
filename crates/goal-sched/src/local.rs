//! The agents and checks of this machine.

use std::path::PathBuf;
use std::time::Duration;

use async_trait::async_trait;
use goal_agent::{Agent, Context, Driver, Role};
use goal_core::text::{Secrets, inline_code, one_line};
use goal_core::{AgentProgram, AgentSetup, Failure, JudgeProvider, JudgeSetup, Spec};
use goal_judge::{Checks, HttpModel, LocalChecks, Model, Shell};
use goal_process::Supervisor;
use tokio_util::sync::CancellationToken;

use crate::agent_model::AgentModel;
use crate::{Outfit, SetupError};

const NOTIFY_TIMEOUT: Duration = Duration::from_secs(30);
/// anet's own secrets, which no agent needs.
const OWN_KEYS: [&str; 2] = ["COMMHUB_TOKEN", "ANET_STORE_URL"];

/// An [`Outfit`] of the agent programs on `PATH`, real commands and real files.
#[derive(Debug, Clone)]
pub struct LocalOutfit {
    /// Starts every process.
    pub supervisor: Supervisor,
    /// The checkout around the goal's folder.
    pub root: PathBuf,
    /// anet's home, which is never part of the workspace.
    pub home: PathBuf,
    /// A private folder that lasts as long as the goal.
    pub keep: PathBuf,
}

/// The environment variables that may hold a model's key.
pub fn key_variables() -> impl Iterator<Item = &'static str> {
    Driver::named().iter().flat_map(|driver| driver.key_variables).copied().chain(HttpModel::KEY_VARIABLES)
}

fn all_keys(spec: &Spec) -> Vec<String> {
    let judges = spec.checks.judge.iter().filter_map(|judge| judge.key_env.as_deref());
    key_variables().chain(OWN_KEYS).map(str::to_owned).chain(judges.map(str::to_owned)).collect()
}

pub(crate) fn agent_of(spec: &Spec) -> Result<&AgentSetup, SetupError> {
    spec.agent.as_ref().ok_or(SetupError::NoAgent)
}

/// The agent program that judges, if one does.
pub(crate) fn judging_program(spec: &Spec, judge: &JudgeSetup) -> Result<Option<AgentProgram>, SetupError> {
    Ok(match &judge.provider {
        JudgeProvider::OwnAgent => Some(agent_of(spec)?.program.clone()),
        JudgeProvider::Agent(name) => Some(AgentProgram::Named(name.clone())),
        JudgeProvider::Openai | JudgeProvider::Anthropic => None,
    })
}

pub(crate) fn http_model(judge: &JudgeSetup) -> Result<HttpModel, SetupError> {
    Ok(HttpModel::new(judge, |name| std::env::var(name).ok())?)
}

impl LocalOutfit {
    /// Runs the owner's commands, none of which gets a key.
    pub(crate) fn shell(&self, spec: &Spec) -> Shell {
        Shell { supervisor: self.supervisor.clone(), folder: spec.folder.clone(), hidden: all_keys(spec) }
    }

    fn context(&self, spec: &Spec, role: Role, model: Option<String>) -> Context {
        // An agent may be set up for any provider, so it keeps the providers' keys and loses the rest.
        let hidden =
            all_keys(spec).into_iter().filter(|name| key_variables().all(|known| known != name)).collect();
        Context { supervisor: self.supervisor.clone(), folder: spec.folder.clone(), role, model, hidden }
    }

    /// The goal's judge, if it has one.
    pub fn judge(&self, spec: &Spec) -> Result<Option<Box<dyn Model>>, SetupError> {
        let Some(judge) = &spec.checks.judge else { return Ok(None) };
        let Some(program) = judging_program(spec, judge)? else {
            return Ok(Some(Box::new(http_model(judge)?)));
        };
        let main =
            spec.agent.iter().find(|agent| agent.program == program).and_then(|agent| agent.model.clone());
        let (model, fallback) = match (&judge.model, Driver::of(&program)?.small_model) {
            (Some(chosen), _) => (Some(chosen.clone()), None),
            (None, Some(small)) => (Some(small.to_owned()), Some(main)),
            (None, None) => (main, None),
        };
        Ok(Some(Box::new(AgentModel {
            program,
            context: self.context(spec, Role::Judge, model),
            fallback,
            folder: None,
        })))
    }
}

#[async_trait]
impl Outfit for LocalOutfit {
    fn agent(&self, spec: &Spec) -> Result<Box<dyn Agent>, Failure> {
        let agent = agent_of(spec)?;
        let context = self.context(spec, Role::Worker(agent.permission_mode), agent.model.clone());
        Ok(Driver::open(&agent.program, context).map_err(SetupError::from)?)
    }

    fn checks(&self, spec: &Spec) -> Result<Box<dyn Checks>, Failure> {
        let (root, home, keep) = (self.root.clone(), self.home.clone(), self.keep.clone());
        Ok(Box::new(
            LocalChecks::new(self.shell(spec), root, home, keep, self.secrets(spec))
                .with_model(self.judge(spec)?),
        ))
    }

    async fn notify(&self, spec: &Spec, command: &str, event: &str) -> Result<(), Failure> {
        let how = match self.shell(spec).hook(command, event, NOTIFY_TIMEOUT, &CancellationToken::new()).await
        {
            Ok((result, _)) if result.passed() => return Ok(()),
            Ok((result, errors)) => {
                format!("{} {}", result.ending, one_line(&self.secrets(spec).hide(&errors), 300))
            }
            Err(error) => format!("did not run: {error}"),
        };
        Err(Failure::other(format!("the notify command {} {how}", inline_code(command))))
    }

    fn project(&self, _: &Spec) -> PathBuf {
        self.root.clone()
    }

    fn secrets(&self, spec: &Spec) -> Secrets {
        Secrets::new(all_keys(spec).iter().filter_map(|name| std::env::var(name).ok()))
    }
}
