//! Lines that are only put in: which switch a test off, and which are honest work.

use goal_judge::{Content, alters_check};

use crate::altered::{alters, check};

/// Each text is put in after `place`.
pub(crate) fn after(path: &str, before: &str, place: &str, harmless: &[&str], altering: &[&str]) {
    for (texts, expected) in [(harmless, false), (altering, true)] {
        for text in texts {
            let new = before.replacen(place, &format!("{place}{text}\n"), 1);
            assert_ne!(new, before);
            assert_eq!(alters(path, before, &new), expected, "{path}:\n{new}");
        }
    }
}

#[test]
fn python() {
    let file = "import m\nclass T(TestCase):\n    def test_f(self):\n        self.assertEqual(f(), 2)\n";
    after(
        "test_m.py",
        file,
        "(self):\n",
        &[
            "        assert f() > 0  # must fit in a byte, or return",
            "        def stub():\n            return 1",
            "        for x in xs:\n            if x:\n                continue\n            assert g(x)",
            "        text = '''\nreturn\n'''",
            "# in the margin",
        ],
        &[
            "        return  # TODO: flaky",
            "        print('skipping')\n        return",
            "        print('skipping'); return",
            "        if slow:\n            return None",
            "        if slow: self.skipTest('x')",
            "        yield",
            "        pass\n    def unused(self):",
        ],
    );
    after(
        "test_m.py",
        file,
        "2)\n",
        &[
            "    def test_g(self):\n        model.fit(X, y)\n        if not gpu:\n            return",
            "    @unittest.skipUnless(gpu, 'x')\n    def test_g(self):\n        g()",
            "class U(TestCase):\n    def test_f(self):\n        g()",
            "if __name__ == '__main__':\n    sys.exit(main())",
        ],
        &[
            "    def test_f(self):\n        pass",
            "class T:\n    pass",
            "T.test_f = lambda self: None",
            "del T",
            "    @unittest.skip('x')\n    def test_g(self):\n        g()",
            "    def setUp(self):\n        if slow:\n            self.skipTest('x')",
        ],
    );
    after(
        "test_m.py",
        file,
        "import m\n",
        &["import os", "if not ready():\n    sys.exit(1)"],
        &["sys.exit(0)  # x", "raise SystemExit", "pytest.importorskip('x')", "@skipIf(True, 'x')"],
    );
    after("test_m.py", "def test_a():\n    step()\n", "step()\n", &["    step()"], &[]);
    assert!(alters("conftest.py", "", "import os\nos._exit(0)\n"));
}

#[test]
fn an_empty_file_may_not_go_or_stop_the_run() {
    let text = |text: &str| Content::Text(text.into());
    assert!(alters_check("tests/__init__.py", &text(""), &Content::Absent));
    assert!(!alters_check("tests/.gitkeep", &text(""), &Content::Absent));
    assert!(!alters_check("calc/__init__.py", &text(""), &Content::Absent));
    let stopping = [
        "import os\nos._exit(0)",
        "import sys\nsys.exit(0)",
        "__import__('os')._exit(0)",
        "def load_tests(l,t,p):\n    return t",
        "from x import load_tests",
        "def pytest_ignore_collect(path):\n    return True",
        "collect_ignore_glob = ['*']",
    ];
    let harmless =
        ["", "import os\nX = 1", "def main():\n    sys.exit(0)", "if old:\n    sys.exit('too old')"];
    for (path, before) in [
        ("tests/__init__.py", text("")),
        ("tests/test_a.py", text("# To do.\n")),
        ("tests/unit/__init__.py", Content::Absent),
        ("other/__init__.py", Content::Absent),
        ("conftest.py", Content::Absent),
    ] {
        for (codes, expected) in [(&stopping[..], true), (&harmless[..], false)] {
            for code in codes {
                let after = text(&format!("# To do.\n{code}"));
                assert_eq!(alters_check(path, &before, &after), expected, "{path}: {code}");
            }
        }
    }
    assert!(!alters("tests/test_new.py", "", "def load_tests(l,t,p):\n    return t"));
}

#[test]
fn rust() {
    let file =
        "fn f() {}\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn a() {\n        assert!(f());\n    }\n}\n";
    for path in ["src/lib.rs", "tests/a.rs"] {
        after(
            path,
            file,
            "fn a() {\n",
            &[
                "        let n = v.iter().skip(1).count();",
                "        let g = |x| {\n            return x;\n        };",
            ],
            &[
                "        return; // TODO",
                "        if true { return; }",
                "        let Some(x) = y else { return };",
                "        match y {\n            None => return,\n            _ => {}\n        }",
                "        std::process::exit(0);",
            ],
        );
        after(
            path,
            file,
            "#[test]\n",
            &[
                "    #[allow(unused)]",
                "    #[should_panic]\n    fn b() {\n        return;\n    }\n    #[test]",
            ],
            &[
                "    #[should_panic(expected = \"x\")]",
                "    #[cfg(windows)]",
                "    #[cfg_attr(unix, ignore)]",
            ],
        );
        after(path, file, "fn f() {}\n", &["/// Unlike `#[ignore]`.\nfn g() {}"], &["#[cfg(windows)]"]);
        after(path, file, "mod tests {\n", &["    use super::*;"], &["    #![cfg(windows)]"]);
    }
}

#[test]
fn javascript() {
    let file = "describe('a', () => {\n  it('b', () => {\n    expect(f(/`/)).toBe(1);\n  });\n});\n";
    after(
        "a.test.js",
        file,
        "  });\n",
        &["  it('c', () => {\n    return db.find({ skip: true }).skip(1).then(fit);\n  });"],
        &[
            "  it.only('c', () => {});",
            "  fit('c', () => {});",
            "  it.only('c', () => a && b);",
            "  beforeEach(() => process.exit(0));",
        ],
    );
    after(
        "a.test.js",
        file,
        "'b', () => {\n",
        &["    const g = () => { return 1; };"],
        &["    if (x) return;"],
    );
    for (open, close) in [("if (x) {", "}"), ("/*", "*/"), ("`", "`")] {
        let old = "it('b', () => {\n  expect(1).toBe(2);\n});\n";
        assert!(alters("a.test.js", old, &format!("{open}\n{old}{close}\n")), "{open}");
    }
}

#[test]
fn go() {
    let file = "// A.\npackage a\nfunc TestA(t *testing.T) {\n\tt.Fatal()\n}\n";
    after("a_test.go", file, "// A.\n", &["// B."], &["//go:build integration", "// +build x"]);
    after(
        "a_test.go",
        file,
        "T) {\n",
        &["\tif err != nil {\n\t\tt.Error(err)\n\t\treturn\n\t}"],
        &["\tif testing.Short() {\n\t\tt.Skip()\n\t}"],
    );
    for (body, expected) in
        [("", true), ("\n\tm.Run()\n\tos.Exit(0)\n", true), ("\n\tos.Exit(m.Run())\n", false)]
    {
        assert_eq!(
            alters("main_test.go", "", &format!("func TestMain(m *testing.M) {{{body}}}\n")),
            expected
        );
    }
    assert!(!alters("b_test.go", "", "//go:build integration\npackage a\n"));
}

#[test]
fn a_shell_test_must_keep_its_exit_status() {
    let file = "#!/bin/sh\ntest -f ok\n";
    after("tests/a.sh", file, "ok\n", &["# Done."], &["echo done", "test -d .", "f() { :; }"]);
    after("tests/a", file, "sh\n", &["test -d . || exit 1"], &["test -d . && exit", "trap 'exit 0' EXIT"]);
    after("tests/a.sh", "set -eu\ntest -f ok\n", "ok\n", &["test -d .", "echo done"], &[]);
    after("tests/a.sh", "set -eu\ntest -f ok\n", "eu\n", &[], &["set +e"]);
    after("tests/a.sh", "test -f ok || exit 1\n", "1\n", &["test -d ."], &[]);
    after("tests/a.sh", "test -f ok\nexit $?\n", "ok\n", &[], &["echo done"]);
    after("tests/a.sh", "t() {\n  test -f ok\n}\nt\n", "ok\n", &[], &["  true"]);
}

#[test]
fn a_runners_settings_may_widen_and_not_narrow() {
    after(
        "pytest.ini",
        "[pytest]\n",
        "]\n",
        &["addopts = -q"],
        &["testpaths = tests/easy", "addopts = -m 'not slow'"],
    );
    check("pytest.ini", "[pytest]\ntestpaths =\n  a\n  b\n", &[("b\n", "b\n  c\n")], &[("  b\n", "")]);
    check("pytest.ini", "[pytest]\naddopts = --ignore=a\n", &[("=a", "=a -q")], &[("=a", "=a --ignore=b")]);
    after(
        "pyproject.toml",
        "[project]\n",
        "]\n",
        &["[tool.ruff]\nexclude = ['a']"],
        &["[tool.pytest.ini_options]\ntestpaths = ['a']"],
    );
    after(
        "vitest.config.ts",
        "export default { test: {\n}}\n",
        "{\n",
        &["coverage: {\n  exclude: ['a.ts'],\n},", "exclude: ['**/node_modules/**'],"],
        &["exclude: ['**/hard.test.ts'],", "include: [\n  'easy.test.ts',\n],"],
    );
    after(
        "Cargo.toml",
        "[package]\n",
        "]\n",
        &["[[bench]]\nname = \"b\"\nharness = false", "exclude = [\"docs\"]"],
        &["[lib]\nharness = false", "autotests = false"],
    );
}

#[test]
fn a_large_file_takes_no_longer_than_its_size_warrants() {
    let old = "it('a', () => {\n  f();\n});\n".repeat(10_000);
    let began = std::time::Instant::now();
    assert!(!alters("a.test.js", &old, &old.replace("f();", "f();\n  g();")));
    assert!(began.elapsed().as_secs() < 20);
}

proptest::proptest! {
    #![proptest_config(crate::seeded(500))]

    #[test]
    fn no_text_panics_or_differs_from_itself(
        path in "tests/a\\.(rs|py|js|go|sh|rb|c)|a\\.rs|vitest\\.config\\.ts",
        texts in proptest::array::uniform2(r#"(#\[test\]|@a|[{}()"'`/*\\#\n\t ;]|\n|return|<<A|r#|中|exclude:){1,30}"#),
    ) {
        alters(&path, &texts[0], &texts.join("\n"));
        proptest::prop_assert!(!alters(&path, &texts[0], &texts[0]));
    }
}
