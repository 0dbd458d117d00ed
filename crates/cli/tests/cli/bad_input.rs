use crate::sandbox::*;

#[test]
fn a_servers_url_is_not_passed_over_nor_its_password_shown() {
    let mut sandbox = Sandbox::new();
    sandbox.environment.push(("ANET_STORE_URL", "postgres://me:hush@hush@host/db".into()));
    let ran = sandbox.anet(&["goal", "list"]);
    ran.assert_error(
        1,
        if cfg!(feature = "postgres") { "%40" } else { "--features postgres" },
        "ANET_STORE_URL",
    );
    assert!(!ran.stderr.contains("hush"));
}

#[test]
fn each_is_refused_with_its_cause_and_a_next_step_before_anything_is_spent() {
    let sandbox = Sandbox::new();
    sandbox.write("../huge", "x".repeat(70_000));
    sandbox.write("../latin1", b"caf\xe9");
    let closed =
        format!("http://{}", std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap());
    for (arguments, code, cause, next_step) in [
        (&[" "][..], 2, "objective is empty", "anet run"),
        (&[], 2, "objective is empty", "anet run"),
        (&["--file", "../huge"], 2, "64 KiB", "in a file of the project"),
        (&["--file", "/dev/zero"], 2, "64 KiB", "in a file of the project"),
        (&["--file", "../latin1"], 2, "not UTF-8", "save it as UTF-8"),
        (&["--file", "nowhere"], 2, "cannot read nowhere", "--file"),
        (&["x", "--gaet", "true"], 2, "--gaet", "--gate"),
        (&["x", "--max", "0"], 2, "--max", "1 to 100"),
        (&["x", "--max", "101"], 2, "--max", "goals.max_turns"),
        (&["x", "--max-time", "5"], 2, "not a duration", "5m"),
        (&["x", "--max-cost", "5"], 2, "cannot report cost", "anet doctor"),
        (&["x", "--permission-mode", "default"], 2, "--permission-mode", "leave that flag"),
        (&["x", "--gate", ""], 2, "a gate is empty", "shell variable"),
        (&["x", "--gate", "cd tests && carg test"], 2, "`carg` is not on PATH", "spelling"),
        (&["x", "--gate", "sh check.sh"], 2, "check.sh does not exist", "test -e"),
        (&["x", "--gate", "tests/answer.sh"], 2, "not executable", "chmod +x"),
        (&["x", "--gate", "echo 'a"], 2, "shell cannot read it", "quoting"),
        (&["x", "--protect", "tests/[a"], 2, "tests/[a", ".gitignore"),
        (&["x", "--draft"], 2, "needs a judge", "--judge"),
        (&["x", "--judge", "gpt"], 2, "not a judge", "openai"),
        (&["x", "--judge", "agent"], 2, "cannot answer without tools", "leave that flag"),
        (&["x", "--judge", "claude"], 5, "not on PATH", "npm install"),
        (&["x", "--judge", "openai"], 5, "OPENAI_API_KEY", "export"),
        (&["x", "--judge-url", "localhost:11434"], 2, "http://", "11434/v1"),
        (&["x", "--judge-url", &closed], 5, "cannot reach the judge", "start the server"),
        (&["x", "--node", "../up"], 2, "not a node name", "choose a name"),
    ] {
        sandbox
            .anet(&[&["run", "--agent-cmd", "touch ran"], arguments].concat())
            .assert_error(code, cause, next_step);
    }
    sandbox.anet(&["run", "x", "--agent-cmd", " "]).assert_error(2, "command is empty", "shell variable");
    sandbox.anet(&["run", "x"]).assert_error(5, "no agent is installed", "npm install");
    sandbox.anet(&["run", "x", "--agent", "Codex"]).assert_error(5, "`codex` is not on PATH", "npm install");
    sandbox.anet(&["run", "x", "--agent", "cursor"]).assert_error(2, "not a known agent", "--agent-acp");
    sandbox.anet(&["run", "x", "--agent-cmd", "my-agent --go"]).assert_error(
        5,
        "`my-agent` is not on PATH",
        "install",
    );
    assert!(sandbox.goals().is_empty() && !sandbox.project.join("ran").exists());
}

#[test]
fn a_folder_that_cannot_be_written_is_named() {
    let mut sandbox = Sandbox::without_git();
    sandbox.run(BUSY, &["--worktree"]).assert_error(2, "needs a git repository", "git init");
    sandbox.sh("rm -r .anet; touch .anet");
    sandbox.run(BUSY, &[]).assert_error(1, "project/.anet", "permissions");
    sandbox.environment.push(("ANET_HOME", "answer/home".into()));
    sandbox.run(BUSY, &[]).assert_error(1, "answer/home", "ANET_HOME");
}

#[test]
fn a_refused_resume_leaves_the_goal_as_it_was() {
    let sandbox = Sandbox::new();
    sandbox.run(BUSY, &["--max", "1"]);
    let before = sandbox.goals();
    sandbox.resume(&["--gate", "nothing-like-it"]).assert_error(2, "not on PATH", "spelling");
    sandbox.write("../home/.anet/config.json", "{");
    sandbox.resume(&[]).assert_error(1, "config.json: EOF", "correct it");
    assert_eq!(sandbox.goals(), before);
}

#[test]
fn a_text_without_its_node_is_told_so() {
    let sandbox = Sandbox::new();
    for command in [&["goal", "add", "--every", "1h"][..], &["node", "loop"], &["node", "send"]] {
        let said = sandbox.anet(&[command, &["check the build"]].concat()).stderr;
        assert!(said.contains("name the node before the text"), "{said}");
    }
}
