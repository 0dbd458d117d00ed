//! What a person asks for: the objective, and how it is worked on and checked.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::permission::{PermissionMode, Rule};
use crate::schedule::Schedule;
use crate::{Limits, text};

/// The most bytes that an objective and its subgoals may take together.
pub const MAX_OBJECTIVE_BYTES: usize = 64 * 1024;
/// The highest turn limit.
pub const MAX_TURNS: u32 = 10_000;

/// Everything about a goal that its owner chooses.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Spec {
    /// A headline, and perhaps the lines of a [`Contract`](crate::Contract) under it.
    pub objective: String,
    /// Further criteria, all of which must hold.
    pub subgoals: Vec<String>,
    /// The last few things that a person said while it was under way, for the agent and the judge.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub remarks: Vec<String>,
    /// Have the judge's model write a contract before turn 1.
    pub draft: bool,
    /// When turns happen.
    pub pace: Pace,
    /// What decides that the goal is done.
    pub checks: Checks,
    /// What the goal may use up.
    pub limits: Limits,
    /// Which agent works on it. `None` leaves that to the host.
    pub agent: Option<AgentSetup>,
    /// Where the agent and the gates run.
    pub folder: PathBuf,
    /// A command that is told when the goal stops or starts failing.
    pub notify: Option<String>,
}

/// When a goal's turns happen.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Pace {
    /// The next turn starts at once, in the same conversation.
    #[default]
    Continuous,
    /// One turn at each slot of a schedule.
    Scheduled(Box<Recurrence>),
}

/// When a scheduled goal wakes, and what ends it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Recurrence {
    /// The slots.
    pub schedule: Schedule,
    /// A standing job, which no marker ends.
    pub standing: bool,
    /// A shell command that must exit 0, or the wake is skipped.
    pub when: Option<String>,
    /// A shell command whose output must differ from the last good wake's, or the wake is skipped.
    pub when_changed: Option<String>,
    /// A condition that ends the goal when the judge finds that it holds.
    pub until: Option<String>,
    /// How many good wakes end the goal.
    pub times: Option<u32>,
    /// A slot that is later than this is missed rather than made up for.
    pub max_late: Option<Duration>,
    /// Keep one conversation, instead of a fresh one at each wake.
    pub keep_context: bool,
    /// Wake after 1 minute, and after twice as long, up to 15, each time that the reply is the same.
    #[serde(default)]
    pub self_paced: bool,
}

impl Recurrence {
    /// A loop with no conditions, which a marker can end.
    pub fn new(schedule: Schedule) -> Self {
        Recurrence {
            schedule,
            standing: false,
            when: None,
            when_changed: None,
            until: None,
            times: None,
            max_late: None,
            keep_context: false,
            self_paced: false,
        }
    }
}

/// Writes its schedule, as a person would say it.
impl std::fmt::Display for Recurrence {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if self.self_paced { f.write_str("every 1m to 15m") } else { self.schedule.fmt(f) }
    }
}

impl From<Recurrence> for Pace {
    fn from(recurrence: Recurrence) -> Pace {
        Pace::Scheduled(Box::new(recurrence))
    }
}

/// What decides that a goal is done.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Checks {
    /// Shell commands that must all exit 0.
    pub gates: Vec<String>,
    /// How long one gate, or the stop hook, may run.
    pub gate_timeout: Duration,
    /// Patterns, in `.gitignore` syntax, for files that no turn may edit or delete.
    pub protect: Vec<String>,
    /// Patterns for files that are not protected after all.
    pub unprotect: Vec<String>,
    /// The model that reads the evidence. Without one, the goal needs a completion marker.
    pub judge: Option<JudgeSetup>,
    /// Complete on a claim that nothing proves.
    pub accept_claim: bool,
    /// A shell command that has the last word.
    pub stop_hook: Option<String>,
}

impl Default for Checks {
    fn default() -> Self {
        Checks {
            gates: Vec::new(),
            gate_timeout: Duration::from_secs(600),
            protect: Vec::new(),
            unprotect: Vec::new(),
            judge: None,
            accept_claim: false,
            stop_hook: None,
        }
    }
}

/// Which model judges, and how.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct JudgeSetup {
    /// Who serves the model.
    pub provider: JudgeProvider,
    /// The model, if not the provider's small one.
    pub model: Option<String>,
    /// The API's base URL, if not the provider's own.
    pub url: Option<String>,
    /// The environment variable that holds the key for `url`.
    pub key_env: Option<String>,
    /// The most characters of evidence in one request.
    pub window: usize,
    /// How long one answer may take.
    pub timeout: Duration,
}

impl Default for JudgeSetup {
    fn default() -> Self {
        JudgeSetup {
            provider: JudgeProvider::OwnAgent,
            model: None,
            url: None,
            key_env: None,
            window: 12_000,
            timeout: Duration::from_secs(300),
        }
    }
}

/// Who serves the judge's model.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum JudgeProvider {
    /// The goal's own agent program, in a fresh conversation with no tools.
    OwnAgent,
    /// Another agent program, by name.
    Agent(String),
    /// A chat-completions server.
    Openai,
    /// An Anthropic Messages server.
    Anthropic,
}

impl JudgeProvider {
    /// Whether it is reached at a URL.
    pub fn is_server(&self) -> bool {
        matches!(self, JudgeProvider::Openai | JudgeProvider::Anthropic)
    }
}

/// An agent program and what it may do.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct AgentSetup {
    /// The program.
    pub program: AgentProgram,
    /// The model, if not the program's default.
    pub model: Option<String>,
    /// What it may do without asking.
    pub permission_mode: PermissionMode,
    /// What else it may do without asking.
    pub allowed_tools: Vec<Rule>,
}

/// How an agent is started.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AgentProgram {
    /// A program that has a driver, such as `claude`.
    Named(String),
    /// A shell command that speaks the Agent Client Protocol.
    Acp(String),
    /// A shell command that reads a prompt and prints a reply.
    Command(String),
}

/// Why a [`Spec`] cannot be a goal.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum SpecError {
    /// There is nothing to do.
    #[error("the objective is empty")]
    EmptyObjective,
    /// The objective and subgoals take more than [`MAX_OBJECTIVE_BYTES`].
    #[error("the objective is longer than the limit of 64 KiB")]
    ObjectiveTooLong,
    /// A gate, subgoal, pattern or hook is blank. A blank gate would always pass.
    #[error("{0} is empty")]
    Blank(&'static str),
    /// A model's name is blank or looks like an option.
    #[error("`{0}` is not a model's name")]
    Model(String),
    /// A limit is zero, negative or too high.
    #[error("{0}")]
    Limit(&'static str),
    /// Something that the judge's model does was asked for.
    #[error("{0} needs a judge")]
    NeedsJudge(&'static str),
    /// A stop hook on a scheduled goal, where it would never run.
    #[error("a scheduled goal cannot have a stop hook")]
    HookOnSchedule,
}

impl Spec {
    /// A continuous goal with the default limits and no checks.
    pub fn new(objective: impl Into<String>) -> Self {
        Spec { objective: objective.into(), ..Spec::default() }
    }

    /// Checks everything that can be known without looking at the machine.
    pub fn validate(&self) -> Result<(), SpecError> {
        let blank = |text: &String| text::plain(text).trim().is_empty();
        if self.objective.len() + self.subgoals.iter().map(String::len).sum::<usize>() > MAX_OBJECTIVE_BYTES {
            return Err(SpecError::ObjectiveTooLong);
        }
        if blank(&self.objective) {
            return Err(SpecError::EmptyObjective);
        }
        let (Spec { checks, limits, .. }, pace) = (self, self.recurrence());
        let command = match self.agent.as_ref().map(|agent| &agent.program) {
            Some(AgentProgram::Command(command) | AgentProgram::Acp(command)) => Some(command.clone()),
            _ => None,
        };
        let texts = [
            ("the agent's command", command.as_slice()),
            ("a subgoal", self.subgoals.as_slice()),
            ("a gate", &checks.gates),
            ("a protect pattern", &checks.protect),
            ("an unprotect pattern", &checks.unprotect),
            ("the stop hook", checks.stop_hook.as_slice()),
            ("the notify command", self.notify.as_slice()),
            ("the --when command", pace.map_or(&[], |pace| pace.when.as_slice())),
            ("the --when-changed command", pace.map_or(&[], |pace| pace.when_changed.as_slice())),
            ("the --until condition", pace.map_or(&[], |pace| pace.until.as_slice())),
        ];
        if let Some((what, _)) = texts.iter().find(|(_, texts)| texts.iter().any(blank)) {
            return Err(SpecError::Blank(what));
        }
        let ranges = [
            (limits.turns.is_none_or(|n| (1..=MAX_TURNS).contains(&n)), "the turn limit must be 1 to 10,000"),
            (limits.tokens != Some(0), "the token limit must be above zero"),
            (limits.cost_usd.is_none_or(|n| n > 0.0 && n.is_finite()), "the cost limit must be above zero"),
            (limits.failures != Some(0), "the failure limit must be above zero"),
            (pace.is_none_or(|pace| pace.times != Some(0)), "the number of times must be above zero"),
        ];
        if let Some((_, rule)) = ranges.iter().find(|(holds, _)| !holds) {
            return Err(SpecError::Limit(rule));
        }
        // A model's name goes on a command line, where a leading dash would make it an option.
        let models =
            self.agent.iter().map(|agent| &agent.model).chain(checks.judge.iter().map(|judge| &judge.model));
        if let Some(model) = models.flatten().find(|model| blank(model) || model.trim().starts_with('-')) {
            return Err(SpecError::Model(text::one_line(model, 60)));
        }
        if pace.is_some() && checks.stop_hook.is_some() {
            return Err(SpecError::HookOnSchedule);
        }
        if self.draft && checks.judge.is_none() {
            return Err(SpecError::NeedsJudge("drafting a contract"));
        }
        if pace.is_some_and(|pace| pace.until.is_some()) && checks.judge.is_none() {
            return Err(SpecError::NeedsJudge("--until"));
        }
        Ok(())
    }

    /// A digest of what is asked for. A claim of success holds only for the wording that it answered.
    pub(crate) fn wording(&self) -> u64 {
        text::digest(&serde_json::json!([self.objective, self.subgoals]).to_string())
    }

    /// A digest of the wording and the checks, which a completion must still match.
    pub(crate) fn terms(&self) -> u64 {
        text::digest(
            &serde_json::json!([self.wording(), self.checks, self.recurrence().map(|pace| &pace.until)])
                .to_string(),
        )
    }

    /// Whether it wakes on a schedule.
    pub fn is_scheduled(&self) -> bool {
        self.pace != Pace::Continuous
    }

    /// Its schedule and conditions, if it has any.
    pub fn recurrence(&self) -> Option<&Recurrence> {
        match &self.pace {
            Pace::Continuous => None,
            Pace::Scheduled(recurrence) => Some(recurrence),
        }
    }

    /// The same with another schedule, if it has one.
    pub fn with_schedule(mut self, schedule: Schedule) -> Spec {
        if let Pace::Scheduled(recurrence) = &mut self.pace {
            (recurrence.schedule, recurrence.self_paced) = (schedule, false);
        }
        self
    }
}

impl Checks {
    /// Whether anything but the agent's word decides.
    pub fn any(&self) -> bool {
        !self.gates.is_empty() || !self.protect.is_empty() || self.judge.is_some() || self.stop_hook.is_some()
    }

    /// The files that no turn may edit or delete.
    pub fn protection(&self) -> Protection {
        Protection {
            patterns: self.protect.clone(),
            scripts: self
                .gates
                .iter()
                .chain(&self.stop_hook)
                .flat_map(|c| crate::shell::scripts(c))
                .collect(),
            except: self.unprotect.clone(),
        }
    }
}

/// The files that no turn may edit or delete, relative to the goal's folder.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Protection {
    /// Patterns in `.gitignore` syntax.
    pub patterns: Vec<String>,
    /// Paths that the checks run. Each is protected if it is a text file of the project.
    pub scripts: Vec<PathBuf>,
    /// Patterns that override both.
    pub except: Vec<String>,
}

impl Protection {
    /// Whether there is nothing to look at.
    pub fn is_empty(&self) -> bool {
        self.patterns.is_empty() && self.scripts.is_empty()
    }
}
