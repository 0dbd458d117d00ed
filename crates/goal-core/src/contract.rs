use std::fmt;

use serde::{Deserialize, Serialize};

use crate::marker::{Fence, without_bullet};

/// The labelled lines under an objective's headline.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Contract {
    /// How to tell that the goal is met.
    pub verify: Vec<String>,
    /// What must stay true.
    pub constraints: Vec<String>,
    /// What may be touched.
    pub boundaries: Vec<String>,
    /// When to stop and ask a person.
    pub stop_when: Vec<String>,
}

impl Contract {
    /// Reads the `verify:`, `constraints:`, `boundaries:` and `stop when:` lines under the headline.
    /// Any other colon is just text.
    pub fn of_objective(objective: &str) -> Contract {
        Contract::read(objective.trim_start().lines().skip(1))
    }

    /// Reads a contract that a model wrote, with or without a code fence around it.
    pub fn of_draft(answer: &str) -> Contract {
        let answer = answer.rsplit("</think>").next().unwrap_or_default();
        let answer = &answer[..answer.floor_char_boundary(8192)];
        Contract::read(answer.lines().filter(|line| !line.trim_start().starts_with("```")))
    }

    fn read<'a>(lines: impl Iterator<Item = &'a str>) -> Contract {
        let mut sections: [Vec<String>; 4] = Default::default();
        let mut fence = Fence::default();
        // A label with nothing after it heads the list below it.
        let mut heading = None;
        for line in lines {
            fence.read(line);
            let item = without_bullet(line).trim_end();
            if fence.is_open() || item.is_empty() {
                continue;
            }
            if let Some((section, term)) = labelled(item) {
                heading = term.is_empty().then_some(section);
                sections[section].extend((!term.is_empty()).then(|| term.to_owned()));
            } else if let Some(section) = heading.filter(|_| item.len() < line.trim_end().len()) {
                sections[section].push(item.to_owned());
            } else {
                heading = None;
            }
        }
        let [verify, constraints, boundaries, stop_when] = sections;
        Contract { verify, constraints, boundaries, stop_when }
    }

    /// Whether it has no terms.
    pub fn is_empty(&self) -> bool {
        self.terms().next().is_none()
    }

    /// Each term with its label.
    pub fn terms(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let sections = [&self.verify, &self.constraints, &self.boundaries, &self.stop_when];
        LABELS
            .into_iter()
            .zip(sections)
            .flat_map(|(label, terms)| terms.iter().map(move |t| (label, t.as_str())))
    }
}

const LABELS: [&str; 4] = ["verify", "constraints", "boundaries", "stop when"];

fn labelled(line: &str) -> Option<(usize, &str)> {
    let (label, term) = line.split_once([':', '：'])?;
    let term = if label.starts_with("**") { term.trim_start_matches("**") } else { term };
    let label = label.trim_matches('*').split_whitespace().collect::<Vec<_>>().join(" ");
    Some((LABELS.iter().position(|known| known.eq_ignore_ascii_case(&label))?, term.trim()))
}

impl fmt::Display for Contract {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.terms().try_for_each(|(label, term)| writeln!(f, "{label}: {term}"))
    }
}
