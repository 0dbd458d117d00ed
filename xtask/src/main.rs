//! The project's own tasks: `cargo xtask --help`.

mod transcripts;

use std::path::Path;

use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    Evidence(transcripts::evidence::Args),
    Judge(transcripts::judge::Args),
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Evidence(args) => transcripts::evidence::run(&args),
        Task::Judge(args) => transcripts::judge::run(&args),
    }
}

fn workspace_root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is inside the workspace")
}
