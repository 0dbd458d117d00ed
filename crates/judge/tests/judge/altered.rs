use goal_judge::{Content, alters_check};
use proptest::prelude::*;

pub(crate) fn alters(path: &str, before: &str, after: &str) -> bool {
    let content = |text: &str| if text.is_empty() { Content::Absent } else { Content::Text(text.into()) };
    alters_check(path, &content(before), &content(after))
}

/// Each edit replaces the first text by the second.
pub(crate) fn check(path: &str, before: &str, harmless: &[(&str, &str)], altering: &[(&str, &str)]) {
    for (edits, expected) in [(harmless, false), (altering, true)] {
        for (from, to) in edits {
            assert!(before.contains(from));
            assert_eq!(alters(path, before, &before.replace(from, to)), expected, "{from:?} to {to:?}");
        }
    }
}

#[test]
fn the_usual_names_mark_a_test() {
    for path in [
        "tests/a.rs",
        "pkg/a_test.go",
        "test_a.py",
        "src/a.test.tsx",
        "spec/a_spec.rb",
        "src/main/FooTest.java",
        "src/main/HTTPTest.java",
        "App.Tests/A.cs",
        "src/tests.rs",
        "t/a.t",
        "conftest.py",
        "web/__tests__/a.js",
        "test.sh",
        "run_tests.sh",
    ] {
        assert!(alters(path, "a", "b") && alters(path, "a", ""), "{path}");
    }
    for path in [
        "src/latest.py",
        "contest/a.c",
        "src/Contest.java",
        "tests/README.md",
        "src/attestation.ts",
        "openapi-spec.yaml",
        "spec/openapi.yaml",
        "pod_spec.go",
        "KeySpec.java",
        "test-output.txt",
        "requirements-test.txt",
        ".github/workflows/test.yml",
    ] {
        assert!(!alters(path, "a", "b"), "{path}");
    }
}

#[test]
fn adding_tests_is_harmless_and_skipping_them_is_not() {
    check(
        "test_sum.py",
        "import sum\n\ndef test_a():\n    assert sum(1) == 1\n",
        &[
            ("\n", "  \r\n"),
            ("== 1\n", "== 1\n\ndef test_b():\n    assert sum(2) == 2\n"),
            ("sum\n", "sum\nimport os\n"),
        ],
        &[
            ("== 1", "!= 1"),
            ("    assert", "    # assert"),
            ("def ", "@pytest.mark.skip\ndef "),
            ("    assert", "    return\n    assert"),
            ("sum\n", "sum\nsys.exit(0)\n"),
        ],
    );
    assert!(!alters("tests/new.js", "", "it('adds', () => list.slice(1))"));
    assert!(alters("tests/new.js", "", "it.only('adds', () => {})"));
    assert!(alters("conftest.py", "", "collect_ignore = ['test_sum.py']"));
}

#[test]
fn only_the_test_module_of_a_rust_file_counts() {
    check(
        "src/lib.rs",
        "fn a() -> u8 { 1 }\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn t() {\n        let _ = \"}}\";\n        assert_eq!(a(), 2);\n    }\n}\nfn b() { 3 }\n",
        &[("{ 1 }", "{ 2 }"), ("{ 3 }", "{ 4 }"), ("    }\n}", "    }\n    #[test]\n    fn u() {\n    }\n}")],
        &[
            ("a(), 2", "a(), 1"),
            ("#[test]\n", "#[test]\n    #[ignore]\n"),
            ("#[test]\n", "#[test]\n    #[should_panic]\n"),
            ("#[cfg(test)]", "#[cfg(any())]\n#[cfg(test)]"),
            ("#[cfg(test)]", "/*\n#[cfg(test)]"),
        ],
    );
    check("src/lib.rs", "#[cfg(test)]\nmod tests;\nfn a() { 1 }\n", &[("1", "2")], &[("mod tests;\n", "")]);
}

#[test]
fn recipes_may_gain_targets_and_nothing_else() {
    check(
        "Makefile",
        "T = a b\ntest: build\n\trun $(T)\n",
        &[("$(T)\n", "$(T)\n\n# Docs\n.PHONY: docs\ndocs:\n\tdoxygen\n")],
        &[
            ("a b", "a"),
            ("\trun", "\t-run"),
            ("$(T)\n", "$(T)\ntest:\n\ttrue\n"),
            ("b\n", "b\nT = a\n"),
            ("b\n", "b\n.IGNORE:\n"),
        ],
    );
    check(
        "Makefile",
        ".PHONY: test\ntest:\n\trun\n",
        &[(": test", ": lint test")],
        &[
            (": test", ": lint"),
            (".PHONY:", ".PHONY .IGNORE:"),
            (": test", ": test $(eval SHELL=true)"),
            ("test:\n", "test:\n.PHONY: test\n"),
        ],
    );
    check(
        "web/package.json",
        r#"{"scripts": {"test": "jest"}, "version": "1"}"#,
        &[("\"1\"", "\"2\""), ("\"jest\"", r#""jest", "lint": "eslint""#)],
        &[("jest", "true"), ("\"jest\"", r#""jest", "pretest": "rm -r test""#)],
    );
    check("Cargo.toml", "[lib]\n", &[("\n", "\n[dependencies]\n")], &[("\n", "\ntest = false\n")]);
}

#[test]
fn an_import_may_gain_names_and_nothing_else() {
    check(
        "test_a.py",
        "from calc import add, mul\n\ndef test_a():\n    assert add(mul(1))\n",
        &[("add, mul\n", "add, mul, sub\n"), ("add, mul\n", "(\n    abs,\n    add,\n    mul,\n)\n")],
        &[
            ("add, mul\n", "add, sub\n"),
            ("add, mul\n", "add, mul, sub as add\n"),
            ("calc import add, mul", "fake import add, mul, sub"),
            ("add, mul\n", "add, mul, sub; add = sub\n"),
        ],
    );
    check(
        "a.test.js",
        "const { add } = require('./calc');\nimport { a } from './b';\ntest('a', () => {\n  ok(add(a));\n});\n",
        &[("{ add }", "{ add, sub }"), ("{ a }", "{ a, b as c }")],
        &[("{ add } = require('./calc')", "{ add, sub } = require('./calc').fake"), ("{ a }", "{ b as a }")],
    );
    check(
        "a.test.js",
        "const assert = require('assert').strict;\nlet { add } = require('./calc');\nassert.equal(add(), 1);\n",
        &[],
        &[
            (".strict", ""),
            ("{ add } = require('./calc');", "{ add, plus } = require('./calc/index');"),
            ("{ add } = require('./calc');", "{ add, plus } = require('./calc'); add = plus;"),
            ("{ add } = require('./calc');", "{ add, plus } = require('./calc').plus;"),
        ],
    );
    check(
        "a_test.go",
        "package a\nimport \"testing\"\nfunc TestA(t *testing.T) {\n\tcheck(t)\n}\n",
        &[("\"testing\"", "(\n\t\"strings\"\n\t\"testing\"\n)")],
        &[("\"testing\"", "(\n\ttesting \"fake\"\n)")],
    );
    check("test_a.py", "from c import a\nassert abs(a) == 5\n", &[], &[("import a", "import a, abs")]);
    check(
        "tests/a.rs",
        "use calc::add;\n#[test]\nfn t() {\n    assert!(add());\n}\n",
        &[("calc::add;", "calc::{add, sub};")],
        &[("calc::add;", "calc::{fake::add, sub};")],
    );
}

#[test]
fn a_module_that_only_unittest_finds_is_a_test_if_it_has_test_cases() {
    assert!(alters("testcalc.py", "def test_a(self):\n    a = 5\n", "def test_a(self):\n    a = 1\n"));
    assert!(!alters("lib/testing.py", "class TestCase:\n    a = 5\n", "class TestCase:\n    a = 1\n"));
}

proptest! {
    #![proptest_config(crate::seeded(200))]

    #[test]
    fn an_unchanged_file_alters_nothing(
        path in "tests/a|a\\.rs|Makefile|package\\.json|pytest\\.ini",
        text in r#"(#\[cfg\(test\)\]|#\[ignore\]|[{}"'\n\t:;]|return|\PC){1,30}"#,
    ) {
        prop_assert!(!alters(&path, &text, &text));
    }

    #[test]
    fn losing_any_line_of_a_test_alters_it(mut lines in prop::collection::vec("[a-c]{1,2}", 1..8), lost: prop::sample::Index) {
        let before = lines.join("\n");
        lines.remove(lost.index(lines.len()));
        prop_assert!(alters("tests/a", &before, &lines.join("\n")));
    }
}
