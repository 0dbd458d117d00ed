//! One suite for every driver, against streams recorded from the real programs on a scripted model.
#![allow(clippy::unwrap_used)]

mod cases;
mod quirks;
mod stage;

macro_rules! conformance {
    ($($agent:ident),*) => {
        $(conformance!(@cases $agent:
            three_turns_share_one_process
            tools_are_described_alike
            limit_wording_in_a_tool_result_is_no_failure
            usage_is_reported_before_the_turn_ends
            a_refused_tool_has_no_result
            a_resume_counts_and_repeats_nothing_old
            a_process_that_died_between_turns_is_resumed
            no_conversation_means_a_fresh_one
            cancelling_reports_usage_and_ends_the_tools
            cancelling_needs_no_help_from_agent_or_person
            failures_are_classed
            a_limit_says_when_it_lifts
            an_unknown_conversation_is_lost
            one_retry_is_ridden_out
            garbled_unknown_and_huge_lines_are_skipped
            an_unknown_request_is_answered
            a_death_in_mid_turn_fails_it_and_leaves_nothing
            a_process_that_never_exits_keeps_its_result_and_its_server
            a_judge_starts_afresh_each_time
            a_worker_gets_the_tool_server_also_on_a_resume
            a_judge_never_gets_the_tool_server
            further_variables_reach_the_agent
        );)*

        #[test]
        fn every_driver_is_in_the_suite() {
            let table: Vec<_> = goal_agent::Driver::named().iter().map(|driver| driver.name).collect();
            assert_eq!(table, [$(stringify!($agent)),*]);
        }
    };
    (@cases $agent:ident: $($case:ident)*) => {
        mod $agent {
            $(#[tokio::test]
            async fn $case() {
                crate::cases::$case(stringify!($agent)).await;
            })*
        }
    };
}

conformance!(claude, codex, opencode, gemini, grok);
