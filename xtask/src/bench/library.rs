//! goal-core as an embedder calls it: a whole goal, and the parsers on short and long texts.

use std::hint::black_box;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use goal_core::chat::Line;
use goal_core::schedule::{Schedule, Tz};
use goal_core::{
    Effect, Event, GateResult, Goal, Inspection, Marker, Outcome, Spec, Timestamp, TurnReport, Verdict, Work,
};

use super::measure::median;
use super::report;

const NOW: Timestamp = Timestamp::UNIX_EPOCH;
const TURNS: u32 = 1000;
const BYTES: [usize; 2] = [100, 60_000];
const PROSE: &str =
    "Look at the 3 open `tickets`, then tell me what changed since Monday and why it matters.\n";

/// A name, and a call on a text that says whether it found what is there.
type Call = (&'static str, fn(&str) -> bool);

const CALLS: [Call; 5] = [
    ("a turn, stored as JSON", |text| play(text) == TURNS),
    ("a marker", |text| Marker::find(&format!("{text}\n\nGOAL_COMPLETE"), false) == Some(Marker::Complete)),
    ("a verdict", |text| Verdict::parse(&format!(r#"{text} {{"reason": "ok", "verdict": "met"}}"#)).is_ok()),
    ("a /loop line", |text| {
        matches!(Line::parse(&format!("/loop 5m {text}"), false, Tz::UTC, NOW), Ok(Line::SetLoop(_)))
    }),
    ("a schedule that trails its task", |text| {
        Schedule::split(&format!("{text} hourly"), Tz::UTC, NOW).is_ok()
    }),
];

pub fn run(rounds: usize) -> Result<()> {
    for (index, (name, call)) in CALLS.into_iter().enumerate() {
        for bytes in BYTES {
            let (text, mut times) =
                (PROSE.repeat(bytes.div_ceil(PROSE.len()))[..bytes].to_owned(), Vec::new());
            for _ in 0..rounds {
                let (start, mut calls) = (Instant::now(), 0);
                while start.elapsed() < Duration::from_millis(100) {
                    ensure!(call(black_box(&text)), "{name} was not found");
                    calls += if index == 0 { TURNS } else { 1 };
                }
                times.push(start.elapsed().as_secs_f64() / f64::from(calls));
            }
            report::figure(
                &format!("{name}, {bytes} bytes"),
                format!("{:.1} µs", median(&times, |time| *time) * 1e6),
            );
        }
    }
    Ok(())
}

/// Runs a goal whose objective and replies are this text to its turn limit, and says how many turns it took.
fn play(text: &str) -> u32 {
    let mut spec = Spec::new(text);
    (spec.checks.gates, spec.limits.turns) = (vec!["check".into()], Some(TURNS));
    let Ok(mut goal) = Goal::new("bench", spec, NOW) else { return 0 };
    let mut step = goal.handle(Event::Start, NOW);
    while let Some(Effect::Start(attempt, work)) = step.effects.pop() {
        let outcome = match work {
            Work::Turn { .. } => Outcome::Turn(TurnReport::replied(text)),
            Work::Gates { .. } => {
                Outcome::Gates(vec![GateResult::exited("check", 1, format!("{} fail", goal.turns()))])
            }
            _ => Outcome::Inspected(Inspection::default()),
        };
        step = goal.handle(Event::Done(attempt, outcome), NOW);
        black_box(serde_json::to_string(&goal).ok());
    }
    goal.turns()
}
