//! Reasons to spend nothing for a while.

use std::fmt;
use std::time::Duration;

use chrono::DateTime;
use serde::{Deserialize, Serialize};

use crate::text;
use crate::time::{Timestamp, format_duration, format_time, parse_duration};

/// The longest that an agent, a judge or a person may park a goal.
pub const MAX_WAIT: Duration = Duration::from_secs(24 * 3600);

/// What to wait for.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Wait {
    /// A length of time.
    For(Duration),
    /// An instant.
    Until(Timestamp),
    /// The end of a process.
    Pid(u32),
    /// A change in the gates' results.
    Gates,
    /// A shell command to exit 0. No marker can ask for this.
    Command(String),
}

/// Why a wait cannot be carried out.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum WaitError {
    /// The tag has no single, readable attribute.
    #[error(
        "`{0}` is not a wait; use one of for=\"20m\", until=\"2027-01-05T06:00:00Z\", pid=\"123\" or for=\"gates\""
    )]
    Unreadable(String),
    /// The time has gone by.
    #[error("{} is in the past", format_time(*.0))]
    Past(Timestamp),
    /// The process does not exist.
    #[error("process {0} is not running")]
    NoProcess(u32),
    /// The goal's next look may be on another machine.
    #[error(
        "several machines share this goal, so a process id does not do; wait for a time or for the gates"
    )]
    Shared,
    /// The goal has no gates.
    #[error("this goal has no gates to wait for")]
    NoGates,
}

impl Wait {
    /// Reads what stands between `<goal-wait` and `/>`.
    pub(crate) fn from_attributes(attributes: &str) -> Result<Wait, WaitError> {
        let read = || {
            let (name, value) = attributes.split_once('=')?;
            let value = value.trim().trim_matches(['"', '\'', '“', '”']).trim();
            match name.trim().to_lowercase().as_str() {
                "for" if value.eq_ignore_ascii_case("gates") => Some(Wait::Gates),
                "for" => parse_duration(value).ok().map(Wait::For),
                "until" => DateTime::parse_from_rfc3339(value).ok().map(|time| Wait::Until(time.to_utc())),
                "pid" => value.parse().ok().filter(|pid| *pid > 0).map(Wait::Pid),
                _ => None,
            }
        };
        read().ok_or_else(|| WaitError::Unreadable(text::one_line(attributes, 80)))
    }
}

impl fmt::Display for Wait {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Wait::For(duration) => f.write_str(&format_duration(*duration)),
            Wait::Until(time) => f.write_str(&format_time(*time)),
            Wait::Pid(pid) => write!(f, "process {pid} to end"),
            Wait::Gates => f.write_str("the gates' results to change"),
            Wait::Command(command) => write!(f, "{} to succeed", text::inline_code(command)),
        }
    }
}

/// Who or what parked a goal.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WaitCause {
    /// The agent's wait marker.
    Agent,
    /// The judge's `wait`.
    Judge,
    /// A command.
    Person,
    /// A usage or rate limit.
    Limit,
    /// A pause before trying again after a failure.
    Retry,
    /// A scheduled goal's limit for the day.
    Budget,
}

/// A wait in progress. No model is called until it is over.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Waiting {
    /// What the goal is waiting for.
    pub wait: Wait,
    /// Who asked.
    pub cause: WaitCause,
    /// When it began.
    pub since: Timestamp,
    /// When it ends at the latest.
    pub until: Timestamp,
    /// When to look next at a process, a command or the gates.
    pub(crate) next_probe: Option<Timestamp>,
    pub(crate) probes: u32,
    /// What the first look found: the process's identity, or a digest of the gates' results.
    pub(crate) first_seen: Option<u64>,
}

impl fmt::Display for Waiting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let until = format_time(self.until);
        match &self.wait {
            Wait::For(_) | Wait::Until(_) => {
                let length = format_duration(crate::time::between(self.since, self.until));
                write!(f, "waiting {length}, until {until}")?;
            }
            wait => write!(f, "waiting for {wait}, until {until} at the latest")?,
        }
        f.write_str(match self.cause {
            WaitCause::Agent => ", as the agent asked",
            WaitCause::Judge => ", as the judge asked",
            WaitCause::Person => "",
            WaitCause::Limit => ", for a usage limit to lift",
            WaitCause::Retry => ", to try again",
            WaitCause::Budget => ", for its daily limit to lift",
        })
    }
}
