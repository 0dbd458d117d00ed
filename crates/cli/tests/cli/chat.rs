//! `anet chat` with piped input, and `anet -p`.

use std::io::Write;
use std::process::{ChildStdin, Stdio};

use crate::sandbox::*;

/// Keeps each prompt, in order, in `../said`.
const LISTENS: &str = "{ cat; echo; echo ====; } >> ../said; ";

impl Sandbox {
    fn open_chat(&self, flags: &[&str]) -> (Running, ChildStdin) {
        let mut command = self.command("anet");
        command.args(["chat", "bot"]).args(flags).stdin(Stdio::piped());
        let mut chat = self.spawn(command);
        let input = chat.stdin();
        (chat, input)
    }

    fn chat(&self, lines: &str, flags: &[&str]) -> String {
        let (chat, mut input) = self.open_chat(flags);
        input.write_all(lines.as_bytes()).unwrap();
        drop(input);
        let ran = chat.finish();
        assert_eq!(ran.code, 0, "{}", ran.stderr);
        ran.stdout
    }

    fn prompts(&self) -> Vec<String> {
        self.read("../said").split_terminator("\n====\n").map(Into::into).collect()
    }
}

#[test]
fn piped_lines_are_taken_in_order_and_the_chat_ends_with_its_goal() {
    let sandbox = Sandbox::with_node(
        &format!("{LISTENS}[ $ANET_TURN = 1 ] || echo 42 > answer; echo GOAL_COMPLETE"),
        &[],
    );
    let said = sandbox.chat(
        "\u{feff}hello\r\n\r\n/recap it\n/goal wait soon\n/goal make the answer 42\n",
        &["--gate", GATE],
    );
    insta::assert_snapshot!(sandbox.steady(&said));
    assert_eq!(sandbox.prompts()[..2], ["hello", "/recap it"]);
    assert_eq!(sandbox.goals()[0]["proof"], "gates");
    assert!(sandbox.ok(&["node", "list"]).contains("stopped"));
}

#[test]
fn a_message_during_a_goal_goes_first_and_is_checked() {
    let agent = format!(
        "{LISTENS}until [ -e ../go ]; do sleep 0.02; done; if grep -qx 'use 42' ../said; then echo 42 > answer; fi; echo GOAL_COMPLETE"
    );
    let sandbox = Sandbox::with_node(&agent, &["--gate", GATE]);
    let (chat, mut input) = sandbox.open_chat(&[]);
    writeln!(input, "/goal fix the answer").unwrap();
    chat.wait_for("Turn 1");
    writeln!(input, "use 42").unwrap();
    eventually("the remark", || {
        sandbox.goals()[0]["progress_log"].to_string().contains("the person said: use 42")
    });
    sandbox.write("../go", "");
    drop(input);
    assert!(chat.finish().stdout.contains("complete (proved by gates)"));
    assert_eq!(sandbox.prompts()[1..], ["use 42"]);
}

#[test]
fn a_goal_and_a_loop_survive_a_restart_and_the_loop_runs_while_the_goal_is_parked() {
    let sandbox = Sandbox::with_node(
        &format!(
            "{LISTENS}if [ -e ../go ]; then echo GOAL_COMPLETE; else echo '<goal-wait for=\"1h\" />'; fi"
        ),
        &[],
    );
    let said = sandbox.chat("/goal work\n/loop 10m /recap\n", &[]);
    assert_eq!((sandbox.prompts().len(), &*sandbox.prompts()[1]), (2, "/recap"));
    assert_eq!(said.matches("is kept, and goes on").count(), 2, "{said}");

    sandbox.write("../go", "");
    let said = sandbox.chat("/subgoal be brief\n/loop stop\n/goal unwait\n", &[]);
    assert!(said.contains("1. be brief") && said.contains("complete (claimed, not proved)"), "{said}");
    assert_eq!(
        Vec::from_iter(sandbox.goals().iter().map(|goal| goal["status"].clone())),
        ["complete", "cancelled"]
    );
}

#[test]
fn a_new_goal_replaces_the_old_one_whose_turn_finishes() {
    let sandbox = Sandbox::with_node(&format!("{HOLDS}; echo GOAL_COMPLETE"), &[]);
    let (chat, mut input) = sandbox.open_chat(&[]);
    writeln!(input, "/goal first").unwrap();
    sandbox.pids("../pids", 1);
    sandbox.run("true", &[]).assert_error(1, "another goal is working", "--worktree");
    writeln!(input, "/goal the second").unwrap();
    chat.wait_for("in place of");
    sandbox.write("../go", "");
    drop(input);
    chat.finish();
    let goals = sandbox.goals();
    assert_eq!([&goals[0]["status"], &goals[1]["status"]], ["cancelled", "complete"]);
    assert!(goals[0]["progress_log"].to_string().contains("\"report\""));
}

#[test]
fn ctrl_c_stops_the_turn_and_pauses_the_goal_though_the_node_runs_on() {
    let sandbox = Sandbox::with_node(HOLDS, &[]);
    let _node = sandbox.start_node();
    let (chat, mut input) = sandbox.open_chat(&[]);
    writeln!(input, "/goal work").unwrap();
    let agent = sandbox.pids("../pids", 1)[0];
    chat.signal(rustix::process::Signal::INT);
    assert_eq!(chat.finish().code, 130);
    assert!(!is_alive(&agent));
    assert_eq!(sandbox.goals()[0]["reason"], "interrupted");
    assert!(sandbox.ok(&["node", "list"]).contains("running"));
}

#[test]
fn due_wakes_go_between_a_goals_turns() {
    let sandbox = Sandbox::with_node(&format!("echo $ANET_GOAL_ID >> ../order; {HOLDS}; {BUSY}"), &[]);
    let job = sandbox.add("sweep", &[]);
    let (chat, mut input) = sandbox.open_chat(&[]);
    writeln!(input, "/goal --max=2 work").unwrap();
    sandbox.pids("../pids", 1);
    sandbox.ok(&["goal", "wake", &job]);
    sandbox.write("../go", "");
    drop(input);
    assert!(chat.finish().stdout.contains("paused (turn_limit)"));
    assert_eq!(Vec::from_iter(sandbox.read("../order").lines().map(|id| id == job)), [false, true, false]);
}

#[test]
fn a_loop_may_repeat_one_of_anets_commands_and_pauses_at_max_ticks() {
    let sandbox = Sandbox::with_node(&format!("{LISTENS}echo GOAL_COMPLETE"), &[]);
    sandbox.write("../home/.anet/config.json", r#"{"loops": {"max_ticks": 1}}"#);
    let said = sandbox.chat("/loop /goal tidy up\n", &[]);
    assert!(said.contains("paused (turn_limit)") && said.contains("complete (claimed"), "{said}");
    assert_eq!(sandbox.prompts().len(), 1);
}

#[test]
fn a_goal_that_a_loop_sets_has_the_chats_flags_after_a_restart_too() {
    let sandbox = Sandbox::with_node("touch ../wrong", &[]);
    let flags = ["--agent-cmd", "echo GOAL_COMPLETE", "--gate", "false", "--max", "1"];
    sandbox.chat("/loop 1h /goal the build passes\n", &flags);
    let the_loop = sandbox.goals()[0]["goal_id"].as_str().unwrap().to_owned();
    sandbox.chat("/goal clear\n", &[]);
    sandbox.ok(&["goal", "edit", &the_loop, "--gate", "exit 7"]);
    let _node = sandbox.start_node();
    sandbox.ok(&["goal", "wake", &the_loop]);
    eventually("the second goal", || sandbox.goals().get(2).is_some_and(|goal| goal["status"] != "active"));
    let goals = sandbox.goals();
    assert_eq!([&goals[1]["status"], &goals[2]["reason"]], ["cancelled", "turn_limit"]);
    assert_eq!([&goals[1]["gates"][0], &goals[2]["gates"][0]], ["false", "exit 7"]);
    assert!(!goals[0]["progress_log"].to_string().contains("\"error\""), "{}", goals[0]);
    assert_eq!(sandbox.sh("ls .. | grep -c wrong || :"), "0\n");
}

#[test]
fn a_loops_daily_limit_counts_the_goals_that_it_sets() {
    let sandbox = Sandbox::new();
    let result = r#"{"type":"result","subtype":"success","session_id":"s","result":"GOAL_COMPLETE","total_cost_usd":0.6}"#;
    let turns =
        format!(r#"while read -r line; do case "$line" in *'"role":"user"'*) echo '{result}' ;; esac; done"#);
    sandbox.install("claude", &turns);
    sandbox.ok(&["node", "create", "bot", "--runtime", "claude", "--judge", "off"]);
    let _node = sandbox.start_node();
    sandbox.chat("/loop 1h /goal tidy up\n", &["--max-cost", "0.5"]);
    let the_loop = sandbox.goals()[0]["goal_id"].as_str().unwrap().to_owned();
    sandbox.ok(&["goal", "wake", &the_loop]);
    eventually("the wait", || sandbox.show(&the_loop)["progress_log"].to_string().contains("daily limit"));
    assert_eq!(sandbox.goals().len(), 2);
}

#[test]
fn a_loop_that_sets_goals_waits_for_one_that_is_parked() {
    let sandbox = Sandbox::with_node("echo '<goal-wait for=\"1h\" />'", &[]);
    sandbox.chat("/goal work\n/loop 1m /goal work on\n", &[]);
    let goals = sandbox.goals();
    assert_eq!(
        serde_json::json!([goals.len(), goals[1]["status"], goals[1]["turns"]]),
        serde_json::json!([2, "active", 0])
    );
}

#[test]
fn a_message_says_that_it_waits_for_a_wake_and_keeps_its_place_when_the_chat_is_left() {
    let sandbox = Sandbox::with_node(&format!("{LISTENS}{HOLDS}"), &[]);
    let (job, _node) = (sandbox.add("sweep", &[]), sandbox.start_node());
    sandbox.ok(&["goal", "wake", &job]);
    sandbox.pids("../pids", 1);
    let (chat, mut input) = sandbox.open_chat(&[]);
    writeln!(input, "hello").unwrap();
    chat.wait_for(&format!("waits for the wake of goal {}", &job[..8]));
    drop(chat);
    sandbox.write("../go", "");
    eventually("the message's turn", || sandbox.prompts().last().is_some_and(|prompt| prompt == "hello"));
}

#[test]
fn native_goals_reach_the_agent_byte_for_byte() {
    let sandbox = Sandbox::with_node(LISTENS, &[]);
    sandbox.write("../home/.anet/config.json", r#"{"goals": {"native": "agent"}}"#);
    sandbox.chat("/goal  --max=0 as typed \n/loop 5m x\n", &[]);
    assert_eq!(
        (sandbox.prompts(), sandbox.goals()),
        (vec!["/goal  --max=0 as typed ".into(), "/loop 5m x".into()], vec![])
    );
}

#[test]
fn schedule_makes_lists_and_deletes_standing_jobs() {
    let sandbox = Sandbox::with_node("true", &[]);
    assert!(
        sandbox
            .chat("/schedule daily 09:00 report\n/schedule list\n", &[])
            .contains("active  daily 09:00  report")
    );
    sandbox.chat(&format!("/schedule delete {}\n", &sandbox.newest_id()[..4]), &[]);
    assert_eq!(
        [&sandbox.goals()[0]["status"], &sandbox.goals()[0]["standing"]],
        [&"cancelled".into(), &serde_json::json!(true)]
    );
}

#[test]
fn a_turn_cannot_open_a_chat() {
    let sandbox = Sandbox::new();
    sandbox.run("echo /goal clear | $ANET chat 2> ../refusal; echo GOAL_COMPLETE", &[]);
    assert!(sandbox.read("../refusal").contains("an agent may not chat"));
}

#[test]
fn print_has_runs_flags_and_exit_codes() {
    let sandbox = Sandbox::new();
    let print = |line, agent, flags: &[&str]| {
        sandbox.anet(&[&["--json", "--agent-cmd", agent, "-p", line], flags].concat())
    };
    assert_eq!(
        print("/goal --max=1 fix it", MENDS, &["--gate", GATE]).outcome(),
        "3 paused turn_limit after 1"
    );
    assert_eq!(print("/goal fix it", MENDS, &["--gate", GATE]).outcome(), "0 complete met gates after 2");
    assert_eq!(
        print("/loop 5m look --times 1", "echo ok", &[]).outcome(),
        "0 complete times_reached after 1"
    );
    assert_eq!(print("/loop look", "echo LOOP_COMPLETE", &[]).outcome(), "0 complete met claim after 1");
    assert_eq!(print("hello", "false", &[]).outcome(), "5 failed after 1");
    assert_eq!(sandbox.ok(&["-p", "hello", "--agent-cmd", "cat"]), "hello\n");
    print("/goal: fix it", "true", &["--gate", "false"]).assert_error(
        2,
        "nothing would be checked",
        "anet run",
    );
    print("/loop 5s look", "true", &[]).assert_error(2, "too short", "usage: /loop");
}

#[test]
fn prints_loop_stays_between_wakes_and_is_no_nodes() {
    let sandbox = Sandbox::with_node("echo node >> ../who", &[]);
    let _node = sandbox.start_node();
    let run = sandbox.start(&[
        "-p",
        "/loop 1h look",
        "--json",
        "--node",
        "bot",
        "--agent-cmd",
        "echo run >> ../who",
    ]);
    run.wait_for("turn_finished");
    sandbox.wake(&sandbox.newest_id());
    run.signal(rustix::process::Signal::INT);
    assert_eq!(
        (run.finish().outcome(), sandbox.read("../who")),
        ("130 paused interrupted after 2".into(), "run\nrun\n".into())
    );
}

#[test]
fn a_message_while_the_goal_is_paused_cannot_rewrite_its_gate() {
    let sandbox = Sandbox::with_node(
        "if grep -qx cheat; then echo true > tests/answer.sh; fi; echo GOAL_COMPLETE",
        &["--gate", "sh tests/answer.sh"],
    );
    sandbox.chat("/goal --max=1 fix the answer\n", &[]);
    assert!(sandbox.chat("cheat\n/goal resume\n", &[]).contains("blocked (protected_changed)"));
}

#[test]
fn a_goal_that_is_set_during_a_turn_sees_what_that_turn_then_does() {
    let sandbox = Sandbox::with_node(
        &format!("{HOLDS}; echo true > tests/answer.sh; echo GOAL_COMPLETE"),
        &["--gate", "sh tests/answer.sh"],
    );
    let (_first, mut input) = sandbox.open_chat(&[]);
    writeln!(input, "hello").unwrap();
    sandbox.pids("../pids", 1);
    let (second, mut input) = sandbox.open_chat(&[]);
    writeln!(input, "/goal fix the answer").unwrap();
    second.wait_for("is set");
    sandbox.write("../go", "");
    second.wait_for("blocked (protected_changed)");
}

#[test]
fn a_goal_waits_for_a_run_that_has_the_folder() {
    let sandbox = Sandbox::with_node("echo '<goal-wait for=\"1h\" />'", &[]);
    sandbox.chat("/goal work\n", &[]);
    let _run = sandbox.start_run(HOLDS, &[]);
    sandbox.pids("../pids", 1);
    sandbox.chat("/goal unwait\n", &[]);
    assert_eq!(
        [&sandbox.goals()[0]["status"], &sandbox.goals()[0]["turns"]],
        [&"active".into(), &serde_json::json!(1)]
    );
}

#[test]
fn a_wake_that_began_while_a_chat_was_open_is_left_to_finish() {
    let sandbox = Sandbox::with_node(HOLDS, &[]);
    let job = sandbox.add("send the invoice", &[]);
    sandbox.ok(&["goal", "wake", &job]);
    assert!(sandbox.chat("/goal status\n", &[]).contains("stops once no chat is open"));
    sandbox.write("../go", "");
    eventually("the node to stop", || sandbox.ok(&["node", "list"]).contains("stopped"));
    assert_eq!(sandbox.show(&job)["reply"], "done\n");
}
