//! What every command needs of the machine: the user's home, the store and the present folder.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use goal_core::Origin;
use goal_core::text::one_line;
use goal_sched::system_time;
use goal_store::{Home, Node, Project, Published, Query, Settings, SqliteStore, Store, Stored};

use crate::error::{Error, Exit};
use crate::ui;

pub struct Machine {
    pub home: Home,
    pub store: Arc<dyn Store>,
    pub folder: PathBuf,
    user_home: Option<PathBuf>,
}

impl Machine {
    pub fn open() -> Result<Machine, Error> {
        let user_home = std::env::home_dir().map(|home| home.canonicalize().unwrap_or(home));
        let chosen = std::env::var_os("ANET_HOME").filter(|path| !path.is_empty()).map(PathBuf::from);
        let path = chosen.or_else(|| Some(user_home.as_ref()?.join(".anet")));
        let path = path
            .ok_or_else(|| Error::new(Exit::Error, "the home folder is unknown", "set HOME or ANET_HOME"))?;
        if std::env::var_os("ANET_STORE_URL").is_some_and(|url| !url.is_empty()) {
            let cause = "ANET_STORE_URL is set, but this anet has only its SQLite store";
            return Err(Error::new(Exit::Error, cause, "unset it"));
        }
        let here = |cause: String| {
            Error::new(Exit::Error, format!("cannot use this folder: {cause}"), "change to another")
        };
        let folder = std::env::current_dir().map_err(|error| here(error.to_string()))?;
        folder.to_str().ok_or_else(|| here("its path is not valid UTF-8".into()))?;
        let home = Home::create(&path)?;
        Ok(Machine { store: Arc::new(SqliteStore::open(&home)?), home, folder, user_home })
    }

    pub fn project(&self) -> Result<Project, Error> {
        Ok(Project::find(&self.folder, &self.home, self.user_home.as_deref())?)
    }

    /// The git checkout around a folder, if there is one.
    pub fn checkout<'a>(&self, folder: &'a Path) -> Option<&'a Path> {
        goal_store::checkout_root(folder, self.user_home.as_deref())
    }

    pub fn settings(&self) -> Result<Settings, Error> {
        let settings = Settings::read(&self.home.config())?;
        for key in settings.unknown_keys() {
            ui::warn(format!("{}: `{key}` is not a setting, and is ignored", self.home.config().display()));
        }
        Ok(settings)
    }

    /// Who is at the keyboard: a person, or something that one of this store's goals started.
    pub fn origin(&self) -> Origin {
        if goal_process::is_supervised_for(self.home.path()) { Origin::Agent } else { Origin::Owner }
    }

    /// The one goal whose id starts with `prefix`: in this project if there is any, else anywhere.
    pub async fn find(&self, node: Option<&str>, prefix: &str) -> Result<Stored, Error> {
        let prefix = prefix.trim().to_lowercase();
        if prefix.is_empty() {
            return Err(Error::usage("the goal's id is empty", "`anet goal list` shows the ids"));
        }
        let query = Query { node: node.map(str::to_owned), id_prefix: prefix.clone(), ..Query::default() };
        let mut found = self.store.list(&query).await?;
        let is_here =
            |stored: &Stored| self.project().is_ok_and(|project| project.root() == stored.node.project);
        if found.len() > 1 && found.iter().any(is_here) {
            found.retain(is_here);
        }
        match <[Stored; 1]>::try_from(found) {
            Ok([stored]) => Ok(stored),
            Err(none) if none.is_empty() => {
                let place = node.map(|node| format!(" on node `{node}`")).unwrap_or_default();
                let cause = format!("there is no goal `{}`{place}", one_line(&prefix, 60));
                Err(Error::new(Exit::Error, cause, "`anet goal list --all --everywhere` shows every goal"))
            }
            Err(several) => {
                let ids: Vec<_> = several.iter().take(5).map(|stored| stored.goal.id()).collect();
                let cause = format!("`{prefix}` fits {} goals, such as {}", several.len(), ids.join(", "));
                Err(Error::new(Exit::Error, cause, "give more of the id"))
            }
        }
    }

    /// Brings a node's `goals.json` up to date, and returns what a person should know about that.
    pub async fn publish(&self, node: &Node) -> Option<String> {
        match goal_store::publish(&*self.store, &self.home, node, system_time()).await {
            Ok(Published::Written) => None,
            Ok(Published::LeftAlone(path)) => Some(format!(
                "{} was not made by anet, so it is left alone; `anet goal list` has anet's goals",
                path.display()
            )),
            Ok(Published::SetAside(copy)) => Some(format!(
                "goals.json was edited or damaged, which changes no goal; it is written afresh, and that version is kept as {}",
                copy.display()
            )),
            Err(error) => Some(format!("goals.json is out of date, though the store is not: {error}")),
        }
    }
}
