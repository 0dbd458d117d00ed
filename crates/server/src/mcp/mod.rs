//! The Model Context Protocol, on standard input and output and over HTTP.

mod handler;
mod http;
mod stdio;

use async_trait::async_trait;
use serde_json::Value;

pub use self::http::serve_http;
pub use self::stdio::serve_stdio;

use crate::MAX_REQUEST_BYTES;

/// One tool, as a model sees it.
#[derive(Debug, Clone)]
pub struct Tool {
    /// Its name.
    pub name: &'static str,
    /// When and how to use it.
    pub description: &'static str,
    /// The JSON schema of its arguments.
    pub schema: Value,
}

/// The tools that a server offers.
#[async_trait]
pub trait Toolbox: Send + Sync + 'static {
    /// All of them.
    fn tools(&self) -> Vec<Tool>;

    /// Calls one, or returns `None` if there is none of this name. A result whose `ok` is not `true`
    /// is an error.
    async fn call(&self, name: &str, arguments: Value) -> Option<Value>;
}
