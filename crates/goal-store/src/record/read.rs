//! Reading a record that anybody may have written.

use std::time::Duration;

use chrono::DateTime;
use goal_core::schedule::{MIN_INTERVAL, Schedule, Tz, parse_zone};
use goal_core::{
    BlockReason, Completion, Entry, Happening, Pace, Past, PauseReason, Recurrence, Status, Timestamp, text,
};
use serde_json::{Map, Value};

use super::{OWN_FIELDS, Shown};

const LONGEST_INTERVAL_MS: f64 = 100.0 * 365.0 * 86_400_000.0;

/// A record that makes sense. Nothing in it is trusted yet.
#[derive(Debug, Clone, PartialEq)]
pub struct Incoming {
    /// Its `goal_id`.
    pub id: String,
    /// The revision that it was written from, if anet wrote it first.
    pub revision: Option<u64>,
    /// Its `text`.
    pub text: String,
    /// Its subgoals.
    pub subgoals: Vec<String>,
    /// Its gates, which are commands.
    pub gates: Vec<String>,
    /// Its schedule and conditions, two of which are commands.
    pub pace: Pace,
    /// Its status, times and counters.
    pub past: Past,
    /// Its `progress_log`, verbatim.
    pub entries: Vec<Entry>,
    /// The fields to preserve.
    pub fields: Map<String, Value>,
}

impl Incoming {
    /// `zone` is for a schedule that names none. The error says what makes no sense.
    pub fn read(record: &Value, zone: Tz, now: Timestamp) -> Result<Incoming, String> {
        let words = |name: &str| record[name].as_str().map(str::to_owned);
        let list = |name: &str| record[name].as_array().into_iter().flatten();
        let texts = |name| list(name).filter_map(Value::as_str).map(str::to_owned).collect();
        let count = |name: &str| record[name].as_u64().map(|count| count.min(1_000_000_000) as u32);
        let time = |value: &Value| Some(DateTime::parse_from_rfc3339(value.as_str()?).ok()?.to_utc());

        let is_id = |id: &String| {
            (1..=128).contains(&id.len()) && id.chars().all(|c| c.is_alphanumeric() || "-_.:".contains(c))
        };
        let id = words("goal_id")
            .filter(is_id)
            .ok_or("its goal_id is missing, or is not letters, digits and dashes")?;
        let created_at = time(&record["created_at"]).unwrap_or(now);
        let entry = |entry: &Value| Entry {
            at: time(&entry["ts"]).unwrap_or(created_at),
            what: Happening::Imported { entry: entry.clone() },
        };
        let entries: Vec<_> = list("progress_log").map(entry).collect();
        let labelled =
            |labels: &'static [&str]| entries.iter().filter(|entry| labels.contains(&entry.what.label()));
        let was_auto_paused = entries.iter().rev().take(2).any(|entry| entry.what.label() == "auto-paused");
        let status = match words("status").unwrap_or_default().trim().to_lowercase().as_str() {
            "active" => Status::Active,
            "paused" if was_auto_paused => Status::Paused(PauseReason::AgentFailed),
            "paused" => Status::Paused(PauseReason::ByHand),
            "blocked" => Status::Blocked(BlockReason::AgentBlocked),
            // A proof never comes from a file.
            "complete" | "completed" => Status::Complete(Completion::ByHand),
            "failed" => Status::Failed,
            "cancelled" | "canceled" => Status::Cancelled,
            other => return Err(format!("`{}` is not a status", text::one_line(other, 40))),
        };

        let mut fields = record.as_object().cloned().unwrap_or_default();
        fields.retain(|name, _| !OWN_FIELDS.split_whitespace().any(|own| own == name));
        let schedule = match &record["schedule"] {
            Value::Null if record["pace"] == "continuous" && record["interval_ms"] == 0 => None,
            Value::Null => Some(interval(&record["interval_ms"])?),
            object => Some(read_schedule(object, zone)?),
        };
        // The zone is pinned, so that a later change of the node's does not look like an edit.
        if let Some((zone, Value::Object(object))) =
            schedule.as_ref().and_then(Schedule::timezone).zip(fields.get_mut("schedule"))
        {
            object.entry("timezone").or_insert(zone.name().into());
        }
        let pace = schedule.map_or(Pace::Continuous, |schedule| {
            Pace::from(Recurrence {
                schedule,
                standing: record["standing"] == true,
                when: words("when"),
                when_changed: words("when_changed"),
                until: words("until"),
                times: count("times"),
                max_late: record["max_late_ms"].as_u64().map(Duration::from_millis),
                keep_context: record["keep_context"] == true,
                self_paced: false,
            })
        });
        let past = Past {
            status,
            detail: if status == Status::Active { String::new() } else { "it was imported so".into() },
            created_at,
            updated_at: time(&record["updated_at"]).unwrap_or(created_at),
            next_wake_at: time(&record["next_wake_at"]).unwrap_or(now),
            last_turn: (time(&record["last_wake_at"]), time(&record["last_report_at"])),
            turns: count("turns").unwrap_or(labelled(&["wake"]).count() as u32),
            failures: count("consecutive_failures").unwrap_or(0),
            results: labelled(&["report", "complete", "error"]).map(|entry| entry.what.to_string()).collect(),
        };
        let text = words("text").ok_or("it has no text")?;
        let (revision, subgoals, gates) = (record["revision"].as_u64(), texts("subgoals"), texts("gates"));
        Ok(Incoming { id, revision, text, subgoals, gates, pace, past, entries, fields })
    }

    /// The parts of it that can be edits.
    pub fn shown(&self) -> Shown {
        let schedule = match &self.pace {
            Pace::Continuous => None,
            Pace::Scheduled(pace) => Some(pace.schedule.clone()),
        };
        Shown { text: text::digest(&self.text), schedule, status: self.past.status.name().into() }
    }
}

fn interval(milliseconds: &Value) -> Result<Schedule, String> {
    let allowed = MIN_INTERVAL.as_millis() as f64..=LONGEST_INTERVAL_MS;
    let interval_ms = milliseconds.as_f64().filter(|length| allowed.contains(length));
    Ok(Schedule::Interval {
        interval_ms: interval_ms.ok_or("interval_ms must be a number from 60000 up")? as u64,
    })
}

/// Reads a schedule object, such as `{"type": "time_of_day", "time": "09:00"}`. `zone` is for one that
/// names none.
pub fn read_schedule(object: &Value, zone: Tz) -> Result<Schedule, String> {
    let words = |name: &str| object[name].as_str().ok_or(format!("the schedule has no {name}"));
    let zone = match &object["timezone"] {
        Value::Null => zone,
        _ => parse_zone(words("timezone")?).map_err(|error| error.to_string())?,
    };
    let time = || {
        words("time").and_then(|time| {
            Some(time).filter(|time| time.contains(':')).ok_or("write the time as 09:00".into())
        })
    };
    let spelling = match words("type")? {
        "interval" => return interval(&object["interval_ms"]),
        "time_of_day" => format!("daily {}", time()?),
        "weekday" => {
            let days = object["days"].as_array().into_iter().flatten().map(|day| day.as_str().unwrap_or("?"));
            format!("{} {}", days.collect::<Vec<_>>().join(","), time()?)
        }
        "cron" => format!("cron {}", words("expression")?),
        "once" => format!("at {}", words("at")?),
        other => return Err(format!("`{}` is not a kind of schedule", text::one_line(other, 40))),
    };
    // A one-off whose time has gone is still a schedule; what becomes of it is the goal's business.
    Schedule::parse(&spelling, zone, Timestamp::UNIX_EPOCH).map_err(|error| error.to_string())
}
