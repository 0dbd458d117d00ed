//! What a file's name says about its part in the checks.

use crate::pattern;

pattern!(
    TEST_FOLDER = r"(?i:(^|/)(tests?|__tests__|specs?|e2e|testdata|testing|__snapshots__|__mocks__|[\w.]+[._-]tests?)/)"
);
// In most languages a "spec" is a specification.
pattern!(TEST_NAME =
    r"(?i:(^|/)(tests?[._-](?u-i:[^/])*|conftest\.py|tests?)$|[._-](tests?|unittest)\.[\w.]+$|\.(t|bats|feature|snap)$)"
    r"|(?i:[._-]specs?\.([cm]?[jt]sx?|rb|lua|exs?|cr|sh|coffee|php|dart|vim|nim|clj[sc]?)$)"
    r"|[A-Za-z0-9]Tests?\.\w+$|[a-z0-9](IT\.\w+|Spec\.(scala|groovy|kt|hs|swift|php|m|[jt]s))$"
);
// Outside a folder of tests, where they could be the expected output.
pattern!(REPORT =
    r"(?i:(^|[/._-])tests?[._-](out(put)?|results?|reports?|logs?|run)\.(txt|xml|json|html|tap|out)$"
    r"|(^|/)tests?\.(out|err|tap)$)"
);
pattern!(NO_TEST =
    r"(?i:\.(log|lock)$|(^|/)(\.github/|(openapi|swagger|asyncapi)[\w.-]*\.(ya?ml|json)$|(docker-)?compose\.[\w.]*ya?ml$)"
    r"|(^|/)([\w-]*requirements[\w-]*\.txt|package-lock\.json|go\.sum|\.gitignore|\.(git)?keep)$)"
);
pattern!(
    DOCUMENT =
        r"(?i:\.(md|markdown|rst|adoc)$|(^|/)(readme|changelog|changes|news|license|notes|todo)(\.txt)?$)"
);
pattern!(RECIPE = r"(?i:(^|/)((gnu)?makefile|\.?justfile)$|\.(mk|just)$)");
pattern!(SETTINGS =
    r"(^|/)(\.?pytest\.(ini|toml)|tox\.ini|setup\.cfg|pyproject\.toml|Cargo\.toml|pom\.xml|build\.gradle(\.kts)?|\.rspec"
    r"|phpunit\.xml(\.dist)?|\.mocharc\.\w+|(jest|vite|vitest|playwright)\.config\.\w+|\.cargo/config(\.toml)?|nextest\.toml)$"
);

/// Whether a file's earlier text is needed to tell if a change to it alters a check.
pub(crate) fn may_hold_checks(path: &str) -> bool {
    path.ends_with(".rs")
        || path.ends_with("package.json")
        || is_test(path)
        || is_found_by_unittest(path)
        || is_loaded_for_all(path)
        || is_recipe(path)
        || is_settings(path)
}

pub(crate) fn is_test(path: &str) -> bool {
    (TEST_FOLDER.is_match(path) || (TEST_NAME.is_match(path) && !REPORT.is_match(path)))
        && !NO_TEST.is_match(path)
        && !DOCUMENT.is_match(path)
}

/// Its default is `test*.py`, which fits some programs' own modules too.
pub(super) fn is_found_by_unittest(path: &str) -> bool {
    path.rsplit('/').next().is_some_and(|name| name.starts_with("test") && name.ends_with(".py"))
}

/// Whether a runner loads the file on its way to the tests in other files.
pub(super) fn is_loaded_for_all(path: &str) -> bool {
    matches!(path.rsplit('/').next(), Some("conftest.py" | "__init__.py"))
}

pub(crate) fn is_recipe(path: &str) -> bool {
    RECIPE.is_match(path)
}

pub(crate) fn is_settings(path: &str) -> bool {
    SETTINGS.is_match(path)
}

/// Whether an edit to the file leaves a run of the tests as true as it was.
pub(crate) fn is_prose(path: &str) -> bool {
    let is_note = path.ends_with(".txt") && !path.ends_with("CMakeLists.txt") && !NO_TEST.is_match(path);
    DOCUMENT.is_match(path) || (is_note && !is_test(path))
}

/// Whether the name is that of a program's source or of a recipe.
pub(crate) fn is_source(path: &str) -> bool {
    super::Language::by_extension(path).is_some() || is_recipe(path)
}
