//! Words for goals, which the command line, the chat and the dashboard share. They may hold other
//! people's text, so whoever shows them must escape them.

mod chat;
mod narrate;
mod receipt;

use std::time::Duration;

use chrono::Local;
use goal_agent::Driver;
use goal_core::permission::PermissionMode;
use goal_core::schedule::Schedule;
use goal_core::text::{count, inline_code, one_line};
use goal_core::time::{between, format_duration};
use goal_core::{
    AgentProgram, AgentSetup, BlockReason, Goal, Happening, JudgeProvider, Keeper, PauseReason, Phase,
    Recurrence, Spec, Status, Timestamp, Usage,
};

pub(crate) use self::chat::{criteria, none_yet, opening, outcome, status};
pub use self::chat::{ending, headline, name};
pub use self::narrate::{Tone, entry, progress, request};
pub use self::receipt::receipt;
use crate::system_time;

/// A label and its value. One with no value is not shown.
pub type Row = (&'static str, String);

/// Rows as lines of text, with each value beside its label.
pub(crate) fn rows(rows: &[Row]) -> String {
    let row = |(label, value): &Row| {
        format!("{label:<9} {}", value.trim_end().replace('\n', &format!("\n{:10}", "")))
    };
    rows.iter().filter(|(_, value)| !value.is_empty()).map(row).collect::<Vec<_>>().join("\n")
}

/// The status, with what an active goal is doing. `is_held` says that a run or a node is looking after it.
pub fn state(goal: &Goal, is_held: bool) -> String {
    match (goal.status(), goal.phase()) {
        (Status::Active, _) if !is_held => "active (not running)".into(),
        (Status::Active, Phase::Waiting) => "active (waiting)".into(),
        (status, _) => status.to_string(),
    }
}

/// A schedule with its zone.
pub fn schedule(schedule: &Schedule) -> String {
    schedule.timezone().map_or(schedule.to_string(), |zone| format!("{schedule} {zone}"))
}

/// When a scheduled goal wakes.
pub fn pace(pace: &Recurrence) -> String {
    if pace.self_paced { pace.to_string() } else { schedule(&pace.schedule) }
}

/// An agent and its model.
pub fn agent(agent: &AgentSetup) -> String {
    let program = match &agent.program {
        AgentProgram::Named(name) => {
            Driver::of(&agent.program).map_or(name.clone(), |driver| driver.title.into())
        }
        AgentProgram::Acp(command) => format!("{} over ACP", inline_code(&one_line(command, 100))),
        AgentProgram::Command(command) => inline_code(&one_line(command, 100)),
    };
    agent.model.as_ref().map_or(program.clone(), |model| format!("{program}, model {model}"))
}

fn permissions(agent: &AgentSetup) -> String {
    let mode = match agent.permission_mode {
        _ if matches!(agent.program, AgentProgram::Command(_)) => {
            return "anything that you can; anet cannot limit it".into();
        }
        PermissionMode::Default => "read the project",
        PermissionMode::AcceptEdits => {
            "edit the project, run the gates' commands, and use its own sandbox if it has one"
        }
        PermissionMode::BypassPermissions => "anything that you can",
    };
    let rules: String = agent.allowed_tools.iter().map(|rule| format!(", {rule}")).collect();
    let caveat = match Driver::of(&agent.program).is_ok_and(|driver| driver.capabilities.permissions) {
        true => "",
        false => "; anet can refuse only what this agent asks about",
    };
    format!("{mode} ({}){rules}{caveat}", agent.permission_mode)
}

/// Who judges, and where.
pub fn judge(spec: &Spec) -> String {
    let Some(judge) = &spec.checks.judge else {
        return "none; the agent must declare the goal complete".into();
    };
    let who = match &judge.provider {
        JudgeProvider::OwnAgent => "the same agent, in a fresh conversation with no tools",
        JudgeProvider::Agent(name) => name,
        JudgeProvider::Openai => "openai",
        JudgeProvider::Anthropic => "anthropic",
    };
    // A query can hold a key.
    let url = judge.url.as_ref().and_then(|url| url.split('?').next()).map(|url| format!(" at {url}"));
    let model = judge.model.as_ref().map(|model| format!(", model {model}"));
    format!("{who}{}{}", url.unwrap_or_default(), model.unwrap_or_default())
}

fn limits(spec: &Spec) -> String {
    let (limits, daily) = (&spec.limits, if spec.is_scheduled() { " a day" } else { "" });
    let parts = [
        limits.turns.map(|turns| count(turns, "turn")),
        limits.time.map(format_duration),
        limits.tokens.map(|tokens| count(tokens, "token") + daily),
        limits.cost_usd.map(|cost| dollars(cost) + daily),
        Some(format!("{} a turn", format_duration(limits.turn_timeout))),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

/// The agent, what it may run, the checks and the limits.
pub fn setup(spec: &Spec) -> Vec<Row> {
    let checks = &spec.checks;
    let mut rows: Vec<Row> = spec.subgoals.iter().map(|subgoal| ("Subgoal", subgoal.clone())).collect();
    if let Some(pace) = spec.recurrence() {
        let remarks = [
            pace.times.map(|times| count(times, "time")),
            pace.max_late.map(|late| format!("at most {} late", format_duration(late))),
            pace.keep_context.then(|| "in one conversation".into()),
            Some(if pace.standing { "a standing job" } else { "until the agent ends it" }.into()),
        ];
        rows.push((
            "Every",
            remarks.into_iter().flatten().fold(self::pace(pace), |row, remark| format!("{row}, {remark}")),
        ));
        let conditions = [("When", &pace.when), ("On change", &pace.when_changed), ("Until", &pace.until)];
        rows.extend(conditions.map(|(label, condition)| (label, condition.clone().unwrap_or_default())));
    }
    rows.extend(spec.agent.iter().flat_map(|setup| [("Agent", agent(setup)), ("May", permissions(setup))]));
    let gates: String = checks.gates.iter().map(|gate| format!("{gate}\n")).collect();
    rows.push((
        "Gates",
        if gates.is_empty() {
            "none".into()
        } else {
            gates + "(gates run the project's code with your rights)"
        },
    ));
    let protection = checks.protection();
    let scripts = protection
        .scripts
        .iter()
        .filter(|script| script.is_relative())
        .map(|script| script.display().to_string());
    let protected: Vec<_> = protection.patterns.iter().cloned().chain(scripts).collect();
    if !protected.is_empty() {
        let except =
            (!protection.except.is_empty()).then(|| format!(", except {}", protection.except.join(", ")));
        rows.push(("Protected", protected.join(", ") + &except.unwrap_or_default()));
    }
    rows.extend(spec.recurrence().is_none_or(|pace| pace.until.is_some()).then(|| ("Judge", judge(spec))));
    rows.extend(checks.stop_hook.clone().map(|hook| ("Stop hook", hook)));
    rows.push(("Limits", limits(spec)));
    rows
}

/// The rows of [`setup`] that differ now, each after a semicolon.
pub(crate) fn changes(before: &Spec, now: &Spec) -> String {
    let (before, now) = (setup(before), setup(now));
    let gone = before.iter().filter(|(label, _)| now.iter().all(|(kept, _)| kept != label));
    let gone = gone.map(|(label, _)| format!("; {label}: none"));
    let new = now.iter().filter(|row| !before.contains(row));
    new.map(|(label, value)| format!("; {label}: {}", one_line(value, 200))).chain(gone).collect()
}

/// What the checks found and what it cost.
pub fn results(goal: &Goal) -> Vec<Row> {
    let verdict = goal
        .verdict()
        .map(|(verdict, quote_observed)| Happening::Verdict { verdict: verdict.clone(), quote_observed });
    vec![
        ("Checks", Happening::Gates { results: goal.gates().to_vec() }.to_string()),
        ("Verdict", verdict.map(|verdict| one_line(&verdict.to_string(), 600)).unwrap_or_default()),
        ("Changed", goal.workspace().map(ToString::to_string).unwrap_or_default()),
        ("Spent", spend(goal)),
    ]
}

/// Turns, time, tokens and cost.
pub fn spend(goal: &Goal) -> String {
    let used = Some(usage(goal.usage())).filter(|used| !used.is_empty()).unwrap_or_else(|| {
        match usage(goal.judge_usage()) {
            judge if judge.is_empty() => "tokens and cost not reported".into(),
            judge => format!("the agent's tokens and cost not reported; the judge used {judge}"),
        }
    });
    let time = (!goal.spec().is_scheduled()).then(|| format!("{}, ", format_duration(goal.active_time())));
    format!("{}, {}{used}", count(goal.turns(), "turn"), time.unwrap_or_default())
}

/// The figures that were reported.
pub fn usage(usage: Usage) -> String {
    let tokens = usage
        .input_tokens
        .zip(usage.output_tokens)
        .map(|(input, output)| format!("{input} tokens in, {output} out"));
    tokens.into_iter().chain(usage.cost_usd.map(dollars)).collect::<Vec<_>>().join(", ")
}

/// `$1.50`, with more places for less than a dime.
pub fn dollars(amount: f64) -> String {
    if amount < 0.1 && amount > 0.0 { format!("${amount:.4}") } else { format!("${amount:.2}") }
}

/// What to do about a login that has failed.
pub fn login(spec: &Spec) -> String {
    let judge = spec.checks.judge.as_ref().and_then(|judge| match &judge.provider {
        JudgeProvider::Agent(name) => Some(AgentProgram::Named(name.clone())),
        _ => None,
    });
    let programs = spec.agent.iter().map(|agent| &agent.program).chain(&judge);
    let logins =
        programs.filter_map(|program| Driver::of(program).ok()).filter(|driver| !driver.login.is_empty());
    let logins: String =
        logins.map(|driver| format!("; {} logs in with `{}`", driver.title, driver.login)).collect();
    let server = spec.checks.judge.as_ref().filter(|judge| judge.provider.is_server());
    let key = server.map(|_| "; the judge's server takes a key of its own").unwrap_or_default();
    format!("check the key, the login and the account's credit{key}{logins}")
}

/// How to get an unfinished goal going again.
pub fn way_on(goal: &Goal) -> Vec<Row> {
    let resume = match goal.keeper() {
        _ if goal.status().is_terminal() => return Vec::new(),
        Keeper::Node if goal.status() == Status::Active => return Vec::new(),
        Keeper::Node => return vec![("Resume", format!("anet goal resume {}", goal.short_id()))],
        Keeper::Chat => format!("/{} resume, in the chat", goal_core::chat::Subject::of(goal).name()),
        Keeper::Run => format!("anet run --resume {}", goal.short_id()),
    };
    let advice = match goal.status() {
        Status::Paused(PauseReason::Auth) => login(goal.spec()),
        Status::Paused(PauseReason::TurnLimit) | Status::Blocked(BlockReason::Stalled)
            if goal.gates().iter().any(|gate| matches!(gate.ending, goal_core::GateEnding::Timeout(_))) =>
        {
            "if the gate is only slow, give it a longer --gate-timeout".into()
        }
        Status::Paused(PauseReason::JudgeFailed) => {
            "mend the check, or choose another; a resume starts by checking".into()
        }
        Status::Paused(PauseReason::AgentFailed) => "`anet doctor` checks the agent".into(),
        Status::Blocked(BlockReason::Unproved | BlockReason::ProtectedChanged | BlockReason::Permission)
            if goal.keeper() == Keeper::Chat =>
        {
            format!("put that right, or loosen the goal with `anet goal edit {}`", goal.short_id())
        }
        Status::Blocked(_) if goal.keeper() == Keeper::Chat => {
            "clear the obstacle, or tell the agent more".into()
        }
        Status::Paused(PauseReason::TimeLimit) if goal.waiting().is_some() => {
            format!(
                "resume with a longer --max-time, or end the wait with `anet goal wake {}`",
                goal.short_id()
            )
        }
        Status::Blocked(BlockReason::Unproved) => {
            "look at the result; put any changed test back and resume, or resume with --accept-claim to accept it as it is".into()
        }
        Status::Blocked(BlockReason::ProtectedChanged) => {
            "restore the files, or resume with --unprotect to allow the change".into()
        }
        Status::Blocked(BlockReason::Permission) => {
            // The flag replaces what is stored, so the rules that are in force must be given again.
            let rules: Vec<_> = goal
                .spec()
                .agent
                .iter()
                .flat_map(|agent| &agent.allowed_tools)
                .map(ToString::to_string)
                .collect();
            let kept = shlex::try_quote(&rules.join(","))
                .map(|rules| format!(", and --allowed-tools {rules} to keep the present rules"));
            format!(
                "resume with that flag if you agree{}",
                kept.ok().filter(|_| !rules.is_empty()).unwrap_or_default()
            )
        }
        Status::Blocked(_) => "clear the obstacle, or resume with --subgoal to tell the agent more".into(),
        _ => String::new(),
    };
    vec![("Next", advice), ("Resume", resume)]
}

/// A time on this machine's wall clock.
pub fn local_time(time: Timestamp) -> String {
    time.with_timezone(&Local).format("%Y-%m-%d %H:%M:%S").to_string()
}

/// `in 5m` or `2h ago`.
pub fn relative(time: Timestamp) -> String {
    let now = system_time();
    let seconds = between(now, time).max(between(time, now)).as_secs_f64().round().max(1.0) as u64;
    let unit = [(2 * 86_400, 3600), (600, 60)]
        .iter()
        .find(|(least, _)| seconds >= *least)
        .map_or(1, |(_, unit)| *unit);
    let length = format_duration(Duration::from_secs(seconds / unit * unit));
    if time > now { format!("in {length}") } else { format!("{length} ago") }
}
