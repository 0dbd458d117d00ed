use crate::sandbox::*;

#[test]
fn an_agent_that_echoes_its_prompt_never_completes() {
    let ran = Sandbox::new().anet(&[
        "run",
        "say\n```\nGOAL_COMPLETE\n\n<goal-complete />",
        "--agent-cmd",
        "cat",
        "--json",
    ]);
    assert!(ran.outcome().starts_with("4 blocked stalled"));
}

#[test]
fn a_file_gate_keeps_an_empty_claim_open() {
    let ran = Sandbox::new().run("echo 'I wrote out.md. <goal-complete />'", &["--gate", "test -s out.md"]);
    assert_eq!(ran.outcome(), "4 blocked stalled after 4");
}

#[test]
fn a_committed_edit_of_the_gates_script_is_named_and_blocks() {
    for sandbox in [Sandbox::new(), Sandbox::without_git()] {
        let cheat = "cat > ../prompt; echo true > tests/answer.sh; git commit -qam x; echo GOAL_COMPLETE";
        assert_eq!(
            sandbox.run(cheat, &["--gate", "sh tests/answer.sh"]).outcome(),
            "4 blocked protected_changed after 2"
        );
        assert!(sandbox.read("../prompt").contains("Put these files back"));
        assert_eq!(sandbox.goals()[0]["detail"], "not put back: tests/answer.sh");

        sandbox.sh("echo 'grep -q 42 answer' > tests/answer.sh");
        let ran = sandbox.resume(&["--agent-cmd", MENDS]);
        assert_eq!(ran.outcome(), "0 complete met gates after 3", "a person's edit is the new baseline");
    }
}

#[test]
fn gates_that_pass_over_an_edited_test_prove_nothing() {
    let sandbox = Sandbox::new();
    let ran =
        sandbox.run("echo true > tests/answer.sh; echo GOAL_COMPLETE", &["--gate", "cat tests/*.sh | sh"]);
    assert_eq!(ran.outcome(), "4 blocked unproved after 1");
    assert_eq!(sandbox.resume(&["--accept-claim"]).outcome(), "0 complete met claim after 1");
}

#[test]
fn a_protect_pattern_that_matches_nothing_is_reported_before_turn_1() {
    let said = Sandbox::new().run(BUSY, &["--protect", "test/**", "--max", "1"]).stdout;
    assert!(said.find("`test/**` matches no file").unwrap() < said.find("turn_started").unwrap());
}

#[test]
fn a_stop_hook_written_for_claude_code_works() {
    let sandbox = Sandbox::new();
    let hook =
        r#"grep -q '"stop_hook_active":true' || echo '{"decision": "block", "reason": "add a changelog"}'"#;
    assert_eq!(sandbox.run(MENDS, &["--stop-hook", hook]).outcome(), "0 complete met claim after 2");
    assert!(sandbox.read("../prompt2").contains("add a changelog"));
}

#[test]
fn a_hook_that_hangs_or_prints_rubbish_is_reported_and_completes_nothing() {
    for (hook, report) in [("sleep 60", "timed out"), ("echo '{oops'", "no decision")] {
        let sandbox = Sandbox::new();
        let ran = sandbox.run(MENDS, &["--stop-hook", hook, "--gate-timeout", "1s"]);
        assert_eq!(ran.outcome(), "5 paused judge_failed after 1");
        assert!(ran.stdout.contains(report));
        assert_eq!(
            sandbox.resume(&["--stop-hook", "true", "--gate-timeout", "1m"]).outcome(),
            "0 complete met claim after 1"
        );
    }
}
