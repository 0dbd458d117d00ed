//! The user's own folder, which holds everything that must be trusted.

use std::fs::{self, File, Permissions, TryLockError};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use goal_core::text::digest;

use crate::error::At;
use crate::files::{create_private_folder, open_private};
use crate::{Activity, Node, StoreError};

/// `~/.anet`, or wherever `ANET_HOME` moves it.
#[derive(Debug, Clone)]
pub struct Home {
    path: PathBuf,
}

/// Keeps other processes out of a folder or a node until it is dropped.
#[derive(Debug)]
pub struct FolderLock {
    files: Vec<File>,
}

impl Drop for FolderLock {
    fn drop(&mut self) {
        // Closing does this too, but late if a child is between fork and exec with our descriptors.
        self.files.iter().for_each(|file| _ = file.unlock());
    }
}

impl Home {
    /// Opens the folder, making it if need be, and closes it to other users.
    pub fn create(path: &Path) -> Result<Home, StoreError> {
        create_private_folder(path)?;
        let mode = fs::metadata(path).at("open", path)?.permissions().mode();
        // The sticky bit marks a folder that is shared on purpose, such as /tmp.
        if mode & 0o077 != 0 && mode & 0o1000 == 0 {
            fs::set_permissions(path, Permissions::from_mode(0o700)).at("make private", path)?;
        }
        Ok(Home { path: path.canonicalize().at("open", path)? })
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The user's settings file.
    pub fn config(&self) -> PathBuf {
        self.path.join("config.json")
    }

    /// A folder for what an unfinished goal needs beside its record, such as its baseline.
    pub fn goal_folder(&self, id: &str) -> Result<PathBuf, StoreError> {
        let path = self.path.join("goals").join(file_name(id));
        create_private_folder(&path).map(|()| path)
    }

    /// The records of when turns and checks run: the whole project's, and the node's own.
    pub fn activity(&self, node: &Node) -> Result<[Activity; 2], StoreError> {
        let open = |name: &str| self.lock_file("activity", name).map(|file| Activity { file });
        Ok([open(&node.project.to_string_lossy())?, open(&node.claim_key())?])
    }

    /// Where a node listens. A home whose path is too long for a socket gets a private folder in `/tmp`.
    pub fn socket(&self, node: &Node) -> Result<PathBuf, StoreError> {
        let path = self.lock_path("socket", &node.claim_key())?;
        if path.as_os_str().len() < 100 {
            return Ok(path);
        }
        let user = rustix::process::geteuid().as_raw();
        let folder = PathBuf::from(format!("/tmp/anet-{user}"));
        create_private_folder(&folder)?;
        let metadata = fs::symlink_metadata(&folder).at("open", &folder)?;
        if !metadata.is_dir() || metadata.uid() != user || metadata.mode() & 0o077 != 0 {
            return Err(StoreError::Content {
                path: folder,
                problem: "it is not a private folder of yours, and ANET_HOME is too long for a socket".into(),
            });
        }
        Ok(folder.join(format!("{:016x}", digest(&path.to_string_lossy()))))
    }

    pub(crate) fn worktrees(&self) -> PathBuf {
        self.path.join("worktrees")
    }

    /// Takes a folder for one continuous goal.
    pub fn lock_folder(&self, folder: &Path) -> Result<FolderLock, StoreError> {
        // Sharing the folders above it keeps out a goal that works on one of those.
        let lock = |path: &Path| {
            let file = self.lock_file("folder", &path.to_string_lossy())?;
            match if path == folder { file.try_lock() } else { file.try_lock_shared() } {
                Ok(()) => Ok(file),
                Err(TryLockError::WouldBlock) => Err(StoreError::FolderBusy(path.into())),
                Err(TryLockError::Error(error)) => Err(error).at("lock", path),
            }
        };
        Ok(FolderLock { files: folder.ancestors().map(lock).collect::<Result<_, _>>()? })
    }

    /// Takes the right to change a node's state and files, unless another process has it.
    pub fn try_lock_node(&self, node: &Node) -> Result<Option<FolderLock>, StoreError> {
        let file = self.lock_file("desk", &node.claim_key())?;
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => Ok(None),
            locked => locked.at("lock", &self.path).map(|()| Some(FolderLock { files: vec![file] })),
        }
    }

    /// What a shared store knows this home by. The first caller's `fresh_id` is kept.
    #[cfg(feature = "postgres")]
    pub(crate) fn site_id(&self, fresh_id: String) -> Result<String, StoreError> {
        let (path, lock) = (self.path.join("site-id"), self.lock_file("site", "")?);
        lock.lock().at("lock", &path)?;
        if !path.exists() {
            crate::files::replace(&path, fresh_id.as_bytes())?;
        }
        Ok(crate::read_text(File::open(&path).at("read", &path)?, &path, 200)?.trim().into())
    }

    /// Lock files are never removed, since two processes could then lock different files of one name.
    pub(crate) fn lock_file(&self, kind: &str, subject: &str) -> Result<File, StoreError> {
        open_private(&self.lock_path(kind, subject)?)
    }

    pub(crate) fn lock_path(&self, kind: &str, subject: &str) -> Result<PathBuf, StoreError> {
        let locks = self.path.join("locks");
        create_private_folder(&locks)?;
        Ok(locks.join(format!("{kind}-{:016x}", digest(subject))))
    }
}

/// An id that comes from a file can hold anything.
fn file_name(id: &str) -> String {
    match id.len() <= 64 && !id.is_empty() && id.chars().all(|c| c.is_ascii_alphanumeric() || c == '-') {
        true => id.to_owned(),
        false => format!("_{:016x}", digest(id)),
    }
}
