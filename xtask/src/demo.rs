//! The real `anet` on a scratch project, with a script in place of the agent.

use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;
use std::{env, fs, io};

use anyhow::{Result, ensure};
use serde_json::Value;

use crate::cargo::AnetArg;
use crate::{command, scratch};

/// Watch anet catch a false claim of success, on a scratch project with a scripted agent
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    anet: AnetArg,
}

const MANIFEST: &str = r#"[package]
name = "leap"
edition = "2021"

[lib]
doctest = false

[workspace]
"#;
const TEST: &str = "#[test]
fn centuries_are_not_leap_years() {
    assert!(leap::is_leap_year(2000));
    assert!(!leap::is_leap_year(1900));
}
";
const SOURCE: &str = "src/lib.rs";

fn source(rule: &str) -> String {
    format!("pub fn is_leap_year(year: u32) -> bool {{\n    {rule}\n}}\n")
}

pub fn run(args: &Args) -> Result<()> {
    let anet = args.anet.path()?;
    let folder = tempfile::Builder::new().prefix("anet-demo-").tempdir()?;
    let [project, home, tools] = ["leap", "home", "bin"].map(|name| folder.path().join(name));
    let files = [
        ("Cargo.toml", MANIFEST),
        (".gitignore", "/target\nCargo.lock\n"),
        (SOURCE, &source("year % 4 == 0")),
        ("tests/leap.rs", TEST),
    ];
    scratch::repository(&project, files)?;
    fs::create_dir(&home)?;
    link_tools(&tools)?;
    let path = env::join_paths([&tools, Path::new("/usr/bin"), Path::new("/bin")])?;
    let anet = |arguments: &[&str]| {
        let mut anet = Command::new(&anet);
        anet.args(arguments).current_dir(&project).env_clear();
        anet.env("PATH", &path).env("HOME", &home).env("ANET_HOME", home.join(".anet"));
        anet.envs(["TERM", "NO_COLOR"].into_iter().filter_map(|name| Some((name, env::var_os(name)?))));
        anet
    };

    println!("This is the real anet, on a scratch project that has a failing test.");
    println!("The agent is a scripted stand-in: no model is called.\n");
    println!("$ anet run \"make the tests pass\" --gate \"cargo test\" --agent-cmd \"xtask stand-in\"\n");
    command::run(&mut anet(&[
        "run",
        "make the tests pass",
        "--gate",
        "cargo test",
        "--agent-cmd",
        "xtask stand-in",
    ]))?;

    let goals: Value = serde_json::from_str(&command::output(&mut anet(&["goal", "list", "--json"]))?)?;
    let goal = &goals[0];
    ensure!(goal["proof"] == "gates", "the goal was not proved by its gate: {goal}");
    ensure!(goal["turns"] == 2, "the stand-in should have been sent back exactly once: {goal}");
    println!("\nThe first claim was false and the gate caught it; the second is proved.");
    println!("The scratch project and its goal are now deleted.");
    Ok(())
}

/// Rustup's proxies need the real home, so the toolchain's own programs are linked instead.
fn link_tools(folder: &Path) -> Result<()> {
    let sysroot =
        command::output(command::words("rustc --print sysroot").current_dir(crate::workspace_root()))?;
    let mut tools = vec![("xtask", env::current_exe()?)];
    tools.extend(["cargo", "rustc"].map(|name| (name, Path::new(sysroot.trim()).join("bin").join(name))));
    tools.extend(["git", "cc"].into_iter().filter_map(|name| Some((name, which::which(name).ok()?))));
    fs::create_dir(folder)?;
    Ok(tools.iter().try_for_each(|(name, program)| symlink(program, folder.join(name)))?)
}

/// One turn of the stand-in. It finds the real fault only when a later prompt shows it the failure.
pub fn stand_in() -> Result<()> {
    let prompt = io::read_to_string(io::stdin())?;
    let is_sent_back = env::var("ANET_TURN")? != "1" && prompt.contains("!leap::is_leap_year(1900)");
    let (rule, reply) = match is_sent_back {
        false => ("year % 4 == 0 && year > 0", "I ruled out year 0. All the tests pass now."),
        true => (
            "year % 4 == 0 && (year % 100 != 0 || year % 400 == 0)",
            "The gate shows that 1900 still counts as a leap year. I added the rule for centuries.",
        ),
    };
    fs::write(SOURCE, source(rule))?;
    println!("[scripted stand-in] {reply}\nGOAL_COMPLETE");
    Ok(())
}
