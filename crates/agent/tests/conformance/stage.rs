//! Runs a driver against a tape, and keeps what its observer saw.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Duration;

use async_trait::async_trait;
use goal_agent::{Agent, AgentEvent, Context, Driver, Observer, Role, ToolServer, Turn, TurnError};
use goal_core::permission::{Denial, PermissionMode, ToolUse};
use goal_core::{AgentProgram, Conversation, FailureClass, Usage};
use goal_process::Supervisor;
use tempfile::TempDir;
use tokio_util::sync::CancellationToken;

/// A tape line that makes the observer cancel the turn.
pub const CANCEL: &str = "! stderr cancel now";
pub const WORKER: Role = Role::Worker(PermissionMode::Default);

/// What a real program said and was told. `tests/replay/agent.rs` has the format.
#[derive(Clone)]
pub struct Tape(pub Vec<String>);

impl Tape {
    pub fn of(agent: &str, name: &str) -> Tape {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/tapes/{agent}/{name}.tape"));
        Tape(fs::read_to_string(path).unwrap().lines().map(str::to_owned).collect())
    }

    /// Where the first line to the agent that holds any of these texts is.
    pub fn sent(&self, texts: &[&str]) -> usize {
        let holds = |line: &String| line.starts_with('>') && texts.iter().any(|text| line.contains(text));
        self.0.iter().position(holds).unwrap()
    }

    pub fn after_prompt(&self) -> usize {
        self.sent(&[r#""go""#]) + 1
    }

    pub fn before_interrupt(&self) -> usize {
        self.sent(&["interrupt", "session/cancel"])
    }

    pub fn with(mut self, at: usize, lines: &[&str]) -> Tape {
        self.0.splice(at..at, lines.iter().map(|&line| line.to_owned()));
        self
    }

    pub fn ending(mut self, at: usize, lines: &[&str]) -> Tape {
        self.0.truncate(at);
        self.with(at, lines)
    }

    pub fn then(self, lines: &[&str]) -> Tape {
        let end = self.0.len();
        self.with(end, lines)
    }

    pub fn and(mut self, next: Tape) -> Tape {
        self.0.extend(next.0);
        self
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Answer {
    Yes,
    No,
    /// Cancels the turn, and never answers.
    WalksAway,
}

#[derive(Default, Debug)]
pub struct Seen {
    pub conversation: Option<Conversation>,
    pub text: String,
    pub started: Vec<ToolUse>,
    pub asked: Vec<ToolUse>,
    pub finished: Vec<(String, bool)>,
    pub denied: Vec<Denial>,
    pub spent: Usage,
}

struct Watcher {
    seen: Mutex<Seen>,
    answer: Answer,
    cancel: CancellationToken,
}

#[async_trait]
impl Observer for Watcher {
    fn event(&self, event: AgentEvent<'_>) {
        let seen = &mut *self.seen.lock().unwrap();
        match event {
            AgentEvent::Conversation(conversation) => seen.conversation = Some(conversation),
            AgentEvent::Text(text) => seen.text.push_str(text),
            AgentEvent::ToolStarted(tool) => seen.started.push(tool.clone()),
            AgentEvent::ToolFinished { output, failed, .. } => {
                seen.finished.push((output.to_owned(), failed))
            }
            AgentEvent::Spent(usage) => seen.spent += usage,
            AgentEvent::Denied(denial) => seen.denied.push(denial),
            AgentEvent::Notice(notice) if notice.contains("cancel now") => self.cancel.cancel(),
            AgentEvent::Notice(_) => {}
        }
    }

    async fn permit(&self, tool: &ToolUse) -> bool {
        self.seen.lock().unwrap().asked.push(tool.clone());
        if self.answer == Answer::WalksAway {
            self.cancel.cancel();
            std::future::pending::<()>().await;
        }
        self.answer == Answer::Yes
    }
}

pub struct Stage {
    pub agent: Box<dyn Agent>,
    pub conversation: Option<Conversation>,
    pub answer: Answer,
    pub supervisor: Supervisor,
    folder: TempDir,
}

impl Stage {
    pub fn worker(agent: &str, tape: Tape) -> Stage {
        Stage::named(agent, WORKER, tape)
    }

    pub fn named(agent: &str, role: Role, tape: Tape) -> Stage {
        Stage::adjusted(agent, role, tape, |context| context)
    }

    pub fn adjusted(agent: &str, role: Role, tape: Tape, adjust: impl FnOnce(Context) -> Context) -> Stage {
        let driver = driver(agent);
        let model = driver.small_model.filter(|_| role == Role::Judge).map(str::to_owned);
        Stage::new(tape, |program, context| {
            driver.open_at(program, adjust(Context { role, model, ..context }))
        })
    }

    pub fn new(tape: Tape, open: impl FnOnce(&Path, Context) -> Box<dyn Agent>) -> Stage {
        let folder = tempfile::tempdir().unwrap();
        let project = folder.path().to_str().unwrap();
        fs::write(folder.path().join("tape"), tape.0.join("\n").replace("/project", project)).unwrap();
        let program = folder.path().join("agent");
        std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_replay-agent"), &program).unwrap();
        let context = Context {
            supervisor: Supervisor::default(),
            folder: folder.path().to_owned(),
            role: WORKER,
            model: None,
            hidden: Vec::new(),
            environment: Vec::new(),
            tools: None,
        };
        let supervisor = context.supervisor.clone();
        Stage { agent: open(&program, context), conversation: None, answer: Answer::Yes, supervisor, folder }
    }

    pub async fn turn(&mut self) -> (Result<String, TurnError>, Seen) {
        let cancel = CancellationToken::new();
        let watcher = Watcher { seen: Mutex::default(), answer: self.answer, cancel: cancel.clone() };
        let (conversation, schema) = (self.conversation.as_ref(), None);
        let turn = Turn { goal_id: "goal", number: 1, prompt: "go", conversation, schema, cancel };
        // Only so that a driver that hangs fails its test.
        let outcome = tokio::time::timeout(Duration::from_secs(120), self.agent.turn(&turn, &watcher)).await;
        let seen = watcher.seen.into_inner().unwrap();
        self.conversation = seen.conversation.clone().or(self.conversation.take());
        (outcome.unwrap(), seen)
    }

    pub async fn reply(&mut self) -> String {
        self.turn().await.0.unwrap()
    }

    pub async fn failure(&mut self) -> FailureClass {
        match self.turn().await.0 {
            Err(TurnError::Failed(failure)) if !failure.message.contains("in mid-turn") => failure.class,
            other => panic!("not a failure that the agent reported: {other:?}"),
        }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// The process that `! spawn NAME` started, if it still runs.
    pub fn spawned(&self, name: &str) -> Option<u32> {
        let pid = fs::read_to_string(self.path(name)).unwrap().parse().unwrap();
        goal_process::identity(pid).map(|_| pid)
    }
}

/// Adds the server that the `tool-server` tapes were recorded with.
pub fn with_loops(context: Context) -> Context {
    let server = ToolServer {
        name: "loops".into(),
        program: "/bin/server".into(),
        arguments: vec!["mcp".into(), "a b".into()],
        environment: vec![("LOOP_ENV".into(), "v".into())],
    };
    Context { tools: Some(server), ..context }
}

pub fn with_variable(name: &str, value: &str) -> impl FnOnce(Context) -> Context {
    move |context| Context { environment: vec![(name.into(), value.into())], ..context }
}

pub fn driver(agent: &str) -> &'static Driver {
    Driver::of(&AgentProgram::Named(agent.into())).unwrap()
}

/// Checks usage against the scripted model's 100 tokens in and 10 out for each request.
#[track_caller]
pub fn assert_spent(agent: &str, spent: Usage, requests: u32) {
    let tokens = |each| Some(each * u64::from(requests));
    assert_eq!((spent.input_tokens, spent.output_tokens), (tokens(100), tokens(10)));
    let price = match agent {
        "claude" => Some(0.0006),
        "opencode" => Some(0.00015),
        _ => None,
    };
    assert_eq!(driver(agent).capabilities.cost, price.is_some());
    let microdollars = |cost: f64| (cost * 1e6).round();
    assert_eq!(
        spent.cost_usd.map(microdollars),
        price.map(|price| microdollars(price * f64::from(requests)))
    );
}
