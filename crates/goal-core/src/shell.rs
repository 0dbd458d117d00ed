//! As much of the shell's grammar as it takes to tell which programs a command line runs.

mod scripts;

use std::path::PathBuf;

pub(crate) use self::scripts::scripts;
use self::scripts::{PLAIN_WRAPPERS, without_wrappers};

/// A command line, split at `&&`, `||`, `;`, `|`, `&`, parentheses and line ends.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct CommandLine {
    /// The words of each simple command, unquoted and without redirections.
    pub commands: Vec<Vec<String>>,
    /// Whether the words are not the whole story: the line substitutes a command, writes to a file,
    /// has a here-document or leaves a quote open.
    pub opaque: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Redirect {
    Read,
    Write,
    /// `>&`, whose target is a descriptor or else a file.
    Duplicate,
}

#[derive(Default)]
struct Splitter {
    line: CommandLine,
    words: Vec<String>,
    raw_word: String,
    redirect: Option<Redirect>,
    /// Each parenthesis, after how many commands it stands.
    parentheses: Vec<(usize, char)>,
}

impl Splitter {
    fn end_word(&mut self) {
        if self.raw_word.is_empty() {
            return;
        }
        let raw = std::mem::take(&mut self.raw_word);
        let unquoted = shlex::split(&raw).map(|parts| parts.concat());
        self.line.opaque |= unquoted.is_none();
        let word = unquoted.unwrap_or(raw);
        match self.redirect.take() {
            None => self.words.push(word),
            Some(Redirect::Read) => self.line.opaque |= word.starts_with("/dev/") && word != "/dev/null",
            Some(Redirect::Duplicate) if word.parse::<u8>().is_ok() => {}
            Some(Redirect::Write | Redirect::Duplicate) => self.line.opaque |= word != "/dev/null",
        }
    }

    fn end_command(&mut self) {
        self.end_word();
        self.line.opaque |= self.redirect.take().is_some();
        if !self.words.is_empty() {
            self.line.commands.push(std::mem::take(&mut self.words));
        }
    }

    fn start_redirect(&mut self, redirect: Redirect) {
        if self.raw_word.parse::<u8>().is_ok() {
            self.raw_word.clear();
        }
        self.end_word();
        // `<<` and `<>` come here as two redirections in a row.
        self.line.opaque |= self.redirect.replace(redirect).is_some();
    }

    fn split(text: &str) -> Splitter {
        let mut splitter = Splitter::default();
        let mut chars = text.chars().peekable();
        let mut quote = None;
        while let Some(c) = chars.next() {
            let next = chars.peek().copied();
            let expands = c == '`' || (c == '$' && matches!(next, Some('(' | '{' | '[')));
            let bash_quote = c == '$' && next == Some('\'') && quote.is_none();
            splitter.line.opaque |= quote != Some('\'') && (expands || bash_quote);
            match (quote, c) {
                (None | Some('"'), '\\') if next == Some('\n') => drop(chars.next()),
                (None | Some('"'), '\\') => splitter.raw_word.extend([c].into_iter().chain(chars.next())),
                (Some(open), _) => {
                    quote = (c != open).then_some(open);
                    splitter.raw_word.push(c);
                }
                (None, '\'' | '"') => {
                    quote = Some(c);
                    splitter.raw_word.push(c);
                }
                (None, '#') if splitter.raw_word.is_empty() => {
                    while chars.next_if(|c| *c != '\n').is_some() {}
                }
                (None, ' ' | '\t') => splitter.end_word(),
                (None, '<') => splitter.start_redirect(Redirect::Read),
                (None, '>') => match chars.next_if(|c| matches!(c, '>' | '&' | '|')) {
                    Some('&') => splitter.start_redirect(Redirect::Duplicate),
                    _ => splitter.start_redirect(Redirect::Write),
                },
                (None, '&' | '|' | ';' | '\n' | '(' | ')') => {
                    // `name()` defines a function, which can stand in for any program.
                    splitter.line.opaque |=
                        c == '(' && !(splitter.words.is_empty() && splitter.raw_word.is_empty());
                    splitter.end_command();
                    if matches!(c, '(' | ')') {
                        splitter.parentheses.push((splitter.line.commands.len(), c));
                    }
                }
                (None, _) => splitter.raw_word.push(c),
            }
        }
        splitter.end_command();
        splitter
    }
}

impl CommandLine {
    /// Splits a command line. Whatever is not understood makes it `opaque`.
    pub fn parse(text: &str) -> CommandLine {
        Splitter::split(text).line
    }

    /// What each simple command runs, leaving out `cd`.
    pub fn programs(&self) -> Vec<Invocation<'_>> {
        let mut folder = PathBuf::new();
        let mut found = Vec::new();
        for words in &self.commands {
            match without_wrappers(words, &PLAIN_WRAPPERS) {
                [] => {}
                [cd, target] if cd == "cd" => folder.push(target),
                [program, arguments @ ..] => {
                    found.push(Invocation { folder: folder.clone(), program, arguments })
                }
            }
        }
        found
    }
}

/// One program that a command line runs.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Invocation<'a> {
    /// Where it runs, relative to where the line starts.
    pub folder: PathBuf,
    /// The program as written.
    pub program: &'a str,
    /// Its arguments.
    pub arguments: &'a [String],
}

impl Invocation<'_> {
    /// The file that it runs, if it names one: the program itself, or the script given to a shell or to `.`.
    pub fn script(&self) -> Option<PathBuf> {
        let file = match self.shell_operand() {
            Some((operand, false)) => operand,
            None if self.program.contains('/') => self.program,
            // A bare name is looked for on `PATH`.
            None => self.sourced().filter(|file| file.contains('/'))?,
            _ => return None,
        };
        Some(self.folder.join(file))
    }

    /// The command line that it hands to a shell with `-c`.
    pub fn inner_line(&self) -> Option<&str> {
        self.shell_operand().and_then(|(operand, inline)| inline.then_some(operand))
    }

    fn sourced(&self) -> Option<&str> {
        self.arguments.first().filter(|_| matches!(self.program, "." | "source")).map(String::as_str)
    }

    /// A shell's first operand, and whether `-c` makes it a command line.
    fn shell_operand(&self) -> Option<(&str, bool)> {
        let name = self.program.rsplit('/').next()?;
        if !matches!(name, "sh" | "bash" | "dash" | "zsh") {
            return None;
        }
        let mut inline = false;
        let mut arguments = self.arguments.iter();
        while let Some(argument) = arguments.next() {
            match argument.strip_prefix(['-', '+']) {
                None => return Some((argument, inline)),
                Some(long) if long.starts_with('-') => {}
                Some(letters) => {
                    inline |= letters.contains('c');
                    if letters.ends_with('o') {
                        arguments.next();
                    }
                }
            }
        }
        None
    }
}
