//! An import whose list has only grown, which is how a test for a new function is usually added.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::bindings::{self, Kind, strings};
use super::outline::Outline;
use super::source::{Language, Line};
use crate::pattern;

// Anything more, such as a call on what is required, may be a part of the test.
pattern!(ONLY_IMPORTS =
    r"^((from [\w.]+ )?import [\w ,.()]+|(pub(\([\w ]+\))? )?use [\w :,{}*]+;|import [\w ,{}*$]+ from \x22\x22;?"
    r"|(const|let|var) \{[\w ,:$]+\} = require\(\x22\x22\);?)$"
);

struct Import<'a> {
    lines: Range<usize>,
    bound: Vec<(String, Kind)>,
    text: Vec<&'a str>,
}

/// The new lines, with each old import put back in front of the one that has grown from it. That one then
/// counts as put in, and is checked like any other.
pub(super) fn restore_grown<'a>(language: Language, old: &[Line<'a>], new: Vec<Line<'a>>) -> Vec<Line<'a>> {
    if language == Language::Go {
        return restore_lone_import(old, new);
    }
    let (before, after) = (imports(language, old), imports(language, &new));
    let kept: HashSet<_> = after.iter().map(|import| &import.text).collect();
    let lost = before.iter().filter(|import| !kept.contains(&import.text));
    let mut lost: HashMap<_, _> = lost.filter_map(|import| Some((import.bound.first()?, import))).collect();
    let mut restored = HashMap::new();
    for import in &after {
        let earlier = import.bound.iter().find_map(|binding| lost.remove(binding));
        restored.extend(earlier.filter(|old| has_grown(old, import)).map(|old| (import.lines.start, old)));
    }
    let mut lines = Vec::with_capacity(new.len());
    for (index, line) in new.into_iter().enumerate() {
        lines.extend(restored.get(&index).into_iter().flat_map(|import| &old[import.lines.clone()]).cloned());
        lines.push(line);
    }
    lines
}

/// Go's one import on a line becomes a block when a second is added.
fn restore_lone_import<'a>(old: &[Line<'a>], mut new: Vec<Line<'a>>) -> Vec<Line<'a>> {
    let lone = old.iter().find(|line| line.code == "import \"\"");
    let lost = lone.filter(|lone| new.iter().all(|line| line.text != lone.text));
    if let Some((lost, head)) = lost.zip(new.iter().position(|line| line.code == "import (")) {
        let mut block = new[head + 1..].iter().take_while(|line| line.code != ")");
        if block.any(|line| Some(line.text.trim()) == lost.text.strip_prefix("import ")) {
            new.insert(head, lost.clone());
        }
    }
    new
}

fn imports<'a>(language: Language, lines: &[Line<'a>]) -> Vec<Import<'a>> {
    let (places, code): (Vec<_>, Vec<_>) =
        lines.iter().enumerate().filter(|(_, line)| !line.code.is_empty()).unzip();
    let (outline, mut found, mut head) = (Outline::new(&code), Vec::new(), 0);
    while head < code.len() {
        let (bound, end) = bindings::at(language, &outline, head);
        let statement = || Vec::from_iter(code[head..end].iter().map(|line| &*line.code)).join(" ");
        if matches!(bound.first(), Some((_, Kind::Import(_)))) && ONLY_IMPORTS.is_match(&statement()) {
            let range = places[head]..places[end - 1] + 1;
            let text = lines[range.clone()].iter().map(|line| line.text).collect();
            found.push(Import { lines: range, bound, text });
        }
        head = end;
    }
    found
}

fn has_grown(old: &Import<'_>, new: &Import<'_>) -> bool {
    let [from, now_from] = [old, new].map(|import| import.text.last().and_then(|line| strings(line).next()));
    let [old, new] = [old, new].map(|import| HashSet::<_>::from_iter(&import.bound));
    from == now_from && old.len() < new.len() && old.is_subset(&new)
}
