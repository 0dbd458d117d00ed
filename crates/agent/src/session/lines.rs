//! Cuts a byte stream into JSON messages, in bounded memory.

use serde_json::Value;

/// Room for a tool result that holds an image.
const MAX_BYTES: usize = 16 * 1024 * 1024;
/// A parsed value takes about a hundred bytes, however short its text.
const MAX_VALUES: usize = 200_000;

#[derive(Debug, PartialEq)]
pub(super) enum Line {
    Message(Value),
    /// A line that is no JSON object.
    Noise(String),
    TooLarge,
}

#[derive(Default)]
pub(super) struct Lines {
    /// What stands before each message.
    prefix: &'static [u8],
    partial: Vec<u8>,
    overflowed: bool,
}

impl Lines {
    pub(super) fn of_server_sent_events() -> Self {
        Lines { prefix: b"data:", ..Lines::default() }
    }

    /// Takes the next bytes; none means the end of the stream.
    pub(super) fn push(&mut self, bytes: &[u8], mut sink: impl FnMut(Line)) {
        let mut start = 0;
        for end in memchr::memchr_iter(b'\n', bytes).chain(bytes.is_empty().then_some(0)) {
            self.extend(&bytes[start..end]);
            self.finish().into_iter().for_each(&mut sink);
            start = end + 1;
        }
        self.extend(bytes.get(start..).unwrap_or_default());
    }

    fn extend(&mut self, bytes: &[u8]) {
        self.overflowed |= self.partial.len() + bytes.len() > MAX_BYTES;
        if self.overflowed {
            self.partial = Vec::new();
        } else {
            self.partial.extend_from_slice(bytes);
        }
    }

    fn finish(&mut self) -> Option<Line> {
        let whole = std::mem::take(&mut self.partial);
        if std::mem::take(&mut self.overflowed) {
            return Some(Line::TooLarge);
        }
        let line = whole.strip_prefix(self.prefix)?.trim_ascii();
        let noise = || Line::Noise(String::from_utf8_lossy(&line[..line.len().min(500)]).into_owned());
        Some(match line.first()? {
            b'{' if has_too_many_values(line) => Line::TooLarge,
            b'{' => parse(line).map_or_else(noise, Line::Message),
            _ => noise(),
        })
    }
}

fn has_too_many_values(line: &[u8]) -> bool {
    let (mut quoted, mut escaped) = (false, false);
    let opens_value = |byte: &&u8| {
        quoted ^= **byte == b'"' && !escaped;
        escaped = **byte == b'\\' && !escaped;
        !quoted && matches!(byte, b',' | b'[' | b'{')
    };
    memchr::memchr3_iter(b',', b'[', b'{', line).nth(MAX_VALUES).is_some()
        && line.iter().filter(opens_value).nth(MAX_VALUES).is_some()
}

/// JavaScript programs cut texts in the middle of a surrogate pair, which serde refuses. Such a
/// message may be the one that ends the turn, so it is mended.
fn parse(line: &[u8]) -> Option<Value> {
    serde_json::from_slice(line).ok().or_else(|| {
        let mut mended = String::from_utf8_lossy(line).into_owned().into_bytes();
        let half = |bytes: &[u8], at: usize| {
            let digits = str::from_utf8(bytes.get(at..at + 6)?.strip_prefix(b"\\u")?).ok()?;
            u16::from_str_radix(digits, 16).ok().filter(|unit| (0xd800..0xe000).contains(unit))
        };
        let mut at = 0;
        while at < mended.len() {
            at += match (half(&mended, at), half(&mended, at + 6)) {
                (Some(..0xdc00), Some(0xdc00..)) => 12,
                (Some(_), _) => {
                    mended[at..at + 6].copy_from_slice(b"\\ufffd");
                    6
                }
                (None, _) => 1 + usize::from(mended[at] == b'\\'),
            };
        }
        serde_json::from_slice(&mended).ok()
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    fn read<'a>(chunks: impl Iterator<Item = &'a [u8]>) -> Vec<Line> {
        let (mut lines, mut found) = (Lines::default(), Vec::new());
        for chunk in chunks.chain([&[][..]]) {
            lines.push(chunk, |line| found.push(line));
            assert!(lines.partial.len() <= MAX_BYTES);
        }
        found
    }

    #[test]
    fn an_endless_line_is_dropped_and_the_next_is_read() {
        let mebibyte = vec![b'x'; 1 << 20];
        let chunks = std::iter::repeat_n(&mebibyte[..], 64).chain([&b"\n{\"a\":1}\r\n"[..]]);
        assert_eq!(read(chunks), [Line::TooLarge, Line::Message(json!({"a": 1}))]);
    }

    #[test]
    fn values_are_counted_outside_texts_only() {
        let many = "0,".repeat(MAX_VALUES);
        let stream = format!("{{\"a\":[{many}0]}}\n{{\"a\":\"\\\"{many}\"}}");
        assert!(matches!(read([stream.as_bytes()].into_iter())[..], [Line::TooLarge, Line::Message(_)]));
    }

    #[test]
    fn half_a_surrogate_pair_does_not_lose_the_message() {
        let line = br#"{"a":"\ud83d\ude00 \\ud83d \ud83d"}"#;
        assert_eq!(parse(line), Some(json!({"a": "😀 \\ud83d \u{fffd}"})));
    }

    proptest! {
        #![proptest_config(crate::properties::seeded())]

        #[test]
        fn where_chunks_end_makes_no_difference(
            stream in r#"(\{"a":"|\\ud83d|\\u|"\}|\n|\r|é|[ -~]){0,40}"#,
            size in 1..9usize,
        ) {
            prop_assert_eq!(read(stream.as_bytes().chunks(size)), read(stream.as_bytes().chunks(9999)));
        }
    }
}
