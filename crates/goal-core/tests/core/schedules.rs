use chrono::{Datelike, TimeDelta};
use goal_core::schedule::{Schedule, ScheduleError, Tz};
use proptest::prelude::*;
use proptest::sample::select;

use crate::sim::at;

fn parse(spelling: &str, zone: Tz) -> Result<Schedule, ScheduleError> {
    Schedule::parse(spelling, zone, at("2026-01-01T00:00:00Z"))
}

#[test]
fn spellings() {
    for (expected, spellings) in [
        (
            "every 5m",
            &["5m", "5M", " every  5 Minutes ", "每5分钟", "每 5 分钟", "5分钟", "５ｍ", "300s"][..],
        ),
        ("every 1h30m", &["1h30m", "1.5h", "1H 30Min", "90min"]),
        ("every 1h", &["hourly", "每小时", "every hour", "每1个小时"]),
        ("every 2h", &["每两小时", "每隔两个小时", "每二小时"]),
        ("every 10m", &["每十分钟"]),
        ("every 15m", &["每十五分钟"]),
        ("every 45m", &["每四十五分钟"]),
        ("every 1d", &["daily", "1d", "每天", "every day"]),
        ("daily 09:00", &["daily 09:00", "Daily at 9AM", "每天9点", "every day at 9:00", "每天 上午9：00"]),
        ("daily 00:30", &["daily 12:30 am", "每天0点半"]),
        ("cron 0 9 * * mon-fri", &["CRON  0 9 * * MON-FRI", "cron '0 9 * * mon-fri'"]),
        (
            "at 2027-03-01T08:00:00Z",
            &["at 2027-03-01 08:00", "AT 2027-03-01 8am", "at 2027-03-01T09:00:00+01:00"],
        ),
        ("at 2026-01-01T02:00:00Z", &["in 2h", "In 120 minutes"]),
        ("mon 09:00", &["every Monday at 9:00", "mondays 9am"]),
        ("mon,wed,fri 18:30", &["mon,wed,fri 18:30", "Fri, Mon and Wednesday at 6:30pm"]),
        ("mon,tue,wed,thu,fri 09:00", &["weekdays 09:00", "mon-fri 9:00", "every weekday at 9am"]),
    ] {
        for spelling in spellings {
            assert_eq!(
                parse(spelling, Tz::UTC).map(|s| s.to_string()).as_deref(),
                Ok(expected),
                "{spelling}"
            );
        }
    }
}

#[test]
fn refusals_give_an_example() {
    let error = |spelling| parse(spelling, Tz::UTC).unwrap_err();
    for spelling in ["", "5", "-5m", "0m", "5m check", "someday 09:00", "十分", "每三四分钟", "每十十分钟"]
    {
        assert!(matches!(error(spelling), ScheduleError::Unreadable(_)), "{spelling}");
    }
    for spelling in ["cron * * * * * *", "cron 0 0 30 2 *", "cron 61 * * * *"] {
        assert!(matches!(error(spelling), ScheduleError::Cron(..)), "{spelling}");
    }
    assert!(matches!(error("at 2025-03-01 08:00"), ScheduleError::Past(_)));
    for spelling in ["30s", "每30秒", "59999ms"] {
        assert!(matches!(error(spelling), ScheduleError::TooShort(_)), "{spelling}");
    }
    for spelling in ["daily 9", "daily 25:00", "daily 13pm", "daily 9:5", "monday"] {
        assert!(matches!(error(spelling), ScheduleError::Time(_)), "{spelling}");
    }
}

#[test]
fn clock_changes() {
    let (berlin, new_york) = (Tz::Europe__Berlin, Tz::America__New_York);
    for (spelling, zone, after, expected) in [
        ("weekdays 09:00", berlin, "2026-10-23T12:00:00Z", "2026-10-26T09:00:00+01:00"),
        ("daily 02:30", berlin, "2026-10-24T12:00:00Z", "2026-10-25T02:30:00+02:00"),
        ("daily 01:30", new_york, "2026-11-01T01:30:00-04:00", "2026-11-02T01:30:00-05:00"),
        ("daily 02:30", new_york, "2027-03-13T12:00:00Z", "2027-03-14T03:00:00-04:00"),
        ("daily 02:30", new_york, "2027-03-14T03:00:00-04:00", "2027-03-15T02:30:00-04:00"),
        ("daily 23:00", new_york, "2026-03-08T04:05:00Z", "2026-03-09T03:00:00Z"),
        ("mon 00:00", new_york, "2026-10-26T04:01:00Z", "2026-11-02T05:00:00Z"),
        ("sun 02:30", new_york, "2026-03-01T07:31:00Z", "2026-03-08T03:00:00-04:00"),
        ("cron 30 2,14 * * *", new_york, "2027-03-14T05:00:00Z", "2027-03-14T03:00:00-04:00"),
        ("cron */30 * * * *", new_york, "2026-11-01T01:30:00-04:00", "2026-11-01T02:00:00-05:00"),
        ("2h", new_york, "2027-03-14T06:00:00Z", "2027-03-14T08:00:00Z"),
    ] {
        let next = parse(spelling, zone).unwrap().next_wake(at(after), at(after));
        assert_eq!(next, Some(at(expected)), "{spelling} after {after}");
    }
}

fn zones() -> impl Strategy<Value = Tz> {
    select(vec![
        Tz::America__New_York,
        Tz::Australia__Lord_Howe,
        Tz::Pacific__Kiritimati,
        Tz::America__Havana,
    ])
}

#[test]
fn a_text_too_long_for_a_goal_is_not_searched() {
    let split = |bytes| {
        let text = format!("{} every 5 minutes", "x".repeat(bytes));
        Schedule::split(&text, Tz::UTC, at("2027-01-01T00:00:00Z")).map(|(_, task)| task.len())
    };
    assert_eq!(split(64 * 1024), Ok(64 * 1024));
    assert_eq!(split(1024 * 1024), Err(goal_core::schedule::ScheduleError::LongTask));
}

proptest! {
    #![proptest_config(crate::seeded(300))]

    #[test]
    fn whatever_parses_reads_back_and_has_a_next_wake(
        spelling in "(every |daily |每[天两五十]{0,3}|mon|,fri|-|weekdays| at | )*[0-9]{0,3}(:[0-9]{2}|\\.5h|m|pm|点|分钟|\\PC){0,2}",
        zone in zones(),
    ) {
        if let Ok(schedule) = parse(&spelling, zone) {
            let now = at("2027-01-01T00:00:00Z");
            prop_assert!(schedule.next_wake(now, now) > Some(now));
            prop_assert_eq!(parse(&schedule.to_string(), zone), Ok(schedule));
        }
    }

    #[test]
    fn an_interval_keeps_its_grid(minutes in 1..5000i64, late in 0..10_000_000i64) {
        let anchor = at("2027-01-01T00:00:07Z");
        let after = anchor + TimeDelta::seconds(late);
        let next = parse(&format!("{minutes}m"), Tz::UTC).unwrap().next_wake(anchor, after).unwrap();
        prop_assert_eq!((next - anchor).num_seconds() % (minutes * 60), 0);
        prop_assert!(after < next && next <= after + TimeDelta::minutes(minutes));
    }
}

proptest! {
    #![proptest_config(crate::seeded(30))]

    #[test]
    fn a_daily_schedule_fires_once_on_each_day_of_a_year(hour in 0..4u32, minute in 0..60u32, zone in zones()) {
        let schedule = parse(&format!("daily {hour}:{minute:02}"), zone).unwrap();
        let start = at("2026-12-25T00:00:00Z");
        let wakes = std::iter::successors(Some(start), |last| schedule.next_wake(start, *last)).take(400);
        let days = wakes.map(|wake| wake.with_timezone(&zone)).filter(|wake| wake.year() == 2027);
        prop_assert_eq!(days.map(|wake| wake.ordinal()).collect::<Vec<_>>(), Vec::from_iter(1..=365));
    }
}
