//! Whether a change to a Makefile, a justfile or a package's scripts alters what they ran before.

use std::collections::HashSet;

use serde_json::Value;

use super::{insertions, lines};

#[cfg(feature = "local")]
crate::pattern!(INCLUDE = r"^ *([-s]?include|import\??) ");

/// The names of the files that make would have read, if there were none at `path`.
#[cfg(feature = "local")]
pub(crate) fn shadowed_by(path: &str) -> Vec<String> {
    let name = path.rsplit('/').next().unwrap_or(path);
    let later =
        ["GNUmakefile", "makefile", "Makefile"].into_iter().skip_while(|known| *known != name).skip(1);
    later.map(|other| format!("{}{other}", path.trim_end_matches(name))).collect()
}

/// Only a rule for a target that nothing mentioned before leaves the old recipes as they were.
pub(super) fn alters_recipe(old: &str, new: &str) -> bool {
    let is_name = |c: char| c.is_alphanumeric() || "_-/.".contains(c);
    let mentioned: HashSet<_> = old.split(|c| !is_name(c)).collect();
    let only_adds_rules = |run: &&[&str]| {
        let mut in_new_rule = false;
        run.iter().filter(|line| !line.starts_with('#') && !line.starts_with(".PHONY")).all(|line| {
            if !line.starts_with(char::is_whitespace) {
                in_new_rule = line.split_once(':').is_some_and(|(target, rest)| {
                    let is_plain =
                        target.chars().all(is_name) && !target.starts_with('.') && !rest.starts_with('=');
                    is_plain && !mentioned.contains(target)
                });
            }
            in_new_rule
        })
    };
    let [(old_phony, old), (new_phony, new)] = [old, new].map(|text| {
        let (phony, rest): (Vec<_>, Vec<_>) = lines(text).into_iter().partition(|line| is_phony_list(line));
        (HashSet::<_>::from_iter(phony.into_iter().flat_map(|line| line.split([' ', '\t', ':']))), rest)
    });
    !old_phony.is_subset(&new_phony)
        || insertions(&old, &new).is_none_or(|runs| !runs.iter().all(only_adds_rules))
}

fn is_phony_list(line: &str) -> bool {
    line.starts_with(".PHONY") && !line.ends_with('\\')
}

/// Whether a recipe would read a new file at `path`, and what is in that file alters it.
#[cfg(feature = "local")]
pub(crate) fn alters_includer(includer: &str, path: &str, text: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    let reads_it = |line: &str| INCLUDE.is_match(line) && (line.contains(name) || line.contains('*'));
    includer.lines().any(reads_it) && alters_recipe(includer, &format!("{includer}\n{text}"))
}

pub(super) fn alters_scripts(old: &str, new: &str) -> bool {
    let [old, new] = [old, new].map(|text| serde_json::from_str::<Value>(text).unwrap_or_default());
    let alters = |(name, script): (&String, &Value)| {
        let hooks = [format!("pre{name}"), format!("post{name}")];
        new["scripts"][name] != *script
            || hooks.iter().any(|hook| new["scripts"][hook] != old["scripts"][hook])
    };
    old["scripts"].as_object().is_some_and(|scripts| scripts.iter().any(alters))
        || ["jest", "mocha", "ava"].iter().any(|runner| !old[runner].is_null() && old[runner] != new[runner])
}
