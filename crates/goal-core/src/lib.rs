//! Core.
#![deny(missing_docs, unreachable_pub)]

mod contract;
mod failure;
mod marker;
pub mod permission;
mod reply;
pub mod schedule;
pub mod shell;
mod spec;
mod status;
pub mod text;
pub mod time;
mod usage;
mod verdict;
mod wait;

pub use contract::Contract;
pub use failure::{Failure, FailureClass};
pub use marker::Marker;
pub use reply::ReplyBuffer;
pub use spec::*;
pub use status::*;
pub use time::Timestamp;
pub use usage::{Conversation, Usage};
pub use verdict::*;
pub use wait::*;
