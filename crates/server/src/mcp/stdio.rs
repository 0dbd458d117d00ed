//! One client, on standard input and output.

use std::io;
use std::sync::Arc;

use rmcp::RoleServer;
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::service::serve_directly;
use rmcp::transport::Transport;
use rmcp::transport::async_rw::AsyncRwTransport;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite};
use tokio::sync::watch;

use super::handler::Handler;
use super::{MAX_REQUEST_BYTES, Toolbox};

/// Serves until input ends and what was already asked has been answered.
pub async fn serve_stdio(toolbox: Arc<dyn Toolbox>) -> io::Result<()> {
    serve(tokio::io::stdin(), tokio::io::stdout(), toolbox).await
}

async fn serve(
    input: impl AsyncRead + Send + Unpin + 'static,
    output: impl AsyncWrite + Send + Unpin + 'static,
    toolbox: Arc<dyn Toolbox>,
) -> io::Result<()> {
    // The SDK drops a last line that has no line end.
    let lines = AsyncRwTransport::new(input.chain(&b"\n"[..]), output);
    let transport =
        Patient { lines: lines.with_max_line_length(MAX_REQUEST_BYTES), open: watch::Sender::new(()) };
    // Directly, so that a script need not send `initialize` first.
    serve_directly(Handler(toolbox), transport, None).waiting().await.map(drop).map_err(io::Error::other)
}

/// Holds back the end of input while requests are open, as the SDK would give them only five seconds.
struct Patient<Lines> {
    lines: Lines,
    /// Each request carries a receiver, which is dropped with its handler's context.
    open: watch::Sender<()>,
}

impl<Lines: Transport<RoleServer>> Transport<RoleServer> for Patient<Lines> {
    type Error = Lines::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = Result<(), Self::Error>> + Send + 'static {
        self.lines.send(message)
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        let Some(mut message) = self.lines.receive().await else {
            self.open.closed().await;
            return None;
        };
        message.insert_extension(self.open.subscribe());
        Some(message)
    }

    async fn close(&mut self) -> Result<(), Self::Error> {
        self.lines.close().await
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use serde_json::{Value, json};

    use super::*;
    use crate::mcp::Tool;

    struct Slow;

    #[async_trait::async_trait]
    impl Toolbox for Slow {
        fn tools(&self) -> Vec<Tool> {
            Vec::new()
        }

        async fn call(&self, _: &str, _: Value) -> Option<Value> {
            tokio::time::sleep(Duration::from_secs(60)).await;
            Some(json!({"ok": true}))
        }
    }

    fn call(id: u32, padding: usize) -> Value {
        let params = json!({"name": "slow", "arguments": {"padding": "x".repeat(padding)}});
        json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params})
    }

    async fn answers(input: String) -> Vec<Value> {
        let (output, mut written) = tokio::io::duplex(64 * 1024);
        serve(io::Cursor::new(input), output, Arc::new(Slow)).await.unwrap();
        let mut text = String::new();
        written.read_to_string(&mut text).await.unwrap();
        text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    #[tokio::test(start_paused = true)]
    async fn a_slow_call_is_answered_after_input_ends_with_or_without_a_line_end() {
        let notification = json!({"jsonrpc": "2.0", "method": "notifications/initialized"});
        for end in ["", "\n"] {
            let answers = answers(format!("{notification}\n{}{end}", call(1, 0))).await;
            assert_eq!(answers.len(), 1, "{answers:?}");
            assert_eq!(answers[0]["result"]["content"][0]["text"], r#"{"ok":true}"#);
        }
    }

    #[tokio::test(start_paused = true)]
    async fn a_request_over_the_limit_is_refused_and_the_next_is_served() {
        let (over, under) = (call(1, MAX_REQUEST_BYTES), call(2, MAX_REQUEST_BYTES - 200));
        let answers = answers(format!("{over}\nnot JSON\n{under}\n")).await;
        assert!(answers[0]["id"] == 1 && answers[0]["error"].is_object(), "{answers:?}");
        let last = answers.last().unwrap();
        assert!(last["id"] == 2 && last["result"]["isError"] == false, "{answers:?}");
    }
}
