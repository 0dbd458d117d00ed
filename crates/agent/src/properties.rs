//! No message, however wrong, makes a protocol panic. The inputs are the conformance suite's tapes
//! with parts replaced, since purely random JSON gets past no parser's first line.

use std::fs;
use std::path::Path;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use crate::play_back;

pub(crate) fn seeded() -> Config {
    Config { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

fn odd_value() -> impl Strategy<Value = Value> {
    let texts = ["", "é", "[Retry 1/2] {. Retrying in 1e999s", "API error (status 4é", "sh -c '", "[in \0]"];
    let others = [json!(null), json!(true), json!([]), json!([null]), json!({}), json!({"": []})];
    let numbers = [json!(-1), json!(429), json!(u64::MAX), json!(i64::MAX), json!(1e308), json!(-1e308)];
    select([texts.map(Value::from), others, numbers].concat())
}

/// Replaces the value that is `steps` further on, in document order.
fn replace(value: &mut Value, steps: &mut usize, with: &Value) {
    *steps = steps.wrapping_sub(1);
    match value {
        _ if *steps == 0 => *value = with.clone(),
        Value::Object(fields) => fields.values_mut().for_each(|field| replace(field, steps, with)),
        Value::Array(items) => items.iter_mut().for_each(|item| replace(item, steps, with)),
        _ => {}
    }
}

fn play(agent: &str, tapes: &str, damage: &[(Index, usize, Value)]) {
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    for tape in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/tapes").join(tapes)).unwrap() {
        let tape = fs::read_to_string(tape.unwrap().path()).unwrap();
        let heard = tape.lines().filter(|line| line.starts_with(['<', '~']));
        let mut messages: Vec<(&str, Value)> =
            heard.map(|line| (&line[..1], serde_json::from_str(&line[1..]).unwrap())).collect();
        for (message, steps, with) in damage {
            replace(&mut message.get_mut(&mut messages).1, &mut steps.clone(), with);
        }
        let tape: String = messages.iter().map(|(kind, message)| format!("{kind} {message}\n")).collect();
        runtime.block_on(play_back(agent, tape.as_bytes()));
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn damaged_streams_cause_no_panic(damage in prop::collection::vec((any::<Index>(), 1..30usize, odd_value()), 1..8)) {
        for agent in ["claude", "codex", "opencode", "gemini", "grok"] {
            play(agent, agent, &damage);
        }
        play("plain", "opencode", &damage);
    }
}
