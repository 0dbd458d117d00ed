use goal_core::Spec;

/// A file, words that it must hold, and the command that tests such a project. The first that fits wins.
const TEST_COMMANDS: [(&str, &str, &str); 15] = [
    ("Cargo.toml", "", "cargo test"),
    ("go.mod", "", "go test ./..."),
    ("pnpm-lock.yaml", "", "pnpm test"),
    ("yarn.lock", "", "yarn test"),
    ("package.json", "\"test\"", "npm test"),
    ("pytest.ini", "", "pytest"),
    ("pyproject.toml", "", "pytest"),
    ("setup.py", "", "pytest"),
    ("gradlew", "", "./gradlew test"),
    ("pom.xml", "", "mvn test"),
    ("mix.exs", "", "mix test"),
    (".rspec", "", "bundle exec rspec"),
    ("justfile", "\ntest", "just test"),
    ("Makefile", "\ntest:", "make test"),
    ("Makefile", "\ncheck:", "make check"),
];

/// A gate that would suit a goal that has none.
pub fn gate(spec: &Spec) -> Option<&'static str> {
    let fits = |(file, words, _): &&(&str, &str, &str)| {
        let path = spec.folder.join(file);
        let holds_words =
            || std::fs::read_to_string(&path).is_ok_and(|text| format!("\n{text}").contains(words));
        path.is_file() && (words.is_empty() || holds_words())
    };
    TEST_COMMANDS.iter().filter(|_| spec.checks.gates.is_empty()).find(fits).map(|(_, _, command)| *command)
}
