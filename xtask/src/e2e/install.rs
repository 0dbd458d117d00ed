//! `cargo install`, from git and from the packaged crates. The build is a debug one, which is quicker and
//! needs the same files.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::cargo::{self, cargo};
use crate::{command, scratch};

/// Installs the last commit, so changes that are not committed are left out.
pub fn from_git() -> Result<()> {
    let url = format!("file://{}", crate::workspace_root().display());
    install_and_run(cargo("install --locked anet --git").arg(url))
}

pub fn from_crates() -> Result<()> {
    let (packed, unpacked) = (cargo::cache("install")?, tempfile::tempdir()?);
    command::output(
        cargo("package --workspace --exclude xtask --no-verify --allow-dirty --target-dir").arg(&packed),
    )?;
    let (metadata, mut install) = (cargo::metadata()?, cargo("install"));
    let packages =
        metadata["packages"].as_array().into_iter().flatten().filter(|package| package["publish"].is_null());
    for (name, version) in
        packages.filter_map(|package| package["name"].as_str().zip(package["version"].as_str()))
    {
        let archive = packed.join(format!("package/{name}-{version}.crate"));
        command::output(Command::new("tar").arg("-xmf").arg(archive).current_dir(&unpacked))?;
        let folder = unpacked.path().join(format!("{name}-{version}"));
        for file in ["README.md", "LICENSE-MIT", "LICENSE-APACHE"] {
            ensure!(
                fs::metadata(folder.join(file)).is_ok_and(|file| file.len() > 500),
                "{name}'s package has no {file}"
            );
        }
        // Stands in for the registry that would serve the others.
        match name {
            "anet" => install.arg("--locked").arg("--path").arg(folder),
            _ => install
                .arg("--config")
                .arg(format!("patch.crates-io.{name}.path = {:?}", folder.to_string_lossy())),
        };
    }
    install_and_run(&mut install)
}

fn install_and_run(install: &mut Command) -> Result<()> {
    let (scratch, target) =
        (tempfile::tempdir()?, cargo::metadata()?["target_directory"].as_str().map(PathBuf::from));
    // The workspace's own folder has the dependencies built already.
    command::output(
        install
            .args(["--debug", "--root"])
            .arg(scratch.path())
            .arg("--target-dir")
            .arg(target.context("cargo names no target folder")?),
    )?;
    let project = scratch.path().join("project");
    scratch::repository(&project, [("answer", "0\n")])?;
    let said = command::output(&mut run_goal(&scratch.path().join("bin/anet"), &project))?;
    ensure!(said.contains("complete (proved by gates)"), "the installed anet said:\n{said}");
    Ok(())
}

fn run_goal(anet: &Path, project: &Path) -> Command {
    let mut run = Command::new(anet);
    run.env_clear()
        .env("PATH", "/usr/bin:/bin")
        .env("HOME", project.with_file_name("home"))
        .current_dir(project);
    run.args([
        "run",
        "make the answer 42",
        "--gate",
        "grep -qx 42 answer",
        "--agent-cmd",
        "echo 42 > answer; echo GOAL_COMPLETE",
    ]);
    run
}
