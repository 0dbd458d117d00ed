use goal_core::*;

use crate::sim::*;

fn notifying(mut spec: Spec) -> Spec {
    spec.notify = Some("tell".into());
    spec
}

fn fails_first(times: u32, class: FailureClass) -> impl FnMut(&mut World) -> Outcome {
    move |world| if world.turns <= times { fails(class) } else { says(DONE) }
}

#[test]
fn a_usage_limit_parks_until_its_reset_across_a_restart_and_costs_nothing() {
    let resets_at = Some(at("2027-01-05T03:00:00Z"));
    let mut sim = Sim::new(Spec::new("x"), fails_first(1, FailureClass::Limit { resets_at }));
    sim.run_for(minutes(60));
    assert_eq!((sim.goal.next_wake_at(), sim.goal.turns(), sim.goal.failures()), (resets_at, 0, 0));
    sim.crash_and_restart();
    assert_eq!((sim.resume(), sim.goal.turns()), (met(Proof::Claim), 1));
    assert_eq!(sim.turn_times(), [0, 3 * 3600]);
}

#[test]
fn a_limit_with_no_usable_reset_backs_off() {
    for resets_at in [None, Some(at("2020-01-01T00:00:00Z"))] {
        let mut sim = Sim::new(Spec::new("x"), fails_first(4, FailureClass::Limit { resets_at }));
        sim.run();
        assert_eq!(sim.turn_times(), [0, 2, 6, 14, 30]);
    }
}

#[test]
fn an_outage_backs_off_tells_once_and_pauses_after_half_an_hour() {
    let mut sim = Sim::new(notifying(Spec::new("x")), |_| fails(FailureClass::Outage));
    assert_eq!((sim.run(), sim.goal.turns()), (Status::Paused(PauseReason::AgentFailed), 0));
    assert!(matches!(sim.turn_times()[..], [0, 1, 3, 7, .., 1800..=1920]));
    assert_eq!(Vec::from_iter(sim.alerts.iter().map(|a| a.event)), [AlertKind::Failing, AlertKind::Finished]);
}

#[test]
fn sleep_does_not_use_up_the_half_hour() {
    let mut sim = Sim::new(Spec::new("x"), fails_first(3, FailureClass::Outage));
    sim.run_to(Phase::Waiting);
    sim.world.now = at("2027-01-05T08:00:00Z");
    assert_eq!(sim.run(), met(Proof::Claim));
}

#[test]
fn turns_that_spend_and_then_meet_an_outage_count() {
    let mut sim = Sim::new(Spec::new("x"), |world| {
        world.spends.push(Usage { input_tokens: Some(9), ..Usage::default() });
        fails(FailureClass::Outage)
    });
    assert_eq!((sim.run(), sim.world.turns), (Status::Paused(PauseReason::TurnLimit), 20));
}

#[test]
fn a_signal_ends_a_back_off() {
    let mut sim = Sim::new(Spec::new("x"), |_| fails(FailureClass::Outage));
    sim.run_to(Phase::Waiting);
    sim.send(Event::Interrupt);
    assert_eq!((sim.run(), sim.world.turns), (Status::Paused(PauseReason::Interrupted), 1));
}

#[test]
fn a_bad_login_pauses_at_once() {
    let mut sim = Sim::new(Spec::new("x"), |_| fails(FailureClass::Auth));
    assert_eq!((sim.run(), sim.world.turns), (Status::Paused(PauseReason::Auth), 1));
}

#[test]
fn other_failures_retry_after_one_and_two_seconds_and_never_reach_the_judge() {
    let mut sim = Sim::new(judged(Spec::new("x")), |_| fails(FailureClass::Other));
    assert_eq!(sim.run(), Status::Paused(PauseReason::AgentFailed));
    assert_eq!(sim.turn_times(), [0, 1, 3]);
    assert!(sim.goal.detail().contains("the provider's own words"));
    sim.resume();
    assert_eq!(sim.world.turns, 6, "a resume clears the count");
}

#[test]
fn a_success_resets_the_count() {
    let agent = |world: &mut World| {
        if world.turns.is_multiple_of(3) { busy(world) } else { fails(FailureClass::Other) }
    };
    assert_eq!(Sim::new(Spec::new("x"), agent).run(), Status::Paused(PauseReason::TurnLimit));
}

#[test]
fn a_lost_conversation_starts_afresh_with_recent_progress_and_a_second_is_a_failure() {
    let agent = |world: &mut World| {
        if world.turns == 1 { says("parser half done") } else { fails(FailureClass::LostConversation) }
    };
    let mut sim = Sim::new(Spec::new("x"), agent);
    sim.run_to(Phase::Turn);
    sim.send(Event::Conversation(Conversation { id: "c1".into(), ..Conversation::default() }));
    assert_eq!(sim.run(), Status::Paused(PauseReason::AgentFailed));
    let conversations = sim.works.iter().filter_map(|work| match work {
        Work::Turn { conversation, .. } => Some(conversation.is_some()),
        _ => None,
    });
    assert_eq!(conversations.collect::<Vec<_>>(), [false, true, false, false, false]);
    assert!(!sim.prompt(2).contains("parser half done") && sim.prompt(3).contains("parser half done"));
}

#[test]
fn a_timeout_is_a_failure_unless_the_workspace_changed() {
    let mut idle = Sim::new(gated(), |_| Outcome::Turn(TurnReport::default()));
    assert_eq!((idle.run(), idle.goal.turns()), (Status::Paused(PauseReason::AgentFailed), 3));
    let mut slow = Sim::new(gated(), |world| {
        busy(world);
        Outcome::Turn(TurnReport::default())
    });
    assert_eq!(slow.run(), Status::Paused(PauseReason::TurnLimit));
}

#[test]
fn a_judge_that_stumbles_is_asked_again_within_seconds_with_no_new_turn() {
    let mut sim = Sim::new(judged(Spec::new("x")), busy).judge(|world| match world.verdicts {
        1 => fails(FailureClass::Outage),
        2 => fails(FailureClass::Other),
        _ => rules(Decision::Met, "ok", true),
    });
    assert_eq!((sim.run(), sim.goal.turns()), (met(Proof::Judge), 1));
    assert_eq!(sim.world.now, at("2027-01-05T00:00:02Z"));
}

#[test]
fn a_judge_that_keeps_failing_pauses_with_the_real_error_and_a_resume_starts_by_judging() {
    let mut sim = Sim::new(judged(Spec::new("x")), busy).judge(|world| {
        if world.verdicts <= 3 { fails(FailureClass::Other) } else { rules(Decision::Met, "ok", true) }
    });
    assert_eq!((sim.run(), sim.world.verdicts), (Status::Paused(PauseReason::JudgeFailed), 3));
    assert!(sim.goal.detail().contains("the provider's own words"));
    assert_eq!((sim.resume(), sim.goal.turns()), (met(Proof::Judge), 1));
}

#[test]
fn the_judges_usage_limit_parks_the_goal_too() {
    let resets_at = at("2027-01-05T05:00:00Z");
    let mut sim = Sim::new(judged(Spec::new("x")), busy).judge(move |world| match world.now < resets_at {
        true => fails(FailureClass::Limit { resets_at: Some(resets_at) }),
        false => rules(Decision::Met, "ok", true),
    });
    sim.run_for(minutes(10));
    sim.crash_and_restart();
    assert_eq!((sim.run(), sim.goal.turns(), sim.world.verdicts), (met(Proof::Judge), 1, 2));
}
