//! Follows one turn: passes on what the agent does, answers what it asks, and sums the turn up.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use async_trait::async_trait;
use goal_agent::{Agent, AgentEvent, Observer, Turn, TurnError};
use goal_core::permission::{PermissionMode, Policy, Rule, ToolUse, resolve};
use goal_core::text::{self, Secrets};
use goal_core::{AgentProgram, Event, Spec, TurnReport, fingerprint};
use goal_judge::{Checks, Stop};
use tokio::sync::mpsc::UnboundedSender;

use crate::runner::Message;
use crate::{Activity, Answer, Runner};

const PATIENCE: Duration = Duration::from_secs(120);
/// A watcher gets no more of one turn's text, so that a flood cannot fill a log or a terminal.
const MOST_SHOWN: usize = 512 * 1024;
const MOST_ACTIONS: usize = 10_000;
const MOST_DENIALS: usize = 100;

pub(crate) struct TurnWatch<'a> {
    runner: &'a Runner,
    spec: &'a Spec,
    messages: &'a UnboundedSender<Message>,
    secrets: Secrets,
    state: Mutex<State<'a>>,
}

struct State<'a> {
    checks: &'a mut dyn Checks,
    report: TurnReport,
    allowed: Vec<Rule>,
    /// Unfinished lines of text and of notices. A key or a control code is never split across lines.
    unfinished: [String; 2],
    shown: usize,
}

impl<'a> TurnWatch<'a> {
    pub(crate) fn new(
        runner: &'a Runner,
        spec: &'a Spec,
        checks: &'a mut dyn Checks,
        messages: &'a UnboundedSender<Message>,
    ) -> Self {
        let allowed = spec
            .agent
            .iter()
            .flat_map(|agent| agent.allowed_tools.clone())
            .chain(runner.outfit.own_tools())
            .collect();
        let state = State {
            checks,
            report: TurnReport::default(),
            allowed,
            unfinished: Default::default(),
            shown: 0,
        };
        TurnWatch { runner, spec, messages, secrets: runner.outfit.secrets(spec), state: Mutex::new(state) }
    }

    pub(crate) async fn take_turn(
        self,
        agent: &mut dyn Agent,
        turn: &Turn<'_>,
        timeout: Duration,
    ) -> Result<TurnReport, Stop> {
        let mut timed_out = false;
        let time_out = async {
            tokio::time::sleep(timeout).await;
            timed_out = !turn.cancel.is_cancelled();
            turn.cancel.cancel();
            std::future::pending().await
        };
        let ended = tokio::select! {
            ended = agent.turn(turn, &self) => ended,
            never = time_out => never,
        };
        self.flush();
        let mut report = std::mem::take(&mut self.state().report);
        match ended {
            Ok(reply) => {
                let said = TurnReport::replied(self.secrets.hide(&reply));
                let shows_tools =
                    self.spec.agent.as_ref().is_some_and(|a| !matches!(a.program, AgentProgram::Command(_)));
                if !shows_tools && report.activity.is_empty() {
                    report.activity = said.activity;
                }
                Ok(TurnReport { reply: said.reply, ..report })
            }
            Err(TurnError::Cancelled) if timed_out => Ok(report),
            Err(TurnError::Cancelled) => Err(Stop::Cancelled),
            Err(TurnError::Failed(failure)) => Err(failure.into()),
        }
    }

    fn state(&self) -> MutexGuard<'_, State<'a>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn send(&self, message: Message) {
        // The loop is gone only if the store has failed, and then this turn is being cancelled.
        let _ = self.messages.send(message);
    }

    fn show(&self, is_notice: bool, piece: &str) {
        let state = &mut *self.state();
        if state.shown > MOST_SHOWN {
            return;
        }
        state.shown += piece.len();
        let unfinished = &mut state.unfinished[usize::from(is_notice)];
        unfinished.push_str(&text::ends(piece, MOST_SHOWN));
        if let Some(end) = piece.contains('\n').then(|| unfinished.rfind('\n')).flatten() {
            let lines = self.secrets.hide(&unfinished[..end]);
            self.runner.watcher.activity(if is_notice {
                Activity::Notice(&lines)
            } else {
                Activity::Text(&lines)
            });
            unfinished.drain(..=end);
        }
        if state.shown > MOST_SHOWN {
            self.runner.watcher.activity(Activity::Notice("the rest of this turn's output is not shown"));
        }
    }

    fn flush(&self) {
        for is_notice in [false, true] {
            if !self.state().unfinished[usize::from(is_notice)].is_empty() {
                self.show(is_notice, "\n");
            }
        }
    }

    fn hidden(&self, tool: &ToolUse) -> ToolUse {
        ToolUse { input: self.secrets.hide(&tool.input).into_owned(), ..tool.clone() }
    }

    fn deny(&self, denial: goal_core::permission::Denial) {
        let denials = &mut self.state().report.denials;
        denials.extend((denials.len() < MOST_DENIALS).then_some(denial));
    }
}

#[async_trait]
impl Observer for TurnWatch<'_> {
    fn event(&self, event: AgentEvent<'_>) {
        match event {
            AgentEvent::Conversation(conversation) => {
                self.send(Message::Event(Event::Conversation(conversation)))
            }
            AgentEvent::Spent(usage) => self.send(Message::Event(Event::AgentSpent(usage))),
            AgentEvent::Text(piece) => self.show(false, piece),
            AgentEvent::Notice(piece) => self.show(true, piece),
            AgentEvent::Denied(denial) => self.deny(denial),
            AgentEvent::ToolStarted(tool) => {
                self.flush();
                self.runner.watcher.activity(Activity::Tool(&self.hidden(tool)));
            }
            AgentEvent::ToolFinished { tool, output, failed } => {
                let (tool, state) = (self.hidden(tool), &mut *self.state());
                state.checks.observe(self.spec, &tool, &self.secrets.hide(output), failed);
                if state.report.activity.len() < MOST_ACTIONS {
                    let result = fingerprint(&text::ends(output, 16 * 1024));
                    state
                        .report
                        .activity
                        .push(text::digest(&format!("{} {} {result}", tool.name, tool.input)));
                }
            }
        }
    }

    async fn permit(&self, tool: &ToolUse) -> bool {
        let paths = tool.paths.iter().map(|path| real_path(&self.spec.folder.join(path))).collect();
        let tool = ToolUse { paths, ..tool.clone() };
        let mode = self.spec.agent.as_ref().map_or(PermissionMode::default(), |agent| agent.permission_mode);
        let folder = real_path(&self.runner.outfit.project(self.spec));
        if (Policy { mode, rules: &self.state().allowed, gates: &self.spec.checks.gates, folder: &folder })
            .allows(&tool)
        {
            return true;
        }
        self.flush();
        let shown = self.hidden(&tool);
        match tokio::time::timeout(PATIENCE, self.runner.watcher.ask(&shown)).await.unwrap_or(Answer::No) {
            Answer::No => {
                self.deny(shown.denied());
                return false;
            }
            Answer::Once => {}
            Answer::Always => {
                self.state().allowed.extend(shown.rules());
                self.send(Message::Allow(shown.rules()));
            }
        }
        true
    }
}

/// Where a write to `path` would land, whatever links lie on the way and whether or not it exists yet.
fn real_path(path: &Path) -> PathBuf {
    let mut path = path.to_owned();
    for _ in 0..40 {
        let Some(existing) = path.ancestors().find(|ancestor| ancestor.symlink_metadata().is_ok()) else {
            break;
        };
        let rest = path.strip_prefix(existing).unwrap_or(Path::new(""));
        match (existing.canonicalize(), existing.read_link()) {
            (Ok(real), _) if rest.components().any(|part| part.as_os_str() == "..") => {
                path = resolve(&real, rest)
            }
            (Ok(real), _) => return resolve(&real, rest),
            (_, Ok(target)) => path = existing.with_file_name(target).join(rest),
            _ => break,
        }
    }
    PathBuf::from("/")
}
