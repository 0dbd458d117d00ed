//! Making other people's text safe to show and small enough to keep.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

/// Compiles a pattern that is written in this crate's source.
pub(crate) fn pattern(source: &'static str) -> Regex {
    Regex::new(source).expect("the pattern is a constant that the tests compile")
}

/// The first eight bytes of a goal's id, cut between characters, which is how messages name it.
pub fn short_id(id: &str) -> &str {
    &id[..id.floor_char_boundary(8)]
}

// No sequence spans lines, so an unfinished one cannot swallow the text after it.
static ESCAPES: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b[\]PX^_][^\x07\x1b\r\n]*(?:\x07|\x1b\\)|\x1b[ -/]*[0-~]")
});

fn is_unsafe(c: char) -> bool {
    let reorders_text = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    (c.is_control() && c != '\n' && c != '\t') || reorders_text || c == '\u{feff}'
}

/// Removes terminal control codes and byte order marks, and turns every line end into `\n`.
///
/// ```
/// assert_eq!(goal_core::text::plain("\x1b[31mred\x1b[0m\r\n"), "red\n");
/// ```
pub fn plain(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unsafe) {
        return Cow::Borrowed(text);
    }
    let text = ESCAPES.replace_all(text, "").replace("\r\n", "\n").replace('\r', "\n");
    Cow::Owned(text.replace(is_unsafe, ""))
}

/// The text on one line, without control codes, and at most `max` characters long.
pub fn one_line(text: &str, max: usize) -> String {
    let start = &text[..text.floor_char_boundary(max.saturating_mul(16))];
    let line = plain(start).split_whitespace().collect::<Vec<_>>().join(" ");
    if start.len() == text.len() && line.chars().count() <= max {
        return line;
    }
    line.chars().take(max.saturating_sub(1)).chain((max > 0).then_some('…')).collect()
}

/// The text, or its start and end if it is longer than `max` bytes.
pub fn ends(text: &str, max: usize) -> Cow<'_, str> {
    if text.len() <= max {
        return Cow::Borrowed(text);
    }
    let head = text.floor_char_boundary(max / 3);
    let tail = text.ceil_char_boundary(text.len() - (max - max / 3));
    Cow::Owned(format!("{} […] {}", &text[..head], &text[tail..]))
}

/// The text in a Markdown code fence that nothing inside it can close.
pub fn fenced(text: &str) -> String {
    let text = plain(text);
    let fence = "`".repeat(longest_backtick_run(&text).max(2) + 1);
    format!("{fence}\n{}\n{fence}", text.trim_matches('\n'))
}

/// The text as inline Markdown code, on one line.
pub fn inline_code(text: &str) -> String {
    let text = plain(text).replace('\n', " ");
    match longest_backtick_run(&text) {
        0 => format!("`{text}`"),
        run => format!("{0} {text} {0}", "`".repeat(run + 1)),
    }
}

fn longest_backtick_run(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}

/// `1 turn`, `2 turns`.
pub fn count(number: impl Into<u64>, noun: &str) -> String {
    match number.into() {
        1 => format!("1 {noun}"),
        number => format!("{number} {noun}s"),
    }
}

/// A digest that is the same in every release, for telling whether something was seen before.
pub fn digest(text: &str) -> u64 {
    xxhash_rust::xxh3::xxh3_64(text.as_bytes())
}

/// Keys and tokens that must not reach a log or a prompt.
#[derive(Clone, Default)]
pub struct Secrets(Vec<String>);

impl Secrets {
    /// Values too short to be keys are left out, since hiding them would mangle ordinary text.
    pub fn new(values: impl IntoIterator<Item = String>) -> Self {
        Secrets(
            values
                .into_iter()
                .map(|value| value.trim().to_owned())
                .filter(|value| value.len() >= 8)
                .collect(),
        )
    }

    /// The text with each secret replaced.
    pub fn hide<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let present = self.0.iter().filter(|secret| text.contains(secret.as_str()));
        present.fold(Cow::Borrowed(text), |text, secret| Cow::Owned(text.replace(secret, "[hidden]")))
    }
}

/// Whether an environment variable's name suggests that it holds a secret.
pub fn names_a_secret(name: &str) -> bool {
    ["KEY", "TOKEN", "SECRET", "PASSWORD"].iter().any(|word| name.to_uppercase().contains(word))
}
