use std::ffi::OsString;
use std::path::Path;
use std::process::Stdio;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::{fs, io};

use process_wrap::tokio::{CommandWrap, ProcessSession};
use serde::Serialize;
use tokio::net::unix::pipe;
use tokio::process::Command;

use crate::record::{RecordFile, Running, sweep};
use crate::scope::{Reaper, Scope, has_tag};
use crate::{Child, Launch, SpawnError, table};

/// Agents drop variables with `KEY`, `SECRET` or `TOKEN` in their names, so this has none of those.
const TAG_PREFIX: &str = "ANET_CHILD_";

/// Starts children and keeps track of them. Clones share one record.
#[derive(Debug, Clone)]
pub struct Supervisor {
    shared: Arc<Shared>,
}

#[derive(Debug)]
struct Shared {
    tag_prefix: String,
    owner: OsString,
    born: u64,
    state: Mutex<State>,
}

#[derive(Debug)]
struct State {
    children: u64,
    running: Running,
    guard: Option<Guard>,
}

#[derive(Debug)]
struct Guard {
    record: RecordFile,
    /// Wakes when its standard input closes, which the kernel does however this process ends.
    _watchdog: tokio::process::Child,
}

impl Drop for Guard {
    fn drop(&mut self) {
        // Every child holds the supervisor, so none is left by now.
        let _ = fs::remove_file(&self.record.path);
    }
}

/// A process that outlived the child that started it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Survivor {
    /// Its id.
    pub pid: u32,
    /// Its command line.
    pub command: String,
}

/// A supervisor with no watchdog: its children outlive a `kill -9` of this process.
impl Default for Supervisor {
    fn default() -> Self {
        Supervisor::new(OsString::new())
    }
}

impl Supervisor {
    fn new(owner: OsString) -> Self {
        let tag_prefix = format!("{TAG_PREFIX}{:016X}_", uuid::Uuid::new_v4().as_u64_pair().1);
        let state = Mutex::new(State { children: 0, running: Running::new(), guard: None });
        Supervisor { shared: Arc::new(Shared { tag_prefix, owner, born: table::now(), state }) }
    }

    /// A supervisor whose children end even if this process is killed.
    ///
    /// `records` is a folder that no other live supervisor uses; whatever an earlier one left running
    /// is ended first. `sweeper` is a program and arguments that, given one more argument, call
    /// [`sweep`] on it. [`owners_of`] and [`running_owners`] find `owner` on descendants.
    pub async fn guarded(records: &Path, owner: &str, sweeper: &[OsString]) -> io::Result<Self> {
        fs::create_dir_all(records)?;
        for stale in fs::read_dir(records)? {
            sweep(&stale?.path()).await?;
        }
        let supervisor = Supervisor::new(owner.into());
        let record = RecordFile::create(records.join(&supervisor.shared.tag_prefix))?;
        // A waiting shell costs far less memory than a waiting copy of the sweeper.
        let mut watchdog = Command::new("/bin/sh");
        let script = r#"trap '' HUP INT TERM; read -r _; [ ! -e "$0" ] || exec "$@" "$0""#;
        watchdog.args(["-c", script]).arg(&record.path).args(sweeper).current_dir("/").process_group(0);
        let watchdog = watchdog.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        supervisor.state().guard = Some(Guard { record, _watchdog: watchdog });
        Ok(supervisor)
    }

    /// Starts a child with its three standard streams on pipes. Call it inside a tokio runtime.
    pub fn spawn(&self, launch: &Launch) -> Result<Child, SpawnError> {
        let tag = {
            let mut state = self.state();
            state.children += 1;
            format!("{}{}=", self.shared.tag_prefix, state.children)
        };
        let scope = Scope { tag, leader: None, keep_before: 0 };
        self.start(launch, scope.clone()).map_err(|error| {
            self.forget(&scope);
            launch.error(error)
        })
    }

    fn start(&self, launch: &Launch, mut scope: Scope) -> io::Result<Child> {
        let mut command = launch.command();
        command.env(scope.tag.trim_end_matches('='), &self.shared.owner).stdin(Stdio::piped());
        let (stdout, writer) = io::pipe()?;
        let (stderr, error_writer) = io::pipe()?;
        command.stderr(if launch.merge_output { writer.try_clone()? } else { error_writer }).stdout(writer);
        let stdout = pipe::Receiver::from_owned_fd(stdout.into())?;
        let stderr = pipe::Receiver::from_owned_fd(stderr.into())?;

        // Recorded first, so that there is no moment in which a kill would orphan the child.
        self.record(&scope)?;
        let process = CommandWrap::from(command).wrap(ProcessSession).spawn()?;
        scope.leader = process.id().map(|pid| (pid, crate::identity(pid).unwrap_or(self.shared.born)));
        let child = Child::new(self.clone(), scope.clone(), process, stdout, stderr);
        self.record(&scope)?;
        Ok(child)
    }

    /// From now on nothing outlives this supervisor, if it ends with [`Supervisor::end_all`] or is killed.
    pub fn keep_nothing(&self) -> io::Result<()> {
        self.record(&self.everything())
    }

    /// Ends all that its children ever started.
    pub async fn end_all(&self) {
        Reaper::new(self.everything(), true).stop().await;
    }

    fn everything(&self) -> Scope {
        Scope { tag: self.shared.tag_prefix.clone(), leader: None, keep_before: 0 }
    }

    /// What this supervisor's children started that is still running, without those processes' own
    /// children.
    pub fn survivors(&self) -> Vec<Survivor> {
        let mut found = table::all();
        found.retain(|process| {
            process.started >= self.shared.born && has_tag(process, &self.shared.tag_prefix)
        });
        let roots = found.iter().filter(|process| found.iter().all(|other| other.pid != process.parent));
        roots
            .map(|root| Survivor { pid: root.pid, command: table::command_line(root.pid).join(" ") })
            .collect()
    }

    pub(crate) fn record(&self, scope: &Scope) -> io::Result<()> {
        self.replace(&scope.tag, Some(scope.clone()))
    }

    pub(crate) fn forget(&self, scope: &Scope) {
        // A stale record at worst ends, after a crash, a process that could have been kept.
        let _ = self.replace(&scope.tag, None);
    }

    fn replace(&self, tag: &str, scope: Option<Scope>) -> io::Result<()> {
        let state = &mut *self.state();
        state.running.scopes.retain(|scope| scope.tag != tag);
        state.running.scopes.extend(scope);
        state.guard.as_ref().map_or(Ok(()), |guard| guard.record.write(&state.running))
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.shared.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn marks_on(pid: u32) -> impl Iterator<Item = String> {
    let owner = |variable: String| Some(variable.strip_prefix(TAG_PREFIX)?.split_once('=')?.1.to_owned());
    table::environment(pid).into_iter().filter_map(owner)
}

/// The owners of the [guarded](Supervisor::guarded) supervisors that a process descends from. Its
/// ancestors are asked too, so clearing the environment hides none.
pub fn owners_of(pid: u32) -> Vec<String> {
    let ancestry = std::iter::successors(table::find(pid), |process| table::find(process.parent));
    ancestry.take(1000).flat_map(|process| [process.pid, process.session]).flat_map(marks_on).collect()
}

/// The owners that anything is running for.
pub fn running_owners() -> Vec<String> {
    table::all().iter().flat_map(|process| marks_on(process.pid)).collect()
}
