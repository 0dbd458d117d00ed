//! Fills the judge's window with the lines that are worth most.

use goal_core::permission::ToolKind;
use goal_core::text::{count, one_line};

use super::{Case, Evidence, Ledger};
use crate::excerpt::GAP;
use crate::{Excerpt, Source};

/// A heading and the lines that could go under it.
struct Section {
    heading: String,
    lines: Excerpt,
    weight: f32,
    /// Whether the heading says something by itself.
    heading_score: f32,
}

impl Ledger {
    /// At most `window` characters of evidence, chosen by use and not just by recency.
    pub fn select(&self, case: &Case<'_>, window: usize) -> Evidence {
        let mut sections = self.runs(case);
        sections.extend(case.gates.iter().map(|gate| Section {
            heading: format!("[gate, run after the turn] {}: {}", one_line(&gate.command, 200), gate.ending),
            lines: Excerpt::of(&gate.output, case.topic, Source::Output, window),
            weight: 1.6,
            heading_score: 100.0,
        }));
        sections.extend(diffs(case));
        let said = Excerpt::of(&sentences(case.reply), case.topic, Source::Speech, window / 2);
        sections.push(Section { heading: String::new(), lines: said, weight: 1.2, heading_score: 0.0 });

        let mut chosen = choose(&sections, window);
        let said = chosen.pop().flatten().unwrap_or_default();
        Evidence { observed: chosen.into_iter().flatten().collect(), said: said.trim_start().to_owned() }
    }

    fn runs(&self, case: &Case<'_>) -> Vec<Section> {
        let section = |(index, run): (usize, &super::ledger::Run)| {
            let what = match run.kind {
                ToolKind::Execute => "ran",
                ToolKind::Read => "read",
                ToolKind::Search => "searched",
                ToolKind::Fetch => "fetched",
                ToolKind::Edit => "tried to edit",
                ToolKind::Delegate | ToolKind::Other => "used",
            };
            let remarks = [
                (run.failed, "; it failed"),
                (run.is_outdated(case.gates), "; a later run outdates it"),
                (
                    self.last_edit > Some(run.call) && run.kind == ToolKind::Execute,
                    "; files were edited after it",
                ),
            ];
            let remarks: String =
                remarks.iter().filter(|(holds, _)| *holds).map(|(_, remark)| *remark).collect();
            Section {
                heading: format!(
                    "[call {} of {}{remarks}] {what} {}",
                    run.call,
                    self.calls,
                    one_line(&run.input, 200)
                ),
                lines: run.output.clone(),
                weight: self.weight(index, case.gates),
                heading_score: if run.output.lines.is_empty() { 5.0 } else { 0.0 },
            }
        };
        self.runs.iter().enumerate().map(section).collect()
    }
}

fn diffs(case: &Case<'_>) -> Vec<Section> {
    let heading = match case.diffs.len() + case.unlisted {
        0 => "[workspace] no file has changed since the goal began".to_owned(),
        files => format!("[workspace] {} changed since the goal began", count(files as u64, "file")),
    };
    let mut sections =
        vec![Section { heading, lines: Excerpt::default(), weight: 1.0, heading_score: 1000.0 }];
    for (diff, earlier) in case.diffs.iter().zip(0u16..) {
        let bearing = case.topic.bearing(&diff.change.path);
        // The hundredth file of a sweeping edit adds little.
        let ordinary = 0.7 + 0.4 / (1.0 + f32::from(earlier) / 8.0) + 0.4 * bearing;
        sections.push(Section {
            heading: format!("[diff] {}", one_line(&diff.change.to_string(), 300)),
            lines: diff.lines.clone(),
            weight: if diff.change.alters_check { ordinary + 1.0 } else { ordinary },
            heading_score: if earlier < 30 { 5.0 } else { 0.0 },
        });
    }
    sections
}

/// Prose comes in long lines, of which only one sentence may matter.
fn sentences(reply: &str) -> String {
    let split = |line: &str| {
        if line.len() > 300 { line.replace(". ", ".\n").replace('。', "。\n") } else { line.into() }
    };
    reply.lines().map(split).collect::<Vec<_>>().join("\n")
}

/// The text of each section that made it into the window.
fn choose(sections: &[Section], window: usize) -> Vec<Option<String>> {
    let mut candidates = Vec::new();
    for (index, section) in sections.iter().enumerate() {
        let mut lines: Vec<_> = section.lines.lines.iter().enumerate().collect();
        lines.sort_by(|(_, a), (_, b)| b.score.total_cmp(&a.score));
        // Each further line of a section is worth less, so that no section crowds out the others.
        let worth = |rank: usize, score: f32| section.weight * score / (1.0 + rank as f32 / 12.0);
        candidates.extend(
            lines.iter().enumerate().map(|(rank, (at, line))| (worth(rank, line.score), index, Some(*at))),
        );
        candidates
            .extend((section.heading_score > 0.0).then(|| (worth(0, section.heading_score), index, None)));
    }
    candidates.sort_by(|a, b| b.0.total_cmp(&a.0));

    let gap = GAP.chars().count() + 1;
    let mut picked: Vec<Option<Vec<usize>>> = vec![None; sections.len()];
    let mut left = window;
    for (_, index, line) in candidates {
        let section = &sections[index];
        let opening = if picked[index].is_none() { section.heading.chars().count() + 2 + gap } else { 0 };
        let cost = opening + line.map_or(0, |at| section.lines.lines[at].text.chars().count() + 2 + gap);
        if let Some(rest) = left.checked_sub(cost) {
            left = rest;
            picked[index].get_or_insert_default().extend(line);
        }
    }

    let render = |(section, picked): (&Section, Option<Vec<usize>>)| {
        let mut picked = picked?;
        picked.sort_unstable();
        let mut lines: Vec<_> = picked.iter().map(|at| section.lines.lines[*at].clone()).collect();
        // Only headings start with a bracket in the margin, so output cannot pose as one.
        lines.iter_mut().filter(|line| line.text.starts_with('[')).for_each(|line| line.text.insert(0, ' '));
        Some(format!("{}\n{}\n", section.heading, Excerpt { lines, total: section.lines.total }))
    };
    sections.iter().zip(picked).map(render).collect()
}
