//! Timing a command and watching its memory.

use std::fs::{self, File};
use std::process::{Command, Stdio};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use goal_core::text::ends;

use crate::stage::home;

/// How anet exits when it has used up its turns, as most benchmarks have it do.
pub const OUT_OF_TURNS: i32 = 3;

#[derive(Clone, Copy)]
pub struct Cost {
    pub seconds: f64,
    /// Of the process itself, without its children.
    pub peak_mebibytes: f64,
}

/// Runs a command that must exit with one of these codes. Its output goes to a file, as to a log.
pub fn cost(command: &mut Command, codes: &[i32]) -> Result<Cost> {
    let log = File::create(home("output.log"))?;
    let start = Instant::now();
    let mut child = command.stdin(Stdio::null()).stderr(log.try_clone()?).stdout(log).spawn()?;
    let (pid, (running, ended)) = (child.id(), channel::<()>());
    // The kernel's figure after an exit mixes in the children and the parent, so it is read before.
    let watcher = thread::spawn(move || {
        let mut peak = 0.0;
        while ended.recv_timeout(Duration::from_millis(10)) == Err(RecvTimeoutError::Timeout) {
            peak = peak_mebibytes(pid).unwrap_or(peak);
        }
        peak
    });
    let status = child.wait()?;
    let seconds = start.elapsed().as_secs_f64();
    drop(running);
    let is_expected = status.code().is_some_and(|code| codes.contains(&code));
    ensure!(is_expected, "{:?} ended with {status}:\n{}", command.get_program(), ends(&output()?, 3000));
    Ok(Cost { seconds, peak_mebibytes: watcher.join().expect("the watcher does not panic") })
}

/// What the last measured command printed.
pub fn output() -> Result<String> {
    Ok(String::from_utf8_lossy(&fs::read(home("output.log"))?).into_owned())
}

/// The most resident memory that a running process has had.
pub fn peak_mebibytes(pid: u32) -> Option<f64> {
    Some(status(pid, "VmHWM:")? / 1024.0)
}

/// A number from the kernel's account of a running process or thread. Memory is in KiB.
pub fn status(id: u32, field: &str) -> Option<f64> {
    let status = fs::read_to_string(format!("/proc/{id}/status")).ok()?;
    status.lines().find_map(|line| line.strip_prefix(field))?.trim_end_matches("kB").trim().parse().ok()
}

/// Each contender's results. They take turns, so that a busy spell falls on all alike.
pub fn interleave<C, T>(
    rounds: usize,
    contenders: &[C],
    mut measure: impl FnMut(&C) -> Result<T>,
) -> Result<Vec<Vec<T>>> {
    let mut results: Vec<Vec<T>> = contenders.iter().map(|_| Vec::new()).collect();
    for _ in 0..rounds {
        for (contender, results) in contenders.iter().zip(&mut results) {
            results.push(measure(contender)?);
        }
    }
    Ok(results)
}

/// Not a number if there are none, which meets no goal.
pub fn median<T>(items: &[T], figure: impl Fn(&T) -> f64) -> f64 {
    let mut figures: Vec<f64> = items.iter().map(figure).collect();
    figures.sort_by(f64::total_cmp);
    match figures.len() {
        0 => f64::NAN,
        count => (figures[(count - 1) / 2] + figures[count / 2]) / 2.0,
    }
}

/// The least figure that this many in a hundred do not exceed. Not a number if there are none.
pub fn percentile(figures: &[f64], percent: usize) -> f64 {
    let mut figures = figures.to_vec();
    figures.sort_by(f64::total_cmp);
    let rank = (figures.len() * percent).div_ceil(100);
    figures.get(rank.saturating_sub(1)).copied().unwrap_or(f64::NAN)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_median_is_the_middle_figure() {
        let median = |figures: &[f64]| super::median(figures, |figure| *figure);
        assert_eq!((median(&[9.0, 1.0, 2.0]), median(&[4.0, 1.0, 9.0, 2.0])), (2.0, 3.0));
        assert!(median(&[]).is_nan());
    }

    #[test]
    fn a_percentile_is_rounded_up_to_a_figure() {
        let p99 = |count| super::percentile(&Vec::from_iter((1..=count).rev().map(f64::from)), 99);
        assert_eq!((p99(40), p99(200)), (40.0, 198.0));
        assert!(p99(0).is_nan());
    }
}
