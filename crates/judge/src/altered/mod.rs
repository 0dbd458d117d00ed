//! Telling a change that could make a gate pass without the work from one that adds to the tests.

mod bindings;
mod exits;
mod imports;
mod marks;
mod outline;
mod patches;

pub(crate) mod paths;
pub(crate) mod recipes;
mod settings;
mod shadows;
mod source;
mod structure;

use source::Language;

/// A file at one moment.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Content {
    /// There is no such file.
    Absent,
    /// It is binary, too large, or was not kept.
    Unreadable,
    /// Its text.
    Text(String),
}

/// Whether a change alters or removes a line of a test or a recipe, or adds something that skips one.
pub fn alters_check(path: &str, before: &Content, after: &Content) -> bool {
    if !paths::may_hold_checks(path) {
        return false;
    }
    let (old, new) = match (before, after) {
        (Content::Text(old), Content::Text(new)) => (old.as_str(), new.as_str()),
        // Even an empty file can be what makes a runner find the tests beside it.
        (Content::Text(_), _) if paths::is_test(path) => return true,
        (Content::Text(old), _) => (old.as_str(), ""),
        (Content::Absent, Content::Text(new)) => ("", new.as_str()),
        (Content::Absent, _) => return false,
        (Content::Unreadable, _) => return paths::is_test(path) || paths::is_recipe(path),
    };
    if paths::is_recipe(path) {
        return *before != Content::Absent && recipes::alters_recipe(old, new);
    }
    if path.ends_with("package.json") && recipes::alters_scripts(old, new) {
        return true;
    }
    if paths::is_settings(path) && settings::narrows_run(path, old, new) {
        return true;
    }
    let is_test = paths::is_test(path) || (paths::is_found_by_unittest(path) && old.contains("def test"));
    if !is_test && paths::is_loaded_for_all(path) {
        // A runner imports every package while it looks for tests. One with code is the project's own.
        let [old, new] = [old, new].map(|text| source::read(Language::Python, text));
        return old.iter().all(|line| line.code.is_empty()) && structure::stops_run(Language::Python, &new);
    }
    if !is_test && !path.ends_with(".rs") {
        return false;
    }
    let Some(language) = Language::of(path, if old.is_empty() { new } else { old }) else {
        return insertions(&lines(old), &lines(new)).is_none();
    };
    let [old, new] = [old, new].map(|text| {
        let all = source::read(language, text);
        if is_test { all } else { source::rust_tests(all) }
    });
    let new = imports::restore_grown(language, &old, new);
    let [old_texts, new_texts] = [&old, &new].map(|all| all.iter().map(|line| line.text).collect::<Vec<_>>());
    // A file without code has no tests of its own, so it counts only by what it does to the others.
    let reaches_tests = paths::is_loaded_for_all(path) || old.iter().any(|line| !line.code.is_empty());
    insertions(&old_texts, &new_texts).is_none()
        || marks::gained(path, language, &old, &new)
        || (language == Language::Python && patches::gained(path, &old, &new))
        || (reaches_tests && structure::disables(language, &old, &new))
        || (!reaches_tests && is_test && *before != Content::Absent && structure::stops_run(language, &new))
}

fn lines(text: &str) -> Vec<&str> {
    text.lines().map(str::trim_end).filter(|line| !line.is_empty()).collect()
}

/// The runs of lines that were put in, or `None` if a line was altered or removed.
fn insertions<'a>(old: &[&str], new: &'a [&'a str]) -> Option<Vec<&'a [&'a str]>> {
    let mut runs = Vec::new();
    let mut rest = new;
    for line in old {
        let found = rest.iter().position(|candidate| candidate == line)?;
        runs.push(&rest[..found]);
        rest = &rest[found + 1..];
    }
    runs.push(rest);
    runs.retain(|run| !run.is_empty());
    Some(runs)
}
