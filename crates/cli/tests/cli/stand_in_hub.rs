//! As much of a CommHub as a node and a sender use, on loopback, with faults to order.

use std::collections::BTreeMap;
use std::io::Write;
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::{Value, json};

use crate::sandbox::eventually;
use crate::server::{Request, read};

pub const NODE_TOKEN: &str = "ntok_0123456789abcdef";
pub const USER_TOKEN: &str = "utok_fedcba9876543210";

#[derive(Clone)]
pub struct StandInHub {
    pub url: String,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
pub struct State {
    pub node_token: String,
    /// Each status that the node reported.
    pub statuses: Vec<String>,
    pub inbox: Vec<Value>,
    pub tasks: BTreeMap<String, Value>,
    /// The replies that answered no task.
    pub reports: Vec<Value>,
    /// A request that holds these words gets this status line, for as long as it is here.
    pub faults: BTreeMap<&'static str, &'static str>,
    pub faults_met: usize,
    /// A request that holds these words gets no answer meanwhile.
    pub stalls: Option<&'static str>,
    /// Replies to this task are refused, as when their recipient is stopped.
    pub refuses: Option<&'static str>,
    pub streams: Vec<TcpStream>,
    pub heads: Vec<String>,
    calls: usize,
}

impl StandInHub {
    pub fn start() -> StandInHub {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let state = Arc::new(Mutex::new(State { node_token: NODE_TOKEN.into(), ..State::default() }));
        let hub = StandInHub { url: format!("http://{}", listener.local_addr().unwrap()), state };
        let server = hub.clone();
        std::thread::spawn(move || {
            for (stream, server) in listener.incoming().flatten().zip(std::iter::repeat(server)) {
                std::thread::spawn(move || server.answer(stream));
            }
        });
        hub
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub fn until(&self, what: &str, holds: impl Fn(&State) -> bool) {
        eventually(what, || holds(&self.state()));
    }

    /// A task's status and result, once it is closed.
    pub fn result(&self, task: &str) -> (String, String) {
        self.until("the task's reply", |state| state.tasks[task]["result"].is_string());
        ["status", "result"].map(|field| self.state().tasks[task][field].as_str().unwrap().to_owned()).into()
    }

    fn answer(&self, mut stream: TcpStream) -> Option<()> {
        let Request { head, body } = read(&stream)?;
        let whole = format!("{head}{body}");
        self.until("the end of the stall", |state| state.stalls.is_none_or(|words| !whole.contains(words)));
        let state = &mut *self.state();
        state.heads.push(head.clone());
        let holds = |token: &str| head.contains(&format!("authorization: bearer {token}"));
        let (is_node, path) = (holds(&state.node_token), head.split([' ', '?']).nth(1)?);
        let fault = state.faults.iter().find(|(words, _)| whole.contains(*words)).map(|(_, status)| *status);
        let (status, answer) = match (fault, path) {
            (Some(status), _) => (status, json!({})),
            _ if !is_node && !holds(USER_TOKEN) => ("401 Unauthorized", json!({ "error": "unauthorized" })),
            (_, "/events/bot") => {
                write!(stream, "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\n\r\n: keepalive\n\ndata: {{\"type\":\"connected\"}}\n\n").ok()?;
                state.streams.push(stream);
                return Some(());
            }
            (_, "/mcp") => {
                let payload = state.call(body["params"]["name"].as_str()?, &body["params"]["arguments"]);
                (
                    "200 OK",
                    json!({ "result": { "content": [{ "type": "text", "text": payload.to_string() }] } }),
                )
            }
            (_, "/api/status") => (
                "200 OK",
                json!({ "sessions": Vec::from_iter(state.statuses.last().map(|status| json!({ "alias": "bot", "status": status }))) }),
            ),
            (_, "/api/task") => {
                let id = state.post(
                    body["task"].as_str()?,
                    if is_node { "node" } else { "user" },
                    body["meta"].clone(),
                );
                ("200 OK", json!({ "ok": true, "task_id": id, "message_id": id }))
            }
            (_, "/api/tasks") => {
                ("200 OK", json!({ "ok": true, "tasks": Vec::from_iter(state.tasks.values()) }))
            }
            _ => ("404 Not Found", json!({})),
        };
        state.faults_met += usize::from(!status.starts_with('2'));
        // A hub answers a tool call in either form.
        state.calls += 1;
        match path == "/mcp" && state.calls.is_multiple_of(2) {
            true => write!(stream, "HTTP/1.1 {status}\r\ncontent-type: text/event-stream\r\nconnection: close\r\n\r\nevent: message\ndata: {answer}\n\n"),
            false => write!(stream, "HTTP/1.1 {status}\r\ncontent-type: application/json\r\nconnection: close\r\n\r\n{answer}"),
        }
        .ok()
    }
}

impl State {
    /// Queues a task from `asker`, and stamps its origin as a hub does.
    pub fn post(&mut self, text: &str, origin: &str, mut meta: Value) -> String {
        let id = format!("task-{}", self.tasks.len());
        meta.as_object_mut().map(|meta| meta.insert("auth_origin".into(), origin.into()));
        let created = chrono::Utc::now().format("%Y-%m-%d %H:%M:%S").to_string();
        self.tasks.insert(id.clone(), json!({ "task_id": id, "status": "delivered" }));
        self.deliver(json!({ "id": id, "task_id": id, "type": "task", "content": text, "from_session": "asker", "created_at": created, "meta_json": meta.to_string() }));
        id
    }

    pub fn deliver(&mut self, row: Value) {
        self.inbox.push(row);
        self.say("data: {\"type\":\"new_task\"}");
    }

    pub fn say(&mut self, frame: &str) {
        self.streams.retain_mut(|stream| write!(stream, "{frame}\n\n").is_ok());
    }

    pub fn drop_streams(&mut self) {
        self.streams.drain(..).for_each(|stream| _ = stream.shutdown(Shutdown::Both));
    }

    fn call(&mut self, tool: &str, arguments: &Value) -> Value {
        let refusal = |code: &str| json!({ "ok": false, "error": code });
        if arguments.as_object().unwrap().values().any(Value::is_null) {
            return refusal("a null fails validation");
        }
        match (tool, arguments["in_reply_to"].as_str()) {
            ("report_status", _) => self.statuses.push(arguments["status"].as_str().unwrap().into()),
            ("get_inbox", _) => return json!({ "ok": true, "messages": self.inbox }),
            ("ack_inbox", _) => self.inbox.retain(|row| row["id"] != arguments["message_id"]),
            ("send_reply", None) => self.reports.push(arguments.clone()),
            ("send_reply", id) if id == self.refuses => return refusal("node_not_active"),
            ("send_reply", Some(id)) => match self.tasks.get_mut(id) {
                None => return refusal("reply_task_not_found"),
                Some(task) if task["result"].is_string() => return refusal("reply_task_terminal"),
                Some(task) => {
                    (task["status"], task["result"]) =
                        (arguments["status"].clone(), arguments["text"].clone())
                }
            },
            _ => return refusal("unknown tool"),
        }
        json!({ "ok": true, "alias": "bot" })
    }
}
