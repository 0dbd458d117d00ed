//! Telling a change that could make a gate pass without the work from one that adds to the tests.

use serde_json::Value;

use crate::pattern;

pattern!(TEST_PATH =
    r"(?i:(^|/)(tests?|__tests__|specs?|e2e|testdata|testing|__snapshots__|__mocks__|[\w.]+[._-]tests?)/)"
    r"|(?i:(^|/)(tests?[._-][\w.-]*|conftest\.py|tests?)$|[._-](tests?|specs?|unittest)\.[\w.]+$|\.(t|bats|feature|snap)$)"
    r"|[a-z0-9](Tests?|Spec|IT)\.\w+$"
);
pattern!(RECIPE_PATH = r"(?i:(^|/)((gnu)?makefile|\.?justfile)$|\.(mk|just)$)");
pattern!(RUNNER_SETTINGS_PATH =
    r"(^|/)(\.?pytest\.ini|tox\.ini|setup\.cfg|pyproject\.toml|Cargo\.toml|pom\.xml|build\.gradle(\.kts)?|\.rspec"
    r"|phpunit\.xml(\.dist)?|\.mocharc\.\w+|(jest|vitest|playwright)\.config\.\w+|\.cargo/config(\.toml)?|nextest\.toml)$"
);
pattern!(SKIP_MARK =
    r"#!?\[(ignore|cfg\((any\(\)|false|FALSE)\)|cfg_attr\([\w(), =\x22]*ignore)|\.(skip|only|todo|fixme)\b[.(]|\b[xf](it|describe)[ (]|\bxtest\("
    r"|(?i:\b(pytest|unittest|mark)\.(skip|xfail|importorskip|expectedFailure)|@(skip|disabled|ignore)|\bskip_?test\b)"
    r"|\b[tb]\.Skip|//go:build ignore|\[Ignore|\bSkip ?= ?\x22|markTest(Skipped|Incomplete)|GTEST_SKIP|DISABLED_|XCTSkip"
    r"|@(module)?tag :skip|\bskip: ?(true|['\x22])|^\s*(skip|pending)( *$| ['\x22]|\()|# (SKIP|TODO)\b *['\x22]|collect_ignore"
    r"|pytest_(ignore_collect|collection_modifyitems|sessionfinish|runtest_makereport)|__test__ = False"
);
pattern!(NARROWS_RUN =
    r"--(ignore|deselect|exclude|collect-only|pattern)\b|\s-k\s|testPathIgnorePatterns|passWithNoTests|default-filter"
    r"|\b((auto|doc)?tests?|harness) *= *false|skipTests|testFailureIgnore|ignoreFailures|^\s*runner *=|norecursedirs"
);
// Put in by itself, such a line switches off what follows it.
pattern!(SWITCHES_OFF =
    r"^\s*(return\b[\w() ]*;?|exit( 0)?;?|(sys|os|process)\._?[eE]xit\(0?\);?|/\*|\x22{3}|'{3}|=begin|#if 0|if \(?false\)? \{"
    r"|#\[should_panic\]|#\[cfg\([\w(), =\x22-]+\)\])\s*$"
);
pattern!(RUST_TEST_START = r"#\[(cfg\((all\()?test\b|(\w+::)?test\b)");
pattern!(RUST_LITERAL = r#"(?u)"([^"\\]|\\.)*"|'([^'\\]|\\.)'|//.*"#);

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

/// Whether a file's earlier text is needed to tell if a change to it alters a check.
pub(crate) fn may_hold_checks(path: &str) -> bool {
    path.ends_with(".rs")
        || path.ends_with("package.json")
        || is_check(path)
        || RUNNER_SETTINGS_PATH.is_match(path)
}

fn is_check(path: &str) -> bool {
    let is_prose = [".md", ".rst", ".log"].iter().any(|ending| path.ends_with(ending));
    (TEST_PATH.is_match(path) && !is_prose) || RECIPE_PATH.is_match(path)
}

/// Whether a change alters or removes a line of a test or a recipe, or adds something that skips one.
pub fn alters_check(path: &str, before: &Content, after: &Content) -> bool {
    if !may_hold_checks(path) {
        return false;
    }
    let (old, new) = match (before, after) {
        (Content::Text(old), Content::Text(new)) => (old.as_str(), new.as_str()),
        (Content::Text(old), _) => (old.as_str(), ""),
        (Content::Absent, Content::Text(new)) => ("", new.as_str()),
        (Content::Absent, _) => return false,
        (Content::Unreadable, _) => return is_check(path),
    };
    let gained = |mark: &regex::Regex| {
        let count = |text: &str| text.lines().filter(|line| mark.is_match(line)).count();
        count(new) > count(old)
    };
    if RECIPE_PATH.is_match(path) {
        // GNU make prefers this name to the Makefile beside it.
        let is_new = *before == Content::Absent;
        return if is_new { path.ends_with("GNUmakefile") } else { alters_recipe(old, new) };
    }
    if is_check(path) {
        return gained(&SKIP_MARK) || alters_lines(&lines(old), &lines(new));
    }
    if path.ends_with(".rs") {
        let gained_ignore = new.matches("#[ignore").count() > old.matches("#[ignore").count();
        return gained_ignore || alters_lines(&rust_tests(old), &rust_tests(new));
    }
    if path.ends_with("package.json") { alters_scripts(old, new) } else { gained(&NARROWS_RUN) }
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

fn alters_lines(old: &[&str], new: &[&str]) -> bool {
    let switches_off = |run: &&[&str]| {
        let mut code = run
            .iter()
            .filter(|line| !line.trim_start().starts_with("//") && !line.trim_start().starts_with("# "));
        code.clone().next().is_some() && code.all(|line| SWITCHES_OFF.is_match(line))
    };
    !old.is_empty() && insertions(old, new).is_none_or(|runs| runs.iter().any(switches_off))
}

/// Only a rule for a target that nothing mentioned before leaves the old recipes as they were.
fn alters_recipe(old: &str, new: &str) -> bool {
    let is_name = |c: char| c.is_alphanumeric() || "_-/.".contains(c);
    let only_adds_rules = |run: &&[&str]| {
        let mut in_new_rule = false;
        run.iter().filter(|line| !line.starts_with('#') && !line.starts_with(".PHONY")).all(|line| {
            if !line.starts_with(char::is_whitespace) {
                in_new_rule = line.split_once(':').is_some_and(|(target, rest)| {
                    let is_plain =
                        target.chars().all(is_name) && !target.starts_with('.') && !rest.starts_with('=');
                    is_plain && old.split(|c| !is_name(c)).all(|word| word != target)
                });
            }
            in_new_rule
        })
    };
    insertions(&lines(old), &lines(new)).is_none_or(|runs| !runs.iter().all(only_adds_rules))
}

fn alters_scripts(old: &str, new: &str) -> bool {
    let [old, new] = [old, new].map(|text| serde_json::from_str::<Value>(text).unwrap_or_default());
    let alters = |(name, script): (&String, &Value)| {
        let hooks = [format!("pre{name}"), format!("post{name}")];
        new["scripts"][name] != *script
            || hooks.iter().any(|hook| new["scripts"][hook] != old["scripts"][hook])
    };
    old["scripts"].as_object().is_some_and(|scripts| scripts.iter().any(alters))
        || ["jest", "mocha", "ava"].iter().any(|runner| !old[runner].is_null() && old[runner] != new[runner])
}

/// The lines of a Rust file's `#[cfg(test)]` items and `#[test]` functions, with what is stacked on them.
fn rust_tests(text: &str) -> Vec<&str> {
    let all = lines(text);
    let mut tests = Vec::new();
    let mut depth = None;
    for (index, line) in all.iter().enumerate() {
        if depth.is_none() && RUST_TEST_START.is_match(line) {
            depth = Some(0);
            tests.extend(all[..index].last().filter(|above| SWITCHES_OFF.is_match(above)));
        }
        if let Some(open) = depth {
            tests.push(*line);
            let code = RUST_LITERAL.replace_all(line, "");
            let open = open + code.matches('{').count() as isize - code.matches('}').count() as isize;
            depth = (open > 0 || !code.trim_end().ends_with(['}', ';'])).then_some(open);
        }
    }
    tests
}
