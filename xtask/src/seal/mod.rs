//! Runs a job cut off from the machine: loopback for a network, its own processes, an empty
//! environment, and a scratch home. Whatever the job leaves running ends with it.

#[cfg(target_os = "linux")]
pub mod init;

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use crate::{cargo, command};

/// The job's home, as the job sees it.
pub const HOME: &str = "/run/sealed/home";
/// A file system of a few MiB, which a job may fill.
pub const SMALL_DISK: &str = "/run/sealed/small";
const TOOLS: &str = "/run/sealed/tools";
const SYSTEM_PATH: &str = "/usr/sbin:/usr/bin:/sbin:/bin";

/// The programs that sealed jobs may run.
pub struct Seal {
    folder: TempDir,
    agents: PathBuf,
    most_mebibytes: Option<u64>,
}

impl Seal {
    /// Takes copies of the programs, which must include `xtask`, so that a rebuild cannot disturb a run.
    pub fn new(programs: &[(&str, &Path)]) -> Result<Seal> {
        ensure!(
            cfg!(target_os = "linux"),
            "this task needs Linux, whose namespaces cut agents off from the network"
        );
        let folder = tempfile::tempdir_in(cargo::cache("sealed")?)?;
        let tools = folder.path().join("tools");
        fs::create_dir(&tools)?;
        for (name, program) in programs {
            fs::copy(program, tools.join(name))
                .with_context(|| format!("cannot copy {}", program.display()))?;
            fs::set_permissions(tools.join(name), Permissions::from_mode(0o755))?;
        }
        let seal = Seal { folder, agents: crate::agents::cache()?, most_mebibytes: None };
        seal.run(&["true"], Duration::from_secs(10), command::output).context(
            "cannot seal a job off from the network, so no agent is started. That takes `unshare` (util-linux), \
             `ip` (iproute2), and either root or unprivileged user namespaces",
        )?;
        Ok(seal)
    }

    /// Ends a job whose processes together hold more memory than this.
    pub fn with_memory_cap(self, mebibytes: u64) -> Seal {
        Seal { most_mebibytes: Some(mebibytes), ..self }
    }

    /// Has `launch` run the job's command line in a seal of its own, which ends after `limit` at the latest.
    pub fn run<T>(
        &self,
        job: &[&str],
        limit: Duration,
        launch: impl FnOnce(&mut Command) -> Result<T>,
    ) -> Result<T> {
        let (scratch, tools) = (tempfile::tempdir_in(&self.folder)?, self.folder.path().join("tools"));
        let mut unshare = command::words("unshare --net --pid --fork --kill-child --mount-proc");
        unshare.env_clear().env("PATH", SYSTEM_PATH).stdin(Stdio::null());
        let is_mapped = !rustix::process::geteuid().is_root();
        unshare.args(is_mapped.then_some("--map-root-user"));
        unshare.arg(tools.join("xtask")).arg("seal-init").args(is_mapped.then_some("--mapped"));
        unshare.args(self.most_mebibytes.map(|most| format!("--most-mebibytes={most}")));
        unshare.args([scratch.path(), &tools, &self.agents]).arg(limit.as_secs().to_string());
        launch(unshare.arg("--").args(job))
    }
}

/// Refuses to go on outside a seal, where an agent on PATH would be the person's own.
pub fn ensure_inside() -> Result<()> {
    ensure!(std::env::current_exe()?.starts_with(TOOLS), "this runs only as part of a sealed task");
    let routes = fs::read_to_string("/proc/net/route")?;
    ensure!(
        routes.lines().skip(1).all(|route| route.starts_with("lo\t")),
        "the seal has a route out:\n{routes}"
    );
    Ok(())
}

fn pids() -> Result<impl Iterator<Item = u32>> {
    Ok(fs::read_dir("/proc")?.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok()))
}

/// The command lines of every live process in this seal, but for the job itself and its init.
pub fn other_processes() -> Result<Vec<String>> {
    ensure_inside()?;
    let others = pids()?.filter(|pid| ![1, std::process::id()].contains(pid));
    // A process that has ended has no command line.
    let lines = others
        .filter_map(|pid| fs::read(format!("/proc/{pid}/cmdline")).ok())
        .filter(|line| !line.is_empty());
    Ok(lines.map(|line| String::from_utf8_lossy(&line).replace('\0', " ")).collect())
}

/// Inside a seal: whether it was given this program.
pub fn has_program(name: &str) -> bool {
    given(name).exists()
}

/// Inside a seal: where a file that it was given is.
pub fn given(name: &str) -> PathBuf {
    Path::new(TOOLS).join(name)
}

/// Fails unless all that the job started ends within moments.
pub fn ensure_empty() -> Result<()> {
    crate::wait::within(Duration::from_secs(5), || {
        let left = other_processes()?;
        ensure!(left.is_empty(), "still running: {left:?}");
        Ok(())
    })
}
