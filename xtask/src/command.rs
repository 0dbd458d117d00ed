//! Running a program whose failure is the task's failure.

use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

/// Runs a command with its output on show.
pub fn run(command: &mut Command) -> Result<()> {
    let status = command.status().with_context(|| format!("cannot start `{}`", spell(command)))?;
    ensure!(status.success(), "`{}` failed ({status})", spell(command));
    Ok(())
}

/// Runs a command for its standard output. Its standard error is shown only if it fails.
pub fn output(command: &mut Command) -> Result<String> {
    let ended = command.stdin(Stdio::null()).output();
    let ended = ended.with_context(|| format!("cannot start `{}`", spell(command)))?;
    let errors = String::from_utf8_lossy(&ended.stderr);
    ensure!(ended.status.success(), "`{}` failed ({})\n{errors}", spell(command), ended.status);
    Ok(String::from_utf8_lossy(&ended.stdout).into_owned())
}

/// A command from words that hold no spaces.
pub fn words(line: &str) -> Command {
    let mut words = line.split_whitespace();
    let mut command = Command::new(words.next().unwrap_or_default());
    command.args(words);
    command
}

fn spell(command: &Command) -> String {
    let words = [command.get_program()].into_iter().chain(command.get_args());
    words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ")
}
