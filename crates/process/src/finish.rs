//! Runs a child to its end, streaming its output in bounded memory.

use std::io;
use std::pin::pin;
use std::process::Stdio;

use encoding_rs::{Decoder, UTF_8};
use tokio::io::AsyncWriteExt;
use tokio::net::unix::pipe;

use crate::{Child, Ending};

const CHUNK: usize = 64 * 1024;

/// Which pipe some output came down.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stream {
    /// Standard output.
    Out,
    /// Standard error.
    Err,
}

struct Reader {
    stream: Stream,
    pipe: Option<pipe::Receiver>,
    decoder: Decoder,
}

impl Reader {
    fn new(stream: Stream, pipe: Option<pipe::Receiver>) -> Self {
        Reader { stream, pipe, decoder: UTF_8.new_decoder() }
    }

    async fn readable(&self) -> io::Result<()> {
        match &self.pipe {
            Some(pipe) => pipe.readable().await,
            None => std::future::pending().await,
        }
    }

    /// Passes on one chunk, and says how many bytes it had. `polled` says that tokio saw it coming.
    fn read(
        &mut self,
        polled: bool,
        buffer: &mut [u8],
        sink: &mut impl FnMut(Stream, &str),
    ) -> io::Result<usize> {
        let Some(pipe) = &self.pipe else { return Ok(0) };
        let read = if polled {
            pipe.try_read(buffer)
        } else {
            rustix::io::read(pipe, &mut *buffer).map_err(Into::into)
        };
        let length = match read {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => return Ok(0),
            read => read?,
        };
        let mut text = String::with_capacity(self.decoder.max_utf8_buffer_length(length).unwrap_or(CHUNK));
        let _ = self.decoder.decode_to_string(&buffer[..length], &mut text, length == 0);
        if !text.is_empty() {
            sink(self.stream, &text);
        }
        if length == 0 {
            self.pipe = None;
        }
        Ok(length)
    }

    /// Passes on what an ended child left in the pipe, without waiting for its descendants.
    fn drain(&mut self, buffer: &mut [u8], sink: &mut impl FnMut(Stream, &str)) -> io::Result<()> {
        let Some(pipe) = &self.pipe else { return Ok(()) };
        let mut left = Some(rustix::io::ioctl_fionread(pipe)?);
        while let Some(before) = left {
            let length = self.read(false, buffer, sink)? as u64;
            left = before.checked_sub(length).filter(|_| length > 0);
        }
        Ok(())
    }

    /// A server that the child left behind would die of SIGPIPE at its next log line, so the pipe
    /// gets a reader that lasts as long as it does.
    fn hand_over(self) -> io::Result<()> {
        if let Some(pipe) = self.pipe {
            let mut reader = tokio::process::Command::new("/bin/cat");
            reader.stdin(pipe.into_blocking_fd()?).stdout(Stdio::null()).stderr(Stdio::null());
            reader.env_clear().current_dir("/").process_group(0).spawn()?;
        }
        Ok(())
    }
}

impl Child {
    /// Makes [`Child::finish`] keep what the child left running after any exit code. A failing build
    /// is no reason to end its compiler daemon.
    pub fn keep_on_failure(mut self) -> Self {
        self.keeps_on_failure = true;
        self
    }

    /// Writes `input`, closes standard input, and passes output to `sink` until the child itself ends.
    ///
    /// If it exits 0, whatever it left running is kept. If it ends in any other way, or `give_up`
    /// finishes first, all of that is ended.
    pub async fn finish(
        mut self,
        input: &[u8],
        give_up: impl Future<Output = ()>,
        mut sink: impl FnMut(Stream, &str),
    ) -> io::Result<Ending> {
        let mut out = Reader::new(Stream::Out, self.stdout.take());
        let mut err = Reader::new(Stream::Err, self.stderr.take());
        let (stdin, keeps_on_failure) = (self.stdin.take(), self.keeps_on_failure);
        let mut feed = pin!(async move {
            if let Some(mut stdin) = stdin {
                // A child need not read its input.
                let _ = stdin.write_all(input).await;
            }
            std::future::pending::<()>().await;
        });
        let mut give_up = pin!(give_up);
        let mut buffer = vec![0; CHUNK];
        let ending = loop {
            let ready = tokio::select! {
                ending = self.wait() => break ending?,
                () = &mut give_up => break Ending::Stopped,
                () = &mut feed => continue,
                ready = out.readable() => ready.map(|()| &mut out),
                ready = err.readable() => ready.map(|()| &mut err),
            };
            if ready?.read(true, &mut buffer, &mut sink)? > 0 {
                // A pipe that is always full must not starve timers and signals.
                tokio::task::coop::consume_budget().await;
            }
        };
        out.drain(&mut buffer, &mut sink)?;
        err.drain(&mut buffer, &mut sink)?;
        if ending == Ending::Exited(0) || (keeps_on_failure && matches!(ending, Ending::Exited(_))) {
            self.release();
            out.hand_over().and(err.hand_over())?;
        } else {
            self.stop().await;
        }
        Ok(ending)
    }
}
