use serde::{Deserialize, Serialize};

use crate::Timestamp;

/// Why an agent or a judge gave no answer.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    /// Decides what happens next.
    pub class: FailureClass,
    /// The cause, for a person.
    pub message: String,
}

/// The kinds of failure that call for different treatment. Take them from structured events and
/// protocol errors, never from words in a reply.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FailureClass {
    /// A usage or rate limit. The goal waits, at no cost in turns or failures.
    Limit {
        /// When the limit lifts, if the provider said.
        resets_at: Option<Timestamp>,
    },
    /// A server error or no network. The goal backs off.
    Outage,
    /// A bad login or no credit. The goal pauses at once.
    Auth,
    /// The conversation is gone or too long. The goal starts a fresh one.
    LostConversation,
    /// Anything else. The goal tries again a few times.
    Other,
}

impl Failure {
    /// A failure whose message is cut to a size that is worth storing.
    pub fn new(class: FailureClass, message: impl AsRef<str>) -> Self {
        Failure { class, message: crate::text::ends(message.as_ref().trim(), 2000).into_owned() }
    }

    /// A failure of class [`FailureClass::Other`].
    pub fn other(message: impl AsRef<str>) -> Self {
        Failure::new(FailureClass::Other, message)
    }
}

impl FailureClass {
    /// The class of a model API's HTTP status.
    pub fn of_http_status(status: u16) -> Self {
        match status {
            401..=403 => FailureClass::Auth,
            429 => FailureClass::Limit { resets_at: None },
            408 | 500..=599 => FailureClass::Outage,
            _ => FailureClass::Other,
        }
    }
}
