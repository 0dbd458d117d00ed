//! Drives a goal from a plain synchronous loop: `cargo run -p goal-core --example embed`.
//!
//! The agent is a scripted stand-in that claims success too early, and its workspace is one number.
#![allow(clippy::disallowed_types, clippy::disallowed_methods, reason = "the host has the clock")]

use std::error::Error;
use std::time::SystemTime;

use goal_core::{
    Effect, Event, Failure, GateResult, Goal, Inspection, Outcome, Proof, Spec, Timestamp, TurnReport, Work,
    Workspace, time,
};

fn main() -> Result<(), Box<dyn Error>> {
    let mut spec = Spec::new("make the answer 42");
    spec.checks.gates.push("answer == 42".into());
    let mut goal = Goal::new("example", spec, now())?;
    let mut answer = 0;

    let mut event = Event::Start;
    while !goal.is_settled() {
        let step = goal.handle(event, now());
        // A host that must survive restarts stores `goal` and `step.entries` here.
        for entry in &step.entries {
            println!("{:>8}  {}", entry.what.label(), entry.what);
        }
        event = Event::Tick;
        for effect in step.effects {
            if let Effect::Start(attempt, work) = effect {
                event = Event::Done(attempt, perform(work, &mut answer));
            }
        }
        if let (Event::Tick, Some(deadline)) = (&event, step.deadline) {
            std::thread::sleep(time::between(now(), deadline));
        }
    }
    assert_eq!(goal.status().proof(), Some(Proof::Gates));
    Ok(())
}

fn perform(work: Work, answer: &mut u64) -> Outcome {
    match work {
        Work::Turn { number, .. } => {
            let (new_answer, reply) = match number {
                1 => (41, "All done. <goal-complete />"),
                2 => (41, r#"I need a moment. <goal-wait for="1s" />"#),
                _ => (42, "Now it is right. <goal-complete />"),
            };
            *answer = new_answer;
            Outcome::Turn(TurnReport::replied(reply))
        }
        Work::Gates { commands, .. } => {
            let run = |gate| GateResult::exited(gate, i32::from(*answer != 42), format!("it is {answer}"));
            Outcome::Gates(commands.into_iter().map(run).collect())
        }
        Work::Inspect { .. } => {
            let workspace = Workspace { state: *answer, ..Workspace::default() };
            Outcome::Inspected(Inspection { workspace: Some(workspace), ..Inspection::default() })
        }
        _ => Outcome::Failed(Failure::other("this host has no judge, hook or processes")),
    }
}

fn now() -> Timestamp {
    SystemTime::now().into()
}

#[test]
fn it_proves_its_goal() -> Result<(), Box<dyn std::error::Error>> {
    main()
}
