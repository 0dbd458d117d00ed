//! Every fuzz target, in one program: `ANET_FUZZ_TARGET` names the one to run. A new one is a function, a
//! line here, and a file in `seeds/`.
#![no_main]

mod files;
mod words;

use std::sync::LazyLock;

use goal_core::Timestamp;
use tokio::runtime::{Builder, Runtime};

static TARGET: LazyLock<String> =
    LazyLock::new(|| std::env::var("ANET_FUZZ_TARGET").expect("ANET_FUZZ_TARGET names a target"));

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = &String::from_utf8_lossy(bytes);
    match TARGET.as_str() {
        "schedules" => words::schedule(text),
        "slash-lines" => words::slash_line(text),
        "markers" => words::reply(text),
        "verdicts" => words::verdict(text),
        "contracts" => words::contract(text),
        "shell" => words::shell(text),
        "goals-file" => files::goals(bytes),
        "config-file" => files::config(bytes),
        "test-files" => files::test_edit(text),
        "agent-streams" => agent_stream(bytes),
        other => panic!("there is no target called {other}"),
    }
});

/// The day before the clocks go forward in New York.
fn now() -> Timestamp {
    "2027-03-13T12:00:00Z".parse().expect("it is a time")
}

/// The first line names the driver, and the rest is a tape.
fn agent_stream(bytes: &[u8]) {
    static RUNTIME: LazyLock<Runtime> =
        LazyLock::new(|| Builder::new_current_thread().build().expect("a runtime can be built"));
    let name = bytes.split(|byte| *byte == b'\n').next().unwrap_or_default();
    RUNTIME.block_on(goal_agent::play_back(&String::from_utf8_lossy(name), &bytes[name.len()..]));
}
