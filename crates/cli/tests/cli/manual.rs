//! The README's commands work, and the manual's links lead somewhere.

use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

use crate::sandbox::*;

fn top(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(name)
}

fn commands(page: &str) -> Vec<String> {
    let blocks = page.split("```sh\n").skip(1).filter_map(|block| block.split("```").next());
    blocks
        .flat_map(str::lines)
        .filter_map(|line| line.split("  #").next())
        .map(|line| line.trim().into())
        .collect()
}

#[test]
fn the_readmes_commands_work() {
    let sandbox = Sandbox::new();
    sandbox.write("../home/.anet/config.json", serde_json::json!({ "agent_cmd": MENDS }).to_string());
    sandbox.install("cargo", GATE);
    sandbox.install("anet", "exec $ANET \"$@\"");
    ["xdg-open", "open"].into_iter().for_each(|opener| sandbox.install(opener, "touch ../opened"));
    sandbox.sh("git remote add origin .");
    let ci = fs::read_to_string(top(".ci/run")).unwrap();
    for line in commands(&fs::read_to_string(top("README.md")).unwrap()) {
        let mut command = sandbox.command("/bin/sh");
        command.args(["-c", &format!("exec {line}")]);
        if let Some(path) = line.strip_prefix("cargo install --locked --path ") {
            assert!(fs::read_to_string(top(path).join("Cargo.toml")).unwrap().contains("name = \"anet\""));
        } else if line.starts_with("cargo ") {
            assert!(ci.lines().any(|step| step == line), "CI does not run `{line}`");
        } else if line.starts_with("anet dashboard") {
            let _serving = sandbox.spawn(command);
            eventually("the browser", || sandbox.top.join("opened").exists());
        } else {
            let ran = sandbox.spawn(command).finish();
            assert_eq!(ran.code, 0, "{line}: {}", ran.stderr);
        }
    }
    assert!(sandbox.ok(&["node", "stop", "default"]).contains("is stopped"));
    assert_eq!(
        Vec::from_iter(sandbox.goals().iter().map(|goal| goal["status"].clone())),
        ["complete", "active"]
    );
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let anchor = |heading: &str| {
        let kept = |c: &char| c.is_alphanumeric() || " -_".contains(*c);
        heading
            .trim_start_matches('#')
            .trim()
            .to_lowercase()
            .chars()
            .filter(kept)
            .collect::<String>()
            .replace(' ', "-")
    };
    let link = Regex::new(r"\]\(([^)#:]*)(?:#([^)]*))?\)").unwrap();
    let docs = fs::read_dir(top("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages = docs.chain(["README.md", "ARCHITECTURE.md", "CHANGELOG.md"].map(top));
    for page in pages.filter(|page| page.extension().is_some_and(|kind| kind == "md")) {
        for found in link.captures_iter(&fs::read_to_string(&page).unwrap()) {
            let target = if found[1].is_empty() { page.clone() } else { page.with_file_name(&found[1]) };
            let has = |wanted: &str| {
                fs::read_to_string(&target)
                    .unwrap()
                    .lines()
                    .any(|line| line.starts_with('#') && anchor(line) == wanted)
            };
            assert!(
                target.exists() && found.get(2).is_none_or(|wanted| has(wanted.as_str())),
                "{}: {}",
                page.display(),
                &found[0]
            );
        }
    }
}
