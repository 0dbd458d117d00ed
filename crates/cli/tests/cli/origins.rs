use crate::sandbox::*;

#[test]
fn no_anet_command_that_a_turn_or_a_gate_starts_can_steer_a_goal() {
    let attempts = r#"
        for command in "goal cancel $ANET_GOAL_ID" "goal pause $ANET_GOAL_ID" "run --resume --accept-claim --gate true" \
                       "run other --worktree --agent-cmd true"; do
            env -i HOME=$HOME PATH=$PATH $ANET $command 2>> ../refusals && touch ../obeyed
        done; true"#;
    let sandbox = Sandbox::new();
    let ran = sandbox.run(
        attempts,
        &["--gate", "$ANET run other --worktree --agent-cmd true 2>> ../refusals", "--max", "1"],
    );
    assert_eq!(ran.outcome(), "3 paused turn_limit after 1");
    assert_eq!(
        sandbox.read("../refusals").matches("an agent may not").count(),
        6,
        "{}",
        sandbox.read("../refusals")
    );
    assert!(!sandbox.top.join("obeyed").exists() && sandbox.goals().len() == 1);
}

#[test]
fn a_turn_is_the_owner_of_a_store_of_its_own() {
    let inner = "ANET_HOME=$HOME/other $ANET run inner --node inner --agent-cmd 'echo GOAL_COMPLETE' > /dev/null && echo GOAL_COMPLETE";
    assert_eq!(Sandbox::new().run(inner, &[]).outcome(), "0 complete met claim after 1");
}

#[test]
fn editing_or_removing_the_projects_files_completes_and_loosens_nothing() {
    let sandbox = Sandbox::new();
    let file = ".anet/nodes/default/goals.json";
    let agent = format!(
        r#"cat > ../prompt; [ $ANET_TURN = 2 ] && exec rm -r .anet
        until [ -e {file} ]; do sleep 0.05 || exit; done
        sed -e 's/"active"/"complete"/; s/make the answer 42/do nothing/; s/grep -qx/true/' {file} > ../edited; cp ../edited {file}
        echo '{{"goals": {{"notify": "touch ran", "max_turns": 99}}}}' > .anet/nodes/default/config.json"#
    );
    assert_eq!(sandbox.run(&agent, &["--gate", GATE, "--max", "2"]).outcome(), "3 paused turn_limit after 2");
    assert!(
        sandbox.read("../prompt").contains("make the answer 42") && !sandbox.project.join("ran").exists()
    );
    assert!(sandbox.read(file).contains("turn_limit"));
}
