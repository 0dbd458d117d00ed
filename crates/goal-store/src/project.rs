//! Projects, their nodes, and the `.anet` folder.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use crate::error::At;
use crate::files::{create_private_folder, create_real_folder, open_if_present, read_text, replace};
use crate::{Home, NodeStore, StoreError};

const FOLDER: &str = ".anet";
const NODE_OF: &str = "node of ";
const ID_FILE: &str = "project-id";

/// A folder that has, or will have, a `.anet` folder.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Project {
    root: PathBuf,
}

/// A named agent set-up in a project, with its own goals.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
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
    /// The project that `folder` belongs to: the nearest that has a `.anet` of this user, or that the
    /// store knows, up to the git root; else the git root; else `folder` itself.
    pub async fn find(
        folder: &Path,
        home: &Home,
        user_home: Option<&Path>,
        store: &dyn NodeStore,
    ) -> Result<Project, StoreError> {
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
        let mut nearest = None;
        for root in folder.ancestors().take_while(|path| top.is_none_or(|top| path.starts_with(top))) {
            if !is_home(root) && (is_ours(root) || fact(store, &path_key(root)).await?.is_some()) {
                nearest = Some(root);
                break;
            }
        }
        match nearest.or(top).unwrap_or(folder) {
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

    /// The names of its nodes, whether the store or only its `.anet` knows them.
    pub async fn node_names(&self, store: &dyn NodeStore) -> Result<Vec<String>, StoreError> {
        let prefix = nodes_key(&self.root);
        let known = store
            .facts(&prefix)
            .await?
            .into_iter()
            .map(|(key, _)| key[prefix.len()..].trim_end_matches('\n').to_owned());
        let folders = fs::read_dir(self.root.join(FOLDER).join("nodes")).into_iter().flatten().flatten();
        let found = folders
            .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()))
            .filter_map(|entry| entry.file_name().into_string().ok());
        let names: BTreeSet<_> = known.chain(found).filter(|name| self.node(name).is_ok()).collect();
        Ok(names.into_iter().collect())
    }

    /// Where the store last knew this project, if it has been moved from there.
    pub async fn moved_from(&self, store: &dyn NodeStore) -> Result<Option<PathBuf>, StoreError> {
        let Some(id) = self.written_id() else { return Ok(None) };
        let old = fact(store, &id_key(&id))
            .await?
            .map(PathBuf::from)
            .filter(|old| *old != self.root && !old.exists());
        Ok(if old.is_some() && fact(store, &path_key(&self.root)).await?.is_none() { old } else { None })
    }

    /// Brings the goals and nodes of the project at `old` here.
    pub async fn take_over(&self, store: &dyn NodeStore, old: &Path) -> Result<(), StoreError> {
        let id = fact(store, &path_key(old)).await?.unwrap_or_default();
        let mut facts = vec![
            (path_key(old), None),
            (id_key(&id), Some(self.root.to_string_lossy().into())),
            (path_key(&self.root), Some(id)),
        ];
        for (key, state) in store.facts(&nodes_key(old)).await? {
            facts.extend([
                (key.replacen(&nodes_key(old), &nodes_key(&self.root), 1), Some(state)),
                (key, None),
            ]);
        }
        store.move_project(old, &self.root, &facts).await
    }

    fn written_id(&self) -> Option<String> {
        let path = self.root.join(FOLDER).join(ID_FILE);
        Some(read_text(open_if_present(&path).ok()??, &path, 200).ok()?.trim().to_owned())
    }

    /// Makes the worktrees of the project that was at `old` this one's.
    pub fn take_over_worktrees(&self, home: &Home, old: &Path) -> Result<(), StoreError> {
        let is_its = |worktree: &PathBuf| {
            fs::read(owner_file(worktree)).is_ok_and(|root| root == old.as_os_str().as_encoded_bytes())
        };
        let worktrees = fs::read_dir(home.worktrees()).into_iter().flatten().flatten();
        for worktree in worktrees.map(|entry| entry.path()).filter(is_its) {
            // Not `git worktree repair`, which in a copy of a repository takes the original's worktrees too.
            let link = fs::read_to_string(worktree.join(".git")).unwrap_or_default();
            let place = Path::new(link.trim_end()).file_name().zip(checkout_root(&self.root, None));
            let record = place.map(|(name, top)| top.join(".git/worktrees").join(name));
            if let Some(record) = record.filter(|record| record.is_dir()) {
                replace(&worktree.join(".git"), format!("gitdir: {}\n", record.display()).as_bytes())?;
            }
            replace(&owner_file(&worktree), self.root.as_os_str().as_encoded_bytes())?;
        }
        Ok(())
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

// A line end closes each key, so that no key is the start of another.
fn path_key(root: &Path) -> String {
    format!("project at {}\n", root.display())
}

fn id_key(id: &str) -> String {
    format!("project id {id}\n")
}

fn nodes_key(root: &Path) -> String {
    format!("{NODE_OF}{}\n", root.display())
}

pub(crate) async fn fact(store: &dyn NodeStore, key: &str) -> Result<Option<String>, StoreError> {
    Ok(store.facts(key).await?.pop().map(|(_, value)| value))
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

    /// Every node that the store knows on this machine.
    pub async fn all(store: &dyn NodeStore) -> Result<Vec<Node>, StoreError> {
        let node = |(key, _): (String, String)| {
            let (project, name) = key.strip_prefix(NODE_OF)?.strip_suffix('\n')?.rsplit_once('\n')?;
            Node::new(project, name).ok()
        };
        Ok(store.facts(NODE_OF).await?.into_iter().filter_map(node).collect())
    }

    /// `.anet/nodes/<name>` in its project.
    pub fn folder(&self) -> PathBuf {
        self.project.join(FOLDER).join("nodes").join(&self.name)
    }

    /// The key of a [fact](NodeStore::facts) of this kind about it, beside its state.
    pub fn fact_key(&self, kind: &str) -> String {
        format!("{}/{kind}/{}\n", nodes_key(&self.project), self.name)
    }

    /// The name of its lock and its socket, and the key of its [state](crate::NodeState).
    pub fn claim_key(&self) -> String {
        format!("{}{}\n", nodes_key(&self.project), self.name)
    }

    /// Makes sure that the store knows its project, and that the project's `.anet` has the id to be
    /// known by after a move. `fresh_id` is for a project that is new, or a copy of another.
    pub async fn register_project(&self, store: &dyn NodeStore, fresh_id: String) -> Result<(), StoreError> {
        let known = fact(store, &path_key(&self.project)).await?;
        let id = known.clone().unwrap_or(fresh_id);
        if known.is_none() {
            store
                .set_facts(&[
                    (path_key(&self.project), Some(id.clone())),
                    (id_key(&id), Some(self.project.to_string_lossy().into())),
                ])
                .await?;
        }
        if (Project { root: self.project.clone() }).written_id().as_ref() != Some(&id) {
            replace(&self.project.join(FOLDER).join(ID_FILE), format!("{id}\n").as_bytes())?;
        }
        Ok(())
    }

    /// Removes its folder, if it has one.
    pub fn remove_folder(&self) -> Result<(), StoreError> {
        let folder = self.create_folder()?;
        fs::remove_dir_all(&folder).at("remove", &folder)
    }

    /// Opens a file in its `logs` folder, to add to.
    pub fn open_log(&self, name: &str) -> Result<fs::File, StoreError> {
        let logs = self.create_folder()?.join("logs");
        create_real_folder(&logs)?;
        let (path, flags) = (logs.join(name), rustix::fs::OFlags::NOFOLLOW | rustix::fs::OFlags::NONBLOCK);
        fs::OpenOptions::new()
            .append(true)
            .create(true)
            .mode(0o600)
            .custom_flags(flags.bits() as i32)
            .open(&path)
            .at("write", &path)
    }

    /// Replaces a file in its folder, which only the user can read.
    pub fn write_file(&self, name: &str, content: &str) -> Result<(), StoreError> {
        replace(&self.create_folder()?.join(name), content.as_bytes())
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
