//! Waiting for something that another process does.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

/// Tries a check until it passes, and gives its last failure once the time is up.
pub fn within(limit: Duration, mut check: impl FnMut() -> Result<()>) -> Result<()> {
    let start = Instant::now();
    loop {
        match check() {
            Err(_) if start.elapsed() < limit => thread::sleep(Duration::from_millis(20)),
            result => return result.with_context(|| format!("after {limit:?}")),
        }
    }
}
