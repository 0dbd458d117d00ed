//! When a scheduled goal wakes.

mod doubts;
mod parse;
mod slash;

use std::fmt;
use std::time::Duration;

use chrono::{Datelike, NaiveDateTime, NaiveTime, TimeDelta, TimeZone, Timelike, Weekday};
pub use chrono_tz::Tz;
use serde::{Deserialize, Serialize};

pub use self::parse::{ScheduleError, parse_time, parse_zone};
use crate::time::{Timestamp, between, format_duration};

/// The shortest interval.
pub const MIN_INTERVAL: Duration = Duration::from_secs(60);

/// The slots of a scheduled goal. Make one with [`Schedule::parse`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Schedule {
    /// Every so often, on a grid that never drifts.
    Interval {
        /// Milliseconds from one slot to the next.
        interval_ms: u64,
    },
    /// Every day at one time on the wall clock.
    TimeOfDay {
        /// The local time.
        time: NaiveTime,
        /// Whose wall clock.
        timezone: Tz,
    },
    /// On some days of the week at one time on the wall clock.
    Weekday {
        /// The days.
        days: Vec<Weekday>,
        /// The local time.
        time: NaiveTime,
        /// Whose wall clock.
        timezone: Tz,
    },
    /// When a five-field cron expression matches the wall clock.
    Cron {
        /// The expression.
        expression: String,
        /// Whose wall clock.
        timezone: Tz,
    },
    /// Once.
    Once {
        /// When.
        at: Timestamp,
    },
}

impl Schedule {
    /// The first slot strictly after `after`. An interval's grid goes through `anchor`.
    ///
    /// A time that the clocks skip fires when the gap ends, and a repeated one fires the first time.
    pub fn next_wake(&self, anchor: Timestamp, after: Timestamp) -> Option<Timestamp> {
        let (days, time, zone) = match self {
            Schedule::Interval { interval_ms } => {
                let interval = i64::try_from(*interval_ms).ok()?.max(MIN_INTERVAL.as_millis() as i64);
                if after < anchor {
                    return Some(anchor);
                }
                let passed = i64::try_from(between(anchor, after).as_millis()).ok()? / interval;
                return anchor
                    .checked_add_signed(TimeDelta::try_milliseconds((passed + 1).checked_mul(interval)?)?);
            }
            Schedule::Once { at } => return Some(*at).filter(|at| *at > after),
            Schedule::Cron { expression, timezone } => {
                return cron_slots(expression, *timezone, after)?.next();
            }
            Schedule::TimeOfDay { time, timezone } => (None, time, timezone),
            Schedule::Weekday { days, time, timezone } => (Some(days), time, timezone),
        };
        // Start early, since no zone is a whole day from UTC and a skipped time fires late.
        let first = after.date_naive().checked_sub_days(chrono::Days::new(2))?;
        first
            .iter_days()
            .take(12)
            .filter(|date| days.is_none_or(|days| days.contains(&date.weekday())))
            .filter_map(|date| first_instant_from(date.and_time(*time), *zone))
            .find(|slot| *slot > after)
    }

    /// How many slots lie after `start` and up to `end`, and the last of them, or else `start`.
    pub(crate) fn slots_between(
        &self,
        anchor: Timestamp,
        start: Timestamp,
        end: Timestamp,
    ) -> (u64, Timestamp) {
        let first = self.next_wake(anchor, start).filter(|first| *first <= end);
        let slots: Box<dyn Iterator<Item = Timestamp>> = match (self, first) {
            (_, None) => return (0, start),
            (Schedule::Interval { interval_ms }, Some(first)) => {
                let interval = (*interval_ms).max(MIN_INTERVAL.as_millis() as u64);
                let more = between(first, end).as_millis() as u64 / interval;
                return (more + 1, crate::time::after(first, Duration::from_millis(more * interval)));
            }
            (Schedule::Cron { expression, timezone }, _) => {
                Box::new(cron_slots(expression, *timezone, start).into_iter().flatten())
            }
            _ => Box::new(std::iter::successors(first, |slot| self.next_wake(anchor, *slot))),
        };
        // A year of minutes is as far as a count is worth taking.
        slots
            .take_while(|slot| *slot <= end)
            .take(550_000)
            .fold((0, start), |(count, _), slot| (count + 1, slot))
    }

    /// Whose wall clock it goes by, if any.
    pub fn timezone(&self) -> Option<Tz> {
        match self {
            Schedule::Interval { .. } | Schedule::Once { .. } => None,
            Schedule::TimeOfDay { timezone, .. }
            | Schedule::Weekday { timezone, .. }
            | Schedule::Cron { timezone, .. } => Some(*timezone),
        }
    }
}

fn cron(expression: &str) -> Result<croner::Cron, croner::errors::CronError> {
    use croner::parser::{CronParser, Seconds, Year};
    CronParser::builder()
        .seconds(Seconds::Disallowed)
        .year(Year::Disallowed)
        .sloppy_ranges(true)
        .build()
        .parse(expression)
}

/// Matches on the bare wall clock, so that clock changes are treated as for every other schedule.
fn cron_slots(
    expression: &str,
    zone: Tz,
    mut after: Timestamp,
) -> Option<impl Iterator<Item = Timestamp> + use<>> {
    let start = after.with_timezone(&zone).naive_local().with_nanosecond(0)?;
    let slots =
        cron(expression).ok()?.iter_after(start).filter_map(move |local| first_instant_from(local, zone));
    Some(slots.filter(move |slot| *slot > after && std::mem::replace(&mut after, *slot) != *slot))
}

fn first_instant_from(local: NaiveDateTime, zone: Tz) -> Option<Timestamp> {
    let instant = zone.from_local_datetime(&local).earliest();
    Some(instant.or_else(|| chrono_tz::GapInfo::new(&local, &zone)?.end)?.to_utc())
}

/// Writes a spelling that [`Schedule::parse`] reads, without the zone.
impl fmt::Display for Schedule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Schedule::Interval { interval_ms } => {
                write!(f, "every {}", format_duration(Duration::from_millis(*interval_ms)))
            }
            Schedule::Cron { expression, .. } => write!(f, "cron {expression}"),
            Schedule::Once { at } => write!(f, "at {}", crate::time::format_time(*at)),
            Schedule::TimeOfDay { time, .. } => write!(f, "daily {}", time.format("%H:%M")),
            Schedule::Weekday { days, time, .. } => {
                let days: Vec<_> = days.iter().map(|day| day.to_string().to_lowercase()).collect();
                write!(f, "{} {}", days.join(","), time.format("%H:%M"))
            }
        }
    }
}
