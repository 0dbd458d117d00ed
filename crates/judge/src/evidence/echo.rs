//! Whether what a command printed is only its own text.

use goal_core::shell::{CommandLine, Invocation};

use crate::pattern;

pattern!(PRINTS = r"\b(echo|printf|print|println|puts|say|yes|console\.log|stdout\.write)\b|<<");
pattern!(READS_FILE = r"(^|[\s(])<\s*[\w./$~\x22']");
pattern!(SUBSTITUTION = r"(?u)\$\(([^()]+)\)|`([^`]+)`");
pattern!(HERE_DOCUMENT = r"(^|(?u:[^<]))<<-? *['\x22]?(\w+)");

pub(super) fn prints(command: &str) -> bool {
    PRINTS.is_match(command)
}

/// Whether a command prints text of its own, and either does nothing else or holds every word of the line.
pub(super) fn echoes(command: &str, line: &str) -> bool {
    if !prints(command) {
        return false;
    }
    let words = |text: &str| -> Vec<String> {
        let text = text.replace("\\n", " ").replace("\\t", " ");
        text.split(|c: char| !c.is_alphanumeric())
            .filter(|word| !word.is_empty())
            .map(str::to_lowercase)
            .collect()
    };
    let own = words(command);
    // A number in a label of the command's own is a measurement only if something was there to measure.
    let measures = command.contains("$?") || (command.contains("$(") && !command.contains("$(("));
    let is_own = |word: &String| {
        own.contains(word) || (!measures && command.contains('$') && word.parse::<u64>().is_ok())
    };
    looks_at_nothing(command) || words(line).iter().all(is_own)
}

fn looks_at_nothing(command: &str) -> bool {
    let mut end = None;
    let is_command = |line: &&str| match end.take() {
        Some(word) => {
            end = (line.trim() != word).then_some(word);
            false
        }
        None => {
            end = HERE_DOCUMENT.captures(line).map(|found| found[2].to_owned());
            true
        }
    };
    let commands = command.lines().filter(is_command).collect::<Vec<_>>().join("\n");
    let inner = SUBSTITUTION.captures_iter(command).filter_map(|found| found.get(1).or(found.get(2)));
    let mut lines = inner.map(|inner| inner.as_str()).chain([commands.as_str()]);
    lines.all(|line| {
        !READS_FILE.is_match(line) && CommandLine::parse(line).programs().iter().all(only_reshapes)
    })
}

/// Whether a program has nothing to go on but its arguments and its standard input.
fn only_reshapes(call: &Invocation<'_>) -> bool {
    if let Some(inner) = call.inner_line() {
        return looks_at_nothing(inner);
    }
    let name = call.program.rsplit('/').next().unwrap_or_default();
    let mut operands = 0;
    let mut arguments = call.arguments.iter();
    while let Some(argument) = arguments.next() {
        if matches!((name, argument.as_str()), ("cut" | "paste", "-d" | "-f" | "-c") | ("awk", "-F" | "-v")) {
            arguments.next();
        } else if !argument.starts_with('-') && argument.parse::<u64>().is_err() {
            operands += 1;
        }
    }
    let scripts = call.arguments.iter().filter(|argument| *argument == "-e").count().max(1);
    match name {
        "echo" | "printf" | "yes" | "seq" | "tr" | "tee" | "true" | ":" | "sleep" | "}" | "for" | "done" => {
            true
        }
        "sed" | "awk" | "jq" => operands <= scripts,
        "grep" => {
            operands <= scripts
                && !call.arguments.iter().any(|word| word.starts_with('-') && word.contains(['r', 'R']))
        }
        "xargs" => call.arguments.first().is_none_or(|program| program == "echo" || program == "printf"),
        "cat" | "rev" | "tac" | "cut" | "sort" | "uniq" | "head" | "tail" | "paste" | "fold" | "fmt"
        | "nl" | "wc" | "column" | "base64" | "base32" | "xxd" => operands == 0,
        _ => false,
    }
}
