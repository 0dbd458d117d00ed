//! `anet logs`.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::Args;

use crate::error::{Error, Exit};
use crate::machine::Machine;
use crate::ui;

const MOST_BYTES: u64 = 4 * 1024 * 1024;
const LOOK_EVERY: Duration = Duration::from_millis(100);

/// Print the end of a node's newest log, or of a detached run's
#[derive(Debug, Args)]
pub struct LogsArgs {
    /// The node
    node: String,
    /// Go on printing what is added
    #[arg(long, short)]
    follow: bool,
    /// How many lines
    #[arg(long, short = 'n', alias = "n", default_value_t = 30, value_name = "N")]
    lines: usize,
}

/// The logs with their sizes, the one that was written last at the end.
fn logs(folder: &Path) -> Vec<(PathBuf, u64)> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut files: Vec<_> = entries
        .filter_map(|entry| Some((entry.path(), entry.metadata().ok().filter(|file| file.is_file())?)))
        .collect();
    files.sort_by_key(|(_, file)| file.modified().ok());
    files.into_iter().map(|(path, file)| (path, file.len())).collect()
}

/// The whole lines from an offset on, and the offset after them.
fn read_from(path: &Path, offset: u64) -> io::Result<(String, u64)> {
    let (mut file, mut bytes) = (File::open(path)?, Vec::new());
    file.seek(SeekFrom::Start(offset))?;
    file.take(MOST_BYTES).read_to_end(&mut bytes)?;
    if (bytes.len() as u64) < MOST_BYTES {
        bytes.truncate(bytes.iter().rposition(|byte| *byte == b'\n').map_or(0, |end| end + 1));
    }
    Ok((String::from_utf8_lossy(&bytes).into(), offset + bytes.len() as u64))
}

/// A file's last lines, and the offset after them.
pub fn tail(path: &Path, count: usize) -> io::Result<(String, u64)> {
    let (text, end) = read_from(path, fs::metadata(path)?.len().saturating_sub(MOST_BYTES))?;
    let lines: Vec<_> = text.split_inclusive('\n').collect();
    Ok((lines[lines.len().saturating_sub(count)..].concat(), end))
}

pub async fn execute(machine: &Machine, args: LogsArgs) -> Result<Exit, Error> {
    let folder = machine.node(&args.node).await?.node.folder().join("logs");
    let mut printed = logs(&folder);
    match printed.last_mut() {
        Some((newest, offset)) => {
            let text;
            (text, *offset) = tail(newest, args.lines)?;
            ui::print_piece(&text)?;
        }
        None => ui::print(ui::PLAIN, format!("Node `{}` has no logs yet.", args.node)),
    }
    if !args.follow {
        return Ok(Exit::Success);
    }
    loop {
        tokio::time::sleep(LOOK_EVERY).await;
        // A new day, or a new run, starts a new file.
        let mut present = logs(&folder);
        for (path, size) in &mut present {
            let offset = printed.iter().find(|(known, _)| known == path).map_or(0, |(_, offset)| *offset);
            if offset != *size
                && let Ok((text, end)) = read_from(path, if offset > *size { 0 } else { offset })
            {
                *size = end;
                if ui::print_piece(&text).is_err() {
                    return Ok(Exit::Success);
                }
            }
        }
        printed = present;
    }
}
