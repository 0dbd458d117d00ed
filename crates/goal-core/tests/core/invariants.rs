//! What holds whatever the agent, the judge, people and crashes do.

use std::time::Duration;

use goal_core::*;
use proptest::prelude::*;
use proptest::sample::select;

use crate::sim::*;
use crate::wakes::every;

#[derive(Debug, Clone)]
enum Move {
    Step,
    Answer(Outcome),
    Command(Origin, Command),
    Reword,
    Spend,
    Pass(u64),
    Write(&'static str, u8),
    Interrupt,
    Crash,
    /// A `met` for an attempt that is over.
    LateVerdict,
}

fn moves() -> impl Strategy<Value = Vec<Move>> {
    let outcomes = vec![
        says(DONE),
        says("<goal-blocked>x</goal-blocked>"),
        says(r#"<goal-wait for="2m" />"#),
        says(r#"<goal-wait for="gates" />"#),
        says(r#"<goal-wait pid="7" />"#),
        Outcome::Turn(TurnReport::default()),
        Outcome::Gates(Vec::new()),
        Outcome::Stopped,
        rules(Decision::Met, "", true),
        rules(Decision::Wait, "", false),
        fails(FailureClass::Outage),
        fails(FailureClass::Limit { resets_at: None }),
        fails(FailureClass::LostConversation),
        fails(FailureClass::Other),
    ];
    let commands =
        vec![Command::Pause, Command::Resume, Command::Resume, Command::Wake, Command::Wait(Wait::Gates)];
    let origin = || select(vec![Origin::Owner, Origin::Remote, Origin::Agent]);
    let one = prop_oneof![
        120 => Just(Move::Step),
        16 => select(outcomes).prop_map(Move::Answer),
        12 => (origin(), select(commands)).prop_map(|(origin, command)| Move::Command(origin, command)),
        1 => (origin(), select(vec![Command::Cancel, Command::Complete])).prop_map(|(o, c)| Move::Command(o, c)),
        8 => (select(vec!["fixed", "code", "tests/sum"]), 0..3u8).prop_map(|(path, n)| Move::Write(path, n)),
        4 => (0..600u64).prop_map(Move::Pass),
        16 => select(vec![Move::Reword, Move::Spend, Move::Interrupt, Move::Crash, Move::LateVerdict]),
    ];
    prop::collection::vec(one, 0..120)
}

fn specs() -> impl Strategy<Value = Spec> {
    any::<[bool; 6]>().prop_map(|[gate, judge, protect, hook, scheduled, accept_claim]| {
        let mut spec = if scheduled { every("5m") } else { Spec::new("x") };
        spec.checks = Checks {
            gates: Vec::from_iter(gate.then(|| "make test".into())),
            protect: Vec::from_iter(protect.then(|| "tests/".into())),
            judge: judge.then(JudgeSetup::default),
            stop_hook: (hook && !scheduled).then(|| "lint".into()),
            accept_claim,
            ..Checks::default()
        };
        spec.limits.turns = Some(3);
        (spec.limits.tokens, spec.limits.time) = (Some(100), Some(minutes(30)));
        spec
    })
}

proptest! {
    #![proptest_config(crate::seeded(600))]

    #[test]
    fn the_machine_keeps_its_promises(spec in specs(), moves in moves()) {
        let continuous = spec.pace == Pace::Continuous;
        let mut sim = Sim::new(spec, |world| if world.turns % 2 == 0 { says(DONE) } else { busy(world) })
            .judge(|world| rules(if world.verdicts % 2 == 0 { Decision::Met } else { Decision::NotMet }, "r", true));
        sim.hook = Box::new(|_| (0, String::new()));
        let (mut turns_before, mut spent, mut since) = (0, 0, sim.world.now);
        let mut last_attempt = None;

        for next in moves {
            let (before, prompts, entries) = (sim.goal.status(), sim.prompts.len(), sim.history.len());
            let (pending, turns) = (sim.pending.as_ref().map(|(attempt, _)| *attempt), sim.goal.turns());
            match next.clone() {
                Move::Step => drop(sim.step()),
                Move::Answer(outcome) if pending.is_some() => sim.answer(outcome),
                Move::Answer(_) => {}
                Move::Command(origin, command) => drop(sim.command(origin, command)),
                Move::Reword => drop(sim.edit(Origin::Owner, |spec| spec.objective.push('!'))),
                Move::Spend => {
                    spent += 60;
                    sim.send(Event::AgentSpent(Usage { input_tokens: Some(60), ..Usage::default() }));
                }
                Move::Pass(seconds) => sim.world.now = time::after(sim.world.now, Duration::from_secs(seconds)),
                Move::Write(path, content) => sim.world.write(path, content),
                Move::Interrupt => sim.send(Event::Interrupt),
                Move::Crash => sim.crash_and_restart(),
                Move::LateVerdict => {
                    if let Some(attempt) = last_attempt {
                        sim.send(Event::Done(attempt, rules(Decision::Met, "late", true)));
                    }
                }
            }
            if pending != sim.pending.as_ref().map(|(attempt, _)| *attempt) {
                last_attempt = pending.or(last_attempt);
            }
            let by_person = |entry: &Entry| matches!(entry.what, Happening::Resumed { origin } if origin != Origin::Agent);
            if sim.history[entries..].iter().any(by_person) {
                (turns_before, spent, since) = (turns, 0, sim.world.now);
            }

            let status = sim.goal.status();
            prop_assert!(!before.is_terminal() || status == before, "left {before}");
            if sim.prompts.len() > prompts {
                prop_assert_eq!(status, Status::Active);
                prop_assert!(sim.goal.turns().saturating_sub(turns_before) <= 3);
                prop_assert!(!continuous || spent < 100);
                prop_assert!(time::between(since, sim.world.now) < minutes(30));
            }
            if status.proof().is_some() && !before.is_terminal() {
                prop_assert!(!matches!(next, Move::LateVerdict));
                prop_assert!(sim.goal.gates().iter().all(GateResult::passed));
                prop_assert_eq!(sim.goal.gates().len(), sim.goal.spec().checks.gates.len());
            }
            let goes_on = sim.pending.is_some() || sim.deadline.is_some();
            prop_assert!(goes_on || sim.goal.is_settled(), "hangs as {status}");
        }
    }
}
