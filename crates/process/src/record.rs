//! What is running, kept on disk for whoever must end it if the supervisor is killed.

use std::fs::{self, File, OpenOptions};
use std::io;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::scope::{Reaper, Scope};
use crate::table;

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Running {
    boot: String,
    pub(crate) scopes: Vec<Scope>,
}

#[derive(Debug)]
pub(crate) struct RecordFile {
    pub(crate) path: PathBuf,
    file: File,
}

impl Running {
    pub(crate) fn new() -> Self {
        Running { boot: table::boot(), scopes: Vec::new() }
    }
}

impl RecordFile {
    pub(crate) fn create(path: PathBuf) -> io::Result<Self> {
        Ok(RecordFile {
            file: OpenOptions::new().write(true).create_new(true).mode(0o600).open(&path)?,
            path,
        })
    }

    /// One write, which a kill cannot tear. It needs no sync, as no process outlives the machine,
    /// and no truncation, as the reader stops after one value.
    pub(crate) fn write(&self, running: &Running) -> io::Result<()> {
        self.file.write_all_at(&serde_json::to_vec(running)?, 0)
    }
}

/// Ends everything that a dead supervisor's record file lists, and removes the file.
pub async fn sweep(record: &Path) -> io::Result<()> {
    let bytes = match fs::read(record) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
        bytes => bytes?,
    };
    let running = serde_json::Deserializer::from_slice(&bytes).into_iter::<Running>().flatten().next();
    for scope in running.filter(|running| running.boot == table::boot()).unwrap_or_default().scopes {
        Reaper::new(scope, false).stop().await;
    }
    // The watchdog and a resume may both get here.
    let _ = fs::remove_file(record);
    Ok(())
}
