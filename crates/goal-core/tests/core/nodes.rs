//! Routing, slash text, and the decisions for a whole node.

use std::time::Duration;

use goal_core::schedule::{Schedule, ScheduleError, Tz};
use goal_core::*;
use proptest::prelude::*;
use proptest::sample::select;

use crate::sim::at;
use crate::wakes::every;

fn later(seconds: u64) -> Timestamp {
    time::after(at("2027-01-05T00:00:00Z"), Duration::from_secs(seconds))
}

fn split(text: &str) -> Result<String, ScheduleError> {
    Schedule::split(text, Tz::UTC, later(0)).map(|(schedule, task)| format!("{schedule} | {task}"))
}

#[test]
fn a_leading_schedule_wins_and_the_rest_is_left_as_typed() {
    for (text, expected) in [
        ("5m write the daily report", "every 5m | write the daily report"),
        ("1d list tickets idle for 10 min", "every 1d | list tickets idle for 10 min"),
        ("5m check k8s pods", "every 5m | check k8s pods"),
        ("1h alert if p99 exceeds 2s", "every 1h | alert if p99 exceeds 2s"),
        ("1.5h sync", "every 1h30m | sync"),
        ("1h 30m sync", "every 1h30m | sync"),
        ("1h30m sync", "every 1h30m | sync"),
        ("daily 09:00 Japan news", "daily 09:00 | Japan news"),
        ("daily 09:00: UTC report", "daily 09:00 | UTC report"),
        ("每天点名", "every 1d | 点名"),
        ("1h 3d printer check", "every 1h | 3d printer check"),
        ("Every 5 minutes: sync\n  - a\n  - b", "every 5m | sync\n  - a\n  - b"),
        ("daily 5 things to do", "every 1d | 5 things to do"),
        ("daily at 9am stand-up at 10:00", "daily 09:00 | stand-up at 10:00"),
        ("mon, fri 18:30 back up", "mon,fri 18:30 | back up"),
        ("cron 0 9 * * 1-5 5 things", "cron 0 9 * * 1-5 | 5 things"),
        ("in 2h look again", "at 2027-01-05T02:00:00Z | look again"),
        ("每5分钟 汇总每天的订单", "every 5m | 汇总每天的订单"),
        ("每天9点发日报", "daily 09:00 | 发日报"),
        ("每五分钟汇总每天的订单", "every 5m | 汇总每天的订单"),
        ("weekly report clean-up every 2 hours", "every 2h | weekly report clean-up"),
        ("every file is checked hourly by you", "every 1h | every file is checked by you"),
        ("look in on monday 9:00 at the queue", "mon 09:00 | look in at the queue"),
        ("每5分钟后处理一下", "every 5m | 后处理一下"),
        ("工作日志每小时整理一次", "every 1h | 工作日志 整理一次"),
        ("5分钟后台检查", "every 5m | 后台检查"),
        ("check hourly the last 24 hours", "every 1h | check the last 24 hours"),
        ("daily 09:00 and then report", "daily 09:00 | and then report"),
        ("每小时检查磁盘", "every 1h | 检查磁盘"),
        ("sweep the queue every 5 minutes.", "every 5m | sweep the queue"),
        ("send the daily report, 2h", "every 2h | send the daily report"),
        ("check hourly that p99 is under 2s", "every 1h | check that p99 is under 2s"),
        ("请每5分钟检查磁盘", "every 5m | 请 检查磁盘"),
    ] {
        assert_eq!(split(text).as_deref(), Ok(expected));
    }
}

#[test]
fn anything_doubtful_is_refused() {
    for (text, words) in [
        ("render the 3D model", "no schedule"),
        ("5 sync", "no schedule"),
        ("", "no schedule"),
        ("5m", "no task"),
        ("-5m sync", "not a schedule"),
        ("30s sync hourly", "too short"),
        ("每30秒检查", "too short"),
        ("daily 25:00 sync", "time of day"),
        ("daily at 9 sync", "time of day"),
        ("cron 0 0 30 2 * sync", "cron"),
        ("每天九点发日报", "`九点` cannot be read"),
        ("every five minutes sum up the daily orders", "`every five minutes` is not a schedule"),
        ("Every other day send the hourly figures", "`Every other day` is not a schedule"),
        ("weekly: sum up the daily orders", "`weekly` is not a schedule"),
        ("every Monday sum up the daily orders", "`every Monday` needs a time of day"),
        ("每周一汇总每天的订单", "`每周一` is not a schedule"),
        ("工作日9点 检查最近5分钟的日志", "`工作日` is not a schedule"),
        ("sum up the last 24 hours", "no schedule"),
        ("30分钟后提醒我", "cannot be read"),
        ("daily 9am and 5pm check mail", "`and 5pm` cannot be read"),
        ("每天9点和18点检查", "`和18点` cannot be read"),
        ("每天9点一刻 检查", "`一刻` cannot be read"),
        ("daily 09:00 PST send it", "`PST` cannot be read"),
        ("every 2 hours on weekdays check CI", "`on weekdays` cannot be read"),
        ("check at 09:00 daily", "`09:00` cannot be read"),
        ("daily 09:00 UTC report", "`UTC` cannot be read"),
        ("mon 09:00 Europe/Berlin: report", "`Europe/Berlin` cannot be read"),
        ("sync hourly and the daily report too", "could be the schedule"),
    ] {
        assert!(
            split(text).is_err_and(|error| error.to_string().contains(words)),
            "{text}: {:?}",
            split(text)
        );
    }
}

#[test]
fn only_how_a_message_arrived_unlocks_pass_through() {
    for (message, from_dashboard, schedules, has_notice) in [
        (" /ALoop 5m x", true, true, false),
        ("/agoal每小时x", false, true, false),
        ("/loop 5m x", false, true, true),
        ("/goal x", false, true, true),
        ("/loop 5m x", true, false, true),
        ("/goal x", true, false, false),
        ("/loop-test 5m x", false, false, false),
        ("/aloop5m x", false, false, false),
        ("try /aloop 5m x", false, false, false),
    ] {
        let (route, notice) = Route::of(message, from_dashboard);
        assert_eq!((route != Route::Conversation, notice.is_some()), (schedules, has_notice), "{message}");
    }
}

fn goal(id: &str, spelling: &str) -> Goal {
    Goal::new(id, every(spelling), later(0)).unwrap()
}

fn admit(
    guards: &mut Guards,
    id: &str,
    command: Command,
    confirm: Option<&str>,
    seconds: u64,
) -> Result<(), Refusal> {
    guards.admit(Origin::Agent, &goal(id, "5m"), &[command], (confirm, format!("token-{id}")), later(seconds))
}

#[test]
fn an_agent_edits_one_goal_once_in_thirty_seconds() {
    let guards = &mut Guards::default();
    assert_eq!(admit(guards, "a", Command::Pause, None, 0), Ok(()));
    assert_eq!(admit(guards, "a", Command::Resume, None, 29), Err(Refusal::Cooldown(Duration::from_secs(1))));
    assert_eq!(
        [("b", 29), ("a", 30)].map(|(id, at)| admit(guards, id, Command::Pause, None, at)),
        [Ok(()), Ok(())]
    );
}

#[test]
fn a_fourth_cancel_needs_a_token_that_is_single_use_short_lived_and_for_one_goal() {
    let guards = &mut Guards::default();
    let mut cancel = |id, confirm, seconds| admit(guards, id, Command::Cancel, confirm, seconds);
    assert!(["a", "b", "c"].iter().all(|id| cancel(id, None, 0).is_ok()));
    assert_eq!(cancel("d", None, 1), Err(Refusal::NeedsToken("token-d".into())));
    assert_eq!(cancel("e", Some("token-d"), 2), Err(Refusal::BadToken));
    assert_eq!([3, 4].map(|at| cancel("d", Some("token-d"), at)), [Ok(()), Err(Refusal::BadToken)]);
    assert!(cancel("e", None, 5).is_err());
    assert_eq!(
        [Some("token-e"), None].map(|token| cancel("e", token, 200)),
        [Err(Refusal::BadToken), Ok(())]
    );
}

#[test]
fn a_message_goes_first_then_the_goal_that_has_been_due_longest() {
    let (rules, mut guards) = (NodeRules { max_agent_wakes: 2, ..NodeRules::default() }, Guards::default());
    let mut goals = [goal("later", "2m"), goal("sooner", "1m")];
    assert_eq!(rules.pick(&guards, 0, None, &goals, later(59)), None);
    let chats = chat::Speaker::Goal("the chat's");
    assert_eq!(rules.pick(&guards, 0, Some(chats), &goals, later(59)), Some(Pick::Talk(chats)));
    assert_eq!(rules.pick(&guards, 0, Some(chats), &goals, later(120)), Some(Pick::Run("sooner")));
    assert_eq!(rules.pick(&guards, 1, Some(chat::Speaker::Person(None)), &goals, later(120)), None);
    assert_eq!(
        rules.pick(&guards, 0, Some(chat::Speaker::Person(None)), &goals, later(120)),
        Some(Pick::Talk(chat::Speaker::Person(None)))
    );

    (0..2).for_each(|_| guards.count_agent_wake(later(0)));
    assert_eq!(rules.pick(&guards, 0, None, &goals, later(120)), Some(Pick::Run("sooner")));
    goals[1].mark_as_agents();
    assert_eq!(rules.pick(&guards, 0, None, &goals, later(120)), Some(Pick::Skip("sooner")));
    assert_eq!(rules.pick(&guards, 0, None, &goals, later(86_400)), Some(Pick::Run("sooner")));
}

proptest! {
    #![proptest_config(crate::seeded(300))]

    #[test]
    fn no_message_panics(message in "(/a?loop|/goal|每|天|点|5|m|:|,|-| |\n|daily|at|in|cron|\\*|\\PC){0,16}") {
        let _ = (Route::of(&message, true), split(&message));
    }

    #[test]
    fn whatever_follows_a_leading_schedule_is_the_task(
        spelling in select(vec!["5m", "every 2 hours", "weekdays 09:00", "每天9点", "cron */5 * * * *"]),
        task in "check( daily| 10 min| 2s|\n|  \\PC){0,8}x",
    ) {
        let expected = Schedule::parse(spelling, Tz::UTC, later(0)).unwrap();
        prop_assert_eq!(Schedule::split(&format!("{spelling} {task}"), Tz::UTC, later(0)), Ok((expected, task)));
    }
}
