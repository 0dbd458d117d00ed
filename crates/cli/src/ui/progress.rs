//! Shows a run: lines for people, with a status line on a terminal, or one JSON object a line.

use std::io::IsTerminal;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anstyle::Style;
use async_trait::async_trait;
use goal_core::permission::ToolUse;
use goal_core::text::{ends, one_line};
use goal_core::{Entry, GateResult, Goal, Happening};
use goal_process::Survivor;
use goal_sched::describe::{self, Tone};
use goal_sched::{Activity, Answer, Watcher};
use goal_store::Stored;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use serde_json::{Value, json};
use tokio::sync::Notify;

use super::{DOUBTFUL, FAINT, PLAIN, ask};
use crate::ui;

pub struct Progress {
    json: bool,
    status_line: Option<ProgressBar>,
    goal: Mutex<Goal>,
    warned: Mutex<Vec<String>>,
    changed: Notify,
    /// Agents may ask about several tools at once.
    question: tokio::sync::Mutex<()>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Progress {
    /// Says what is about to happen.
    pub fn start(stored: &Stored, json: bool, suggested_gate: Option<&str>) -> Progress {
        let (goal, spec) = (&stored.goal, stored.goal.spec());
        let mut rows = vec![("Goal", format!("{}  {}", goal.short_id(), one_line(&spec.objective, 200)))];
        rows.push(("Folder", spec.folder.display().to_string()));
        rows.extend(describe::setup(spec));
        rows.extend(
            suggested_gate
                .map(|gate| ("Tip", format!("--gate \"{gate}\" would give this goal a real check"))),
        );
        rows.extend(goal.waiting().map(|waiting| ("Next", waiting.to_string())));
        if json {
            ui::print_json(&json!({
                "event": "started",
                "goal_id": goal.id(),
                "node": stored.node.name,
                "folder": spec.folder,
                "agent": spec.agent.as_ref().map(describe::agent),
                "gates": spec.checks.gates,
                "next_wake_at": goal.next_wake_at(),
            }));
        } else {
            ui::print_rows(&rows);
            ui::print(PLAIN, "");
        }
        let status_line = (!json && std::io::stdout().is_terminal()).then(|| {
            let style = ProgressStyle::with_template("{spinner} {elapsed} · {wide_msg}")
                .unwrap_or(ProgressStyle::default_spinner());
            let line = ProgressBar::with_draw_target(None, ProgressDrawTarget::stdout()).with_style(style);
            line.enable_steady_tick(Duration::from_millis(200));
            line
        });
        let goal = Mutex::new(goal.clone());
        Progress {
            json,
            status_line,
            goal,
            warned: Mutex::default(),
            changed: Notify::new(),
            question: Default::default(),
        }
    }

    /// The goal as it was last stored.
    pub fn goal(&self) -> Goal {
        lock(&self.goal).clone()
    }

    pub async fn changed(&self) {
        self.changed.notified().await;
    }

    /// Says a thing once, however often it comes up.
    pub fn warn(&self, message: String) {
        if !lock(&self.warned).contains(&message) {
            lock(&self.warned).push(message.clone());
            if self.json {
                ui::print_json(&json!({ "event": "notice", "message": message }));
            }
            self.above_status(|| ui::warn(message));
        }
    }

    fn above_status(&self, print: impl FnOnce()) {
        match &self.status_line {
            Some(line) => line.suspend(print),
            None => print(),
        }
    }

    fn say(&self, style: Style, text: impl AsRef<str>) {
        self.above_status(|| ui::print(style, text));
    }

    fn quote(&self, style: Style, text: &str) {
        self.say(style, ui::with_margin(ui::AGENT_MARGIN, text));
    }

    /// Ends the output of a run that goes on elsewhere.
    pub fn leave(&self, message: &str) {
        self.status_line.iter().for_each(ProgressBar::finish_and_clear);
        if self.json { self.finish(&[], false) } else { ui::print(PLAIN, message) }
    }

    /// The closing summary, or the last JSON line.
    pub fn finish(&self, survivors: &[Survivor], worked_elsewhere: bool) {
        self.status_line.iter().for_each(ProgressBar::finish_and_clear);
        let (goal, status) = (self.goal(), lock(&self.goal).status());
        if self.json {
            if !survivors.is_empty() {
                ui::print_json(&json!({ "event": "still_running", "processes": survivors }));
            }
            return ui::print_json(&json!({
                "event": "finished",
                "goal_id": goal.id(),
                "status": status.name(),
                "reason": status.reason(),
                "proof": status.proof(),
                "turns": goal.turns(),
                "usage": goal.usage(),
            }));
        }
        let style = Some(Tone::of(status)).filter(|tone| *tone != Tone::Plain).map_or(DOUBTFUL, ui::style);
        ui::print(style, format!("\n{} is {}", describe::name(&goal), describe::state(&goal, false)));
        let mut rows = describe::ending(&goal);
        rows.extend(worked_elsewhere.then(|| ("Folder", goal.spec().folder.display().to_string())));
        rows.extend(
            survivors
                .iter()
                .map(|left| ("Running", format!("process {}: {}", left.pid, one_line(&left.command, 100)))),
        );
        match status.is_terminal() {
            true => rows.push(("Receipt", format!("anet goal show {} --markdown", goal.short_id()))),
            false => rows.extend(describe::way_on(&goal)),
        }
        ui::print_rows(&rows);
    }
}

fn event(entry: &Entry) -> Value {
    let mut event = match &entry.what {
        Happening::Waiting { waiting } => {
            json!({ "event": "waiting", "until": waiting.until, "cause": waiting.cause, "message": waiting.to_string() })
        }
        Happening::Stopped { status, detail } => {
            json!({ "event": "stopped", "status": status.name(), "reason": status.reason(), "message": detail })
        }
        Happening::Gates { results } => {
            let result = |gate: &GateResult| json!({ "command": gate.command, "passed": gate.passed(), "result": gate.ending.to_string(), "output": gate.output });
            json!({ "event": "gates", "results": results.iter().map(result).collect::<Value>() })
        }
        what => json!(what),
    };
    event["at"] = json!(entry.at);
    event
}

#[async_trait]
impl Watcher for Progress {
    fn stepped(&self, stored: &Stored, entries: &[Entry]) {
        lock(&self.goal).clone_from(&stored.goal);
        self.changed.notify_one();
        self.status_line.iter().for_each(|line| line.set_message(describe::progress(&stored.goal)));
        for entry in entries {
            if self.json {
                ui::print_json(&event(entry))
            } else {
                describe::entry(&stored.goal, &entry.what)
                    .iter()
                    .for_each(|(tone, line)| self.say(ui::style(*tone), line))
            }
        }
    }

    fn held_up(&self, cause: &goal_store::StoreError) {
        self.warn(format!("{cause}; the run waits for it"));
    }

    fn activity(&self, activity: Activity<'_>) {
        match (activity, self.json) {
            (Activity::Text(text), true) => ui::print_json(&json!({ "event": "text", "text": text })),
            (Activity::Notice(text), true) => {
                ui::print_json(&json!({ "event": "agent_notice", "text": text }))
            }
            (Activity::Tool(tool), true) => {
                ui::print_json(
                    &json!({ "event": "tool", "kind": tool.kind, "name": tool.name, "input": ends(&tool.input, 4000) }),
                );
            }
            (Activity::Text(text), false) => self.quote(PLAIN, text),
            (Activity::Notice(text), false) => self.quote(FAINT, text),
            (Activity::Tool(tool), false) => self.say(FAINT, format!("  → {tool}")),
        }
    }

    async fn ask(&self, tool: &ToolUse) -> Answer {
        let _turn = self.question.lock().await;
        let Some(terminal) = ask::terminal() else { return Answer::No };
        let _hidden = self.status_line.as_ref().map(Hidden::new);
        ask::ask(terminal, tool).await
    }
}

/// Keeps the status line off the screen until the question is answered or dropped.
struct Hidden<'a>(&'a ProgressBar);

impl<'a> Hidden<'a> {
    fn new(line: &'a ProgressBar) -> Self {
        // Hiding leaves the last drawing on the screen, so an empty one is made first.
        let style = line.style();
        line.set_style(ProgressStyle::with_template("").unwrap_or_else(|_| style.clone()));
        line.force_draw();
        line.set_draw_target(ProgressDrawTarget::hidden());
        line.set_style(style);
        Hidden(line)
    }
}

impl Drop for Hidden<'_> {
    fn drop(&mut self) {
        ui::print(PLAIN, "");
        self.0.set_draw_target(ProgressDrawTarget::stdout());
    }
}
