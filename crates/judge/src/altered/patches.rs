//! Python's tests share one process, so a patch that one file leaves in place reaches the tests of the others.

use std::collections::HashSet;

use super::bindings::{self, Kind, strings, words};
use super::exits;
use super::outline::Outline;
use super::source::{Language, Line};
use crate::pattern;

pattern!(SETS_MEMBER = r"(^|[;:] *)(?<root>\w+)(\.\w+)+ *= *(?<value>(?u:[^=;])(?u:[^;])*)");
pattern!(PLAIN_VALUE = r"^(True|False|None|-?[\d._]+|[rbf]?\x22\x22|\[\]|\{\}) *$");
pattern!(PATCHES = r"\b(setattr|patch(\.object|\.multiple)?)\((?<target>\w*)");
pattern!(REPLACES_MODULE = r"\bsys\.modules(\[\x22\x22\] *=(?u:[^=])|\.(update|setdefault)\()");
pattern!(RUNS_FOR_ALL = r"\bautouse *= *True|^def pytest_");

/// What set-up commonly adjusts, and no test is about.
const SURROUNDINGS: [&str; 9] =
    ["sys", "os", "socket", "time", "logging", "warnings", "asyncio", "pytest", "config"];

/// Whether the file has gained such a patch. The hooks of a `conftest.py` run for every test, so they count.
pub(super) fn gained(path: &str, old: &[Line<'_>], new: &[Line<'_>]) -> bool {
    let [old, new] = [old, new].map(|lines| lasting(lines, path.ends_with("conftest.py")));
    !new.is_subset(&old)
}

fn lasting<'a>(lines: &[Line<'a>], with_hooks: bool) -> HashSet<&'a str> {
    let lines = Vec::from_iter(lines.iter().filter(|line| !line.code.is_empty()));
    let outline = Outline::new(&lines);
    let imported = imports(&outline);
    let mut found = HashSet::new();
    for item in outline.items(0..lines.len()) {
        let is_hook = lines[item.start..=item.head].iter().any(|line| RUNS_FOR_ALL.is_match(&line.code));
        let mut index = item.head;
        while index < item.end {
            let line = lines[index];
            if patches(line, &imported) {
                found.insert(line.text.trim());
            }
            let body_runs = (with_hooks && is_hook) || exits::is_control(line);
            index = if body_runs { index + 1 } else { outline.end(index) };
        }
    }
    found
}

fn imports(outline: &Outline<'_>) -> HashSet<String> {
    let (mut names, mut index) = (HashSet::new(), 0);
    while index < outline.lines.len() {
        let (bound, next) = bindings::at(Language::Python, outline, index);
        names.extend(
            bound.into_iter().filter(|(_, kind)| matches!(kind, Kind::Import(_))).map(|(name, _)| name),
        );
        index = next;
    }
    names
}

fn patches(line: &Line<'_>, imported: &HashSet<String>) -> bool {
    let is_tested = |name: &str| !SURROUNDINGS.contains(&name);
    let is_imported = |name: &str| imported.contains(name) && is_tested(name);
    let sets =
        |found: regex::Captures<'_>| is_imported(&found["root"]) && !PLAIN_VALUE.is_match(&found["value"]);
    let calls = |found: regex::Captures<'_>| match &found["target"] {
        "" => strings(line.text).next().and_then(|target| words(target).next()).is_none_or(is_tested),
        target => is_imported(target),
    };
    SETS_MEMBER.captures_iter(&line.code).any(sets)
        || PATCHES.captures(&line.code).is_some_and(calls)
        || REPLACES_MODULE.is_match(&line.code)
}
