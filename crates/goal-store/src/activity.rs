use std::fs::File;
use std::time::SystemTime;

use goal_core::Timestamp;

/// When a project's turns and checks run, which tells who can have edited its files. It is a file that
/// is locked while one runs, and stamped when one ends.
#[derive(Debug)]
pub struct Activity {
    pub(crate) file: File,
}

impl Activity {
    /// Notes that a turn or a check begins or ends.
    pub fn set_working(&self, is_working: bool) {
        // Failing here can only make an edit look like a remote sender's, who cannot loosen a goal either.
        let _ = match is_working {
            true => self.file.lock_shared(),
            false => self
                .file
                .set_len(1)
                .and_then(|()| self.file.set_modified(SystemTime::now()))
                .and(self.file.unlock()),
        };
    }

    /// Whether one is running now, or has ended at or after `time`.
    pub fn covers(&self, time: Timestamp) -> bool {
        let is_running = self.file.try_lock().map(|()| self.file.unlock()).is_err();
        let ended =
            self.file.metadata().ok().filter(|file| file.len() > 0).and_then(|file| file.modified().ok());
        is_running || ended.is_some_and(|ended| Timestamp::from(ended) >= time)
    }
}
