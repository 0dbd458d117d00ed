//! `anet doctor`.

use std::time::Duration;

use clap::Args;
use goal_agent::{Capabilities, Driver};
use goal_core::text::one_line;
use goal_core::{Decision, FailureClass, Spec, Verdict, prompt};
use goal_judge::{Call, Stop};
use goal_process::{Ending, Launch, Stream, Supervisor};
use goal_sched::describe;
use goal_sched::{LocalOutfit, default_judge, template};
use goal_store::Config;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use crate::error::{Error, Exit};

use crate::machine::Machine;
use crate::ui;

const VERSION_TIMEOUT: Duration = Duration::from_secs(20);
const ANSWER_TIMEOUT: Duration = Duration::from_secs(120);

/// Show what is installed, what works, and what to do about the rest
#[derive(Debug, Args)]
pub struct DoctorArgs {
    /// Also put one small question to the judge, which tests its login and costs a model call
    #[arg(long)]
    ask: bool,
    /// Print an array of findings
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Ok,
    /// Not there, and not needed.
    Absent,
    Problem,
}

struct Finding {
    subject: &'static str,
    state: State,
    detail: String,
    next_step: Option<String>,
}

impl Finding {
    fn ok(subject: &'static str, detail: impl Into<String>) -> Finding {
        Finding { subject, state: State::Ok, detail: detail.into(), next_step: None }
    }

    fn problem(subject: &'static str, error: impl Into<Error>) -> Finding {
        let error = error.into();
        Finding { subject, state: State::Problem, detail: error.cause, next_step: Some(error.next_step) }
    }

    fn label(&self) -> &'static str {
        match self.state {
            State::Ok => "ok",
            State::Absent => "absent",
            State::Problem => "problem",
        }
    }
}

pub async fn execute(args: DoctorArgs) -> Result<Exit, Error> {
    // Some agents take seconds to start, so they are asked side by side.
    let agents: Vec<_> = Driver::named().iter().map(|driver| tokio::spawn(agent(driver))).collect();
    let mut findings = Vec::new();
    for agent in agents {
        findings.push(agent.await.map_err(std::io::Error::from)?);
    }
    findings.push(match version(Launch::new("git")).await {
        Ok(version) => Finding::ok("git", version),
        Err(_) => Finding {
            subject: "git",
            state: State::Absent,
            detail: "not installed; only --worktree needs it".into(),
            next_step: None,
        },
    });
    match Machine::open().await {
        Ok(machine) => findings.extend(setup(&machine, args.ask).await),
        Err(error) => findings.push(Finding::problem("store", error)),
    }

    if args.json {
        let object = |f: &Finding| json!({ "subject": f.subject, "state": f.label(), "detail": f.detail, "hint": f.next_step });
        ui::print_pretty_json(&findings.iter().map(object).collect::<Value>());
    } else {
        for finding in &findings {
            let style = [(State::Problem, ui::BAD), (State::Absent, ui::FAINT)]
                .iter()
                .find(|(state, _)| *state == finding.state)
                .map_or(ui::PLAIN, |(_, style)| *style);
            let lines = [&finding.detail].into_iter().chain(&finding.next_step).flat_map(|text| text.lines());
            let text = lines.collect::<Vec<_>>().join(&format!("\n{:18}", ""));
            ui::print(style, format!("{:<8} {:<8} {text}", finding.label(), finding.subject));
        }
    }
    Ok(if findings.iter().any(|finding| finding.state == State::Problem) {
        Exit::Error
    } else {
        Exit::Success
    })
}

async fn agent(driver: &'static Driver) -> Finding {
    let Ok(path) = driver.locate() else {
        let next_step = Some(format!("to install it: {}", driver.install));
        return Finding {
            subject: driver.name,
            state: State::Absent,
            detail: "not on PATH".into(),
            next_step,
        };
    };
    match version(Launch::new(&path)).await {
        Ok(version) => Finding::ok(
            driver.name,
            format!("{version}, at {}\n{}", path.display(), abilities(driver.capabilities)),
        ),
        Err(cause) => {
            let cause = format!("`{} --version` {cause}", path.display());
            Finding::problem(
                driver.name,
                Error::new(Exit::Error, cause, format!("install it again: {}", driver.install)),
            )
        }
    }
}

fn abilities(can: Capabilities) -> String {
    let abilities = [
        (can.tokens, "reports tokens", "reports no tokens"),
        (can.cost, "reports cost", "reports no cost"),
        (can.permissions, "enforces permissions", "enforces no permissions"),
        (can.judge, "can judge", "cannot judge"),
    ];
    abilities.map(|(holds, yes, no)| if holds { yes } else { no }).join(", ")
}

async fn version(program: Launch) -> Result<String, String> {
    let child =
        Supervisor::default().spawn(&program.args(["--version"])).map_err(|error| error.to_string())?;
    let mut said = [String::new(), String::new()];
    let keep = |stream, piece: &str| {
        let kept = &mut said[usize::from(stream == Stream::Err)];
        *kept = one_line(&format!("{kept} {piece}"), 200);
    };
    match child
        .finish(b"", tokio::time::sleep(VERSION_TIMEOUT), keep)
        .await
        .map_err(|error| error.to_string())?
    {
        Ending::Exited(0) => Ok(said[0].clone()),
        Ending::Stopped => Err("gave no answer".into()),
        ending => Err(format!("{ending}: {}", said[1])),
    }
}

/// What `anet run` would do here with no flags.
async fn setup(machine: &Machine, ask: bool) -> Vec<Finding> {
    let own = || machine.home.path().join("anet.db").display().to_string();
    let mut findings =
        vec![Finding::ok("store", machine.store.teams().map_or_else(own, |teams| teams.address().into()))];
    let config = machine.home.config();
    let settings = match Config::read(&config).and_then(|read| read.unwrap_or_default().settings(&config)) {
        Ok(settings) => settings,
        Err(error) => return findings.into_iter().chain([Finding::problem("settings", error)]).collect(),
    };
    for key in settings.unknown_keys() {
        findings.push(Finding::problem(
            "settings",
            Error::usage(format!("`{key}` is not a setting"), "check its spelling"),
        ));
    }
    findings.push(Finding::ok(
        "settings",
        format!("{}{}", config.display(), if config.exists() { "" } else { " (none yet)" }),
    ));

    let outfit = LocalOutfit::default();
    let mut spec =
        Spec { objective: "Make `2 + 2` print 4.".into(), ..template(&settings, &machine.folder, None) };
    spec.checks.judge = default_judge(&settings, spec.agent.as_ref());
    match outfit.preflight(&spec).await {
        Err(error) => findings.push(Finding::problem("run", error)),
        Ok(()) => {
            findings.extend(
                spec.agent.iter().map(|agent| Finding::ok("run", format!("uses {}", describe::agent(agent)))),
            );
            findings.push(
                judge(&outfit, &spec, ask).await.unwrap_or_else(|error| Finding::problem("judge", error)),
            );
        }
    }
    findings
}

async fn judge(outfit: &LocalOutfit, spec: &Spec, ask: bool) -> Result<Finding, Error> {
    let who = describe::judge(spec);
    let Some(mut model) = outfit.judge(spec)?.filter(|_| ask) else {
        let next_step = spec
            .checks
            .judge
            .as_ref()
            .map(|_| "`anet doctor --ask` tests its login with one small question".into());
        return Ok(Finding { next_step, ..Finding::ok("judge", who) });
    };
    let call = Call { spec, spent: &drop, cancel: CancellationToken::new() };
    let question = prompt::judge(spec, "[call 1 of 1] ran expr 2 + 2\n4", "It prints 4.");
    let answer =
        tokio::time::timeout(ANSWER_TIMEOUT, model.ask(&question, Some(&Verdict::schema()), &call)).await;
    let answer = answer.unwrap_or_else(|_| Err(Stop::other("no answer in two minutes")));
    match answer.and_then(|answer| Verdict::parse(&answer).map_err(Stop::other)) {
        Ok(verdict) if verdict.verdict == Decision::Met => Ok(Finding::ok("judge", format!("{who} answers"))),
        Ok(verdict) => Ok(Finding::ok(
            "judge",
            format!("{who} answers, though it calls a finished task {}", verdict.verdict),
        )),
        Err(error) => {
            let next_step = match &error {
                Stop::Failed(failure) if failure.class == FailureClass::Auth => describe::login(spec),
                Stop::Failed(failure) if failure.class != FailureClass::Other => {
                    "try again later; a run would wait".into()
                }
                _ => "choose another model with judge.model, or another judge with judge.provider".into(),
            };
            Err(Error::new(Exit::Error, format!("{who}: {error}"), next_step))
        }
    }
}
