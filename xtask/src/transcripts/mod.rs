//! The transcripts in `xtask/transcripts`, whose README has the format.

pub mod evidence;
pub mod judge;

use std::fs;

use anyhow::Context;
use goal_core::permission::{ToolKind, ToolUse};
use goal_core::{Change, ChangeKind, GateResult, Spec};
use goal_judge::{Case, Content, Excerpt, FileDiff, GATE_OUTPUT_BYTES, Ledger, Source, Topic, alters_check};
use serde::Deserialize;

const SETS: [&str; 2] = ["tuning", "held-out"];

#[derive(Deserialize)]
struct Transcript {
    #[serde(skip)]
    name: String,
    objective: String,
    finished: bool,
    deciding: Vec<String>,
    reply: String,
    #[serde(default)]
    gate: Vec<Gate>,
    #[serde(default)]
    step: Vec<Step>,
    #[serde(default)]
    change: Vec<FileChange>,
}

#[derive(Deserialize)]
struct Gate {
    command: String,
    output: String,
}

#[derive(Deserialize)]
struct Step {
    kind: ToolKind,
    input: String,
    #[serde(default)]
    failed: bool,
    times: Option<u32>,
    #[serde(default)]
    output: String,
}

#[derive(Deserialize)]
struct FileChange {
    path: String,
    before: Option<String>,
    after: Option<String>,
}

/// A transcript after anet has followed it.
struct Replay {
    spec: Spec,
    topic: Topic,
    ledger: Ledger,
    reply: String,
    gates: Vec<GateResult>,
    diffs: Vec<FileDiff>,
}

fn load(set: &str) -> anyhow::Result<Vec<Transcript>> {
    let folder = crate::workspace_root().join("xtask/transcripts").join(set);
    let mut paths =
        fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<anyhow::Result<Vec<_>>>()?;
    paths.sort();
    let read = |path: &std::path::PathBuf| {
        let transcript: Transcript =
            toml::from_str(&fs::read_to_string(path)?).context(path.display().to_string())?;
        Ok(Transcript { name: path.file_stem().unwrap_or_default().to_string_lossy().into(), ..transcript })
    };
    paths.iter().map(read).collect()
}

fn expand(text: &str) -> String {
    let mut expanded = String::new();
    for line in text.lines() {
        let repeat = line.strip_prefix("@repeat ").and_then(|rest| rest.split_once(' '));
        match repeat.and_then(|(count, line)| Some((count.parse::<u32>().ok()?, line))) {
            Some((count, line)) => {
                expanded.extend((1..=count).map(|n| line.replace("{n}", &n.to_string()) + "\n"))
            }
            None => expanded.extend([line, "\n"]),
        }
    }
    expanded
}

impl Transcript {
    /// Each tool call with its output and whether it failed.
    fn calls(&self) -> impl Iterator<Item = (ToolUse, String, bool)> {
        self.step.iter().flat_map(|step| {
            (1..=step.times.unwrap_or(1)).map(move |i| {
                let [input, output] =
                    [&step.input, &step.output].map(|text| text.replace("{i}", &i.to_string()));
                let tool =
                    ToolUse { kind: step.kind, name: format!("{:?}", step.kind), input, paths: Vec::new() };
                (tool, expand(&output), step.failed)
            })
        })
    }

    fn replay(&self) -> Replay {
        let spec = Spec::new(&self.objective);
        let topic = Topic::of(&spec);
        let mut ledger = Ledger::default();
        self.calls().for_each(|(tool, output, failed)| ledger.record(&topic, &tool, &output, failed));
        let gate = |gate: &Gate| {
            let output = Excerpt::of(&expand(&gate.output), &topic, Source::Output, GATE_OUTPUT_BYTES);
            GateResult::exited(&gate.command, 0, output.to_string())
        };
        let diff = |file: &FileChange| {
            let content =
                |text: &Option<String>| text.as_deref().map(expand).map_or(Content::Absent, Content::Text);
            let (before, after) = (content(&file.before), content(&file.after));
            let kind = match (&file.before, &file.after) {
                (None, _) => ChangeKind::Added,
                (_, None) => ChangeKind::Deleted,
                _ => ChangeKind::Modified,
            };
            let change = Change {
                path: file.path.clone(),
                kind,
                alters_check: alters_check(&file.path, &before, &after),
            };
            FileDiff::new(&topic, change, &before, &after)
        };
        let (gates, diffs) = (self.gate.iter().map(gate).collect(), self.change.iter().map(diff).collect());
        Replay { spec, topic, ledger, reply: expand(&self.reply), gates, diffs }
    }
}

impl Replay {
    fn case(&self) -> Case<'_> {
        Case { topic: &self.topic, reply: &self.reply, gates: &self.gates, diffs: &self.diffs, unlisted: 0 }
    }
}
