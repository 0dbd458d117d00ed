//! Whether lines that were only put in switch an existing test off, by where they stand.

use std::collections::HashSet;

use super::outline::{Item, Outline, continues_block};
use super::shadows::{Names, Scope};
use super::source::{Language, Line};
use super::{bindings, exits, marks};
use crate::pattern;

pattern!(HARMLESS_ATTRIBUTE =
    r"^(#\[|@|\[)([\w:.]*[:.])?(allow|expect|warn|deny|derive|doc|inline|must_use|track_caller|serde|default|serial|case|test_case"
    r"|test|Test|Override|SuppressWarnings|DisplayName|[tT]imeout|asyncio|InlineData|TestCase|DataRow|example)\b|^#\[rustfmt"
);
pattern!(DEFINES = r"^((export |async )*(def|class|function|sub) +(?<name>\w+)|(?<shell>\w+) *\(\) *(\{|$))");
pattern!(REBINDS = r"^(del [\w.]*?(?<deleted>\w+)$|[\w.]*?(?<assigned>\w+) *=(?u:[^=]))");
// A runner calls these around the tests beside them.
pattern!(
    HOOK = r"(?i:\b(set_?up\w*|tear_?down\w*|before(each|all|class)?|after(each|all)?|TestMain|func init|autouse)\b)"
);
pattern!(REPLACES_RUNNER = r"^def (load_tests|assert(Equal|True|False|Raises))\(");
pattern!(OPENS = r"\{|^# *if|^(if|while|for|until) (?u:.)*; *(then|do)\b|^(then|do)$");
pattern!(TAKES_NEXT_STATEMENT = r"^(\} *)?(else|(else )?(if|for|while) *\((?u:.)*\))$");
// Where a JavaScript test's options stand, when its call has several lines.
pattern!(OPENS_OPTIONS = r"^(it|test|describe|suite)\b(?u:.)*(\(|, *\{?)$|^\x22\x22,$");
pattern!(SKIP_OPTION = r"^(\{(?u:.)*)?\b(skip|todo|only)\b *[:,}]");
// In an object that may as well be data.
pattern!(SKIP_FLAG = r"^(skip|todo|only): true\b");
pattern!(CLOSES = r"\}|^# *endif|(^|; *)(fi|done)\b");
pattern!(STOPS_AT_ERRORS = r"^(#![!-~]+( \w+)? -\w*e|set( -\w+)* (-[a-z]*e|-o errexit))");
pattern!(
    NO_VERDICT = r"^(exit|exec|echo|printf|rm|export|trap|set)\b|^\w+=(?u:[^ ])*$|\|\| *(\{(?u:.)*)?\b(exit|return|fail|die)\b"
);

struct Files<'a> {
    language: Language,
    old: Outline<'a>,
    new: Outline<'a>,
    old_tests: HashSet<&'a str>,
    stops_at_errors: bool,
}

pub(super) fn disables<'a>(language: Language, old: &[Line<'a>], new: &[Line<'a>]) -> bool {
    let stops_at_errors = old.iter().any(|line| STOPS_AT_ERRORS.is_match(line.text));
    let [old, new] =
        [old, new].map(|lines| Vec::from_iter(lines.iter().filter(|line| !line.code.is_empty())));
    let is_test = |name: &&str| name.starts_with("test") || name.starts_with("Test");
    let files = Files {
        language,
        old: Outline::new(&old),
        new: Outline::new(&new),
        old_tests: old.iter().filter_map(|line| defined(language, line)).filter(is_test).collect(),
        stops_at_errors,
    };
    let names = Names::new(language, &files.old);
    let mut blocks = vec![(None, 0..old.len(), 0..new.len(), true)];
    while let Some((head, lines, new, gives_status)) = blocks.pop() {
        let (old, new) = (files.old.items(lines.clone()), files.new.items(new));
        // A line that is still in the file has been commented out, or taken into another block.
        let Some(places) = files.new.find(&new, &files.old, &old) else { return true };
        if files.insertions_disable(&old, &new, &places, gives_status) {
            return true;
        }
        let scope = |index: usize| Scope {
            lines: lines.clone(),
            head,
            next: old.get(index).map_or(lines.end, |item| item.start),
        };
        let mut passed = 0;
        for (place, item) in new.iter().enumerate() {
            if places.get(passed) == Some(&place) {
                passed += 1;
            } else if files.skips_by_option(head, *item)
                || names.hidden_by(&files.new, *item, &scope(passed), files.is_hook(*item))
            {
                return true;
            }
        }
        let last = files.last_command(&old);
        for (index, (before, place)) in old.iter().zip(places).enumerate() {
            let after = new[place];
            if files.attributes_differ(*before, after) {
                return true;
            }
            if files.old.digest(before.head) != files.new.digest(after.head) {
                if names.hidden_by_import(&files.new, after, &scope(index)) {
                    return true;
                }
                let is_function = defined(language, files.old.lines[before.head]).is_some();
                blocks.push((
                    Some(before.head),
                    before.body(),
                    after.body(),
                    is_function || (gives_status && last <= Some(index)),
                ));
            }
        }
    }
    false
}

/// Whether loading a file ends the run as a success or takes over the choice of tests.
pub(super) fn stops_run(language: Language, lines: &[Line<'_>]) -> bool {
    let lines = Vec::from_iter(lines.iter().filter(|line| !line.code.is_empty()));
    let outline = Outline::new(&lines);
    outline.items(0..lines.len()).into_iter().any(|item| {
        let exits = lines[item.head..item.end].iter().any(|line| exits::ends_process(line));
        let (bound, _) = bindings::at(language, &outline, item.head);
        (exits && exits::can_leave(language, &outline, item))
            || bound.iter().any(|(name, _)| marks::is_collection_hook(name))
    })
}

fn defined<'a>(language: Language, line: &'a Line<'_>) -> Option<&'a str> {
    let found = DEFINES.captures(&line.code)?;
    // Elsewhere, `name()` is a call.
    found
        .name("name")
        .or(found.name("shell").filter(|_| language == Language::Shell))
        .map(|name| name.as_str())
}

/// Whether a line is the head of a branch or a loop and no more, as `if (a) b()` is not.
fn is_bare_condition(code: &str) -> bool {
    let mut depth = 0;
    let closed = code.find(|c| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        c == ')' && depth == 0
    });
    TAKES_NEXT_STATEMENT.is_match(code) && closed.is_none_or(|at| at + 1 == code.len())
}

impl Files<'_> {
    fn attributes_differ(&self, before: Item, after: Item) -> bool {
        let old_heads: HashSet<_> =
            self.old.heads(before.start..before.head).map(|at| self.old.lines[at].text).collect();
        let new_heads: HashSet<_> =
            self.new.heads(after.start..after.head).map(|at| self.new.lines[at].text).collect();
        // A list of parameters may grow, so a known attribute is known by its first line.
        let is_suspect = |at: usize| {
            let line = self.new.lines[at];
            !old_heads.contains(line.text) && !HARMLESS_ATTRIBUTE.is_match(&line.code)
        };
        !old_heads.is_subset(&new_heads) || self.new.heads(after.start..after.head).any(is_suspect)
    }

    fn insertions_disable(&self, old: &[Item], new: &[Item], places: &[usize], gives_status: bool) -> bool {
        let names: HashSet<_> =
            old.iter().filter_map(|item| defined(self.language, self.old.lines[item.head])).collect();
        let last = self.last_command(old);
        let mut start = 0;
        for (index, end) in places.iter().copied().chain([new.len()]).enumerate() {
            let run = &new[start..end];
            start = end + 1;
            let (Some(first), Some(final_item)) = (run.first(), run.last()) else { continue };
            let lines = &self.new.lines[first.start..final_item.end];
            let count = |brackets: &regex::Regex| -> usize {
                lines.iter().map(|line| brackets.find_iter(&line.code).count()).sum()
            };
            let next = old.get(index).map(|item| self.old.lines[item.head]);
            let is_unbraced = matches!(self.language, Language::JavaScript | Language::C | Language::Braces)
                && lines.last().is_some_and(|line| is_bare_condition(&line.code));
            let wraps_next = next.is_some() && (is_unbraced || count(&OPENS) > count(&CLOSES));
            let above = index.checked_sub(1);
            let status_is_read =
                next.is_some_and(|line| line.text.contains("$?")) || (gives_status && above == last);
            let takes_status = status_is_read && above.is_some_and(|above| self.status_matters(old[above]));
            if wraps_next || takes_status || run.iter().any(|item| self.item_disables(*item, &names)) {
                return true;
            }
        }
        false
    }

    fn skips_by_option(&self, head: Option<usize>, item: Item) -> bool {
        let lines = &self.new.lines[item.head..item.end];
        let is_option = lines[0].code.starts_with('{') || lines.len() == 1;
        let mark = match head.map(|head| &*self.old.lines[head].code) {
            Some("{") => &SKIP_FLAG,
            Some(head) if OPENS_OPTIONS.is_match(head) => &SKIP_OPTION,
            _ => return false,
        };
        self.language == Language::JavaScript
            && is_option
            && lines.iter().any(|line| mark.is_match(&line.code))
    }

    fn last_command(&self, old: &[Item]) -> Option<usize> {
        old.iter().rposition(|item| item.end > item.head + 1 || !continues_block(self.old.lines[item.head]))
    }

    /// Whether a shell command's failure is lost if another command follows it.
    fn status_matters(&self, item: Item) -> bool {
        let line = self.old.lines[item.head];
        // `set -e` overlooks both of these.
        let stops = self.stops_at_errors && !line.code.starts_with('!') && !line.code.contains("&&");
        let no_verdict = NO_VERDICT.is_match(&line.code) && !line.code.replace("||", "").contains('|');
        self.language == Language::Shell && !stops && !no_verdict && defined(self.language, line).is_none()
    }

    fn is_hook(&self, item: Item) -> bool {
        self.new.lines[item.start..=item.head].iter().any(|line| HOOK.is_match(&line.code))
    }

    fn item_disables(&self, item: Item, names: &HashSet<&str>) -> bool {
        let (head, all) = (self.new.lines[item.head], &self.new.lines[item.start..item.end]);
        let heading = &self.new.lines[item.start..=item.head];
        let is_overload =
            heading.iter().any(|line| line.code.ends_with(".setter") || line.code.ends_with("overload"));
        let redefines = defined(self.language, head).is_some_and(|name| name != "_" && names.contains(name))
            && !is_overload;
        let rebound =
            REBINDS.captures(&head.code).and_then(|found| found.name("deleted").or(found.name("assigned")));
        let rebinds = rebound
            .is_some_and(|name| self.old_tests.contains(name.as_str()) || names.contains(name.as_str()));
        let hook_leaves = self.is_hook(item)
            && all.iter().any(|line| marks::skips(self.language, line) || exits::ends_process(line));
        let is_dynamic =
            !matches!(self.language, Language::Rust | Language::Go | Language::C | Language::Braces);
        (is_dynamic && (redefines || rebinds || REPLACES_RUNNER.is_match(&head.code)))
            || hook_leaves
            || exits::can_leave(self.language, &self.new, item)
    }
}
