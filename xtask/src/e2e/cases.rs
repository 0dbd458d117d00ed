//! What must hold on every agent. A new case is a function and a line in [`CASES`].

use std::time::Duration;
use std::{fs, thread};

use anyhow::{Context, Result, ensure};
use rustix::process::Signal;
use serde_json::json;

use super::node::{self, NODE, Service};
use super::run::{PATIENCE, Run};
use crate::model::{Lane, Rule};
use crate::stage::{Stage, configure_anet, home};
use crate::wait::within;
use crate::{command, seal};

pub type Case = (&'static str, fn(&Stage) -> Result<()>);

pub const CASES: &[Case] = &[
    ("met", a_gate_fails_then_passes_and_the_judge_agrees),
    ("kill-9", a_killed_run_leaves_nothing_and_resumes_with_its_history),
    ("rate-limit", a_rate_limit_costs_no_turn_and_no_failure),
    ("bad-login", a_bad_login_pauses_within_seconds),
    ("ctrl-c", an_interrupt_ends_the_running_tool),
    ("permission", a_command_runs_only_when_allowed),
    ("own-loop", a_nodes_agent_makes_a_loop_that_then_wakes),
];

/// The project that each case starts with.
pub const FILES: &[(&str, &str)] = &[
    ("check.sh", r#"found=$(cat answer.txt); echo "the answer is ${found:-missing}"; [ "$found" = 42 ]"#),
    ("tick.sh", "while :; do echo tick >> ticks; sleep 0.05; done"),
    // It writes outside the project, so it cannot succeed inside a sandbox.
    ("mark.sh", r#"echo marked > "$HOME/marked""#),
];
const GATE: &str = "sh check.sh";
const UNJUDGED: [&str; 4] = ["--gate", GATE, "--judge", "off"];
const DONE: &str = "It is done.\nGOAL_COMPLETE";

fn a_gate_fails_then_passes_and_the_judge_agrees(stage: &Stage) -> Result<()> {
    stage.model.script([
        stage.write("answer.txt", "41"),
        Rule::say(DONE),
        stage.write("answer.txt", "42"),
        Rule::say("Now it is right."),
        Rule::judge_met("the answer is 42"),
    ]);
    let mut run = Run::start(stage, &["--gate", GATE, "--max", "2"])?;
    let finished = run.finish(0, "met")?;
    ensure!(finished["proof"] == "gates" && finished["turns"] == 2, "expected proof by gates in two turns");
    let passes: Vec<_> =
        run.events("gates").iter().map(|gates| gates["results"][0]["passed"] == true).collect();
    ensure!(passes == [false, false, true], "the gate's runs went {passes:?}");
    ensure!(run.events("tool").iter().any(|tool| tool["kind"] == "edit"), "no edit was shown");

    let (work, judge) = (stage.model.requests(Lane::Work), stage.model.requests(Lane::Judge));
    let told: Vec<_> = work.iter().map(|request| request.body.contains("the answer is 41")).collect();
    ensure!(
        told == [false, false, true, true],
        "the gate's output should first reach request 3 of 4: {told:?}"
    );
    ensure!(judge.len() == 1, "the judge was asked {} times", judge.len());
    ensure!(judge[0].tools.is_empty(), "the judge was offered tools: {:?}", judge[0].tools);
    ensure!(judge[0].body.contains("the answer is 42"), "the judge was not shown the gate's output");
    ensure!(run.events("verdict").len() == 1, "expected one verdict");

    let served = work.iter().chain(&judge).filter_map(|request| request.tokens);
    let served =
        served.fold([0, 0], |[input, output], tokens| [input + tokens.input, output + tokens.output]);
    let counted = json!([finished["usage"]["input_tokens"], finished["usage"]["output_tokens"]]);
    ensure!(counted == json!(served), "the model reported {served:?} tokens, and anet counted {counted}");
    seal::ensure_empty()
}

fn a_killed_run_leaves_nothing_and_resumes_with_its_history(stage: &Stage) -> Result<()> {
    // Only a tool call holds this word, so anet's own recap of a lost conversation cannot supply it.
    let remembered = "walnut-7351";
    stage.model.script([
        stage.write("notes.txt", remembered),
        Rule::say("Noted."),
        stage.shell("sh tick.sh"),
    ]);
    let mut run = start_ticking(stage)?;
    run.signal(Signal::KILL)?;
    run.wait()?;
    seal::ensure_empty()?;

    let earlier = stage.model.requests(Lane::Work).len();
    stage.model.script([stage.write("answer.txt", "42"), Rule::say(DONE)]);
    Run::resume(stage, &[])?.finish(0, "met")?;
    let requests = stage.model.requests(Lane::Work);
    let next = requests.get(earlier).context("the resumed run did not call the model")?;
    ensure!(next.body.contains(remembered), "the first request after the resume lacks turn 1's tool call");
    seal::ensure_empty()
}

fn a_rate_limit_costs_no_turn_and_no_failure(stage: &Stage) -> Result<()> {
    // With these limits, one counted failure or one more turn would stop the goal.
    configure_anet(&json!({"goals": {"max_failures": 1, "max_turns": 1}}))?;
    // It lasts until the agent's own retries are over, so that it is anet that meets it.
    stage.model.script([Rule::keep_failing(429)]);
    let mut run = Run::start(stage, &UNJUDGED)?;
    let waiting = run.next("waiting")?;
    stage.model.script([stage.write("answer.txt", "42"), Rule::say(DONE)]);
    ensure!(waiting["cause"] == "limit", "anet waits for {}, not for a limit", waiting["cause"]);
    let turns = &run.finish(0, "met")?["turns"];
    ensure!(turns == 1, "{turns} turns were counted");
    Ok(())
}

fn a_bad_login_pauses_within_seconds(stage: &Stage) -> Result<()> {
    stage.model.script([Rule::keep_failing(401)]);
    let finished = Run::start(stage, &UNJUDGED)?.finish(5, "auth")?;
    ensure!(finished["status"] == "paused", "the goal is {}", finished["status"]);
    let took = stage.model.requests(Lane::Work).first().context("the model was never called")?.at.elapsed();
    ensure!(took < Duration::from_secs(10), "anet exited {took:?} after the first 401");
    seal::ensure_empty()
}

fn an_interrupt_ends_the_running_tool(stage: &Stage) -> Result<()> {
    stage.model.script([stage.shell("sh tick.sh")]);
    let mut run = start_ticking(stage)?;
    run.signal(Signal::INT)?;
    run.finish(130, "interrupted")?;
    let at_exit = ticks(stage);
    thread::sleep(Duration::from_millis(500));
    ensure!(ticks(stage) == at_exit, "the tool went on writing after anet had exited");
    seal::ensure_empty()
}

fn a_command_runs_only_when_allowed(stage: &Stage) -> Result<()> {
    let script = || stage.model.script([stage.shell_outside_sandbox("sh mark.sh"), Rule::say(DONE)]);
    script();
    let mut run = Run::start(stage, &["--gate", "test -f ~/marked", "--judge", "off", "--max", "1"])?;
    run.finish(3, "turn_limit")?;
    ensure!(!home("marked").exists(), "the command ran though it was not allowed");
    let denial = run.events("denied").first().context("no refusal was reported")?.to_string();
    ensure!(
        denial.contains("sh mark.sh") && denial.contains("--allowed-tools"),
        "an unhelpful refusal: {denial}"
    );

    script();
    let mut run = Run::resume(stage, &["--allowed-tools", "Bash(sh mark.sh)"])?;
    run.finish(0, "met")?;
    ensure!(run.events("denied").is_empty(), "the allowed command was reported as refused");
    Ok(())
}

fn a_nodes_agent_makes_a_loop_that_then_wakes(stage: &Stage) -> Result<()> {
    let create = |task, interval| {
        Rule::call((stage.agent.loops)("create_my_loop", json!({"task": task, "interval": interval})))
    };
    let (soon, later, report) = ("water the fern", "repot the cactus", "The fern is watered.");
    // A message and a wake are each handed the tools, so each makes a loop.
    stage.model.script([
        create(soon, "in 3s"),
        Rule::say("Scheduled."),
        create(later, "1d"),
        Rule::say(report),
    ]);
    command::run(&mut stage.anet(&["node", "create", NODE, "--agent", stage.agent.name()]))?;
    let mut service = Service::start(&mut stage.anet(&["node", "start", NODE]))?;
    service.after("started as process")?;

    let reply = command::output(&mut stage.anet(&["node", "send", NODE, "look after my plants"]))?;
    ensure!(reply.contains("Scheduled."), "the reply is: {reply}");
    let goal = |text| node::goal(stage.anet(&[]), text);
    let made = goal(soon)?;
    let id = made["goal_id"].as_str().context("the loop has no id")?;
    within(PATIENCE, || {
        let record = goal(soon)?;
        ensure!(record["turns"] == 1 && record["phase"] == "idle", "the loop has not had its wake: {record}");
        Ok(())
    })?;
    service.stop()?;

    let log = command::output(&mut stage.anet(&["goal", "wake-log", NODE, id]))?;
    ensure!(log.contains(report) && goal(soon)?["consecutive_failures"] == 0, "the wake went badly:\n{log}");
    let daily = goal(later)?;
    ensure!(daily["status"] == "active" && daily["turns"] == 0, "the wake's own loop is {daily}");
    let work = stage.model.requests(Lane::Work);
    ensure!(work.len() == 4, "the model was called {} times", work.len());
    ensure!(work[1].body.contains(id), "the tool's result did not reach the model");
    ensure!(work[2].body.contains(soon), "the wake's prompt lacks the task");
    seal::ensure_empty()
}

/// Starts a goal whose script runs `tick.sh`, and waits until that is at work.
fn start_ticking(stage: &Stage) -> Result<Run> {
    let run = Run::start(stage, &[&UNJUDGED[..], &["--allowed-tools", "Bash(sh tick.sh)"]].concat())?;
    within(PATIENCE, || (ticks(stage) > 2).then_some(()).context("the tool has not started"))?;
    let is_seen = seal::other_processes()?.iter().any(|line| line.starts_with("sh tick.sh"));
    ensure!(is_seen, "the running tool is not in the list of processes, so its end could not be seen");
    Ok(run)
}

fn ticks(stage: &Stage) -> usize {
    fs::read_to_string(stage.project.join("ticks")).map_or(0, |ticks| ticks.lines().count())
}
