//! `config.json` as a document: reading it, layering it, and telling what in it needs the owner's trust.

use std::path::Path;

use goal_core::time::parse_duration;
use goal_core::{Checks, Limits, NodeRules, text};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::files::{open_if_present, parse_json};
use crate::{MAX_FILE_BYTES, Settings, StoreError, read_text};

/// Stands for a node's `.env` file among its keys, since that holds environment values too.
const DOT_ENV: &str = ".env";
const PROGRAM_KEYS: [&str; 3] = ["runtime", "agent_cmd", "agent_acp"];
/// Keys that name no command, permission, URL or environment value.
const HARMLESS: &str =
    "model node_id node_name name alias flags.timezone judge.model judge.window judge.timeout";
const SENSITIVE: &str = "agent_cmd agent_acp hub token token_env network_id env .env tools goalsPath flags.goalsPath flags.permissionMode \
    flags.dangerouslySkipPermissions flags.sandboxMode goals.allowed_tools goals.notify goals.gates goals.protect goals.unprotect \
    goals.subgoals goals.native goals.stop_hook goals.accept_claim judge.provider judge.url judge.key_env";

/// Names of one limit: the first is read before the second.
const OUTRANKS: [(&str, &str); 4] = [
    ("goals.max_cost", "flags.budget"),
    ("goals.max_cost", "flags.maxBudgetUsd"),
    ("flags.budget", "flags.maxBudgetUsd"),
    ("goals.turn_timeout", "flags.timeout"),
];

/// Each limit with its default. Anybody may lower one.
fn limits() -> [(&'static str, f64); 14] {
    let (rules, turn_timeout) = (NodeRules::default(), Limits::default().turn_timeout);
    [
        ("goals.max_turns", Limits::default().turns.map_or(f64::INFINITY, f64::from)),
        ("goals.max_failures", 3.0),
        ("loops.max_ticks", crate::LoopSettings::default().max_ticks().into()),
        ("goals.max_time", f64::INFINITY),
        ("goals.max_tokens", f64::INFINITY),
        ("goals.max_cost", f64::INFINITY),
        ("goals.turn_timeout", turn_timeout.as_secs_f64()),
        ("goals.gate_timeout", Checks::default().gate_timeout.as_secs_f64()),
        ("flags.timeout", turn_timeout.as_millis() as f64),
        ("flags.budget", f64::INFINITY),
        ("flags.maxBudgetUsd", f64::INFINITY),
        ("flags.maxGoals", rules.max_goals.into()),
        ("flags.maxAgentWakes", rules.max_agent_wakes.into()),
        ("flags.concurrency", rules.concurrency.into()),
    ]
}

/// A settings file's content. Keys are written with dots, such as `flags.timezone`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Config(Map<String, Value>);

/// A change in a project's file that is not in force until the owner agrees.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Untrusted {
    /// The key.
    pub key: &'static str,
    /// Its new value, fit to be shown.
    pub shown: String,
}

impl Config {
    /// Reads a file. A blank one sets nothing, and a missing one is `None`.
    pub fn read(path: &Path) -> Result<Option<Config>, StoreError> {
        let Some(file) = open_if_present(path)? else { return Ok(None) };
        let text = read_text(file, path, MAX_FILE_BYTES)?;
        Ok(Some(Config(if text.trim().is_empty() { Map::new() } else { parse_json(text, path)? })))
    }

    /// Reads a node's file, with its `.env` if it has one.
    pub fn read_node(folder: &Path) -> Result<Option<Config>, StoreError> {
        let Some(mut config) = Config::read(&folder.join("config.json"))? else { return Ok(None) };
        let path = folder.join(DOT_ENV);
        let text = open_if_present(&path)?.map(|file| read_text(file, &path, 1 << 20)).transpose()?;
        config.set(DOT_ENV, text.map(|text| Value::Object(text.lines().filter_map(variable).collect())));
        Ok(Some(config))
    }

    /// A value from the node's `.env`.
    pub fn dot_env(&self, name: &str) -> Option<&str> {
        self.get(DOT_ENV)?[name].as_str()
    }

    /// The file's text.
    pub fn to_text(&self) -> String {
        let mut config = self.clone();
        config.set(DOT_ENV, None);
        format!("{:#}\n", Value::Object(config.0))
    }

    /// What another machine may be given of a node's settings: no key, token or identity.
    pub fn without_secrets(&self) -> Config {
        let shared =
            ["runtime", "agent_cmd", "agent_acp", "model", "tools", "flags", "goals", "loops", "judge"];
        let mut config = self.clone();
        config.0.retain(|name, _| shared.contains(&name.as_str()));
        config.set("flags.goalsPath", None);
        config
    }

    /// A key's value.
    pub fn get(&self, key: &str) -> Option<&Value> {
        let value = match key.split_once('.').filter(|_| key != DOT_ENV) {
            Some((section, name)) => self.0.get(section)?.get(name),
            None => self.0.get(key),
        };
        value.filter(|value| !value.is_null())
    }

    /// Sets or removes a key.
    pub fn set(&mut self, key: &str, value: Option<Value>) {
        let (mut fields, mut name) = (&mut self.0, key);
        if let Some((section, inner)) = key.split_once('.').filter(|_| key != DOT_ENV) {
            if value.is_some() && !fields.get(section).is_some_and(Value::is_object) {
                fields.insert(section.into(), Map::new().into());
            }
            let Some(section) = fields.get_mut(section).and_then(Value::as_object_mut) else { return };
            (fields, name) = (section, inner);
        }
        match value {
            Some(value) => fields.insert(name.into(), value),
            None => fields.shift_remove(name),
        };
    }

    /// What the keys mean. `path` names the file in errors.
    pub fn settings(&self, path: &Path) -> Result<Settings, StoreError> {
        let mut places =
            SENSITIVE.split_whitespace().chain(limits().map(|(key, _)| key)).chain(["flags.timezone"]);
        let is_misplaced = |key: &&str| {
            key.split_once('.').is_some_and(|(section, name)| {
                let is_ours = matches!(section, "goals" | "loops") || name == "timezone";
                is_ours
                    && (self.get(name).is_some()
                        || self.get(&format!("{}.{name}", section.trim_end_matches('s'))).is_some())
            })
        };
        // A gate or a limit that is passed over is worse than an error.
        if let Some((section, name)) = places.find(is_misplaced).and_then(|key| key.split_once('.')) {
            return Err(StoreError::Content {
                path: path.into(),
                problem: format!("`{name}` belongs inside \"{section}\": {{ … }}"),
            });
        }
        serde_path_to_error::deserialize(Value::Object(self.0.clone()))
            .map_err(|error| StoreError::Content { path: path.into(), problem: error.to_string() })
    }

    /// Whether it sets nothing.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// These settings with `stronger` ones on top.
    pub fn under(mut self, stronger: &Config) -> Config {
        // A model, a URL and a key belong to the program or server that they were set beside.
        let replaces = |keys: &[&str]| {
            keys.iter().any(|key| stronger.get(key).is_some_and(|new| self.get(key) != Some(new)))
        };
        let program = replaces(&PROGRAM_KEYS) && PROGRAM_KEYS.iter().any(|key| self.get(key).is_some());
        let judge = replaces(&["judge.provider", "judge.url"])
            && ["judge.provider", "judge.url"].iter().any(|key| self.get(key).is_some());
        let hub = replaces(&["hub"]);
        let outdated: [(bool, &[&str]); 4] = [
            (hub, &["token", "token_env", "network_id"]),
            (replaces(&["token", "token_env"]), &["token", "token_env"]),
            (program, &["runtime", "agent_cmd", "agent_acp", "model"]),
            (judge, &["judge.provider", "judge.url", "judge.key_env", "judge.model"]),
        ];
        outdated
            .iter()
            .filter(|(is_outdated, _)| *is_outdated)
            .flat_map(|(_, keys)| keys.iter())
            .for_each(|key| self.set(key, None));
        for (name, value) in &stronger.0 {
            match (self.0.get_mut(name), value) {
                (Some(Value::Object(weak)), Value::Object(strong)) => weak.extend(strong.clone()),
                _ => drop(self.0.insert(name.clone(), value.clone())),
            }
        }
        self
    }

    /// What is in force when this is the trusted content and the project holds `file`, and what is not.
    /// `inherited` is the user's own file, whose limits a project's must not exceed either.
    pub fn admit(&self, file: &Config, inherited: &Config) -> (Config, Vec<Untrusted>) {
        let mut in_force = self.clone();
        HARMLESS.split(' ').for_each(|key| in_force.set(key, file.get(key).cloned()));
        let mut waiting: Vec<_> =
            SENSITIVE.split_whitespace().filter(|key| self.get(key) != file.get(key)).collect();

        // A runtime in the node's file outranks a command in the user's, which may be a sandbox.
        let has_command = PROGRAM_KEYS[1..].iter().any(|key| inherited.get(key).is_some());
        match has_command && self.get("runtime") != file.get("runtime") {
            true => waiting.push("runtime"),
            false => in_force.set("runtime", file.get("runtime").cloned()),
        }

        let number = |value: &Value| {
            value.as_f64().or_else(|| Some(parse_duration(value.as_str()?).ok()?.as_secs_f64()))
        };
        for (key, default) in limits().into_iter().filter(|(key, _)| self.get(key) != file.get(key)) {
            let limit =
                |config: &Config| config.get(key).or(inherited.get(key)).map_or(Some(default), number);
            // anet's name for a limit outranks Agent Network's, so it must not be a way around that.
            let has_twin = OUTRANKS
                .iter()
                .any(|(strong, weak)| *strong == key && self.get(weak).or(inherited.get(weak)).is_some());
            // Scheduled goals have other defaults, so to remove a limit can always be to raise it.
            match file.get(key).and_then(number).zip(limit(self)) {
                Some((new, old))
                    if new <= old && (new > 0.0 || key == "flags.maxAgentWakes") && !has_twin =>
                {
                    in_force.set(key, file.get(key).cloned())
                }
                _ => waiting.push(key),
            }
        }
        (in_force, waiting.into_iter().map(|key| Untrusted { key, shown: shown(key, file) }).collect())
    }
}

/// A line of `.env`. Nothing is expanded, since a secret may hold `$` or `\`.
fn variable(line: &str) -> Option<(String, Value)> {
    let (name, value) = line.trim().trim_start_matches("export ").split_once('=')?;
    let quoted = |quote| Some(value.trim().strip_prefix(quote)?.rsplit_once(quote)?.0);
    let bare = value.split(" #").next()?.trim();
    let value = quoted('"').or(quoted('\'')).unwrap_or(bare);
    (!name.starts_with('#')).then(|| (name.trim().to_owned(), value.into()))
}

fn shown(key: &str, file: &Config) -> String {
    // A variable is a secret by its own name, or by that of one that refers to it.
    let is_secret = |name: &String| {
        let mut users = file.get("env").and_then(Value::as_object).into_iter().flatten();
        text::names_a_secret(name)
            || users.any(|(user, value)| value["_envRef"] == *name && text::names_a_secret(user))
    };
    match file.get(key) {
        None => "(removed)".into(),
        Some(_) if key == "token" => "(a token)".into(),
        Some(Value::Object(variables)) if key.ends_with("env") => {
            let variable = |(name, value): (&String, &Value)| match value.is_string() && is_secret(name) {
                true => format!("{name}=(hidden)"),
                false => format!("{name}={value}"),
            };
            variables.iter().map(variable).collect::<Vec<_>>().join(" ")
        }
        Some(value) => value.to_string(),
    }
}
