//! Finding the scripts that a command line runs, behind whatever wraps them.

use std::path::{Path, PathBuf};

use super::{Invocation, Splitter};

/// A word that runs the rest of its command, its options that take a value, and how many operands it has.
type Wrapper = (&'static str, &'static [&'static str], usize);

/// What follows one of these must be there to be run, as if it stood alone.
pub(super) const PLAIN_WRAPPERS: [Wrapper; 10] = [
    ("env", &["-u", "--unset"], 0),
    ("exec", &["-a"], 0),
    ("time", &["-f", "-o"], 0),
    ("nice", &["-n", "--adjustment"], 0),
    ("timeout", &["-k", "-s", "--kill-after", "--signal"], 1),
    ("!", &[], 0),
    ("{", &[], 0),
    ("then", &[], 0),
    ("else", &[], 0),
    ("do", &[], 0),
];
/// A condition may ask for a program that is missing, and the others may be missing themselves.
const OTHER_WRAPPERS: [Wrapper; 13] = [
    ("if", &[], 0),
    ("elif", &[], 0),
    ("while", &[], 0),
    ("until", &[], 0),
    ("command", &[], 0),
    ("nohup", &[], 0),
    ("setsid", &[], 0),
    ("stdbuf", &["-i", "-o", "-e"], 0),
    ("ionice", &["-c", "-n"], 0),
    ("taskset", &[], 1),
    ("flock", &["-w", "-E"], 1),
    ("sudo", &["-u", "-g"], 0),
    ("xvfb-run", &["-s", "-n"], 0),
];

/// Skips `NAME=value` and the words that only run the rest of the command.
pub(super) fn without_wrappers<'a>(mut words: &'a [String], wrappers: &[Wrapper]) -> &'a [String] {
    let assigns = |word: &str| {
        word.split_once('=')
            .is_some_and(|(name, _)| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_'))
    };
    while let [first, rest @ ..] = words {
        if assigns(first) {
            words = rest;
            continue;
        }
        let name = first.trim_start_matches("/usr").trim_start_matches("/bin/");
        let Some((_, with_value, operands)) = wrappers.iter().find(|(wrapper, ..)| *wrapper == name) else {
            break;
        };
        let mut skipped = 0;
        while let Some(option) = rest.get(skipped).filter(|word| word.starts_with('-')) {
            // These run it in another folder, or from a string.
            if name == "env" && ["-C", "--chdir", "-S", "--split"].iter().any(|odd| option.starts_with(odd)) {
                return words;
            }
            skipped += 1 + usize::from(with_value.contains(&option.as_str()));
        }
        words = rest.get(skipped + operands..).unwrap_or_default();
    }
    words
}

/// The files that a command line runs as scripts, relative to where it starts.
pub(crate) fn scripts(line: &str) -> Vec<PathBuf> {
    let line =
        ["$(pwd)", "`pwd`", "${PWD}"].iter().fold(line.to_owned(), |line, pwd| line.replace(pwd, "$PWD"));
    let split = Splitter::split(&line.replace("${CLAUDE_PROJECT_DIR}", "$CLAUDE_PROJECT_DIR"));
    let wrappers = [&PLAIN_WRAPPERS[..], &OTHER_WRAPPERS].concat();
    let mut parentheses = split.parentheses.iter().peekable();
    let (mut folder, mut previous) = (PathBuf::new(), PathBuf::new());
    let (mut outer, mut found) = (Vec::new(), Vec::new());
    for (index, words) in split.line.commands.iter().enumerate() {
        // A `cd` ends with its subshell.
        while let Some((_, parenthesis)) = parentheses.next_if(|(after, _)| *after <= index) {
            match parenthesis {
                '(' => outer.push(folder.clone()),
                _ => folder = outer.pop().unwrap_or(folder),
            }
        }
        let [program, arguments @ ..] = without_wrappers(words, &wrappers) else { continue };
        let call = Invocation { folder: PathBuf::new(), program, arguments };
        match (program.as_str(), arguments.last().map(String::as_str)) {
            ("cd", Some("-")) | ("popd", _) => std::mem::swap(&mut folder, &mut previous),
            ("cd" | "pushd", Some(target)) => {
                previous = folder;
                folder = locate(&previous, Path::new(target));
            }
            _ => {
                let own = || Vec::from_iter(call.script().or(call.sourced().map(PathBuf::from)));
                found.extend(
                    call.inner_line().map_or_else(own, scripts).iter().map(|file| locate(&folder, file)),
                );
            }
        }
    }
    found
}

/// Hooks are told the goal's folder in `CLAUDE_PROJECT_DIR`.
fn locate(folder: &Path, path: &Path) -> PathBuf {
    match path.strip_prefix("$CLAUDE_PROJECT_DIR") {
        Ok(from_start) => from_start.into(),
        Err(_) => folder.join(path.strip_prefix("$PWD").unwrap_or(path)),
    }
}
