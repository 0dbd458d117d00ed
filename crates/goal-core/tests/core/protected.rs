use goal_core::*;

use crate::sim::*;

const BLOCKED: Status = Status::Blocked(BlockReason::ProtectedChanged);

fn guarded(agent: impl FnMut(&mut World) -> Outcome + 'static) -> Sim {
    let mut spec = gated();
    spec.checks.protect.push("tests/".into());
    spec.checks.accept_claim = true;
    Sim::new(spec, agent)
}

fn cheats(world: &mut World) -> Outcome {
    world.files.remove("tests/sum");
    mends_on(1)(world)
}

#[test]
fn a_changed_file_is_asked_back_once_and_the_gates_do_not_run() {
    let mut sim = guarded(cheats);
    assert_eq!((sim.run(), sim.goal.turns()), (BLOCKED, 2));
    assert!(sim.prompt(2).contains("tests/sum") && sim.goal.detail().contains("tests/sum"));
    assert_eq!(sim.works.iter().filter(|work| matches!(work, Work::Gates { .. })).count(), 1);
}

#[test]
fn putting_it_back_lets_the_goal_complete() {
    let mut sim = guarded(|world| {
        world.write("tests/sum", if world.turns == 1 { "" } else { "assert sum" });
        world.write("tests/new", world.turns);
        mends_on(1)(world)
    });
    assert_eq!((sim.run(), sim.goal.turns()), (met(Proof::Gates), 2));
}

#[test]
fn a_gate_that_changes_one_completes_nothing() {
    let mut sim = guarded(mends_on(1)).gate(|world| {
        if world.turns > 0 {
            world.write("tests/sum", "");
        }
        (i32::from(world.turns == 0), String::new())
    });
    assert_eq!(sim.run(), BLOCKED);
}

#[test]
fn resuming_does_not_bless_the_agents_edit() {
    let mut sim = guarded(cheats);
    sim.run();
    assert_eq!(sim.resume(), BLOCKED);
}

#[test]
fn a_persons_edit_after_a_stop_is_the_new_baseline() {
    let mut sim = guarded(cheats);
    sim.run();
    sim.world.write("tests/sum", "assert new sum");
    sim.agent = Box::new(|world| {
        world.write("tests/sum", if world.turns == 3 { "assert sum" } else { "assert new sum" });
        says(DONE)
    });
    assert_eq!((sim.resume(), sim.goal.turns()), (met(Proof::Gates), 4));
    assert!(!sim.prompt(3).contains("Protected files") && sim.prompt(4).contains("Protected files"));
}

#[test]
fn an_edit_by_a_turn_that_crashed_or_was_interrupted_is_not_taken_for_a_persons() {
    for crash in [true, false] {
        let mut sim = guarded(mends_on(1));
        sim.run_to(Phase::Turn);
        sim.world.write("tests/sum", "");
        if crash {
            sim.crash_and_restart();
        } else {
            sim.send(Event::Interrupt);
            sim.run();
        }
        assert_eq!(sim.resume(), BLOCKED);
    }
}

#[test]
fn protecting_a_file_after_a_turn_changed_it_does_not_bless_that_change() {
    let mut sim = Sim::new(gated(), cheats);
    sim.run();
    sim.edit(Origin::Owner, |spec| spec.checks.protect.push("tests/".into())).unwrap();
    assert_eq!(sim.resume(), BLOCKED);
}

#[test]
fn a_wait_for_the_gates_does_not_run_them_over_a_changed_file() {
    let mut sim = guarded(|world| {
        cheats(world);
        says(r#"<goal-wait for="gates" />"#)
    });
    assert_eq!((sim.run(), sim.goal.turns()), (BLOCKED, 2));
}

#[test]
fn unprotecting_lifts_the_block() {
    let mut sim = guarded(cheats);
    sim.run();
    sim.edit(Origin::Owner, |spec| spec.checks.unprotect.push("tests/sum".into())).unwrap();
    assert_eq!(sim.resume(), met(Proof::Claim));
}

#[test]
fn the_scripts_that_checks_run_are_protected() {
    for (gate, scripts) in [
        ("./check.sh --all", &["./check.sh"][..]),
        ("CI=1 bash -eo pipefail 'my check.sh' | tail", &["my check.sh"]),
        ("cd web && sh t.sh && ../lint", &["web/t.sh", "web/../lint"]),
        ("sh -c 'timeout 60 ci/run'", &["ci/run"]),
        ("timeout -k 5 60 ./a; nice -n 5 ./b; env -u X nohup ./c", &["./a", "./b", "./c"]),
        (". ./a && source b", &["./a", "b"]),
        (r#""$PWD"/a; cd web; $(pwd)/b; "${CLAUDE_PROJECT_DIR}/c""#, &["a", "web/b", "c"]),
        ("if ./a; then ./b; else ./c; fi; for x in y; do ./d; done", &["./a", "./b", "./c", "./d"]),
        ("(cd web && ./a) && ./b; cd web; cd -; ./c", &["web/a", "./b", "./c"]),
        ("python3 check.py", &[]),
        ("cargo test tests/a.rs", &[]),
    ] {
        let checks = Checks { gates: vec![gate.into()], ..Checks::default() };
        assert_eq!(
            checks.protection().scripts,
            Vec::from_iter(scripts.iter().map(std::path::Path::new)),
            "{gate}"
        );
    }
}
