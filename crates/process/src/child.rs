use std::os::unix::process::ExitStatusExt;
use std::time::Duration;
use std::{fmt, io};

use process_wrap::tokio::ChildWrapper;
use tokio::net::unix::pipe;
use tokio::process::ChildStdin;

use crate::scope::{Reaper, Scope};
use crate::{Supervisor, table};

/// A running child. Dropping it kills the child and everything that it started.
#[derive(Debug)]
pub struct Child {
    /// Its standard input, to be taken.
    pub stdin: Option<ChildStdin>,
    /// Its standard output, to be taken.
    pub stdout: Option<pipe::Receiver>,
    /// Its standard error, to be taken. A child blocks if nobody reads it.
    pub stderr: Option<pipe::Receiver>,
    pub(crate) keeps_on_failure: bool,
    process: Box<dyn ChildWrapper>,
    supervisor: Supervisor,
    /// `None` once nothing is left to end.
    scope: Option<Scope>,
}

/// How a child ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    /// By itself, with this exit code.
    Exited(i32),
    /// By this signal, which did not come from here.
    Signalled(i32),
    /// Because the caller gave up on it.
    Stopped,
}

impl Child {
    pub(crate) fn new(
        supervisor: Supervisor,
        scope: Scope,
        mut process: Box<dyn ChildWrapper>,
        stdout: pipe::Receiver,
        stderr: pipe::Receiver,
    ) -> Self {
        let stdin = process.stdin().take();
        Child {
            stdin,
            stdout: Some(stdout),
            stderr: Some(stderr),
            keeps_on_failure: false,
            process,
            supervisor,
            scope: Some(scope),
        }
    }

    /// Waits for the child itself to end, not for its descendants. Safe to cancel and to repeat.
    pub async fn wait(&mut self) -> io::Result<Ending> {
        let status = self.process.inner_mut().wait().await?;
        Ok(status.code().map_or_else(|| Ending::Signalled(status.signal().unwrap_or(0)), Ending::Exited))
    }

    /// Spares, from now on, what the child has started so far outside its own process group. Call it
    /// after each successful turn of a long-lived child.
    pub fn keep_started(&mut self) {
        if let Some(scope) = &mut self.scope {
            scope.keep_before = table::now();
            // A stale record at worst ends, after a crash, a process that could have been kept.
            let _ = self.supervisor.record(scope);
        }
    }

    /// Ends the child and what it started: asks, waits a second, kills, reaps.
    pub async fn stop(mut self) {
        if let Some(scope) = self.scope.clone() {
            Reaper::new(scope, true).stop().await;
        }
        let _ = tokio::time::timeout(Duration::from_secs(1), self.wait()).await;
        self.release();
    }

    /// Gives the child `grace` to exit by itself, then ends it and its own process group. Whatever it
    /// started in other groups is kept. Close its standard input first.
    pub async fn retire(mut self, grace: Duration) {
        self.let_exit(grace).await;
        self.stop().await;
    }

    /// As [`Child::retire`], but kills without asking first. For a child that has nothing to save and
    /// is slow to go.
    pub async fn discard(mut self, grace: Duration) {
        self.let_exit(grace).await;
    }

    async fn let_exit(&mut self, grace: Duration) {
        self.stdin = None;
        let _ = tokio::time::timeout(grace, self.wait()).await;
        if let Some(scope) = &mut self.scope {
            scope.keep_before = u64::MAX;
        }
    }

    /// Lets go of whatever the child left running.
    pub(crate) fn release(&mut self) {
        if let Some(scope) = self.scope.take() {
            self.supervisor.forget(&scope);
        }
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        if let Some(scope) = self.scope.clone() {
            Reaper::new(scope, true).kill();
        }
        self.release();
    }
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Ending::Exited(code) => write!(f, "exited with code {code}"),
            Ending::Signalled(signal) => write!(f, "was killed by signal {signal}"),
            Ending::Stopped => f.write_str("was stopped"),
        }
    }
}
