//! Hermes Agent's scheduler, as a peer.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use serde_json::Value;

use crate::command;
use crate::stage::home;

const VERSION: &str = "0.19.0";
/// A seal hides the ones in people's homes.
const PYTHON: &str = "/usr/bin/python3";

/// Installs wheels only, so that no script runs outside a seal. The link is made last, so an install
/// that was cut off is done again.
pub fn install() -> Result<()> {
    let (cache, name) = (crate::agents::cache()?, format!("hermes-{VERSION}"));
    // Relative, because a seal shows the cache at another path.
    let (link, target) = (cache.join("bin/hermes"), Path::new("..").join(&name).join("bin/hermes"));
    if link.exists() && fs::read_link(&link)? == target {
        return Ok(());
    }
    let (folder, pinned) = (cache.join(name), format!("hermes-agent=={VERSION}"));
    eprintln!("Installing {pinned}");
    command::output(Command::new(PYTHON).args(["-m", "venv", "--clear"]).arg(&folder))
        .context("Hermes needs Python 3.11 or later, with `venv`")?;
    command::output(Command::new(folder.join("bin/pip")).args([
        "install",
        "--only-binary",
        ":all:",
        &pinned,
    ]))?;
    if link.is_symlink() {
        fs::remove_file(&link)?;
    }
    Ok(symlink(target, link)?)
}

/// Inside a seal: a Hermes with a home of its own.
pub struct Hermes {
    script: PathBuf,
    home: PathBuf,
}

impl Hermes {
    /// Hermes makes one hourly job and the rest are copies, since it takes minutes to make a thousand.
    pub fn with_jobs(count: usize, text: &str) -> Result<Hermes> {
        let script = which::which("hermes").context("Hermes is not installed")?.canonicalize()?;
        let hermes = Hermes { script, home: home(&format!("hermes-{count}")) };
        fs::create_dir(&hermes.home)?;
        command::output(&mut hermes.cron(&["create", "every 1h", text]))?;
        let path = hermes.home.join(".hermes/cron/jobs.json");
        let mut file: Value = serde_json::from_slice(&fs::read(&path)?)?;
        let copy = |number| {
            let mut job = file["jobs"][0].clone();
            job["id"] = format!("{number:012x}").into();
            job
        };
        file["jobs"] = (0..count).map(copy).collect();
        fs::write(path, format!("{file:#}"))?;
        Ok(hermes)
    }

    pub fn cron(&self, arguments: &[&str]) -> Command {
        // The script's first line names its Python by the path outside the seal.
        let mut hermes = Command::new(self.script.with_file_name("python"));
        hermes.arg(&self.script).arg("cron").args(arguments).env("HOME", &self.home);
        // Or each `create` spends ten seconds failing to install a package, which would flatter anet.
        hermes.env("HERMES_DISABLE_LAZY_INSTALLS", "1");
        hermes
    }
}
