//! The checks that need no test to run.

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::agents::{BIOME, Package, TYPESCRIPT};
use crate::cargo::{self, cargo};
use crate::command;

const LINTS: [&str; 7] = [
    "fmt --all --check",
    "clippy --workspace --all-targets -- --deny warnings",
    "clippy --package goal-judge --no-default-features --all-targets -- --deny warnings",
    "clippy --workspace --all-features --all-targets -- --deny warnings",
    "doc --workspace --all-features --no-deps",
    "fmt --manifest-path fuzz/Cargo.toml --check",
    "clippy --manifest-path fuzz/Cargo.toml --target-dir target/xtask/fuzz -- --deny warnings",
];

const ASSETS: &str = "crates/server/assets";
const ASSET_LINTS: [(&Package, &str); 2] = [
    (
        &TYPESCRIPT,
        "--allowJs --checkJs --strict --noEmit --target es2023 --module es2022 --moduleDetection force live.js",
    ),
    (&BIOME, "ci --error-on-warnings --colors=off"),
];

/// From the bottom up. A crate may use only the crates of lower layers.
const LAYERS: [&[&str]; 6] = [
    &["goal-core", "goal-process"],
    &["goal-store", "goal-agent", "goal-judge"],
    &["goal-sched"],
    &["goal-server"],
    &["anet"],
    &["xtask"],
];
/// What the order of layers would allow, and the design does not.
const FORBIDDEN: [(&str, &str); 1] = [("goal-store", "goal-process")];

/// Runs every check, so that one run shows all that is wrong.
pub fn run() -> Result<()> {
    let mut results = vec![check("layers", check_layers), check("goal-core has no runtime", check_core)];
    results.extend(ASSET_LINTS.map(|(tool, arguments)| {
        check(&format!("{} {arguments}", tool.command), || {
            command::run(
                tool.tool()?.args(arguments.split(' ')).current_dir(crate::workspace_root().join(ASSETS)),
            )
        })
    }));
    results.extend(LINTS.map(|lint| {
        check(&format!("cargo {lint}"), || command::run(cargo(lint).env("RUSTDOCFLAGS", "--deny warnings")))
    }));
    let failed: Vec<_> =
        results.into_iter().filter_map(Result::err).map(|error| format!("{error:#}")).collect();
    ensure!(failed.is_empty(), "{}", failed.join("\n"));
    println!("All checks passed.");
    Ok(())
}

fn check(name: &str, perform: impl FnOnce() -> Result<()>) -> Result<()> {
    println!("== {name}");
    perform()
}

fn check_core() -> Result<()> {
    let mut tree = cargo("tree --package goal-core --all-features --edges normal,build --prefix none");
    let has_tokio = command::output(&mut tree)?.lines().any(|package| package.starts_with("tokio"));
    ensure!(!has_tokio, "goal-core depends on tokio; `cargo tree -p goal-core -i tokio` shows how");
    Ok(())
}

fn check_layers() -> Result<()> {
    let metadata = cargo::metadata()?;
    for package in metadata["packages"].as_array().context("cargo lists no packages")? {
        let name = |package: &Value| package["name"].as_str().unwrap_or_default().to_owned();
        layer(&name(package))?;
        let dependencies = package["dependencies"].as_array().into_iter().flatten();
        for used in dependencies.filter(|used| used["path"].is_string() && used["kind"] != "dev") {
            check_use(&name(package), &name(used))?;
        }
    }
    Ok(())
}

fn check_use(user: &str, used: &str) -> Result<()> {
    ensure!(
        layer(used)? < layer(user)? && !FORBIDDEN.contains(&(user, used)),
        "{user} may not depend on {used}"
    );
    Ok(())
}

fn layer(package: &str) -> Result<usize> {
    let layer = LAYERS.iter().position(|layer| layer.contains(&package));
    layer.with_context(|| format!("{package} has no place in LAYERS, in {}", file!()))
}

#[cfg(test)]
mod tests {
    use super::check_use;

    #[test]
    fn a_crate_may_use_only_lower_layers() {
        assert!(check_use("goal-sched", "goal-store").is_ok());
        for (user, used) in [
            ("goal-core", "goal-process"),
            ("goal-agent", "goal-judge"),
            ("goal-store", "goal-process"),
            ("goal-sched", "goal-server"),
            ("anet", "unplaced"),
        ] {
            assert!(check_use(user, used).is_err(), "{user} on {used}");
        }
    }
}
