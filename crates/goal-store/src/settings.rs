//! What the keys of `config.json` mean.

use std::collections::BTreeMap;

use std::time::Duration;

use goal_core::permission::{PermissionMode, Rule};
use goal_core::schedule::{Tz, parse_zone};
use goal_core::time::parse_duration;
use goal_core::{AgentProgram, MAX_TURNS, NodeRules, Spec};
use serde::de::{Error as _, IgnoredAny};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

/// The settings in one file. Keys that anet has no use for, such as Agent Network's login, are ignored.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Settings {
    /// The agent, by anet's name or one of Agent Network's runtime names.
    pub runtime: Option<String>,
    /// A shell command that is the agent. It outranks the next, and both outrank `runtime`.
    pub agent_cmd: Option<String>,
    /// A shell command that speaks the Agent Client Protocol.
    pub agent_acp: Option<String>,
    /// Variables for the agent: text, or `{"_envRef": NAME}`.
    pub env: BTreeMap<String, Value>,
    /// Agent Network's list of tools, or `all`.
    pub tools: Value,
    /// Agent Network's hub.
    pub hub: Option<String>,
    /// The token for that hub.
    pub token: Option<String>,
    /// The variable that holds it instead.
    pub token_env: Option<String>,
    /// The hub's network, for a login that is in several.
    pub network_id: Option<String>,
    /// Where a node's `goals.json` is, if `flags.goalsPath` does not say.
    #[serde(rename = "goalsPath")]
    pub goals_path: Option<String>,
    #[serde(rename = "systemPrompt")]
    system_prompt: Option<IgnoredAny>,
    /// The agent's model.
    pub model: Option<String>,
    /// Agent Network's `flags`.
    pub flags: Flags,
    /// `goals.*`.
    pub goals: GoalSettings,
    /// `loops.*`.
    pub loops: LoopSettings,
    /// `judge.*`.
    pub judge: JudgeSettings,
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[expect(missing_docs, reason = "docs/settings.md has the keys")]
pub struct Flags {
    #[serde(deserialize_with = "permission_mode")]
    pub permission_mode: Option<PermissionMode>,
    pub dangerously_skip_permissions: Option<bool>,
    pub sandbox_mode: Option<String>,
    max_turns: Option<IgnoredAny>,
    #[serde(deserialize_with = "zone")]
    pub timezone: Option<Tz>,
    pub goals_path: Option<String>,
    /// Milliseconds.
    pub timeout: Option<u64>,
    pub budget: Option<f64>,
    /// Another name for `budget`.
    #[serde(rename = "maxBudgetUsd")]
    pub max_budget_usd: Option<f64>,
    #[serde(deserialize_with = "within::<_, 1, 10_000>")]
    pub max_goals: Option<u32>,
    pub max_agent_wakes: Option<u32>,
    #[serde(deserialize_with = "within::<_, 1, 100>")]
    pub concurrency: Option<u32>,
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default)]
#[expect(missing_docs, reason = "docs/settings.md has the keys")]
pub struct GoalSettings {
    #[serde(deserialize_with = "within::<_, 1, MAX_TURNS>")]
    pub max_turns: Option<u32>,
    #[serde(deserialize_with = "within::<_, 1, 1000>")]
    pub max_failures: Option<u32>,
    #[serde(deserialize_with = "duration")]
    pub max_time: Option<Duration>,
    pub max_tokens: Option<u64>,
    pub max_cost: Option<f64>,
    #[serde(deserialize_with = "duration")]
    pub turn_timeout: Option<Duration>,
    #[serde(deserialize_with = "duration")]
    pub gate_timeout: Option<Duration>,
    #[serde(deserialize_with = "rules")]
    pub allowed_tools: Vec<Rule>,
    pub notify: Option<String>,
    pub gates: Vec<String>,
    pub protect: Vec<String>,
    pub unprotect: Vec<String>,
    pub subgoals: Vec<String>,
    pub stop_hook: Option<String>,
    pub accept_claim: bool,
    pub native: Native,
    #[serde(flatten)]
    unknown: BTreeMap<String, IgnoredAny>,
}

/// Who carries out a chat's `/goal` and `/loop`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Native {
    /// anet does.
    #[default]
    Anet,
    /// The agent program gets the line as it is.
    Agent,
}

/// The `loops.*` keys.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct LoopSettings {
    #[serde(deserialize_with = "within::<_, 1, MAX_TURNS>")]
    max_ticks: Option<u32>,
    #[serde(flatten)]
    unknown: BTreeMap<String, IgnoredAny>,
}

impl LoopSettings {
    /// The turns after which a chat's loop pauses.
    pub fn max_ticks(&self) -> u32 {
        self.max_ticks.unwrap_or(100)
    }
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default)]
#[expect(missing_docs, reason = "docs/settings.md has the keys")]
pub struct JudgeSettings {
    pub provider: Option<String>,
    pub model: Option<String>,
    pub url: Option<String>,
    pub key_env: Option<String>,
    #[serde(deserialize_with = "within::<_, 1000, 1_000_000>")]
    pub window: Option<u32>,
    #[serde(deserialize_with = "duration")]
    pub timeout: Option<Duration>,
    #[serde(flatten)]
    unknown: BTreeMap<String, IgnoredAny>,
}

impl Settings {
    /// The keys that mean nothing here, though whoever wrote them expects them to.
    pub fn unknown_keys(&self) -> Vec<String> {
        let sections =
            [("goals", &self.goals.unknown), ("loops", &self.loops.unknown), ("judge", &self.judge.unknown)];
        let misspelt =
            sections.iter().flat_map(|(name, keys)| keys.keys().map(move |key| format!("{name}.{key}")));
        let unused =
            [self.system_prompt.map(|_| "systemPrompt"), self.flags.max_turns.map(|_| "flags.maxTurns")];
        misspelt.chain(unused.into_iter().flatten().map(String::from)).collect()
    }

    /// The agent program, if one is set.
    pub fn program(&self) -> Option<AgentProgram> {
        let command = self.agent_cmd.clone().map(AgentProgram::Command);
        command.or(self.agent_acp.clone().map(AgentProgram::Acp)).or(self
            .runtime
            .as_deref()
            .map(agent_name)
            .map(AgentProgram::Named))
    }

    /// What the agent may do unasked.
    pub fn permissions(&self) -> (PermissionMode, Vec<Rule>) {
        let skips = self
            .flags
            .dangerously_skip_permissions
            .filter(|skips| *skips)
            .map(|_| PermissionMode::BypassPermissions);
        let reads =
            self.flags.sandbox_mode.iter().find(|mode| *mode == "read-only").map(|_| PermissionMode::Default);
        let tools =
            self.tools.as_array().into_iter().flatten().filter_map(|tool| tool.as_str()?.parse().ok());
        (
            reads.or(self.flags.permission_mode).or(skips).unwrap_or_default(),
            self.goals.allowed_tools.iter().cloned().chain(tools).collect(),
        )
    }

    /// The zone of a node's wall-clock schedules. Agent Network's files rely on this default.
    pub fn zone(&self) -> Tz {
        self.flags.timezone.unwrap_or(Tz::Asia__Shanghai)
    }

    /// A node's caps.
    pub fn rules(&self) -> NodeRules {
        let (flags, default) = (&self.flags, NodeRules::default());
        NodeRules {
            max_goals: flags.max_goals.unwrap_or(default.max_goals),
            max_agent_wakes: flags.max_agent_wakes.unwrap_or(default.max_agent_wakes),
            concurrency: flags.concurrency.unwrap_or(default.concurrency),
        }
    }

    /// Puts the limits and commands that are set here into a new goal's spec.
    pub fn apply(&self, spec: &mut Spec) {
        let (goals, limits) = (&self.goals, &mut spec.limits);
        limits.turns = goals.max_turns.or(limits.turns);
        limits.failures = goals.max_failures.or(limits.failures);
        limits.time = goals.max_time.or(limits.time);
        limits.tokens = goals.max_tokens.or(limits.tokens);
        limits.cost_usd = goals
            .max_cost
            .or(self.flags.budget.or(self.flags.max_budget_usd).filter(|budget| *budget > 0.0))
            .or(limits.cost_usd);
        let timeout = self.flags.timeout.filter(|timeout| *timeout > 0).map(Duration::from_millis);
        limits.turn_timeout = goals.turn_timeout.or(timeout).unwrap_or(limits.turn_timeout);
        let checks = &mut spec.checks;
        (checks.gates, checks.protect, checks.unprotect) =
            (goals.gates.clone(), goals.protect.clone(), goals.unprotect.clone());
        (checks.stop_hook, checks.accept_claim) = (goals.stop_hook.clone(), goals.accept_claim);
        spec.subgoals = goals.subgoals.clone();
        spec.checks.gate_timeout = goals.gate_timeout.unwrap_or(spec.checks.gate_timeout);
        spec.notify = goals.notify.clone().or(spec.notify.take());
    }
}

/// The agent that a name stands for, which may be one of Agent Network's runtime names.
pub fn agent_name(runtime: &str) -> String {
    let runtime = runtime.trim().to_lowercase();
    match runtime.split('-').next() {
        Some("agent") if runtime == "agent-sdk" => "claude".into(),
        Some(family @ ("claude" | "codex" | "grok" | "opencode" | "gemini")) => family.into(),
        _ => runtime,
    }
}

fn within<'de, D: Deserializer<'de>, const LEAST: u32, const MOST: u32>(
    input: D,
) -> Result<Option<u32>, D::Error> {
    match Option::deserialize(input)? {
        Some(number) if !(LEAST..=MOST).contains(&number) => {
            Err(D::Error::custom(format!("must be {LEAST} to {MOST}")))
        }
        number => Ok(number),
    }
}

/// Text such as `10m`, or a number of seconds.
fn duration<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Duration>, D::Error> {
    let text = |value: Value| value.as_str().map_or_else(|| format!("{value}s"), str::to_owned);
    Option::deserialize(input)?
        .map(|value| parse_duration(&text(value)).map_err(D::Error::custom))
        .transpose()
}

fn permission_mode<'de, D: Deserializer<'de>>(input: D) -> Result<Option<PermissionMode>, D::Error> {
    // Agent Network passes on all of Claude's modes; each gets the nearest that is no wider.
    let read = |mode: String| match mode.as_str() {
        "plan" | "dontAsk" => Ok(PermissionMode::Default),
        "auto" => Ok(PermissionMode::AcceptEdits),
        mode => mode.parse().map_err(D::Error::custom),
    };
    Option::deserialize(input)?.map(read).transpose()
}

fn zone<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Tz>, D::Error> {
    Option::<String>::deserialize(input)?.map(|name| parse_zone(&name).map_err(D::Error::custom)).transpose()
}

fn rules<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<Rule>, D::Error> {
    Rule::parse_list(&Vec::<String>::deserialize(input)?.join(",")).map_err(D::Error::custom)
}
