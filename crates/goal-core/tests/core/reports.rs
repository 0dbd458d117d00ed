//! Wake reports, and wakes that move between machines.

use goal_core::schedule::Schedule;
use goal_core::*;

use crate::sim::*;

fn hourly() -> Spec {
    Spec { pace: Recurrence::new(Schedule::Interval { interval_ms: 3_600_000 }).into(), ..Spec::new("watch") }
}

#[test]
fn each_wake_has_one_report_once_it_is_over() {
    let mut sim = Sim::new(hourly(), |world| match world.turns {
        1 => fails(FailureClass::Outage),
        2 => says("fine"),
        3 => says("<goal-blocked>no key</goal-blocked>"),
        _ => says("GOAL_COMPLETE"),
    });
    let kinds = |sim: &Sim| {
        Vec::from_iter(Report::all_in(&sim.goal, &sim.history, true).iter().map(|report| report.kind))
    };
    sim.run_until(|sim| sim.prompts.len() == 3);
    assert_eq!(kinds(&sim), [ReportKind::Progress]);
    sim.run();
    assert_eq!(kinds(&sim), [ReportKind::Progress, ReportKind::Failed, ReportKind::Done]);
    let reports = Report::all_in(&sim.goal, &sim.history, true);
    assert!(reports[0].text == "fine" && reports[1].text.starts_with("the agent is blocked: no key"));
    assert_eq!(Report::all_in(&sim.goal, &sim.history[reports[0].entries..], true)[0].text, reports[1].text);
    assert_eq!(reports[2].entries, sim.history.len());
}

#[test]
fn a_wake_that_overruns_its_slot_does_not_run_into_the_next() {
    let mut sim = Sim::new(hourly(), busy);
    sim.run_to(Phase::Turn);
    sim.world.now = time::after(sim.world.now, minutes(90));
    sim.step();
    assert!(sim.pending.is_none() && sim.deadline.is_some_and(|due| due <= sim.world.now));
}

#[test]
fn a_protected_file_that_a_turn_changed_stays_its_doing_after_a_wake_elsewhere() {
    let mut spec = hourly();
    spec.checks.protect.push("tests/".into());
    let mut sim = Sim::unstarted(spec, |world| {
        if world.turns == 1 {
            world.write("tests/sum", "pass");
        }
        says("ok")
    });
    let mut wake_on = |place: &str, test: &str| {
        sim.world.write("tests/sum", test);
        sim.goal.arrive_at(place);
        sim.crash_and_restart();
        sim.run_for(minutes(60));
        (sim.goal.failures(), sim.goal.status())
    };
    assert_eq!(wake_on("here", "assert sum"), (1, Status::Active));
    assert_eq!(wake_on("there", "assert sum"), (0, Status::Active));
    assert_eq!(wake_on("here", "pass").1, Status::Blocked(BlockReason::ProtectedChanged));
}

#[test]
fn a_wake_that_was_being_checked_on_a_lost_machine_is_cut_off_not_passed_here() {
    let mut sim = Sim::unstarted(Spec { checks: gated().checks, ..hourly() }, mends_on(1));
    sim.goal.arrive_at("there");
    sim.send(Event::Start);
    sim.run_to(Phase::Gates);
    sim.goal.arrive_at("here");
    sim.crash_and_restart();
    assert!(sim.has_logged("cut off") && sim.pending.is_none());
    assert_eq!((sim.goal.status(), sim.goal.failures()), (Status::Active, 1));
}

#[test]
fn a_shared_goal_waits_for_no_process_id() {
    let mut sim = Sim::unstarted(hourly(), |_| says("<goal-wait pid=\"12\" />"));
    sim.goal.arrive_at("here");
    sim.send(Event::Start);
    sim.run_for(minutes(60));
    assert!(sim.goal.waiting().is_none() && sim.has_logged("several machines share this goal"));
}
