//! What every driver must do. Each function is given the agent's name.

use goal_agent::{Role, TurnError};
use goal_core::permission::{ToolKind, ToolUse};
use goal_core::{Conversation, FailureClass};

use crate::stage::{Answer, CANCEL, Stage, Tape, WORKER, assert_spent, driver, with_loops, with_variable};

async fn take_three_turns(agent: &str, stage: &mut Stage) {
    for (reply, requests) in [("first", 2), ("second", 3), ("third", 1)] {
        let (outcome, seen) = stage.turn().await;
        assert_eq!(outcome.as_deref(), Ok(reply));
        assert_eq!(seen.text, format!("{reply}\n"));
        assert_spent(agent, seen.spent, requests);
    }
}

pub async fn three_turns_share_one_process(agent: &str) {
    take_three_turns(agent, &mut Stage::worker(agent, Tape::of(agent, "three-turns"))).await;
}

pub async fn tools_are_described_alike(agent: &str) {
    let mut stage = Stage::worker(agent, Tape::of(agent, "three-turns"));
    let (_, seen) = stage.turn().await;
    assert_eq!(seen.asked, [ToolUse::command("echo hi > out.txt && cat notes")]);
    assert_eq!(seen.started, seen.asked);
    let (_, seen) = stage.turn().await;
    let [edit, mcp] = &seen.asked[..] else { panic!("{seen:?}") };
    assert_eq!((edit.kind, &edit.paths), (ToolKind::Edit, &vec![stage.path("a.txt")]));
    assert_eq!((mcp.kind, mcp.name.as_str()), (ToolKind::Other, "mcp__t__ping"));
    assert!(matches!(&seen.finished[..], [(_, false), (pong, false)] if pong.contains("PONG")), "{seen:?}");
}

pub async fn limit_wording_in_a_tool_result_is_no_failure(agent: &str) {
    let (outcome, seen) = Stage::worker(agent, Tape::of(agent, "three-turns")).turn().await;
    assert!(seen.finished[0].0.contains("429 usage limit reached"));
    assert_eq!(outcome.as_deref(), Ok("first"));
}

pub async fn usage_is_reported_before_the_turn_ends(agent: &str) {
    let tape = Tape::of(agent, "three-turns");
    let reply = tape.0.iter().position(|line| line.contains(r#""first""#)).unwrap();
    let (outcome, seen) = Stage::worker(agent, tape.ending(reply, &["! exit 1"])).turn().await;
    assert!(outcome.is_err() && seen.spent.tokens() >= Some(110), "{seen:?}");
    assert_eq!(seen.spent.cost_usd > Some(0.0), driver(agent).capabilities.cost);
}

pub async fn a_refused_tool_has_no_result(agent: &str) {
    let mut stage = Stage::worker(agent, Tape::of(agent, "refused"));
    stage.answer = Answer::No;
    let (outcome, seen) = stage.turn().await;
    assert!(outcome.is_ok(), "{outcome:?}");
    assert_eq!((seen.asked.len(), seen.finished.len(), seen.denied.len()), (1, 0, 0));
}

pub async fn a_resume_counts_and_repeats_nothing_old(agent: &str) {
    let mut stage = Stage::worker(agent, Tape::of(agent, "three-turns").and(Tape::of(agent, "resume")));
    take_three_turns(agent, &mut stage).await;
    stage.agent.close().await;
    let (outcome, seen) = stage.turn().await;
    assert_eq!((outcome.as_deref(), seen.text.as_str(), seen.started.len()), (Ok("resumed"), "resumed\n", 0));
    assert_spent(agent, seen.spent, 1);
}

pub async fn a_process_that_died_between_turns_is_resumed(agent: &str) {
    let tape = Tape::of(agent, "three-turns").then(&["! exit 1"]).and(Tape::of(agent, "resume"));
    let mut stage = Stage::worker(agent, tape);
    take_three_turns(agent, &mut stage).await;
    assert_eq!(stage.reply().await, "resumed");
}

pub async fn no_conversation_means_a_fresh_one(agent: &str) {
    let mut stage = Stage::worker(agent, Tape::of(agent, "recovers").and(Tape::of(agent, "three-turns")));
    stage.reply().await;
    let old = stage.conversation.take().unwrap();
    assert_eq!(stage.reply().await, "first");
    assert_ne!(stage.conversation.unwrap().id, old.id);
}

pub async fn cancelling_reports_usage_and_ends_the_tools(agent: &str) {
    let tape = Tape::of(agent, "cancel");
    let at = tape.before_interrupt();
    let mut stage = Stage::worker(agent, tape.with(at, &["! spawn tool", CANCEL]));
    let (outcome, seen) = stage.turn().await;
    assert_eq!((outcome, stage.spawned("tool")), (Err(TurnError::Cancelled), None));
    assert!(seen.conversation.is_some() && seen.finished.iter().all(|(_, failed)| *failed), "{seen:?}");
    // opencode itself never learns the usage of a request whose tool is interrupted.
    assert_eq!(seen.spent.tokens(), (agent != "opencode").then_some(110));
}

pub async fn cancelling_needs_no_help_from_agent_or_person(agent: &str) {
    let tape = Tape::of(agent, "cancel");
    let at = tape.sent(&["allow", "accept", "selected"]);
    let mut stage = Stage::worker(agent, tape.ending(at, &["! hang"]));
    stage.answer = Answer::WalksAway;
    assert_eq!(stage.turn().await.0, Err(TurnError::Cancelled));
}

pub async fn failures_are_classed(agent: &str) {
    for (tape, class) in [
        ("auth", FailureClass::Auth),
        ("outage", FailureClass::Outage),
        ("overflow", FailureClass::LostConversation),
        ("other", FailureClass::Other),
    ] {
        assert_eq!(Stage::worker(agent, Tape::of(agent, tape)).failure().await, class, "{tape}");
    }
}

pub async fn a_limit_says_when_it_lifts(agent: &str) {
    let earliest = chrono::Utc::now() + chrono::TimeDelta::hours(1);
    let class = Stage::worker(agent, Tape::of(agent, "limit")).failure().await;
    let FailureClass::Limit { resets_at } = class else { panic!("{class:?}") };
    // Grok does not pass the time on.
    assert_eq!(resets_at.map(|time| time >= earliest), (agent != "grok").then_some(true));
}

pub async fn an_unknown_conversation_is_lost(agent: &str) {
    let mut stage = Stage::worker(agent, Tape::of(agent, "unknown-id"));
    stage.conversation = Some(Conversation { id: "unknown".into(), ..Default::default() });
    assert_eq!(stage.failure().await, FailureClass::LostConversation);
}

pub async fn one_retry_is_ridden_out(agent: &str) {
    assert_eq!(Stage::worker(agent, Tape::of(agent, "recovers")).reply().await, "recovered");
}

pub async fn garbled_unknown_and_huge_lines_are_skipped(agent: &str) {
    let tape = Tape::of(agent, "three-turns");
    let at = tape.after_prompt();
    let noise = [
        r#"< {"type":"result","method":"turn/comp"#,
        "< Update available!",
        "< [1, 2]",
        r#"< {"type":"novelty","method":"novelty/happened","params":{"update":7}}"#,
        r#"< {"jsonrpc":"2.0","id":999,"result":{"stopReason":"end_turn"}}"#,
        "! flood 40",
    ];
    take_three_turns(agent, &mut Stage::worker(agent, tape.with(at, &noise))).await;
}

pub async fn an_unknown_request_is_answered(agent: &str) {
    let tape = Tape::of(agent, "recovers");
    let at = tape.after_prompt();
    let exchange = match agent {
        "claude" => [
            r#"< {"type":"control_request","request_id":"q","request":{"subtype":"novelty"}}"#,
            r#"> {"response":{"subtype":"error","request_id":"q"}}"#,
        ],
        _ => [r#"< {"id":"q","method":"novelty"}"#, r#"> {"id":"q","error":{"code":-32601}}"#],
    };
    assert_eq!(Stage::worker(agent, tape.with(at, &exchange)).reply().await, "recovered");
}

pub async fn a_death_in_mid_turn_fails_it_and_leaves_nothing(agent: &str) {
    let tape = Tape::of(agent, "three-turns");
    let at = tape.after_prompt();
    let mut stage =
        Stage::worker(agent, tape.ending(at, &["! spawn tool", "! stderr out of memory", "! exit 3"]));
    let Err(TurnError::Failed(failure)) = stage.turn().await.0 else { panic!("the turn did not fail") };
    assert_eq!(failure.message, "the agent exited with code 3 in mid-turn\nout of memory");
    assert_eq!((failure.class, stage.spawned("tool")), (FailureClass::Other, None));
}

pub async fn a_process_that_never_exits_keeps_its_result_and_its_server(agent: &str) {
    let tape = Tape::of(agent, "recovers");
    let at = tape.after_prompt();
    let mut stage = Stage::worker(agent, tape.with(at, &["! spawn server"]).then(&["! hang"]));
    assert_eq!(stage.reply().await, "recovered");
    stage.agent.close().await;
    let running: Vec<_> = stage.supervisor.survivors().iter().map(|survivor| survivor.pid).collect();
    let server = stage.spawned("server").unwrap();
    std::process::Command::new("sh").args(["-c", &format!("kill {server}")]).status().unwrap();
    assert_eq!(running, [server]);
}

pub async fn a_judge_starts_afresh_each_time(agent: &str) {
    let mut stage = Stage::named(agent, Role::Judge, Tape::of(agent, "judge").and(Tape::of(agent, "judge")));
    for _ in 0..2 {
        let (outcome, seen) = stage.turn().await;
        assert_eq!((outcome.as_deref(), seen.spent.tokens()), (Ok("verdict"), Some(110)));
        assert_eq!(seen.conversation, None);
    }
}

pub async fn a_worker_gets_the_tool_server_also_on_a_resume(agent: &str) {
    let mut stage = Stage::adjusted(agent, WORKER, Tape::of(agent, "tool-server"), with_loops);
    let ours = "mcp__loops__create_my_loop";
    for (reply, tools) in [("made", &[ours, "mcp__t__ping"][..]), ("again", &[ours])] {
        let (outcome, seen) = stage.turn().await;
        assert_eq!(outcome.as_deref(), Ok(reply));
        assert_eq!(seen.asked.iter().map(|tool| &tool.name).collect::<Vec<_>>(), tools);
        assert_eq!((&seen.started, &seen.finished[0]), (&seen.asked, &("MADE v a b".to_owned(), false)));
        stage.agent.close().await;
    }
}

pub async fn a_judge_never_gets_the_tool_server(agent: &str) {
    let mut stage = Stage::adjusted(agent, Role::Judge, Tape::of(agent, "judge"), with_loops);
    assert_eq!(stage.reply().await, "verdict");
}

pub async fn further_variables_reach_the_agent(agent: &str) {
    let tape = Tape::of(agent, "recovers").with(1, &["! env FURTHER"]);
    let mut stage = Stage::adjusted(agent, WORKER, tape, with_variable("FURTHER", "value"));
    stage.reply().await;
    assert_eq!(std::fs::read_to_string(stage.path("FURTHER")).unwrap(), "value");
}
