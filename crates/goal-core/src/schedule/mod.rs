//! When a scheduled goal wakes.

mod parse;

use std::fmt;
use std::time::Duration;

use chrono::{Datelike, NaiveDateTime, NaiveTime, TimeDelta, TimeZone, Weekday};
pub use chrono_tz::Tz;
use serde::{Deserialize, Serialize};

pub use self::parse::ScheduleError;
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
}

impl Schedule {
    /// The first slot strictly after `after`. An interval's grid goes through `anchor`.
    ///
    /// A time that the clocks skip fires when the gap ends, and a repeated one fires the first time.
    pub fn next_wake(&self, anchor: Timestamp, after: Timestamp) -> Option<Timestamp> {
        let (days, time, zone) = match self {
            Schedule::Interval { interval_ms } => {
                let interval = i64::try_from(*interval_ms).ok()?.max(MIN_INTERVAL.as_millis() as i64);
                let passed = i64::try_from(between(anchor, after).as_millis()).ok()? / interval;
                return anchor
                    .checked_add_signed(TimeDelta::try_milliseconds((passed + 1).checked_mul(interval)?)?);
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
            Schedule::TimeOfDay { time, .. } => write!(f, "daily {}", time.format("%H:%M")),
            Schedule::Weekday { days, time, .. } => {
                let days: Vec<_> = days.iter().map(|day| day.to_string().to_lowercase()).collect();
                write!(f, "{} {}", days.join(","), time.format("%H:%M"))
            }
        }
    }
}
