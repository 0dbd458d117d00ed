//! Signs that what was found in a line is not the schedule that was meant, or not all of it.

use std::sync::LazyLock;

use regex::Regex;

use super::{Schedule, Tz, parse_zone};
use crate::Timestamp;
use crate::text::pattern;

/// An opening that is plainly meant as a schedule, such as `every other day`, `weekly` or `每周一`.
static OPENING_PERIOD: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?i)\A(?:(?:(?:every|each)(?:\s+\S{1,12}){0,2}?|(?:once|twice)\s+(?:an?|per))\s+",
        r"(?:sec|second|min|minute|hour|(?:mon|tues|wednes|thurs|fri|satur|sun|week)?day",
        r"|night|morning|evening|week|fortnight|month|year)s?\b",
        r"|(?:nightly|(?:bi)?weekly|monthly|yearly)\b",
        r"|每\S{0,4}?(?:秒|分钟|小时|天|晚|周|星期|月|年)[一二三四五六日末]?|(?<days>工作日|(?:周|星期)[一二三四五六日末])(?:[\s\d]|[上下]午|[早晚]上))",
    ))
});

/// Before a length of time, these make it part of the task, as in `sum up the last 24 hours`.
const SPAN_WORDS: [&str; 8] = [" last", " past", " next", " previous", " within", "最近", "过去", "未来"];
/// Common names of zones that the IANA database does not have.
const ZONE_NAMES: [&str; 12] =
    ["PST", "PDT", "MDT", "CST", "CDT", "EDT", "BST", "CEST", "IST", "JST", "KST", "AEST"];

pub(super) fn opening_period(text: &str) -> Option<&str> {
    OPENING_PERIOD.captures(text).map(|period| period.name("days").unwrap_or(period.get_match()).as_str())
}

pub(super) fn is_a_span(before: &str, piece: &str) -> bool {
    !piece.starts_with(char::is_alphabetic) && SPAN_WORDS.iter().any(|word| before.trim_end().ends_with(word))
}

/// A time or a zone that stands right beside the schedule, and was surely meant as part of it.
pub(super) fn stray_part<'a>(schedule: &Schedule, before: &'a str, after: &'a str) -> Option<&'a str> {
    let (previous, next) = (before.rsplit(' ').next()?, after.split_whitespace().next().unwrap_or_default());
    if schedule.timezone().is_some() {
        let name = next.trim_end_matches([',', ':']);
        let is_zone = name.contains('/') || name.chars().all(|c| c.is_ascii_uppercase());
        return (is_zone && (parse_zone(name).is_ok() || ZONE_NAMES.contains(&name))).then_some(name);
    }
    let is_time =
        |text: &str| Schedule::parse(&format!("daily {text}"), Tz::UTC, Timestamp::UNIX_EPOCH).is_ok();
    let hour = next.split_inclusive('点').next().filter(|hour| {
        let is_part = |c: char| c.is_numeric() || "零一二两三四五六七八九十早晚上中下午凌晨".contains(c);
        hour.strip_suffix('点').is_some_and(|hour| !hour.is_empty() && hour.chars().all(is_part))
    });
    let time = hour.or(Some(previous).filter(|word| !word.is_empty() && is_time(word)));
    time.filter(|_| *schedule == Schedule::Interval { interval_ms: 86_400_000 })
}

/// Words straight after the schedule that carry it on: a second time, the days of an interval, or the 后
/// that makes a length a delay.
pub(super) fn continuation<'a>(schedule: &Schedule, spelling: &str, rest: &'a str) -> Option<&'a str> {
    static OF_A_TIME: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"(?i)\A\s*(?:(?:and(?: at)?|[和、])\s*(?:[上下]午|晚上)?\d+\s*(?::\d|[ap]m\b|点)|[一三]刻)")
    });
    static OF_AN_INTERVAL: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?i)\A(?:\s+on (?:week(?:day|end)|(?:mon|tues|wednes|thurs|fri|satur|sun)day)s\b|[之以]?后(?:[^台端续备]|\z))",
        )
    });
    let words = if schedule.timezone().is_some() { &OF_A_TIME } else { &OF_AN_INTERVAL };
    words
        .find(rest)
        .map(|words| words.as_str().trim())
        .filter(|words| !(words.contains('后') && spelling.starts_with('每')))
}
