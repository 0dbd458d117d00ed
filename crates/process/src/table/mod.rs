//! The system's table of processes. Nothing else in this crate differs between systems.

#[cfg(target_os = "linux")]
mod linux;
// Linux's tests build it too, so that it cannot break unseen.
#[cfg(any(test, not(target_os = "linux")))]
mod portable;

#[cfg(target_os = "linux")]
use linux as system;
#[cfg(not(target_os = "linux"))]
use portable as system;
pub(crate) use system::{all, boot, command_line, environment, find, ignores_hangups, now};

/// A process that is alive. Zombies are left out.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Process {
    pub(crate) pid: u32,
    pub(crate) parent: u32,
    pub(crate) group: u32,
    pub(crate) session: u32,
    /// When it started, on the clock that [`now`] reads.
    pub(crate) started: u64,
}
