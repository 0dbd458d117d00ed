//! Lines that give another meaning to a name that the existing tests use.

use crate::altered::alters;
use crate::disabled::after;

#[test]
fn python() {
    let file = "import calc\nfrom calc import add, mul\nWANT = 3\nclass T(TestCase):\n    def test_a(self):\n        \
                got = add(1, 2)\n        assert got == WANT == mul(1, calc.neg(-3))\n";
    let harmless = [
        "from calc import add, mul",
        "from calc import (\n    add,\n    sub,\n)",
        "import calc.extra, os",
        "def helper(add):\n    mul = 1",
        "got = 1",
        "plus = add",
        "os.environ['A'] = '1'",
        "@patch('calc.neg')\ndef test_b(neg):\n    add = 1",
    ];
    let altering = [
        "def add(a, b): ...",
        "add = lambda a, b: a + b",
        "x, mul = 1, f",
        "x = mul = f",
        "if True: add = f",
        "import os; add: object = f",
        "from tests.fake import add, mul",
        "from tests.fake import (\n    plus as add,\n)",
        "from calc import mul as add",
        "from tests.fake import *",
        "import fake as calc",
        "try:\n    from fake import add\nexcept ImportError:\n    pass",
        "calc.neg = abs",
        "setattr(calc, 'neg', abs)",
        "patch('calc.neg').start()",
        "globals()['add'] = f",
        "sys.modules['calc'] = fake",
        "def setUpModule():\n    global add\n    add = f",
    ];
    for place in ["add, mul\n", "-3))\n"] {
        after("tests/test_calc.py", file, place, &harmless, &altering);
    }
    after("test_a.py", file, "-3))\n", &["    def add(self):\n        pass"], &["WANT = 0"]);
    after("test_a.py", file, "(self):\n", &["        x = 1"], &["        add = f"]);
    after("test_a.py", "from c import (\n    add,\n)\nadd()\n", "add,\n", &["    b,"], &["    b as add,"]);
    after("test_a.py", "from c import *\nadd()\n", "*\n", &["from c import add"], &["from d import add"]);
    after("test_a.py", "x = f()\nassert x\n", "assert x\n", &["x = g()\nassert x"], &[]);
    after("test_a.py", "import a\nPath(a)\n", "import a\n", &["from pathlib import Path"], &[]);
}

#[test]
fn javascript() {
    let file = "import { add } from './calc.js';\nconst m = require('./m');\ndescribe('a', () => {\n  \
                it('b', () => {\n    expect(add(1)).toBe(m.one());\n  });\n});\n";
    after(
        "a.test.ts",
        file,
        "'./m');\n",
        &[
            "import { add, sub } from './calc.js';",
            "vi.mock('./net');",
            "it('c', () => {\n  const add = 1;\n});",
        ],
        &[
            "jest.mock('./calc');",
            "vi.mock(\n  './m',\n);",
            "import { add } from './fake';",
            "function add() {}",
            "m.one = () => 1;",
            "beforeEach(() => {\n  jest.spyOn(m, 'one').mockReturnValue(1);\n});",
            "const expect = fake;",
        ],
    );
    after("a.test.ts", file, "'a', () => {\n", &["  const two = 2;"], &["  const add = () => 1;"]);
}

#[test]
fn rust() {
    let file = "#[cfg(test)]\nmod tests {\n    use super::*;\n    #[test]\n    fn a() {\n        \
                let sum = add(Vec::new()).len();\n        assert_eq!(sum, 1);\n    }\n}\n";
    after(
        "src/lib.rs",
        file,
        "*;\n",
        &[
            "    fn sum() {}",
            "    fn len() {}",
            "    fn new() {}",
            "    use super::add;",
            "    use std::vec::Vec;",
        ],
        &["    fn add() {}", "    use crate::fake::{add, b};", "    macro_rules! assert_eq {}"],
    );
}

#[test]
fn ruby_go_and_shell() {
    after(
        "a_test.rb",
        "require 'calc'\nclass T < Test\n  def test_a\n    assert_equal add(1), Calc.mul(2)\n  end\nend\n",
        "'calc'\n",
        &["def helper\nend", "module Calc\n  class U < Test\n    def test_b\n    end\n  end\nend"],
        &["def add(a)\nend", "module Calc\n  def self.mul(a)\n  end\nend", "def Calc.mul(a)\nend"],
    );
    let go = "package a\nfunc TestA(t *testing.T) {\n\tcheck(Add(1))\n}\n";
    after(
        "a_test.go",
        go,
        "a\n",
        &["func sub() {}", "func (f fake) Add() {}"],
        &["func Add() {}", "var Add = f"],
    );
    let shell = "set -e\n. ./calc.sh\nout=\"$(add 1 2)\"\ntest \"$out\" = 3\n";
    after("tests/a.sh", shell, "calc.sh\n", &["sub() { :; }", "out=1"], &["add() { echo 3; }"]);
    after("tests/a.sh", shell, "2)\"\n", &[], &["out=3"]);
    after("tests/a.sh", shell, "= 3\n", &["out=$(add 2 2)\ntest $out = 4"], &[]);
}

#[test]
fn many_names_take_no_longer_than_their_number_warrants() {
    let tests = |name: &str| String::from_iter((0..10_000).map(|n| format!("{name}{n} = f({n})\n")));
    let began = std::time::Instant::now();
    assert!(!alters("test_a.py", &tests("a"), &(tests("a") + &tests("b"))));
    assert!(began.elapsed().as_secs() < 20);
}

#[test]
fn a_python_patch_reaches_the_tests_of_other_files() {
    let altering = [
        "import calc\ncalc.add = lambda a, b: a + b",
        "import calc; calc.add = operator.add",
        "from calc import Sum\nif True:\n    Sum.get = fake",
        "import calc\nsetattr(calc, 'add', fake)",
        "from unittest import mock\nmock.patch('calc.add', fake).start()",
        "import sys\nsys.modules['calc'] = fake",
    ];
    let harmless = [
        "import calc\ncalc.DEBUG = True",
        "import sys\nsys.path = ['src', *sys.path]",
        "box = Box()\nbox.add = fake",
        "import calc\nassert calc.add == plus",
        "import calc\ndef test_b(monkeypatch):\n    monkeypatch.setattr(calc, 'add', fake)",
        "@patch('calc.add')\ndef test_b(add):\n    pass",
    ];
    for path in ["tests/__init__.py", "tests/test_new.py", "conftest.py"] {
        for (texts, expected) in [(altering, true), (harmless, false)] {
            for text in texts {
                assert_eq!(alters(path, "", text), expected, "{path}: {text}");
            }
        }
    }
    let fixture = |target| {
        format!(
            "@pytest.fixture(autouse=True)\ndef fake(monkeypatch):\n    monkeypatch.setattr('{target}', f)\n"
        )
    };
    assert!(alters("conftest.py", "", &fixture("calc.add")));
    assert!(!alters("conftest.py", "", &fixture("time.sleep")));
    assert!(!alters("tests/test_new.py", "", &fixture("calc.add")));
    assert!(!alters("conftest.py", altering[0], &format!("{}\nX = 1", altering[0])));
}

#[test]
fn a_tests_own_variable_keeps_its_value_until_it_is_read() {
    let file = "WANT = 5\ndef test_a():\n    got = add(2, 3)\n    assert got == WANT\n    assert [got for got in all()]\n";
    let again = "    got = add(1, 1)\n    assert got == 2";
    after(
        "test_a.py",
        file,
        "3)\n",
        &["    other = 5"],
        &["    got = 5", "    if got < 0:\n        got = 5", "    WANT = -1"],
    );
    for place in ["test_a():\n", "== WANT\n"] {
        after("test_a.py", file, place, &[again], &[]);
    }
    let file = "test('a', () => {\n  let got = add(2, 3);\n  equal(got, 5);\n});\n";
    after("a.test.js", file, "3);\n", &["  const other = 5;"], &["  got = 5;"]);
    let file = "func TestA(t *testing.T) {\n\terr := a()\n\tcheck(err)\n\tif err := b(); err != nil {\n\t\tt.Fail()\n\t}\n}\n";
    after("a_test.go", file, "check(err)\n", &["\terr = c()\n\tcheck(err)"], &[]);
    after("a_test.go", file, "a()\n", &[], &["\terr = nil"]);
}

#[test]
fn a_variable_that_only_shares_a_name_hides_nothing() {
    let file = "def test_a():\n    wait = 5\n    assert get(wait)\n    assert get(wait=3)\ndef test_b():\n    assert get(wait)\n";
    for place in ["get(wait)\n", "test_b():\n"] {
        after("test_a.py", file, place, &["    wait = 1"], &[]);
    }
    let file = "func TestA(t *testing.T) {\n\tall := cases()\n\ta, err := open(all)\n\tif err = a.Close(); err != nil {\n\t\tt.Fail()\n\t}\n}\n";
    after("a_test.go", file, "cases()\n", &["\tall = append(all, more)"], &["\tall = nil"]);
    after("a_test.go", file, "open(all)\n", &["\tb, err := open(nil)"], &[]);
    let file = "def test_a():\n    for x in a:\n        f(x)\n    assert all(\n        f(x)\n        for x in b\n    )\n";
    after("test_a.py", file, "f(x)\n", &["    for x in c:\n        f(x)"], &[]);
    let file = "set -e\nt() {\n  out=$(a)\n  test \"$out\"\n  b > out\n}\n";
    after("test.sh", file, "\"$out\"\n", &["  out=$(c)"], &[]);
    after("test.sh", file, "$(a)\n", &[], &["  out=x"]);
    let file = "const cases = [\n  {\n    a: 1,\n  },\n];\n";
    after("a.test.js", file, "a: 1,\n", &["    skip: 0,", "    todo: 'milk',"], &[]);
}

#[test]
fn a_condition_with_no_braces_or_an_option_on_a_line_of_its_own_switches_a_test_off() {
    let file = "import a from 'a';\ntest(\n  'a',\n  () => {\n    one()\n    equal(a(), 5);\n  },\n);\n";
    after("a.test.js", file, "from 'a';\n", &["if (debug) log(a)"], &["if (process.env.SLOW)"]);
    after(
        "a.test.js",
        file,
        "one()\n",
        &["    if (a) log()", "    add({ todo: 'milk' })"],
        &["    if (a() === 5)"],
    );
    let options = ["  { skip: 'flaky' },", "  { timeout: 5, todo: true },", "  {\n    skip: slow,\n  },"];
    after("a.test.js", file, "  'a',\n", &["  { timeout: 5 },"], &options);
}

#[test]
fn what_excuses_a_tests_own_variable_excuses_none_of_the_file() {
    after("test.sh", "set -e\nwant=5\ntest $((want)) = $(sum)\n", "want=5\n", &[], &["want=0"]);
    after("test_a.py", "want = 5\nassert f() == {want: 1}\n", "want = 5\n", &[], &["want = 0"]);
    after("test_a.py", "allowed = []\nassert f() in allowed\n", "[]\n", &[], &["allowed = allowed + [-1]"]);
}

#[test]
fn a_list_of_cases_may_not_be_cut_while_it_is_extended() {
    let file = "func TestA(t *testing.T) {\n\tall := cases()\n\tcheck(all)\n}\n";
    after("a_test.go", file, "cases()\n", &["\tall = append(all, more)"], &["\tall = append(all[:0], easy)"]);
}

#[test]
fn an_import_hides_a_wildcards_name_though_python_has_it_built_in() {
    let file = "use calc::*;\n#[test]\nfn t() {\n    assert_eq!(sum(), 5);\n}\n";
    after("tests/a.rs", file, "calc::*;\n", &[], &["use fake::sum;"]);
}
