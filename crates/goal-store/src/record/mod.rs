//! A goal as Agent Network writes it, with anet's fields after theirs. Unset fields are left out.

mod read;

use chrono::SecondsFormat;
use goal_core::schedule::Schedule;
use goal_core::{AgentProgram, Goal, Spec, Timestamp, text};
use serde::{Deserialize, Serialize, Serializer};
use serde_json::{Map, Value, json};

pub use self::read::{Incoming, read_schedule};
use crate::Stored;

const DAY_MS: u64 = 86_400_000;

/// Every field that a record takes from the store. Any other is somebody else's, and is preserved.
const OWN_FIELDS: &str = "goal_id text status interval_ms next_wake_at created_at updated_at progress_log last_wake_at \
    last_report_at consecutive_failures node folder pace phase reason proof detail waiting subgoals gates standing when \
    when_changed until times max_late_ms keep_context archived turns usage revision";

/// One entry of a goal's history, in short.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct LogLine {
    /// When.
    pub ts: Timestamp,
    /// The entry's label.
    pub status: String,
    /// Its words: for anet's own entries, one line of at most 500 characters.
    pub summary: String,
    /// The entry as another program wrote it, if one did. This is then its JSON.
    pub verbatim: Option<Value>,
}

impl Serialize for LogLine {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match &self.verbatim {
            Some(entry) => entry.serialize(serializer),
            None => serializer.collect_map([
                ("ts", &millisecond_time(self.ts)),
                ("status", &self.status),
                ("summary", &self.summary),
            ]),
        }
    }
}

/// The parts of a record that an edit of `goals.json` can change.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shown {
    /// A digest of the text.
    pub text: u64,
    /// The schedule, if there is one.
    pub schedule: Option<Schedule>,
    /// The status's name.
    pub status: String,
}

impl Shown {
    /// What a goal's record shows now.
    pub fn of(goal: &Goal) -> Shown {
        let schedule = goal.spec().recurrence().map(|pace| pace.schedule.clone());
        Shown { text: text::digest(&goal.spec().objective), schedule, status: goal.status().name().into() }
    }
}

/// `2026-06-28T02:05:00.000Z`.
pub fn millisecond_time(time: Timestamp) -> String {
    time.to_rfc3339_opts(SecondsFormat::Millis, true)
}

impl Stored {
    /// Its record in `goals.json` and in `--json` output, with these entries as its `progress_log`.
    pub fn record(&self, progress_log: &[LogLine]) -> Value {
        let (goal, spec, theirs) = (&self.goal, self.goal.spec(), &self.extra.fields);
        let pace = spec.recurrence();
        let interval_ms = pace.map_or(0, |pace| match pace.schedule {
            Schedule::Interval { interval_ms } => interval_ms,
            Schedule::Weekday { .. } => 7 * DAY_MS,
            _ => DAY_MS,
        });
        let mut usage = json!(goal.usage());
        usage.as_object_mut().into_iter().for_each(|figures| figures.retain(|_, figure| !figure.is_null()));
        let time = |time: Option<Timestamp>| json!(time.map(millisecond_time));
        let unless_empty = |list: &[String]| json!(Some(list).filter(|list| !list.is_empty()));
        let if_true = |flag: bool| json!(flag.then_some(true));
        let fields = [
            ("goal_id", json!(goal.id())),
            ("text", json!(spec.objective)),
            ("status", json!(goal.status().name())),
            ("interval_ms", json!(interval_ms)),
            ("schedule", json!(self.schedule_object())),
            ("next_wake_at", time(goal.next_wake_at().or(Some(goal.updated_at())))),
            ("parent_task_id", json!(theirs.get("parent_task_id"))),
            ("report_to", json!(theirs.get("report_to"))),
            ("runtime", theirs.get("runtime").cloned().unwrap_or_else(|| runtime_name(spec).into())),
            ("created_at", time(Some(goal.created_at()))),
            ("updated_at", time(Some(goal.updated_at()))),
            ("progress_log", json!(progress_log)),
            ("last_wake_at", time(goal.last_turn().0)),
            ("last_report_at", time(goal.last_turn().1)),
            ("consecutive_failures", json!(goal.failures())),
            ("node", json!(self.node.name)),
            ("folder", json!(spec.folder.to_string_lossy())),
            ("pace", json!(if pace.is_some() { "scheduled" } else { "continuous" })),
            ("phase", json!(goal.phase())),
            ("reason", json!(goal.status().reason())),
            ("proof", json!(goal.status().proof())),
            ("detail", json!(Some(goal.detail()).filter(|detail| !detail.is_empty()))),
            ("waiting", json!(goal.waiting().map(ToString::to_string))),
            ("subgoals", unless_empty(&spec.subgoals)),
            ("gates", unless_empty(&spec.checks.gates)),
            ("standing", if_true(pace.is_some_and(|pace| pace.standing))),
            ("when", json!(pace.map(|pace| &pace.when))),
            ("when_changed", json!(pace.map(|pace| &pace.when_changed))),
            ("until", json!(pace.map(|pace| &pace.until))),
            ("times", json!(pace.map(|pace| pace.times))),
            ("max_late_ms", json!(pace.and_then(|pace| pace.max_late).map(|late| late.as_millis() as u64))),
            ("keep_context", if_true(pace.is_some_and(|pace| pace.keep_context))),
            ("archived", if_true(self.archived)),
            ("turns", json!(goal.turns())),
            ("usage", usage),
            ("revision", json!(self.revision)),
        ];
        let mut record: Map<_, _> = fields
            .into_iter()
            .filter(|(_, value)| !value.is_null())
            .map(|(name, value)| (name.into(), value))
            .collect();
        for (name, value) in theirs.iter().filter(|(name, _)| *name != "schedule") {
            record.entry(name).or_insert_with(|| value.clone());
        }
        record.into()
    }

    /// Its schedule as the tools show it.
    pub fn cadence(&self) -> Option<Value> {
        self.schedule_object().or_else(|| Some(json!(self.goal.spec().recurrence()?.schedule)))
    }

    /// The object as it was imported, while that still says the same; none for a plain interval.
    fn schedule_object(&self) -> Option<Value> {
        let schedule = &self.goal.spec().recurrence()?.schedule;
        let says_the_same = |object: &&Value| {
            read_schedule(object, schedule.timezone().unwrap_or_default()).as_ref() == Ok(schedule)
        };
        if let Some(imported) = self.extra.fields.get("schedule").filter(says_the_same) {
            return Some(imported.clone());
        }
        let mut object = json!(schedule);
        match schedule {
            Schedule::Interval { .. } => return None,
            Schedule::TimeOfDay { time, .. } | Schedule::Weekday { time, .. } => {
                object["time"] = time.format("%H:%M").to_string().into()
            }
            Schedule::Cron { .. } | Schedule::Once { .. } => {}
        }
        if let Schedule::Weekday { days, .. } = schedule {
            object["days"] = days.iter().map(|day| day.to_string().to_lowercase()).collect();
        }
        Some(object)
    }
}

/// The `runtime` of a goal that nobody named one for.
pub fn runtime_name(spec: &Spec) -> &str {
    match spec.agent.as_ref().map(|agent| &agent.program) {
        Some(AgentProgram::Named(name)) => name,
        Some(AgentProgram::Acp(_)) => "agent-acp",
        Some(AgentProgram::Command(_)) => "agent-cmd",
        None => "unknown",
    }
}
