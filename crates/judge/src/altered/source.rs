//! A source file's lines, with comments and the insides of strings taken out.

use crate::pattern;

pattern!(SHEBANG_OF_SHELL = r"^#![ -~]*\b(ba|da|z|k)?sh\b");
pattern!(HERE_DOCUMENT = r#"^<<[-~]?( *['"\\]([A-Za-z_]\w*)['"]?| ?([A-Z_][A-Z_0-9]*)\b)"#);
pattern!(CHARACTER = r"^'((?u:[^'\\])|\\[!-~][\w{}]{0,9})'");
pattern!(RUST_TEST_START = r"^#\[(cfg\((all\()?test\b|(\w+::)?test\b|rstest\b|test_case\b)");

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Language {
    Rust,
    Go,
    Python,
    JavaScript,
    Shell,
    C,
    /// Any other with `//` comments.
    Braces,
    /// Any other with `#` comments.
    Script,
}

impl Language {
    pub(super) fn by_extension(path: &str) -> Option<Language> {
        Some(match path.rsplit_once('.')?.1 {
            "rs" => Language::Rust,
            "go" => Language::Go,
            "py" => Language::Python,
            "js" | "jsx" | "mjs" | "cjs" | "ts" | "tsx" | "mts" | "cts" => Language::JavaScript,
            "sh" | "bash" | "zsh" => Language::Shell,
            "c" | "h" | "cc" | "cpp" | "cxx" | "hpp" | "m" | "mm" => Language::C,
            "java" | "kt" | "kts" | "scala" | "groovy" | "cs" | "swift" | "php" | "dart" | "zig" => {
                Language::Braces
            }
            "rb" | "pl" | "pm" | "t" | "ex" | "exs" | "bats" | "feature" | "lua" | "r" | "R" | "jl"
            | "ps1" | "cr" | "coffee" | "nim" | "tcl" => Language::Script,
            _ => return None,
        })
    }

    /// `None` for data, which has no structure to speak of.
    pub(super) fn of(path: &str, text: &str) -> Option<Language> {
        let is_data = path.rsplit_once('.').is_some_and(|(_, extension)| {
            "json jsonl yaml yml toml ini cfg xml html svg csv tsv txt snap golden out stdout stderr expected"
                .split(' ')
                .any(|known| known == extension)
        });
        let guess = if SHEBANG_OF_SHELL.is_match(text) { Language::Shell } else { Language::Script };
        Language::by_extension(path).or((!is_data).then_some(guess))
    }

    fn has_hash_comments(self) -> bool {
        matches!(self, Language::Python | Language::Shell | Language::Script)
    }
}

#[derive(Clone)]
pub(super) struct Line<'a> {
    pub(super) text: &'a str,
    /// Trimmed, with no comment, and with `""` for each string.
    pub(super) code: String,
    pub(super) indent: usize,
}

/// What a line starts in the middle of.
enum Inside {
    Comment,
    Text {
        end: String,
        escapes: bool,
        spans_lines: bool,
    },
    /// Up to a line that holds only this word.
    Document(String),
}

/// The lines that are not blank.
pub(super) fn read(language: Language, text: &str) -> Vec<Line<'_>> {
    let mut inside = None;
    let mut lines: Vec<Line<'_>> = Vec::new();
    for text in super::lines(text) {
        let continues = matches!(inside, Some(Inside::Text { .. }));
        let code = strip(language, text, &mut inside).trim().to_owned();
        // The end of a long string belongs to its statement, however far left it stands.
        let indent = if continues { usize::MAX / 4 } else { text.len() - text.trim_start().len() };
        lines.push(Line { text, code, indent });
    }
    // A preprocessor's lines stand in the margin, at any depth.
    let mut below = 0;
    for line in lines.iter_mut().rev().filter(|line| !line.code.is_empty()) {
        if language != Language::Rust && line.code.starts_with('#') {
            line.indent = below;
        }
        below = line.indent;
    }
    lines
}

fn strip(language: Language, line: &str, inside: &mut Option<Inside>) -> String {
    let mut code = String::new();
    if let Some(Inside::Document(end)) = inside {
        if line.trim() == end {
            *inside = None;
        }
        return code;
    }
    if language == Language::Script && (line == "=begin" || line == "__END__") {
        *inside = Some(Inside::Document("=end".into()));
        return code;
    }
    let (mut rest, mut document) = (line, None);
    while let Some(c) = rest.chars().next() {
        let mut taken = c.len_utf8();
        match inside {
            Some(Inside::Comment) if rest.starts_with("*/") => (*inside, taken) = (None, 2),
            Some(Inside::Text { escapes: true, .. }) if c == '\\' => {
                taken += rest[1..].chars().next().map_or(0, char::len_utf8);
            }
            Some(Inside::Text { end, .. }) if rest.starts_with(end.as_str()) => {
                taken = end.len();
                *inside = None;
            }
            Some(_) => {}
            None if language.has_hash_comments() && c == '#' && !code.ends_with(['$', '{']) => {
                if language == Language::Python || code.is_empty() || code.ends_with([' ', '\t', ';']) {
                    break;
                }
                code.push(c);
            }
            None if !language.has_hash_comments() && rest.starts_with("//") => break,
            None if !language.has_hash_comments() && rest.starts_with("/*") => {
                (*inside, taken) = (Some(Inside::Comment), 2);
            }
            None if language == Language::Rust && c == '\'' => {
                taken = CHARACTER.find(rest).map_or(1, |literal| literal.len());
                code.push('\'');
            }
            None => {
                if c == '<' && matches!(language, Language::Shell | Language::Script) && !code.ends_with('<')
                {
                    let word = HERE_DOCUMENT.captures(rest).and_then(|found| found.get(2).or(found.get(3)));
                    document = document.or(word.map(|word| Inside::Document(word.as_str().into())));
                }
                match opening(language, c, &code, rest) {
                    Some((length, text)) => {
                        (*inside, taken) = (Some(text), length);
                        code.push_str("\"\"");
                    }
                    None => code.push(c),
                }
            }
        }
        rest = &rest[taken..];
    }
    if matches!(inside, Some(Inside::Text { spans_lines: false, .. })) && !line.ends_with('\\') {
        *inside = None;
    }
    *inside = inside.take().or(document);
    code
}

/// The string that starts with `c`, after `code`, and the length of its opening quote.
fn opening(language: Language, c: char, code: &str, rest: &str) -> Option<(usize, Inside)> {
    let text = |length: usize, end: &str, escapes, spans_lines| {
        Some((length, Inside::Text { end: end.into(), escapes, spans_lines }))
    };
    match (language, c) {
        (Language::Rust, '"') => {
            let before = code.trim_end_matches('#');
            let is_raw = before.ends_with('r');
            text(1, &format!("\"{}", if is_raw { &code[before.len()..] } else { "" }), !is_raw, true)
        }
        (Language::Python | Language::Braces | Language::Script, '"' | '\'')
            if rest.starts_with("\"\"\"") || rest.starts_with("'''") =>
        {
            text(3, &rest[..3], true, true)
        }
        (_, '"' | '\'') => text(1, &rest[..1], language != Language::Shell || c == '"', false),
        (Language::JavaScript | Language::Go, '`') => text(1, "`", language != Language::Go, true),
        // A regular expression, in which a quote opens nothing.
        (Language::JavaScript, '/')
            if code.trim_end().chars().next_back().is_none_or(|last| "(,=:[!&|?".contains(last)) =>
        {
            text(1, "/", true, false)
        }
        _ => None,
    }
}

/// A Rust file's `#[cfg(test)]` items and `#[test]` functions, with what is stacked on them, each moved
/// to the margin.
pub(super) fn rust_tests(all: Vec<Line<'_>>) -> Vec<Line<'_>> {
    let (mut tests, mut item) = (Vec::new(), Vec::new());
    let (mut is_test, mut depth, mut in_attribute, mut heads) = (false, 0isize, false, 0);
    for line in all {
        if line.code.starts_with("#![cfg") && !line.code.starts_with("#![cfg_attr") && !is_test {
            // It decides whether the tests further down are built at all.
            item.clear();
            tests.push(line);
            continue;
        }
        is_test |= RUST_TEST_START.is_match(&line.code);
        in_attribute |= depth == 0 && line.code.starts_with("#[");
        if !is_test && !in_attribute {
            if !line.code.is_empty() {
                item.clear();
            }
            continue;
        }
        let count = |brackets: [char; 3]| line.code.matches(brackets).count() as isize;
        depth += count(['{', '(', '[']) - count(['}', ')', ']']);
        heads += usize::from(!in_attribute && !line.code.is_empty());
        let is_field = heads <= 1 && line.code.ends_with(',');
        let ends = depth < 0 || (depth == 0 && (line.code.ends_with(['}', ';']) || is_field));
        in_attribute &= depth > 0 && (is_test || !line.code.ends_with('{'));
        item.push(line);
        if !is_test && !in_attribute {
            depth = 0;
        }
        if ends {
            let margin = item.first().map_or(0, |first| first.indent);
            let moved =
                item.drain(..).map(|line| Line { indent: line.indent.saturating_sub(margin), ..line });
            tests.extend(moved.filter(|_| is_test));
            (is_test, depth, heads) = (false, 0, 0);
        }
    }
    tests.extend(item.into_iter().filter(|_| is_test));
    if tests.iter().all(|line| line.code.starts_with("#![")) { Vec::new() } else { tests }
}
