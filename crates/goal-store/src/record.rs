//! A goal as Agent Network writes it, with anet's fields after theirs. Unset fields are left out.

use std::path::Path;

use chrono::SecondsFormat;
use goal_core::schedule::Schedule;
use goal_core::{AgentProgram, Entry, Pace, Phase, Proof, Timestamp, text};
use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use crate::Stored;

const DAY_MS: u64 = 86_400_000;

/// One entry of a goal's history, in short.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct LogLine {
    /// When.
    #[serde(serialize_with = "milliseconds")]
    pub ts: Timestamp,
    /// The entry's label.
    pub status: String,
    /// Its words, on one line of at most 500 characters.
    pub summary: String,
}

impl LogLine {
    pub(crate) fn of(entry: &Entry) -> LogLine {
        LogLine {
            ts: entry.at,
            status: entry.what.label().into(),
            summary: text::one_line(&entry.what.to_string(), 500),
        }
    }
}

/// A goal's record in `goals.json` and in `--json` output.
#[derive(Debug, Serialize)]
pub struct Record<'a> {
    goal_id: &'a str,
    text: &'a str,
    status: &'static str,
    interval_ms: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    schedule: Option<Value>,
    next_wake_at: Time,
    runtime: &'a str,
    created_at: Time,
    updated_at: Time,
    progress_log: &'a [LogLine],
    #[serde(skip_serializing_if = "Option::is_none")]
    last_wake_at: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    last_report_at: Option<Time>,
    consecutive_failures: u32,

    revision: u64,
    node: &'a str,
    folder: &'a Path,
    pace: &'static str,
    phase: Phase,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    proof: Option<Proof>,
    #[serde(skip_serializing_if = "str::is_empty")]
    detail: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    waiting: Option<String>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    subgoals: &'a [String],
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    gates: &'a [String],
    turns: u32,
    usage: Value,
}

impl<'a> Record<'a> {
    /// The record of a goal, with these entries as its `progress_log`.
    pub fn new(stored: &'a Stored, progress_log: &'a [LogLine]) -> Self {
        let (goal, spec) = (&stored.goal, stored.goal.spec());
        let (pace, (interval_ms, schedule)) = match &spec.pace {
            Pace::Continuous => ("continuous", (0, None)),
            Pace::Scheduled { schedule, .. } => ("scheduled", cadence(schedule)),
        };
        let mut usage = json!(goal.usage());
        if let Some(figures) = usage.as_object_mut() {
            figures.retain(|_, figure| !figure.is_null());
        }
        Record {
            goal_id: goal.id(),
            text: &spec.objective,
            status: goal.status().name(),
            interval_ms,
            schedule,
            next_wake_at: Time(goal.next_wake_at().unwrap_or(goal.updated_at())),
            runtime: match spec.agent.as_ref().map(|agent| &agent.program) {
                Some(AgentProgram::Named(name)) => name,
                Some(AgentProgram::Acp(_)) => "agent-acp",
                Some(AgentProgram::Command(_)) => "agent-cmd",
                None => "unknown",
            },
            created_at: Time(goal.created_at()),
            updated_at: Time(goal.updated_at()),
            progress_log,
            last_wake_at: goal.last_turn().0.map(Time),
            last_report_at: goal.last_turn().1.map(Time),
            consecutive_failures: goal.failures(),
            revision: stored.revision,
            node: &stored.node.name,
            folder: &spec.folder,
            pace,
            phase: goal.phase(),
            reason: goal.status().reason(),
            proof: goal.status().proof(),
            detail: goal.detail(),
            waiting: goal.waiting().map(ToString::to_string),
            subgoals: &spec.subgoals,
            gates: &spec.checks.gates,
            turns: goal.turns(),
            usage,
        }
    }
}

fn cadence(schedule: &Schedule) -> (u64, Option<Value>) {
    match schedule {
        Schedule::Interval { interval_ms } => (*interval_ms, None),
        Schedule::TimeOfDay { time, timezone } => {
            let time = time.format("%H:%M").to_string();
            (DAY_MS, Some(json!({ "type": "time_of_day", "time": time, "timezone": timezone })))
        }
        Schedule::Weekday { days, time, timezone } => {
            let days: Vec<_> = days.iter().map(|day| day.to_string().to_lowercase()).collect();
            let time = time.format("%H:%M").to_string();
            (7 * DAY_MS, Some(json!({ "type": "weekday", "days": days, "time": time, "timezone": timezone })))
        }
    }
}

#[derive(Debug, Serialize)]
struct Time(#[serde(serialize_with = "milliseconds")] Timestamp);

fn milliseconds<S: Serializer>(time: &Timestamp, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&time.to_rfc3339_opts(SecondsFormat::Millis, true))
}
