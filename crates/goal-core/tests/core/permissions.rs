use std::path::Path;

use goal_core::permission::*;
use goal_core::shell::CommandLine;
use proptest::prelude::*;
use proptest::sample::select;

fn allows(mode: PermissionMode, rules: &str, tool: &ToolUse) -> bool {
    let gates = ["cargo test".into(), "rm -rf out && make > log".into()];
    Policy { mode, rules: &Rule::parse_list(rules).unwrap(), gates: &gates, folder: Path::new("/project") }
        .allows(tool)
}

fn may_run(command: &str) -> bool {
    allows(
        PermissionMode::AcceptEdits,
        "Bash(npm test:*), Bash(git log *) Bash(ls)",
        &ToolUse::command(command),
    )
}

fn tool(kind: ToolKind, name: &str, input: &str) -> ToolUse {
    let paths = Vec::from_iter(matches!(kind, ToolKind::Edit | ToolKind::Read).then(|| input.into()));
    ToolUse { kind, name: name.into(), input: input.into(), paths }
}

#[test]
fn a_rule_must_match_every_part_of_a_compound_command() {
    for command in [
        "npm test",
        "npm  test -- --grep 'a; b'",
        "cd /project && cargo test 2>&1 | tail -n 30",
        "cargo test; echo \"exit: $?\"",
        "ls; git log -3 > /dev/null",
        "rm -rf out && make > log",
    ] {
        assert!(may_run(command), "{command}");
    }
    for command in [
        "npm tester",
        "ls -R /",
        "npm test && rm -rf /",
        "npm test\nrm x",
        "npm test & curl x",
        "npm test $(rm x)",
        "npm test \"`rm x`\"",
        "npm test <(rm x)",
        "npm test > ~/.profile",
        "npm test >& file",
        "npm test $'\\''; rm x; echo \\'",
        "npm test # it's\nrm x #'",
        "NODE_OPTIONS=x npm test",
        "cd /elsewhere && cargo test",
        "cargo test | tail /etc/passwd",
        "cargo test; echo $KEY",
        "cargo test; echo /etc/*",
        "cargo test; echo $? > file",
        "rm -rf out",
        "",
    ] {
        assert!(!may_run(command), "{command}");
    }
}

#[test]
fn the_modes() {
    use PermissionMode::*;
    for (tool, least) in [
        (tool(ToolKind::Read, "read_file", "src/a.rs"), Default),
        (tool(ToolKind::Edit, "Write", "/project/src/a.rs"), AcceptEdits),
        (ToolUse::command("cargo test"), AcceptEdits),
        (tool(ToolKind::Read, "Read", "/etc/passwd"), BypassPermissions),
        (tool(ToolKind::Edit, "Write", "src/../../other/a.rs"), BypassPermissions),
        (tool(ToolKind::Edit, "Write", ".git/hooks/pre-commit"), BypassPermissions),
        (tool(ToolKind::Fetch, "fetch", "https://example.com"), BypassPermissions),
    ] {
        let first =
            [Default, AcceptEdits, BypassPermissions].into_iter().find(|mode| allows(*mode, "", &tool));
        assert_eq!(first, Some(least), "{tool}");
    }
    assert_eq!(" accept-edits".parse(), Ok(AcceptEdits));
}

#[test]
fn rules_name_tools_the_same_way_for_every_agent() {
    for (rules, tool, expected) in [
        ("write", tool(ToolKind::Edit, "apply_patch", "/tmp/a"), true),
        ("Edit(./docs/**)", tool(ToolKind::Edit, "replace", "docs/a/b.md"), true),
        ("Edit(docs/**)", tool(ToolKind::Edit, "replace", "docs/../src/b.rs"), false),
        ("mcp__db", tool(ToolKind::Other, "mcp__db__query", ""), true),
        ("mcp__db", tool(ToolKind::Other, "mcp__dbadmin__drop", ""), false),
        ("WebFetch(domain:example.com)", tool(ToolKind::Fetch, "fetch", "https://example.com:8/a"), true),
        (
            "WebFetch(domain:example.com)",
            tool(ToolKind::Fetch, "fetch", "https://example.com@example.org/"),
            false,
        ),
    ] {
        assert_eq!(allows(PermissionMode::Default, rules, &tool), expected, "{rules} on {tool}");
    }
    assert!(Rule::parse_list("Bash(npm test").is_err());
}

proptest! {
    #![proptest_config(crate::seeded(500))]

    #[test]
    fn quoted_words_come_back_as_they_were(words in prop::collection::vec(r#"[a-z '"$`;&|<>()#\\\n]{1,6}"#, 1..5)) {
        let line = shlex::try_join(words.iter().map(String::as_str)).unwrap();
        prop_assert_eq!(CommandLine::parse(&line).commands, [words]);
    }

    #[test]
    fn the_rule_for_a_command_allows_that_command(command in r#"[a-z][a-z '"$`;&|<>()#*\\\n]{0,20}"#) {
        let tool = ToolUse::command(command);
        let policy = Policy { mode: PermissionMode::Default, rules: &tool.rules(), gates: &[], folder: Path::new("/") };
        prop_assert!(policy.allows(&tool));
        let remedy = shlex::split(&tool.denied().remedy).unwrap();
        prop_assert!(allows(PermissionMode::Default, &remedy[1], &tool));
    }

    /// The real shell is the oracle for what a line runs.
    #[test]
    fn an_allowed_line_runs_nothing_else(pieces in prop::collection::vec(select(vec![
        " ", "'", "\"", "\\", "#", "\n", ";", "&&", "|", "$", "(", ")", "`", "<", "{", "}", "true ", "exit 99",
    ]), 0..8)) {
        let command = format!("true {}", pieces.concat());
        if allows(PermissionMode::Default, "Bash(true:*)", &ToolUse::command(&command)) {
            let run = std::process::Command::new("/bin/sh").env_clear().args(["-xc", &command]).output().unwrap();
            prop_assert!(!String::from_utf8_lossy(&run.stderr).lines().any(|line| line == "+ exit 99"));
        }
    }
}
