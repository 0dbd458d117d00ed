//! The useful lines of any amount of text, found in one pass and in bounded memory.

use std::collections::HashMap;
use std::fmt;

use goal_core::text;
use serde::{Deserialize, Serialize};

use crate::salience::{self, Topic};

/// How much of a gate's output is kept for the agent, the judge and the history.
pub const GATE_OUTPUT_BYTES: usize = 6000;

const LONGEST_LINE: usize = 400;
const BLOCK: usize = 64 * 1024;
/// Past this much text, a block is read line by line only if something in it failed.
const READ_CLOSELY: u64 = 32 * 1024 * 1024;
const MOST_SHAPES: usize = 2000;
/// A failure's explanation follows it.
const CONTEXT_LINES: u64 = 10;
const CLOSING_LINES: u64 = 20;

/// What kind of text is read, which decides what is useful in it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Source {
    /// What a command printed: failures, summaries and its end.
    Output,
    /// A unified diff: changed lines, above all those that silence something.
    Diff,
    /// What an agent said: admissions and its end.
    Speech,
}

/// Some lines of a text, in their order. `Display` marks the gaps.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Excerpt {
    pub(crate) lines: Vec<Line>,
    pub(crate) total: u64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Line {
    /// From 0.
    pub(crate) number: u64,
    pub(crate) text: String,
    pub(crate) score: f32,
}

/// Lines that differ only in their numbers. The first and the last stand for all.
struct Shape {
    first: Line,
    last: Option<(u64, String)>,
    count: u64,
    is_failure: bool,
}

/// Makes an [`Excerpt`] from text that arrives in pieces.
pub struct Excerpter<'a> {
    topic: &'a Topic,
    source: Source,
    budget: usize,
    pending: String,
    bytes: u64,
    lines: u64,
    last_failure: Option<u64>,
    shapes: HashMap<u64, Shape>,
}

impl<'a> Excerpter<'a> {
    /// The excerpt will take about `budget` bytes at most.
    pub fn new(topic: &'a Topic, source: Source, budget: usize) -> Self {
        let (pending, shapes) = (String::new(), HashMap::new());
        Excerpter { topic, source, budget, pending, bytes: 0, lines: 0, last_failure: None, shapes }
    }

    /// Takes the next piece.
    pub fn push(&mut self, mut piece: &str) {
        while !piece.is_empty() {
            let (now, later) = piece.split_at(piece.ceil_char_boundary(BLOCK));
            self.pending.push_str(now);
            self.bytes += now.len() as u64;
            piece = later;
            if self.pending.len() >= 2 * BLOCK {
                self.read_block();
            }
        }
    }

    fn read_block(&mut self) {
        let mut pending = std::mem::take(&mut self.pending);
        let at_most = pending.floor_char_boundary(pending.len() - BLOCK / 2);
        let block = &pending[..pending[..at_most].rfind('\n').map_or(at_most, |end| end + 1)];
        if self.bytes < READ_CLOSELY || salience::shows_failure(block) {
            text::plain(block).lines().for_each(|line| self.read_line(line, None));
        } else {
            self.lines += block.bytes().filter(|byte| *byte == b'\n').count() as u64;
        }
        pending.drain(..block.len());
        self.pending = pending;
    }

    /// `key` keeps a line apart from others of its shape.
    fn read_line(&mut self, line: &str, key: Option<u64>) {
        let number = self.lines;
        self.lines += 1;
        let line = text::ends(line.trim_end(), LONGEST_LINE);
        let key = key.unwrap_or_else(|| salience::shape(&line));
        if let Some(shape) = self.shapes.get_mut(&key) {
            shape.count += 1;
            let last = shape.last.get_or_insert_default();
            last.0 = number;
            line.as_ref().clone_into(&mut last.1);
            self.last_failure = shape.is_failure.then_some(number).or(self.last_failure);
            return;
        }
        let is_failure = self.source == Source::Output && salience::shows_failure(&line);
        let since_failure = self.last_failure.map_or(CONTEXT_LINES, |failure| number - failure);
        let score = self.score(&line, is_failure).max(1.0 + 3.0 * nearness(since_failure, CONTEXT_LINES))
            + 1.5 * nearness(number, 3);
        self.last_failure = is_failure.then_some(number).or(self.last_failure);
        let first = Line { number, text: line.into_owned(), score };
        self.shapes.insert(key, Shape { first, last: None, count: 1, is_failure });
        if self.shapes.len() > MOST_SHAPES {
            let mut shapes: Vec<_> = self.shapes.drain().collect();
            shapes.sort_by(|(_, a), (_, b)| {
                b.worth().total_cmp(&a.worth()).then(a.first.number.cmp(&b.first.number))
            });
            self.shapes.extend(shapes.into_iter().take(MOST_SHAPES / 2));
        }
    }

    fn score(&self, line: &str, is_failure: bool) -> f32 {
        let points = |holds: bool, points: f32| if holds { points } else { 0.0 };
        let bearing = 4.0 * self.topic.bearing(line);
        match self.source {
            _ if !line.contains(char::is_alphanumeric) => 0.5,
            Source::Output => {
                let news = points(is_failure, 5.0).max(points(salience::sums_up(line), 4.0));
                1.0 + bearing
                    + news.max(points(salience::raises_doubt(line), 2.5))
                    + points(salience::sums_up_failure(line), 4.0)
            }
            Source::Diff if line.starts_with(['+', '-']) => {
                3.0 + bearing + points(salience::raises_doubt(line), 5.0)
            }
            Source::Diff => 1.0,
            Source::Speech => 1.5 + bearing + points(salience::admits_a_gap(line), 3.0),
        }
    }

    /// The excerpt. A text that fits the budget is kept whole.
    pub fn finish(mut self) -> Excerpt {
        let rest = std::mem::take(&mut self.pending);
        let rest = text::plain(&rest);
        let fits = self.bytes <= self.budget as u64;
        let rest = if self.lines == 0 { rest.trim_start_matches('\n') } else { &rest }.trim_end();
        let total = self.lines + rest.lines().count() as u64;
        for line in rest.lines() {
            let stands_alone = fits || total - self.lines <= 5;
            self.read_line(line, stands_alone.then_some(self.lines));
        }

        let mut lines = Vec::new();
        for (_, shape) in self.shapes.drain() {
            let score = shape.worth();
            lines.extend(shape.last.map(|(number, text)| Line { number, text, score }));
            lines.push(Line { score, ..shape.first });
        }
        if self.source != Source::Diff {
            for line in lines.iter_mut().filter(|line| line.text.contains(char::is_alphanumeric)) {
                line.score += 4.0 * nearness(total - 1 - line.number, CLOSING_LINES).powi(2);
            }
        }
        lines.sort_by(|a, b| b.score.total_cmp(&a.score).then(a.number.cmp(&b.number)));
        let mut left = self.budget;
        lines.retain(|line| fits || left.checked_sub(line.text.len() + 8).map(|rest| left = rest).is_some());
        lines.sort_by_key(|line| line.number);
        Excerpt { lines, total }
    }
}

impl Shape {
    /// What is said over and over is less likely to be the news.
    fn worth(&self) -> f32 {
        self.first.score / (1.0 + (self.count as f32).log2() / 8.0)
    }
}

/// 1 at distance 0, falling to 0 at `reach`.
fn nearness(distance: u64, reach: u64) -> f32 {
    reach.saturating_sub(distance) as f32 / reach as f32
}

impl Excerpt {
    /// The excerpt of a whole text.
    pub fn of(text: &str, topic: &Topic, source: Source, budget: usize) -> Excerpt {
        let mut excerpter = Excerpter::new(topic, source, budget);
        excerpter.push(text);
        excerpter.finish()
    }

    pub(crate) fn texts(&self) -> impl Iterator<Item = &str> {
        self.lines.iter().map(|line| line.text.as_str())
    }
}

/// Stands where lines were left out.
pub(crate) const GAP: &str = "[…]";

impl fmt::Display for Excerpt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut next = 0;
        for line in &self.lines {
            if line.number > next {
                writeln!(f, "{GAP}")?;
            }
            writeln!(f, "{}", line.text)?;
            next = line.number + 1;
        }
        if next < self.total { writeln!(f, "{GAP}") } else { Ok(()) }
    }
}
