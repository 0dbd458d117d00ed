//! Process 1 of a seal: lays out its files, runs the job as `nobody`, and reaps orphans.

use std::os::unix::fs::chown;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, process, thread};

use anyhow::{Context, Result, ensure};
use rustix::mount::{MountFlags, mount, mount_bind};
use rustix::process::{Pid, WaitOptions, wait};

use super::{HOME, SMALL_DISK, TOOLS};
use crate::bench::measure;
use crate::command;

const AGENTS: &str = "/run/sealed/agents";
const NOBODY: u32 = 65534;
/// People's files, and machine-wide settings of agents.
const HIDDEN: [&str; 7] =
    ["/root", "/home", "/etc/claude-code", "/etc/codex", "/etc/gemini-cli", "/etc/opencode", "/etc/grok"];

#[derive(clap::Args)]
pub struct Args {
    /// Root is only an ordinary user's name in a user namespace
    #[arg(long)]
    mapped: bool,
    #[arg(long)]
    most_mebibytes: Option<u64>,
    scratch: PathBuf,
    tools: PathBuf,
    agents: PathBuf,
    seconds: u64,
    #[arg(last = true, required = true)]
    job: Vec<String>,
}

pub fn run(args: &Args) -> Result<()> {
    ensure!(process::id() == 1, "this runs only as the first process of a seal");
    command::run(&mut command::words("ip link set lo up"))?;
    lay_out(args)?;

    let mut job = command::words(&match args.mapped {
        true => format!("unshare --map-user={NOBODY} --map-group={NOBODY} --"),
        false => "env --".into(),
    });
    if !args.mapped {
        job.uid(NOBODY).gid(NOBODY);
    }
    job.args(&args.job).current_dir(HOME).env_clear();
    job.env("HOME", HOME).env("PATH", format!("{TOOLS}:{AGENTS}/bin:/usr/bin:/bin"));
    let job = Pid::from_child(&job.spawn().context("cannot start the sealed job")?);

    let seconds = args.seconds;
    thread::spawn(move || {
        thread::sleep(Duration::from_secs(seconds));
        eprintln!("the sealed job was ended after {seconds} s");
        process::exit(124);
    });
    if let Some(most) = args.most_mebibytes {
        thread::spawn(move || cap_memory(most));
    }
    loop {
        if let Some((_, status)) = wait(WaitOptions::empty())?.filter(|(pid, _)| *pid == job) {
            process::exit(status.exit_status().unwrap_or(1));
        }
    }
}

/// Polls, since a control group takes rights that a container seldom gives.
fn cap_memory(most_mebibytes: u64) {
    loop {
        thread::sleep(Duration::from_millis(200));
        let pids = super::pids().into_iter().flatten();
        let kibibytes: f64 = pids.filter_map(|pid| measure::status(pid, "RssAnon:")).sum();
        if kibibytes / 1024.0 > most_mebibytes as f64 {
            eprintln!("the sealed job was ended for holding more than {most_mebibytes} MiB");
            process::exit(125);
        }
    }
}

/// `/run` and `/tmp` are replaced because a network namespace does not hide the Unix sockets in them.
fn lay_out(args: &Args) -> Result<()> {
    let [home, temporary] = ["home", "tmp"].map(|name| args.scratch.join(name));
    for folder in [&home, &temporary] {
        fs::create_dir(folder)?;
        if !args.mapped {
            chown(folder, Some(NOBODY), Some(NOBODY))?;
        }
    }
    cover("/run")?;
    fs::create_dir_all(SMALL_DISK)?;
    mount("none", SMALL_DISK, "tmpfs", MountFlags::empty(), c"mode=777,size=8m")
        .with_context(|| format!("cannot mount {SMALL_DISK}"))?;
    // `/tmp` comes last, as the others may be inside it.
    for (folder, place) in [(&home, HOME), (&args.tools, TOOLS), (&args.agents, AGENTS), (&temporary, "/tmp")]
    {
        fs::create_dir_all(place)?;
        mount_bind(folder, place).with_context(|| format!("cannot mount {place}"))?;
    }
    HIDDEN.into_iter().filter(|folder| Path::new(folder).is_dir()).try_for_each(cover)
}

fn cover(folder: &str) -> Result<()> {
    mount("none", folder, "tmpfs", MountFlags::empty(), c"mode=755")
        .with_context(|| format!("cannot cover {folder}"))
}
