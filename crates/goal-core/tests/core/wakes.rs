use goal_core::permission::ToolUse;
use goal_core::schedule::{Schedule, Tz};
use goal_core::*;

use crate::sim::*;

const DAY: u64 = 24 * 60;

pub fn every(spelling: &str) -> Spec {
    with(spelling, |_| {})
}

fn with(spelling: &str, set: impl FnOnce(&mut Recurrence)) -> Spec {
    let mut pace = Recurrence::new(
        Schedule::parse(spelling, Tz::America__New_York, at("2027-01-05T00:00:00Z")).unwrap(),
    );
    set(&mut pace);
    let limits = Limits { turns: None, ..Limits::default() };
    Spec { pace: pace.into(), limits, notify: Some("tell".into()), ..Spec::new("watch the queue") }
}

fn alerts(sim: &Sim) -> Vec<AlertKind> {
    sim.alerts.iter().map(|alert| alert.event).collect()
}

fn turn_minutes(sim: &Sim) -> Vec<i64> {
    sim.turn_times().iter().map(|seconds| seconds / 60).collect()
}

#[test]
fn slow_wakes_keep_the_grid_and_never_overlap() {
    let mut sim = Sim::new(every("5m"), |world| {
        world.now = time::after(world.now, minutes(if world.turns == 2 { 12 } else { 1 }));
        says("same")
    });
    sim.run_for(minutes(31));
    assert_eq!((turn_minutes(&sim), sim.goal.failures()), (vec![5, 10, 22, 25, 30], 0));
    assert!(sim.has_logged("missed 1 slot"));
    assert_eq!(alerts(&sim), [AlertKind::Changed], "only a reply that differs is news");
}

#[test]
fn a_wake_gets_the_cadence_and_the_five_latest_results_in_a_fresh_conversation() {
    for keep_context in [false, true] {
        let mut sim = Sim::new(with("1h", |pace| pace.keep_context = keep_context), busy);
        sim.run_to(Phase::Turn);
        sim.send(Event::Conversation(Conversation::default()));
        sim.run_for(minutes(6 * 60));
        assert!(
            matches!(sim.works.last(), Some(Work::Turn { conversation, .. }) if conversation.is_some() == keep_context)
        );
        insta::assert_snapshot!("wake", sim.prompt(7));
    }
}

#[test]
fn downtime_is_one_wake_or_none_beyond_max_late() {
    for (max_late, turns, missed) in
        [(None, 1, "missed 10 slots"), (Some(45), 1, "missed 10 slots"), (Some(10), 0, "missed 11 slots")]
    {
        let mut sim = Sim::new(with("1h", |pace| pace.max_late = max_late.map(minutes)), busy);
        sim.world.now = at("2027-01-05T11:30:00Z");
        sim.crash_and_restart();
        sim.run_for(minutes(20));
        assert_eq!((sim.world.turns, sim.goal.next_wake_at()), (turns, Some(at("2027-01-05T12:00:00Z"))));
        assert!(sim.has_logged(missed));
    }
}

#[test]
fn a_wake_that_a_crash_cuts_off_is_a_failure_and_is_not_run_again() {
    let mut sim = Sim::new(every("5m"), busy);
    for _ in 0..5 {
        sim.run_to(Phase::Turn);
        sim.crash_and_restart();
    }
    assert_eq!(
        (sim.run(), turn_minutes(&sim)),
        (Status::Paused(PauseReason::AgentFailed), vec![5, 10, 15, 20, 25])
    );
}

#[test]
fn a_shutdown_stops_the_wake_but_not_the_goal() {
    let mut sim = Sim::new(every("5m"), busy);
    sim.run_to(Phase::Turn);
    sim.send(Event::Release);
    sim.run_until(|_| false);
    sim.crash_and_restart();
    sim.run_for(minutes(6));
    assert_eq!(
        (sim.goal.status(), sim.goal.failures(), turn_minutes(&sim)),
        (Status::Active, 0, vec![5, 10])
    );
}

#[test]
fn a_marker_ends_a_loop_only_if_its_gates_pass_and_never_a_standing_job() {
    let mut sim = Sim::new(Spec { checks: gated().checks, ..every("1h") }, mends_on(2));
    assert_eq!((sim.run(), sim.goal.turns()), (met(Proof::Claim), 2));
    let mut job =
        Sim::new(with("1h", |pace| (pace.standing, pace.times) = (true, Some(3))), |_| says("LOOP_COMPLETE"));
    assert!(job.command(Origin::Agent, Command::Complete).is_err());
    assert_eq!((job.run(), job.goal.turns()), (Status::Complete(Completion::TimesReached), 3));
}

#[test]
fn an_agents_complete_between_wakes_runs_the_gates_and_no_turn() {
    let mut sim = Sim::new(Spec { checks: gated().checks, ..every("1h") }, busy);
    sim.command(Origin::Agent, Command::Complete).unwrap();
    sim.run_for(minutes(1));
    assert_eq!((sim.goal.status(), sim.goal.failures()), (Status::Active, 0));
    sim.world.write("fixed", "");
    sim.command(Origin::Agent, Command::Complete).unwrap();
    assert_eq!((sim.run(), sim.world.turns), (met(Proof::Claim), 0));
}

#[test]
fn whatever_is_not_ok_is_a_failure_and_five_in_a_row_pause_with_an_alert() {
    let refused = TurnReport {
        reply: Some("I could not.".into()),
        denials: vec![ToolUse::command("pg_dump").denied()],
        activity: vec![],
    };
    let bad_wakes = [
        says("<goal-blocked>no disk</goal-blocked>"),
        says("GOAL_COMPLETE\n<goal-blocked>no disk</goal-blocked>"),
        fails(FailureClass::Other),
        Outcome::Turn(refused),
        Outcome::Turn(TurnReport::default()),
    ];
    for bad in bad_wakes {
        let mut sim = Sim::new(every("5m"), move |world| {
            if world.turns == 5 { says("No API errors; key not found") } else { bad.clone() }
        });
        assert_eq!((sim.run(), sim.goal.turns()), (Status::Paused(PauseReason::AgentFailed), 10));
        assert_eq!(
            alerts(&sim),
            [AlertKind::Failing, AlertKind::Changed, AlertKind::Failing, AlertKind::Finished]
        );
        sim.command(Origin::Owner, Command::Resume).unwrap();
        sim.run_for(minutes(6));
        assert_eq!((sim.goal.status(), sim.goal.failures()), (Status::Active, 1));
    }
}

#[test]
fn an_outage_pauses_nothing_is_told_once_and_is_one_wake() {
    let back = at("2027-01-05T09:30:00Z");
    let mut sim =
        Sim::new(
            every("1h"),
            move |world| if world.now < back { fails(FailureClass::Outage) } else { says("ok") },
        );
    sim.run_for(minutes(9 * 60 + 50));
    assert_eq!((sim.goal.status(), sim.goal.turns(), sim.goal.failures()), (Status::Active, 1, 0));
    assert_eq!(alerts(&sim), [AlertKind::Failing, AlertKind::Changed]);
}

#[test]
fn a_day_of_checks_on_something_that_changes_three_times_costs_four_turns() {
    let mut sim = Sim::new(with("5m", |pace| pace.when_changed = Some("curl status".into())), busy)
        .gate(|world| (0, format!("version {}", (world.now - at("2027-01-05T00:00:00Z")).num_hours() / 7)));
    sim.run_for(minutes(DAY));
    assert_eq!(sim.world.turns, 4);
    assert!(sim.prompt(4).contains("version 3"));
}

#[test]
fn a_change_is_not_used_up_by_a_wake_that_fails() {
    let agent = |world: &mut World| if world.turns == 1 { fails(FailureClass::Other) } else { says("ok") };
    let mut sim = Sim::new(with("5m", |pace| pace.when_changed = Some("ls".into())), agent)
        .gate(|_| (0, "same".into()));
    sim.run_for(minutes(30));
    assert_eq!(turn_minutes(&sim), [5, 10]);
}

#[test]
fn a_condition_that_says_no_is_free_and_one_that_cannot_run_is_a_failure() {
    let conditional = || with("5m", |pace| pace.when = Some("test -e new".into()));
    let mut no = Sim::new(conditional(), busy).gate(|_| (1, String::new()));
    no.run_for(minutes(60));
    assert_eq!((no.world.turns, no.goal.failures()), (0, 0));
    no.command(Origin::Owner, Command::Wake).unwrap();
    no.run_for(minutes(60));
    assert_eq!(turn_minutes(&no), [60], "a wake by hand runs anyway");
    let mut broken = Sim::new(conditional(), busy).gate(|_| (127, "not found".into()));
    assert_eq!((broken.run(), broken.world.turns), (Status::Paused(PauseReason::AgentFailed), 0));
}

#[test]
fn until_asks_the_judge_after_each_wake() {
    let spec =
        judged(with("5m", |pace| (pace.standing, pace.until) = (true, Some("the queue is empty".into()))));
    assert!(prompt::judge(&spec, "", "").contains("the queue is empty"));
    let mut sim = Sim::new(spec, |_| says(DONE))
        .judge(|world| rules(if world.verdicts < 3 { Decision::NotMet } else { Decision::Met }, "", true));
    assert_eq!((sim.run(), turn_minutes(&sim)), (met(Proof::Judge), vec![5, 10, 15]));
}

#[test]
fn until_needs_something_observed_and_asks_for_it_once() {
    for (accept_claim, status, wakes) in
        [(false, Status::Blocked(BlockReason::Unproved), vec![5, 10]), (true, met(Proof::Claim), vec![5])]
    {
        let mut spec = judged(with("5m", |pace| (pace.standing, pace.until) = (true, Some("done".into()))));
        spec.checks.accept_claim = accept_claim;
        let mut sim = Sim::new(spec, |_| says(DONE)).judge(|_| rules(Decision::Met, "", false));
        assert_eq!((sim.run(), turn_minutes(&sim)), (status, wakes));
    }
}

#[test]
fn a_one_off_runs_once_or_fails_if_its_time_goes_by() {
    let mut sim = Sim::new(every("in 2h"), busy);
    assert_eq!((sim.run(), turn_minutes(&sim)), (Status::Complete(Completion::TimesReached), vec![120]));
    let mut late = Sim::new(with("in 2h", |pace| pace.max_late = Some(minutes(5))), busy);
    late.world.now = at("2027-01-06T00:00:00Z");
    assert_eq!((late.run(), late.world.turns), (Status::Failed, 0));
}

#[test]
fn a_wait_skips_the_slots_inside_it_and_adds_no_turn() {
    let mut sim = Sim::new(every("10m"), |world| {
        says(if world.turns == 1 { r#"<goal-wait for="25m" />"# } else { "ok" })
    });
    sim.run_for(minutes(15));
    assert_eq!(sim.goal.next_wake_at(), Some(at("2027-01-05T00:40:00Z")));
    sim.run_for(minutes(35));
    assert_eq!(turn_minutes(&sim), [10, 40, 50]);
}

#[test]
fn a_wait_does_not_make_a_wake_good_whose_gate_fails() {
    let spec = Spec { checks: gated().checks, ..with("10m", |pace| pace.times = Some(1)) };
    let mut sim = Sim::new(spec, |_| says(r#"<goal-wait for="25m" />"#));
    assert_eq!(
        (sim.run(), turn_minutes(&sim)),
        (Status::Paused(PauseReason::AgentFailed), vec![10, 40, 70, 100, 130])
    );
}

#[test]
fn an_agent_cannot_change_when_a_standing_job_ends() {
    let job = |spelling, times| with(spelling, |pace| (pace.standing, pace.times) = (true, times));
    for (old, new, is_allowed) in [
        (job("1h", None), job("1h", Some(1)), false),
        (job("1h", None), job("in 5m", None), false),
        (job("in 5m", None), job("1m", None), false),
        (job("1h", None), job("2h", None), true),
    ] {
        let edit = Sim::new(old, busy).command(Origin::Agent, Command::Edit(Box::new(new)));
        assert_eq!(edit.is_ok(), is_allowed);
    }
}

#[test]
fn a_daily_limit_lifts_by_itself_and_an_agent_cannot_lift_it() {
    let mut spec = every("1h");
    spec.limits.tokens = Some(100);
    let mut sim = Sim::new(spec, |world| {
        world.spends.push(Usage { input_tokens: Some(40), ..Usage::default() });
        says("ok")
    });
    sim.run_for(minutes(10 * 60));
    for command in [Command::Pause, Command::Resume, Command::Wake] {
        sim.command(Origin::Agent, command).unwrap();
    }
    sim.run_for(minutes(17 * 60));
    assert_eq!(
        (sim.goal.status(), turn_minutes(&sim)),
        (Status::Active, [1, 2, 3, 26, 27].map(|hour| hour * 60).into())
    );
}

#[test]
fn a_wakes_own_reschedule_stands_and_a_new_interval_applies_at_once() {
    let mut sim = Sim::new(every("5m"), busy);
    sim.run_to(Phase::Turn);
    sim.command(Origin::Agent, Command::Reschedule(at("2027-01-05T02:02:00Z"))).unwrap();
    sim.run_for(minutes(121));
    assert_eq!(turn_minutes(&sim), [5, 122, 125]);
    let mut slow = Sim::new(every("1d"), busy);
    slow.edit(Origin::Agent, |spec| spec.pace = every("5m").pace).unwrap();
    assert_eq!((slow.goal.next_wake_at(), slow.goal.is_agents()), (Some(at("2027-01-05T00:05:00Z")), true));
}

#[test]
fn a_persons_edit_between_wakes_is_the_new_baseline_and_the_agents_is_asked_back() {
    let mut spec = every("5m");
    spec.checks.protect.push("tests/".into());
    let mut sim = Sim::new(spec, |world| {
        if world.turns == 3 {
            world.write("tests/sum", "");
        }
        if world.turns == 1 { fails(FailureClass::Other) } else { says("ok") }
    });
    sim.run_for(minutes(6));
    sim.world.write("tests/sum", "a person's");
    assert_eq!((sim.run(), sim.goal.turns()), (Status::Blocked(BlockReason::ProtectedChanged), 4));
    assert!(!sim.prompt(3).contains("Put these") && sim.prompt(4).contains("Put these"));
}

#[test]
fn over_a_year_of_crashes_sleep_and_clock_changes_every_slot_starts_once_or_is_logged_missed() {
    for (spelling, slots) in
        [("7h", 365 * 24 / 7), ("daily 02:30", 365), ("sun 01:30", 52), ("cron 30 1,2 * * *", 730)]
    {
        // A seeded generator: what happens must not depend on the run.
        let mut seed = 7u64;
        let mut roll = move |sides: u64| {
            seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            (seed >> 33) % sides
        };
        let mut spec = every(spelling);
        spec.limits.failures = Some(1000);
        let (mut sim, end) = (Sim::new(spec, |_| says("ok")), at("2028-01-05T00:00:00Z"));
        while sim.pending.is_some() || sim.deadline.is_some_and(|deadline| deadline <= end) {
            match roll(12) {
                0 => sim.crash_and_restart(),
                1 => sim.world.now = time::after(sim.world.now, minutes(roll(12 * DAY))).min(end),
                2 => {
                    sim.world.now -= chrono::TimeDelta::minutes(roll(120) as i64);
                    sim.send(Event::Tick);
                }
                _ => drop(sim.step()),
            }
        }
        let missed = sim
            .history
            .iter()
            .map(|entry| if let Happening::Missed { slots } = entry.what { slots } else { 0 });
        let missed: u64 = missed.sum();
        assert!(missed > 0 && sim.has_logged("cut off"));
        assert_eq!(sim.prompts.len() as u64 + missed, slots, "{spelling}");
    }
}
