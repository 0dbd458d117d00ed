//! One file or folder for each command.

pub mod doctor;
pub mod goal;
pub mod run;
