//! A running agent program, as messages in and messages out.

use std::collections::VecDeque;
use std::future::pending;
use std::net::Ipv4Addr;
use std::time::Duration;

use goal_core::{Failure, text};
use goal_process::{Child, Ending};
use serde_json::Value;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::process::ChildStdin;
use tokio::time::{Instant, timeout};

use super::lines::{Line, Lines};
use super::{GRACE, until};

const CHUNK: usize = 64 * 1024;
/// An agent that does not read this much is not read from either.
const MAX_UNSENT: usize = 8 * 1024 * 1024;
/// More than a pipe holds: anything further comes from a descendant of the dead program.
const MAX_AFTER_EXIT: usize = 2 * 1024 * 1024;
/// How long a dead program's pipes may stay open, held by its descendants.
const LINGER: Duration = Duration::from_millis(100);

pub(super) enum Input {
    Message(Value),
    FeedEvent(Value),
    Stderr(String),
    TooLarge,
    /// The program is gone, and everything that it wrote has been read.
    Closed(Failure),
}

/// Server-sent events that the program serves on loopback, beside its standard output.
pub(crate) struct Feed {
    pub(crate) port: u16,
    pub(crate) request: String,
}

pub(super) struct Wire {
    pub(super) child: Child,
    stdin: Option<ChildStdin>,
    stdout: Source<tokio::net::unix::pipe::Receiver>,
    stderr: Source<tokio::net::unix::pipe::Receiver>,
    feed: Source<TcpStream>,
    messages: Lines,
    feed_events: Lines,
    unsent: VecDeque<u8>,
    ready: VecDeque<Input>,
    /// The end of standard error, with whatever on standard output was no message.
    last_words: String,
    ending: Option<Ending>,
    closes_at: Option<Instant>,
    read_after_exit: usize,
}

struct Source<R> {
    reader: Option<R>,
    chunk: Vec<u8>,
}

impl<R: AsyncRead + Unpin> Source<R> {
    fn new(reader: Option<R>) -> Self {
        Source { reader, chunk: Vec::with_capacity(CHUNK) }
    }

    /// Gives no bytes once, at the end, and never finishes after that.
    async fn read(&mut self) -> &[u8] {
        let Some(reader) = &mut self.reader else { return pending().await };
        self.chunk.clear();
        if !matches!(reader.read_buf(&mut self.chunk).await, Ok(1..)) {
            self.reader = None;
        }
        &self.chunk
    }
}

impl Wire {
    pub(super) fn new(mut child: Child) -> Self {
        Wire {
            stdin: child.stdin.take(),
            stdout: Source::new(child.stdout.take()),
            stderr: Source::new(child.stderr.take()),
            feed: Source::new(None),
            child,
            messages: Lines::default(),
            feed_events: Lines::of_server_sent_events(),
            unsent: VecDeque::new(),
            ready: VecDeque::new(),
            last_words: String::new(),
            ending: None,
            closes_at: None,
            read_after_exit: 0,
        }
    }

    /// Queues a message. [`Wire::next`] writes it, so that two full pipes cannot deadlock.
    pub(super) fn send(&mut self, message: &Value) {
        if self.stdin.is_some() {
            self.unsent.extend(format!("{message}\n").as_bytes());
        }
    }

    /// A feed that cannot be reached ends at once.
    pub(super) async fn follow(&mut self, feed: Feed) {
        let connect = async {
            let mut stream = TcpStream::connect((Ipv4Addr::LOCALHOST, feed.port)).await.ok()?;
            stream.write_all(feed.request.as_bytes()).await.ok().map(|()| stream)
        };
        self.feed.reader = timeout(GRACE, connect).await.ok().flatten();
        self.ready.extend(self.feed.reader.is_none().then_some(Input::FeedEvent(Value::Null)));
    }

    /// Safe to cancel.
    pub(super) async fn next(&mut self) -> Input {
        loop {
            if let Some(input) = self.ready.pop_front() {
                return input;
            }
            let is_drained = self.stdout.reader.is_none() && self.stderr.reader.is_none();
            let is_over = self.ending.is_some() && (is_drained || self.read_after_exit > MAX_AFTER_EXIT);
            if is_over || !self.exchange().await {
                let how = self.ending.map_or("closed its output".to_owned(), |ending| ending.to_string());
                let last_words = text::plain(&self.last_words);
                return Input::Closed(Failure::other(format!("the agent {how} in mid-turn\n{last_words}")));
            }
        }
    }

    /// Moves one chunk, and says whether there may be more.
    async fn exchange(&mut self) -> bool {
        let may_read = self.unsent.len() < MAX_UNSENT;
        let write = async {
            match &mut self.stdin {
                Some(stdin) if !self.unsent.is_empty() => stdin.write(self.unsent.as_slices().0).await,
                _ => pending().await,
            }
        };
        let mut words = String::new();
        tokio::select! {
            biased;
            written = write => match written {
                Ok(length @ 1..) => drop(self.unsent.drain(..length)),
                _ => (self.stdin, self.unsent) = (None, VecDeque::new()),
            },
            ending = self.child.wait(), if self.ending.is_none() => {
                self.ending = Some(ending.unwrap_or(Ending::Stopped));
                self.closes_at = Some(Instant::now() + LINGER);
            }
            bytes = self.feed.read() => {
                self.feed_events.push(bytes, |line| {
                    if let Line::Message(event) = line {
                        self.ready.push_back(Input::FeedEvent(event));
                    }
                });
                self.ready.extend(bytes.is_empty().then_some(Input::FeedEvent(Value::Null)));
            }
            bytes = self.stdout.read(), if may_read => {
                self.read_after_exit += self.ending.map_or(0, |_| bytes.len());
                if bytes.is_empty() {
                    self.closes_at.get_or_insert(Instant::now() + GRACE);
                }
                self.messages.push(bytes, |line| match line {
                    Line::Message(message) => self.ready.push_back(Input::Message(message)),
                    Line::TooLarge => self.ready.push_back(Input::TooLarge),
                    Line::Noise(noise) => words.extend([&noise, "\n"]),
                });
            }
            bytes = self.stderr.read() => {
                self.read_after_exit += self.ending.map_or(0, |_| bytes.len());
                words = String::from_utf8_lossy(bytes).into_owned();
                self.ready.extend((!words.is_empty()).then(|| Input::Stderr(words.clone())));
            }
            () = until(self.closes_at) => return false,
        }
        self.last_words.push_str(&words);
        self.last_words
            .drain(..self.last_words.ceil_char_boundary(self.last_words.len().saturating_sub(1500)));
        true
    }

    /// Ends the program, and keeps what it left running in other process groups.
    pub(super) async fn retire(self, kill_after: Option<Duration>) {
        drop(self.stdin);
        match kill_after {
            Some(grace) => self.child.discard(grace).await,
            // Some agents never exit at the end of their input, so SIGTERM follows at once.
            None => self.child.retire(Duration::ZERO).await,
        }
    }
}
