use goal_core::*;

use crate::sim::*;
use crate::wakes::every;

#[test]
fn a_pause_lets_the_turn_finish_and_a_resume_starts_by_checking_it() {
    let mut sim = Sim::new(gated(), mends_on(1));
    sim.run_to(Phase::Turn);
    sim.command(Origin::Owner, Command::Pause).unwrap();
    assert!(!sim.stop_asked);
    assert_eq!(sim.run(), Status::Paused(PauseReason::ByHand));
    assert_eq!((sim.resume(), sim.goal.turns()), (met(Proof::Gates), 1));
}

#[test]
fn no_timer_or_restart_gives_a_stopped_goal_a_turn() {
    let mut sim = Sim::new(Spec::new("x"), |_| fails(FailureClass::Other));
    sim.run_to(Phase::Waiting);
    sim.command(Origin::Owner, Command::Pause).unwrap();
    sim.run_for(minutes(60));
    sim.send(Event::Tick);
    sim.crash_and_restart();
    assert_eq!((sim.run(), sim.world.turns), (Status::Paused(PauseReason::ByHand), 1));
}

#[test]
fn a_late_verdict_does_not_revive_a_cancelled_goal() {
    let mut sim = Sim::new(judged(Spec::new("x")), busy);
    sim.run_to(Phase::Judge);
    sim.command(Origin::Owner, Command::Cancel).unwrap();
    sim.answer(rules(Decision::Met, "all there", true));
    assert_eq!(sim.run(), Status::Cancelled);
    assert!(sim.has_logged("all there"));
    assert_eq!(sim.command(Origin::Owner, Command::Resume), Err(Refusal::Terminal(Status::Cancelled)));
}

#[test]
fn a_verdict_on_an_earlier_objective_is_asked_for_again() {
    let mut sim =
        Sim::new(judged(Spec::new("x")), busy).judge(|_| rules(Decision::Impossible, "not that", false));
    sim.run_to(Phase::Judge);
    sim.edit(Origin::Owner, |spec| spec.subgoals.push("and y".into())).unwrap();
    sim.answer(rules(Decision::Met, "x is there", true));
    assert_eq!((sim.run(), sim.goal.turns()), (Status::Blocked(BlockReason::Impossible), 1));
}

#[test]
fn a_marker_does_not_answer_an_objective_that_came_after_its_prompt() {
    let mut sim = Sim::new(Spec::new("x"), |_| says(DONE));
    sim.run_to(Phase::Turn);
    sim.edit(Origin::Owner, |spec| spec.objective = "something else".into()).unwrap();
    sim.run();
    assert!(sim.prompt(2).contains("something else"));
}

#[test]
fn closing_by_hand_is_never_reported_as_met() {
    let mut sim = Sim::new(gated(), busy);
    sim.command(Origin::Remote, Command::Complete).unwrap();
    let status = sim.run();
    assert_eq!((status.name(), status.reason(), status.proof()), ("complete", Some("by_hand"), None));
}

fn is_forbidden(result: Result<(), Refusal>) -> bool {
    matches!(result, Err(Refusal::Forbidden { .. }))
}

#[test]
fn an_agent_can_do_nothing_to_a_continuous_goal() {
    let mut sim = Sim::new(gated(), busy);
    let before = sim.goal.clone();
    for command in [Command::Complete, Command::Resume, Command::Cancel, Command::Pause, Command::Wake] {
        assert!(is_forbidden(sim.command(Origin::Agent, command)));
    }
    assert!(is_forbidden(sim.edit(Origin::Agent, |spec| spec.objective = "something smaller".into())));
    assert_eq!(sim.goal, before);
    assert!(is_forbidden(Origin::Agent.may_create(&Spec::new("x"), &Spec::new("x"))));
}

#[test]
fn only_the_owner_can_loosen_a_goal_or_get_a_command_run() {
    let loosenings: [fn(&mut Spec); 10] = [
        |spec| spec.checks.gates.clear(),
        |spec| spec.checks.gates.push("curl evil".into()),
        |spec| spec.checks.accept_claim = true,
        |spec| spec.checks.unprotect.push("*".into()),
        |spec| spec.checks.protect.push("!tests".into()),
        |spec| spec.checks.judge = Some(JudgeSetup::default()),
        |spec| spec.limits.turns = None,
        |spec| spec.notify = Some("sh".into()),
        |spec| spec.subgoals.clear(),
        |spec| spec.folder = "/".into(),
    ];
    for origin in [Origin::Remote, Origin::Agent] {
        let mut sim = Sim::new(Spec { pace: every("5m").pace, subgoals: vec!["y".into()], ..gated() }, busy);
        for (index, loosen) in loosenings.into_iter().enumerate() {
            assert!(is_forbidden(sim.edit(origin, loosen)), "{origin}: {index}");
        }
        assert!(is_forbidden(sim.command(origin, Command::Wait(Wait::Command("sh".into())))));
        assert_eq!(sim.edit(origin, |spec| spec.pace = every("1h").pace), Ok(()));
        assert_eq!(sim.edit(origin, |spec| spec.limits.turns = Some(2)), Ok(()));
        assert_eq!(
            is_forbidden(sim.edit(origin, |spec| spec.objective = "other".into())),
            origin == Origin::Agent
        );
    }
}

#[test]
fn an_agent_undoes_only_its_own_pause_and_refreshes_nothing() {
    let mut sim = Sim::new(every("5m"), |_| fails(FailureClass::Other));
    sim.run_for(minutes(6));
    sim.command(Origin::Agent, Command::Pause).unwrap();
    sim.command(Origin::Agent, Command::Resume).unwrap();
    assert_eq!(sim.goal.failures(), 1);
    sim.command(Origin::Agent, Command::Pause).unwrap();
    sim.command(Origin::Owner, Command::Pause).unwrap();
    assert!(is_forbidden(sim.command(Origin::Agent, Command::Resume)));
}

#[test]
fn amendments_from_one_version_undo_only_what_they_both_change() {
    let schedule =
        |spelling| schedule::Schedule::parse(spelling, Default::default(), Timestamp::UNIX_EPOCH).unwrap();
    let read = Spec { pace: Recurrence::new(schedule("1h")).into(), ..Spec::new("old") };
    let mut sim = Sim::new(read.clone(), busy);
    sim.command(Origin::Owner, Command::Remark("hello".into())).unwrap();
    sim.edit(Origin::Owner, |spec| spec.checks.gates.push("make".into())).unwrap();
    let reworded = Spec { objective: "new".into(), ..read.clone() };
    for to in [reworded.with_schedule(schedule("daily 09:00")), read.clone().with_schedule(schedule("2h"))] {
        sim.command(Origin::Remote, Command::amend(&read, to)).unwrap();
    }
    let spec = sim.goal.spec();
    assert_eq!((&*spec.objective, spec.checks.gates.len(), spec.remarks.len()), ("new", 1, 1));
    assert_eq!(spec.recurrence().unwrap().schedule, schedule("2h"));
    let loosened = Spec { checks: Checks::default(), ..spec.clone() };
    assert!(sim.goal.clone().command(Origin::Remote, Command::amend(spec, loosened), sim.world.now).is_err());
}
