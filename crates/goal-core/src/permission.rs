//! What an agent may do without asking. The answer is the same for every agent program.

use std::fmt;
use std::path::{Component, Path, PathBuf};
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::shell::CommandLine;
use crate::text;

/// How much an agent may do without asking.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum PermissionMode {
    /// Read the project.
    Default,
    /// Also edit the project, and run the gates' commands.
    #[default]
    AcceptEdits,
    /// Anything.
    BypassPermissions,
}

/// What a tool does, whatever the agent calls it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ToolKind {
    /// Runs a shell command.
    Execute,
    /// Reads a file.
    Read,
    /// Creates, changes, moves or deletes files.
    Edit,
    /// Lists or searches files.
    Search,
    /// Reads from the network.
    Fetch,
    /// Plans, takes notes or asks a subagent. Its output is a model's words, never evidence.
    Delegate,
    /// Anything else, such as an MCP tool.
    Other,
}

/// One use of a tool.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolUse {
    /// What the tool does.
    pub kind: ToolKind,
    /// What the agent calls it.
    pub name: String,
    /// The command, path, pattern or URL; for other tools, their arguments.
    pub input: String,
    /// Every file that it reads or writes, where the agent says.
    pub paths: Vec<PathBuf>,
}

/// A tool use that did not happen because it was not allowed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Denial {
    /// What the agent wanted.
    pub what: String,
    /// The flag that would allow it.
    pub remedy: String,
}

/// Allows a tool: `Edit`, `Bash(npm test:*)`, `Read(/etc/*)` or `mcp__tracker__*`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rule {
    tool: String,
    pattern: Option<String>,
}

/// Why a text is no permission mode or rule.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum PermissionError {
    /// Not one of the three modes.
    #[error("`{0}` is not a permission mode; use default, acceptEdits or bypassPermissions")]
    Mode(String),
    /// Not a tool's name with an optional pattern.
    #[error("`{0}` is not a tool rule; write a name and perhaps a pattern, such as Edit or Bash(npm test:*)")]
    Rule(String),
}

/// Decides on tool uses for one goal.
#[derive(Debug, Clone)]
pub struct Policy<'a> {
    /// The mode.
    pub mode: PermissionMode,
    /// What is allowed beyond the mode.
    pub rules: &'a [Rule],
    /// The gates' commands.
    pub gates: &'a [String],
    /// The project. Resolve symbolic links in this and in the tool's paths first.
    pub folder: &'a Path,
}

impl Policy<'_> {
    /// Whether the tool may run without asking anybody.
    pub fn allows(&self, tool: &ToolUse) -> bool {
        let edits = self.mode != PermissionMode::Default;
        let rules = || self.rules.iter().filter(|rule| rule.names(tool));
        if self.mode == PermissionMode::BypassPermissions || rules().any(|rule| rule.pattern.is_none()) {
            return true;
        }
        let patterns = || rules().filter_map(|rule| rule.pattern.as_deref());
        let every_path = |allowed: &dyn Fn(&Path) -> bool| {
            tool.paths.iter().map(|path| resolve(self.folder, path)).all(|path| {
                let matches = |pattern| wildcard(&self.folder.join(pattern), &path);
                allowed(&path) || patterns().map(|pattern| pattern.trim_start_matches("./")).any(matches)
            })
        };
        match tool.kind {
            ToolKind::Execute => self.allows_command(&tool.input, &patterns().collect::<Vec<_>>()),
            ToolKind::Read | ToolKind::Search => every_path(&|path| path.starts_with(self.folder)),
            ToolKind::Edit => {
                !tool.paths.is_empty() && every_path(&|path| edits && self.is_project_file(path))
            }
            ToolKind::Delegate => true,
            ToolKind::Fetch | ToolKind::Other => {
                patterns().any(|pattern| match pattern.strip_prefix("domain:") {
                    Some(domain) => host(&tool.input).is_some_and(|host| glob(domain, host)),
                    None => glob(pattern, &tool.input),
                })
            }
        }
    }

    fn allows_command(&self, command: &str, patterns: &[&str]) -> bool {
        let gates = if self.mode == PermissionMode::Default { &[] } else { self.gates };
        if gates
            .iter()
            .map(String::as_str)
            .chain(patterns.iter().copied())
            .any(|c| c.trim() == command.trim())
        {
            return true;
        }
        let line = CommandLine::parse(command);
        // Only a whole gate counts: `rm -rf out` must not be allowed because one gate starts with it.
        let gates: Vec<_> = gates.iter().map(|gate| CommandLine::parse(gate).commands).collect();
        let mut rest = line.commands.as_slice();
        while let [words, others @ ..] = rest {
            if let Some(after) =
                gates.iter().filter(|g| !g.is_empty()).find_map(|g| rest.strip_prefix(&g[..]))
            {
                rest = after;
            } else if self.is_harmless(words)
                || patterns.iter().any(|pattern| command_matches(pattern, words))
            {
                rest = others;
            } else {
                return false;
            }
        }
        !line.opaque && !line.commands.is_empty()
    }

    /// Entering a folder of the project, trimming another command's output or printing its exit code: agents wrap
    /// most commands in these.
    fn is_harmless(&self, words: &[String]) -> bool {
        let is_count = |word: &String| word.chars().all(|c| c.is_ascii_digit() || "-+nc".contains(c));
        match words {
            [cd, target] if cd == "cd" && !target.contains(['$', '~', '*', '?', '[']) && target != "-" => {
                resolve(self.folder, target.as_ref()).starts_with(self.folder)
            }
            [trim, options @ ..] if trim == "head" || trim == "tail" => options.iter().all(is_count),
            // Any other expansion could show a variable, or the names of files outside the project.
            [echo, words @ ..] if echo == "echo" => {
                words.iter().all(|word| !word.replace("$?", "").contains(['$', '~', '*', '?', '[']))
            }
            _ => false,
        }
    }

    /// Git's and the agents' own settings can name commands, so editing them is more than an edit.
    fn is_project_file(&self, path: &Path) -> bool {
        const SETTINGS: [&str; 10] = [
            ".git",
            ".anet",
            ".claude",
            ".codex",
            ".gemini",
            ".grok",
            ".opencode",
            ".mcp.json",
            "opencode.json",
            "opencode.jsonc",
        ];
        let is_setting = |part: &std::ffi::OsStr| SETTINGS.iter().any(|name| part.eq_ignore_ascii_case(name));
        path.strip_prefix(self.folder).is_ok_and(|inside| !inside.iter().any(is_setting))
    }
}

fn command_matches(pattern: &str, words: &[String]) -> bool {
    let prefix = pattern.strip_suffix(":*").or_else(|| pattern.strip_suffix(" *"));
    let wanted = CommandLine::parse(prefix.unwrap_or(pattern)).commands.concat().join(" ");
    let command = words.join(" ");
    glob(&wanted, &command) || (prefix.is_some() && glob(&format!("{wanted} *"), &command))
}

fn host(url: &str) -> Option<&str> {
    let authority = url.split_once("://")?.1.split(['/', '\\', '?', '#']).next()?;
    authority.rsplit('@').next()?.split(':').next()
}

fn wildcard(pattern: &Path, path: &Path) -> bool {
    let pattern: PathBuf = pattern.components().collect();
    glob(&pattern.to_string_lossy(), &path.to_string_lossy())
}

/// Matches with `*` standing for any text.
fn glob(pattern: &str, text: &str) -> bool {
    let Some((first, others)) = pattern.split_once('*') else { return pattern == text };
    let (middle, last) = others.rsplit_once('*').unwrap_or(("", others));
    let inner = text.strip_prefix(first).and_then(|text| text.strip_suffix(last));
    inner
        .and_then(|text| middle.split('*').try_fold(text, |text, part| Some(text.split_once(part)?.1)))
        .is_some()
}

/// `path` as seen from `folder`, without `.` and `..`. Symbolic links are not looked at.
pub fn resolve(folder: &Path, path: &Path) -> PathBuf {
    let mut resolved = PathBuf::new();
    for part in folder.join(path).components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir => drop(resolved.pop()),
            part => resolved.push(part),
        }
    }
    resolved
}

impl ToolUse {
    /// A shell command.
    pub fn command(command: impl Into<String>) -> Self {
        ToolUse { kind: ToolKind::Execute, name: "Bash".into(), input: command.into(), paths: Vec::new() }
    }

    /// The tool's name in a [`Rule`], which is the same for every agent.
    pub fn rule_name(&self) -> &str {
        match self.kind {
            ToolKind::Execute => "Bash",
            ToolKind::Read | ToolKind::Search => "Read",
            ToolKind::Edit => "Edit",
            ToolKind::Fetch => "WebFetch",
            ToolKind::Delegate | ToolKind::Other => &self.name,
        }
    }

    /// The narrowest rules that allow this use.
    pub fn rules(&self) -> Vec<Rule> {
        let name = self.rule_name().replace(|c| !is_name_char(c), "*");
        let rule = |pattern: Option<String>| Rule { tool: name.clone(), pattern };
        match self.kind {
            ToolKind::Execute | ToolKind::Fetch => vec![rule(Some(self.input.trim().to_owned()))],
            ToolKind::Read | ToolKind::Search | ToolKind::Edit if !self.paths.is_empty() => {
                self.paths.iter().map(|path| rule(Some(path.to_string_lossy().into_owned()))).collect()
            }
            _ => vec![rule(None)],
        }
    }

    /// The record of this use being refused.
    pub fn denied(&self) -> Denial {
        let mut rules = self.rules().iter().map(Rule::to_string).collect::<Vec<_>>().join(",");
        let can_be_typed = rules.len() <= 200 && !rules.contains(char::is_control);
        if !can_be_typed || Rule::parse_list(&rules).ok() != Some(self.rules()) {
            rules = self.rule_name().replace(|c| !is_name_char(c), "*");
        }
        let rules = shlex::try_quote(&rules).unwrap_or_default();
        Denial { what: self.to_string(), remedy: format!("--allowed-tools {rules}") }
    }
}

impl fmt::Display for ToolUse {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}({})", text::one_line(&self.name, 60), text::one_line(&self.input, 200))
    }
}

fn is_name_char(c: char) -> bool {
    c.is_alphanumeric() || "_-.*:/".contains(c)
}

impl Rule {
    /// Reads rules that are separated by commas or spaces.
    pub fn parse_list(list: &str) -> Result<Vec<Rule>, PermissionError> {
        let mut depth = 0usize;
        let separates = |c: char| {
            depth = (depth + usize::from(c == '(')).saturating_sub(usize::from(c == ')'));
            depth == 0 && (c == ',' || c == '，' || c.is_whitespace())
        };
        list.split(separates).filter(|rule| !rule.is_empty()).map(str::parse).collect()
    }

    fn names(&self, tool: &ToolUse) -> bool {
        let own = match self.tool.to_lowercase().as_str() {
            "write" | "multiedit" | "notebookedit" => "edit".to_owned(),
            "glob" | "grep" => "read".to_owned(),
            other => other.to_owned(),
        };
        let names = [tool.rule_name().to_lowercase(), tool.name.to_lowercase()];
        // `mcp__server` stands for all of that server's tools.
        names
            .iter()
            .any(|name| glob(&own, name) || (own.starts_with("mcp__") && glob(&format!("{own}__*"), name)))
    }
}

impl FromStr for Rule {
    type Err = PermissionError;

    fn from_str(rule: &str) -> Result<Self, Self::Err> {
        let bad = || PermissionError::Rule(text::one_line(rule, 80));
        let (tool, pattern) = match rule.trim().split_once('(') {
            Some((tool, rest)) => (tool, Some(rest.strip_suffix(')').ok_or_else(bad)?.trim())),
            None => (rule.trim(), None),
        };
        if tool.is_empty() || !tool.chars().all(is_name_char) || pattern == Some("") {
            return Err(bad());
        }
        Ok(Rule { tool: tool.to_owned(), pattern: pattern.filter(|p| *p != "*").map(str::to_owned) })
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.pattern {
            Some(pattern) => write!(f, "{}({pattern})", self.tool),
            None => f.write_str(&self.tool),
        }
    }
}

impl FromStr for PermissionMode {
    type Err = PermissionError;

    fn from_str(mode: &str) -> Result<Self, Self::Err> {
        match mode.trim().to_lowercase().replace(['-', '_'], "").as_str() {
            "default" => Ok(PermissionMode::Default),
            "acceptedits" => Ok(PermissionMode::AcceptEdits),
            "bypasspermissions" => Ok(PermissionMode::BypassPermissions),
            _ => Err(PermissionError::Mode(text::one_line(mode, 60))),
        }
    }
}

impl fmt::Display for PermissionMode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            PermissionMode::Default => "default",
            PermissionMode::AcceptEdits => "acceptEdits",
            PermissionMode::BypassPermissions => "bypassPermissions",
        })
    }
}
