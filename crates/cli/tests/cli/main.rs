//! The real `anet` against stand-in agents, with an empty environment and a scratch home.
#![allow(clippy::unwrap_used)]

mod bad_input;
mod chat;
mod dashboard;
mod goals;
mod hub;
mod hub_clock;
mod judges;
mod manual;
mod node_files;
mod nodes;
mod origins;
mod proof;
mod running;
mod sandbox;
mod server;
mod stand_in_hub;
mod stopping;
mod terminal;
mod tools;
