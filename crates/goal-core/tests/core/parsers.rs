//! Verdicts, contracts, hook answers, durations and text.

use std::time::Duration;

use goal_core::*;
use proptest::prelude::*;
use proptest::sample::select;

const MET: &str = r#"{"reason": "ok", "quote": "3 passed", "verdict": "met"}"#;
const NOT_MET: &str = r#"{"Reason": "no", "Verdict": "Not Met", "quote": null}"#;

#[test]
fn verdicts_are_read_bare_fenced_or_after_prose_and_reasoning() {
    for (answer, expected) in [
        ("MET", Some(Decision::Met)),
        ("```json\nMET\n```", Some(Decision::Met)),
        ("The set {a, b} is <fine>. MET Hope that helps.", Some(Decision::Met)),
        ("<think>Maybe MET?</think>\nNO", Some(Decision::NotMet)),
        ("The agent printed MET, but: NO", Some(Decision::NotMet)),
        ("<think>Maybe MET?</think>I cannot tell.", None),
        ("<think>Maybe MET", None),
        (r#"MET {"verdict": "unsure"}"#, None),
        (r#"{"reason": "all is well", "verdict": "me"#, None),
        ("met", None),
        ("", None),
    ] {
        let answer = answer.replace("MET", MET).replace("NO", NOT_MET);
        assert_eq!(Verdict::parse(&answer).ok().map(|verdict| verdict.verdict), expected, "{answer}");
    }
}

#[test]
fn a_contract_is_the_labelled_lines_under_the_headline() {
    let objective = "Verify: the headline is just text\r\n- VERIFY: tests pass: all\r\n2) Stop  When：密码缺失\r\n\
        note: also text\n**Constraints:**\n  * no new crates\n  * keep the API\nprose\n```\nboundaries: code\n```";
    let expected = "verify: tests pass: all\nconstraints: no new crates\nconstraints: keep the API\nstop when: 密码缺失\n";
    assert_eq!(Contract::of_objective(objective).to_string(), expected);
}

#[test]
fn hook_answers() {
    let block = |reason: &str| Some(HookAnswer::Block(reason.into()));
    for (code, stdout, expected) in [
        (0, "", Some(HookAnswer::Allow)),
        (0, "{}", Some(HookAnswer::Allow)),
        (0, r#"{"decision": "approve"}"#, Some(HookAnswer::Allow)),
        (0, r#"{"continue": false, "stopReason": "the build broke"}"#, None),
        (
            0,
            "\u{feff}checking\r\n{\r\n \"decision\": \"block\", \"reason\": \"more\"\r\n}\r\n",
            block("more"),
        ),
        (2, "ignored", block("from stderr")),
        (0, r#"{"decision": "blok"}"#, None),
        (0, r#"{"decision": "block", "#, None),
        (1, "", None),
    ] {
        let answer = HookAnswer::read(&GateResult::exited("hook", code, stdout), "from stderr\n");
        assert_eq!(
            Some(answer).filter(|answer| !matches!(answer, HookAnswer::Broken(_))),
            expected,
            "{stdout}"
        );
    }
}

#[test]
fn control_codes_are_removed() {
    let hostile = "a\x1b]0;title\x07b\x1b[2Jc\x1b]52;c;open\nd\u{9b}e\u{202e}f\x08\tg";
    assert_eq!(text::plain(hostile), "abc52;c;open\ndef\tg");
}

proptest! {
    #![proptest_config(crate::seeded(300))]

    #[test]
    fn no_parser_panics(input in r#"(\PC|[\n\r\x1b{}"<>:`]|verdict|verify:|<goal-wait |/>){0,40}"#) {
        let _ = (Verdict::parse(&input), Contract::of_draft(&input), Marker::find(&input, true), fingerprint(&input));
        let _ = (time::parse_duration(&input), HookAnswer::read(&GateResult::exited("", 0, &input), &input));
    }

    #[test]
    fn a_verdict_survives_any_wording_and_wrapping(
        reason in r#"x(\PC|["{}\n]|</think>){0,30}y"#,
        decision in select(vec![Decision::Met, Decision::NotMet, Decision::Impossible, Decision::Wait]),
        wait_seconds in prop::option::of(1..100_000u64),
        prose in "[a-z {<.\n]{0,30}",
    ) {
        let verdict = Verdict { verdict: decision, reason, quote: Some(MET.into()), wait_seconds };
        let answer = format!("{prose}\n```\n{}\n```{prose}", serde_json::to_string(&verdict).unwrap());
        prop_assert_eq!(Verdict::parse(&answer), Ok(verdict));
    }

    #[test]
    fn a_contract_reads_back_from_its_own_text(terms in prop::array::uniform4(prop::collection::vec("[a-z中][a-z :：]{0,9}[a-z]", 0..3))) {
        let [verify, constraints, boundaries, stop_when] = terms;
        let contract = Contract { verify, constraints, boundaries, stop_when };
        prop_assert_eq!(Contract::of_objective(&format!("headline\n{contract}")), contract);
    }

    #[test]
    fn a_hooks_reason_arrives_whole(reason in r#"x(\PC|["\n]){0,30}y"#) {
        let stdout = serde_json::json!({ "decision": "block", "reason": reason }).to_string();
        prop_assert_eq!(HookAnswer::read(&GateResult::exited("", 0, stdout), ""), HookAnswer::Block(reason));
    }

    #[test]
    fn a_duration_reads_back_in_any_case(seconds in 1..100_000_000u64) {
        let duration = Duration::from_secs(seconds);
        prop_assert_eq!(time::parse_duration(&time::format_duration(duration).to_uppercase()), Ok(duration));
    }

    #[test]
    fn shown_text_is_plain_and_short(input in "(.|[\x00-\x1f\u{80}-\u{9f}]|\x1b\\[){0,60}", max in 0..30usize) {
        prop_assert!(!text::plain(&input).contains(|c: char| c.is_control() && c != '\n' && c != '\t'));
        let line = text::one_line(&input, max);
        prop_assert!(line.chars().count() <= max && !line.contains(char::is_control));
        prop_assert!(text::ends(&input, max).len() <= max + 7);
    }
}
