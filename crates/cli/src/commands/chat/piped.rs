//! A chat's input when it is no terminal.

use std::io::{BufRead, BufReader, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;
use goal_server::MAX_REQUEST_BYTES;
use tokio::sync::mpsc;

use super::Typed;
use crate::error::Error;

/// The lines of standard input, up to the first that cannot be read.
pub(super) fn open() -> mpsc::Receiver<Typed> {
    let (lines, typed) = mpsc::channel(1);
    std::thread::spawn(move || {
        let mut input = BufReader::new(
            DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(std::io::stdin()),
        );
        loop {
            let mut line = String::new();
            let (cause, next_step) = match input.by_ref().take(MAX_REQUEST_BYTES as u64).read_line(&mut line)
            {
                Ok(0) => return,
                Ok(MAX_REQUEST_BYTES..) => (
                    "a line is longer than the limit of 1 MiB",
                    "put the details in a file of the project, and name that",
                ),
                Ok(_) if !line.contains('\0') => {
                    match line
                        .split(['\r', '\n'])
                        .try_for_each(|line| lines.blocking_send(Typed::Line(line.into())))
                    {
                        Ok(()) => continue,
                        Err(_) => return,
                    }
                }
                _ => ("the input is not UTF-8 text, nor UTF-16 with a byte order mark", "save it as UTF-8"),
            };
            return drop(lines.blocking_send(Typed::Unreadable(Error::usage(cause, next_step))));
        }
    });
    typed
}
