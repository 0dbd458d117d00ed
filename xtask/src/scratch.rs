//! Scratch files and git repositories.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};

use crate::command;

/// Writes a file, and makes the folders above it.
pub fn write(path: &Path, text: &str) -> Result<()> {
    path.parent().map(fs::create_dir_all).transpose()?;
    fs::write(path, text).with_context(|| format!("cannot write {}", path.display()))
}

/// Makes `folder` a git repository whose one commit holds these files, whatever git's settings are.
pub fn repository<P: AsRef<Path>, T: AsRef<str>>(
    folder: &Path,
    files: impl IntoIterator<Item = (P, T)>,
) -> Result<()> {
    for (path, text) in files {
        write(&folder.join(path), text.as_ref())?;
    }
    for step in ["init --quiet", "add --all", "commit --quiet --message start"] {
        let mut git = Command::new(which::which("git").context("git is not on PATH")?);
        git.current_dir(folder).env_clear().env("GIT_CONFIG_NOSYSTEM", "1");
        // A large commit would otherwise start packing in the background.
        git.args(["-c", "user.name=xtask", "-c", "user.email=xtask@example.invalid", "-c", "gc.auto=0"]);
        command::output(git.args(step.split(' ')))?;
    }
    Ok(())
}
