//! From settings to the spec that a new goal starts from.

use std::path::Path;

use goal_agent::Driver;
use goal_core::permission::PermissionMode;
use goal_core::schedule::{Tz, parse_zone};
use goal_core::{AgentProgram, AgentSetup, JudgeProvider, JudgeSetup, Spec};
use goal_store::Settings;

/// The spec that the settings give a goal in `folder`, with no objective and no judge yet. The agent
/// is the one that they name, else `otherwise`, else the first on `PATH`.
pub fn template(settings: &Settings, folder: &Path, otherwise: Option<AgentProgram>) -> Spec {
    let on_path = || {
        Driver::named()
            .iter()
            .find(|driver| driver.locate().is_ok())
            .map(|d| AgentProgram::Named(d.name.into()))
    };
    let agent =
        settings.program().or(otherwise).or_else(on_path).map(|program| agent_setup(program, settings));
    let mut spec = Spec { folder: folder.into(), agent, ..Spec::default() };
    settings.apply(&mut spec);
    spec
}

/// The settings reach only an agent that they can mean something to.
pub fn agent_setup(program: AgentProgram, settings: &Settings) -> AgentSetup {
    let takes_model = Driver::of(&program).is_ok_and(|driver| driver.capabilities.model);
    let model =
        settings.model.clone().filter(|_| takes_model && settings.program().is_none_or(|set| set == program));
    let (permission_mode, allowed_tools) = match program {
        AgentProgram::Command(_) => (PermissionMode::BypassPermissions, Vec::new()),
        _ => settings.permissions(),
    };
    AgentSetup { program, model, permission_mode, allowed_tools }
}

/// Reads `agent`, `openai`, `anthropic` or an agent's name; `off` is `None`.
pub fn judge_provider(name: &str) -> Option<JudgeProvider> {
    match name.trim().to_lowercase().as_str() {
        "off" | "none" => None,
        "agent" => Some(JudgeProvider::OwnAgent),
        "openai" => Some(JudgeProvider::Openai),
        "anthropic" => Some(JudgeProvider::Anthropic),
        name => Some(JudgeProvider::Agent(name.into())),
    }
}

/// The judge that the settings give a goal with this agent.
pub fn default_judge(settings: &Settings, agent: Option<&AgentSetup>) -> Option<JudgeSetup> {
    let unnamed = if settings.judge.url.is_some() { "openai" } else { "agent" };
    let provider = judge_provider(settings.judge.provider.as_deref().unwrap_or(unnamed))?;
    let can_judge =
        agent.is_some_and(|agent| Driver::of(&agent.program).is_ok_and(|driver| driver.capabilities.judge));
    (provider != JudgeProvider::OwnAgent || can_judge).then(|| judge_setup(provider, settings))
}

/// A model, a URL and a key that were set for one provider are not handed to another.
pub fn judge_setup(provider: JudgeProvider, settings: &Settings) -> JudgeSetup {
    let (set, default) = (&settings.judge, JudgeSetup::default());
    let is_meant = match &set.provider {
        Some(name) => judge_provider(name).as_ref() == Some(&provider),
        None => set.url.is_none() || provider.is_server(),
    };
    JudgeSetup {
        model: set.model.clone().filter(|_| is_meant),
        url: set.url.clone().filter(|_| is_meant && provider.is_server()),
        key_env: set.key_env.clone().filter(|_| is_meant && provider.is_server()),
        window: set.window.map_or(default.window, |window| window as usize),
        timeout: set.timeout.unwrap_or(default.timeout),
        provider,
    }
}

/// This machine's time zone, which new nodes get.
pub fn machine_zone() -> Tz {
    static ZONE: std::sync::LazyLock<Tz> = std::sync::LazyLock::new(|| {
        let mut names = std::env::var("TZ").ok().into_iter().chain(iana_time_zone::get_timezone().ok());
        names.find_map(|name| parse_zone(name.trim_start_matches(':')).ok()).unwrap_or(Tz::UTC)
    });
    *ZONE
}
