//! What people type and models answer. Whatever parses is also used, as anet would use it.

use std::hint::black_box;
use std::path::Path;

use goal_core::chat::Line;
use goal_core::permission::{PermissionMode, Policy, Rule, ToolKind, ToolUse};
use goal_core::schedule::{Schedule, Tz, parse_time, parse_zone};
use goal_core::shell::CommandLine;
use goal_core::time::{format_duration, parse_duration};
use goal_core::{Contract, GateResult, HookAnswer, Marker, ReplyBuffer, Route, Verdict, text};

use crate::now;

const ZONE: Tz = Tz::America__New_York;

pub fn schedule(text: &str) {
    let (whole, leading) = (Schedule::parse(text, ZONE, now()), Schedule::split(text, ZONE, now()));
    for schedule in whole.into_iter().chain(leading.map(|(schedule, _)| schedule)) {
        let wake = schedule.next_wake(now(), now());
        assert!(wake.is_none_or(|wake| wake > now()), "{schedule} wakes at {wake:?}");
        let stored = serde_json::to_string(&schedule).expect("a schedule can be stored");
        assert_eq!(serde_json::from_str(&stored).ok().as_ref(), Some(&schedule));
        black_box(schedule.to_string());
    }
    let _ = black_box((parse_time(text, ZONE), parse_zone(text), parse_duration(text).map(format_duration)));
}

pub fn slash_line(text: &str) {
    for flag in [false, true] {
        let line = Line::parse(text, flag, ZONE, now()).map_err(|error| error.to_string());
        let _ = black_box((line, Route::of(text, flag)));
    }
}

pub fn reply(reply: &str) {
    let mut buffer = ReplyBuffer::default();
    reply.split_inclusive(' ').for_each(|piece| buffer.push(piece));
    black_box((Marker::find(reply, false), Marker::find(&buffer.finish(), true)));
    assert!(!text::plain(reply).contains('\u{1b}'));
    black_box((text::one_line(reply, 20), text::ends(reply, 20), goal_core::fingerprint(reply)));
}

pub fn verdict(text: &str) {
    let _ = black_box(Verdict::parse(text));
    for code in [0, 2] {
        black_box(HookAnswer::read(&GateResult::exited("hook", code, text), text));
    }
}

pub fn contract(text: &str) {
    black_box([Contract::of_objective(text), Contract::of_draft(text)].map(|terms| terms.to_string()));
}

/// The first line is a list of rules, and the rest a command or a path.
pub fn shell(text: &str) {
    let (rules, line) = text.split_once('\n').unwrap_or(("", text));
    for program in CommandLine::parse(line).programs() {
        black_box((program.script(), program.inner_line()));
    }
    let rules = Rule::parse_list(rules).unwrap_or_default();
    let (gates, folder) = (["make test".to_owned()], Path::new("/project"));
    let policy = Policy { mode: PermissionMode::AcceptEdits, rules: &rules, gates: &gates, folder };
    let command = ToolUse::command(line);
    let other = |kind| ToolUse { kind, paths: vec![line.into()], ..command.clone() };
    for tool in [command.clone(), other(ToolKind::Edit), other(ToolKind::Fetch)] {
        let remedies: Vec<_> = tool.rules().iter().map(Rule::to_string).collect();
        black_box((policy.allows(&tool), tool.denied(), remedies));
    }
}
