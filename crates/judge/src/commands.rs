//! The owner's shell commands: gates, hooks and notifications.

use std::path::{Path, PathBuf};
use std::time::Duration;

use goal_core::shell::CommandLine;
use goal_core::text::{self, inline_code};
use goal_core::{GateEnding, GateResult};
use goal_process::{Ending, Launch, Stream, Supervisor};
use tokio_util::sync::CancellationToken;
use xxhash_rust::xxh3::Xxh3Default;

use crate::{Excerpter, GATE_OUTPUT_BYTES, Source, Stop, Topic};

const HOOK_OUTPUT_BYTES: usize = 64 * 1024;

/// Runs shell commands in a goal's folder.
#[derive(Debug, Clone)]
pub struct Shell {
    /// Starts the processes.
    pub supervisor: Supervisor,
    /// The working directory.
    pub folder: PathBuf,
    /// Environment variables that commands must not see.
    pub hidden: Vec<String>,
}

/// Why a command cannot start.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum CommandError {
    /// The shell cannot parse it.
    #[error("the shell cannot read it: {0}")]
    Syntax(String),
    /// Its program is not on `PATH`.
    #[error("{} is not on PATH", inline_code(.0))]
    NoProgram(String),
    /// Its script is not there.
    #[error("{} does not exist", .0.display())]
    NoScript(PathBuf),
    /// Its script cannot be executed.
    #[error("{} is not executable", .0.display())]
    NotExecutable(PathBuf),
}

impl Shell {
    /// Runs a command, keeping the useful part of its output.
    pub async fn gate(
        &self,
        command: &str,
        topic: &Topic,
        timeout: Duration,
        cancel: &CancellationToken,
    ) -> Result<GateResult, Stop> {
        let mut output = Excerpter::new(topic, Source::Output, GATE_OUTPUT_BYTES);
        let launch = Launch::shell(command).merge_output();
        let mut whole = Xxh3Default::new();
        let keep = |_, piece: &str| {
            whole.update(piece.as_bytes());
            output.push(piece);
        };
        let ending = self.run(launch, "", timeout, cancel, keep).await?;
        Ok(GateResult {
            command: command.into(),
            ending,
            output: output.finish().to_string(),
            digest: whole.digest(),
        })
    }

    /// Runs a command with `input` on its standard input. The result holds its standard output, and
    /// the string its standard error.
    pub async fn hook(
        &self,
        command: &str,
        input: &str,
        timeout: Duration,
        cancel: &CancellationToken,
    ) -> Result<(GateResult, String), Stop> {
        let (mut output, mut errors) = (String::new(), String::new());
        let keep = |stream, piece: &str| {
            let kept = if stream == Stream::Out { &mut output } else { &mut errors };
            *kept = text::ends(&(std::mem::take(kept) + piece), HOOK_OUTPUT_BYTES).into_owned();
        };
        let launch = Launch::shell(command).env("CLAUDE_PROJECT_DIR", &self.folder);
        let ending = self.run(launch, input, timeout, cancel, keep).await?;
        Ok((GateResult { ending, ..GateResult::exited(command, 0, output) }, errors))
    }

    async fn run(
        &self,
        launch: Launch,
        input: &str,
        timeout: Duration,
        cancel: &CancellationToken,
        sink: impl FnMut(Stream, &str),
    ) -> Result<GateEnding, Stop> {
        let child =
            self.supervisor.spawn(&launch.folder(&self.folder).hide(&self.hidden)).map_err(Stop::other)?;
        let give_up = async { drop(tokio::time::timeout(timeout, cancel.cancelled()).await) };
        match child.keep_on_failure().finish(input.as_bytes(), give_up, sink).await.map_err(Stop::other)? {
            Ending::Exited(code) => Ok(GateEnding::Exit(code)),
            Ending::Signalled(signal) => Ok(GateEnding::Signal(signal)),
            Ending::Stopped if cancel.is_cancelled() => Err(Stop::Cancelled),
            Ending::Stopped => Ok(GateEnding::Timeout(timeout)),
        }
    }

    /// Finds out, without running it, whether a command can start. Only its first program is looked
    /// for, since that one may install or build the others.
    pub async fn check(&self, command: &str) -> Result<(), CommandError> {
        let line = CommandLine::parse(command);
        let is_literal = |word: &str| !word.contains(['$', '`', '~', '*', '?']);
        let first = line.programs().into_iter().next().filter(|call| {
            let folder = call.folder.to_string_lossy();
            is_literal(call.program)
                && is_literal(&folder)
                && !command.contains("PATH=")
                && !command.contains("()")
        });
        let by_name = first.as_ref().map(|call| call.program).filter(|program| !program.contains('/'));

        // The shell knows its own grammar and its built-in commands.
        let probe = r#"/bin/sh -nc "$1" || exit 2; command -v -- "$2" > /dev/null || exit 3"#;
        let launch = Launch::shell(probe).args(["sh", command, by_name.unwrap_or("true")]).merge_output();
        let mut said = String::new();
        let cancel = CancellationToken::new();
        match self.run(launch, "", Duration::from_secs(10), &cancel, |_, piece| said.push_str(piece)).await {
            Ok(GateEnding::Exit(2)) => return Err(CommandError::Syntax(text::one_line(&said, 200))),
            Ok(GateEnding::Exit(3)) => {
                return Err(CommandError::NoProgram(by_name.unwrap_or_default().into()));
            }
            _ => {}
        }
        match first.and_then(|call| call.script()).filter(|script| is_literal(&script.to_string_lossy())) {
            Some(script) if !self.folder.join(&script).exists() => Err(CommandError::NoScript(script)),
            Some(script)
                if by_name.is_none() && is_first_word(command, &script) && !self.can_execute(&script) =>
            {
                Err(CommandError::NotExecutable(script))
            }
            _ => Ok(()),
        }
    }

    fn can_execute(&self, script: &Path) -> bool {
        rustix::fs::access(self.folder.join(script), rustix::fs::Access::EXEC_OK).is_ok()
    }
}

/// A script that is handed to `/bin/sh` needs no execute bit.
fn is_first_word(command: &str, script: &Path) -> bool {
    CommandLine::parse(command)
        .programs()
        .first()
        .is_some_and(|call| call.folder.join(call.program) == script)
}
