//! The flags that set up a goal. They outrank settings, and on a resume, what the goal has stored.

use std::time::Duration;

use clap::Args;
use goal_agent::Driver;
use goal_core::permission::{PermissionError, PermissionMode, Rule};
use goal_core::time::{format_duration, parse_duration};
use goal_core::{AgentProgram, JudgeProvider, JudgeSetup, Spec};
use goal_sched::{SetupError, agent_setup, default_judge, judge_provider, judge_setup};
use goal_store::{Config, Settings, agent_name};
use serde_json::{Value, json};

use crate::error::Error;

#[derive(Debug, Default, Args)]
#[command(next_help_heading = "Agent")]
pub struct AgentFlags {
    /// claude, codex, opencode, gemini or grok [default: the first of these on PATH]
    #[arg(long, visible_alias = "runtime", value_name = "NAME", group = "program")]
    agent: Option<String>,
    /// A shell command that speaks the Agent Client Protocol
    #[arg(long, value_name = "CMD", group = "program")]
    agent_acp: Option<String>,
    /// A shell command, run once a turn: prompt on stdin, reply on stdout
    #[arg(long, value_name = "CMD", group = "program")]
    agent_cmd: Option<String>,
    /// The agent's model
    #[arg(long)]
    model: Option<String>,
    /// What it may do unasked: default, acceptEdits or bypassPermissions [default: acceptEdits]
    #[arg(long, value_name = "MODE")]
    permission_mode: Option<PermissionMode>,
    /// What else it may do, such as "Bash(npm test:*),WebFetch"
    #[arg(long, alias = "tools", value_name = "RULES", value_parser = rules)]
    allowed_tools: Vec<Rules>,
}

#[derive(Debug, Clone)]
struct Rules(Vec<Rule>);

fn rules(list: &str) -> Result<Rules, PermissionError> {
    Rule::parse_list(list).map(Rules)
}

#[derive(Debug, Default, Args)]
#[command(next_help_heading = "Checks")]
pub struct CheckFlags {
    /// A shell command that must exit 0 for the goal to be met; may be repeated
    #[arg(long, value_name = "CMD")]
    gate: Vec<String>,
    /// How long one gate or the stop hook may run [default: 10m]
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    gate_timeout: Option<Duration>,
    /// Files that no turn may edit or delete, as in .gitignore; may be repeated
    #[arg(long, value_name = "GLOB")]
    protect: Vec<String>,
    /// Files to leave unprotected, such as a script that a gate runs; may be repeated
    #[arg(long, value_name = "GLOB")]
    unprotect: Vec<String>,
    /// A further criterion; may be repeated
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    subgoal: Vec<String>,
    /// Who reads the evidence: agent, off, openai, anthropic or an agent's name [default: agent]
    #[arg(long, value_name = "WHO")]
    judge: Option<String>,
    /// The judge's model [default: its small one]
    #[arg(long, value_name = "MODEL")]
    judge_model: Option<String>,
    /// The judge's server, such as http://127.0.0.1:11434/v1
    #[arg(long, value_name = "URL")]
    judge_url: Option<String>,
    /// Complete on the agent's word when nothing proves it
    #[arg(long)]
    accept_claim: bool,
    /// A command that has the last word, as a Stop hook in Claude Code
    #[arg(long, value_name = "CMD")]
    stop_hook: Option<String>,
    /// A command that gets JSON on stdin when the goal stops or starts failing
    #[arg(long, value_name = "CMD")]
    notify: Option<String>,
}

#[derive(Debug, Default, Args)]
#[command(next_help_heading = "Limits")]
pub struct LimitFlags {
    /// Turns, 1 to 100 [default: 20]
    #[arg(long, value_name = "N", value_parser = turns, allow_negative_numbers = true)]
    max: Option<u32>,
    /// Time, waits included, such as 8h
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    max_time: Option<Duration>,
    /// Input and output tokens, cached ones and the judge's included
    #[arg(long, value_name = "N", value_parser = tokens, allow_negative_numbers = true)]
    max_tokens: Option<u64>,
    /// US dollars, the judge's included
    #[arg(long, value_name = "USD", value_parser = dollars, allow_negative_numbers = true)]
    max_cost: Option<f64>,
    /// How long one turn may run [default: 60m]
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    turn_timeout: Option<Duration>,
}

fn turns(text: &str) -> Result<u32, &'static str> {
    let turns = text.trim().parse().ok().filter(|turns| (1..=100).contains(turns));
    turns.ok_or("give 1 to 100 turns; the setting goals.max_turns goes up to 10,000")
}

fn tokens(text: &str) -> Result<u64, &'static str> {
    text.trim()
        .replace('_', "")
        .parse()
        .ok()
        .filter(|tokens| *tokens > 0)
        .ok_or("give a whole number above zero, such as 2000000")
}

fn dollars(text: &str) -> Result<f64, &'static str> {
    let dollars = text.trim().trim_start_matches('$').parse().ok();
    dollars
        .filter(|dollars: &f64| dollars.is_finite() && *dollars > 0.0)
        .ok_or("give dollars above zero, such as 2.50")
}

#[derive(Debug, Default, Args)]
pub struct GoalFlags {
    #[command(flatten)]
    agent: AgentFlags,
    #[command(flatten)]
    checks: CheckFlags,
    #[command(flatten)]
    limits: LimitFlags,
}

impl GoalFlags {
    /// A spec with the flags that were given.
    pub fn apply(&self, mut spec: Spec, settings: &Settings) -> Result<Spec, Error> {
        self.agent.apply(&mut spec, settings)?;
        self.checks.apply(&mut spec, settings)?;
        let (flags, limits) = (&self.limits, &mut spec.limits);
        limits.turns = flags.max.or(limits.turns);
        limits.time = flags.max_time.or(limits.time);
        limits.tokens = flags.max_tokens.or(limits.tokens);
        limits.cost_usd = flags.max_cost.or(limits.cost_usd);
        limits.turn_timeout = flags.turn_timeout.unwrap_or(limits.turn_timeout);
        spec.validate()?;
        Ok(spec)
    }

    /// Whether any flag says how to tell that a goal is met.
    pub fn has_checks(&self) -> bool {
        let CheckFlags { gate, protect, subgoal, stop_hook, judge, judge_url, .. } = &self.checks;
        let has_judge = judge.as_deref().map_or(judge_url.is_some(), |name| judge_provider(name).is_some());
        [gate, protect, subgoal].iter().any(|list| !list.is_empty()) || stop_hook.is_some() || has_judge
    }

    /// The flags that were given, as a node's settings.
    pub fn to_config(&self) -> Config {
        let mut config = Config::default();
        let (agent, checks, limits) = (&self.agent, &self.checks, &self.limits);
        let length = |duration: Option<Duration>| json!(duration.map(format_duration));
        let values = [
            ("runtime", json!(agent.agent.as_ref().map(|name| name.trim().to_lowercase()))),
            ("agent_acp", json!(agent.agent_acp)),
            ("agent_cmd", json!(agent.agent_cmd)),
            ("model", json!(agent.model)),
            ("flags.permissionMode", json!(agent.permission_mode)),
            ("goals.allowed_tools", agent.rules().iter().map(Rule::to_string).collect()),
            ("goals.gates", json!(checks.gate)),
            ("goals.gate_timeout", length(checks.gate_timeout)),
            ("goals.protect", json!(checks.protect)),
            ("goals.unprotect", json!(checks.unprotect)),
            ("goals.subgoals", json!(checks.subgoal)),
            ("goals.accept_claim", json!(checks.accept_claim.then_some(true))),
            ("goals.stop_hook", json!(checks.stop_hook)),
            ("goals.notify", json!(checks.notify)),
            ("judge.provider", json!(checks.judge)),
            ("judge.model", json!(checks.judge_model)),
            ("judge.url", json!(checks.judge_url)),
            ("goals.max_turns", json!(limits.max)),
            ("goals.max_time", length(limits.max_time)),
            ("goals.max_tokens", json!(limits.max_tokens)),
            ("goals.max_cost", json!(limits.max_cost)),
            ("goals.turn_timeout", length(limits.turn_timeout)),
        ];
        let is_given = |value: &Value| !value.is_null() && *value != json!([]);
        values
            .into_iter()
            .filter(|(_, value)| is_given(value))
            .for_each(|(key, value)| config.set(key, Some(value)));
        config
    }
}

impl AgentFlags {
    fn program(&self) -> Option<AgentProgram> {
        let named = self.agent.as_ref().map(|name| AgentProgram::Named(agent_name(name)));
        named
            .or(self.agent_acp.clone().map(AgentProgram::Acp))
            .or(self.agent_cmd.clone().map(AgentProgram::Command))
    }

    fn rules(&self) -> Vec<Rule> {
        self.allowed_tools.iter().flat_map(|rules| rules.0.clone()).collect()
    }

    fn apply(&self, spec: &mut Spec, settings: &Settings) -> Result<(), Error> {
        if let Some(program) =
            self.program().filter(|new| spec.agent.as_ref().is_none_or(|old| old.program != *new))
        {
            Driver::of(&program).map_err(SetupError::from)?;
            let (old, mut new) = (spec.agent.take(), agent_setup(program, settings));
            // A judge that nobody chose follows the agent.
            if spec.checks.judge == default_judge(settings, old.as_ref())
                && spec.recurrence().is_none_or(|pace| pace.until.is_some())
            {
                spec.checks.judge = default_judge(settings, Some(&new));
            }
            // A narrow mode must not widen just because the agent changed.
            if let Some(old) = old.filter(|old| {
                ![old, &new].iter().any(|agent| matches!(agent.program, AgentProgram::Command(_)))
            }) {
                (new.permission_mode, new.allowed_tools) = (old.permission_mode, old.allowed_tools);
            }
            spec.agent = Some(new);
        }
        if self.model.is_none() && self.permission_mode.is_none() && self.allowed_tools.is_empty() {
            return Ok(());
        }
        let agent = spec.agent.as_mut().ok_or(SetupError::NoAgent)?;
        agent.model = self.model.clone().or(agent.model.take());
        agent.permission_mode = self.permission_mode.unwrap_or(agent.permission_mode);
        if !self.allowed_tools.is_empty() {
            agent.allowed_tools = self.rules();
        }
        Ok(())
    }
}

impl CheckFlags {
    fn apply(&self, spec: &mut Spec, settings: &Settings) -> Result<(), Error> {
        let checks = &mut spec.checks;
        let lists = [
            (&mut checks.gates, &self.gate),
            (&mut checks.protect, &self.protect),
            (&mut checks.unprotect, &self.unprotect),
            (&mut spec.subgoals, &self.subgoal),
        ];
        for (stored, given) in lists.into_iter().filter(|(_, given)| !given.is_empty()) {
            // A flag from a script with Windows line ends carries the `\r`.
            *stored = given.iter().map(|text| text.trim_end_matches(['\r', '\n']).to_owned()).collect();
        }
        checks.gate_timeout = self.gate_timeout.unwrap_or(checks.gate_timeout);
        checks.accept_claim |= self.accept_claim;
        checks.stop_hook = self.stop_hook.clone().or(checks.stop_hook.take());
        checks.judge = self.judge(checks.judge.take(), settings)?;
        spec.notify = self.notify.clone().or(spec.notify.take());
        Ok(())
    }

    fn judge(&self, present: Option<JudgeSetup>, settings: &Settings) -> Result<Option<JudgeSetup>, Error> {
        let present_provider = present.as_ref().map(|judge| judge.provider.clone());
        let chosen = match (&self.judge, &self.judge_url) {
            (Some(name), _) => judge_provider(name),
            (None, Some(_)) => {
                present_provider.filter(JudgeProvider::is_server).or(Some(JudgeProvider::Openai))
            }
            (None, None) => present_provider,
        };
        if let Some(JudgeProvider::Agent(name)) = &chosen
            && Driver::named().iter().all(|driver| driver.name != name)
        {
            return Err(Error::usage(
                format!("`{name}` is not a judge"),
                "use agent, off, openai, anthropic or an agent's name",
            ));
        }
        if self.judge_url.is_some() && !chosen.as_ref().is_some_and(JudgeProvider::is_server) {
            return Err(Error::usage(
                "--judge-url is for a judge that is a server",
                "use --judge openai or --judge anthropic",
            ));
        }
        let Some(chosen) = chosen else {
            let stray = self
                .judge_model
                .as_ref()
                .map(|_| Error::usage("--judge-model needs a judge", "name one with --judge"));
            return stray.map_or(Ok(None), Err);
        };
        let mut judge =
            present.filter(|judge| judge.provider == chosen).unwrap_or_else(|| judge_setup(chosen, settings));
        judge.model = self.judge_model.clone().or(judge.model);
        if let Some(url) = &self.judge_url {
            // A key goes only to the server that it was set for.
            let server = |url: &str| url.trim().to_lowercase().split('/').take(3).collect::<String>();
            // With a provider but no URL, that is the provider's own.
            let is_for_any = settings.judge.provider.is_none();
            if judge.url.replace(url.clone()).map_or(!is_for_any, |old| server(&old) != server(url)) {
                judge.key_env = None;
            }
        }
        Ok(Some(judge))
    }
}
