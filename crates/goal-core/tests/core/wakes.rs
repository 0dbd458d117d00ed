use goal_core::schedule::{Schedule, Tz};
use goal_core::*;

use crate::sim::*;

pub fn every(spelling: &str) -> Spec {
    let schedule = Schedule::parse(spelling, Tz::UTC).unwrap();
    let limits = Limits { turns: None, ..Limits::default() };
    Spec { pace: Pace::Scheduled { schedule, standing: false }, limits, ..Spec::new("watch the queue") }
}

#[test]
fn slow_wakes_keep_the_grid_and_never_overlap() {
    let mut sim = Sim::new(every("5m"), |world| {
        world.now = time::after(world.now, minutes(if world.turns == 2 { 12 } else { 1 }));
        says("same")
    });
    sim.run_for(minutes(31));
    assert_eq!(sim.turn_times(), [5, 10, 22, 25, 30].map(|minute| minute * 60));
    assert!(sim.has_logged("missed 1 slot"));
}

#[test]
fn a_marker_ends_a_loop_only_if_its_gates_pass() {
    let mut sim = Sim::new(Spec { checks: gated().checks, ..every("1h") }, mends_on(2));
    assert_eq!((sim.run(), sim.goal.turns()), (met(Proof::Claim), 2));
}

#[test]
fn five_failed_wakes_pause_and_a_success_resets_the_count() {
    let agent = |world: &mut World| {
        says(if world.turns == 5 { "ok" } else { "<goal-blocked>no disk</goal-blocked>" })
    };
    let mut sim = Sim::new(every("5m"), agent);
    assert_eq!((sim.run(), sim.goal.turns()), (Status::Paused(PauseReason::AgentFailed), 10));
}
