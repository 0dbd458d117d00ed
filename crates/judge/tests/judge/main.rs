#![allow(clippy::unwrap_used)]

mod altered;
mod disabled;
mod evidence;
mod shadowed;
#[cfg(feature = "local")]
mod workspace;

fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(20_270_102);
    proptest::test_runner::Config { cases, rng_seed, failure_persistence: None, ..Default::default() }
}
