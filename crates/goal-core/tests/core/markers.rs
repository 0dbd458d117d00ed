use std::time::Duration;

use goal_core::*;
use proptest::prelude::*;
use proptest::sample::select;

use crate::sim::*;

fn completes(reply: &str) -> bool {
    Marker::find(reply, false) == Some(Marker::Complete)
}

#[test]
fn markers_that_count() {
    for reply in [
        "GOAL_COMPLETE",
        "Sorted.\n\n  GOAL COMPLETE  \nOne more remark.",
        "都做好了\n\u{3000}目标已完成\n",
        "**GOAL_COMPLETE**",
        "- mended the parser\nGOAL_COMPLETE",
        "> a quote\nGOAL_COMPLETE",
        "\u{feff}\x1b[1;32mGOAL_COMPLETE\x1b[0m\r\n",
        "50%\rGOAL_COMPLETE\r",
        "```\ncode\n```\nGOAL_COMPLETE",
        "- ```\n  code\n  ```\n\nGOAL_COMPLETE",
        "Tests pass. <goal-complete />",
        "测试通过。<goal-complete/>\n\n",
        "Summary:\n<goal-complete />",
    ] {
        assert!(completes(reply), "{reply:?}");
    }
}

#[test]
fn markers_that_do_not() {
    for reply in [
        "I will print GOAL_COMPLETE when I am done.",
        "goal_complete",
        "goal-complete",
        "GOAL_COMPLETE.",
        "LOOP_COMPLETE",
        "Setup is done and 3 tasks are completed.",
        "```\nGOAL_COMPLETE\n```",
        "~~~text\nGOAL_COMPLETE",
        "````\n```\nGOAL_COMPLETE\n```\n````",
        "1. Print this:\n   ```\nGOAL_COMPLETE\n   ```",
        "<details>\n```\nGOAL_COMPLETE\n```\n</details>",
        "Like so:\n    GOAL_COMPLETE",
        "\tGOAL_COMPLETE",
        "`GOAL_COMPLETE`",
        "an `inline span\nGOAL_COMPLETE\nover lines`",
        "> GOAL_COMPLETE",
        "> Done. <goal-complete />",
        "```\nDone. <goal-complete />",
        "When I am done I will write <goal-complete />",
        "End with a tag, e.g. <goal-complete />",
        "The tags are:\n1. <goal-complete />",
        "<goal-complete />\nBut first, the tests.",
        "Done. `<goal-complete />`",
    ] {
        assert_eq!(Marker::find(reply, false), None, "{reply:?}");
    }
    assert_eq!(Marker::find("LOOP_COMPLETE", true), Some(Marker::Complete));
}

#[test]
fn blocked_outranks_a_wait_which_outranks_complete() {
    let blocked = Some(Marker::Blocked("no `key`\nat all".into()));
    for reply in
        ["{}\n<goal-complete />", "{}\nGOAL_COMPLETE", "<goal-complete /> {}", "{}\n<goal-wait for='1m'/>"]
    {
        let reply = reply.replace("{}", "<goal-blocked>no `key`\nat all</goal-blocked>");
        assert_eq!(Marker::find(&reply, false), blocked, "{reply}");
    }
    let wait = Some(Marker::Wait(Ok(Wait::For(Duration::from_secs(300)))));
    assert_eq!(Marker::find("GOAL_COMPLETE\n<goal-wait for=“5M” />", false), wait);
}

#[test]
fn cutting_a_huge_reply_neither_makes_nor_loses_a_marker() {
    let long = |start: &str, filler: &str| {
        let mut buffer = ReplyBuffer::default();
        buffer.push(start);
        (0..50).for_each(|_| buffer.push(&filler.repeat(65_536 / filler.len())));
        buffer.push("\nGOAL_COMPLETE\n");
        let reply = buffer.finish();
        assert!(reply.len() < 2_200_000);
        completes(&reply)
    };
    assert!(long("```\n```\n", "a line of the build log\n") && long("", "x"));
    assert!(!long("```\n", "a line of the build log\n") && !long("```\n", "x"));
}

fn markdown() -> impl Strategy<Value = String> {
    let pieces = vec![
        "GOAL_COMPLETE",
        "<goal-complete />",
        "<goal-blocked>",
        "</goal-blocked>",
        "<goal-wait for=\"1m\" />",
        "目标已完成",
        "```",
        "````",
        "`",
        "~~~",
        "\n",
        "\n",
        "\n\n",
        "\r",
        "> ",
        "- ",
        "    ",
        "Done. ",
        "\x1b]",
        "\x1b[0m",
        "\x07",
        "<!--",
        "{goal}",
        "verify: ",
    ];
    prop::collection::vec(select(pieces), 0..16).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(crate::seeded(500))]

    #[test]
    fn nothing_in_a_fence_or_a_quote_counts(text in markdown()) {
        prop_assert_eq!(Marker::find(&text::fenced(&text), true), None);
        let quoted: String = text::plain(&text).lines().map(|line| format!("> {line}\n")).collect();
        prop_assert_eq!(Marker::find(&quoted, true), None);
    }

    #[test]
    fn line_ends_and_colours_change_nothing(text in markdown()) {
        let text = text::plain(&text);
        let dressed = text.replace('\n', "\x1b[0m\r\n\x1b[32m");
        prop_assert_eq!(Marker::find(&dressed, false), Marker::find(&text, false));
    }

    #[test]
    fn an_agent_that_echoes_its_prompt_signals_nothing(objective in markdown(), other in markdown()) {
        let mut spec = Spec { subgoals: vec![format!("y{other}")], ..Spec::new(format!("x\n{objective}")) };
        spec.checks.gates.push(format!("make {other}"));
        spec.checks.protect.push(format!("z{other}"));
        let mut sim = Sim::new(spec, busy).gate(move |_| (1, other.clone()));
        sim.run_until(|sim| sim.prompts.len() == 2);
        prop_assert_eq!(Marker::find(sim.prompt(2), true), None);
        prop_assert!(completes(&format!("{}\nGOAL_COMPLETE", sim.prompt(2))), "a real marker after an echo counts");
    }
}
