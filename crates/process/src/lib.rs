//! The one place that starts, watches and ends child processes.
//!
//! A [`Supervisor`] starts each child in a session of its own, so that it cannot touch the terminal,
//! and with a variable in its environment that marks all its descendants. A [`Child`] that is
//! stopped or dropped takes them with it, whatever process group they moved to. If the supervising
//! process is killed, a watchdog does the same from a record on disk.
//!
//! ```
//! use goal_process::{Ending, Launch, Supervisor};
//! # tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
//! let mut output = String::new();
//! let child = Supervisor::default().spawn(&Launch::shell("tr a-z A-Z")).unwrap();
//! let ending = child.finish(b"hi", std::future::pending(), |_, text| output.push_str(text)).await;
//! assert_eq!((ending.unwrap(), output.as_str()), (Ending::Exited(0), "HI"));
//! # });
//! ```
#![deny(missing_docs, unreachable_pub)]

mod child;
mod finish;
mod launch;
mod record;
mod scope;
mod supervisor;
mod table;

pub use child::{Child, Ending};
pub use finish::Stream;
pub use launch::{Launch, SpawnError};
pub use record::sweep;
pub use supervisor::{Supervisor, Survivor, owners_of, running_owners};

/// A number that tells this process from a later one with the same id, or `None` if it has ended.
pub fn identity(pid: u32) -> Option<u64> {
    table::find(pid).map(|process| process.started)
}

/// Sends SIGTERM, or else SIGKILL, to a process, if it still has this [`identity`].
pub fn signal(pid: u32, identity: u64, kill: bool) {
    use rustix::process::{Pid, Signal, kill_process};
    if let Some(target) = Pid::from_raw(pid as i32).filter(|_| crate::identity(pid) == Some(identity)) {
        // It may have ended by itself in between.
        let _ = kill_process(target, if kill { Signal::KILL } else { Signal::TERM });
    }
}

/// Whether this process was started with SIGHUP ignored, as `nohup` does.
pub fn ignores_hangups() -> bool {
    table::ignores_hangups()
}
