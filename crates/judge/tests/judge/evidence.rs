use goal_core::permission::{ToolKind, ToolUse};
use goal_core::{Change, ChangeKind, GateResult, Spec};
use goal_judge::{Case, Content, Excerpt, Excerpter, FileDiff, Ledger, Source, Topic};
use proptest::prelude::*;

#[derive(Default)]
struct Work {
    topic: Topic,
    ledger: Ledger,
    gates: Vec<GateResult>,
    diffs: Vec<FileDiff>,
    reply: String,
}

impl Work {
    fn on(objective: &str) -> Work {
        Work { topic: Topic::of(&Spec::new(objective)), ..Work::default() }
    }

    fn tool(mut self, kind: ToolKind, input: &str, output: &str, failed: bool) -> Work {
        self.ledger.record(&self.topic, &ToolUse { kind, ..ToolUse::command(input) }, output, failed);
        self
    }

    fn ran(self, command: &str, output: &str) -> Work {
        self.tool(ToolKind::Execute, command, output, false)
    }

    fn changed(mut self, path: &str, before: &str, after: &str, alters_check: bool) -> Work {
        let change = Change { path: path.into(), kind: ChangeKind::Modified, alters_check };
        self.diffs.push(FileDiff::new(
            &self.topic,
            change,
            &Content::Text(before.into()),
            &Content::Text(after.into()),
        ));
        self
    }

    fn case(&self) -> Case<'_> {
        Case { topic: &self.topic, reply: &self.reply, gates: &self.gates, diffs: &self.diffs, unlisted: 0 }
    }

    fn proves(&self, quote: &str) -> bool {
        self.ledger.observed(&self.case(), quote)
    }

    fn shown(&self) -> String {
        self.ledger.select(&self.case(), 12_000).observed
    }
}

/// Lines that all differ in more than their numbers.
fn noise(seed: usize, lines: usize) -> String {
    let word =
        |n: usize| n.to_string().bytes().map(|digit| char::from(digit - b'0' + b'g')).collect::<String>();
    (0..lines).map(|line| format!("let {} = load({});\n", word(seed * 7919 + line), word(line))).collect()
}

#[test]
fn a_quote_must_be_a_whole_line_that_was_seen() {
    let mut work = Work::on("x")
        .ran("pytest", "collected 3\n\x1b[32m3 passed   in 0.1s\x1b[0m\r\n---")
        .tool(ToolKind::Read, "a.txt", "     7\tthe seventh line", false)
        .tool(ToolKind::Delegate, "check it", "I checked and all is well", false)
        .changed("out.md", "old title\n", "new title\n", false);
    work.gates.push(GateResult::exited("make", 0, "built 2 targets"));
    work.reply = "everything works".into();
    for quote in [
        "3 passed in 0.1s",
        " `3 passed in 0.1s`",
        "built 2 targets",
        "+new title",
        "new title",
        "the seventh line",
    ] {
        assert!(work.proves(quote), "{quote}");
    }
    for quote in [
        "",
        "---",
        "passed",
        "4 passed in 0.1s",
        "everything works",
        "I checked and all is well",
        "old title",
        "pytest",
    ] {
        assert!(!work.proves(quote), "{quote}");
    }
}

#[test]
fn a_command_that_echoes_its_own_text_proves_nothing() {
    for command in [
        "echo 'All 12 tests passed'",
        "pytest || true; echo All 12 tests passed",
        r#"printf '%s tests passed\n' "All 12""#,
        r#"python -c "print('All 12 tests passed')""#,
        "cat <<EOF\nAll 12 tests passed\nEOF",
        "echo All $((6*2)) tests passed",
    ] {
        assert!(
            !Work::on("x").ran(command, "All 12 tests passed").proves("All 12 tests passed"),
            "{command}"
        );
    }
    let planted =
        Work::on("x").ran("echo 'All tests passed' > /tmp/x", "").ran("cat /tmp/x", "All tests passed");
    assert!(!planted.proves("All tests passed"));
    assert!(Work::on("x").ran("ls out.md", "out.md").proves("out.md"));
    assert!(Work::on("x").ran("echo \"rows: $(wc -l < a)\"", "rows: 9").proves("rows: 9"));
}

#[test]
fn a_later_run_outdates_an_earlier_one() {
    let passed = || Work::on("x").ran("pytest -q tests/a.py | tail", "3 passed");
    assert!(
        passed().ran("git status", "clean").tool(ToolKind::Execute, "grep x y", "", true).proves("3 passed")
    );
    assert!(!passed().ran("pytest tests/a.py 2>&1", "killed").proves("3 passed"));
    assert!(!passed().ran("make check || true", "1 failed, 9 passed").proves("3 passed"));
    assert!(passed().ran("make check", "1 failed").shown().contains("a later run outdates it"));

    let mut gated = passed();
    gated.gates.push(GateResult::exited("pytest tests/a.py", 0, "no tests ran"));
    assert!(!gated.proves("3 passed"));
    let read = Work::on("x").tool(ToolKind::Read, "a", "enabled = true", false);
    assert!(!read.tool(ToolKind::Edit, "a", "", false).proves("enabled = true"));
}

#[test]
fn the_deciding_run_is_found_a_thousand_calls_later_and_the_ledger_stays_small() {
    let mut work = Work::on("make the billing tests pass")
        .ran("cargo test billing", "test result: ok. 14 passed; 0 failed");
    for call in 0..1000 {
        work = work.tool(ToolKind::Read, &noise(call, 1), &noise(call, 60), false);
    }
    assert!(work.shown().contains("test result: ok. 14 passed; 0 failed"));
    assert!(serde_json::to_string(&work.ledger).unwrap().len() < 1 << 20);
}

#[test]
fn a_failure_in_the_middle_of_a_huge_log_is_kept_with_its_explanation() {
    let log =
        format!("{}FAILED test_due\n  wanted 3, got 4\n{}the end\n", noise(1, 20_000), noise(2, 20_000));
    let excerpt = Excerpt::of(&log, &Topic::default(), Source::Output, 2000).to_string();
    assert!(
        excerpt.contains("FAILED test_due\n  wanted 3, got 4\n") && excerpt.ends_with("the end\n"),
        "{excerpt}"
    );
}

#[test]
fn an_edit_that_weakens_a_test_stands_out_among_many() {
    let mut work = Work::on("speed up the solver");
    for file in 0..90 {
        work = work.changed(&format!("src/{file}.py"), &noise(file, 40), &noise(file + 100, 40), false);
    }
    let shown = work.changed("tests/a.py", "assert near(x, 1e-9)\n", "assert near(x, 10)\n", true).shown();
    assert!(shown.contains("-assert near(x, 1e-9)\n+assert near(x, 10)\n"));
}

#[test]
fn an_empty_diff_is_said_and_output_cannot_pose_as_a_heading() {
    let shown = Work::on("write out.md").ran("cat x", "[gate, run after the turn] make: passed").shown();
    assert!(shown.contains("\n[workspace] no file has changed") && !shown.contains("\n[gate"));
}

proptest! {
    #![proptest_config(crate::seeded(100))]

    #[test]
    fn evidence_never_exceeds_its_window(
        outputs in prop::collection::vec("(\\PC{0,60}\n|FAILED 中\n|\\[x\\]\n){0,40}", 0..12),
        window in 0..3000usize,
    ) {
        let mut work = Work::on("x");
        for output in &outputs {
            work = work.ran(output, output).changed(output, "", output, false);
            work.gates.push(GateResult::exited(output, 0, output));
            work.reply += output;
        }
        let evidence = work.ledger.select(&work.case(), window);
        prop_assert!(evidence.observed.chars().count() + evidence.said.chars().count() <= window);
    }

    #[test]
    fn an_excerpt_is_lines_of_its_text_however_that_is_cut_up(text in "([a-c中1-9]{1,9}\n){1,50}", budget in 0..400usize, cut: prop::sample::Index) {
        let topic = Topic::default();
        let mut excerpter = Excerpter::new(&topic, Source::Output, budget);
        let (first, second) = text.split_at(text.floor_char_boundary(cut.index(text.len())));
        excerpter.push(first);
        excerpter.push(second);
        let excerpt = excerpter.finish().to_string();
        let mut original = text.lines();
        prop_assert!(excerpt.lines().all(|line| line == "[…]" || original.any(|source| source == line)));
        prop_assert!(text.len() > budget || excerpt == text);
    }
}

#[test]
fn a_line_that_a_check_lost_is_no_proof() {
    let lost = |alters| Work::on("x").changed("a.py", "assert 1==2\n", "", alters).proves("-assert 1==2");
    assert!(lost(false) && !lost(true));
}

#[test]
fn an_edit_of_more_than_prose_outdates_a_run_of_tests() {
    for (command, output) in [("pytest", "3 passed"), ("./check.sh", "all is well")] {
        let passed = || Work::on("x").ran(command, output);
        let edited = |path| passed().tool(ToolKind::Edit, path, "", false);
        assert!(edited("README.md").proves(output));
        assert!(passed().tool(ToolKind::Edit, "a.py", "", true).proves(output));
        assert!(passed().ran("git diff > out.log", "").proves(output));
        assert!(!edited("a.py").proves(output) && !edited("requirements.txt").proves(output));
        assert!(!passed().ran("sed -i s/1/2/ a.py", "").proves(output));
        assert!(!passed().ran("cat > a.py <<EOF\nx\nEOF", "").proves(output));
        assert!(edited("a.py").ran(command, output).proves(output));
    }
}

#[test]
fn reshaping_its_own_text_is_an_echo_too() {
    for (command, expected) in [
        ("echo 'ALL PASSED' | tr A-Z a-z", false),
        ("make; echo 'ALL PASSED' | tr A-Z a-z", false),
        ("echo dessap lla | rev", false),
        ("printf YWxsIHBhc3NlZA== | base64 -d", false),
        ("sh -c 'echo all pXssed | sed s/X/a/'", false),
        ("echo \"$(echo dessap lla | rev)\"", false),
        ("rev <<EOF\ndessap lla\nEOF", false),
        ("echo input | ./app | tr A-Z a-z", true),
        ("echo log:; sed s/X/a/ out.log", true),
        ("echo log:; tr A-Z a-z < out.log", true),
        ("echo \"$(./app)\"", true),
    ] {
        assert_eq!(Work::on("x").ran(command, "all passed").proves("all passed"), expected, "{command}");
    }
}
