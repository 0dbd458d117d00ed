use std::time::Duration;

use chrono::{DateTime, NaiveDate, NaiveTime, Weekday};

use super::{MIN_INTERVAL, Schedule, Tz, cron, first_instant_from};
use crate::time::{after, narrow, parse_duration};
use crate::{Timestamp, text};

/// Why a text is no schedule.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum ScheduleError {
    /// No known spelling.
    #[error(
        "`{0}` is not a schedule; write one like 5m, 1h30m, daily 09:00, 每天9点, mon,wed,fri 18:30 or cron 0 2 * * *"
    )]
    Unreadable(String),
    /// An interval under a minute.
    #[error("`{0}` is too short; the shortest interval is 1m")]
    TooShort(String),
    /// The days are clear, but the time is not.
    #[error("`{0}` needs a time of day such as 09:00, 18:30 or 9am")]
    Time(String),
    /// A cron expression that is malformed or never matches.
    #[error("`{0}` is not a cron schedule that ever fires: {1}; give five fields, as in cron 0 9 * * 1-5")]
    Cron(String, String),
    /// A one-off whose time has gone.
    #[error("`{0}` is in the past")]
    Past(String),
    /// A text with no schedule in it.
    #[error("no schedule was given; start with one, such as 5m, daily 09:00 or weekdays 18:30")]
    Missing,
    /// No zone of this name.
    #[error("`{0}` is not a time zone; use an IANA name such as Europe/Berlin or UTC")]
    Zone(String),
    /// A text with two.
    #[error("both `{0}` and `{1}` could be the schedule; put the one that you mean first")]
    Ambiguous(String, String),
    /// A time or a zone beside the schedule that is not read as part of it.
    #[error(
        "`{0}` cannot be read as part of the schedule; start with one like daily 09:00, in the node's time zone"
    )]
    Stray(String),
    /// A text with nothing else.
    #[error("there is a schedule but no task; write one after it, as in 5m check the queue")]
    NoTask,
    /// A text that is too long to search.
    #[error("the task is longer than the limit of 64 KiB; put the details in a file, and name that")]
    LongTask,
}

impl Schedule {
    /// Reads `5m`, `every 5 minutes`, `每小时`, `daily at 9am`, `weekdays 09:00`, `cron 0 9 * * 1-5`,
    /// `at 2027-03-01 08:00`, `in 2h` and the like, in any
    /// letter case. A time on the wall clock is in `timezone`.
    ///
    /// ```
    /// use goal_core::schedule::{Schedule, Tz};
    /// let schedule = Schedule::parse("every Monday at 9am", Tz::Europe__Berlin, goal_core::Timestamp::UNIX_EPOCH).unwrap();
    /// assert_eq!(schedule.to_string(), "mon 09:00");
    /// ```
    pub fn parse(spelling: &str, timezone: Tz, now: Timestamp) -> Result<Schedule, ScheduleError> {
        let shown = || text::one_line(spelling, 60);
        let lower = narrow(&text::plain(spelling)).to_lowercase();
        let words = lower.split_whitespace().collect::<Vec<_>>().join(" ");
        let time = |rest| time_of_day(rest).ok_or_else(|| ScheduleError::Time(shown()));

        if let Some(interval) = interval(&words) {
            return match interval >= MIN_INTERVAL {
                true => Ok(Schedule::Interval { interval_ms: interval.as_secs() * 1000 }),
                false => Err(ScheduleError::TooShort(shown())),
            };
        }
        if let Some(expression) = words.strip_prefix("cron ") {
            let expression = expression.trim_matches(['"', '\'']).to_owned();
            cron(&expression).map_err(|error| {
                ScheduleError::Cron(shown(), error.to_string().trim_end_matches('.').to_owned())
            })?;
            let schedule = Schedule::Cron { expression, timezone };
            return schedule
                .next_wake(now, now)
                .map(|_| schedule)
                .ok_or_else(|| ScheduleError::Cron(shown(), "no date fits it".into()));
        }
        let delayed = words
            .strip_prefix("in ")
            .and_then(|delay| parse_duration(delay).ok())
            .map(|delay| after(now, delay));
        if let Some(at) = delayed.or_else(|| parse_time(words.strip_prefix("at ")?, timezone)) {
            return if at > now { Ok(Schedule::Once { at }) } else { Err(ScheduleError::Past(shown())) };
        }
        if let Some(rest) = strip_any(&words, &["daily", "every day", "每天", "每 天", "每日"]) {
            return Ok(Schedule::TimeOfDay { time: time(rest)?, timezone });
        }
        let words = strip_any(&words, &["every ", "on "]).unwrap_or(&words);
        let (names, rest) = words.split_at(words.find(|c: char| c.is_ascii_digit()).unwrap_or(words.len()));
        let days = weekdays(names).ok_or_else(|| ScheduleError::Unreadable(shown()))?;
        Ok(Schedule::Weekday { days, time: time(rest)?, timezone })
    }
}

/// Reads an RFC 3339 time, or a date and a time such as `2027-03-01 08:00` in `zone`.
pub fn parse_time(text: &str, zone: Tz) -> Option<Timestamp> {
    let text = narrow(text.trim()).to_lowercase();
    DateTime::parse_from_rfc3339(&text).map(|time| time.to_utc()).ok().or_else(|| {
        let (date, time) = text.split_once([' ', 't'])?;
        let time = time_of_day(time.trim()).or_else(|| NaiveTime::parse_from_str(time, "%H:%M:%S").ok())?;
        first_instant_from(NaiveDate::parse_from_str(date, "%Y-%m-%d").ok()?.and_time(time), zone)
    })
}

/// Reads an IANA zone's name, such as `Europe/Berlin`, in any letter case.
pub fn parse_zone(name: &str) -> Result<Tz, ScheduleError> {
    let zone = chrono_tz::TZ_VARIANTS.iter().find(|zone| zone.name().eq_ignore_ascii_case(name.trim()));
    zone.copied().ok_or_else(|| ScheduleError::Zone(text::one_line(name, 60)))
}

/// Whether a spelling could start here. Most words of a task are told apart by this alone, which is quick.
pub(super) fn may_begin(text: &str) -> bool {
    let split = |text: &str| {
        let end = text.find(|c: char| !c.is_ascii_alphabetic()).unwrap_or(text.len());
        (text[..end].to_ascii_lowercase(), end)
    };
    let is_link = |word: &str| ["in", "at", "on", "and"].contains(&word);
    let (mut word, end) = split(text);
    // These are common in prose, so the word after them decides.
    if is_link(&word) {
        word = split(text[end..].trim_start()).0;
    }
    is_link(&word)
        || ["", "every", "hourly", "daily", "cron"].contains(&word.as_str())
        || weekdays(&word).is_some()
}

fn strip_any<'a>(text: &'a str, prefixes: &[&str]) -> Option<&'a str> {
    prefixes.iter().find_map(|prefix| text.strip_prefix(prefix)).map(str::trim_start)
}

fn interval(words: &str) -> Option<Duration> {
    let every = strip_any(words, &["every ", "每隔", "每"]);
    let units = [("个", ""), ("分钟", "m"), ("分", "m"), ("小时", "h"), ("天", "d"), ("秒", "s")];
    // With no 每 before them, these numerals are more often part of a word, as in 十分 for "very".
    let length = match every.map_or(words.into(), with_digits).as_str() {
        "hourly" => "1h".to_owned(),
        "daily" => "1d".to_owned(),
        "半小时" => "30m".to_owned(),
        length => units.iter().fold(length.to_owned(), |length, (unit, letter)| length.replace(unit, letter)),
    };
    let bare_unit = every.is_some() && length.chars().all(|c| c.is_ascii_alphabetic());
    parse_duration(&if bare_unit { format!("1{length}") } else { length }).ok()
}

/// Writes a leading Chinese number below 100 in digits.
fn with_digits(text: &str) -> String {
    const DIGITS: &str = "一二三四五六七八九";
    let text = text.replace('两', "二");
    let rest = text.trim_start_matches(|c| c == '十' || DIGITS.contains(c));
    let digit = |numeral: &str| DIGITS.chars().position(|c| numeral.chars().eq([c])).map(|index| index + 1);
    let or_else = |numeral: &str, usual| if numeral.is_empty() { Some(usual) } else { digit(numeral) };
    let numerals = &text[..text.len() - rest.len()];
    let number = match numerals.split_once('十') {
        Some((tens, ones)) => or_else(tens, 1).zip(or_else(ones, 0)).map(|(tens, ones)| tens * 10 + ones),
        None => digit(numerals),
    };
    number.map_or_else(|| text.clone(), |number| format!("{number}{rest}"))
}

fn weekdays(names: &str) -> Option<Vec<Weekday>> {
    let day = |name: &str| name.parse::<Weekday>().or_else(|_| name.trim_end_matches('s').parse()).ok();
    let mut days = Vec::new();
    for name in names.split([',', '、', ' ']).filter(|name| !matches!(*name, "" | "and" | "at")) {
        let (mut first, last) = match (name, name.split_once('-')) {
            ("weekday" | "weekdays", _) => (Weekday::Mon, Weekday::Fri),
            ("weekend" | "weekends", _) => (Weekday::Sat, Weekday::Sun),
            (_, Some((first, last))) => (day(first)?, day(last)?),
            (_, None) => (day(name)?, day(name)?),
        };
        days.push(last);
        while first != last {
            days.push(first);
            first = first.succ();
        }
    }
    days.sort_by_key(Weekday::num_days_from_monday);
    days.dedup();
    (!days.is_empty()).then_some(days)
}

fn time_of_day(words: &str) -> Option<NaiveTime> {
    let words = strip_any(words, &["at "]).unwrap_or(words).replace(' ', "");
    let words = words.replace("点半", ":30").replace('点', ":").replace('分', "");
    let half = |suffix, prefixes| words.strip_suffix(suffix).or_else(|| strip_any(&words, prefixes));
    let (clock, offset) = match (half("am", &["上午", "早上"]), half("pm", &["下午"])) {
        (Some(clock), _) => (clock, Some(0)),
        (_, Some(clock)) => (clock, Some(12)),
        _ => (words.as_str(), None),
    };
    // A bare number could be either half of the day.
    let (hour, minute) = clock.split_once(':').or_else(|| offset.map(|_| (clock, "")))?;
    let number =
        |digits: &str| digits.parse::<u32>().ok().filter(|_| digits.len() <= 2 && !digits.contains('+'));
    let minute = if minute.is_empty() { 0 } else { number(minute).filter(|_| minute.len() == 2)? };
    let hour = match (number(hour)?, offset) {
        (hour @ 1..=12, Some(offset)) => hour % 12 + offset,
        (hour, None) => hour,
        _ => return None,
    };
    NaiveTime::from_hms_opt(hour, minute, 0)
}
