//! A scripted judge on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

#[derive(Clone)]
pub struct Request {
    /// The request line and headers, in lower case.
    pub head: String,
    pub body: Value,
}

pub struct Server {
    pub url: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

/// A status with any extra headers, and a body.
pub type Reply = (&'static str, Value);

/// An answer in both APIs' shapes at once.
pub fn answer(text: &str) -> Reply {
    let usage = json!({ "prompt_tokens": 70, "completion_tokens": 7 });
    (
        "200 OK",
        json!({ "choices": [{ "message": { "content": text } }], "content": [{ "type": "text", "text": text }], "usage": usage }),
    )
}

pub fn verdict(verdict: &str, reason: &str, quote: &str) -> Reply {
    answer(&json!({ "reason": reason, "quote": quote, "verdict": verdict }).to_string())
}

pub fn error(status: &'static str, message: &str) -> Reply {
    (status, json!({ "error": { "message": message } }))
}

impl Server {
    /// The last reply is repeated.
    pub fn start(replies: Vec<Reply>) -> Server {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server =
            Server { url: format!("http://{}/v1", listener.local_addr().unwrap()), requests: Arc::default() };
        let requests = server.requests.clone();
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let Some(request) = read(&stream) else { continue };
                let mut requests = requests.lock().unwrap();
                let (status, body) = &replies[requests.len().min(replies.len() - 1)];
                requests.push(request);
                let _ = write!(stream, "HTTP/1.1 {status}\r\nconnection: close\r\n\r\n{body}");
            }
        });
        server
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }

    pub fn prompt(&self, index: usize) -> String {
        self.requests()[index].body["messages"][0]["content"].as_str().unwrap().to_owned()
    }
}

pub fn read(stream: &TcpStream) -> Option<Request> {
    let mut reader = BufReader::new(stream);
    let lines = (&mut reader).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let head = lines.collect::<Vec<_>>().join("\n").to_lowercase();
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let body = length.map_or(Ok(Value::Null), |length| serde_json::from_reader(reader.take(length)));
    Some(Request { body: body.ok().filter(|_| !head.is_empty())?, head })
}
