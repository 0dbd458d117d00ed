//! All output goes through here, where control codes in other people's text are removed. A closed
//! stream is ignored: losing the reader is no reason to lose the run.

mod ask;

pub mod progress;

use std::io::Write;

use anstyle::{AnsiColor, Style};
use comfy_table::{Table, presets};
use goal_core::text::plain;
use goal_sched::describe::Tone;

pub use self::ask::{PERMISSION_QUESTION, answer, ask, confirm, is_attended, terminal};

pub const PLAIN: Style = Style::new();
pub const STRONG: Style = Style::new().bold();
pub const FAINT: Style = Style::new().dimmed();
pub const GOOD: Style = AnsiColor::Green.on_default().bold();
pub const DOUBTFUL: Style = AnsiColor::Yellow.on_default().bold();
pub const BAD: Style = AnsiColor::Red.on_default().bold();

/// Keeps an agent's lines from posing as anet's.
pub const AGENT_MARGIN: &str = "  │ ";

pub fn style(tone: Tone) -> Style {
    match tone {
        Tone::Plain => PLAIN,
        Tone::Strong => STRONG,
        Tone::Good => GOOD,
        Tone::Doubtful => DOUBTFUL,
        Tone::Bad => BAD,
    }
}

pub fn with_margin(margin: &str, text: &str) -> String {
    format!("{margin}{}", plain(text).replace('\n', &format!("\n{margin}")))
}

/// A line that is safe to write out.
pub fn line(style: Style, text: &str) -> String {
    styled(style, text) + "\n"
}

fn styled(style: Style, text: &str) -> String {
    format!("{style}{}{style:#}", plain(text))
}

pub fn write_out(styled_lines: &str) {
    let _ = anstream::stdout().write_all(styled_lines.as_bytes());
}

pub fn print(style: Style, text: impl AsRef<str>) {
    write_out(&line(style, text.as_ref()));
}

/// Prints text that ends its own lines, and says whether anybody is still reading.
pub fn print_piece(text: &str) -> std::io::Result<()> {
    std::io::stdout().write_all(plain(text).as_bytes())
}

pub fn print_table<const N: usize>(header: [&str; N], rows: Vec<[String; N]>) {
    let mut table = Table::new();
    table
        .load_style(presets::NOTHING)
        .set_header(header)
        .add_rows(rows.iter().map(|row| row.iter().map(|cell| plain(cell).replace('\n', " "))));
    for column in table.column_iter_mut() {
        column.set_padding((0, 2));
    }
    print(PLAIN, table.trim_fmt());
}

/// Labels with their values beside them. Empty values are left out.
pub fn print_rows(rows: &[(&str, String)]) {
    let row = |(label, value): &(&str, String)| {
        let value = plain(value).trim_end().replace('\n', &format!("\n{:10}", ""));
        format!("{} {value}\n", styled(FAINT, &format!("{label:<9}")))
    };
    write_out(&rows.iter().filter(|(_, value)| !value.is_empty()).map(row).collect::<String>());
}

pub fn complain(style: Style, label: &str, text: &str) {
    let _ = writeln!(anstream::stderr(), "{} {}", styled(style, label), plain(text));
}

pub fn warn(text: String) {
    complain(DOUBTFUL, "warning:", &text);
}

pub fn print_json(value: &impl serde::Serialize) {
    write_json(serde_json::to_string(value));
}

pub fn print_pretty_json(value: &impl serde::Serialize) {
    write_json(serde_json::to_string_pretty(value));
}

/// JSON escapes the first 32 control codes only, and terminals obey some of the others.
fn write_json(json: serde_json::Result<String>) {
    let mut json = json.unwrap_or_else(|error| serde_json::json!({ "error": error.to_string() }).to_string());
    let is_raw =
        |c: char| matches!(c, '\u{7f}'..='\u{9f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    while let Some(raw) = json.chars().find(|c| is_raw(*c)) {
        json = json.replace(raw, &format!("\\u{:04x}", raw as u32));
    }
    json.push('\n');
    let _ = std::io::stdout().write_all(json.as_bytes());
}
