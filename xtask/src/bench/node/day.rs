//! Model turns in a day of checks, from the real state machine on a clock that jumps to each deadline.

use std::time::Duration;

use anyhow::{Result, bail, ensure};
use goal_core::schedule::{Schedule, Tz};
use goal_core::{
    Effect, Event, GateResult, Goal, Inspection, Limits, Outcome, Recurrence, Spec, Timestamp, TurnReport,
    Work, time,
};

use super::TEXT;
use crate::bench::report;

/// The hours at which the watched thing changes.
const CHANGES: [i64; 3] = [7, 14, 21];

pub fn run(_rounds: usize) -> Result<()> {
    report::figure("turns in a day, unconditionally", turns(None)?);
    let turns = turns(Some("status"))?;
    ensure!(turns as usize > CHANGES.len(), "{turns} turns cannot have seen each change");
    report::at_most("turns in a day, with --when-changed", turns.into(), 4.0, "turns");
    Ok(())
}

fn turns(when_changed: Option<&str>) -> Result<u32> {
    let start: Timestamp = "2027-01-05T00:00:00Z".parse()?;
    let end = time::after(start, Duration::from_secs(24 * 3600));
    let every = Recurrence::new(Schedule::parse("5m", Tz::UTC, start)?);
    let pace = Recurrence { standing: true, when_changed: when_changed.map(Into::into), ..every };
    let spec =
        Spec { pace: pace.into(), limits: Limits { turns: None, ..Limits::default() }, ..Spec::new(TEXT) };
    let mut goal = Goal::new("day", spec, start)?;

    let (mut now, mut event, mut turns) = (start, Event::Start, 0);
    while now <= end {
        let step = goal.handle(event, now);
        let started = step.effects.into_iter().find_map(|effect| match effect {
            Effect::Start(attempt, work) => Some((attempt, work)),
            _ => None,
        });
        event = match (started, step.deadline) {
            (Some((attempt, work)), _) => {
                turns += u32::from(matches!(work, Work::Turn { .. }));
                let version = CHANGES.iter().filter(|hour| **hour <= (now - start).num_hours()).count();
                Event::Done(attempt, perform(work, version)?)
            }
            (None, Some(deadline)) => {
                now = now.max(deadline);
                Event::Tick
            }
            (None, None) => bail!("the goal stopped at {now}"),
        };
    }
    Ok(turns)
}

fn perform(work: Work, version: usize) -> Result<Outcome> {
    let seen = format!("version {version}");
    Ok(match work {
        Work::Turn { .. } => Outcome::Turn(TurnReport::replied(seen)),
        Work::Gates { commands, .. } => {
            Outcome::Gates(commands.iter().map(|command| GateResult::exited(command, 0, &seen)).collect())
        }
        Work::Inspect { .. } => Outcome::Inspected(Inspection::default()),
        other => bail!("a plain check asked for {other:?}"),
    })
}
