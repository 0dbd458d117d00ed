//! Putting questions to the person at the terminal.

use std::fs::{File, OpenOptions};
use std::io::{ErrorKind, IsTerminal, Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::time::Duration;

use goal_core::permission::ToolUse;
use goal_sched::Answer;
use rustix::termios::{QueueSelector, tcflush, tcgetpgrp};

use super::{DOUBTFUL, styled};

pub const PERMISSION_QUESTION: &str =
    "Allow it? [y] once, [a] always in this goal or chat, [n] no (no answer in 2m is no):";

/// The terminal, if a person may be at it. A background job that read it would be stopped.
pub fn terminal() -> Option<File> {
    let mut options = OpenOptions::new();
    options.read(true).write(true).custom_flags(rustix::fs::OFlags::NONBLOCK.bits() as i32);
    let is_attended = std::io::stdin().is_terminal() && std::io::stderr().is_terminal();
    let terminal = is_attended.then(|| options.open("/dev/tty").ok())??;
    (tcgetpgrp(&terminal).ok()? == rustix::process::getpgrp()).then_some(terminal)
}

pub fn is_attended() -> bool {
    terminal().is_some()
}

/// Asks a question whose answer is no unless a person says yes.
pub async fn confirm(question: &str) -> bool {
    let Some(mut terminal) = terminal() else { return false };
    let _ = (tcflush(&terminal, QueueSelector::IFlush), write!(std::io::stderr(), "{question}"));
    matches!(read_line(&mut terminal).await.trim().to_lowercase().as_str(), "y" | "yes")
}

pub async fn ask(mut terminal: File, tool: &ToolUse) -> Answer {
    // Keys that were pressed before the question are no answer to it.
    let _ = tcflush(&terminal, QueueSelector::IFlush);
    let _ = writeln!(anstream::stderr(), "{}", styled(DOUBTFUL, &goal_sched::describe::request(tool)));
    loop {
        let _ = write!(std::io::stderr(), "{PERMISSION_QUESTION} ");
        let line = read_line(&mut terminal).await;
        if let Some(answer) = answer(&line).or(line.trim().is_empty().then_some(Answer::No)) {
            return answer;
        }
    }
}

pub fn answer(line: &str) -> Option<Answer> {
    match line.trim().to_lowercase().as_str() {
        "y" | "yes" | "o" | "once" => Some(Answer::Once),
        "a" | "always" => Some(Answer::Always),
        "n" | "no" => Some(Answer::No),
        _ => None,
    }
}

/// Polls, because a blocking read could not be cancelled and macOS cannot wait on `/dev/tty`.
async fn read_line(terminal: &mut File) -> String {
    let mut line = [0; 256];
    loop {
        match terminal.read(&mut line) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => {
                tokio::time::sleep(Duration::from_millis(30)).await
            }
            read => return String::from_utf8_lossy(&line[..read.unwrap_or(0)]).into_owned(),
        }
    }
}
