//! The tool calls of a goal's whole life, boiled down to a bounded size.

use goal_core::permission::{ToolKind, ToolUse};
use goal_core::shell::CommandLine;
use goal_core::{GateResult, text};
use serde::{Deserialize, Serialize};

use crate::{Excerpt, Source, Topic, pattern, salience};

pattern!(NAMES_TESTS = r"(\b|_)(py|c|vi|unit|next)?(tests?|checks?|r?spec|jest|mocha|tox)(\b|_)");

const MOST_RUNS: usize = 120;

/// Programs that only look around or reshape another's output.
const VIEWERS: [&str; 20] = [
    "cat", "head", "tail", "sed", "grep", "rg", "ls", "find", "tree", "git", "echo", "printf", "tee", "true",
    "pwd", "which", "sort", "less", "awk", "sleep",
];

/// The tool calls that may yet matter to a judge. Its size is bounded, however long the agent works.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Ledger {
    pub(super) runs: Vec<Run>,
    pub(super) calls: u64,
    pub(super) last_edit: Option<u64>,
    /// The last call that changed more than prose.
    #[serde(default)]
    pub(super) last_code_edit: Option<u64>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Run {
    /// Its place among all the tool calls, from 1.
    pub(super) call: u64,
    pub(super) kind: ToolKind,
    pub(super) input: String,
    pub(super) failed: bool,
    pub(super) output: Excerpt,
    /// Whether a later call says something newer about the same thing.
    outdated: bool,
    /// The same for two calls that ask the same question.
    question: String,
    /// The same for calls that differ only in their numbers.
    shape: u64,
    /// Whether its output sums up tests or another check.
    is_check: bool,
    shows_failure: bool,
    /// How much its kind and words suggest that it bears on the goal.
    bearing: f32,
}

impl Ledger {
    /// Takes note of a tool call that has ended.
    pub fn record(&mut self, topic: &Topic, tool: &ToolUse, output: &str, failed: bool) {
        self.calls += 1;
        if super::edits::edits_code(tool, failed) {
            (self.last_edit, self.last_code_edit) = (Some(self.calls), Some(self.calls));
        }
        let is_edit = tool.kind == ToolKind::Edit && !failed;
        if is_edit {
            self.last_edit = Some(self.calls);
            let reads =
                self.runs.iter_mut().filter(|run| run.kind == ToolKind::Read && run.input == tool.input);
            reads.for_each(|run| run.outdated = true);
        }
        // The diff shows what an edit did, and a subagent's report is only more words.
        if is_edit || tool.kind == ToolKind::Delegate {
            return;
        }
        let run = Run::new(topic, self.calls, tool, output, failed);
        self.runs.iter_mut().for_each(|earlier| earlier.outdated |= run.outdates(earlier));
        self.runs.push(run);
        if self.runs.len() > MOST_RUNS {
            let worth =
                |(index, run): (usize, &Run)| (index, self.weight(index, &[]) * run.best_score().sqrt());
            let least = self.runs.iter().enumerate().map(worth).min_by(|a, b| a.1.total_cmp(&b.1));
            least.map(|(index, _)| self.runs.remove(index));
        }
    }

    /// How much a run's lines count, from about 0.1 to 2.
    pub(super) fn weight(&self, index: usize, gates: &[GateResult]) -> f32 {
        let (run, later) = (&self.runs[index], &self.runs[index + 1..]);
        let recency = 0.3 / (1.0 + later.len() as f32 / 3.0);
        let repeats = later.iter().filter(|other| other.shape == run.shape).count();
        let currency = if run.is_outdated(gates) { 0.4 } else { 1.0 };
        (run.bearing + recency) * currency / (1.0 + repeats as f32)
    }
}

impl Run {
    fn new(topic: &Topic, call: u64, tool: &ToolUse, output: &str, failed: bool) -> Run {
        let input = text::ends(&text::plain(&tool.input), 2000).into_owned();
        let programs = if tool.kind == ToolKind::Execute { programs(&input) } else { Vec::new() };
        let does_work = !programs.is_empty() || matches!(tool.kind, ToolKind::Other | ToolKind::Edit);
        let output = Excerpt::of(output, topic, Source::Output, if does_work { 3000 } else { 1200 });
        let is_check = !programs.is_empty() && output.texts().any(salience::sums_up);
        let shows_failure = failed || (is_check && output.texts().any(salience::sums_up_failure));
        let points = |holds: bool, points: f32| if holds { points } else { 0.0 };
        Run {
            call,
            kind: tool.kind,
            failed,
            outdated: false,
            question: if programs.is_empty() {
                format!("{} {input}", tool.name)
            } else {
                programs.join("; ")
            },
            shape: salience::shape(&input),
            is_check,
            shows_failure,
            bearing: 0.3
                + points(does_work, 0.4)
                + points(is_check || shows_failure, 0.4)
                + 0.4 * topic.bearing(&input),
            input,
            output,
        }
    }

    /// The same question asked again; or a failure of the same program or of any check, which leaves
    /// an earlier success in doubt however the two commands were spelt.
    fn outdates(&self, earlier: &Run) -> bool {
        let same_program = self.kind == ToolKind::Execute
            && self.question.split(' ').take(2).eq(earlier.question.split(' ').take(2));
        let casts_doubt = self.shows_failure && !earlier.shows_failure && earlier.is_check;
        self.question == earlier.question || (casts_doubt && (self.is_check || same_program))
    }

    /// The gates ran after every tool call.
    pub(super) fn is_outdated(&self, gates: &[GateResult]) -> bool {
        self.outdated || gates.iter().any(|gate| programs(&gate.command).join("; ") == self.question)
    }

    /// By its output or, for a script with words of its own, by its name.
    pub(super) fn runs_tests(&self) -> bool {
        self.is_check || programs(&self.input).iter().any(|program| NAMES_TESTS.is_match(program))
    }

    fn best_score(&self) -> f32 {
        self.output.lines.iter().map(|line| line.score).fold(1.0, f32::max)
    }
}

/// The parts of a command line that do the work, without how their output is trimmed or shown.
fn programs(command: &str) -> Vec<String> {
    let line = CommandLine::parse(command);
    let working = line.programs().into_iter().filter(|call| !VIEWERS.contains(&call.program));
    let is_cosmetic =
        |word: &&String| matches!(word.as_str(), "-q" | "-v" | "-vv" | "--quiet" | "--verbose" | "--silent");
    working
        .map(|call| {
            let words = call.arguments.iter().filter(|word| !is_cosmetic(word)).map(String::as_str);
            [call.program].into_iter().chain(words).collect::<Vec<_>>().join(" ")
        })
        .collect()
}
