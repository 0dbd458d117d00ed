//! The signals that an agent may put in its final message.

use std::ops::Range;

use pulldown_cmark::{Event, Parser, Tag};

use crate::text;
use crate::wait::{Wait, WaitError};

/// What an agent's final message asks for.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Marker {
    /// It says that the goal is done.
    Complete,
    /// It cannot go on, for this reason.
    Blocked(String),
    /// It wants to wait. The error is for a wait tag that makes no sense.
    Wait(Result<Wait, WaitError>),
}

impl Marker {
    /// Finds the marker that counts: blocked outranks a wait, which outranks complete. Nothing counts
    /// in code or a block quote. `LOOP_COMPLETE` counts only if the goal is `recurring`.
    ///
    /// ```
    /// use goal_core::Marker;
    /// assert_eq!(Marker::find("Tests pass. <goal-complete />", false), Some(Marker::Complete));
    /// assert_eq!(Marker::find("I will print GOAL_COMPLETE later.", false), None);
    /// ```
    pub fn find(reply: &str, recurring: bool) -> Option<Marker> {
        let reply = text::plain(reply);
        if !["COMPLETE", "目标已完成", "<goal-"].iter().any(|part| reply.contains(part)) {
            return None;
        }
        let prose = Prose::of(&reply);
        let is_word = |line: &str| is_completion_word(line, recurring);
        let has_word = lines(&reply)
            .any(|(start, line)| is_word(line) && prose.holds(start + line.len() - line.trim_start().len()));

        let mut found = Vec::from_iter(has_word.then_some(Marker::Complete));
        let mut rest = reply.trim_end();
        // A few markers may follow one another, and all of them end the message.
        for _ in 0..8 {
            let (before, last_line) = rest.rsplit_once('\n').unwrap_or(("", rest));
            if is_word(last_line) {
                rest = before.trim_end();
            } else if let Some((start, marker)) = closing_tag(rest)
                && prose.holds(start)
                && may_precede_tag(&rest[..start])
            {
                found.push(marker);
                rest = rest[..start].trim_end();
            }
        }
        found.into_iter().min_by_key(|marker| match marker {
            Marker::Blocked(_) => 0,
            Marker::Wait(_) => 1,
            Marker::Complete => 2,
        })
    }
}

fn is_completion_word(line: &str, recurring: bool) -> bool {
    let line = line.trim();
    let bold = |mark| line.strip_prefix(mark)?.strip_suffix(mark);
    let word = bold("**").or_else(|| bold("__")).unwrap_or(line);
    matches!(word, "GOAL_COMPLETE" | "GOAL COMPLETE" | "目标已完成") || (recurring && word == "LOOP_COMPLETE")
}

/// The tag that `text` ends with, and where it starts.
fn closing_tag(text: &str) -> Option<(usize, Marker)> {
    if let Some(body) = text.strip_suffix("</goal-blocked>") {
        let (before, reason) = body.rsplit_once("<goal-blocked>")?;
        return Some((before.len(), Marker::Blocked(reason.trim().to_owned())));
    }
    let (before, tag) = text.strip_suffix("/>")?.rsplit_once("<goal-")?;
    let marker = match tag.trim_end().split_once(char::is_whitespace).unwrap_or((tag.trim_end(), "")) {
        ("complete", "") => Marker::Complete,
        ("wait", attributes) if !attributes.contains('>') => Marker::Wait(Wait::from_attributes(attributes)),
        _ => return None,
    };
    Some((before.len(), marker))
}

/// Whether a tag after `before` is on its own line or follows a finished sentence.
fn may_precede_tag(before: &str) -> bool {
    let line = before.rsplit('\n').next().unwrap_or_default().trim();
    let sentence = line.trim_end_matches(['"', '\'', '”', '’', ')', '）', '」', '*', '_']);
    let leads_on = ["e.g.", "i.e.", ".."].iter().any(|ending| sentence.ends_with(ending));
    let numbers_an_item = sentence.strip_suffix('.').is_some_and(|number| number.parse::<u32>().is_ok());
    let finished =
        sentence.ends_with(['.', '!', '?', '。', '！', '？', '।', '؟']) && !leads_on && !numbers_an_item;
    line.is_empty() || finished || closing_tag(line).is_some()
}

fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    text.split_inclusive('\n').scan(0, |next, line| Some((std::mem::replace(next, *next + line.len()), line)))
}

/// Which bytes of a message are the agent's own voice.
struct Prose {
    quoted: Vec<bool>,
}

impl Prose {
    fn of(reply: &str) -> Prose {
        let mut quoted = vec![false; reply.len()];
        let mut mark = |range: Range<usize>| quoted.get_mut(range).map(|bytes| bytes.fill(true));
        // Markdown sees no code inside HTML, but a reader does.
        for (event, range) in Parser::new(&reply.replace('<', "x")).into_offset_iter() {
            if matches!(event, Event::Code(_) | Event::Start(Tag::CodeBlock(_))) {
                mark(range);
            }
        }
        // Markdown also ends a fence early in a badly indented list, and takes a line under a
        // quote for part of it, so the raw lines have their say.
        let mut fence = Fence::default();
        for (start, line) in lines(reply) {
            let indented = line.starts_with("    ") || line.trim_start_matches(' ').starts_with('\t');
            if fence.is_open() || indented || without_bullet(line).starts_with('>') {
                mark(start..start + line.len());
            }
            fence.read(line);
        }
        Prose { quoted }
    }

    fn holds(&self, offset: usize) -> bool {
        self.quoted.get(offset) == Some(&false)
    }
}

/// The line without indentation or a list bullet.
pub(crate) fn without_bullet(line: &str) -> &str {
    let line = line.trim_start();
    let unnumbered = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let rest = match unnumbered.len() < line.len() {
        true => unnumbered.strip_prefix(['.', ')', '、']),
        false => line.strip_prefix(['-', '+', '•']).or_else(|| line.strip_prefix("* ")),
    };
    rest.unwrap_or(line).trim_start()
}

/// Follows, line by line, whether a code fence is open.
#[derive(Debug, Default)]
pub(crate) struct Fence {
    open: Option<(char, usize)>,
}

impl Fence {
    pub(crate) fn is_open(&self) -> bool {
        self.open.is_some()
    }

    pub(crate) fn read(&mut self, line: &str) {
        let line = if self.is_open() { line.trim() } else { without_bullet(line) };
        let Some(mark @ ('`' | '~')) = line.chars().next() else { return };
        let info = line.trim_start_matches(mark);
        let length = line.len() - info.len();
        match self.open {
            None if length >= 3 && !info.contains('`') => self.open = Some((mark, length)),
            Some((open, least)) if open == mark && length >= least && info.is_empty() => self.open = None,
            _ => {}
        }
    }

    /// The line that opened the fence, or nothing.
    pub(crate) fn opening(&self) -> String {
        self.open.map(|(mark, length)| format!("{}\n", mark.to_string().repeat(length))).unwrap_or_default()
    }
}
