//! The names that a statement gives a meaning to.

use super::outline::Outline;
use super::source::Language;
use crate::pattern;

pattern!(PYTHON_IMPORT = r"^(from +(?<from>[\w.]+) +)?import\b(?<list>(?u:.)*)");
pattern!(RUST_IMPORT = r"^(pub(\([\w ]+\))? )?use (?<list>(?u:.)*)");
pattern!(JAVASCRIPT_IMPORT =
    r"^import\b(?<list>(?u:[^(\x22])*)(\bfrom|= *require\() *\x22"
    r"|^(const|let|var)\b(?<required>(?u:[^=])*)= *(await +)?(require|import)\("
);
pattern!(STARTS_IMPORT = r"^(from|import|(pub(\([\w ]+\))? )?use) |^(const|let|var) *\{$");
pattern!(INLINE_BRANCH = r"^(if|elif|else|try|except|finally|while)\b(?u:[^:])*: *");
pattern!(QUOTED = r"['\x22`]((?u:[^'\x22`])*)['\x22`]");
pattern!(DEFINITION =
    r"^((export|default|async|pub(\([\w ]+\))?|const|unsafe|private) +)*"
    r"(def|class|module|function\*?|sub|fn|func|struct|enum|trait|type|mod|macro_rules!|alias(_method)?) +:?(\w+\.)?(?<name>\w+)"
);
pattern!(SHELL_FUNCTION = r"^(?<name>[\w-]+) *\(\)");
pattern!(ASSIGNMENT =
    r"^((export|pub|const|let|var|static|mut|local|readonly) +)*"
    r"(?<list>[\w$]+( *, *\w+)*|[(\[{][\w ,:]*[)\]}]) *(:[\w &<>\[\].,|']*)?=($|(?u:[^=~>]))"
    r"|^(del|for) (?<other>[\w, ]+?)( in |$)|^with (?u:.)* as (?<managed>\w+):"
);

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    /// With where it comes from. The name is `*` if it takes in all that is there.
    Import(String),
    Definition,
    Variable,
}

pub(super) fn words(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

pub(super) fn strings(text: &str) -> impl Iterator<Item = &str> {
    QUOTED.captures_iter(text).filter_map(|found| Some(found.get(1)?.as_str()))
}

/// The same for each way to spell a JavaScript module's path.
pub(super) fn module(path: &str) -> &str {
    let stem = path.rsplit_once('.').filter(|_| Language::by_extension(path).is_some());
    stem.map_or(path, |(stem, _)| stem).trim_end_matches("/index").trim_start_matches("node:")
}

/// What the statement at `head` binds, and the line after those that were read.
pub(super) fn at(language: Language, outline: &Outline<'_>, head: usize) -> (Vec<(String, Kind)>, usize) {
    let end = if STARTS_IMPORT.is_match(&outline.lines[head].code) { outline.end(head) } else { head + 1 };
    let lines = &outline.lines[head..end];
    let code = Vec::from_iter(lines.iter().map(|line| line.code.as_str())).join(" ");
    let mut bound = Vec::new();
    for statement in code.split(';').map(str::trim) {
        let branch = INLINE_BRANCH.find(statement).filter(|_| language == Language::Python);
        let statement = &statement[branch.map_or(0, |branch| branch.end())..];
        match language {
            Language::Python => python_imports(statement, &mut bound),
            Language::Rust => rust_imports(statement, &mut bound),
            _ => None,
        }
        .unwrap_or_else(|| declarations(language, statement, &mut bound));
    }
    if let Some(found) = JAVASCRIPT_IMPORT.captures(&code).filter(|_| language == Language::JavaScript) {
        let from = module(strings(lines[lines.len() - 1].text).next().unwrap_or_default());
        let list = found.name("list").or(found.name("required")).map_or("", |list| list.as_str());
        let entries = list.split(',').filter_map(|entry| {
            let (first, name) = (words(entry).find(|word| *word != "type")?, words(entry).next_back()?);
            Some((name.to_owned(), import(from, first)))
        });
        bound = entries.collect();
    }
    (bound, end)
}

fn import(from: &str, name: &str) -> Kind {
    // The source is copied for each name, so its length must not count.
    Kind::Import(from.chars().take(200).chain([' ']).chain(name.chars()).collect())
}

fn python_imports(code: &str, bound: &mut Vec<(String, Kind)>) -> Option<()> {
    let found = PYTHON_IMPORT.captures(code)?;
    let from = found.name("from").map_or("", |from| from.as_str());
    for entry in found["list"].split(',') {
        let (path, alias) = entry.split_once(" as ").unwrap_or((entry, entry));
        let Some(name) = words(alias).next().or(entry.contains('*').then_some("*")) else { continue };
        let original = if path == entry { name } else { path.trim_matches([' ', '(']) };
        bound.push((name.to_owned(), import(from, original)));
    }
    Some(())
}

fn rust_imports(code: &str, bound: &mut Vec<(String, Kind)>) -> Option<()> {
    let found = RUST_IMPORT.captures(code)?;
    let (mut path, mut outer) = (Vec::new(), Vec::new());
    for piece in found["list"].split_inclusive(['{', '}', ',']) {
        let (entry, alias) = piece.split_once(" as ").unwrap_or((piece, ""));
        let depth = path.len();
        path.extend(words(entry).filter(|word| *word != "self").chain(entry.contains('*').then_some("*")));
        if piece.ends_with('{') {
            outer.push(depth);
            continue;
        }
        if let Some((last, from)) = path.split_last().filter(|_| path.len() > depth || entry.contains("self"))
        {
            let from =
                String::from_iter(from.iter().take(9).flat_map(|part| part.chars().take(40).chain([':'])));
            bound.push((words(alias).next().unwrap_or(last).to_owned(), import(&from, last)));
        }
        path.truncate(if piece.ends_with('}') { outer.pop().unwrap_or(0) } else { depth });
    }
    Some(())
}

fn declarations(language: Language, code: &str, bound: &mut Vec<(String, Kind)>) {
    let shell = || SHELL_FUNCTION.captures(code).filter(|_| language == Language::Shell);
    if let Some(found) = DEFINITION.captures(code).or_else(shell) {
        bound.push((found["name"].to_owned(), Kind::Definition));
    } else if let Some(found) = ASSIGNMENT.captures(code) {
        let list = ["list", "other", "managed"].iter().find_map(|group| found.name(group));
        let names = list.iter().flat_map(|list| list.as_str().split(','));
        bound.extend(names.filter_map(|entry| Some((words(entry).next_back()?.to_owned(), Kind::Variable))));
        // As in `a = b = 1`.
        let chained = code.split(" = ").skip(1).take_while(|part| words(part).next() == Some(part));
        let targets = chained.take(code.matches(" = ").count().saturating_sub(1));
        bound.extend(targets.map(|name| (name.to_owned(), Kind::Variable)));
    }
}
