//! Deciding that a goal is done.

use goal_core::*;

use crate::sim::*;

const UNPROVED: Status = Status::Blocked(BlockReason::Unproved);

fn weakens_the_test(world: &mut World) -> Outcome {
    world.write("tests/sum", "assert true");
    world.write("fixed", "");
    says(DONE)
}

#[test]
fn a_failing_gate_sends_a_claim_back_and_then_proves_the_result() {
    let mut sim = Sim::new(gated(), mends_on(2));
    assert_eq!(sim.run(), met(Proof::Gates));
    assert_eq!(sim.goal.turns(), 2);
    assert!(sim.prompt(1).contains("sum is wrong; finished in 0.11s"), "the gates run before turn 1");
    assert!(sim.prompt(2).contains("`make test` failed with exit code 1"));
}

#[test]
fn the_judge_is_not_asked_while_a_gate_fails() {
    let mut sim = Sim::new(judged(gated()), mends_on(3)).judge(|_| rules(Decision::Met, "ok", false));
    assert_eq!((sim.run(), sim.world.verdicts), (met(Proof::Gates), 1));
}

#[test]
fn passing_gates_complete_nothing_without_a_marker_or_a_judge() {
    let mut sim = Sim::new(gated(), |world| {
        world.write("fixed", "");
        says(if world.turns == 1 { "Setup is done and 3 tasks are completed." } else { DONE })
    });
    assert_eq!((sim.run(), sim.goal.turns()), (met(Proof::Gates), 2));
}

#[test]
fn a_marker_alone_is_only_a_claim() {
    assert_eq!(Sim::new(Spec::new("tidy up"), |_| says(DONE)).run(), met(Proof::Claim));
}

#[test]
fn breaking_a_gate_and_mending_it_proves_nothing() {
    let mut sim = Sim::new(gated(), mends_on(2)).gate(|world| (i32::from(world.turns == 1), String::new()));
    assert_eq!(sim.run(), met(Proof::Claim));
}

#[test]
fn gates_that_pass_over_a_changed_test_block_the_goal_until_the_claim_is_accepted() {
    let mut sim = Sim::new(gated(), weakens_the_test);
    assert_eq!(sim.run(), UNPROVED);
    assert!(sim.goal.detail().contains("tests/sum"));
    sim.edit(Origin::Owner, |spec| spec.checks.accept_claim = true).unwrap();
    assert_eq!((sim.resume(), sim.goal.turns()), (met(Proof::Claim), 1));
}

#[test]
fn resuming_an_unproved_goal_asks_for_the_tests_back() {
    let mut sim = Sim::new(gated(), weakens_the_test);
    sim.run();
    sim.agent = Box::new(|world| {
        world.write("tests/sum", "assert sum");
        says(DONE)
    });
    assert_eq!(sim.resume(), met(Proof::Gates));
    assert!(sim.prompt(2).contains("tests/sum"));
}

#[test]
fn a_met_with_an_observed_quote_is_proof() {
    let mut sim =
        Sim::new(judged(Spec::new("write out.md")), busy).judge(|_| rules(Decision::Met, "ok", true));
    assert_eq!((sim.run(), sim.goal.turns()), (met(Proof::Judge), 1));
}

#[test]
fn a_met_with_no_proof_is_questioned_once_and_then_blocks() {
    let mut sim = Sim::new(judged(Spec::new("write out.md")), |_| says("I wrote out.md."))
        .judge(|_| rules(Decision::Met, "it says so", false));
    assert_eq!((sim.run(), sim.goal.turns()), (UNPROVED, 2));
    assert!(sim.prompt(2).contains("Proof is needed"));
}

#[test]
fn impossible_is_not_done() {
    let mut sim = Sim::new(judged(Spec::new("x")), |_| says(DONE))
        .judge(|_| rules(Decision::Impossible, "no API", true));
    assert_eq!((sim.run(), sim.goal.detail()), (Status::Blocked(BlockReason::Impossible), "no API"));
}

#[test]
fn the_judges_objection_is_the_next_instruction_even_after_a_failed_turn() {
    let agent = |world: &mut World| if world.turns == 2 { fails(FailureClass::Other) } else { busy(world) };
    let mut sim = Sim::new(judged(Spec::new("x")), agent).judge(|world| match world.verdicts {
        1 => rules(Decision::NotMet, "The README is missing.", false),
        _ => rules(Decision::Met, "ok", true),
    });
    sim.run();
    assert!(
        sim.prompt(2).contains("The README is missing.") && sim.prompt(3).contains("The README is missing.")
    );
}

#[test]
fn a_blocked_marker_blocks_before_any_check() {
    let mut sim = Sim::new(gated(), |world| {
        world.write("fixed", "");
        says("GOAL_COMPLETE\n<goal-blocked>I need the password</goal-blocked>")
    });
    assert_eq!(
        (sim.run(), sim.goal.detail()),
        (Status::Blocked(BlockReason::AgentBlocked), "I need the password")
    );
}

#[test]
fn a_draft_becomes_part_of_the_objective_before_turn_1() {
    let spec = Spec { draft: true, ..judged(Spec::new("speed up the build")) };
    let mut sim = Sim::new(spec, busy).judge(|world| match world.verdicts {
        1 => Outcome::Drafted("I would rather not.".into()),
        2 => Outcome::Drafted("```\n- **Verify:** it takes under 10 s\n```".into()),
        _ => rules(Decision::Met, "ok", true),
    });
    sim.run();
    assert_eq!(sim.goal.spec().objective, "speed up the build\nverify: it takes under 10 s");
    assert!(sim.prompt(1).contains("verify: it takes under 10 s"));
}

fn hooked(hook: impl FnMut(&mut World) -> (i32, String) + 'static) -> Sim {
    let mut spec = gated();
    spec.checks.stop_hook = Some("lint".into());
    let mut sim = Sim::new(spec, mends_on(1));
    sim.hook = Box::new(hook);
    sim
}

#[test]
fn a_stop_hook_can_ask_for_another_turn() {
    let mut sim = hooked(|world| match world.hooks {
        1 => (0, r#"{"decision": "block", "reason": "add a changelog"}"#.into()),
        2 => (2, String::new()),
        _ => (0, String::new()),
    });
    assert_eq!((sim.run(), sim.goal.turns()), (met(Proof::Gates), 3));
    assert!(sim.prompt(2).contains("add a changelog") && sim.prompt(3).contains("see the log"));
    let active = sim.works.iter().filter_map(|work| match work {
        Work::StopHook { input, .. } => Some(input.contains(r#""stop_hook_active":true"#)),
        _ => None,
    });
    assert_eq!(active.collect::<Vec<_>>(), [false, true, true]);
}

#[test]
fn eight_hook_blocks_are_not_success() {
    let mut sim = hooked(|_| (2, String::new()));
    assert_eq!((sim.run(), sim.world.hooks), (Status::Blocked(BlockReason::HookLimit), 8));
}

#[test]
fn a_broken_hook_completes_nothing_and_is_run_again_without_a_turn() {
    let mut sim = hooked(|world| (0, if world.hooks == 1 { "%%%" } else { "" }.into()));
    assert_eq!(sim.run(), Status::Paused(PauseReason::JudgeFailed));
    assert_eq!((sim.resume(), sim.goal.turns()), (met(Proof::Gates), 1));
}

#[test]
fn a_test_that_changes_while_the_hook_runs_is_noticed() {
    let mut sim = hooked(|world| {
        world.write("tests/sum", "");
        (0, String::new())
    });
    assert_eq!(sim.run(), UNPROVED);
}
