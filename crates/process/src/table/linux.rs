use std::fs;

use rustix::time::{ClockId, clock_gettime};

use super::Process;

pub(crate) fn all() -> Vec<Process> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| find(entry.file_name().to_str()?.parse().ok()?)).collect()
}

pub(crate) fn find(pid: u32) -> Option<Process> {
    parse_stat(pid, &String::from_utf8_lossy(&fs::read(format!("/proc/{pid}/stat")).ok()?))
}

/// Reads the format of proc_pid_stat(5), whose second field is a name that may hold anything.
fn parse_stat(pid: u32, stat: &str) -> Option<Process> {
    let fields: Vec<_> = stat.rsplit_once(')')?.1.split_whitespace().collect();
    let id = |index: usize| fields.get(index)?.parse().ok();
    let process = Process {
        pid,
        parent: id(1)?,
        group: id(2)?,
        session: id(3)?,
        started: fields.get(19)?.parse().ok()?,
    };
    // A process whose first thread has ended shows as a zombie while its other threads run.
    let has_ended = matches!(fields[0], "Z" | "X") && id(17)? <= 1;
    (!has_ended).then_some(process)
}

fn strings(pid: u32, file: &str) -> Vec<String> {
    let bytes = fs::read(format!("/proc/{pid}/{file}")).unwrap_or_default();
    String::from_utf8_lossy(&bytes).split_terminator('\0').map(str::to_owned).collect()
}

pub(crate) fn environment(pid: u32) -> Vec<String> {
    strings(pid, "environ")
}

pub(crate) fn command_line(pid: u32) -> Vec<String> {
    strings(pid, "cmdline")
}

/// Clock ticks since boot.
pub(crate) fn now() -> u64 {
    let (time, rate) = (clock_gettime(ClockId::Boottime), rustix::param::clock_ticks_per_second());
    time.tv_sec as u64 * rate + time.tv_nsec as u64 * rate / 1_000_000_000
}

/// Start times repeat from one boot to the next; this does not.
pub(crate) fn boot() -> String {
    fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default()
}

pub(crate) fn ignores_hangups() -> bool {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask =
        status.lines().find_map(|line| u128::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    mask.is_some_and(|mask| mask & 1 == 1)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_process_name_cannot_shift_the_fields(name in "[ ()a-zZ0-9\n]{0,15}") {
            let stat = format!("7 ({name}) S 1 2 3 0 -1 0 0 0 0 0 0 0 0 0 20 0 1 0 4242 0");
            let expected = Process { pid: 7, parent: 1, group: 2, session: 3, started: 4242 };
            prop_assert_eq!(parse_stat(7, &stat), Some(expected));
        }
    }
}
