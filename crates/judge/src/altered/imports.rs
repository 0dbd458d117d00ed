//! An import whose list has only grown, which is how a test for a new function is usually added.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::bindings::{self, Kind, words};
use super::outline::Outline;
use super::source::{Language, Line};

struct Import<'a> {
    lines: Range<usize>,
    bound: Vec<(String, Kind)>,
    text: Vec<&'a str>,
}

/// The new lines, with each old import put back in front of the one that has grown from it. That one then
/// counts as put in, and is checked like any other.
pub(super) fn restore_grown<'a>(language: Language, old: &[Line<'a>], new: Vec<Line<'a>>) -> Vec<Line<'a>> {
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

fn imports<'a>(language: Language, lines: &[Line<'a>]) -> Vec<Import<'a>> {
    let (places, code): (Vec<_>, Vec<_>) =
        lines.iter().enumerate().filter(|(_, line)| !line.code.is_empty()).unzip();
    let (outline, mut found, mut head) = (Outline::new(&code), Vec::new(), 0);
    while head < code.len() {
        let (bound, end) = bindings::at(language, &outline, head);
        if !bound.is_empty() && bound.iter().all(|(_, kind)| matches!(kind, Kind::Import(_))) {
            let range = places[head]..places[end - 1] + 1;
            let text = lines[range.clone()].iter().map(|line| line.text).collect();
            found.push(Import { lines: range, bound, text });
        }
        head = end;
    }
    found
}

/// Whether it binds all that it did, and has no new word but the names that it now binds too.
fn has_grown(old: &Import<'_>, new: &Import<'_>) -> bool {
    let bound: HashSet<_> = new.bound.iter().collect();
    let named = new.bound.iter().flat_map(|(name, kind)| match kind {
        Kind::Import(origin) => [name.as_str(), origin.as_str()],
        _ => [name.as_str(), ""],
    });
    let known: HashSet<_> =
        old.text.iter().copied().chain(named).chain(["as type self"]).flat_map(words).collect();
    old.bound.iter().all(|binding| bound.contains(binding))
        && new.text.iter().flat_map(|line| words(line)).all(|word| known.contains(word))
}
