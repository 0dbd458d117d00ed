//! Slash commands.

use std::time::Duration;

use goal_core::chat::*;
use goal_core::schedule::{Schedule, Tz};
use goal_core::*;
use proptest::prelude::*;
use proptest::sample::select;

fn read(line: &str) -> Result<Line, LineError> {
    Line::parse(line, false, Tz::UTC, Timestamp::UNIX_EPOCH)
}

fn goal(objective: &str, max_turns: Option<u32>, draft: bool) -> Line {
    Line::SetGoal(GoalOrder { objective: objective.into(), max_turns, draft })
}

fn every(minutes: u64) -> Schedule {
    Schedule::Interval { interval_ms: minutes * 60_000 }
}

fn repeat(minutes: Option<u64>, prompt: &str, times: Option<u32>, until: Option<&str>) -> Line {
    Line::SetLoop(LoopOrder {
        prompt: prompt.into(),
        interval: minutes.map(every),
        times,
        until: until.map(Into::into),
    })
}

#[test]
fn each_line_of_the_table_is_read() {
    let steer = |steer| Line::Steer(Subject::Goal, steer);
    let plain = |command| steer(Steer::Plain(command));
    for (line, expected) in [
        ("hello", Line::Message),
        ("/recap now", Line::Message),
        ("/goals", Line::Message),
        ("/loop-test 5m x", Line::Message),
        ("\u{feff} /HELP\r\n", Line::Help),
        ("/goal", Line::Show(Subject::Goal)),
        ("/Goal  STATUS ", Line::Show(Subject::Goal)),
        ("/goal stop the leak", goal("stop the leak", None, false)),
        ("/goal --max=3 Fix it\r\nverify: make", goal("Fix it\nverify: make", Some(3), false)),
        ("/goal draft --max ３ fix", goal("fix", Some(3), true)),
        ("/goal修好测试", goal("修好测试", None, false)),
        ("/goal -- wait for nobody", goal("wait for nobody", None, false)),
        ("/goal lint", goal("lint", None, false)),
        ("/goal -- add a --gate flag", goal("add a --gate flag", None, false)),
        ("/goal pause", plain(Command::Pause)),
        ("/goal　Off", plain(Command::Clear)),
        ("/goal unwait", plain(Command::Wake)),
        ("/goal wait 20 minutes", plain(Command::Wait(Wait::For(Duration::from_secs(1200))))),
        ("/goal wait pid 12", plain(Command::Wait(Wait::Pid(12)))),
        ("/goal wait until-cmd test -e A", plain(Command::Wait(Wait::Command("test -e A".into())))),
        ("/goal gate add make  Test", steer(Steer::AddGate("make  Test".into()))),
        ("/goal gate remove 2", steer(Steer::RemoveGate(2))),
        ("/goal gate list", Line::Show(Subject::Goal)),
        ("/subgoal remove dead code", steer(Steer::AddSubgoal("remove dead code".into()))),
        ("/subgoal remove 1", steer(Steer::RemoveSubgoal(1))),
        ("/subgoal clear", steer(Steer::ClearSubgoals)),
        ("/loop", Line::Show(Subject::Loop)),
        ("/loop stop", Line::Steer(Subject::Loop, Steer::Plain(Command::Clear))),
        ("/loop 10m /recap", repeat(Some(10), "/recap", None, None)),
        ("/loop stop what hangs for 5 minutes", repeat(None, "stop what hangs for 5 minutes", None, None)),
        ("/loop 2m poll --until \"it is up\" --times=3", repeat(Some(2), "poll", Some(3), Some("it is up"))),
        ("/loop --times 2 5m poll", repeat(Some(5), "poll", Some(2), None)),
        ("/loop 每5分钟检查队列", repeat(Some(5), "检查队列", None, None)),
        ("/schedule 5m write the daily report", Line::AddJob(every(5), "write the daily report".into())),
        ("/schedule delete old branches hourly", Line::AddJob(every(60), "delete old branches".into())),
        (
            "/schedule 5m read `git log --until 1w`",
            Line::AddJob(every(5), "read `git log --until 1w`".into()),
        ),
        ("/loop 5m /review --max 3", repeat(Some(5), "/review --max 3", None, None)),
        ("/loop list", Line::Show(Subject::Loop)),
        ("/subgoal status", Line::Show(Subject::Goal)),
        ("/schedule list", Line::ListJobs),
        ("/schedule delete 1a2b", Line::SteerJob("1a2b".into(), Command::Cancel)),
    ] {
        assert_eq!(read(line), Ok(expected), "{line}");
    }
}

#[test]
fn a_malformed_command_gets_its_usage() {
    let lines = "/goal puase|/loop stpo|/goal done|/goal ship it --gate false|/goal ship it --max 3|/goal --max=0 x|/goal --max=101 x|/goal --max|/goal --max=3|/goal --gate x y|/goal draft|/goal gate add|\
        /goal gate make test|/goal gate remove x|/goal wait|/goal wait 5|/goal wait pid 0|/goal wait until-cmd|/subgoal remove|\
        /loop 5m|/loop 30s x|/loop 5m x --times|/loop x --times 0|/loop x --until|/loop x --times 1 --times 2|/loop daily 09:00 x|\
        /loop 5m /loop 5m x|/loop 5m /schedule 1h x|/loop 5m /goal wait|/loop --times 2|/schedule tidy up|/schedule pause|/schedule 5m|\
        /schedule 5m x --times 3|/schedule 5m x --max-cost=1|/loop 5m x --gate false|/loop --max=3 5m x|/loop `a` b --max 3|\
        /loop x --until green --max-cost 1|/loop 1h /goal fix it --until green|/schedule 1h /goal fix it";
    for line in lines.split('|') {
        assert!(
            read(line).is_err_and(|error| error.to_string().contains("usage: /")),
            "{line}: {:?}",
            read(line)
        );
    }
}

#[test]
fn native_goals_are_the_agents_own() {
    let native = |line| Line::parse(line, true, Tz::UTC, Timestamp::UNIX_EPOCH).unwrap();
    assert_eq!(
        ["/goal wait", "/loop 5m x", "/schedule"].map(native),
        [Line::Message, Line::Message, Line::ListJobs]
    );
}

#[test]
fn a_word_alone_replaces_no_unfinished_goal() {
    let goal = Goal::new("g", crate::sim::gated(), Timestamp::UNIX_EPOCH).unwrap();
    let is_taken = |line| [None, Some(&goal)].map(|goal| read(line).unwrap().may_follow(goal).is_ok());
    assert_eq!(is_taken("/goal continue"), [true, false]);
    assert_eq!(["/goal fix it", "/goal 修好测试", "/goal --max=3 lint"].map(is_taken), [[true; 2]; 3]);
}

#[test]
fn a_number_must_name_a_gate() {
    let goal = Goal::new("g", crate::sim::gated(), Timestamp::UNIX_EPOCH).unwrap();
    for number in [0, 2] {
        assert_eq!(
            Steer::RemoveGate(number).command(&goal),
            Err(LineError::NoSuch { kind: "gate", number, count: 1 })
        );
    }
    assert!(
        matches!(Steer::RemoveGate(1).command(&goal), Ok(Command::Amend(specs)) if specs.1.checks.gates.is_empty())
    );
}

proptest! {
    #![proptest_config(crate::seeded(1000))]

    #[test]
    fn no_line_panics_or_sets_an_empty_goal(
        name in select(&["/goal", "/loop", "/subgoal", "/schedule", "/", ""][..]),
        pieces in prop::collection::vec(prop_oneof![
            select(&[" ", "\n", "--", "--max=", "--times", "--until", "=", "draft", "gate", "add", "wait", "remove", "5m", "1", "\"", "每", "/loop"][..]).prop_map(String::from),
            "\\PC{0,3}",
        ], 0..10),
    ) {
        match read(&format!("{name} {}", pieces.concat())) {
            Ok(Line::SetGoal(GoalOrder { objective: text, .. }) | Line::SetLoop(LoopOrder { prompt: text, .. }) | Line::AddJob(_, text)) => {
                prop_assert!(!text.trim().is_empty())
            }
            Ok(_) => {}
            Err(error) => prop_assert!(error.to_string().contains("usage: /")),
        }
    }

    #[test]
    fn an_objective_is_kept_as_typed(objective in "\\S(\\PC|\n){0,40}\\S", max in 1..=100u32) {
        prop_assert_eq!(read(&format!("/goal --max={max} -- {objective}")), Ok(goal(&objective, Some(max), false)));
    }

    #[test]
    fn a_line_with_no_slash_is_a_message(line in "[^/]{0,40}") {
        prop_assert_eq!(read(&line), Ok(Line::Message));
    }
}
