//! Installs pinned programs from npm, with their scripts off.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::{Agent, Package};
use crate::{cargo, command, scratch};

/// Gemini CLI needs a newer one than Debian has.
const NODE: Package = Package {
    command: "node",
    npm: "node-linux-{arch}",
    version: "22.24.0",
    file: "node-linux-{arch}/bin/node",
};
/// An MCP client from the protocol's makers.
pub const INSPECTOR: Package = Package {
    command: "mcp-inspector",
    npm: "@modelcontextprotocol/inspector",
    version: "2.19.0",
    file: ".bin/mcp-inspector",
};
/// Checks the types of the dashboard's script.
pub const TYPESCRIPT: Package =
    Package { command: "tsc", npm: "typescript", version: "7.1.2", file: ".bin/tsc" };
/// Lints the dashboard's script and styles, and checks their format.
pub const BIOME: Package =
    Package { command: "biome", npm: "@biomejs/biome", version: "2.6.12", file: ".bin/biome" };
/// What Grok's install script would do.
const UNPACK: &str = "const to = process.argv[1]; \
    fs.writeFileSync(to, zlib.brotliDecompressSync(fs.readFileSync(to + '.br')), {mode: 0o755})";

/// Where the programs are kept. Their commands are in its `bin`.
pub fn cache() -> Result<PathBuf> {
    cargo::cache("agents")
}

pub fn install<'a>(agents: impl IntoIterator<Item = &'a Agent>) -> Result<()> {
    install_packages(agents.into_iter().map(|agent| &agent.package))
}

pub fn install_packages<'a>(packages: impl IntoIterator<Item = &'a Package>) -> Result<()> {
    let (cache, mut packages) = (cache()?, packages.into_iter().peekable());
    fs::create_dir_all(cache.join("bin"))?;
    let node = packages.peek().map(|_| &NODE);
    node.into_iter().chain(packages).try_for_each(|package| package.install(&cache))
}

impl Package {
    /// Installs a tool that needs no seal, and gives the command that runs it on the pinned Node.js.
    pub fn tool(&self) -> Result<Command> {
        install_packages([self])?;
        let bin = cache()?.join("bin");
        let mut node = Command::new(bin.join(NODE.command));
        node.arg(bin.join(self.command));
        Ok(node)
    }

    /// The link is made last, so an install that was cut off is done again.
    fn install(&self, cache: &Path) -> Result<()> {
        let arch = if cfg!(target_arch = "aarch64") { "arm64" } else { "x64" };
        let pinned = format!("{}@{}", self.npm.replace("{arch}", arch), self.version);
        let folder = PathBuf::from(format!("{}-{}", self.command, self.version));
        let file = folder.join("node_modules").join(self.file.replace("{arch}", arch));
        // Relative, because a seal shows the cache at another path.
        let (link, target) = (cache.join("bin").join(self.command), Path::new("..").join(&file));
        if link.exists() && fs::read_link(&link)? == target {
            return Ok(());
        }

        eprintln!("Installing {pinned}");
        let (folder, file) = (cache.join(folder), cache.join(file));
        if folder.exists() {
            fs::remove_dir_all(&folder)?;
        }
        scratch::write(&folder.join("package.json"), "{}")?;
        let mut npm = command::words("npm install --ignore-scripts --no-audit --no-fund --prefer-offline");
        command::output(npm.arg(&pinned).current_dir(&folder))
            .context("the agents are installed with npm")?;
        if file.with_extension("br").exists() {
            command::output(Command::new(cache.join("bin/node")).args(["-e", UNPACK]).arg(&file))?;
        }
        ensure!(file.exists(), "{pinned} has no {}", file.display());
        if link.is_symlink() {
            fs::remove_file(&link)?;
        }
        Ok(symlink(target, link)?)
    }
}
