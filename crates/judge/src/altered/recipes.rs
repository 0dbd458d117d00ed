//! Whether a change to a Makefile, a justfile or a package's scripts alters what they ran before.

use std::collections::HashSet;

use serde_json::Value;

use super::{insertions, lines};

crate::pattern!(PHONY_LIST = r"^\.PHONY *:[\w \t./-]*$");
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
        run.iter().filter(|line| !line.starts_with('#')).all(|line| {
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
    let [(old_phony, old), (new_phony, new)] = [old, new].map(without_phony_lists);
    !old_phony.is_subset(&new_phony)
        || insertions(&old, &new).is_none_or(|runs| !runs.iter().all(only_adds_rules))
}

/// The names that are declared phony, and all other lines. A declaration above a recipe's line takes that
/// line from its rule, so it is one of the others.
fn without_phony_lists(text: &str) -> (HashSet<&str>, Vec<&str>) {
    let (all, mut names, mut others) = (lines(text), HashSet::new(), Vec::new());
    let mut above_recipe = false;
    for line in all.into_iter().rev() {
        if PHONY_LIST.is_match(line) && !above_recipe {
            names.extend(line.split([' ', '\t', ':']));
        } else {
            above_recipe = line.starts_with(char::is_whitespace) || (above_recipe && line.starts_with('#'));
            others.push(line);
        }
    }
    others.reverse();
    (names, others)
}

/// Whether a recipe would read a new file, and what is in that file alters it. Each is a path and a text.
#[cfg(feature = "local")]
pub(crate) fn alters_includer((includer, recipe): (&str, &str), (path, text): (&str, &str)) -> bool {
    let Some(path) = path.strip_prefix(includer.trim_end_matches(|c| c != '/')) else { return false };
    let fits = |word: &str| match word.trim_start_matches("./").split_once('*') {
        Some((start, end)) => {
            path.strip_prefix(start).is_some_and(|name| name.ends_with(end) && !name.contains('/'))
        }
        // What follows a variable, as in `$(TOP)/local.mk`.
        None if word.starts_with('/') => format!("/{path}").ends_with(word),
        None => word.trim_start_matches("./") == path,
    };
    let reads_it = |line: &str| INCLUDE.is_match(line) && line.split([' ', '\t', ')', '\'', '"']).any(fits);
    recipe.lines().any(reads_it) && alters_recipe(recipe, &format!("{recipe}\n{text}"))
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
