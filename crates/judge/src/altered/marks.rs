//! Marks that have a runner leave tests out.

use super::source::{Language, Line};
use crate::pattern;

pattern!(RUST = r"#!?\[(ignore\b|cfg_attr\((?u:.)*\bignore\b)");
pattern!(GO = r"\b(t|b|tb|f|s|T\(\))\.Skip(f|Now)?\(");
pattern!(PYTHON =
    r"\b(pytest|unittest|mark)\.(skip|xfail|importorskip|expectedFailure)|^@(skip|xfail|expectedFailure)"
    r"|\.skipTest\(|\braise [\w.]*SkipTest\b|\b__test__ *= *False|\b__unittest_skip__ *="
);
pattern!(JAVASCRIPT =
    r"(^|(?u:[^\w.]))(it|test|describe|context|suite|specify)(\.\w+)*\.(skip|only|todo|fixme|fails|failing|skipIf|runIf)\b"
    r"|\b(this|t|ctx)\.(skip|todo)\((\x22\x22)?\)|^([xf](it|describe)|xtest|xcontext)(\.each\b|\( *(\x22|$))|^pending\("
    r"|\b(it|test|describe|suite)\((?u:.)*\b(skip|todo|only): *(true|\x22)"
);
pattern!(OTHERS =
    r"^@(Disabled|Ignore|[Ss]kip|ignore)|\[Ignore\b|\bSkip ?= ?\x22|markTest(Skipped|Incomplete)|GTEST_SKIP|\bXCTSkip"
    r"|\bTEST\w*\((?u:.)*\bDISABLED_|\bAssert\.(Ignore|Inconclusive)\(|\bassume(True|False|That)\(|^@Test\((?u:.)*enabled *= *false"
    r"|@(module)?tag :skip|(^@tag|^(it|test|describe|context)\b(?u:.)*|^\},) *\bskip: ?(true|\x22)|^[xf](it|describe|context)[ (]\x22"
    r"|(^|&& |\|\| |then )(skip|pending)($| \x22|\(\x22| if | unless )|\bskip_all\b|\berror\.SkipZigTest"
);
// These reach beyond the test that they stand in.
pattern!(
    STEERS_PYTEST = r"^collect_ignore|^def pytest_(ignore_collect|collection_modifyitems|sessionfinish|runtest_makereport|pyfunc_call|runtestloop)"
);
pattern!(COLLECTION_HOOK =
    r"^(load_tests|collect_ignore(_glob)?|pytest_(ignore_collect|collection(_modifyitems|_finish)?|collect_(file|directory)"
    r"|pycollect_make(item|module)|make_collect_report|cmdline_main|sessionfinish|runtest_(makereport|protocol)|pyfunc_call|runtestloop))$"
);
pattern!(HAS_CONDITION =
    r"(?i:skip_?(if|unless)|^@skip_|^@Disabled(On|If|For)|importorskip|runIf|cfg_attr|\bassume|\b(if|unless)\b|&&|\|\|)"
    r"|\.(skip|xfail)\((?u:[^\x22)])+,"
);
pattern!(BRANCH = r"^(\} *)?(if|elif|else|unless|except|catch|rescue|case|default|when)\b|^\)");
pattern!(FOCUSES = r"\.only\b|^f(it|describe|context)\b|\bonly:");
pattern!(BUILD_TAG = r"^//(go:build| \+build) ");
pattern!(GO_MAIN = r"^func TestMain\((\w+) \*testing\.M\)((?u:.)*)");

/// Whether Python's runners let what has this name choose the tests or their results.
pub(super) fn is_collection_hook(name: &str) -> bool {
    COLLECTION_HOOK.is_match(name)
}

pub(super) fn skips(language: Language, line: &Line<'_>) -> bool {
    let marks = match language {
        Language::Rust => &RUST,
        Language::Go => &GO,
        Language::Python => &PYTHON,
        Language::JavaScript => &JAVASCRIPT,
        Language::Shell | Language::C | Language::Braces | Language::Script => &OTHERS,
    };
    marks.is_match(&line.code)
}

/// Whether a file gained a mark that counts wherever it stands. One that hangs on a condition counts
/// only where it reaches an existing test, which takes the file's structure to tell.
pub(super) fn gained(path: &str, language: Language, old: &[Line<'_>], new: &[Line<'_>]) -> bool {
    let is_shared = path.ends_with("conftest.py");
    let count = |lines: &[Line<'_>]| {
        // The indentation of the outermost branch that a line stands in.
        let mut branch = None;
        let mut marks = 0;
        for line in lines.iter().filter(|line| !line.code.is_empty()) {
            branch = branch.filter(|outer| line.indent > *outer);
            let always = branch.is_none() && !HAS_CONDITION.is_match(&line.code);
            marks += usize::from(
                (skips(language, line) && (always || FOCUSES.is_match(&line.code)))
                    || (is_shared && STEERS_PYTEST.is_match(&line.code)),
            );
            branch = branch.or_else(|| BRANCH.is_match(&line.code).then_some(line.indent));
        }
        marks
    };
    count(new) > count(old) || (language == Language::Go && sidelines_go_tests(old, new))
}

fn sidelines_go_tests(old: &[Line<'_>], new: &[Line<'_>]) -> bool {
    let tags = |lines: &[Line<'_>]| lines.iter().filter(|line| BUILD_TAG.is_match(line.text)).count();
    (!old.is_empty() && tags(new) > tags(old)) || (has_idle_main(new) && !has_idle_main(old))
}

/// `TestMain` stands in for all of a package's tests, so it must run them or hand them on.
fn has_idle_main(lines: &[Line<'_>]) -> bool {
    let main =
        lines.iter().enumerate().find_map(|(index, line)| Some((index, GO_MAIN.captures(&line.code)?)));
    main.is_some_and(|(index, found)| {
        let below = lines[index + 1..].iter().take_while(|line| line.indent > 0 || line.code.is_empty());
        let body = below.fold(found[2].to_owned(), |body, line| body + "\n" + &line.code);
        let uses_tests = body.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| word == &found[1]);
        !uses_tests || body.contains("os.Exit(0)") || body.contains(&format!("_ = {}\n", &found[1]))
    })
}
