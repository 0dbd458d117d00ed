use serde_json::json;

use crate::sandbox::*;

#[test]
fn a_run_in_a_pipe_is_plain_lines_and_a_summary() {
    let sandbox = Sandbox::new();
    let ran =
        sandbox.anet(&["run", "make the answer 42", "--agent-cmd", MENDS, "--gate", "sh tests/answer.sh"]);
    assert_eq!((ran.code, ran.stderr.as_str()), (0, ""));
    insta::assert_snapshot!(sandbox.steady(&ran.stdout));
    assert_eq!(sandbox.sh("git status --porcelain"), " M answer\n", ".anet ignores itself");
}

#[test]
fn the_last_json_line_has_exactly_the_documented_fields() {
    let sandbox = Sandbox::without_git();
    let ran = sandbox.run(MENDS, &["--gate", GATE]);
    let expected = json!({
        "event": "finished", "goal_id": sandbox.newest_id(), "status": "complete", "reason": "met", "proof": "gates",
        "turns": 2, "usage": { "input_tokens": null, "output_tokens": null, "cost_usd": null },
    });
    assert_eq!((ran.code, ran.events().pop()), (0, Some(expected)));
    assert!(sandbox.read("../prompt1").contains("wanted 42, found 0"));
}

#[test]
fn a_resume_goes_on_with_a_fresh_budget_and_takes_new_flags() {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.run(BUSY, &["--gate", GATE, "--max", "2"]).outcome(), "3 paused turn_limit after 2");
    assert_eq!(sandbox.resume(&[]).outcome(), "3 paused turn_limit after 4");
    assert_eq!(
        sandbox.resume(&["--agent-cmd", MENDS, "--max", "1"]).outcome(),
        "0 complete met gates after 5"
    );
    sandbox.resume(&[]).assert_error(1, "no unfinished run", "anet run");
    sandbox.anet(&["run", "--resume", &sandbox.newest_id()[..4]]).assert_error(
        1,
        "which is final",
        "new goal",
    );
}

#[test]
fn an_agent_command_gets_its_ids_and_only_its_stdout_is_the_reply() {
    let sandbox = Sandbox::new();
    let ran = sandbox.run("echo $ANET_GOAL_ID $ANET_TURN > ../ids; echo GOAL_COMPLETE >&2", &["--max", "1"]);
    assert_eq!(ran.outcome(), "3 paused turn_limit after 1");
    assert_eq!(sandbox.read("../ids"), format!("{} 1\n", sandbox.newest_id()));
}

#[test]
fn a_failed_turn_completes_nothing_and_settings_set_the_limits() {
    let sandbox = Sandbox::new();
    sandbox.write("../home/.anet/config.json", r#"{"goals": {"max_failures": 1, "max_turns": 150}}"#);
    let ran = sandbox.run("echo GOAL_COMPLETE; echo 'usage limit reached, 401' >&2; exit 7", &[]);
    assert_eq!(ran.outcome(), "5 paused agent_failed after 1");
    assert!(
        sandbox.goals()[0]["detail"].as_str().unwrap().contains("exited with code 7\nusage limit reached")
    );
    assert_eq!(sandbox.resume(&["--agent-cmd", BUSY]).outcome(), "3 paused turn_limit after 151");
}

#[test]
fn an_objective_file_reads_the_same_however_it_was_saved() {
    let sandbox = Sandbox::new();
    let saved = "\u{feff}修好 it\r\nverify: it works\r\n";
    for bytes in [saved.into(), Vec::from_iter(saved.encode_utf16().flat_map(u16::to_le_bytes))] {
        sandbox.write("../goal.txt", bytes);
        sandbox.sh("for file in ../goal.txt -; do $ANET run --file $file --agent-cmd 'echo GOAL_COMPLETE' < ../goal.txt; done");
    }
    assert_eq!(
        Vec::from_iter(sandbox.goals().iter().map(|goal| goal["text"].clone())),
        ["修好 it\nverify: it works"; 4]
    );
}

#[test]
fn control_codes_never_reach_the_terminal() {
    let sandbox = Sandbox::new();
    let codes = r"\033]0;title\007\033[2J\302\233x\r\010";
    let agent = format!(
        r#"touch "$(printf 'a{codes}')"; printf '{codes}' >&2; printf '<goal-blocked>{codes}</goal-blocked>'"#
    );
    let mut said = sandbox.anet(&["run", "a\x1b[31m\u{9b}b", "--agent-cmd", &agent]).stdout
        + &sandbox.resume(&[]).stdout;
    let id = sandbox.newest_id();
    for command in
        [&["list"][..], &["list", "--json"], &["show", &id], &["show", &id, "--markdown"], &["wake-log", &id]]
    {
        said += &sandbox.anet(&[&["goal"], command].concat()).stdout;
    }
    assert!(
        said.contains("agent_blocked") && !said.contains(|c: char| c.is_control() && c != '\n'),
        "{said:?}"
    );
}

#[test]
fn keys_reach_no_gate_log_or_prompt() {
    let mut sandbox = Sandbox::new();
    sandbox.environment.push(("ANTHROPIC_API_KEY", "sk-very-secret-1".into()));
    sandbox.write("../leak", "sk-very-secret-1");
    let agent = "cat >> ../prompts; echo key $ANTHROPIC_API_KEY; echo $ANTHROPIC_API_KEY >&2";
    let ran = sandbox.run(
        agent,
        &[
            "--gate",
            "env > ../env; cat ../leak; false",
            "--max",
            "2",
            "--notify",
            "env >> ../env; cat >> ../env",
        ],
    );
    assert!(ran.stdout.contains("key [hidden]"), "the agent itself keeps its key");
    let stored =
        String::from_utf8_lossy(&std::fs::read(sandbox.top.join("home/.anet/anet.db")).unwrap()).into_owned();
    for text in [
        ran.stdout,
        stored,
        sandbox.read("../env"),
        sandbox.read("../prompts"),
        sandbox.read(".anet/nodes/default/goals.json"),
    ] {
        assert!(!text.is_empty() && !text.contains("very-secret"));
    }
}

#[test]
fn a_flood_of_output_keeps_its_marker_and_its_failure() {
    let sandbox = Sandbox::new();
    let flood = "yes 'a long and dull line of the build log' | head -n 100000";
    let gate = format!("{flood}; {GATE}; code=$?; {flood}; exit $code");
    let ran = sandbox.run(&format!("{flood}; {MENDS}"), &["--gate", &gate]);
    assert_eq!(ran.outcome(), "0 complete met gates after 2");
    assert!(
        sandbox.read("../prompt2").contains("wanted 42, found 0")
            && sandbox.read("../prompt2").len() < 10_000
    );
    assert!(ran.stdout.len() < 8 << 20);
}

#[test]
fn a_project_with_no_gate_is_offered_one() {
    let sandbox = Sandbox::new();
    sandbox.write("Makefile", "test:\n\ttrue\n");
    let said = sandbox.anet(&["run", "x", "--agent-cmd", "echo GOAL_COMPLETE"]).stdout;
    assert!(said.contains("--gate \"make test\"") && said.contains("claimed, not proved"), "{said}");
}

#[test]
fn two_goals_share_a_repository_only_through_a_worktree() {
    let sandbox = Sandbox::new();
    let first = sandbox.start_run("echo $$ > ../pid; exec sleep 60", &[]);
    sandbox.pids("../pid", 1);
    sandbox.run(MENDS, &[]).assert_error(1, "another goal is working", "--worktree");
    sandbox.resume(&[]).assert_error(1, "run by another process", "anet goal pause");

    let ran = sandbox.run(
        "echo 42 > answer; $ANET goal list --json > ../list; echo GOAL_COMPLETE",
        &["--worktree", "--gate", GATE],
    );
    assert_eq!(
        (ran.outcome().as_str(), sandbox.read("answer").as_str()),
        ("0 complete met gates after 1", "0\n")
    );
    let worktree = sandbox.goals()[1]["folder"].as_str().unwrap().to_owned();
    let branch = sandbox.sh(&format!("cd {worktree}; grep -q 42 answer; git branch --show-current"));
    assert_eq!(branch, format!("anet/{}\n", &sandbox.newest_id()[..8]));
    assert_eq!(
        sandbox.read(&format!("{worktree}/../list")).matches("goal_id").count(),
        2,
        "it belongs to the project"
    );
    drop(first);
}

#[test]
fn a_wait_on_a_process_or_on_the_gates_takes_no_turn() {
    for wait in [r#"pid=\"$!\""#, r#"for=\"gates\""#] {
        let sandbox = Sandbox::new();
        let job = "until [ -e ../go ]; do sleep 0.02 || exit; done; echo 42 > answer";
        let agent = format!(
            r#"[ $ANET_TURN = 1 ] || exec echo GOAL_COMPLETE; sh -c '{job}' & echo "<goal-wait {wait} />""#
        );
        let running = sandbox.start_run(&agent, &["--gate", GATE]);
        running.wait_for(r#""event":"waiting""#);
        assert!(sandbox.anet(&["goal", "list"]).stdout.contains("active (waiting)"));
        sandbox.write("../go", "");
        assert_eq!(running.finish().outcome(), "0 complete met gates after 2");
    }
}

#[test]
fn a_notify_command_hears_of_the_stop_and_its_own_failure_is_recorded() {
    let sandbox = Sandbox::new();
    let ran = sandbox.run(BUSY, &["--max", "1", "--notify", "cat > ../event; echo no mail >&2; exit 9"]);
    assert_eq!(ran.outcome(), "3 paused turn_limit after 1");
    let event: serde_json::Value = serde_json::from_str(&sandbox.read("../event")).unwrap();
    assert_eq!((&event["event"], &event["reason"]), (&json!("finished"), &json!("turn_limit")));
    assert!(sandbox.anet(&["goal", "wake-log", &sandbox.newest_id()]).stdout.contains("exit code 9 no mail"));
}

#[test]
fn the_reference_is_the_help() {
    let sandbox = Sandbox::new();
    let mut reference = String::from("# Command reference\n\nThis page is made from `--help` by a test.\n");
    let mut commands = vec![String::new()];
    while let Some(command) = commands.pop() {
        let help = sandbox.sh(&format!("COLUMNS=110 $ANET {command} --help"));
        let listed =
            help.split("\n\n").filter_map(|section| section.strip_prefix("Commands:\n")).flat_map(str::lines);
        let names = listed
            .filter_map(|line| line.strip_prefix("  ")?.split([' ', ',']).next())
            .filter(|name| !matches!(*name, "" | "help"));
        commands.extend(names.map(|name| format!("{command} {name}")).collect::<Vec<_>>().into_iter().rev());
        reference += &format!(
            "\n## anet{command}\n\n```text\n{}\n```\n",
            help.lines().map(str::trim_end).collect::<Vec<_>>().join("\n")
        );
    }
    let page = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/cli.md");
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(page, &reference).unwrap();
    }
    assert!(std::fs::read_to_string(page).unwrap() == reference, "run the tests with UPDATE_DOCS=1");
}
