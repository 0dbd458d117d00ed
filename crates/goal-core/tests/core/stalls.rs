use goal_core::permission::ToolUse;
use goal_core::*;

use crate::sim::*;

const STALLED: Status = Status::Blocked(BlockReason::Stalled);
const OUT_OF_TURNS: Status = Status::Paused(PauseReason::TurnLimit);

fn uncapped(mut spec: Spec) -> Spec {
    spec.limits.turns = Some(10_000);
    spec
}

fn uses_tools(reply: &str, activity: impl IntoIterator<Item = u64>, denied: &[&str]) -> Outcome {
    let denials = denied.iter().map(|command| ToolUse::command(*command).denied()).collect();
    Outcome::Turn(TurnReport { reply: Some(reply.into()), activity: activity.into_iter().collect(), denials })
}

#[test]
fn an_agent_that_only_says_it_is_waiting_is_stopped_whatever_the_cap() {
    let mut sim = Sim::new(uncapped(Spec::new("deploy")), |_| says("still waiting"));
    assert_eq!((sim.run(), sim.goal.turns()), (STALLED, 4));
}

#[test]
fn an_agent_that_can_neither_work_nor_signal_is_stopped_without_its_help() {
    let mut sim =
        Sim::new(uncapped(Spec::new("x")), |world| uses_tools(&format!("try {}", world.turns), [], &[]));
    assert_eq!((sim.run(), sim.goal.turns()), (STALLED, 3));
}

#[test]
fn repeating_hundreds_of_tool_calls_is_still_repeating() {
    let mut sim = Sim::new(uncapped(Spec::new("x")), |_| uses_tools("", 0..500, &[]));
    assert_eq!((sim.run(), sim.goal.turns()), (STALLED, 4));
}

#[test]
fn new_words_against_the_same_failure_stop_at_five_with_both_sides_shown() {
    let mut sim = Sim::new(uncapped(gated()), |world| says(format!("idea {}", world.turns)));
    assert_eq!((sim.run(), sim.goal.turns()), (STALLED, 5));
    assert!(sim.goal.detail().contains("idea 5") && sim.goal.detail().contains("sum is wrong"));
}

#[test]
fn a_judge_that_keeps_refusing_hands_over_to_the_person() {
    let mut sim = Sim::new(uncapped(judged(gated())), |_| uses_tools("It is finished.", [], &[]))
        .gate(|_| (0, String::new()))
        .judge(|_| rules(Decision::NotMet, "0 of 25 items are shown", false));
    assert_eq!((sim.run(), sim.goal.turns()), (STALLED, 3));
    assert!(sim.goal.detail().contains("It is finished.") && sim.goal.detail().contains("0 of 25"));
}

#[test]
fn going_back_and_forth_is_no_progress() {
    let mut sim = Sim::new(uncapped(gated()), |world| {
        world.write("code", world.turns % 2);
        says(format!("idea {}", world.turns))
    })
    .gate(|world| (1, format!("{:?} is wrong", world.files.get("code"))));
    assert_eq!((sim.run(), sim.goal.turns()), (STALLED, 7));
}

#[test]
fn changing_files_or_falling_failures_are_left_alone() {
    let mut edits = Sim::new(gated(), |world| {
        world.write("code", world.turns);
        says("same")
    });
    assert_eq!((edits.run(), edits.goal.turns()), (OUT_OF_TURNS, 20));
    let mut falls =
        Sim::new(gated(), |_| says("same")).gate(|world| (1, format!("{} failed", 99 - 3 * world.turns)));
    assert_eq!((falls.run(), falls.goal.turns()), (OUT_OF_TURNS, 20));
}

#[test]
fn reading_new_things_with_no_check_objecting_is_left_alone_and_costs_no_look() {
    let mut sim = Sim::new(Spec::new("research"), |world| uses_tools("", [world.turns.into()], &[]));
    assert_eq!(sim.run(), OUT_OF_TURNS);
    assert_eq!(sim.works.iter().filter(|work| matches!(work, Work::Inspect { .. })).count(), 2);
}

#[test]
fn a_resume_starts_the_count_again() {
    let mut sim = Sim::new(Spec::new("x"), |_| says("same"));
    sim.run();
    assert_eq!((sim.resume(), sim.goal.turns()), (STALLED, 7));
}

#[test]
fn the_same_refusal_three_times_blocks_and_names_the_flag() {
    let mut sim = Sim::new(gated(), |world| uses_tools("", [world.turns.into()], &["npm ci"]));
    assert_eq!((sim.run(), sim.goal.turns()), (Status::Blocked(BlockReason::Permission), 3));
    assert!(sim.goal.detail().contains("--allowed-tools 'Bash(npm ci)'"), "{}", sim.goal.detail());
}

#[test]
fn refusals_beside_progress_only_warn() {
    let mut sim = Sim::new(gated(), |world| {
        mends_on(6)(world);
        uses_tools(DONE, [], &["npm ci"])
    });
    assert_eq!(sim.run(), met(Proof::Gates));
    assert!(sim.has_logged("refused Bash(npm ci)"));
}

#[test]
fn only_times_durations_and_order_are_set_aside() {
    for (a, b) in [
        (
            "test result: FAILED. 1 failed; finished in 0.01s",
            "test result: FAILED. 1 failed; finished in 12.50s",
        ),
        ("==== 2 failed in 9.99s ====", "=== 2 failed in 10.01s ==="),
        ("[2027-01-02T07:03:29.092Z] refused", "[2027-01-03T08:00:00.5Z] refused"),
        ("thread 'sum' (4121) panicked", "thread 'sum' (77) panicked"),
        ("==4121==ERROR: AddressSanitizer", "==77==ERROR: AddressSanitizer"),
        ("--4121-- warning\nthread main (4121) panicked", "--77-- warning\nthread main (77) panicked"),
        ("Time: 1m 3s\na\nb", "b\na\nTime: 59 ms"),
        (
            "# duration_ms 41.5\nat 0x7f3a2c001e80 in /tmp/pytest-3/a",
            "# duration_ms 9\nat 0x7f99aa001e80 in /tmp/pytest-4/a",
        ),
        ("   Compiling sum v0.1.0\nerror", "error"),
        ("now 1798880571", "now 1798880599"),
    ] {
        assert_eq!(fingerprint(a), fingerprint(b), "{a}");
    }
    for (a, b) in
        [("9 failed in 1s", "6 failed in 1s"), ("120000 rows left", "90000 rows left"), ("a\na", "b\nb")]
    {
        assert_ne!(fingerprint(a), fingerprint(b), "{a}");
    }
}
