//! Describing a tool use in the same way for every agent.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use goal_core::permission::{ToolKind, ToolUse};
use serde_json::Value;

use crate::Context;
use crate::json::Loose;

const PATH_FIELDS: &[&str] = &["file_path", "filePath", "filepath", "notebook_path", "path"];

/// A tool, from the arguments that the model gave it.
pub(crate) fn described(kind: ToolKind, name: &str, arguments: &Value) -> ToolUse {
    let touches_files = matches!(kind, ToolKind::Read | ToolKind::Edit | ToolKind::Search);
    let path = arguments.first_text(PATH_FIELDS).filter(|_| touches_files);
    let main = match kind {
        ToolKind::Execute => arguments.first_text(&["command"]),
        ToolKind::Search => arguments.first_text(&["pattern", "query"]).or(path),
        ToolKind::Fetch => arguments.first_text(&["url", "query"]),
        ToolKind::Delegate => arguments.first_text(&["description"]),
        ToolKind::Read | ToolKind::Edit | ToolKind::Other => path,
    };
    let whole = || if arguments.is_null() { String::new() } else { arguments.to_string() };
    let input = main.map_or_else(whole, str::to_owned);
    ToolUse { kind, name: name.to_owned(), input, paths: path.map(PathBuf::from).into_iter().collect() }
}

pub(crate) fn mcp(server: &str, tool: &str, arguments: &Value) -> ToolUse {
    described(ToolKind::Other, &format!("mcp__{server}__{tool}"), arguments)
}

/// Where an agent runs its commands, and in which shell.
#[derive(Clone)]
pub(crate) struct Project {
    pub(crate) folder: PathBuf,
    shell: Option<OsString>,
}

impl Project {
    pub(crate) fn of(context: &Context) -> Self {
        Project { folder: context.folder.clone(), shell: context.variable("SHELL") }
    }

    /// A command as the agent starts it, which may be through a shell.
    pub(crate) fn command(&self, line: &str, runs_in: &str) -> ToolUse {
        command(&without_shell(line, self.shell.as_deref()), runs_in, &self.folder)
    }
}

/// A shell command. Where it runs is part of what is allowed, so any folder but the project shows.
pub(crate) fn command(line: &str, runs_in: &str, project: &Path) -> ToolUse {
    let folder = project.join(runs_in);
    let is_project = folder == project
        || folder.canonicalize().is_ok_and(|real| project.canonicalize().is_ok_and(|own| own == real));
    if is_project {
        return ToolUse::command(line);
    }
    ToolUse::command(format!("cd {} && {line}", shlex::try_quote(runs_in).unwrap_or_default()))
}

/// The script in `/bin/bash -lc '<script>'`. Any other program that is called bash stays in sight.
fn without_shell(line: &str, own_shell: Option<&OsStr>) -> String {
    let is_system_shell = |program: &str| {
        let (folder, name) = program.rsplit_once('/').unwrap_or(("/bin", program));
        let is_installed = ["/bin", "/usr/bin", "/usr/local/bin", "/opt/homebrew/bin"].contains(&folder);
        (is_installed && ["sh", "bash", "zsh", "dash"].contains(&name))
            || own_shell.is_some_and(|shell| shell == program)
    };
    match shlex::split(line).as_deref() {
        Some([shell, flag, script]) if is_system_shell(shell) && (flag == "-c" || flag == "-lc") => {
            script.clone()
        }
        _ => line.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_system_shell_is_unwrapped() {
        assert_eq!(without_shell(r#"/usr/bin/bash -lc "echo 'a b'""#, None), "echo 'a b'");
        assert_eq!(without_shell("/nix/bash -c make", Some("/nix/bash".as_ref())), "make");
        for line in ["./bash -lc 'make test'", "/bin/sh -c 'make test' && rm x", "/bin/sh -c 'open"] {
            assert_eq!(without_shell(line, None), line);
        }
    }

    #[test]
    fn a_command_in_another_folder_says_so() {
        let run_in = |folder| command("make", folder, Path::new("/project")).input;
        assert_eq!(["", ".", "/project"].map(run_in), ["make"; 3]);
        assert_eq!(run_in("/other place"), "cd '/other place' && make");
    }
}
