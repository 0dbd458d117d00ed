use std::ffi::OsString;
use std::time::{SystemTime, UNIX_EPOCH};

use sysinfo::{Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

use super::Process;

fn read(which: ProcessesToUpdate<'_>, what: ProcessRefreshKind) -> Option<System> {
    let mut system = System::new().ok()?;
    system.refresh_processes_specifics(which, true, what.without_tasks());
    Some(system)
}

fn list(which: ProcessesToUpdate<'_>) -> Vec<Process> {
    let describe = |process: &sysinfo::Process| {
        let pid = process.pid().as_u32();
        // Not rustix's, which cannot return the group 0 of the system's own processes.
        let group = nix::unistd::getpgid(Some(nix::unistd::Pid::from_raw(pid as i32))).ok()?;
        Some(Process {
            pid,
            parent: process.parent().map_or(0, Pid::as_u32),
            group: group.as_raw() as u32,
            session: process.session_id().map_or(0, Pid::as_u32),
            started: process.start_time(),
        })
    };
    let Some(system) = read(which, ProcessRefreshKind::nothing()) else { return Vec::new() };
    let alive = system.processes().values().filter(|process| process.status() != ProcessStatus::Zombie);
    alive.filter(|process| process.parent().is_some()).filter_map(describe).collect()
}

pub(crate) fn all() -> Vec<Process> {
    list(ProcessesToUpdate::All)
}

pub(crate) fn find(pid: u32) -> Option<Process> {
    list(ProcessesToUpdate::Some(&[Pid::from_u32(pid)])).pop()
}

fn strings(pid: u32, what: ProcessRefreshKind, of: fn(&sysinfo::Process) -> &[OsString]) -> Vec<String> {
    let pid = Pid::from_u32(pid);
    let Some(system) = read(ProcessesToUpdate::Some(&[pid]), what) else { return Vec::new() };
    system.process(pid).into_iter().flat_map(of).map(|text| text.to_string_lossy().into_owned()).collect()
}

pub(crate) fn environment(pid: u32) -> Vec<String> {
    strings(pid, ProcessRefreshKind::nothing().with_environ(UpdateKind::Always), sysinfo::Process::environ)
}

pub(crate) fn command_line(pid: u32) -> Vec<String> {
    strings(pid, ProcessRefreshKind::nothing().with_cmd(UpdateKind::Always), sysinfo::Process::cmd)
}

/// Seconds since 1970.
pub(crate) fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs()
}

/// Start times on the wall clock do not repeat after a boot, so there is nothing to tell apart.
pub(crate) fn boot() -> String {
    String::new()
}

/// A child inherits an ignored signal, so it survives sending that to itself.
pub(crate) fn ignores_hangups() -> bool {
    std::process::Command::new("/bin/sh")
        .args(["-c", "kill -HUP $$"])
        .status()
        .is_ok_and(|status| status.success())
}

#[cfg(test)]
mod tests {
    use std::io::Read;
    use std::os::unix::process::CommandExt;
    use std::process::{Command, Stdio};

    use super::*;

    #[test]
    fn it_describes_a_child_until_that_ends() {
        let (before, mut shell) = (now(), Command::new("/bin/sh"));
        shell.args(["-c", "echo; read line"]).env("MARK", "a b").process_group(0);
        let mut child = shell.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        child.stdout.take().unwrap().read_exact(&mut [0]).unwrap();
        let (pid, own) = (child.id(), find(std::process::id()).unwrap());
        let found = find(pid).unwrap();
        assert_eq!((found.parent, found.group, found.session), (own.pid, pid, own.session));
        // On Linux a start is reckoned from the time of boot, and both are rounded down.
        assert!((before - 2..=now()).contains(&found.started), "{found:?} at {before}");
        assert!(all().contains(&found) && environment(pid).contains(&"MARK=a b".into()));
        assert_eq!(command_line(pid), ["/bin/sh", "-c", "echo; read line"]);
        child.wait().unwrap();
        assert_eq!((find(pid), boot()), (None, String::new()));
        assert_eq!(ignores_hangups(), crate::table::ignores_hangups());
    }
}
