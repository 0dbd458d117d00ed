//! A lock that the kernel lifts when its holder dies, and a named pipe to wake that holder. Unlike a
//! socket, a pipe has no limit on the length of its path.

use std::fs::{self, File, OpenOptions, TryLockError};
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;

use async_trait::async_trait;
use nix::sys::stat::Mode;
use rustix::fs::OFlags;
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe;

use crate::error::At;
use crate::{Claim, Home, StoreError};

pub(super) struct FileClaim {
    path: PathBuf,
    nudges: pipe::Receiver,
    /// With no writer, the pipe would read as ended for ever.
    _writer: pipe::Sender,
    lock: File,
}

impl FileClaim {
    pub(super) fn take(home: &Home, id: &str) -> Result<Self, StoreError> {
        let (lock, path) = (home.lock_file("goal", id)?, home.lock_path("nudge", id)?);
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => {
                return Err(StoreError::Held(goal_core::text::short_id(id).into()));
            }
            locked => locked.at("lock", &path)?,
        }
        if !path.exists() {
            nix::unistd::mkfifo(&path, Mode::S_IRUSR | Mode::S_IWUSR).at("create", &path)?;
        }
        let nudges = pipe::OpenOptions::new().open_receiver(&path).at("open", &path)?;
        let writer = pipe::OpenOptions::new().open_sender(&path).at("open", &path)?;
        Ok(FileClaim { path, nudges, _writer: writer, lock })
    }
}

impl Drop for FileClaim {
    fn drop(&mut self) {
        // Both happen by themselves, but late if a child is between fork and exec with our descriptors.
        let _ = fs::remove_file(&self.path);
        let _ = self.lock.unlock();
    }
}

#[async_trait]
impl Claim for FileClaim {
    async fn changed(&mut self) {
        if self.nudges.read(&mut [0; 256]).await.is_err() {
            // The holder still learns of a change at its next write.
            std::future::pending::<()>().await;
        }
    }
}

/// Opening a pipe that nobody reads fails, which tells that the goal is not held.
pub(super) fn line_to_holder(home: &Home, id: &str) -> Result<Option<File>, StoreError> {
    let path = home.lock_path("nudge", id)?;
    Ok(OpenOptions::new().write(true).custom_flags(OFlags::NONBLOCK.bits() as i32).open(path).ok())
}

pub(super) fn nudge(home: &Home, id: &str) -> Result<(), StoreError> {
    // A full pipe is a holder with nudges to read already, and a broken one is no holder.
    line_to_holder(home, id)?.map(|mut line| line.write(&[0]));
    Ok(())
}
