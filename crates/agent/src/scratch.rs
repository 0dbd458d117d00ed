//! Settings that an agent takes only from a file. They never go into the project or the agent's home.

use std::path::PathBuf;
use std::{fs, io};

use goal_core::Failure;
use tempfile::TempDir;

/// Writes a file in a new private folder, which lasts as long as the first value.
pub(crate) fn file(name: &str, content: &str) -> Result<(TempDir, PathBuf), Failure> {
    let write = || -> io::Result<_> {
        let private = std::os::unix::fs::PermissionsExt::from_mode(0o700);
        let folder = tempfile::Builder::new().prefix("anet-").permissions(private).tempdir()?;
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap_or(folder.path()))?;
        fs::write(&path, content)?;
        Ok((folder, path))
    };
    write().map_err(|error| {
        Failure::other(format!("cannot write the agent's settings to a temporary folder: {error}"))
    })
}
