//! Finding the schedule in a line such as `5m check the queue`.

use std::ops::Range;

use super::{Schedule, ScheduleError, Tz, doubts};
use crate::text::one_line;
use crate::{MAX_OBJECTIVE_BYTES, Timestamp};

/// No spelling has more pieces than this, or is longer.
const MOST_PIECES: usize = 12;
const LONGEST: usize = 100;

impl Schedule {
    /// Splits a text into its schedule and its task. A leading schedule wins, and the rest is left as
    /// typed. Else a trailing one serves, else a single one anywhere whose unit is a word.
    ///
    /// ```
    /// use goal_core::Timestamp;
    /// use goal_core::schedule::{Schedule, Tz};
    /// let (schedule, task) = Schedule::split("5m write the daily report", Tz::UTC, Timestamp::UNIX_EPOCH)?;
    /// assert_eq!((schedule.to_string().as_str(), task.as_str()), ("every 5m", "write the daily report"));
    /// # Ok::<(), goal_core::schedule::ScheduleError>(())
    /// ```
    pub fn split(text: &str, zone: Tz, now: Timestamp) -> Result<(Schedule, String), ScheduleError> {
        // Trying every word of a mebibyte takes seconds, and its task could never be a goal.
        if text.trim().len() > MAX_OBJECTIVE_BYTES + 2 * LONGEST {
            return Schedule::split_leading(text, zone, now).map_err(|_| ScheduleError::LongTask);
        }
        Schedule::split_within(text, usize::MAX, zone, now)
    }

    /// The schedule that opens or closes a text with an outright `every` or `每`, if one does.
    pub fn stated_in(text: &str, zone: Tz, now: Timestamp) -> Option<Schedule> {
        let ((schedule, task), text) = (Schedule::split(text, zone, now).ok()?, text.trim());
        let spelling = text.strip_suffix(&task).or(text.strip_prefix(&task))?.to_lowercase();
        (spelling.contains("every") || spelling.contains('每')).then_some(schedule)
    }

    /// The same as [`Schedule::split`] where a schedule is optional, so that only a leading one counts.
    pub(crate) fn split_leading(
        text: &str,
        zone: Tz,
        now: Timestamp,
    ) -> Result<(Schedule, String), ScheduleError> {
        Schedule::split_within(text, 1, zone, now)
    }

    fn split_within(
        text: &str,
        words: usize,
        zone: Tz,
        now: Timestamp,
    ) -> Result<(Schedule, String), ScheduleError> {
        let text = text.trim();
        let (starts, ends) = boundaries(text);
        let longest_from = |start: usize| {
            let ends = ends[ends.partition_point(|end| *end <= start)..].iter().take(MOST_PIECES);
            let spans = ends.take_while(|end| **end - start <= LONGEST).map(|end| start..*end);
            spans.fold(None, |best, span| longer(best, Found::at(text, span, zone, now)))
        };
        let mut found: Vec<Found> = Vec::new();
        for start in starts.into_iter().take(words).filter(|start| super::parse::may_begin(&text[*start..])) {
            if found.last().is_none_or(|last| last.span.end <= start)
                && found.first().is_none_or(|f| f.span.start > 0)
            {
                found.extend(longest_from(start));
            }
        }

        found.retain(|found| !doubts::is_a_span(&text[..found.span.start], &text[found.span.clone()]));

        let leads = |found: &&Found| found.span.start == 0;
        let trails = |found: &&Found| !text[found.span.end..].contains(char::is_alphanumeric);
        let worded: Vec<_> = found
            .iter()
            .filter(|found| found.schedule.is_ok() && has_a_word(&text[found.span.clone()]))
            .collect();
        let chosen = match (found.first().filter(leads), found.last().filter(trails), &worded[..]) {
            (Some(leading), _, _) => leading,
            (_, Some(trailing), _) if trailing.schedule.is_ok() => trailing,
            // Where any word may be the schedule, `every other day send the hourly figures` would run hourly.
            _ if words > 1
                && let Some(period) = doubts::opening_period(text) =>
            {
                let cause = Schedule::parse(period, zone, now).err();
                return Err(cause.unwrap_or(ScheduleError::Unreadable(one_line(period, 60))));
            }
            (_, _, [only]) => only,
            (_, _, [first, second, ..]) => {
                let shown = |found: &Found| one_line(&text[found.span.clone()], 60);
                return Err(ScheduleError::Ambiguous(shown(first), shown(second)));
            }
            (_, trailing, []) => trailing
                .or(found.iter().find(|found| found.schedule.is_err()))
                .ok_or(ScheduleError::Missing)?,
        };
        let schedule = chosen.schedule.clone()?;
        let (before, after) = (text[..chosen.span.start].trim_end(), text[chosen.span.end..].trim_start());
        if let Some(stray) = doubts::stray_part(&schedule, before, after)
            .or_else(|| doubts::continuation(&schedule, &text[chosen.span.clone()], &text[chosen.span.end..]))
        {
            return Err(ScheduleError::Stray(one_line(stray, 20)));
        }
        let task = match (before, after.contains(char::is_alphanumeric)) {
            ("", _) => after.trim_start_matches([',', ':', '，', '：']).trim_start().to_owned(),
            (_, true) => format!("{before} {after}"),
            (_, false) => before.trim_end_matches([',', '，']).to_owned(),
        };
        if task.is_empty() { Err(ScheduleError::NoTask) } else { Ok((schedule, task)) }
    }
}

/// A piece of the text that is a schedule, or is clearly meant as one.
struct Found {
    span: Range<usize>,
    schedule: Result<Schedule, ScheduleError>,
}

impl Found {
    fn at(text: &str, span: Range<usize>, zone: Tz, now: Timestamp) -> Option<Found> {
        let piece = &text[span.clone()];
        let last_word = piece.rsplit(char::is_whitespace).next().unwrap_or_default().to_lowercase();
        let looks_like_a_time = last_word.contains(|c: char| c.is_ascii_digit())
            && ([":", "：", "点", "am", "pm"].iter().any(|sign| last_word.contains(sign))
                || piece.contains(" at "));
        let is_negative =
            || piece.strip_prefix('-').is_some_and(|rest| Schedule::parse(rest, zone, now).is_ok());
        match Schedule::parse(piece, zone, now) {
            Err(ScheduleError::Unreadable(_))
                if span.start > 0 || piece.starts_with("- ") || !is_negative() =>
            {
                None
            }
            // `daily 25:00` is a slip, not `daily` and a task that starts with a time.
            Err(ScheduleError::Time(_)) if !looks_like_a_time || piece.split_whitespace().count() > 4 => None,
            schedule => Some(Found { span, schedule }),
        }
    }
}

fn longer(best: Option<Found>, next: Option<Found>) -> Option<Found> {
    use Schedule::Interval;
    let keeps_best =
        match best.as_ref().zip(next.as_ref()).map(|(best, next)| (&best.schedule, &next.schedule)) {
            // `1h 30m` is one length, but `1h 3d printer` is not.
            Some((Ok(Interval { interval_ms: short }), Ok(Interval { interval_ms: long }))) => {
                *long >= short.saturating_mul(2)
            }
            Some((Ok(Interval { .. }), Err(ScheduleError::Time(_)))) => false,
            Some((Ok(_), Err(_))) => true,
            _ => next.is_none(),
        };
    if keeps_best { best } else { next }
}

/// Where a schedule could start and end: at words, and inside Chinese text, which has no spaces.
fn boundaries(text: &str) -> (Vec<usize>, Vec<usize>) {
    let (mut starts, mut ends) = (Vec::new(), Vec::new());
    let is_han = |c: char| ('\u{3400}'..='\u{9fff}').contains(&c);
    let mut chars = text.char_indices().peekable();
    let mut previous = ' ';
    while let Some((at, c)) = chars.next() {
        let next = chars.peek().map_or(' ', |(_, next)| *next);
        let starts_in_han = c == '每' || (c.is_numeric() && (is_han(previous) || previous == '，'));
        if !c.is_whitespace() && (previous.is_whitespace() || starts_in_han) {
            starts.push(at);
        }
        let before_sign = matches!(next, ',' | '，' | '。' | '.' | ':' | '：')
            && !text[at + c.len_utf8() + next.len_utf8()..].starts_with(char::is_numeric);
        let ends_in_han = "钟分时天点半秒".contains(c) || (c.is_ascii_alphanumeric() && is_han(next));
        if c.is_alphanumeric() | (c == '*') && (next.is_whitespace() || before_sign || ends_in_han) {
            ends.push(at + c.len_utf8());
        }
        previous = c;
    }
    (starts, ends)
}

/// In the middle of a text, `3D` is more likely a model than three days, and `in 2h` part of the task.
fn has_a_word(piece: &str) -> bool {
    let piece = piece.to_lowercase();
    let words = piece.split(|c: char| !c.is_alphabetic());
    !piece.starts_with("in ") && words.into_iter().any(|word| word.len() > 1)
}
