//! Whether a test runner's settings leave out tests that they took in before.

use std::collections::{HashMap, HashSet};

use crate::pattern;

pattern!(SWITCH =
    r"(--(ignore(-glob)?|deselect|exclude(-pattern)?|pattern|grep|skip)\b|(^|[\s'\x22])-k\b)[ =]*('(?u:[^'])*'|\x22(?u:[^\x22])*\x22|[!-~]*)"
    r"|\s-m ?['\x22][ -~]*|addopts(?u:.)*[\s'\x22]-m [ -~]*|--co(llect-only)?\b|passWithNoTests|\b((auto|doc)?tests?|harness) *= *false"
    r"|^\s*(runner|default-filter) *=(?u:.)*|<(skipTests|maven\.test\.skip|testFailureIgnore)>true|<exclude>(?u:.)*|ignoreFailures *= *true"
    r"|\bexclude(TestsMatching|Tags)\b(?u:.)*"
);
pattern!(LIST =
    r"(^|[\s{,'\x22])(?<key>(?<drops>exclude|ignore|testIgnore|testPathIgnorePatterns|modulePathIgnorePatterns|grepInvert|norecursedirs|required-features)"
    r"|include|testpaths|python_(files|classes|functions)|testMatch|testRegex|testDir|testNamePattern|roots|grep|spec|default-members)"
    r"['\x22]? *[:=] *(?<value>\[(?u:[^\]])*\]?|(?u:[^{}])*)"
);
// These have an `exclude` of their own, which leaves no test out.
pattern!(
    OTHER_TOOL = r"\b(coverage|optimizeDeps|deps|build|server|benchmark)['\x22]?: *\{(?u:[^}])*|\bplugins: *\[(?u:[^\]])*"
);
pattern!(SECTION = r"^\[+([\w.:-]+)(?u:[^=])*\]$");

#[derive(Default)]
struct Selection {
    /// Switches, and the entries of the lists that leave tests out, with how often each is there.
    dropped: HashMap<String, usize>,
    /// The lists outside which nothing is run.
    taken: HashMap<String, HashSet<String>>,
}

pub(super) fn narrows_run(path: &str, old: &str, new: &str) -> bool {
    // A new crate had no tests.
    if old.is_empty() && path.ends_with("Cargo.toml") {
        return false;
    }
    let (old, new) = (Selection::of(path, old), Selection::of(path, new));
    let narrower = |(key, taken): (&String, &HashSet<String>)| {
        old.taken.get(key).is_none_or(|before| !before.is_subset(taken))
    };
    new.dropped.iter().any(|(entry, times)| old.dropped.get(entry) < Some(times))
        || new.taken.iter().any(narrower)
}

fn steers_tests(path: &str, section: &str) -> bool {
    match path.rsplit('/').next() {
        Some("Cargo.toml") => matches!(section, "package" | "workspace" | "lib" | "bin" | "test"),
        Some("pyproject.toml" | "setup.cfg" | "tox.ini") => {
            section.contains("pytest") || section == "testenv"
        }
        _ => true,
    }
}

impl Selection {
    fn of(path: &str, text: &str) -> Selection {
        let mut selection = Selection::default();
        let mut section = "";
        // The indentation of the line that opened a list, with its key; or of another tool's block.
        let mut open: Option<(usize, Option<(String, bool)>)> = None;
        for line in super::lines(text) {
            let indent = line.len() - line.trim_start().len();
            if let Some(name) = SECTION.captures(line).and_then(|found| found.get(1)) {
                section = name.as_str();
            }
            if !steers_tests(path, section)
                || ["#", "//", ";"].iter().any(|mark| line.trim_start().starts_with(mark))
            {
                continue;
            }
            open = open.filter(|(outer, _)| indent > *outer);
            if let Some((_, list)) = &open {
                list.iter().for_each(|(key, drops)| selection.add(key, *drops, line));
                continue;
            }
            if OTHER_TOOL.is_match(line) {
                open = Some((indent, None));
            }
            let line = OTHER_TOOL.replace_all(line, "");
            let section = &section[..section.len().min(64)];
            selection.leave_out(
                SWITCH.find_iter(&line).map(|switch| format!("{section} {}", switch.as_str().trim())),
            );
            // A package's own `include` and `exclude` say what is published.
            for list in LIST.captures_iter(&line).filter(|_| section != "package") {
                let (key, drops) = (list["key"].to_owned(), list.name("drops").is_some());
                selection.add(&key, drops, &list["value"]);
                open = Some((indent, Some((key, drops))));
            }
        }
        selection
    }

    fn leave_out(&mut self, entries: impl Iterator<Item = String>) {
        entries.for_each(|entry| *self.dropped.entry(entry).or_default() += 1);
    }

    fn add(&mut self, key: &str, drops: bool, value: &str) {
        let entries = value
            .split(|c: char| c.is_whitespace() || "[],'\"".contains(c))
            .filter(|entry| !entry.is_empty());
        if drops {
            let holds_no_test = |entry: &str| {
                let name = entry.trim_start_matches("<rootDir>").trim_matches(['*', '/']);
                name.starts_with("...")
                    || ["node_modules", "dist", "build", "target", ".venv", ".git"].contains(&name)
            };
            self.leave_out(
                entries.filter(|entry| !holds_no_test(entry)).map(|entry| format!("{key} {entry}")),
            );
        } else {
            self.taken.entry(key.into()).or_default().extend(entries.map(str::to_owned));
        }
    }
}
