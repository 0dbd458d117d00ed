//! goal-core's tests, in one binary. Anything timed runs on the simulator's clock.
#![allow(clippy::unwrap_used, clippy::disallowed_types)]

mod chat;
mod chat_lines;
mod commands;
mod done;
mod failures;
mod invariants;
mod limits;
mod markers;
mod nodes;
mod parsers;
mod permissions;
mod prompts;
mod protected;
mod reports;
mod schedules;
mod sim;
mod stalls;
mod waits;
mod wakes;

use proptest::test_runner::{Config, RngSeed};

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(20_270_102), failure_persistence: None, ..Config::default() }
}
