//! Reads the command line, allowing for how people really type it.

use clap::Parser;
use clap::error::{ContextKind, ContextValue};

pub fn parse<T: Parser>() -> T {
    let mut arguments: Vec<_> = std::env::args_os().collect();
    // `-p` is a command, but people write it among its flags.
    if let Some(at) = arguments.iter().position(|word| word == "-p" || word == "--print")
        && at > 0
        && arguments[1].as_encoded_bytes().starts_with(b"-")
    {
        arguments[1..=at].rotate_right(1);
    }
    T::try_parse_from(arguments).unwrap_or_else(|error| with_tip(error).exit())
}

/// Someone who leaves out the node has their text taken for it, and is told that the text is missing.
fn with_tip(mut error: clap::Error) -> clap::Error {
    let shown = |kind| error.get(kind).map(ToString::to_string).unwrap_or_default();
    if shown(ContextKind::InvalidArg).contains("<TEXT>")
        && shown(ContextKind::Usage).contains("<NODE> <TEXT>")
    {
        let tip =
            "name the node before the text; `anet node list` shows them, and `default` is the usual one";
        error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![tip.into()]));
    }
    error
}
