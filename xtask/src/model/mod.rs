//! A scripted model on loopback. It speaks Anthropic Messages, OpenAI Responses, Chat Completions and
//! Gemini, and logs each request.

mod script;
mod wire;

use std::net::{Ipv4Addr, TcpListener};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use anyhow::Result;
use axum::Router;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::{StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::serve::ListenerExt;
use script::Answer;
pub use script::{Call, Lane, Rule};
use serde_json::Value;
use wire::{Api, Reply};

/// A field that anet's prompt asks the judge for, and that no agent's own prompt holds.
const JUDGE_SIGN: &str = "wait_seconds";

#[derive(Debug, Clone, Copy)]
pub struct Tokens {
    pub input: u64,
    pub output: u64,
}

impl Tokens {
    fn total(self) -> u64 {
        self.input + self.output
    }
}

/// A request that the model has answered.
#[derive(Debug, Clone)]
pub struct Request {
    pub at: Instant,
    pub lane: Lane,
    pub body: String,
    /// The names of the tools that it offers.
    pub tools: Vec<String>,
    /// What the answer reported, unless it was an error.
    pub tokens: Option<Tokens>,
}

#[derive(Default)]
struct Session {
    script: Vec<Rule>,
    log: Vec<Request>,
}

/// Serves until the process ends.
#[derive(Clone)]
pub struct Model {
    pub url: String,
    session: Arc<Mutex<Session>>,
}

impl Model {
    pub fn start() -> Result<Model> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        listener.set_nonblocking(true)?;
        let model = Model { url: format!("http://{}", listener.local_addr()?), session: Arc::default() };
        let routes =
            Router::new().fallback(answer).layer(DefaultBodyLimit::disable()).with_state(model.clone());
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        std::thread::spawn(move || {
            runtime.block_on(async {
                // Delayed acknowledgements would add 40 ms to a request.
                let listener =
                    tokio::net::TcpListener::from_std(listener)?.tap_io(|tcp| _ = tcp.set_nodelay(true));
                axum::serve(listener, routes).await
            })
        });
        Ok(model)
    }

    /// Replaces what is left of the script.
    pub fn script(&self, rules: impl IntoIterator<Item = Rule>) {
        self.session().script = rules.into_iter().collect();
    }

    /// The requests of one lane so far, oldest first.
    pub fn requests(&self, lane: Lane) -> Vec<Request> {
        self.session().log.iter().filter(|request| request.lane == lane).cloned().collect()
    }

    fn session(&self) -> MutexGuard<'_, Session> {
        self.session.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

async fn answer(State(model): State<Model>, uri: Uri, body: String) -> Response {
    let (Some(api), Ok(request)) = (Api::at(uri.path()), serde_json::from_str::<Value>(&body)) else {
        return StatusCode::NOT_FOUND.into_response();
    };
    let tools = offered_tools(&request);
    let lane = lane(&body, &tools);
    let mut session = model.session();
    let (serial, answer) = (session.log.len(), script::next_answer(&mut session.script, lane));
    // No two answers cost the same, so counting one twice cannot make up for missing another.
    let tokens = Tokens { input: 100 + serial as u64, output: 10 + serial as u64 };
    let reported = (!matches!(answer, Answer::Failure(_))).then_some(tokens);
    session.log.push(Request { at: Instant::now(), lane, body, tools, tokens: reported });

    let json = [("content-type", "application/json")];
    let (text, call) = match &answer {
        Answer::Text(text) => (text.as_str(), None),
        Answer::Call(call) => ("", Some(call)),
        &Answer::Failure(status) => {
            let code = StatusCode::from_u16(status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
            let retry = (status == 429).then_some([("retry-after", "1")]);
            return (code, json, retry, api.error(status)).into_response();
        }
    };
    let reply = Reply { serial, model: request["model"].as_str().unwrap_or_default(), text, call, tokens };
    match request["stream"] == true || uri.path().ends_with(":streamGenerateContent") {
        true => ([("content-type", "text/event-stream")], api.stream(&reply)).into_response(),
        false => (json, api.whole(&reply)).into_response(),
    }
}

fn lane(body: &str, tools: &[String]) -> Lane {
    match tools {
        // Grok names a session through a tool, from the text of its first prompt.
        [only] if only == "session_title" => Lane::Side,
        _ if body.contains(JUDGE_SIGN) => Lane::Judge,
        [] => Lane::Side,
        _ => Lane::Work,
    }
}

/// Some of Codex's models get their tools as items of `input`.
fn offered_tools(request: &Value) -> Vec<String> {
    let holders = [request].into_iter().chain(request["input"].as_array().into_iter().flatten());
    holders.flat_map(|holder| tool_names(&holder["tools"])).collect()
}

fn tool_names(tools: &Value) -> Vec<String> {
    let names = |tool: &Value| match tool.get("functionDeclarations").or(tool.get("tools")) {
        Some(nested) => tool_names(nested),
        None => {
            let name = tool["function"].get("name").or(tool.get("name")).or(tool.get("type"));
            vec![name.and_then(Value::as_str).map_or_else(|| tool.to_string(), str::to_owned)]
        }
    };
    tools.as_array().into_iter().flatten().flat_map(names).collect()
}
