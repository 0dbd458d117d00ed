//! What a goal may use up.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{PauseReason, Usage};

/// What a goal may use up between one resume and the next.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Limits {
    /// Turns.
    pub turns: Option<u32>,
    /// Time on the wall clock, waits included.
    pub time: Option<Duration>,
    /// Input and output tokens, the judge's included.
    pub tokens: Option<u64>,
    /// US dollars, the judge's included.
    pub cost_usd: Option<f64>,
    /// How long one turn may run.
    pub turn_timeout: Duration,
    /// Failures in a row that pause the goal. `None` is 3, or 5 for a scheduled goal.
    pub failures: Option<u32>,
}

impl Default for Limits {
    fn default() -> Self {
        Limits {
            turns: Some(20),
            time: None,
            tokens: None,
            cost_usd: None,
            turn_timeout: Duration::from_secs(3600),
            failures: None,
        }
    }
}

impl Limits {
    /// The limit on tokens or cost that this usage reaches, if any, and the words for that.
    pub fn reached_by(&self, used: Usage) -> Option<(PauseReason, String)> {
        let tokens = self.tokens.zip(used.tokens()).filter(|(limit, used)| used >= limit);
        let cost = self.cost_usd.zip(used.cost_usd).filter(|(limit, used)| used >= limit);
        match (tokens, cost) {
            (Some((limit, used)), _) => {
                Some((PauseReason::TokenLimit, format!("used {used} of {limit} tokens")))
            }
            (_, Some((limit, used))) => {
                Some((PauseReason::CostLimit, format!("spent ${used:.4} of ${limit}")))
            }
            _ => None,
        }
    }
}
