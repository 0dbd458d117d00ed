//! Instants and durations as people type and read them.

use std::time::Duration;

use chrono::{DateTime, SecondsFormat, TimeDelta, Utc};

/// An instant on the wall clock. The core never reads a clock; the host passes one of these in.
pub type Timestamp = DateTime<Utc>;

const LONGEST: Duration = Duration::from_secs(100 * 365 * 86_400);

/// Why a text is no duration.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("`{0}` is not a duration; give a number above zero with a unit, such as 90s, 5m or 1h30m")]
pub struct DurationError(String);

/// Reads `90s`, `5 minutes`, `1h30m` or `1.5H`. Letter case does not matter, so `5M` is minutes.
pub fn parse_duration(text: &str) -> Result<Duration, DurationError> {
    humantime::parse_duration(&narrow(text.trim()).to_lowercase())
        .ok()
        .filter(|duration| (Duration::from_millis(1)..=LONGEST).contains(duration))
        .ok_or_else(|| DurationError(crate::text::one_line(text, 60)))
}

/// Turns the full-width digits, letters and signs of East Asian keyboards into ASCII.
pub(crate) fn narrow(text: &str) -> String {
    let narrow = |c| match c {
        '！'..='～' => char::from_u32(c as u32 - 0xfee0).unwrap_or(c),
        c if c.is_whitespace() => ' ',
        c => c,
    };
    text.chars().map(narrow).collect()
}

/// Writes `250ms`, `45s`, `1h30m` or `45d`, in a form that [`parse_duration`] reads.
pub fn format_duration(duration: Duration) -> String {
    let seconds = duration.as_secs();
    if seconds == 0 {
        return format!("{}ms", duration.as_millis());
    }
    [(seconds / 86_400, 'd'), (seconds / 3600 % 24, 'h'), (seconds / 60 % 60, 'm'), (seconds % 60, 's')]
        .into_iter()
        .filter(|(number, _)| *number > 0)
        .map(|(number, unit)| format!("{number}{unit}"))
        .collect()
}

/// Writes `2027-01-05T06:00:00Z`.
pub fn format_time(time: Timestamp) -> String {
    time.to_rfc3339_opts(SecondsFormat::Secs, true)
}

/// `time + duration`, stopping at the end of time.
pub fn after(time: Timestamp, duration: Duration) -> Timestamp {
    let delta = TimeDelta::from_std(duration).ok();
    delta.and_then(|delta| time.checked_add_signed(delta)).unwrap_or(Timestamp::MAX_UTC)
}

/// The time from `start` to `end`, or zero if the clock went back.
pub fn between(start: Timestamp, end: Timestamp) -> Duration {
    (end - start).to_std().unwrap_or_default()
}
