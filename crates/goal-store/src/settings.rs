//! `config.json`.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use goal_core::permission::{PermissionMode, Rule};
use goal_core::time::parse_duration;
use goal_core::{MAX_TURNS, Spec};
use serde::de::{Error as _, IgnoredAny};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::files::open_if_present;
use crate::{MAX_FILE_BYTES, StoreError, read_text};

/// The settings in one file. Keys that anet has no use for, such as Agent Network's login, are ignored.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Settings {
    /// The agent, by anet's name or one of Agent Network's runtime names.
    pub runtime: Option<String>,
    /// The agent's model.
    pub model: Option<String>,
    /// Agent Network's `flags`.
    pub flags: Flags,
    /// `goals.*`.
    pub goals: GoalSettings,
    /// `judge.*`.
    pub judge: JudgeSettings,
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[expect(missing_docs, reason = "docs/settings.md has the keys")]
pub struct Flags {
    #[serde(deserialize_with = "permission_mode")]
    pub permission_mode: Option<PermissionMode>,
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
    #[serde(flatten)]
    unknown: BTreeMap<String, IgnoredAny>,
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
    /// Reads a settings file. A missing or blank one sets nothing.
    pub fn read(path: &Path) -> Result<Settings, StoreError> {
        let text = open_if_present(path)?.map(|file| read_text(file, path, MAX_FILE_BYTES)).transpose()?;
        Settings::parse(&text.unwrap_or_default())
            .map_err(|problem| StoreError::Content { path: path.into(), problem })
    }

    fn parse(text: &str) -> Result<Settings, String> {
        if text.trim().is_empty() {
            return Ok(Settings::default());
        }
        let root: serde_json::Map<_, _> = serde_json::from_str(text).map_err(|error| error.to_string())?;
        serde_path_to_error::deserialize(Value::Object(root)).map_err(|error| error.to_string())
    }

    /// The keys under `goals` and `judge` that mean nothing, and are probably misspelt.
    pub fn unknown_keys(&self) -> Vec<String> {
        let sections = [("goals", &self.goals.unknown), ("judge", &self.judge.unknown)];
        sections.iter().flat_map(|(name, keys)| keys.keys().map(move |key| format!("{name}.{key}"))).collect()
    }

    /// The name of the agent that `runtime` stands for.
    pub fn agent(&self) -> Option<String> {
        let runtime = self.runtime.as_ref()?.trim().to_lowercase();
        Some(match runtime.split('-').next() {
            Some("agent") if runtime == "agent-sdk" => "claude".into(),
            Some(family @ ("claude" | "codex" | "grok" | "opencode" | "gemini")) => family.into(),
            _ => runtime,
        })
    }

    /// Puts the limits and commands that are set here into a new goal's spec.
    pub fn apply(&self, spec: &mut Spec) {
        let (goals, limits) = (&self.goals, &mut spec.limits);
        limits.turns = goals.max_turns.or(limits.turns);
        limits.failures = goals.max_failures.or(limits.failures);
        limits.time = goals.max_time.or(limits.time);
        limits.tokens = goals.max_tokens.or(limits.tokens);
        limits.cost_usd = goals.max_cost.or(limits.cost_usd);
        limits.turn_timeout = goals.turn_timeout.unwrap_or(limits.turn_timeout);
        spec.checks.gate_timeout = goals.gate_timeout.unwrap_or(spec.checks.gate_timeout);
        spec.notify = goals.notify.clone().or(spec.notify.take());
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
    Option::<String>::deserialize(input)?.map(|mode| mode.parse().map_err(D::Error::custom)).transpose()
}

fn rules<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<Rule>, D::Error> {
    Rule::parse_list(&Vec::<String>::deserialize(input)?.join(",")).map_err(D::Error::custom)
}
