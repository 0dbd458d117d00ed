use std::ffi::{OsStr, OsString};
use std::io;
use std::path::PathBuf;
use std::process::Stdio;

use process_wrap::tokio::{CommandWrap, ProcessSession};
use tokio::process::Command;

/// A program to start. It inherits the environment, less what is hidden.
#[derive(Debug, Clone)]
pub struct Launch {
    pub(crate) program: OsString,
    pub(crate) arguments: Vec<OsString>,
    pub(crate) folder: Option<PathBuf>,
    pub(crate) environment: Vec<(OsString, Option<OsString>)>,
    pub(crate) merge_output: bool,
}

/// Why a program did not start.
#[derive(Debug, thiserror::Error)]
#[error("cannot start `{program}`{}: {source}", folder.as_ref().map(|f| format!(" in {}", f.display())).unwrap_or_default())]
pub struct SpawnError {
    /// The program.
    pub program: String,
    /// Where it was to run.
    pub folder: Option<PathBuf>,
    /// What the system said.
    pub source: io::Error,
}

impl Launch {
    /// A program, by path or by name on `PATH`.
    pub fn new(program: impl Into<OsString>) -> Self {
        let program = program.into();
        Launch { program, arguments: Vec::new(), folder: None, environment: Vec::new(), merge_output: false }
    }

    /// A command line for `sh -c`.
    pub fn shell(command: &str) -> Self {
        Launch::new("/bin/sh").args(["-c", command])
    }

    /// Adds arguments.
    pub fn args(mut self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.arguments.extend(arguments.into_iter().map(|argument| argument.as_ref().to_owned()));
        self
    }

    /// Sets the working directory.
    pub fn folder(mut self, folder: impl Into<PathBuf>) -> Self {
        self.folder = Some(folder.into());
        self
    }

    /// Sets an environment variable.
    pub fn env(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        self.environment.push((name.into(), Some(value.into())));
        self
    }

    /// Keeps environment variables from the child.
    pub fn hide(mut self, names: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.environment.extend(names.into_iter().map(|name| (name.as_ref().to_owned(), None)));
        self
    }

    /// Sends standard error down the same pipe as standard output, which keeps the two in order.
    pub fn merge_output(mut self) -> Self {
        self.merge_output = true;
        self
    }

    /// Starts it to run on by itself, in a session of its own, with its output going to `log`. The result
    /// ends when it does, and can be dropped without ending it.
    pub fn detach(&self, log: std::fs::File) -> Result<impl Future<Output = ()> + use<>, SpawnError> {
        let start = || {
            let mut command = self.command();
            command.stdin(Stdio::null()).stderr(log.try_clone()?).stdout(log);
            CommandWrap::from(command).wrap(ProcessSession).spawn()
        };
        let mut process = start().map_err(|error| self.error(error))?;
        Ok(async move { drop(process.inner_mut().wait().await) })
    }

    pub(crate) fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.args(&self.arguments);
        if let Some(folder) = &self.folder {
            command.current_dir(folder).env("PWD", folder);
        }
        for (name, value) in &self.environment {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        command
    }

    pub(crate) fn error(&self, source: io::Error) -> SpawnError {
        SpawnError {
            program: self.program.to_string_lossy().into_owned(),
            folder: self.folder.clone(),
            source,
        }
    }
}
