use goal_core::*;

use crate::sim::*;

fn tokens(count: u64) -> Usage {
    Usage { input_tokens: Some(count), output_tokens: Some(0), cost_usd: Some(count as f64 / 100.0) }
}

fn limited(mut spec: Spec, set: impl FnOnce(&mut Limits)) -> Spec {
    set(&mut spec.limits);
    spec
}

#[test]
fn a_finite_default_stops_an_agent_that_never_finishes_and_a_resume_gives_a_fresh_budget() {
    let mut sim = Sim::new(Spec::new("x"), busy);
    assert_eq!((sim.run(), sim.goal.turns()), (Status::Paused(PauseReason::TurnLimit), 20));
    assert_eq!(sim.goal.detail(), "the limit of 20 turns is reached");
    assert_eq!((sim.resume(), sim.goal.turns()), (Status::Paused(PauseReason::TurnLimit), 40));
    assert!(sim.goal.detail().contains("not counting 20 from before a resume"), "{}", sim.goal.detail());
}

#[test]
fn success_on_the_last_allowed_turn_is_success() {
    let mut sim =
        Sim::new(limited(gated(), |limits| (limits.turns, limits.tokens) = (Some(1), Some(5))), |world| {
            world.spends.push(tokens(9));
            mends_on(1)(world)
        });
    assert_eq!(sim.run(), met(Proof::Gates));
}

#[test]
fn a_turn_is_stopped_at_the_first_report_past_a_limit() {
    let by_tokens = limited(Spec::new("x"), |limits| limits.tokens = Some(100));
    let by_cost = limited(Spec::new("x"), |limits| limits.cost_usd = Some(1.0));
    for (spec, reason) in [(by_tokens, PauseReason::TokenLimit), (by_cost, PauseReason::CostLimit)] {
        let mut sim = Sim::new(spec, busy);
        sim.run_to(Phase::Turn);
        sim.send(Event::AgentSpent(tokens(60)));
        assert!(!sim.stop_asked);
        sim.send(Event::AgentSpent(tokens(60)));
        assert!(sim.stop_asked);
        assert_eq!((sim.run(), sim.goal.usage().tokens()), (Status::Paused(reason), Some(120)));
    }
}

#[test]
fn the_judge_counts_and_is_not_asked_past_a_limit() {
    let agent = |world: &mut World| {
        world.spends.push(tokens(30));
        busy(world)
    };
    let mut sim =
        Sim::new(limited(judged(Spec::new("x")), |limits| limits.tokens = Some(100)), agent).judge(|world| {
            world.spends.push(tokens(50));
            rules(Decision::NotMet, "no", false)
        });
    assert_eq!(sim.run(), Status::Paused(PauseReason::TokenLimit));
    assert_eq!((sim.goal.turns(), sim.world.verdicts, sim.goal.usage().tokens()), (2, 1, Some(110)));
}

#[test]
fn figures_that_the_agent_does_not_report_stay_unknown() {
    let mut sim = Sim::new(judged(Spec::new("x")), busy).judge(|world| {
        world.spends.push(tokens(50));
        rules(Decision::Met, "ok", true)
    });
    sim.run();
    assert_eq!((sim.goal.usage(), sim.goal.judge_usage()), (Usage::default(), tokens(50)));
}

#[test]
fn the_time_limit_stops_a_running_turn() {
    let mut sim = Sim::new(limited(Spec::new("x"), |limits| limits.time = Some(minutes(5))), busy);
    sim.run_to(Phase::Turn);
    sim.world.now = sim.deadline.unwrap();
    sim.send(Event::Tick);
    assert!(sim.stop_asked);
    assert_eq!((sim.run(), sim.goal.active_time()), (Status::Paused(PauseReason::TimeLimit), minutes(5)));
}

#[test]
fn a_wait_that_would_outlast_the_time_limit_stops_the_goal_at_once() {
    let spec = limited(Spec::new("x"), |limits| limits.time = Some(minutes(30)));
    let mut sim = Sim::new(spec, |_| says(r#"<goal-wait for="20m" />"#));
    assert_eq!((sim.run(), sim.goal.active_time()), (Status::Paused(PauseReason::TimeLimit), minutes(20)));
}

#[test]
fn a_goal_is_no_bigger_after_1000_turns_than_after_200() {
    let mut sim = Sim::new(limited(gated(), |limits| limits.turns = Some(1000)), busy);
    sim.run_until(|sim| sim.world.turns == 200);
    let early = serde_json::to_string(&sim.goal).unwrap().len();
    sim.run_until(|sim| sim.world.turns == 1000);
    assert!(serde_json::to_string(&sim.goal).unwrap().len() < early + 100);
}

#[test]
fn a_bad_spec_is_refused() {
    let blank_gate =
        Spec { checks: Checks { gates: vec![" ".into()], ..Checks::default() }, ..Spec::new("x") };
    assert_eq!(blank_gate.validate(), Err(SpecError::Blank("a gate")));
    assert_eq!(Spec::new(" \u{feff}\n").validate(), Err(SpecError::EmptyObjective));
    assert_eq!(Spec::new("x".repeat(65_536)).validate(), Ok(()));
    assert_eq!(Spec::new("x".repeat(65_537)).validate(), Err(SpecError::ObjectiveTooLong));
    assert!(limited(gated(), |limits| limits.cost_usd = Some(f64::NAN)).validate().is_err());
}
