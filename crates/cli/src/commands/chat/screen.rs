//! Showing the conversation, above the prompt if there is one.

use std::io::{Write, stdin, stdout};

use anstream::{AutoStream, ColorChoice};
use goal_sched::{ChatState, Item, ItemKind};
use rustix::termios::{InputModes, LocalModes, OptionalActions, Termios, tcgetattr, tcsetattr};
use rustyline::ExternalPrinter;

use crate::ui;

/// Wipes the prompt's line, and ends bracketed paste.
const END_EDITING: &str = "\r\x1b[K\x1b[?2004l";

#[derive(Default)]
pub struct Screen {
    printer: Option<Box<dyn ExternalPrinter>>,
    /// The editor's thread cannot be stopped, so it cannot put the terminal back either.
    modes: Option<Termios>,
    /// The last question that was shown.
    asked: Option<u64>,
}

impl Screen {
    /// A terminal that is too simple for editing has no printer.
    pub fn above_prompt(printer: Option<Box<dyn ExternalPrinter>>) -> Screen {
        let modes = tcgetattr(stdin()).ok().filter(|_| printer.is_some());
        // The editor puts these modes back between lines, when a key must not be echoed or become a signal.
        if let Some(mut between) = modes.clone() {
            between.local_modes -= LocalModes::ECHO | LocalModes::ICANON | LocalModes::ISIG;
            between.input_modes -= InputModes::ICRNL;
            let _ = tcsetattr(stdin(), OptionalActions::Now, &between);
        }
        Screen { printer, modes, asked: None }
    }

    /// Shows lines that [`ui::line`] has made.
    pub fn show(&mut self, lines: String) {
        let has_colour = AutoStream::choice(&stdout()) != ColorChoice::Never;
        let shown =
            || if has_colour { lines.clone() } else { anstream::adapter::strip_str(&lines).to_string() };
        if !lines.is_empty() && self.printer.as_mut().is_none_or(|printer| printer.print(shown()).is_err()) {
            ui::write_out(&lines);
        }
    }

    pub fn ask(&mut self, state: &ChatState) {
        let number = state.question.as_ref().map(|(number, _)| *number);
        if std::mem::replace(&mut self.asked, number) != number {
            self.show(question(state));
        }
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        if let Some(modes) = &self.modes {
            let _ = tcsetattr(stdin(), OptionalActions::Now, modes);
            // Not by way of `ui`, which drops every code when colour is off.
            let _ = stdout().write_all(END_EDITING.as_bytes()).and_then(|()| stdout().flush());
        }
    }
}

fn question(state: &ChatState) -> String {
    let lines = |(_, request): &(u64, String)| {
        ui::line(ui::DOUBTFUL, request) + &ui::line(ui::STRONG, ui::PERMISSION_QUESTION)
    };
    state.question.as_ref().map(lines).unwrap_or_default()
}

pub fn item(item: &Item) -> String {
    match &item.kind {
        ItemKind::Person(sender) => {
            ui::line(ui::STRONG, &ui::with_margin(&format!("{sender}> "), &item.text))
        }
        ItemKind::Agent => ui::line(ui::PLAIN, &ui::with_margin(ui::AGENT_MARGIN, &item.text)),
        ItemKind::Aside => ui::line(ui::FAINT, &ui::with_margin(ui::AGENT_MARGIN, &item.text)),
        ItemKind::Tool => ui::line(ui::FAINT, &ui::with_margin("  → ", &item.text)),
        ItemKind::Card(_) => ui::line(ui::PLAIN, &item.text),
        ItemKind::Note(tone) => {
            let (first, rest) =
                item.text.split_once('\n').map_or((&*item.text, None), |(first, rest)| (first, Some(rest)));
            ui::line(ui::style(*tone), first)
                + &rest.map(|rest| ui::line(ui::PLAIN, rest)).unwrap_or_default()
        }
    }
}
