//! A node's doors: the local socket for messages, and the self-management tools over MCP. They decide
//! nothing; each turns what arrives into a command with its origin, and hands that to the node's desk.
#![deny(missing_docs, unreachable_pub)]

mod inbox;
pub mod mcp;
pub mod socket;
mod tools;

pub use inbox::{Inbox, Reply};
pub use tools::LoopTools;
