//! The real agent programs: which versions, and how to point each at the scripted model.

mod install;
mod table;

use std::path::Path;

use anyhow::{Context, Result};
pub use install::{BIOME, INSPECTOR, TYPESCRIPT, cache, install, install_packages};
use serde_json::Value;
pub use table::AGENTS;

use crate::model::Call;

/// A program from npm. `{arch}` stands for the processor, in npm's words.
pub struct Package {
    /// The command, which for an agent is also its name for `--agent`.
    pub command: &'static str,
    npm: &'static str,
    version: &'static str,
    /// The program, under `node_modules`.
    file: &'static str,
}

pub struct Agent {
    pub package: Package,
    /// `{url}` stands for the model's address, here and in `settings`.
    environment: &'static [(&'static str, &'static str)],
    /// A file under the home folder, and its text.
    settings: (&'static str, &'static str),
    /// How a model asks it to run a command.
    pub shell: fn(&str) -> Call,
    /// What a model adds to that call for a command that the agent's sandbox would stop.
    pub escalation: &'static [(&'static str, &'static str)],
    /// How a model asks it to write a line of text to a file.
    pub write: fn(&str, &str) -> Call,
    /// How a model asks it to call a tool of anet's MCP server, `loops`.
    pub loops: fn(&str, Value) -> Call,
    /// The protocol that it speaks as a long-lived process, and the command for that.
    pub server: (Protocol, &'static str),
    /// The shell commands for a first turn and for each later one, with the prompt in `$prompt`.
    /// Like `server`, they turn off the extra model requests that anet turns off.
    pub respawn: [&'static str; 2],
}

#[derive(Clone, Copy)]
pub enum Protocol {
    StreamJson,
    AppServer,
    Acp,
}

impl Agent {
    pub fn named(name: &str) -> Result<&'static Agent> {
        AGENTS.iter().find(|agent| agent.name() == name).with_context(|| format!("no agent is called {name}"))
    }

    pub fn name(&self) -> &'static str {
        self.package.command
    }

    /// Writes its settings into `home`, and returns the environment that it needs.
    pub fn configure(&self, home: &Path, url: &str) -> Result<Vec<(&'static str, String)>> {
        let (file, text) = self.settings;
        crate::scratch::write(&home.join(file), &text.replace("{url}", url))?;
        Ok(self.environment.iter().map(|(name, value)| (*name, value.replace("{url}", url))).collect())
    }
}
