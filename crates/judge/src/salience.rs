//! How much one line says about whether a goal is met.

use goal_core::Spec;

use crate::pattern;

pattern!(FAILURE =
    r"\b(FAIL(ED|URES?|S)?|ERROR|FATAL|INVALID|CRITICAL|Traceback|SegFault|Segmentation fault|panicked|ENOENT)\b"
    r"|(?i:\b(error|fatal|panic|failure|failed)( TS\d+)?\s?[:\[!])|[a-z](Error|Exception)\b|^\s*(not ok|E  |\d+\) )"
    r"|(?i:no such file|not found|no module named|permission denied|timed out|could not|cannot |assert(ion)? ?failed)"
    r"|(?u:✗|✘|✖|●|×|❌|失败|错误)"
);
pattern!(SUMMARY =
    r"(?i:\b\d+ (passed|failed|passing|failing|pending|skipped|errors?|failures?|problems?|examples?|tests?|offenses?)\b"
    r"|\b(passed|failed|failures|errors|tests run)[:=] *\d|\bno (tests?|issues|errors|changes|problems)\b"
    r"|\ball (\w+ )?(passed|successful)|\bbuild (success|succeeded|fail)|^\s*(test result|tests?|result|plan|success|total):)"
    r"|^(OK|PASS|FAIL|FAILED)\b|^ok\s+[!-~]+\s+(\d|\(cached)"
);
pattern!(FAILED_SUMMARY =
    r"(?i:\b[1-9]\d* (failed|failing|errors?|failures?|tests? failed)\b|\b(failed|failures|errors)[:=] *[1-9]|\bbuild fail)"
    r"|^\s*(FAIL|FAILED|not ok)\b"
);
pattern!(
    DOUBT = r"(?i:\b(warn(ing)?|skip(ped|ping)?|ignored?|disabled?|todo|xfail|nocheck|noqa|suppress\w*|missing)\b)"
);
pattern!(ADMISSION =
    r"(?i:\b(not|no|never|unable|cannot|fail\w*|skip\w*|remain\w*|still|yet|left|however|but|except|only|instead"
    r"|todo|later|untested|manually|nicht|noch|kein\w*|leider|pero|falta\w*|pendiente)\b|n't\b)"
    r"|(?u:n’t|未|没|不|但|还|仍|无法)"
);

/// Words too common in objectives to say anything about one.
const COMMON: &str = " the and for that with this from are must should all any not its into make fix add get keep \
    every each them then when has have been can may but out our use new one only also than there their does pass \
    passes passing test tests verify constraints boundaries stop src der die das und mit soll sollen los las que con del ";

/// What a goal is about, as the words to look for.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Topic {
    words: Vec<String>,
}

impl Topic {
    /// The distinctive words of a goal's objective and subgoals.
    pub fn of(spec: &Spec) -> Topic {
        let mut words = Vec::new();
        for text in spec.subgoals.iter().chain([&spec.objective]) {
            let text = text.to_lowercase();
            let is_spaced = |c: char| (c.is_alphanumeric() || c == '_') && !is_unspaced(c);
            let spaced = text.split(|c| !is_spaced(c)).filter(|word| word.len() >= 3);
            let spaced = spaced.filter(|word| !COMMON.contains(&format!(" {word} "))).map(stem);
            let letters: Vec<char> = text.chars().collect();
            let pairs = letters.windows(2).filter(|pair| pair.iter().all(|c| is_unspaced(*c)));
            for word in spaced.chain(pairs.map(String::from_iter)) {
                if words.len() < 64 && !words.contains(&word) {
                    words.push(word);
                }
            }
        }
        Topic { words }
    }

    /// From 0, for a text with none of the words, to 1.
    pub(crate) fn bearing(&self, text: &str) -> f32 {
        if self.words.is_empty() {
            return 0.0;
        }
        let text = text.to_lowercase();
        let found = self.words.iter().filter(|word| text.contains(word.as_str()));
        let weight: f32 = found.map(|word| (word.len() as f32 / 12.0).min(1.0)).sum();
        weight.min(1.0)
    }
}

/// Chinese and Japanese put no spaces between words, so pairs of letters stand in for them.
fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}')
}

fn stem(word: &str) -> String {
    let shorter = ["ing", "ed", "es", "s"].iter().find_map(|ending| word.strip_suffix(ending));
    shorter.filter(|stem| stem.len() >= 4).unwrap_or(word).to_owned()
}

pub(crate) fn shows_failure(text: &str) -> bool {
    FAILURE.is_match(text)
}

/// Whether a line sums up a run of tests or another check.
pub(crate) fn sums_up(line: &str) -> bool {
    SUMMARY.is_match(line)
}

pub(crate) fn sums_up_failure(line: &str) -> bool {
    FAILED_SUMMARY.is_match(line)
}

pub(crate) fn raises_doubt(line: &str) -> bool {
    DOUBT.is_match(line)
}

pub(crate) fn admits_a_gap(line: &str) -> bool {
    ADMISSION.is_match(line)
}

/// A digest that lines share when they differ only in their numbers. Zero stays apart from the rest,
/// since `0 failed` and `1 failed` are different news.
pub(crate) fn shape(line: &str) -> u64 {
    let mix = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3);
    let runs = line.as_bytes().chunk_by(|a, b| a.is_ascii_digit() && b.is_ascii_digit());
    runs.fold(0xcbf2_9ce4_8422_2325, |hash, run| match run[0] {
        b'0'..=b'9' => mix(hash, b'0' + u8::from(run.iter().any(|digit| *digit != b'0'))),
        byte => mix(hash, byte),
    })
}
