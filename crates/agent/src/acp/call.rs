//! A tool call, which the protocol sends in pieces.

use std::path::PathBuf;

use agent_client_protocol::v1::schema::{
    self as acp, ContentBlock, ToolCallContent, ToolCallStatus, ToolCallUpdate,
};
use goal_core::permission::{ToolKind, ToolUse};
use goal_core::text;
use serde_json::Value;

use crate::json::Loose;
use crate::tool::{self, Project};

#[derive(Default)]
pub(crate) struct Call {
    pub(super) id: String,
    /// The tool's name where the agent gives one, and otherwise its first title.
    pub(super) name: String,
    pub(super) title: String,
    pub(super) input: Value,
    pub(super) meta: Value,
    pub(super) text: String,
    pub(super) status: ToolCallStatus,
    kind: acp::ToolKind,
    paths: Vec<PathBuf>,
    exit_code: Option<i64>,
}

impl Call {
    pub(super) fn merge(&mut self, update: ToolCallUpdate) {
        let fields = update.fields;
        self.id = update.tool_call_id.to_string();
        if let Some(title) = fields.title {
            self.title = title;
        }
        if self.name.is_empty() {
            self.name = text::one_line(fields.name.as_ref().unwrap_or(&self.title), 200);
        }
        // A permission request may call a known tool's kind `other`, and leave out its input.
        self.kind = fields.kind.filter(|kind| *kind != acp::ToolKind::Other).unwrap_or(self.kind);
        match (&mut self.input, fields.raw_input) {
            (Value::Object(known), Some(Value::Object(more))) => known.extend(more),
            (known, Some(input)) => *known = input,
            (_, None) => {}
        }
        if let Some(meta) = update.meta {
            self.meta = meta.into();
        }
        self.status = fields.status.unwrap_or(self.status);
        self.paths.extend(fields.locations.into_iter().flatten().map(|location| location.path));
        if let Some(content) = fields.content {
            self.read_content(content);
        }
        // About a file outside the project, opencode names its folder as well.
        if self.input["filepath"].is_string() && self.kind != acp::ToolKind::Search {
            self.paths.retain(|path| {
                let path = path.to_string_lossy();
                self.input["parentDir"] != *path || self.input["filepath"] == *path
            });
        }
        self.paths.sort();
        self.paths.dedup();
        if let Some(output) = fields.raw_output {
            self.exit_code = output["exit_code"].as_i64().or(output["metadata"]["exit"].as_i64());
            if self.text.is_empty() && self.kind != acp::ToolKind::Edit {
                let own_text = output
                    .as_str()
                    .or(output.first_text(&["output", "formatted_output", "error"]))
                    .or(output["output"]["OkayOutput"].as_str());
                let whole = || if self.exit_code.is_some() { String::new() } else { output.to_string() };
                self.text = own_text.map_or_else(whole, str::to_owned);
            }
        }
    }

    fn read_content(&mut self, content: Vec<ToolCallContent>) {
        let mut texts = Vec::new();
        for piece in content {
            match piece {
                ToolCallContent::Content(acp::Content { content: ContentBlock::Text(block), .. }) => {
                    texts.push(block.text)
                }
                ToolCallContent::Diff(diff) => self.paths.push(diff.path),
                _ => {}
            }
        }
        self.text = texts.join("\n");
    }

    pub(super) fn has_failed(&self) -> bool {
        self.status == ToolCallStatus::Failed || self.exit_code.is_some_and(|code| code != 0)
    }

    pub(super) fn describe(&self, project: &Project) -> ToolUse {
        let kind = match self.kind {
            acp::ToolKind::Execute => {
                let folder = self.input.first_text(&["workdir", "cwd"]).unwrap_or_default();
                return project.command(&self.command(), folder);
            }
            acp::ToolKind::Read => ToolKind::Read,
            acp::ToolKind::Edit | acp::ToolKind::Delete | acp::ToolKind::Move => ToolKind::Edit,
            acp::ToolKind::Search => ToolKind::Search,
            acp::ToolKind::Fetch => ToolKind::Fetch,
            acp::ToolKind::Think => ToolKind::Delegate,
            _ => ToolKind::Other,
        };
        let mut tool = tool::described(kind, &self.name, &self.input);
        if !self.paths.is_empty() && matches!(kind, ToolKind::Read | ToolKind::Edit | ToolKind::Search) {
            tool.paths.clone_from(&self.paths);
            if kind != ToolKind::Search {
                tool.input =
                    self.paths.iter().map(|path| path.to_string_lossy()).collect::<Vec<_>>().join(", ");
            }
        }
        if tool.input.is_empty() {
            tool.input.clone_from(&self.title);
        }
        tool
    }

    fn command(&self) -> String {
        let words = self.input["command"].items().iter().map(Loose::text);
        let joined = shlex::try_join(words).ok().filter(|line| !line.is_empty());
        joined.unwrap_or_else(|| self.input.first_text(&["command", "cmd"]).unwrap_or(&self.title).to_owned())
    }
}
