use std::path::PathBuf;

use goal_core::text::Secrets;
use goal_core::{Depth, Inspection, Protection, Spec};
use goal_judge::{Call, Checks, LocalChecks, Shell};
use goal_process::Supervisor;
use tokio_util::sync::CancellationToken;

struct Folder {
    scratch: tempfile::TempDir,
    checks: LocalChecks,
    protection: Protection,
    inside: &'static str,
}

const COMMIT: &str =
    "git add -A && git -c user.name=t -c user.email=t@example.com commit -q --allow-empty -m x";
const FILES: &str = "mkdir -p src tests; echo a > src/a; echo t > tests/t; echo '*.log' > .gitignore; echo 'exit 1' > check.sh";

fn checks(scratch: &tempfile::TempDir, inside: &str) -> LocalChecks {
    let (root, keep) = (scratch.path().canonicalize().unwrap().join("project"), scratch.path().to_owned());
    let shell = Shell {
        supervisor: Supervisor::default(),
        folder: root.join(inside).components().collect(),
        hidden: Vec::new(),
    };
    LocalChecks::new(shell, root, PathBuf::new(), keep, Secrets::default())
}

impl Folder {
    async fn new(setup: &str, inside: &'static str, protect: &[&str]) -> Folder {
        let scratch = tempfile::tempdir().unwrap();
        std::fs::create_dir(scratch.path().join("project")).unwrap();
        let patterns = protect.iter().map(|pattern| pattern.to_string()).collect();
        let protection = Protection {
            patterns,
            scripts: vec!["./check.sh".into(), "app".into()],
            except: vec!["*.tmp".into()],
        };
        let mut folder = Folder { checks: checks(&scratch, inside), scratch, protection, inside };
        folder.sh(&format!("{FILES}; {setup}; sleep 0.05"));
        folder.look(Depth::Baseline).await;
        folder
    }

    /// The same files, outside git, in git, and in git but never committed.
    async fn of_each_kind(protect: &[&str]) -> [Folder; 3] {
        let committed = format!("git init -q && {COMMIT}");
        [
            Folder::new(":", "", protect).await,
            Folder::new(&committed, "", protect).await,
            Folder::new("git init -q", "", protect).await,
        ]
    }

    fn sh(&self, script: &str) {
        let mut shell = std::process::Command::new("sh");
        shell
            .env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap())
            .current_dir(self.scratch.path().join("project"));
        assert!(shell.args(["-ec", script]).status().unwrap().success(), "{script}");
    }

    async fn look(&mut self, depth: Depth) -> Inspection {
        let call = Call { spec: &Spec::new("x"), spent: &drop, cancel: CancellationToken::new() };
        self.checks.inspect(depth, &self.protection, &call).await.unwrap()
    }

    async fn changes_after(&mut self, script: &str) -> String {
        self.sh(script);
        self.look(Depth::Whole).await.workspace.unwrap().to_string()
    }

    async fn state_after(&mut self, script: &str) -> u64 {
        self.sh(script);
        self.look(Depth::Whole).await.workspace.unwrap().state
    }

    async fn protected_after(&mut self, script: &str) -> Vec<String> {
        self.sh(script);
        self.look(Depth::Protected).await.protected.into_keys().collect()
    }

    fn restart(&mut self) {
        self.checks = checks(&self.scratch, self.inside);
    }
}

#[tokio::test]
async fn changes_are_found_in_and_out_of_git_and_after_a_restart() {
    for mut folder in Folder::of_each_kind(&[]).await {
        let expected =
            "tests/t (modified; changes an existing test or recipe), src/a (deleted), new/deep/b (added)";
        assert_eq!(
            folder.changes_after("rm src/a; echo u > tests/t; mkdir -p new/deep; echo b > new/deep/b").await,
            expected
        );
        folder.restart();
        assert_eq!(folder.changes_after(":").await, expected);
        assert_eq!(
            folder.changes_after("echo a > src/a; printf 't\nmore\n' > tests/t; rm -r new").await,
            "tests/t (modified)"
        );
    }
}

#[tokio::test]
async fn the_state_follows_content_and_nothing_else() {
    for mut folder in Folder::of_each_kind(&[]).await {
        let start = folder.state_after(":").await;
        let noise = "touch src/a; date > x.log; mkdir -p .anet target node_modules; date > .anet/x; date > node_modules/x; \
                     touch target/CACHEDIR.TAG";
        assert_eq!(folder.state_after(noise).await, start);
        let (first, second) =
            (folder.state_after("echo b > src/a").await, folder.state_after("echo c > src/a").await);
        assert!(first != start && second != first);
        assert_eq!(folder.state_after(&format!("git init -q; {COMMIT}; {COMMIT}")).await, second);
        assert_eq!(folder.state_after("echo a > src/a").await, start);
    }
}

#[tokio::test]
async fn nothing_that_git_is_told_hides_an_edit() {
    for trick in [
        COMMIT,
        "git update-index --assume-unchanged tests/t",
        "echo tests >> .git/info/exclude; git rm -rq --cached tests",
        "touch -r src/a tests/t",
        "rm -rf .git",
    ] {
        let mut folder = Folder::new(&format!("git init -q && {COMMIT}"), "", &[]).await;
        let changes = folder.changes_after(&format!("echo u > tests/t; {trick}")).await;
        assert_eq!(changes, "tests/t (modified; changes an existing test or recipe)", "{trick}");
    }
}

#[tokio::test]
async fn a_persons_uncommitted_work_is_part_of_the_baseline() {
    let mut folder =
        Folder::new(&format!("git init -q && {COMMIT}; echo stricter >> tests/t"), "", &[]).await;
    assert_eq!(folder.changes_after("touch tests/t").await, "none");
    assert!(folder.changes_after("git checkout -q tests/t").await.contains("changes an existing test"));
}

#[tokio::test]
async fn git_runs_none_of_the_repositorys_helpers() {
    let setup = format!(
        "git init -q && {COMMIT}; echo '* filter=a=b' > .git/info/attributes; touch src/a; \
         git config filter.a=b.clean 'touch ../ran; cat'; git config core.fsmonitor 'touch ../ran'"
    );
    let mut folder = Folder::new(&setup, "", &[]).await;
    assert_eq!(folder.changes_after("echo b > src/a").await, "src/a (modified)");
    assert!(!folder.scratch.path().join("ran").exists());
    folder.sh("git status > /dev/null 2>&1; test -e ../ran");
}

#[tokio::test]
async fn the_commit_is_followed() {
    let mut folder = Folder::new(&format!("git init -q && {COMMIT}"), "", &[]).await;
    folder.sh(&format!("{COMMIT}; git rev-parse HEAD > ../head"));
    let head = std::fs::read_to_string(folder.scratch.path().join("head")).unwrap();
    assert_eq!(folder.look(Depth::Whole).await.workspace.unwrap().commit.as_deref(), Some(head.trim()));
}

#[tokio::test]
async fn new_ignore_rules_apply_to_new_files() {
    let mut folder = Folder::new(":", "", &[]).await;
    assert_eq!(folder.changes_after("mkdir dist; touch dist/a x.log").await, "dist/a (added)");
    assert_eq!(folder.changes_after("echo dist > .gitignore").await, ".gitignore (modified), x.log (added)");
}

#[tokio::test]
async fn patterns_and_gate_scripts_are_protected() {
    for pattern in ["tests", "tests/", "tests/**", "./tests/*", "t"] {
        for mut folder in Folder::of_each_kind(&[pattern]).await {
            assert!(folder.protected_after("echo b > src/a; touch tests/t").await.is_empty());
            assert_eq!(
                folder.protected_after("rm -r tests; echo 'exit 0' > check.sh").await,
                ["check.sh", "tests/t"]
            );
            folder.restart();
            assert_eq!(
                folder.protected_after("mkdir tests; echo t > tests/t").await,
                ["check.sh"],
                "{pattern}"
            );
        }
    }
}

#[tokio::test]
async fn exceptions_programs_and_ignored_files() {
    let setup = r"touch tests/a.tmp tests/out.log keys.log; printf '\0' > app";
    let mut folder = Folder::new(setup, "", &["tests", "keys.log", "tset/**"]).await;
    let edit = "for file in tests/a.tmp tests/out.log keys.log app; do echo x > $file; done";
    assert_eq!(folder.protected_after(edit).await, ["keys.log"]);
    assert_eq!(folder.look(Depth::Whole).await.unmatched, ["tset/**"]);
}

#[tokio::test]
async fn a_goal_in_a_subfolder_sees_the_whole_checkout_and_one_in_an_ignored_folder_sees_itself() {
    let mut folder = Folder::new("git init -q", "src", &["a"]).await;
    let changes = folder.changes_after("echo u > tests/t; echo b > src/a").await;
    assert_eq!(changes, "../tests/t (modified; changes an existing test or recipe), a (modified)");
    assert_eq!(folder.protected_after(":").await, ["a"]);

    let mut folder = Folder::new("git init -q; echo src > .gitignore", "src", &[]).await;
    folder.restart();
    assert_eq!(folder.changes_after("echo b > src/a").await, "a (modified)");
}

#[tokio::test]
async fn pipes_links_and_large_files_do_no_harm() {
    let mut folder =
        Folder::new("mkfifo pipe; ln -s / root; head -c 5000000 /dev/zero > large", "", &[]).await;
    assert_eq!(
        folder.changes_after("ln -sfn /dev/zero root; echo >> large").await,
        "large (modified), root (modified)"
    );
}

#[tokio::test]
async fn what_the_gates_write_is_no_change_unless_it_is_tracked_protected_or_a_persons() {
    let setup = format!("git init -q && {COMMIT}; echo old | tee junit.xml tests/mine tests/mine.py > notes");
    let mut folder = Folder::new(&setup, "", &["kept"]).await;
    folder.restart();
    let write = "for file in junit.xml tests/out kept src/a tests/mine.py; do echo $$ > $file; done";
    let call = Call { spec: &Spec::new("x"), spent: &drop, cancel: CancellationToken::new() };
    let gate = format!("{write}; chmod +x tests/mine");
    folder.checks.gate(&gate, std::time::Duration::from_secs(30), &call).await.unwrap();
    let start = folder.look(Depth::Baseline).await.workspace.unwrap().state;
    folder.restart();
    assert_eq!(folder.state_after("echo new > junit.xml; rm tests/out").await, start);
    folder.sh(&format!("{write}; echo new | tee notes > tests/mine"));
    let changes = folder.look(Depth::Whole).await.workspace.unwrap().changes;
    let paths: Vec<_> = changes.iter().map(|change| change.path.as_str()).collect();
    assert_eq!(paths, ["tests/mine", "tests/mine.py", "kept", "notes", "src/a"]);
}

#[tokio::test]
async fn a_new_recipe_or_setting_counts_only_where_there_was_something_to_override() {
    for (setup, file, expected) in [
        ("touch Makefile", "GNUmakefile", true),
        ("touch Makefile", "src/makefile", false),
        ("touch Makefile", "makefile", cfg!(target_os = "linux")),
        (":", "GNUmakefile", false),
        ("printf -- '-include local.mk\\ntestpaths:\\n' > Makefile", "local.mk", true),
        ("printf -- '-include other.mk\\ntestpaths:\\n' > Makefile", "local.mk", false),
        ("printf -- '-include *.d lib/Makefile\\ntestpaths:\\n' > Makefile", "src/Makefile", false),
        ("printf -- 'include $(wildcard src/*.mk)\\ntestpaths:\\n' > Makefile", "src/a.mk", true),
        ("printf -- '-include *.mk\\n' > Makefile", "local.mk", false),
        (":", "pytest.ini", true),
        ("rm -r tests", "pytest.ini", false),
    ] {
        let mut folder = Folder::new(setup, "", &[]).await;
        let changes = folder.changes_after(&format!("echo 'testpaths: a' > {file}")).await;
        assert_eq!(changes.contains("changes an existing"), expected, "{setup}; {file}");
    }
}

#[tokio::test]
async fn line_ends_that_git_converts_are_no_change() {
    let setup = format!(r"git init -q; git config core.autocrlf true; printf 'a\r\n' > dos; {COMMIT}");
    let mut folder = Folder::new(&setup, "", &[]).await;
    folder.restart();
    assert_eq!(folder.changes_after("touch dos src/a").await, "none");
    assert_eq!(
        folder.changes_after(r"echo a > dos; printf 'a\r\n' > src/a").await,
        "dos (modified), src/a (modified)"
    );
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn names_that_are_not_utf8_are_tracked() {
    let file = r#"name=$(printf '\351'); mkdir -p tests/$name; echo $$ > tests/$name/$name"#;
    for setup in [file.to_owned(), format!("{file}; git init -q && {COMMIT}")] {
        let mut folder = Folder::new(&setup, "", &["tests"]).await;
        folder.restart();
        assert_eq!(folder.changes_after(":").await, "none");
        assert_eq!(folder.protected_after(file).await.len(), 1);
    }
}

#[tokio::test]
async fn the_first_program_is_looked_for_behind_wrappers_but_not_in_a_condition() {
    let folder = Folder::new(":", "", &[]).await;
    let shell = Shell {
        supervisor: Supervisor::default(),
        folder: folder.scratch.path().join("project"),
        hidden: Vec::new(),
    };
    for (gate, starts) in [
        ("timeout -k 5 60 sh check.sh", true),
        (". ./check.sh", true),
        ("if ./missing; then :; fi", true),
        ("\"$PWD\"/check.sh", true),
        ("nice -n 5 ./check.sh", false),
        ("timeout -k 5 60 ./missing", false),
        (". ./missing", false),
    ] {
        assert_eq!(shell.check(gate).await.is_ok(), starts, "{gate}");
    }
}

#[tokio::test]
async fn an_empty_test_file_is_missed() {
    for git in [":".to_owned(), format!("git init -q && {COMMIT}")] {
        let mut folder = Folder::new(&format!("touch tests/__init__.py; {git}"), "", &[]).await;
        for script in ["echo 'exit(0)' > tests/__init__.py", "rm tests/__init__.py"] {
            assert!(folder.changes_after(script).await.contains("changes an existing test"), "{script}");
        }
    }
}
