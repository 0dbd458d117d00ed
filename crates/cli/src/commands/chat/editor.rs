//! The line editor, on a thread of its own.

use goal_core::chat::COMMANDS;
use goal_store::Home;
use rustyline::completion::Completer;
use rustyline::error::ReadlineError;
use rustyline::history::FileHistory;
use rustyline::{
    Cmd, CompletionType, ConditionalEventHandler, Config, Context, Editor, Event, EventContext, EventHandler,
    KeyCode, KeyEvent, Modifiers, Movement,
};
use tokio::sync::{Semaphore, mpsc};

use super::Typed;
use super::screen::Screen;
use crate::error::{Error, Exit};

const PROMPT: &str = "> ";
/// After this long, an escape byte is the key and not the start of a sequence.
const ESCAPE_MILLISECONDS: u16 = 40;

pub(super) fn open(home: &Home) -> Result<(mpsc::Receiver<Typed>, Screen), Error> {
    let unusable = |error| {
        Error::new(Exit::Error, format!("cannot use the terminal: {error}"), "pipe the lines in instead")
    };
    let config = Config::builder()
        .keyseq_timeout(Some(ESCAPE_MILLISECONDS))
        .completion_type(CompletionType::List)
        // Nothing is printed while the editor waits for a second Tab.
        .completion_show_all_if_ambiguous(true)
        .auto_add_history(true);
    let config = config.max_history_size(1000).map_err(unusable)?.build();
    let mut editor: Editor<Commands, FileHistory> = Editor::with_config(config).map_err(unusable)?;
    // Printing waits for the editor, so the editor must never wait for room here.
    let (keys, typed) = mpsc::channel(Semaphore::MAX_PERMITS);
    let history = home.path().join("chat-history");
    editor.set_helper(Some(Commands));
    let signal =
        |typed, then| EventHandler::Conditional(Box::new(Key { keys: keys.downgrade(), typed, then }));
    editor.bind_sequence(KeyEvent(KeyCode::Esc, Modifiers::NONE), signal(|| Typed::Escape, Cmd::Noop));
    // The editor's own Ctrl-C would drop the keys behind it, and take the terminal again as the chat ends.
    editor.bind_sequence(KeyEvent::ctrl('C'), signal(|| Typed::CtrlC, Cmd::Kill(Movement::WholeBuffer)));
    editor.bind_sequence(KeyEvent(KeyCode::Enter, Modifiers::ALT), Cmd::Newline);
    // A chat works without its history.
    let _ = editor.load_history(&history);
    let printer = editor.create_external_printer().ok().map(|printer| Box::new(printer) as _);
    let screen = Screen::above_prompt(printer);
    std::thread::spawn(move || {
        loop {
            let typed = match editor.readline(PROMPT) {
                Ok(line) => Typed::Line(line),
                Err(ReadlineError::Interrupted) => Typed::CtrlC,
                // A byte that is no UTF-8.
                Err(ReadlineError::Io(error)) if error.kind() == std::io::ErrorKind::InvalidData => continue,
                Err(_) => return,
            };
            let _ = editor.append_history(&history);
            let is_last = matches!(&typed, Typed::Line(line) if super::is_farewell(line));
            if keys.blocking_send(typed).is_err() || is_last {
                return;
            }
        }
    });
    Ok((typed, screen))
}

/// A key that reaches the chat at once, while the editor goes on.
struct Key {
    keys: mpsc::WeakSender<Typed>,
    typed: fn() -> Typed,
    then: Cmd,
}

impl ConditionalEventHandler for Key {
    fn handle(&self, _: &Event, _: rustyline::RepeatCount, _: bool, _: &EventContext<'_>) -> Option<Cmd> {
        self.keys.upgrade().map(|keys| keys.try_send((self.typed)()));
        Some(self.then.clone())
    }
}

/// Completes slash commands.
struct Commands;

impl Completer for Commands {
    type Candidate = String;

    fn complete(
        &self,
        line: &str,
        position: usize,
        _: &Context<'_>,
    ) -> rustyline::Result<(usize, Vec<String>)> {
        let typed = &line[..position];
        let start = typed.rfind(' ').map_or(0, |space| space + 1);
        let fixed = COMMANDS
            .iter()
            .filter_map(|(usage, _)| usage.split(['<', '[']).next())
            .filter(|words| words.starts_with(typed));
        let words =
            fixed.filter_map(|words| words[start..].split_whitespace().next()).map(|word| format!("{word} "));
        Ok((start, std::collections::BTreeSet::from_iter(words).into_iter().collect()))
    }
}

impl rustyline::hint::Hinter for Commands {
    type Hint = String;
}
impl rustyline::highlight::Highlighter for Commands {}
impl rustyline::validate::Validator for Commands {}
impl rustyline::Helper for Commands {}
