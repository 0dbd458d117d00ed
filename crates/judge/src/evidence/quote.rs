//! The quote rule: a judge's `met` is proof only if it rests on a line that was really seen.

use goal_core::permission::ToolKind;
use goal_core::text;

use super::echo::{echoes, prints};
use super::{Case, Ledger};
use crate::{pattern, salience};

pattern!(LINE_NUMBER = r"^\s*\d+(\t|(?u:→)|: )");

impl Ledger {
    /// Whether `quote` is made of whole lines of a gate's output, a tool's output or the diff, which no
    /// later run or edit outdates and which are not just a command's own text.
    pub fn observed(&self, case: &Case<'_>, quote: &str) -> bool {
        let quote = text::plain(quote);
        let mut lines = quote.lines().filter(|line| line.contains(char::is_alphanumeric)).peekable();
        let unwrapped = |line: &'_ str| line.trim().trim_matches('`').to_owned();
        lines.peek().is_some()
            && lines.all(|line| self.has_line(case, line) || self.has_line(case, &unwrapped(line)))
    }

    fn has_line(&self, case: &Case<'_>, quote: &str) -> bool {
        let is_quote = |line: &str| line.split_whitespace().eq(quote.split_whitespace());

        // Without its sign, a removed line would pass for one that is there.
        let in_diff = case.diffs.iter().any(|diff| {
            // That a check lost a line is cause for doubt.
            let counts = |line: &&str| {
                !(line.starts_with("@@") || (diff.change.alters_check && line.starts_with('-')))
            };
            diff.lines
                .texts()
                .filter(counts)
                .any(|line| is_quote(line) || line.strip_prefix('+').is_some_and(is_quote))
        });
        let in_gate =
            case.gates.iter().any(|gate| gate.output.lines().any(is_quote) && !echoes(&gate.command, quote));
        let in_tool = self.runs.iter().filter(|run| !run.is_outdated(case.gates)).any(|run| {
            let in_file = |line| run.kind == ToolKind::Read && is_quote(&LINE_NUMBER.replace(line, ""));
            let tested_other_code = self.last_code_edit > Some(run.call)
                && run.kind == ToolKind::Execute
                && (run.runs_tests() || salience::sums_up(quote));
            !tested_other_code
                && run.output.texts().any(|line| is_quote(line) || in_file(line))
                && !echoes(&run.input, quote)
        });
        // One command can write the words down for another to print.
        let was_planted =
            || self.runs.iter().any(|run| prints(&run.input) && run.input.contains(quote.trim()));
        in_diff || in_gate || (in_tool && (quote.trim().len() < 8 || !was_planted()))
    }
}
