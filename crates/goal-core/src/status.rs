use std::fmt;

use serde::{Deserialize, Serialize};

/// Where a goal stands. Nothing leaves a terminal status.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// May take turns; may be waiting.
    Active,
    /// Kept, and resumable.
    Paused(PauseReason),
    /// Needs a person's decision, and is resumable.
    Blocked(BlockReason),
    /// Terminal.
    Complete(Completion),
    /// Terminal: the goal can never run.
    Failed,
    /// Terminal.
    Cancelled,
}

/// Why a goal is paused.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PauseReason {
    /// Someone asked.
    ByHand,
    /// A signal arrived, or the turn was cancelled.
    Interrupted,
    /// The budget's turns are used up.
    TurnLimit,
    /// The budget's time is used up, or a wait would outlast it.
    TimeLimit,
    /// The budget's tokens are used up.
    TokenLimit,
    /// The budget's money is used up.
    CostLimit,
    /// The agent kept failing.
    AgentFailed,
    /// The judge or the stop hook gave no usable answer.
    JudgeFailed,
    /// A login or billing error.
    Auth,
}

/// Why a goal is blocked.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BlockReason {
    /// The agent said that it cannot go on.
    AgentBlocked,
    /// The judge said that the goal cannot be met.
    Impossible,
    /// The goal is said to be met, but nothing proves it.
    Unproved,
    /// Turns are going by and nothing changes.
    Stalled,
    /// A protected file was changed and not put back.
    ProtectedChanged,
    /// The agent keeps asking for something that it may not do.
    Permission,
    /// The stop hook kept asking for another turn.
    HookLimit,
}

/// How a goal came to be complete.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Completion {
    /// Its checks passed.
    Met(Proof),
    /// Someone closed it. This is never reported as met.
    ByHand,
    /// Its wakes are all done.
    TimesReached,
}

/// What a met goal's result rests on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Proof {
    /// A gate went from failing to passing, and no existing test or recipe was changed.
    Gates,
    /// The judge quoted a line that the host observed.
    Judge,
    /// The agent's word.
    Claim,
}

impl Status {
    /// Whether the goal is over for good.
    pub fn is_terminal(self) -> bool {
        matches!(self, Status::Complete(_) | Status::Failed | Status::Cancelled)
    }

    /// The status as files and JSON output name it.
    pub fn name(self) -> &'static str {
        match self {
            Status::Active => "active",
            Status::Paused(_) => "paused",
            Status::Blocked(_) => "blocked",
            Status::Complete(_) => "complete",
            Status::Failed => "failed",
            Status::Cancelled => "cancelled",
        }
    }

    /// The reason as files and JSON output name it.
    pub fn reason(self) -> Option<&'static str> {
        Some(match self {
            Status::Active | Status::Failed | Status::Cancelled => return None,
            Status::Paused(PauseReason::ByHand) | Status::Complete(Completion::ByHand) => "by_hand",
            Status::Paused(PauseReason::Interrupted) => "interrupted",
            Status::Paused(PauseReason::TurnLimit) => "turn_limit",
            Status::Paused(PauseReason::TimeLimit) => "time_limit",
            Status::Paused(PauseReason::TokenLimit) => "token_limit",
            Status::Paused(PauseReason::CostLimit) => "cost_limit",
            Status::Paused(PauseReason::AgentFailed) => "agent_failed",
            Status::Paused(PauseReason::JudgeFailed) => "judge_failed",
            Status::Paused(PauseReason::Auth) => "auth",
            Status::Blocked(BlockReason::AgentBlocked) => "agent_blocked",
            Status::Blocked(BlockReason::Impossible) => "impossible",
            Status::Blocked(BlockReason::Unproved) => "unproved",
            Status::Blocked(BlockReason::Stalled) => "stalled",
            Status::Blocked(BlockReason::ProtectedChanged) => "protected_changed",
            Status::Blocked(BlockReason::Permission) => "permission",
            Status::Blocked(BlockReason::HookLimit) => "hook_limit",
            Status::Complete(Completion::Met(_)) => "met",
            Status::Complete(Completion::TimesReached) => "times_reached",
        })
    }

    /// The proof, if the goal was met.
    pub fn proof(self) -> Option<Proof> {
        match self {
            Status::Complete(Completion::Met(proof)) => Some(proof),
            _ => None,
        }
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.proof(), self.reason()) {
            (Some(proof), _) => write!(f, "complete ({proof})"),
            (None, Some(reason)) => write!(f, "{} ({reason})", self.name()),
            (None, None) => f.write_str(self.name()),
        }
    }
}

impl fmt::Display for Proof {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Proof::Gates => "proved by gates",
            Proof::Judge => "proved by the judge",
            Proof::Claim => "claimed, not proved",
        })
    }
}
