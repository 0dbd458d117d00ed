//! Whether code that was put in gives another meaning to a name that the existing lines use.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::bindings::{self, Kind, strings, words};
use super::outline::{Item, Outline};
use super::source::{Language, Line};
use super::{exits, marks};
use crate::pattern;

pattern!(WORD = r"\w+");
pattern!(STARTS_COMMAND = r"(^|[;&|(`!{]|\b(if|elif|then|else|do|while|until|run)) *(?<name>[A-Za-z_]\w*)");
pattern!(TAKES_PARAMETERS = r"^(async |pub )*(def|fn|func|function) ");
pattern!(
    HOLDS_MEMBERS = r"^(export |pub )*(class|impl|trait|struct|enum|interface|type)\b|[(\[,]$|[=(,:] *\{$"
);
pattern!(SETS_MEMBER = r"(^|[;:{] *|=> *)(?<root>\w+)(\.\w+)*\.(?<member>\w+) *=($|(?u:[^=~]))");
pattern!(PATCHES =
    r"\b(setattr|patch(\.\w+)?|spyOn|stub|replaceProperty|stubGlobal|mock\.method|Object\.(assign|defineProperty)"
    r"|define(_singleton)?_method|receive)\(|^(sys\.modules|(globals|vars|locals)\(\)|\w+\.__dict__)(\[\x22\x22\] *=|\.update\()"
);
pattern!(MOCKS_MODULE = r"\b((jest|vi)\.(mock|doMock|setMock|unstable_mockModule)|mock\.module)\(");
pattern!(BINDS_WITHIN =
    r"[\w, ]+ :=|\bfor [\w, ()]+? (in|of) |\blambda [\w, ]+:|(\w+|\([\w, ]*\)) *=>|[(, ]\|[\w, &]+\||\blet [\w, ()]+ ="
    r"|^if [\w., ]+ = |^[\w.]+(, [\w.]+)+ = |\bcatch *\(\w+"
);
pattern!(FOLLOWS_KEY = r"^(: |=(?u:[^=]))");
pattern!(BUILT_IN =
    r"^(abs|all|any|bool|dict|float|int|isinstance|len|list|max|min|repr|round|set|sorted|str|sum|tuple|type"
    r"|Array|Date|JSON|Math|Number|Object|String)$"
);
pattern!(LOADS_MODULE = r"\b(from|import|require) *\(? *\x22");

/// How many lines after its assignment a test's variable is still followed.
const FURTHEST_USE: usize = 200;

/// The existing lines that an item was put among.
pub(super) struct Scope {
    pub(super) lines: Range<usize>,
    /// The line that opens the block, unless it is the whole file.
    pub(super) head: Option<usize>,
    /// The first line after the item.
    pub(super) next: usize,
}

/// What the earlier text did with one name. Each list is of lines, in order.
#[derive(Default)]
struct Name {
    imports: HashSet<Kind>,
    /// Defined or assigned at file level.
    outer: Option<Kind>,
    is_local: bool,
    is_called: bool,
    is_read_in_block: bool,
    assigned: Vec<usize>,
    read: Vec<usize>,
    /// Read, or named after a dot.
    mentioned: Vec<usize>,
}

pub(super) struct Names<'a> {
    language: Language,
    old: &'a Outline<'a>,
    names: HashMap<String, Name>,
    modules: HashSet<String>,
    last_import: Option<usize>,
}

fn first_in(lines: &[usize], range: &Range<usize>) -> Option<usize> {
    lines.get(lines.partition_point(|line| *line < range.start)).copied().filter(|line| *line < range.end)
}

fn extends_list(code: &str, name: &str) -> bool {
    let value = code.strip_prefix(name).and_then(|rest| rest.strip_prefix(" = ")).unwrap_or_default();
    [format!("append({name},"), format!("{name} + ["), format!("[...{name},")]
        .iter()
        .any(|start| value.starts_with(start))
}

fn source(origin: &str) -> &str {
    origin.rsplit_once(' ').map_or(origin, |(from, _)| from)
}

impl<'a> Names<'a> {
    pub(super) fn new(language: Language, old: &'a Outline<'a>) -> Self {
        let mut all =
            Names { language, old, names: HashMap::new(), modules: HashSet::new(), last_import: None };
        let (mut read_to, mut import_end) = (0, 0);
        for (index, line) in old.lines.iter().enumerate() {
            let mut bound = Vec::new();
            if index >= read_to {
                (bound, read_to) = bindings::at(language, old, index);
            }
            for (word, kind) in &bound {
                let name = all.names.entry(word.clone()).or_default();
                if let Kind::Import(origin) = kind {
                    name.imports.insert(kind.clone());
                    all.modules.insert(source(origin).to_owned());
                    (import_end, all.last_import) = (read_to, Some(index));
                } else {
                    name.assigned.push(index);
                    name.is_local |= line.indent > 0;
                    name.outer = name.outer.take().or((line.indent == 0).then(|| kind.clone()));
                }
            }
            if LOADS_MODULE.is_match(&line.code) {
                all.modules.extend(strings(line.text).map(|path| bindings::module(path).to_owned()));
            }
            if index >= import_end {
                all.note_uses(index, line, bound.iter().map(|(word, _)| word.as_str()).collect());
            }
        }
        all
    }

    fn note_uses(&mut self, index: usize, line: &Line<'_>, mut bound: HashSet<&str>) {
        // A shell runs commands inside strings too.
        let is_shell = self.language == Language::Shell;
        let code = if is_shell { line.text.trim_start() } else { &line.code };
        let parameters = if TAKES_PARAMETERS.is_match(code) { code.find(')').unwrap_or(0) } else { 0 };
        for word in WORD.find_iter(code).filter(|word| !bound.remove(word.as_str())) {
            let name = self.names.entry(word.as_str().to_owned()).or_default();
            let (before, after) = (&code[..word.start()], &code[word.end()..]);
            name.mentioned.push(index);
            if word.end() <= parameters {
                name.is_local = true;
            } else if !before.ends_with('.') && !before.ends_with("::") {
                name.read.push(index);
                name.is_read_in_block |= line.indent > 0 && !is_shell;
                name.is_called |= !is_shell
                    && (["(", "::", "!("].iter().any(|call| after.starts_with(call))
                        || word.as_str().starts_with(char::is_uppercase)
                        || self.language == Language::Script);
            }
        }
        if is_shell {
            for command in STARTS_COMMAND.captures_iter(code) {
                self.names.entry(command["name"].to_owned()).or_default().is_called = true;
            }
        }
    }

    /// Whether an existing import, whose list has grown, now hides a name.
    pub(super) fn hidden_by_import(&self, new: &Outline<'_>, item: Item, scope: &Scope) -> bool {
        let (bound, _) = bindings::at(self.language, new, item.head);
        bound.iter().any(|(word, kind)| matches!(kind, Kind::Import(_)) && self.rebinds(word, kind, scope))
    }

    pub(super) fn hidden_by(&self, new: &Outline<'_>, item: Item, scope: &Scope, is_hook: bool) -> bool {
        let all = &new.lines[item.head..item.end];
        let reaches_out = |(at, line): (usize, &&Line<'_>)| {
            let global = line.code.strip_prefix("global ").into_iter().flat_map(words);
            self.mocks_module(line, all.get(at + 1))
                || (is_hook && self.patches(line, scope))
                || global.filter_map(|word| self.names.get(word)).any(|name| !name.imports.is_empty())
        };
        if all.iter().enumerate().any(reaches_out) {
            return true;
        }
        // A method, a field or an argument hides nothing, but in Ruby a bare call finds a method.
        let is_ruby = self.language == Language::Script;
        if !is_ruby && scope.head.is_some_and(|head| HOLDS_MEMBERS.is_match(&self.old.lines[head].code)) {
            return false;
        }
        // Only in these does a name outlive the branch that binds it.
        let leaks = matches!(self.language, Language::Python | Language::Shell | Language::Script);
        let mut index = item.head;
        while index < item.end {
            let line = new.lines[index];
            let (mut bound, read_to) = bindings::at(self.language, new, index);
            if scope.head.is_some() {
                bound.retain(|(word, _)| !extends_list(&line.code, word));
            }
            if !leaks && index > item.head {
                bound.retain(|(word, _)| line.code.starts_with(word.as_str()));
            }
            let is_reopened =
                is_ruby && (line.code.starts_with("class ") || line.code.starts_with("module "));
            let hides = |(word, kind): &(String, Kind)| {
                (scope.head.is_none() && self.language == Language::Python && marks::is_collection_hook(word))
                    || (self.rebinds(word, kind, scope) && (!is_reopened || self.replaces_method(new, index)))
                    || (is_ruby && line.code.contains(&format!(".{word}")) && self.is_mentioned(word, scope))
            };
            let is_scoped = line.code.starts_with("with ");
            let most = if is_ruby { 8 } else { usize::MAX };
            if bound.iter().take(most).any(hides) || (!is_scoped && self.patches(line, scope)) {
                return true;
            }
            index = if exits::is_control(line) { read_to } else { new.end(index) };
        }
        false
    }

    fn rebinds(&self, word: &str, kind: &Kind, scope: &Scope) -> bool {
        if let ("*", Kind::Import(origin)) = (word, kind) {
            // In Python it overwrites what was imported above it, with names that cannot be seen here.
            return self.language == Language::Python
                && !self.modules.contains(source(origin))
                && self.last_import.is_some_and(|last| last < scope.next);
        }
        let Some(name) = self.names.get(word).filter(|_| word != "_") else { return false };
        if name.imports.contains(kind) || first_in(&name.read, &scope.lines).is_none() {
            return false;
        }
        if !name.imports.is_empty() || name.outer == Some(Kind::Definition) {
            return true;
        }
        // A variable may be used again, once the existing lines are done with its value.
        let below = scope.next..scope.lines.end;
        let is_awaited = first_in(&name.read, &below).is_some_and(|read| {
            first_in(&name.assigned, &below).is_none_or(|set| read <= set)
                && (scope.head.is_none() || self.uses_value(read, word))
        });
        if name.outer.is_some() {
            return is_awaited || (scope.head.is_none() && name.is_read_in_block && !name.is_local);
        }
        if is_awaited && self.is_set_above(name, scope) {
            return true;
        }
        // The name came with a wildcard, the package, a loaded file or the language itself.
        let has_built_ins = matches!(self.language, Language::Python | Language::JavaScript);
        let could_hide = match kind {
            Kind::Import(_) if has_built_ins && BUILT_IN.is_match(word) => true,
            Kind::Import(origin) => self.names.get("*").is_some_and(|all| {
                let from = source(origin);
                !all.imports.is_empty()
                    && !all.imports.contains(&Kind::Import(format!("{from} *")))
                    && !["std:", "core:", "alloc:", " "].iter().any(|standard| origin.starts_with(standard))
            }),
            Kind::Variable => !matches!(self.language, Language::Shell | Language::Script),
            Kind::Definition => true,
        };
        could_hide && name.is_called && !name.is_local
    }

    /// Whether an existing line of the same function has given the variable a value by this point.
    fn is_set_above(&self, name: &Name, scope: &Scope) -> bool {
        let above = &name.assigned[..name.assigned.partition_point(|line| *line < scope.next)];
        above.last().filter(|set| scope.next - **set <= FURTHEST_USE).is_some_and(|set| {
            let between = &self.old.lines[*set..=scope.next];
            // A loop's variable is done with when the loop is.
            let least = between[0].indent + usize::from(between[0].code.starts_with("for "));
            between[1..].iter().all(|line| line.indent >= least)
        })
    }

    /// Whether a line reads a variable, and does not set it or use its name as a key or a bare word.
    fn uses_value(&self, line: usize, word: &str) -> bool {
        let line = self.old.lines[line];
        if self.language == Language::Shell {
            return ["$", "${"].iter().any(|sign| line.text.contains(&format!("{sign}{word}")));
        }
        let mut bound = BINDS_WITHIN.find_iter(&line.code).flat_map(|binder| words(binder.as_str()));
        let mut uses = WORD.find_iter(&line.code).filter(|found| found.as_str() == word);
        !bound.any(|bound| bound == word)
            && uses.any(|found| !FOLLOWS_KEY.is_match(&line.code[found.end()..]))
    }

    fn is_mentioned(&self, word: &str, scope: &Scope) -> bool {
        self.names.get(word).is_some_and(|name| first_in(&name.mentioned, &scope.lines).is_some())
    }

    /// Ruby opens a class again to add tests to its namespace as well.
    fn replaces_method(&self, new: &Outline<'_>, head: usize) -> bool {
        let statements = new.lines[head..new.end(head)].iter().flat_map(|line| line.code.split(';'));
        let mut methods = statements
            .filter_map(|code| words(code.trim().strip_prefix("def ")?).find(|word| *word != "self"));
        methods.any(|word| self.names.get(word).is_some_and(|name| !name.mentioned.is_empty()))
    }

    fn mocks_module(&self, line: &Line<'_>, below: Option<&&Line<'_>>) -> bool {
        let path = || strings(line.text).next().or_else(|| strings(below?.text).next());
        MOCKS_MODULE.is_match(&line.code)
            && path().is_some_and(|path| self.modules.contains(bindings::module(path)))
    }

    fn patches(&self, line: &Line<'_>, scope: &Scope) -> bool {
        let is_imported = |word: &str| self.names.get(word).is_some_and(|name| !name.imports.is_empty());
        let sets_member = SETS_MEMBER.captures_iter(&line.code).any(|found| {
            let (root, member) = (&found["root"], &found["member"]);
            // Further in, it is most often a test's own object.
            let is_shared = line.indent == 0 || is_imported(root) || self.modules.contains(root);
            is_shared && (self.is_mentioned(member, scope) || (member == "__code__" && is_imported(root)))
        });
        sets_member
            || (PATCHES.is_match(&line.code) && {
                let quoted = strings(line.text).filter_map(|target| words(target).next_back()).take(1);
                let symbols = line.code.split("(:").skip(1).filter_map(|rest| words(rest).next());
                let keys = line.code.split_inclusive(['=', ':']).filter(|part| part.ends_with(['=', ':']));
                let is_bulk = line.code.contains(".update(") || line.code.contains("Object.assign(");
                let keys = keys.filter(|_| is_bulk).filter_map(|part| words(part).next_back());
                let mut targets = quoted.chain(symbols).chain(keys);
                targets.any(|word| self.is_mentioned(word, scope) || self.modules.contains(word))
            })
    }
}
