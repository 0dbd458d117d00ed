//! A node's doors: its local socket, the self-management tools over MCP, the dashboard, and the link to an
//! Agent Network hub. They decide nothing; each turns what arrives into a command with its origin, and hands
//! that to the node's desk or its conversation.
//!
//! A [`Toolbox`](mcp::Toolbox) is what MCP clients call. This one is for a node that is not running:
//!
//! ```
//! use goal_server::mcp::Toolbox;
//! use goal_server::socket::RelayedTools;
//! # tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
//! let tools = RelayedTools("/no/such/socket".into());
//! assert_eq!(tools.tools().len(), 6);
//! let result = tools.call("list_my_loops", serde_json::json!({})).await;
//! assert_eq!(result.map(|result| result["ok"].clone()), Some(false.into()));
//! # }); Ok::<(), std::io::Error>(())
//! ```
#![deny(missing_docs, unreachable_pub)]

pub mod dashboard;
mod http;
pub mod hub;
mod inbox;
pub mod mcp;
mod reports;
pub mod socket;
mod tools;

pub use inbox::{Inbox, Reply};
pub use tools::LoopTools;

/// The most bytes in a request, at any door.
pub const MAX_REQUEST_BYTES: usize = 1024 * 1024;
