//! How long an agent may retry by itself. Longer waits belong to the host, which survives a restart.

use std::time::Duration;

use goal_core::{Failure, FailureClass, Timestamp};
use tokio::time::Instant;

const PATIENCE: Duration = Duration::from_secs(30);
const MAX_RETRIES: u32 = 4;

/// Retries in a row, with no word from the model between them.
#[derive(Default)]
pub(super) struct Retries {
    count: u32,
    waited: Duration,
    began: Option<Instant>,
}

#[derive(Debug, PartialEq)]
pub(super) enum Patience {
    /// The agent said how long it waits, and that is short.
    Wait,
    /// The agent did not say, so it has until then to be heard from.
    Until(Instant),
    RunOut,
}

impl Retries {
    pub(super) fn one_more(&mut self, class: FailureClass, wait: Option<Duration>) -> Patience {
        self.count += 1;
        self.waited = self.waited.saturating_add(wait.unwrap_or_default());
        // An expired token is refreshed on the first retry.
        let (retries, patience) = match class {
            FailureClass::Auth => (1, Duration::from_secs(5)),
            _ => (MAX_RETRIES, PATIENCE),
        };
        match wait {
            _ if self.count > retries || self.waited > patience => Patience::RunOut,
            Some(_) => Patience::Wait,
            None => Patience::Until(*self.began.get_or_insert_with(Instant::now) + PATIENCE),
        }
    }
}

/// Gives a limit that names no reset time the end of the wait that was asked for.
pub(crate) fn lifting_after(mut failure: Failure, wait: Option<Duration>) -> Failure {
    if let FailureClass::Limit { resets_at } = &mut failure.class {
        *resets_at = resets_at.or(wait.map(|wait| goal_core::time::after(now(), wait)));
    }
    failure
}

pub(crate) fn now() -> Timestamp {
    chrono::Utc::now()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn retries_ridden_out(class: FailureClass, waits: &[u64]) -> usize {
        let mut retries = Retries::default();
        let waits = waits.iter().map(|seconds| Some(Duration::from_secs(*seconds)));
        waits.take_while(|wait| retries.one_more(class, *wait) == Patience::Wait).count()
    }

    #[test]
    fn only_brief_trouble_is_ridden_out() {
        assert_eq!(retries_ridden_out(FailureClass::Outage, &[1; 10]), 4);
        assert_eq!(retries_ridden_out(FailureClass::Outage, &[6, 9, 18, 36]), 2);
        assert_eq!(retries_ridden_out(FailureClass::Limit { resets_at: None }, &[3600]), 0);
        assert_eq!(retries_ridden_out(FailureClass::Auth, &[1; 10]), 1);
    }

    #[test]
    fn waits_of_unknown_length_share_one_deadline() {
        let mut retries = Retries::default();
        let first = retries.one_more(FailureClass::Outage, None);
        assert!(matches!(first, Patience::Until(_)));
        assert_eq!(retries.one_more(FailureClass::Outage, None), first);
    }
}
