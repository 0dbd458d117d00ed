//! What is started to run an agent.

use std::path::PathBuf;

use goal_core::Failure;
use goal_process::Launch;
use serde_json::Value;
use tokio::io::AsyncReadExt;

use crate::{Context, scratch};

const MAX_LISTING: u64 = 8 * 1024 * 1024;

#[derive(Clone)]
pub(crate) struct Program {
    path: PathBuf,
    arguments: Vec<String>,
}

impl Program {
    pub(crate) fn at(path: impl Into<PathBuf>) -> Self {
        Program { path: path.into(), arguments: Vec::new() }
    }

    pub(crate) fn shell(command: &str) -> Self {
        Program { path: "/bin/sh".into(), arguments: vec!["-c".into(), command.into()] }
    }

    pub(crate) fn launch(&self, context: &Context) -> Launch {
        context.prepare(Launch::new(&self.path).args(&self.arguments))
    }

    /// The JSON object that it prints when given `question`, or null if it prints none.
    pub(crate) async fn listing(&self, question: &[&str], context: &Context) -> Result<Value, Failure> {
        // Into a file, since opencode exits before it has written more than a pipe holds.
        let (_folder, file) = scratch::file("listing", "")?;
        let launch = Launch::shell(r#"exec "$@" > "$0""#).args([&file, &self.path]);
        let launch = context.prepare(launch.args(&self.arguments).args(question));
        let child = context.supervisor.spawn(&launch).map_err(|error| Failure::other(error.to_string()))?;
        // Whatever goes wrong from here on shows as a listing that cannot be read.
        let _ = child.finish(b"", std::future::pending(), |_, _: &str| {}).await;
        let mut listing = String::new();
        if let Ok(file) = tokio::fs::File::open(file).await {
            let _ = file.take(MAX_LISTING).read_to_string(&mut listing).await;
        }
        // A plugin may print something before or after it.
        let start = listing.rfind("\n{\n").unwrap_or(0);
        let first = serde_json::Deserializer::from_str(&listing[start..]).into_iter().next();
        Ok(first.and_then(Result::ok).filter(Value::is_object).unwrap_or_default())
    }
}
