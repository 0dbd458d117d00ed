//! The agents and checks of this machine.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use goal_agent::{Agent, Context, Driver, Role, ToolServer};
use goal_core::permission::Rule;
use goal_core::text::{Secrets, inline_code, names_a_secret, one_line};
use goal_core::{AgentProgram, AgentSetup, Failure, JudgeProvider, JudgeSetup, Spec};
use goal_judge::{Checks, HttpModel, LocalChecks, Model, Shell};
use goal_process::Supervisor;
use goal_store::Activity;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use crate::agent_model::AgentModel;
use crate::{Desk, Outfit, Setup, SetupError};

const NOTIFY_TIMEOUT: Duration = Duration::from_secs(30);
/// anet's own secrets, which no agent needs.
const OWN_KEYS: [&str; 3] = ["COMMHUB_TOKEN", "LOOPS_MCP_TOKEN", "ANET_STORE_URL"];

/// Tells an `anet` that an agent starts where the store is, since it does not get the URL with its password.
pub const SERVER_VARIABLE: &str = "ANET_STORE_AT";

/// An [`Outfit`] of the agent programs on `PATH`, real commands and real files.
#[derive(Debug, Clone, Default)]
pub struct LocalOutfit {
    /// Starts every process.
    pub supervisor: Supervisor,
    /// The checkout around the goal's folder.
    pub root: PathBuf,
    /// anet's home, which is never part of the workspace.
    pub home: PathBuf,
    /// A private folder that lasts as long as the goal.
    pub keep: PathBuf,
    /// Further variables for the agent.
    pub environment: Vec<(String, String)>,
    /// Further variables that hold keys.
    pub key_variables: Vec<String>,
    /// Secrets that are in files, such as the hub's token.
    pub tokens: Vec<String>,
    /// The self-management tools, for a node's agent.
    pub tools: Option<ToolServer>,
    /// Where the project and the node note that a turn or a check is running.
    pub activity: Vec<Arc<Activity>>,
}

/// The environment variables that may hold a model's key.
fn key_variables() -> impl Iterator<Item = &'static str> {
    Driver::named().iter().flat_map(|driver| driver.key_variables).copied().chain(HttpModel::KEY_VARIABLES)
}

/// The node's `env`, with `~` and references resolved.
pub fn environment(setup: &Setup) -> Result<Vec<(String, String)>, SetupError> {
    let resolve = |(name, value): (&String, &Value)| {
        let text = match (value, value["_envRef"].as_str()) {
            (_, Some(source)) => {
                let found =
                    std::env::var(source).ok().or_else(|| Some(setup.config.dot_env(source)?.to_owned()));
                found.ok_or_else(|| SetupError::Unset(source.into()))?
            }
            (Value::String(text), _) => match text.strip_prefix('~').zip(std::env::home_dir()) {
                Some((rest, home)) if rest.is_empty() || rest.starts_with('/') => {
                    format!("{}{rest}", home.display())
                }
                _ => text.clone(),
            },
            (other, _) => other.to_string(),
        };
        Ok((name.clone(), text))
    };
    setup.settings.env.iter().map(resolve).collect()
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
    /// The outfit for one goal of a node, or for the node's conversation, by `name`. Whatever an earlier
    /// one of that name left running is ended first. `program` is the `anet` that the watchdog calls.
    pub async fn start(
        desk: &Desk,
        setup: &Setup,
        name: &str,
        root: PathBuf,
        program: &Path,
    ) -> Result<LocalOutfit, SetupError> {
        let keep = desk.home.goal_folder(name)?;
        let (records, sweeper) = (keep.join("processes"), [program.into(), "sweep".into()]);
        let supervisor = Supervisor::guarded(&records, &desk.owner(), &sweeper).await;
        let supervisor = supervisor.map_err(|cause| SetupError::Folder { folder: records, cause })?;
        let references = setup.settings.env.values().filter_map(|value| value["_envRef"].as_str());
        let references = references.filter(|name| names_a_secret(name)).map(str::to_owned);
        Ok(LocalOutfit {
            supervisor,
            root,
            home: desk.home.path().into(),
            keep,
            environment: environment(setup)?
                .into_iter()
                .chain(desk.store.teams().map(|teams| (SERVER_VARIABLE.into(), teams.address().into())))
                .collect(),
            key_variables: references
                .chain(setup.settings.judge.key_env.clone())
                .chain(setup.settings.token_env.clone())
                .collect(),
            tokens: setup
                .settings
                .token
                .iter()
                .cloned()
                .chain(
                    setup
                        .settings
                        .token_env
                        .iter()
                        .filter_map(|name| Some(setup.config.dot_env(name)?.into())),
                )
                .collect(),
            tools: None,
            activity: desk.home.activity(&desk.node)?.map(Arc::new).into(),
        })
    }

    fn all_keys(&self, spec: &Spec) -> Vec<String> {
        let judges = spec.checks.judge.iter().filter_map(|judge| judge.key_env.clone());
        key_variables()
            .chain(OWN_KEYS)
            .map(str::to_owned)
            .chain(judges)
            .chain(self.key_variables.clone())
            .collect()
    }

    /// Runs the owner's commands, none of which gets a key.
    pub(crate) fn shell(&self, spec: &Spec) -> Shell {
        Shell {
            supervisor: self.supervisor.clone(),
            folder: spec.folder.clone(),
            hidden: self.all_keys(spec),
        }
    }

    fn context(&self, spec: &Spec, role: Role, model: Option<String>) -> Context {
        // An agent may be set up for any provider, so it keeps the providers' keys and loses the rest.
        let hidden = self
            .all_keys(spec)
            .into_iter()
            .filter(|name| key_variables().all(|known| known != name))
            .collect();
        Context {
            supervisor: self.supervisor.clone(),
            folder: spec.folder.clone(),
            role,
            model,
            hidden,
            environment: self.environment.clone(),
            tools: self.tools.clone().filter(|_| role != Role::Judge),
        }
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

    async fn notify(
        &self,
        spec: &Spec,
        command: &str,
        event: &str,
        cancel: &CancellationToken,
    ) -> Result<(), Failure> {
        let how = match self.shell(spec).hook(command, event, NOTIFY_TIMEOUT, cancel).await {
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
        let given =
            self.environment.iter().filter(|(name, _)| names_a_secret(name)).map(|(_, value)| value.clone());
        Secrets::new(
            self.all_keys(spec)
                .iter()
                .filter_map(|name| std::env::var(name).ok())
                .chain(given)
                .chain(self.tokens.clone()),
        )
    }

    fn set_working(&self, is_working: bool) {
        self.activity.iter().for_each(|activity| activity.set_working(is_working));
    }

    fn own_tools(&self) -> Vec<Rule> {
        self.tools.iter().filter_map(|server| format!("mcp__{}", server.name).parse().ok()).collect()
    }

    async fn end_leftovers(&self) {
        self.supervisor.end_all().await;
    }
}
