//! The blocks of a source file by indentation, and which of them were there before.

use std::collections::{HashMap, VecDeque};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

use super::source::Line;
use crate::pattern;

pattern!(CONTINUES_BLOCK = r"^([)\]}]|\{$|(end|fi|done|esac)($|[ ;)])|(where|then|do)$)");
pattern!(
    ATTRIBUTE = r"^(#\[(?u:.)*(?u:[^;{}])$|@[\w.]+(\((?u:.)*(?u:[^{;]))?\(?$|@(module)?tag |\[[A-Z][\w.]*(\((?u:.)*)?\]$)"
);

pub(super) struct Outline<'a> {
    pub(super) lines: &'a [&'a Line<'a>],
    /// For each line, where the block under it ends and a digest of that block.
    blocks: Vec<(usize, u64)>,
}

/// A line, the attributes or decorators on it and the block under it.
#[derive(Debug, Clone, Copy)]
pub(super) struct Item {
    pub(super) start: usize,
    pub(super) head: usize,
    pub(super) end: usize,
}

impl Item {
    pub(super) fn body(self) -> Range<usize> {
        self.head + 1..self.end
    }
}

pub(super) fn continues_block(line: &Line<'_>) -> bool {
    CONTINUES_BLOCK.is_match(&line.code)
}

impl<'a> Outline<'a> {
    pub(super) fn new(lines: &'a [&'a Line<'a>]) -> Self {
        let mut blocks = vec![(0, 0); lines.len()];
        let mut below: Vec<(usize, usize)> = Vec::new();
        for (index, line) in lines.iter().enumerate().rev() {
            // A closing bracket is part of the block that it closes.
            let depth = 2 * line.indent + usize::from(continues_block(line));
            let mut hasher = DefaultHasher::new();
            line.text.hash(&mut hasher);
            while let Some((child, _)) = below.pop_if(|(_, deeper)| *deeper > depth) {
                blocks[child].1.hash(&mut hasher);
            }
            blocks[index] = (below.last().map_or(lines.len(), |(next, _)| *next), hasher.finish());
            below.push((index, depth));
        }
        Outline { lines, blocks }
    }

    /// The first lines of the outermost blocks in a range.
    pub(super) fn heads(&self, range: Range<usize>) -> impl Iterator<Item = usize> {
        let next = |head: &usize| self.blocks.get(*head).map(|(end, _)| *end);
        std::iter::successors(Some(range.start), next).take_while(move |head| *head < range.end)
    }

    pub(super) fn end(&self, head: usize) -> usize {
        self.blocks[head].0
    }

    pub(super) fn items(&self, range: Range<usize>) -> Vec<Item> {
        let mut items = Vec::new();
        let mut start = range.start;
        for head in self.heads(range.clone()) {
            let end = self.end(head);
            if end == range.end || !ATTRIBUTE.is_match(&self.lines[head].code) {
                items.push(Item { start, head, end });
                start = end;
            }
        }
        items
    }

    pub(super) fn digest(&self, head: usize) -> u64 {
        self.blocks[head].1
    }

    /// For each of `old`'s items, its place among `items`. `None` if one is no longer at this level.
    pub(super) fn find(&self, items: &[Item], old: &Outline<'_>, wanted: &[Item]) -> Option<Vec<usize>> {
        let mut by_block: HashMap<u64, VecDeque<usize>> = HashMap::new();
        let mut by_head: HashMap<&str, VecDeque<usize>> = HashMap::new();
        for (place, item) in items.iter().enumerate() {
            by_block.entry(self.digest(item.head)).or_default().push_back(place);
            by_head.entry(self.lines[item.head].text).or_default().push_back(place);
        }
        let mut left: HashMap<u64, usize> = HashMap::new();
        wanted.iter().for_each(|item| *left.entry(old.digest(item.head)).or_default() += 1);

        let mut next = 0;
        let place_of = |item: &Item| {
            let digest = old.digest(item.head);
            let (same, alike) =
                (by_block.entry(digest).or_default(), by_head.get_mut(old.lines[item.head].text)?);
            for places in [&mut *same, &mut *alike] {
                while places.front().is_some_and(|place| *place < next) {
                    places.pop_front();
                }
            }
            // An equal block further on may be the twin of a later one.
            let twins = left.get_mut(&digest)?;
            let place = *if same.len() >= *twins { same.front() } else { alike.front() }?;
            (*twins, next) = (*twins - 1, place + 1);
            Some(place)
        };
        wanted.iter().map(place_of).collect()
    }
}
