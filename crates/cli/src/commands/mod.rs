//! One file or folder for each command.

pub mod chat;
pub mod dashboard;
pub mod doctor;
pub mod goal;
pub mod info;
pub mod logs;
pub mod mcp;
pub mod node;
pub mod print;
pub mod run;
pub mod schedule;
pub mod trust;
