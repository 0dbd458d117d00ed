//! What only one agent does.

use std::path::Path;

use goal_agent::{Agent, Context, Driver, TurnError};
use goal_core::{AgentProgram, Conversation, FailureClass, Usage};
use serde_json::{Value, json};

use crate::stage::{Stage, Tape, WORKER, assert_spent, with_loops, with_variable};

/// A one-turn tape with more messages after its prompt. `SESSION` in them is the conversation's id.
fn after_prompt(agent: &str, messages: &[Value]) -> Tape {
    let tape = Tape::of(agent, "recovers");
    let at = tape.after_prompt();
    let prompt: Value = serde_json::from_str(&tape.0[at - 1][2..]).unwrap();
    let id = prompt["params"]["sessionId"].as_str().or(prompt["params"]["threadId"].as_str()).unwrap_or("");
    let lines: Vec<_> =
        messages.iter().map(|message| format!("< {message}").replace("SESSION", id)).collect();
    tape.with(at, &lines.iter().map(String::as_str).collect::<Vec<_>>())
}

fn update(session: &str, update: Value) -> Value {
    json!({"method": "session/update", "params": {"sessionId": session, "update": update}})
}

fn chunk(session: &str, kind: &str, text: &str) -> Value {
    update(session, json!({"sessionUpdate": kind, "content": {"type": "text", "text": text}}))
}

fn plain_acp(tape: Tape) -> Stage {
    Stage::new(tape, open_plain_acp)
}

fn open_plain_acp(program: &Path, context: Context) -> Box<dyn Agent> {
    let command = format!("'{}' --acp --approval-mode default --admin-policy any", program.display());
    Driver::open(&AgentProgram::Acp(command), context).unwrap()
}

#[tokio::test]
async fn claude_a_background_task_s_result_is_not_the_reply() {
    let mut stage = Stage::worker("claude", Tape::of("claude", "background"));
    assert_eq!(stage.reply().await, "started");
    let (outcome, seen) = stage.turn().await;
    assert_eq!(outcome.as_deref(), Ok("mine"));
    assert_spent("claude", seen.spent, 2);
}

#[tokio::test]
async fn claude_a_subagent_s_tools_and_tokens_count_but_not_its_words() {
    let (outcome, seen) = Stage::worker("claude", Tape::of("claude", "subagent")).turn().await;
    assert_eq!((outcome.as_deref(), seen.text.as_str(), seen.finished.len()), (Ok("main"), "main\n", 2));
    assert_spent("claude", seen.spent, 4);
}

#[tokio::test]
async fn claude_an_error_with_subtype_success_is_a_failure() {
    let class = Stage::worker("claude", Tape::of("claude", "no-credit")).failure().await;
    assert_eq!(class, FailureClass::Auth);
}

#[tokio::test]
async fn claude_totals_that_were_lost_in_a_crash_hide_no_spending() {
    let tape = Tape::of("claude", "resume");
    let id = tape.0[0].split_once("--resume ").unwrap().1.split(' ').next().unwrap().to_owned();
    let mut stage = Stage::worker("claude", tape);
    let counted = Usage { input_tokens: Some(9000), output_tokens: Some(900), cost_usd: Some(9.0) };
    stage.conversation = Some(Conversation { id, counted });
    assert_spent("claude", stage.turn().await.1.spent, 1);
}

#[tokio::test]
async fn codex_what_the_sandbox_stops_is_reported() {
    for (output, cause) in [
        ("bwrap: No permissions to create a new namespace", Some("sandbox cannot start")),
        ("curl: (6) Could not resolve host: example.test", Some("could not resolve host")),
        ("touch: cannot touch '/x': Read-only file system", Some("read-only file system")),
        ("1 test failed", None),
    ] {
        let item = json!({"type": "commandExecution", "id": "c", "command": "/bin/sh -c make", "status": "failed",
            "exitCode": 1, "aggregatedOutput": output});
        let tape = after_prompt("codex", &[json!({"method": "item/completed", "params": {"item": item}})]);
        let (_, seen) = Stage::worker("codex", tape).turn().await;
        assert_eq!(seen.finished, [(output.to_owned(), true)]);
        let names_cause = seen.denied.first().map(|denial| denial.what.contains(cause.unwrap()));
        assert_eq!(names_cause, cause.map(|_| true));
    }
}

#[tokio::test]
async fn codex_a_subagent_s_tokens_count_but_not_its_words_or_its_end() {
    let event = |method, mut params: Value| {
        params["threadId"] = json!("subagent");
        json!({"method": method, "params": params})
    };
    let tokens = json!({"total": {"inputTokens": 900, "outputTokens": 90}, "last": {"inputTokens": 100, "outputTokens": 10}});
    let usage = event("thread/tokenUsage/updated", json!({"tokenUsage": tokens}));
    let words = event("item/agentMessage/delta", json!({"delta": "GOAL_COMPLETE"}));
    let end = event("turn/completed", json!({"turn": {"status": "completed"}}));
    let (outcome, seen) =
        Stage::worker("codex", after_prompt("codex", &[usage.clone(), usage, words, end])).turn().await;
    assert_eq!((outcome.as_deref(), seen.text.as_str()), (Ok("recovered"), "recovered\n"));
    assert_spent("codex", seen.spent, 2);
}

#[tokio::test]
async fn codex_a_question_for_a_person_is_answered_at_once() {
    let tape = after_prompt("codex", &[json!({"id": 7, "method": "item/tool/requestUserInput"})]);
    let at = tape.after_prompt() + 1;
    let mut stage = Stage::worker("codex", tape.with(at, &[r#"> {"id":7,"result":{"answers":{}}}"#]));
    assert_eq!(stage.reply().await, "recovered");
}

#[tokio::test]
async fn opencode_without_its_feed_still_counts_cost() {
    let mut tape = Tape::of("opencode", "three-turns");
    tape.0.retain(|line| !line.starts_with('~'));
    let (outcome, seen) = Stage::worker("opencode", tape).turn().await;
    assert_eq!((outcome.as_deref(), seen.spent.cost_usd), (Ok("first"), Some(0.0003)));
}

#[tokio::test]
async fn opencode_a_feed_that_ends_in_mid_turn_counts_nothing_twice() {
    let tape = Tape::of("opencode", "recovers");
    let at = tape.0.iter().position(|line| line.contains("usage_update")).unwrap();
    // Null is a feed's end. The request gives the driver time to read that far.
    let tape = tape.with(at, &["~ null", r#"< {"id":"x","method":"x"}"#, r#"> {"id":"x"}"#]);
    assert_spent("opencode", Stage::worker("opencode", tape).turn().await.1.spent, 1);
}

#[tokio::test]
async fn acp_the_reply_is_the_last_message_alone() {
    let call = json!({"sessionUpdate": "tool_call", "toolCallId": "c", "title": "ls", "status": "completed"});
    let earlier = [
        chunk("SESSION", "agent_message_chunk", "GOAL_COMPLETE\n"),
        update("SESSION", call),
        chunk("SESSION", "agent_thought_chunk", "GOAL_COMPLETE\n"),
        chunk("subagent", "agent_message_chunk", "GOAL_COMPLETE\n"),
    ];
    assert_eq!(plain_acp(after_prompt("gemini", &earlier)).reply().await, "recovered");
}

#[tokio::test]
async fn acp_any_agent_s_requests_reach_the_observer() {
    let (outcome, seen) = plain_acp(Tape::of("gemini", "three-turns")).turn().await;
    assert_eq!((outcome.as_deref(), seen.asked.len(), seen.spent.tokens()), (Ok("first"), 1, Some(220)));
}

#[tokio::test]
async fn acp_always_is_never_the_answer() {
    let options = json!([{"optionId": "always", "name": "Always", "kind": "allow_always"}]);
    let params =
        json!({"sessionId": "SESSION", "toolCall": {"toolCallId": "c", "title": "rm"}, "options": options});
    let tape =
        after_prompt("gemini", &[json!({"id": 7, "method": "session/request_permission", "params": params})]);
    let at = tape.after_prompt() + 1;
    let answer = r#"> {"id":7,"result":{"outcome":{"outcome":"cancelled"}}}"#;
    let (outcome, seen) = plain_acp(tape.with(at, &[answer])).turn().await;
    assert_eq!((outcome.as_deref(), seen.denied.len()), (Ok("recovered"), 1));
}

#[tokio::test]
async fn acp_an_error_that_is_sent_as_a_reply_is_a_failure() {
    let meta = json!({"codex": {"threadStatus": {"type": "systemError"}}});
    let mark = update("SESSION", json!({"sessionUpdate": "session_info_update", "_meta": meta}));
    let (outcome, _) = plain_acp(after_prompt("gemini", &[mark])).turn().await;
    assert!(matches!(outcome, Err(TurnError::Failed(failure)) if failure.message == "recovered"));
}

#[tokio::test]
async fn grok_is_prompted_only_once_the_tool_server_has_connected_or_failed() {
    let status =
        |name| json!({"method": "_x.ai/mcp/server_status", "params": {"name": name, "status": "ready"}});
    for news in [status("loops"), json!({"method": "_x.ai/mcp_initialized"})] {
        let mut tape = Tape::of("grok", "tool-server");
        tape.0.retain(|line| !line.contains("_x.ai/mcp"));
        let (at, other, news) = (tape.after_prompt() - 1, format!("< {}", status("t")), format!("< {news}"));
        // An early prompt would come before the answer to this request.
        let tape = tape.with(at, &[&other, r#"< {"id":"x","method":"x"}"#, r#"> {"id":"x"}"#, &news]);
        assert_eq!(Stage::adjusted("grok", WORKER, tape, with_loops).reply().await, "made");
    }
}

#[tokio::test]
async fn gemini_an_mcp_tool_that_it_does_not_ask_about_has_the_same_name() {
    let call = json!({
        "sessionUpdate": "tool_call",
        "toolCallId": "mcp_my_loops_create_my_loop__1",
        "title": "create_my_loop(task: x)",
        "status": "in_progress",
    });
    let (_, seen) = Stage::worker("gemini", after_prompt("gemini", &[update("SESSION", call)])).turn().await;
    assert_eq!(seen.started[0].to_string(), "mcp__my_loops__create_my_loop(task: x)");
}

#[tokio::test]
async fn opencode_keeps_the_person_s_denials_and_inline_settings() {
    const CONFIG: &str = "OPENCODE_CONFIG_CONTENT";
    let tape = Tape::of("opencode", "recovers").with(1, &[&format!("! env {CONFIG}")]);
    let mut stage =
        Stage::adjusted("opencode", WORKER, tape, with_variable(CONFIG, r#"{"share":"disabled"}"#));
    let own = json!({"permission": {"bash": {"rm *": "deny"}}});
    std::fs::write(stage.path("config.json"), format!("a plugin's greeting\n{own:#}")).unwrap();
    stage.reply().await;
    let given: Value = serde_json::from_slice(&std::fs::read(stage.path(CONFIG)).unwrap()).unwrap();
    assert_eq!(given["share"], "disabled");
    assert_eq!(given["agent"]["anet"]["permission"]["bash"], own["permission"]["bash"]);
}

#[tokio::test]
async fn opencode_does_not_start_with_its_denials_unknown() {
    let mut stage = Stage::worker("opencode", Tape::of("opencode", "recovers"));
    std::fs::write(stage.path("config.json"), r#"{"permission":"#).unwrap();
    assert_eq!(stage.failure().await, FailureClass::Other);
}

#[tokio::test]
async fn any_acp_agent_gets_the_tool_server() {
    let mut stage = Stage::new(Tape::of("gemini", "tool-server"), |program, context| {
        open_plain_acp(program, with_loops(context))
    });
    assert_eq!(stage.reply().await, "made");
}
