//! Asking cargo about this workspace, and building it.

use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use serde_json::Value;

use crate::command;

/// The cargo that started this task, in the workspace's root.
pub fn cargo(arguments: &str) -> Command {
    let mut cargo = Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()));
    cargo.args(arguments.split_whitespace()).current_dir(crate::workspace_root());
    // `cargo run` describes xtask in these, and build scripts that watch them would run again.
    for (name, _) in std::env::vars_os() {
        if name
            .to_str()
            .is_some_and(|name| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_"))
        {
            cargo.env_remove(name);
        }
    }
    cargo
}

pub fn metadata() -> Result<Value> {
    Ok(serde_json::from_str(&command::output(&mut cargo("metadata --no-deps --format-version 1"))?)?)
}

/// A folder of this name under `target/xtask`.
pub fn cache(name: &str) -> Result<PathBuf> {
    let target = metadata()?["target_directory"].as_str().map(PathBuf::from);
    let folder = target.context("cargo names no target folder")?.join("xtask").join(name);
    std::fs::create_dir_all(&folder)?;
    Ok(folder)
}

/// Runs `cargo build` with these arguments, and says where it put each of the programs.
pub fn build<const N: usize>(arguments: &str, programs: [&str; N]) -> Result<[PathBuf; N]> {
    let mut build = cargo(&format!("build --message-format json-render-diagnostics {arguments}"));
    let messages = command::output(build.stderr(Stdio::inherit()))?;
    let messages: Vec<Value> = messages.lines().filter_map(|line| serde_json::from_str(line).ok()).collect();
    let mut paths = programs.map(PathBuf::from);
    for (path, name) in paths.iter_mut().zip(programs) {
        let mut own = messages.iter().filter(|message| message["target"]["name"] == name);
        let built = own.find_map(|message| message["executable"].as_str());
        *path = built.with_context(|| format!("cargo built no program called {name}"))?.into();
    }
    Ok(paths)
}

/// The `anet` that a task tries.
#[derive(clap::Args)]
pub struct AnetArg {
    /// Use this anet instead of building one
    #[arg(long, value_name = "PATH")]
    pub anet: Option<PathBuf>,
}

impl AnetArg {
    pub fn path(&self) -> Result<PathBuf> {
        match &self.anet {
            Some(path) => path.canonicalize().with_context(|| format!("cannot find {}", path.display())),
            None => build("--package anet --features postgres", ["anet"]).map(|[anet]| anet),
        }
    }
}
