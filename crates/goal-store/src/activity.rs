use std::fs::File;
use std::io;
use std::time::SystemTime;

use goal_core::Timestamp;

/// The file's length when all work has ended in order, and when some has begun since.
const ENDED: u64 = 1;
const BEGUN: u64 = 2;

/// When the turns and checks of a project or a node run, which tells who can have edited its files. It is
/// a file that is locked while one runs, and stamped when one ends.
#[derive(Debug)]
pub struct Activity {
    pub(crate) file: File,
}

impl Activity {
    /// Notes that a turn or a check begins or ends.
    pub fn set_working(&self, is_working: bool) {
        // Failing here can only make an edit look like a remote sender's, who cannot loosen a goal either.
        let _ = match is_working {
            true => self.file.lock_shared().and_then(|()| self.file.set_len(BEGUN)),
            false => self.file.unlock().and_then(|()| self.settle().map(drop)),
        };
    }

    /// When one last ended, which is the end of time while one runs. One that a crash cut off is taken to end when that is first noticed.
    pub fn last_ended(&self) -> Option<Timestamp> {
        match self.settle() {
            Ok(ended) => ended.map(Timestamp::from),
            Err(_) => Some(Timestamp::MAX_UTC),
        }
    }

    /// Fails while any work is under way.
    fn settle(&self) -> io::Result<Option<SystemTime>> {
        self.file.try_lock()?;
        let ended = self.file.metadata().and_then(|file| match file.len() {
            0 => Ok(None),
            ENDED => file.modified().map(Some),
            _ => {
                let now = SystemTime::now();
                self.file.set_len(ENDED).and_then(|()| self.file.set_modified(now)).map(|()| Some(now))
            }
        });
        self.file.unlock().and(ended)
    }
}
