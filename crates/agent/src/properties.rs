//! No message, however wrong, makes a protocol panic. The inputs are the conformance suite's tapes
//! with parts replaced, since purely random JSON gets past no parser's first line.

use std::fs;
use std::path::Path;

use async_trait::async_trait;
use goal_core::permission::{PermissionMode, ToolUse};
use goal_process::Supervisor;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use crate::acp::{Acp, Plain, gemini::Gemini, grok::Grok, opencode::Opencode};
use crate::program::Program;
use crate::session::{Protocol, Report};
use crate::{AgentEvent, Context, Observer, Role, Turn, claude::Claude, codex::Codex};

pub(crate) fn seeded() -> Config {
    Config { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

struct Auditor;

#[async_trait]
impl Observer for Auditor {
    fn event(&self, event: AgentEvent<'_>) {
        if let AgentEvent::Spent(usage) = event {
            assert!(usage.cost_usd.is_none_or(|cost| cost >= 0.0), "{usage:?}");
        }
    }

    async fn permit(&self, _: &ToolUse) -> bool {
        false
    }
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

fn play<P: Protocol>(agent: &str, damage: &[(Index, usize, Value)]) {
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    let role = Role::Worker(PermissionMode::Default);
    let context = Context {
        supervisor: Supervisor::default(),
        folder: "/project".into(),
        // An opencode worker starts a process for its settings, and reads its stream just as a judge does.
        role: if agent == "opencode" { Role::Judge } else { role },
        model: None,
        hidden: vec![],
        environment: vec![],
        tools: None,
    };
    let cancel = Default::default();
    let turn = Turn { goal_id: "goal", number: 1, prompt: "go", conversation: None, schema: None, cancel };
    for tape in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/tapes").join(agent)).unwrap() {
        let tape = fs::read_to_string(tape.unwrap().path()).unwrap();
        let heard = tape.lines().filter_map(|line| line.strip_prefix(['<', '~']));
        let mut messages: Vec<Value> = heard.map(|line| serde_json::from_str(line).unwrap()).collect();
        for (message, steps, with) in damage {
            replace(message.get_mut(&mut messages), &mut steps.clone(), with);
        }
        let (_, mut protocol) = runtime.block_on(P::prepare(&Program::at("unused"), &context, None)).unwrap();
        let mut report = Report::new(&Auditor, role, None);
        protocol.begin(&turn, &mut report);
        for message in &messages {
            protocol.read(message, &mut report);
            protocol.read_feed(message, &mut report);
        }
        protocol.interrupt(&mut report);
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn damaged_streams_cause_no_panic(damage in prop::collection::vec((any::<Index>(), 1..30usize, odd_value()), 1..8)) {
        play::<Claude>("claude", &damage);
        play::<Codex>("codex", &damage);
        play::<Acp<Opencode>>("opencode", &damage);
        play::<Acp<Gemini>>("gemini", &damage);
        play::<Acp<Grok>>("grok", &damage);
        play::<Acp<Plain>>("opencode", &damage);
    }
}
