//! JSON-RPC, for a client that has one request open at a time.

use serde::Serialize;
use serde_json::{Value, json};

/// Numbers requests, and remembers what the open one is for.
pub(crate) struct Caller<Purpose> {
    sent: u64,
    open: Option<Purpose>,
}

pub(crate) enum Incoming<'a, Purpose> {
    /// The open request's result or error.
    Response(Purpose, Result<&'a Value, &'a Value>),
    Request {
        id: &'a Value,
        method: &'a str,
        params: &'a Value,
    },
    Notification {
        method: &'a str,
        params: &'a Value,
    },
    Stray,
}

impl<Purpose> Default for Caller<Purpose> {
    fn default() -> Self {
        Caller { sent: 0, open: None }
    }
}

impl<Purpose> Caller<Purpose> {
    pub(crate) fn request(&mut self, purpose: Purpose, method: &str, params: impl Serialize) -> Value {
        self.sent += 1;
        self.open = Some(purpose);
        // Only a path that is not UTF-8 fails here, and the agent then names what is missing.
        let params = serde_json::to_value(params).unwrap_or_default();
        json!({"jsonrpc": "2.0", "id": self.sent, "method": method, "params": params})
    }

    pub(crate) fn open(&self) -> Option<&Purpose> {
        self.open.as_ref()
    }

    pub(crate) fn sort<'a>(&mut self, message: &'a Value) -> Incoming<'a, Purpose> {
        let (id, params) = (&message["id"], &message["params"]);
        match message["method"].as_str() {
            Some(method) if id.is_null() => Incoming::Notification { method, params },
            Some(method) => Incoming::Request { id, method, params },
            None => match (self.open.take_if(|_| *id == self.sent), &message["error"]) {
                (Some(purpose), Value::Null) => Incoming::Response(purpose, Ok(&message["result"])),
                (Some(purpose), error) => Incoming::Response(purpose, Err(error)),
                (None, _) => Incoming::Stray,
            },
        }
    }
}

pub(crate) fn notification(method: &str, params: impl Serialize) -> Value {
    json!({"jsonrpc": "2.0", "method": method, "params": params})
}

pub(crate) fn response(id: &Value, result: impl Serialize) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "result": result})
}

/// Every request gets an answer, or the agent would wait for ever.
pub(crate) fn unsupported(id: &Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "error": {"code": -32601, "message": "Method not found"}})
}
