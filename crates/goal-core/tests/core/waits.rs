use goal_core::*;

use crate::sim::*;

fn waits_once(spec: Spec, attributes: &'static str) -> Sim {
    Sim::new(spec, move |world| {
        says(if world.turns == 1 { format!("<goal-wait {attributes} />") } else { DONE.into() })
    })
}

#[test]
fn waiting_for_the_gates_calls_no_model_until_they_pass() {
    let passes_at = at("2027-01-05T00:40:00Z");
    let mut sim = waits_once(judged(gated()), r#"for="gates""#)
        .gate(move |world| (i32::from(world.now < passes_at), format!("checked at {}", world.now)))
        .judge(|_| rules(Decision::Met, "ok", false));
    assert_eq!((sim.run(), sim.world.verdicts), (met(Proof::Gates), 1));
    assert!(matches!(sim.turn_times()[..], [0, 2400..=2460]), "{:?}", sim.turn_times());
}

#[test]
fn a_different_failure_ends_a_wait_for_the_gates_too() {
    let mut sim = waits_once(gated(), r#"for="gates""#).gate(|world| {
        (1, if world.now < at("2027-01-05T00:00:05Z") { "queued" } else { "CI is red" }.into())
    });
    sim.run_until(|sim| sim.prompts.len() == 2);
    assert_eq!(sim.turn_times(), [0, 7]);
    assert!(sim.prompt(2).contains("CI is red"));
}

#[test]
fn a_counter_in_a_gates_output_does_not_use_up_the_turns() {
    let (start, passes_at) = (at("2027-01-05T00:00:00Z"), at("2027-01-05T03:00:00Z"));
    let agent = move |world: &mut World| {
        says(if world.now < passes_at { r#"<goal-wait for="gates" />"# } else { DONE })
    };
    let mut sim = Sim::new(gated(), agent).gate(move |world| {
        (i32::from(world.now < passes_at), format!("position {} in line", (world.now - start).num_seconds()))
    });
    assert_eq!(sim.run(), met(Proof::Gates));
    assert!(matches!(sim.turn_times()[..], [0, 1, 2, .., 10800..=10860]), "{:?}", sim.turn_times());
    assert_eq!(sim.goal.turns(), 11);
}

#[test]
fn a_wait_survives_a_crash_and_a_signal() {
    let mut sim = waits_once(Spec::new("x"), r#"until="2027-01-05T07:00:00+01:00""#);
    sim.run_for(minutes(180));
    sim.crash_and_restart();
    sim.run_for(minutes(60));
    sim.send(Event::Interrupt);
    assert_eq!(sim.run(), Status::Paused(PauseReason::Interrupted));
    assert_eq!(sim.goal.next_wake_at(), Some(at("2027-01-05T06:00:00Z")));
    sim.resume();
    assert_eq!(sim.turn_times(), [0, 6 * 3600]);
}

#[test]
fn a_wait_on_a_process_ends_when_its_id_is_reused() {
    let mut sim = waits_once(Spec::new("x"), r#"pid="123""#);
    sim.process = Box::new(|world| Some(if world.now < at("2027-01-05T00:10:00Z") { 1 } else { 2 }));
    sim.run();
    assert!(matches!(sim.turn_times()[..], [0, 600..=605]));
    assert!(sim.prompt(2).contains("Process 123 has ended"));
}

#[test]
fn a_wait_that_makes_no_sense_is_reported_to_both_person_and_agent() {
    for (attributes, report) in [
        (r#"until="2020-01-01T00:00:00Z""#, "is in the past"),
        (r#"pid="123""#, "process 123 is not running"),
        (r#"for="soon""#, "is not a wait"),
        (r#"cmd="rm -rf .""#, "is not a wait"),
        (r#"for="gates""#, "no gates to wait for"),
    ] {
        let mut sim = waits_once(Spec::new("x"), attributes);
        sim.run();
        assert_eq!(sim.turn_times(), [0, 0], "{attributes}");
        assert!(sim.has_logged(report) && sim.prompt(2).contains(report), "{attributes}");
    }
}

#[test]
fn no_wait_lasts_longer_than_a_day() {
    let mut year = waits_once(Spec::new("x"), r#"for="1year""#);
    let mut never = waits_once(gated(), r#"for="gates""#);
    for sim in [&mut year, &mut never] {
        sim.run_until(|sim| sim.prompts.len() == 2);
        assert_eq!(sim.turn_times(), [0, 86_400]);
        assert!(sim.prompt(2).contains("24 hours"));
    }
}

#[test]
fn only_a_wait_of_a_minute_or_more_excuses_a_turn() {
    let mut long = Sim::new(gated(), |_| says(r#"<goal-wait for="1m" />"#));
    assert_eq!((long.run(), long.goal.turns()), (Status::Paused(PauseReason::TurnLimit), 20));
    assert_eq!(long.world.now, at("2027-01-05T00:19:00Z"), "no wait is sat through when no turn can follow");
    for tag in [r#"<goal-wait for="59s" />"#, r#"<goal-wait pid="9" />"#] {
        let mut short = Sim::new(gated(), move |_| says(tag));
        assert_eq!((short.run(), short.goal.turns()), (Status::Blocked(BlockReason::Stalled), 4));
    }
}

#[test]
fn the_judges_wait_is_a_minute_by_default_and_excuses_nothing() {
    let mut sim = Sim::new(judged(Spec::new("x")), |world| says(format!("look {}", world.turns)))
        .judge(|_| rules(Decision::Wait, "CI is running", false));
    assert_eq!(sim.run(), Status::Blocked(BlockReason::Stalled));
    assert_eq!(sim.turn_times(), [0, 60, 120, 180, 240]);
}

#[test]
fn a_person_can_wait_on_a_command_and_end_a_wait() {
    let mut sim = Sim::new(Spec::new("x"), |_| says(DONE))
        .gate(|world| (i32::from(world.now < at("2027-01-05T00:00:03Z")), String::new()));
    sim.command(Origin::Owner, Command::Wait(Wait::Command("test -e ready".into()))).unwrap();
    sim.run();
    assert_eq!(sim.turn_times(), [3]);

    let mut sim = waits_once(Spec::new("x"), r#"for="9h""#);
    sim.run_for(minutes(1));
    sim.command(Origin::Owner, Command::Wake).unwrap();
    sim.run();
    assert_eq!(sim.turn_times(), [0, 60]);
}
