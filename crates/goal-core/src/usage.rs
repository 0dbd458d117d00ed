use std::ops::{Add, AddAssign};

use serde::{Deserialize, Serialize};

/// What model calls used up. A figure that nobody reported is `None`, never zero.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    /// Tokens sent, cached ones included.
    pub input_tokens: Option<u64>,
    /// Tokens received, reasoning included.
    pub output_tokens: Option<u64>,
    /// Cost in US dollars.
    pub cost_usd: Option<f64>,
}

impl Usage {
    /// Input and output tokens together.
    pub fn tokens(&self) -> Option<u64> {
        merge(self.input_tokens, self.output_tokens, u64::saturating_add)
    }

    /// How far this running total has grown past `earlier`.
    pub fn since(&self, earlier: &Usage) -> Usage {
        let grown = |now: Option<u64>, then: Option<u64>| Some(now?.saturating_sub(then.unwrap_or(0)));
        Usage {
            input_tokens: grown(self.input_tokens, earlier.input_tokens),
            output_tokens: grown(self.output_tokens, earlier.output_tokens),
            cost_usd: self.cost_usd.map(|now| (now - earlier.cost_usd.unwrap_or(0.0)).max(0.0)),
        }
    }
}

fn merge<T: Copy>(a: Option<T>, b: Option<T>, add: impl Fn(T, T) -> T) -> Option<T> {
    a.zip(b).map(|(a, b)| add(a, b)).or(a).or(b)
}

impl Add for Usage {
    type Output = Usage;

    fn add(self, more: Usage) -> Usage {
        // A negative or infinite cost would switch the cost limit off.
        let cost = more.cost_usd.filter(|cost| (0.0..1e12).contains(cost));
        Usage {
            input_tokens: merge(self.input_tokens, more.input_tokens, u64::saturating_add),
            output_tokens: merge(self.output_tokens, more.output_tokens, u64::saturating_add),
            cost_usd: merge(self.cost_usd, cost, f64::add),
        }
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, more: Usage) {
        *self = *self + more;
    }
}

/// An agent's conversation, which outlives the agent's process.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Conversation {
    /// What the agent calls it.
    pub id: String,
    /// For an agent that reports running totals, the totals that have been counted already.
    pub counted: Usage,
}
