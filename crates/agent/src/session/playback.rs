//! Plays what an agent once printed to a protocol, with no process. The property tests and the fuzzer
//! both reach the parsers through this.

use async_trait::async_trait;
use goal_core::permission::{PermissionMode, ToolUse};
use goal_process::Supervisor;

use super::lines::{Line, Lines};
use super::{Protocol, Report};
use crate::acp::{Acp, Plain, gemini::Gemini, grok::Grok, opencode::Opencode};
use crate::program::Program;
use crate::{AgentEvent, Context, Observer, Role, Turn, claude::Claude, codex::Codex};

/// Plays a tape, in the conformance suite's format, to the driver of this name, or else to the plain
/// Agent Client Protocol. It panics only if that driver has a fault.
pub async fn play_back(agent: &str, tape: &[u8]) {
    let worker = Role::Worker(PermissionMode::Default);
    match agent {
        "claude" => play::<Claude>(worker, tape).await,
        "codex" => play::<Codex>(worker, tape).await,
        // A worker starts a process for its settings, and reads its stream just as a judge does.
        "opencode" => play::<Acp<Opencode>>(Role::Judge, tape).await,
        "gemini" => play::<Acp<Gemini>>(worker, tape).await,
        "grok" => play::<Acp<Grok>>(worker, tape).await,
        _ => play::<Acp<Plain>>(worker, tape).await,
    }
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

async fn play<P: Protocol>(role: Role, tape: &[u8]) {
    let context = Context {
        supervisor: Supervisor::default(),
        folder: "/project".into(),
        role,
        model: None,
        hidden: vec![],
        environment: vec![],
        tools: None,
    };
    let cancel = Default::default();
    let turn = Turn { goal_id: "goal", number: 1, prompt: "go", conversation: None, schema: None, cancel };
    let prepared = P::prepare(&Program::at("unused"), &context, None).await;
    let (_, mut protocol) = prepared.expect("preparing starts no process");
    let (mut report, mut lines) = (Report::new(&Auditor, role, None), Lines::default());
    protocol.begin(&turn, &mut report);
    for (number, line) in tape.split_inclusive(|byte| *byte == b'\n').enumerate() {
        let Some((kind @ (b'<' | b'~'), bytes)) = line.split_first() else { continue };
        lines.push(bytes, |line| match line {
            Line::Message(event) if *kind == b'~' => protocol.read_feed(&event, &mut report),
            Line::Message(message) => protocol.read(&message, &mut report),
            Line::TooLarge => report.message_lost(),
            Line::Noise(_) => {}
        });
        report.answer(number % 2 == 0);
        if report.outcome().is_some() && !protocol.is_busy() {
            let _ = report.conclude(None);
            report = Report::new(&Auditor, role, report.conversation.take());
            protocol.begin(&turn, &mut report);
        }
    }
    protocol.interrupt(&mut report);
}
