//! Goals and loops that share a conversation with a person.

use goal_core::chat::{LoopOrder, Speaker};
use goal_core::*;

use crate::sim::*;

fn in_chat(spec: Spec, agent: impl FnMut(&mut World) -> Outcome + 'static) -> Sim {
    let mut sim = Sim::unstarted(spec, agent);
    sim.goal.set_keeper(Keeper::Chat, Origin::Owner);
    sim
}

/// Gives the goal one turn, and plays its checks.
fn turn(sim: &mut Sim, message: Option<&str>) {
    let turns = sim.prompts.len();
    while sim.prompts.len() == turns && sim.goal.status() == Status::Active {
        sim.send(Event::Floor(message.map(Into::into)));
        sim.run_until(|sim| sim.pending.is_none());
    }
}

fn self_paced(prompt: &str) -> Spec {
    let order = LoopOrder { prompt: prompt.into(), interval: None, times: None, until: None };
    Spec { pace: order.recurrence().into(), ..Spec::new(prompt) }
}

#[test]
fn a_persons_message_is_a_checked_turn_that_costs_the_budget_nothing() {
    let mut spec = gated();
    spec.limits.turns = Some(2);
    let mut sim = in_chat(spec, mends_on(4));
    turn(&mut sim, None);
    assert_eq!((sim.prompts.len(), sim.deadline), (1, None));
    ["why?", "try harder", "again"].into_iter().for_each(|message| turn(&mut sim, Some(message)));
    assert_eq!((sim.prompt(2), sim.goal.status()), ("why?", met(Proof::Gates)));
}

#[test]
fn a_marker_in_answer_to_a_message_does_not_complete_a_wording_that_the_agent_never_saw() {
    let mut sim = in_chat(Spec::new("greet"), |world| says(if world.turns == 1 { "hello" } else { DONE }));
    turn(&mut sim, None);
    sim.edit(Origin::Owner, |spec| spec.subgoals.push("in French".into())).unwrap();
    turn(&mut sim, Some("done?"));
    assert_eq!(sim.goal.status(), Status::Active);
    turn(&mut sim, None);
    assert_eq!(sim.goal.status(), met(Proof::Claim));
}

#[test]
fn a_verdict_from_before_a_remark_is_asked_for_again() {
    let mut sim = Sim::new(judged(gated()), mends_on(1)).judge(|_| rules(Decision::NotMet, "no docs", false));
    sim.run_to(Phase::Judge);
    sim.command(Origin::Owner, Command::Remark("write docs too".into())).unwrap();
    sim.answer(rules(Decision::Met, "fine", true));
    assert_eq!((sim.goal.status(), sim.goal.phase()), (Status::Active, Phase::Judge));
    assert!(prompt::judge(sim.goal.spec(), "", "").contains("write docs too"));
}

#[test]
fn a_goal_that_is_set_during_a_turn_is_checked_before_it_takes_one() {
    let mut sim = in_chat(judged(Spec::new("tidy")), busy).judge(|_| rules(Decision::Met, "fine", true));
    sim.send(Event::SetDuringTurn);
    sim.run_until(|sim| sim.pending.is_none());
    sim.send(Event::Overheard("tidied".into()));
    assert_eq!((sim.run(), sim.goal.turns()), (met(Proof::Judge), 0));

    let mut sim = in_chat(Spec::new("tidy"), busy);
    sim.send(Event::Overheard(DONE.into()));
    sim.run_until(|_| false);
    assert_eq!(sim.goal.status(), Status::Active);
}

#[test]
fn clearing_lets_the_turn_finish_and_interrupting_does_not() {
    for (command, stops, status) in [
        (Command::Clear, false, Status::Cancelled),
        (Command::Interrupt, true, Status::Paused(PauseReason::Interrupted)),
    ] {
        let mut sim = Sim::new(gated(), mends_on(1));
        sim.run_to(Phase::Turn);
        sim.command(Origin::Owner, command).unwrap();
        assert_eq!((sim.stop_asked, sim.run()), (stops, status));
    }
}

#[test]
fn a_self_paced_loop_slows_down_while_nothing_changes() {
    let reply = |world: &mut World| {
        says(format!("{} at 10:{:02}", if world.turns < 7 { "queued" } else { "running" }, world.turns))
    };
    let mut sim = in_chat(self_paced("watch"), reply);
    sim.send(Event::Start);
    sim.run_until(|sim| sim.prompts.len() == 9);
    assert_eq!(sim.turn_times(), [0, 1, 3, 7, 15, 30, 45, 46, 48].map(|minute| minute * 60));
}

#[test]
fn a_loops_slash_command_is_the_whole_prompt_and_keeps_its_writers_origin() {
    let mut sim = in_chat(self_paced("/recap"), busy);
    sim.send(Event::Start);
    assert_eq!((sim.prompt(1), sim.goal.author()), ("/recap", Some(Origin::Owner)));
    sim.edit(Origin::Remote, |spec| spec.objective = "/goal gate add x".into()).unwrap();
    assert_eq!(sim.goal.author(), Some(Origin::Remote));
}

#[test]
fn the_person_goes_first_then_the_goal_then_the_loop() {
    let mut sim = in_chat(Spec::new("work"), busy);
    let (now, earlier) = (sim.world.now, at("2027-01-04T00:00:00Z"));
    let mut the_loop = Goal::new("loop", self_paced("watch"), earlier).unwrap();
    the_loop.set_keeper(Keeper::Chat, Origin::Owner);
    let next = |goal: &Goal, at: Option<Timestamp>| {
        format!(
            "{:?}",
            Speaker::next(&[the_loop.clone(), goal.clone()], at.map(|at| (at, Origin::Owner)), now)
        )
    };
    let goal_speaks = r#"Some(Goal("0123456789"))"#;
    assert_eq!(next(&sim.goal, Some(now)), goal_speaks);
    assert_eq!(next(&sim.goal, Some(earlier)), "Some(Person(None))");
    turn(&mut sim, None);
    assert_eq!(next(&sim.goal, Some(now)), r#"Some(Person(Some("0123456789")))"#);
    assert_eq!(next(&sim.goal, None), goal_speaks);
    assert_eq!(
        Speaker::next(&[sim.goal.clone()], Some((now, Origin::Remote)), now),
        Some(Speaker::Person(None))
    );
    sim.command(Origin::Owner, Command::Wait(Wait::For(minutes(5)))).unwrap();
    assert_eq!(next(&sim.goal, None), r#"Some(Goal("loop"))"#);
}

#[test]
fn another_turns_edit_of_a_protected_file_does_not_pass_for_the_persons() {
    for (editor, status) in [
        ("before", met(Proof::Gates)),
        ("turn", Status::Blocked(BlockReason::ProtectedChanged)),
        ("after", met(Proof::Gates)),
    ] {
        let mut spec = gated();
        spec.checks.protect.push("tests/".into());
        let mut sim = in_chat(spec, mends_on(2));
        turn(&mut sim, None);
        sim.command(Origin::Owner, Command::Pause).unwrap();
        sim.run();
        for (moment, event) in
            [("before", Event::OtherTurnBegins), ("turn", Event::OtherTurnEnded), ("after", Event::Tick)]
        {
            if moment == editor {
                sim.world.write("tests/sum", "pass");
            }
            sim.send(event);
            sim.run();
        }
        sim.command(Origin::Owner, Command::Resume).unwrap();
        sim.run_until(|sim| sim.pending.is_none());
        turn(&mut sim, None);
        assert_eq!(sim.goal.status(), status, "{editor}");
    }
}

#[test]
fn what_a_turn_does_to_a_gate_after_the_goal_is_set_is_seen() {
    let mut spec = judged(gated());
    spec.checks.protect.push("tests/".into());
    let mut sim = in_chat(spec, busy).gate(|_| (0, "3 passed".into()));
    sim.send(Event::SetDuringTurn);
    sim.run_until(|sim| sim.pending.is_none());
    assert_eq!(sim.works.len(), 1);
    sim.world.write("tests/sum", "pass");
    sim.send(Event::Overheard("fixed".into()));
    sim.run_until(|sim| sim.pending.is_none());
    turn(&mut sim, None);
    assert_eq!(sim.goal.status(), Status::Blocked(BlockReason::ProtectedChanged));
}

#[test]
fn a_loop_that_is_always_due_is_not_waited_for_after_its_first_turn() {
    let mut sim = in_chat(self_paced("watch"), busy);
    assert!(!Speaker::are_at_rest(&[sim.goal.clone()], sim.world.now));
    sim.send(Event::Start);
    sim.step();
    assert!(Speaker::are_at_rest(&[sim.goal.clone()], time::after(sim.world.now, minutes(5))));
}

#[test]
fn a_loop_neither_replaces_nor_resumes_an_unfinished_goal() {
    let mut sim = Sim::new(gated(), busy);
    let may = |line, goal: &Goal| {
        chat::Line::parse(line, false, Default::default(), goal.created_at())
            .unwrap()
            .may_run_unattended(Some(goal))
            .is_ok()
    };
    let lines = ["/goal again", "/goal resume", "/schedule resume 1a", "/goal status"];
    sim.run();
    assert_eq!(lines.map(|line| may(line, &sim.goal)), [false, false, false, true]);
    sim.command(Origin::Owner, Command::Cancel).unwrap();
    assert!(may(lines[0], &sim.goal));
}

#[test]
fn a_loop_is_charged_once_for_each_goal_and_passes_on_what_is_left() {
    let (now, mut spec) = (Timestamp::UNIX_EPOCH, crate::sim::gated());
    spec.pace = Recurrence::new(schedule::Schedule::Interval { interval_ms: 60_000 }).into();
    spec.limits.tokens = Some(100);
    let mut the_loop = Goal::new("loop", spec, now).unwrap();
    for (goal, total) in [("first", 10), ("first", 30), ("first", 30), ("second", 5)] {
        let total = Usage { input_tokens: Some(total), ..Usage::default() };
        the_loop.command(Origin::Owner, Command::Charge(goal.into(), total), now).unwrap();
    }
    let next = Spec::new("x").set_by(&the_loop, now);
    assert_eq!((next.limits.tokens, &next.checks.gates), (Some(65), &the_loop.spec().checks.gates));
}
