//! A scratch PostgreSQL from Debian's packages, on loopback. It ends when it is dropped.

pub mod member;

use std::fs::{self, File, Permissions};
use std::io::Write;
use std::net::{Ipv4Addr, TcpListener};
use std::os::unix::fs::{PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result};
use rustix::process::{Pid, Signal, geteuid, kill_process};
use tempfile::TempDir;

use crate::{command, wait};

pub const PASSWORD: &str = "hush-7c1d9e";
/// PostgreSQL refuses to run as root, who has it run as this user instead.
const NOBODY: u32 = 65534;
/// Nothing of it is outside its folder.
const SETTINGS: &str = "listen_addresses = '127.0.0.1'
unix_socket_directories = ''
dynamic_shared_memory_type = mmap";

pub struct Server {
    programs: PathBuf,
    folder: TempDir,
    port: u16,
    child: Option<Child>,
}

/// The programs of the newest version that is installed.
fn programs() -> Result<PathBuf> {
    let versions = fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
    let newest = versions
        .filter(|version| version.path().join("bin/initdb").exists())
        .max_by_key(|version| version.file_name().to_str().and_then(|name| name.parse::<u32>().ok()));
    Ok(newest.context("there is no PostgreSQL server; install Debian's `postgresql`")?.path().join("bin"))
}

/// Below the ports that the system hands out, so that no client takes it while the server is down.
fn free_port() -> Result<u16> {
    let mut ports = std::iter::repeat_with(|| fastrand::u16(20_000..30_000)).take(100);
    ports.find(|port| TcpListener::bind((Ipv4Addr::LOCALHOST, *port)).is_ok()).context("no port is free")
}

impl Server {
    /// A running server with these lines added to its `postgresql.conf`.
    pub fn new(settings: &str) -> Result<Server> {
        let folder =
            tempfile::Builder::new().permissions(Permissions::from_mode(0o700)).tempdir_in("/tmp")?;
        let password = folder.path().join("password");
        fs::write(&password, PASSWORD)?;
        if geteuid().is_root() {
            [folder.path(), &password].iter().try_for_each(|path| chown(path, Some(NOBODY), Some(NOBODY)))?;
        }
        let mut server = Server { programs: programs()?, folder, port: free_port()?, child: None };
        let options = "--username anet --pwfile password --auth scram-sha-256 --encoding UTF8 --no-sync data";
        command::output(server.program("initdb").args(options.split(' ')))?;
        server.configure(&format!("{SETTINGS}\nport = {}\n{settings}", server.port))?;
        server.start().map(|()| server)
    }

    /// Adds lines to its `postgresql.conf`, for its next start.
    pub fn configure(&self, settings: &str) -> Result<()> {
        let mut file = File::options().append(true).open(self.folder.path().join("data/postgresql.conf"))?;
        Ok(writeln!(file, "{settings}")?)
    }

    fn program(&self, name: &str) -> Command {
        let mut program = Command::new(self.programs.join(name));
        program.env_clear().current_dir(&self.folder).stdin(Stdio::null());
        if geteuid().is_root() {
            program.uid(NOBODY).gid(NOBODY);
        }
        program
    }

    /// Its URL, with these options.
    pub fn url(&self, options: &str) -> String {
        let mark = if options.is_empty() { "" } else { "?" };
        format!("postgres://anet:{PASSWORD}@127.0.0.1:{}/postgres{mark}{options}", self.port)
    }

    /// One of PostgreSQL's own clients, set to log in.
    pub fn client(&self, name: &str) -> Command {
        let (mut client, port) = (self.program(name), self.port.to_string());
        client.envs([("PGHOST", "127.0.0.1"), ("PGPORT", &port), ("PGDATABASE", "postgres")]);
        client.envs([("PGUSER", "anet"), ("PGPASSWORD", PASSWORD)]);
        client
    }

    /// The rows of the statements' answers, one a line, with `|` between columns.
    pub fn sql(&self, statements: &str) -> Result<String> {
        Ok(command::output(self.client("psql").args(["-XAtqc", statements]))?.trim_end().into())
    }

    /// The process whose children serve the connections.
    pub fn pid(&self) -> Option<u32> {
        self.child.as_ref().map(Child::id)
    }

    pub fn log(&self) -> PathBuf {
        self.folder.path().join("log")
    }

    /// Starts it, and waits until it answers.
    pub fn start(&mut self) -> Result<()> {
        let log = File::options().create(true).append(true).open(self.log())?;
        self.child = Some(self.program("postgres").args(["-D", "data"]).stderr(log).spawn()?);
        let answers = wait::within(member::PATIENCE, || self.sql("SELECT 1").map(drop));
        answers.with_context(|| fs::read_to_string(self.log()).unwrap_or_default())
    }

    /// Stops it with no checkpoint, so that its next start recovers as from a crash.
    pub fn stop(&mut self) -> Result<()> {
        if let Some(mut child) = self.child.take() {
            kill_process(Pid::from_child(&child), Signal::QUIT)?;
            child.wait()?;
        }
        Ok(())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // It fails only if the server has gone already.
        let _ = self.stop();
    }
}
