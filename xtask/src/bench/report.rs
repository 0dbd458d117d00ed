//! Printing figures and goals.

use std::fmt::Display;
use std::fs;

use anyhow::Result;

pub fn figure(label: &str, value: impl Display) {
    println!("  {label:<52} {value}");
}

pub fn time(label: &str, seconds: f64) {
    figure(
        label,
        if seconds < 1.0 { format!("{:.2} ms", seconds * 1000.0) } else { format!("{seconds:.2} s") },
    );
}

pub fn memory(label: &str, mebibytes: f64) {
    figure(label, format!("{mebibytes:.1} MiB"));
}

pub fn at_most(label: &str, value: f64, goal: f64, unit: &str) {
    judge(label, format!("{value:.2} {unit} (goal: at most {goal})"), value <= goal);
}

pub fn at_least(label: &str, value: f64, goal: f64, unit: &str) {
    judge(label, format!("{value:.2} {unit} (goal: at least {goal})"), value >= goal);
}

fn judge(label: &str, value: String, is_met: bool) {
    figure(label, format!("{value}  {}", if is_met { "met" } else { "MISSED" }));
}

pub fn load_average() -> Result<String> {
    Ok(fs::read_to_string("/proc/loadavg")?.split(' ').take(3).collect::<Vec<_>>().join(" "))
}

pub fn machine() -> Result<String> {
    let processors = fs::read_to_string("/proc/cpuinfo")?;
    let model = processors.lines().find_map(|line| line.strip_prefix("model name")?.split_once(": "));
    let (model, cores) =
        (model.map_or(std::env::consts::ARCH, |(_, model)| model), std::thread::available_parallelism()?);
    Ok(format!("{cores} cores of {model}; load average {}", load_average()?))
}
