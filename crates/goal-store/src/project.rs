//! Projects, their nodes, and the `.anet` folder.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::files::{create_private_folder, create_real_folder, replace};
use crate::{Home, StoreError};

const FOLDER: &str = ".anet";

/// A folder that has, or will have, a `.anet` folder.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Project {
    root: PathBuf,
}

/// A named agent set-up in a project, with its own goals.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Node {
    /// The project's folder.
    pub project: PathBuf,
    /// The node's name.
    pub name: String,
}

/// The top of the git checkout that `folder` is in. A repository of dotfiles in `user_home` is none.
pub fn checkout_root<'a>(folder: &'a Path, user_home: Option<&Path>) -> Option<&'a Path> {
    folder.ancestors().find(|path| path.join(".git").exists()).filter(|root| Some(*root) != user_home)
}

impl Project {
    /// The project that `folder` belongs to: the nearest `.anet` of this user up to the git root, else
    /// the git root, else `folder` itself.
    pub fn find(folder: &Path, home: &Home, user_home: Option<&Path>) -> Result<Project, StoreError> {
        let top = checkout_root(folder, user_home);
        if let Some(worktree) = top.filter(|top| top.parent() == Some(&home.worktrees()))
            && let Ok(root) = fs::read_to_string(owner_file(worktree))
        {
            return Ok(Project { root: root.into() });
        }
        let is_home = |root: &Path| Some(root) == user_home || root.join(FOLDER) == home.path();
        let is_ours = |root: &Path| {
            let metadata = fs::symlink_metadata(root.join(FOLDER));
            metadata.is_ok_and(|metadata| {
                metadata.is_dir() && metadata.uid() == rustix::process::geteuid().as_raw()
            })
        };
        let mut candidates =
            folder.ancestors().take_while(|path| top.is_none_or(|top| path.starts_with(top)));
        match candidates.find(|root| !is_home(root) && is_ours(root)).or(top).unwrap_or(folder) {
            root if is_home(root) => Err(StoreError::ProjectIsHome(root.into())),
            root => Ok(Project { root: root.into() }),
        }
    }

    /// Its folder.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// One of its nodes, which need not exist.
    pub fn node(&self, name: &str) -> Result<Node, StoreError> {
        Node::new(&self.root, name)
    }

    /// A new place for a git worktree, which will count as part of this project.
    pub fn place_worktree(&self, home: &Home, name: &str) -> Result<PathBuf, StoreError> {
        create_private_folder(&home.worktrees())?;
        let project = self.root.file_name().unwrap_or_default().to_string_lossy();
        let worktree = home.worktrees().join(format!("{project}-{name}"));
        replace(&owner_file(&worktree), self.root.as_os_str().as_encoded_bytes())?;
        Ok(worktree)
    }
}

fn owner_file(worktree: &Path) -> PathBuf {
    worktree.with_added_extension("project")
}

impl Node {
    /// Checks that the name can be a folder's on every system.
    pub fn new(project: impl Into<PathBuf>, name: &str) -> Result<Node, StoreError> {
        let is_bad = |c: char| c.is_whitespace() || c.is_control() || r#"./\:*?"<>|"#.contains(c);
        if name.is_empty() || name.chars().count() > 64 || name.contains(is_bad) {
            return Err(StoreError::NodeName(goal_core::text::one_line(name, 80)));
        }
        Ok(Node { project: project.into(), name: name.into() })
    }

    /// `.anet/nodes/<name>` in its project.
    pub fn folder(&self) -> PathBuf {
        self.project.join(FOLDER).join("nodes").join(&self.name)
    }

    /// Makes its folder, in a `.anet` that git ignores.
    pub fn create_folder(&self) -> Result<PathBuf, StoreError> {
        let (top, folder) = (self.project.join(FOLDER), self.folder());
        if !self.project.is_dir() {
            return Err(StoreError::Content {
                path: self.project.clone(),
                problem: "the project is gone".into(),
            });
        }
        [&top, &top.join("nodes"), &folder].into_iter().try_for_each(|path| create_real_folder(path))?;
        if !top.join(".gitignore").exists() {
            replace(&top.join(".gitignore"), b"*\n")?;
        }
        Ok(folder)
    }
}
