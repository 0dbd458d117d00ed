//! The MCP endpoint, as a client with no SDK sees it.
#![cfg(test)]

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use goal_server::mcp::{Tool, Toolbox, serve_http};
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

const GOOD: &str = "POST /mcp HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Bearer secret";
const PING: &str = r#"{"jsonrpc":"2.0","id":1,"method":"ping"}"#;

struct Echo;

#[async_trait::async_trait]
impl Toolbox for Echo {
    fn tools(&self) -> Vec<Tool> {
        vec![Tool { name: "echo", description: "Echoes.", schema: json!({"type": "object"}) }]
    }

    async fn call(&self, name: &str, arguments: Value) -> Option<Value> {
        (name == "echo").then_some(arguments)
    }
}

struct Server {
    address: SocketAddr,
    stop: CancellationToken,
    task: JoinHandle<std::io::Result<()>>,
}

impl Server {
    async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (address, stop) = (listener.local_addr().unwrap(), CancellationToken::new());
        let task = tokio::spawn(serve_http(listener, "secret".into(), Arc::new(Echo), stop.clone()));
        Server { address, stop, task }
    }

    async fn send(&self, head: &str, body: &str) -> (u16, String) {
        let mut stream = TcpStream::connect(self.address).await.unwrap();
        let request = format!("{head}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{body}", body.len());
        // A refusal may close the connection before all is written, and so reset it.
        let _ = stream.write_all(request.as_bytes()).await;
        let mut reply = Vec::new();
        let _ = stream.read_to_end(&mut reply).await;
        let reply = String::from_utf8(reply).unwrap();
        (reply[9..12].parse().unwrap(), reply.split_once("\r\n\r\n").unwrap().1.to_owned())
    }

    async fn ask(&self, method: &str, params: Value) -> Value {
        let request = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
        let (status, body) = self.send(GOOD, &request.to_string()).await;
        assert_eq!(status, 200, "{body}");
        serde_json::from_str(&body).unwrap()
    }
}

#[tokio::test]
async fn a_handshake_names_the_server_and_its_tools() {
    let server = Server::start().await;
    let client = json!({"name": "test", "version": "1"});
    let hello = json!({"protocolVersion": "2024-11-05", "capabilities": {}, "clientInfo": client});
    for params in [hello, json!({}), Value::Null] {
        let result = &server.ask("initialize", params).await["result"];
        assert_eq!(result["serverInfo"]["name"], "loops");
        assert_eq!(result["protocolVersion"], "2024-11-05");
    }
    let notification = r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#;
    assert_eq!(server.send(GOOD, notification).await, (202, String::new()));
    assert_eq!(
        server.ask("tools/list", json!({})).await["result"]["tools"],
        json!([{"name": "echo", "description": "Echoes.", "inputSchema": {"type": "object"}}])
    );
}

#[tokio::test]
async fn a_call_needs_no_handshake_and_fails_unless_it_is_ok() {
    let server = Server::start().await;
    for (arguments, is_error) in
        [(json!({"ok": true}), false), (json!({"ok": false}), true), (json!({}), true)]
    {
        let answer = server.ask("tools/call", json!({"name": "echo", "arguments": arguments})).await;
        let content = json!([{"type": "text", "text": arguments.to_string()}]);
        assert_eq!(answer["result"], json!({"content": content, "isError": is_error}));
    }
    assert_eq!(server.ask("tools/call", json!({"name": "other"})).await["error"]["code"], -32601);
    assert_eq!(server.ask("other", json!({})).await["error"]["code"], -32601);
}

#[tokio::test]
async fn each_guard_has_its_status() {
    let server = Server::start().await;
    for (head, status) in [
        (format!("{GOOD}\r\nAccept: text/html\r\nContent-Type: application/x-www-form-urlencoded"), 200),
        (GOOD.replace("secret", "secreT"), 401),
        (GOOD.replace("secret", "secre"), 401),
        (GOOD.replace("Authorization", "Other"), 401),
        (GOOD.replace("/mcp", "/other"), 404),
        (GOOD.replace("POST", "GET"), 405),
        (GOOD.replace("127.0.0.1", "other.test"), 403),
        (format!("{GOOD}\r\nOrigin: http://other.test"), 403),
    ] {
        assert_eq!(server.send(&head, PING).await.0, status, "{head}");
    }
    for (size, status) in [(1024 * 1024, 200), (1024 * 1024 + 1, 413)] {
        assert_eq!(server.send(GOOD, &(" ".repeat(size - PING.len()) + PING)).await.0, status);
    }
    let (status, body) = server.send(GOOD, "{").await;
    assert!(status == 400 && body.contains("-32700"), "{status} {body}");
}

#[tokio::test]
async fn stopping_does_not_wait_for_an_open_connection() {
    let server = Server::start().await;
    let mut idle = TcpStream::connect(server.address).await.unwrap();
    assert_eq!(server.send(GOOD, PING).await.0, 200);
    server.stop.cancel();
    let ended = async {
        server.task.await.unwrap().unwrap();
        assert_eq!(idle.read(&mut [0]).await.unwrap(), 0);
    };
    tokio::time::timeout(Duration::from_secs(5), ended).await.unwrap();
}
