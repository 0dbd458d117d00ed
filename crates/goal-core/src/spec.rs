//! What a person asks for: the objective, and how it is worked on and checked.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::permission::{PermissionMode, Rule};
use crate::schedule::Schedule;
use crate::text;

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
    /// One turn in a fresh conversation at each slot of a schedule.
    Scheduled {
        /// The slots.
        schedule: Schedule,
        /// A standing job, which no marker ends.
        standing: bool,
    },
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

/// What a goal may use up between one resume and the next.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Limits {
    /// Turns.
    pub turns: Option<u32>,
    /// Time on the wall clock, waits included.
    pub time: Option<Duration>,
    /// Input and output tokens, the judge's included.
    pub tokens: Option<u64>,
    /// US dollars, the judge's included.
    pub cost_usd: Option<f64>,
    /// How long one turn may run.
    pub turn_timeout: Duration,
    /// Failures in a row that pause the goal. `None` is 3, or 5 for a scheduled goal.
    pub failures: Option<u32>,
}

impl Default for Limits {
    fn default() -> Self {
        Limits {
            turns: Some(20),
            time: None,
            tokens: None,
            cost_usd: None,
            turn_timeout: Duration::from_secs(3600),
            failures: None,
        }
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
    /// A limit is zero, negative or too high.
    #[error("{0}")]
    Limit(&'static str),
    /// Drafting is done by the judge's model.
    #[error("drafting a contract needs a judge")]
    DraftWithoutJudge,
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
        let Spec { checks, limits, .. } = self;
        let texts = [
            ("a subgoal", self.subgoals.as_slice()),
            ("a gate", &checks.gates),
            ("a protect pattern", &checks.protect),
            ("an unprotect pattern", &checks.unprotect),
            ("the stop hook", checks.stop_hook.as_slice()),
            ("the notify command", self.notify.as_slice()),
        ];
        if let Some((what, _)) = texts.iter().find(|(_, texts)| texts.iter().any(blank)) {
            return Err(SpecError::Blank(what));
        }
        let ranges = [
            (limits.turns.is_none_or(|n| (1..=MAX_TURNS).contains(&n)), "the turn limit must be 1 to 10,000"),
            (limits.tokens != Some(0), "the token limit must be above zero"),
            (limits.cost_usd.is_none_or(|n| n > 0.0 && n.is_finite()), "the cost limit must be above zero"),
            (limits.failures != Some(0), "the failure limit must be above zero"),
        ];
        if let Some((_, rule)) = ranges.iter().find(|(holds, _)| !holds) {
            return Err(SpecError::Limit(rule));
        }
        if self.draft && checks.judge.is_none() {
            return Err(SpecError::DraftWithoutJudge);
        }
        Ok(())
    }

    /// A digest of what is asked for. A claim of success holds only for the wording that it answered.
    pub(crate) fn wording(&self) -> u64 {
        text::digest(&serde_json::json!([self.objective, self.subgoals]).to_string())
    }

    /// A digest of the wording and the checks, which a completion must still match.
    pub(crate) fn terms(&self) -> u64 {
        text::digest(&serde_json::json!([self.wording(), self.checks]).to_string())
    }

    pub(crate) fn is_scheduled(&self) -> bool {
        self.pace != Pace::Continuous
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
