//! What every command needs of the machine: the user's home, the store and the present folder.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use goal_core::Origin;
use goal_core::text::one_line;
use goal_sched::{Desk, Setup, system_time};
use goal_store::{Config, Home, Node, NodeStore, Project, Query, SqliteStore, Stored};

use crate::error::{Error, Exit};
use crate::ui;

pub const DEFAULT_NODE: &str = "default";

/// Agent Network's variables, and the settings that they stand for.
const OVERRIDES: [(&str, &str); 2] = [
    ("COMMHUB_MAX_CONSECUTIVE_FAILURES", "goals.max_failures"),
    ("COMMHUB_MAX_GOALS_PER_NODE", "flags.maxGoals"),
];

pub struct Machine {
    pub home: Home,
    pub store: Arc<dyn NodeStore>,
    pub folder: PathBuf,
    /// Who is at the keyboard: a person, or something that one of this store's goals started.
    pub origin: Origin,
    user_home: Option<PathBuf>,
    /// Whether only this machine's processes and logs matter, so that no server is needed.
    is_offline: bool,
}

impl Machine {
    /// Opens the store for some work, and closes it afterwards.
    pub async fn with<T>(work: impl AsyncFnOnce(&Machine) -> Result<T, Error>) -> Result<T, Error> {
        let machine = Machine::open().await?;
        let done = work(&machine).await;
        machine.store.close().await;
        done
    }

    pub async fn open() -> Result<Machine, Error> {
        Machine::open_as(false).await
    }

    /// For stopping a node and reading its log, which must work while a database is away.
    pub async fn offline() -> Result<Machine, Error> {
        Machine::open_as(true).await
    }

    async fn open_as(is_offline: bool) -> Result<Machine, Error> {
        let user_home = std::env::home_dir().map(|home| home.canonicalize().unwrap_or(home));
        let chosen = std::env::var_os("ANET_HOME").filter(|path| !path.is_empty()).map(PathBuf::from);
        let path = chosen.or_else(|| Some(user_home.as_ref()?.join(".anet")));
        let path = path
            .ok_or_else(|| Error::new(Exit::Error, "the home folder is unknown", "set HOME or ANET_HOME"))?;
        let here = |cause: String| {
            Error::new(Exit::Error, format!("cannot use this folder: {cause}"), "change to another")
        };
        let folder = std::env::current_dir().map_err(|error| here(error.to_string()))?;
        folder.to_str().ok_or_else(|| here("its path is not valid UTF-8".into()))?;
        let home = Home::create(&path)?;
        let origin = goal_sched::origin_of(&home, std::process::id());
        let store =
            if is_offline { Arc::new(SqliteStore::open(&home)?) } else { open_store(&home, &folder).await? };
        Ok(Machine { store, is_offline, home, folder, origin, user_home })
    }

    /// The project around the present folder, with its goals if it has been moved here.
    pub async fn project(&self) -> Result<Project, Error> {
        let project =
            Project::find(&self.folder, &self.home, self.user_home.as_deref(), &*self.store).await?;
        if let Some(old) = project.moved_from(&*self.store).await?
            && self.origin == Origin::Owner
            && !self.desk(project.node(DEFAULT_NODE)?).is_tracked().await
        {
            project.take_over_worktrees(&self.home, &old)?;
            project.take_over(&*self.store, &old).await?;
        }
        Ok(project)
    }

    /// The git checkout around a folder, if there is one.
    pub fn checkout<'a>(&self, folder: &'a Path) -> Option<&'a Path> {
        goal_store::checkout_root(folder, self.user_home.as_deref())
    }

    pub fn require_owner(&self, action: &'static str) -> Result<(), Error> {
        match self.origin {
            Origin::Owner => Ok(()),
            origin => Err(goal_core::Refusal::Forbidden { origin, action }.into()),
        }
    }

    pub fn desk(&self, node: Node) -> Desk {
        let mut overrides = Config::default();
        // A turn can set any variable, so only the owner's count.
        for (variable, key) in OVERRIDES.iter().filter(|_| self.origin == Origin::Owner) {
            let number = std::env::var(variable).ok().and_then(|text| text.trim().parse::<u32>().ok());
            overrides.set(key, number.filter(|number| *number > 0).map(|number| number.min(1000).into()));
        }
        Desk {
            store: self.store.clone(),
            home: self.home.clone(),
            node,
            overrides,
            clock: Arc::new(system_time),
        }
    }

    /// Each node of this project, with its files taken in.
    pub async fn desks(&self) -> Result<Vec<Desk>, Error> {
        let (project, mut desks) = (self.project().await?, Vec::new());
        for name in project.node_names(&*self.store).await? {
            desks.push(self.desk(project.node(&name)?));
            self.take_in(&desks[desks.len() - 1]).await?;
        }
        Ok(desks)
    }

    /// A node of this project, with its files taken in: by its folder's name, or else by a name or id in
    /// its `config.json`. `default` is made on first use.
    pub async fn node(&self, reference: &str) -> Result<Desk, Error> {
        let project = self.project().await?;
        let names = project.node_names(&*self.store).await?;
        let answers_to = |name: &&String| {
            let config =
                project.node(name).ok().and_then(|node| Config::read_node(&node.folder()).ok().flatten());
            config.is_some_and(|config| {
                ["node_id", "node_name", "name", "alias"]
                    .iter()
                    .any(|key| config.get(key).is_some_and(|value| value == reference))
            })
        };
        let found = names.iter().find(|name| *name == reference).or_else(|| names.iter().find(answers_to));
        let Some(name) = found.map(String::as_str).or((reference == DEFAULT_NODE).then_some(reference))
        else {
            project.node(reference)?;
            let known =
                if names.is_empty() { String::new() } else { format!("; it has {}", names.join(", ")) };
            let cause =
                format!("the project at {} has no node `{reference}`{known}", project.root().display());
            let elsewhere = Node::all(&*self.store)
                .await?
                .into_iter()
                .find(|node| node.name == reference && node.project.is_dir());
            let way = elsewhere.map(|node| {
                format!("one of that name is in {}, so change to that folder; or ", node.project.display())
            });
            return Err(Error::new(
                Exit::Error,
                cause,
                format!("{}make it with `anet node create {reference}`", way.unwrap_or_default()),
            ));
        };
        let desk = self.desk(project.node(name)?);
        if self.is_offline {
            return Ok(desk);
        }
        desk.state().await?;
        self.take_in(&desk).await.map(|()| desk)
    }

    async fn take_in(&self, desk: &Desk) -> Result<(), Error> {
        sync(desk).await;
        let Some(teams) = self.store.teams() else { return Ok(()) };
        if let Some((_, false)) = teams.find(&desk.node).await? {
            let name = &desk.node.name;
            ui::warn(format!(
                "{} has a shared node `{name}`, which this one has not joined; `anet node migrate {name}` joins it",
                teams.address()
            ));
        }
        let unfinished = Query::of(&desk.node).unfinished();
        if !SqliteStore::open(&self.home)?.revisions(&unfinished).await?.is_empty() {
            ui::warn(format!(
                "node `{0}` has unfinished goals in this machine's own store, which is not in use; `anet node migrate {0}` moves them",
                desk.node.name
            ));
        }
        Ok(())
    }

    /// The one goal whose id starts with `prefix`. With no node, it is this project's if there is any.
    pub async fn find(&self, node: Option<&str>, prefix: &str) -> Result<Stored, Error> {
        if prefix.trim().is_empty() {
            return Err(Error::usage("the goal's id is empty", "`anet goal list` shows the ids"));
        }
        let scope = match node {
            Some(node) => Query::of(&self.node(node).await?.node),
            None => Query {
                project: self.desks().await.ok().and_then(|mut desks| Some(desks.pop()?.node.project)),
                ..Query::default()
            },
        };
        let mut found = Vec::new();
        for (id_prefix, is_anywhere) in
            [(prefix.trim().to_owned(), false), (prefix.trim().to_lowercase(), node.is_none())]
        {
            if found.is_empty() {
                let project = scope.project.clone().filter(|_| !is_anywhere);
                found =
                    self.store.list(&Query { id_prefix, project, archived: true, ..scope.clone() }).await?;
            }
        }
        // An imported id can be the start of another.
        if let Some(exact) = found.iter().position(|stored| stored.goal.id() == prefix) {
            return Ok(found.swap_remove(exact));
        }
        match <[Stored; 1]>::try_from(found) {
            Ok([stored]) => Ok(stored),
            Err(none) if none.is_empty() => {
                let place = node.map(|node| format!(" on node `{node}`")).unwrap_or_default();
                let cause = format!("there is no goal `{}`{place}", one_line(prefix, 60));
                Err(Error::new(Exit::Error, cause, "`anet goal list --all --everywhere` shows every goal"))
            }
            Err(several) => {
                let ids: Vec<_> = several.iter().take(5).map(|stored| stored.goal.id()).collect();
                let cause = format!(
                    "`{prefix}` is ambiguous: it fits {} goals, such as {}",
                    several.len(),
                    ids.join(", ")
                );
                Err(Error::new(Exit::Error, cause, "give more of the id"))
            }
        }
    }
}

async fn open_store(home: &Home, folder: &Path) -> Result<Arc<dyn NodeStore>, Error> {
    let variable = |name| {
        std::env::var_os(name)
            .filter(|value| !value.is_empty())
            .map(|value| value.to_string_lossy().into_owned())
    };
    match (variable("ANET_STORE_URL"), variable(goal_sched::SERVER_VARIABLE)) {
        (Some(url), _) => open_server(&url, home, folder).await,
        (None, Some(place)) if goal_sched::origin_of(home, std::process::id()) == Origin::Agent => {
            Err(Error::new(
                Exit::Error,
                format!("the goals are in {place}, which a turn may not reach"),
                "use the tools of the `loops` server",
            ))
        }
        _ => Ok(Arc::new(SqliteStore::open(home)?)),
    }
}

#[cfg(feature = "postgres")]
async fn open_server(url: &str, home: &Home, folder: &Path) -> Result<Arc<dyn NodeStore>, Error> {
    Ok(Arc::new(goal_store::PostgresStore::open(url, home, folder).await?))
}

#[cfg(not(feature = "postgres"))]
async fn open_server(_: &str, _: &Home, _: &Path) -> Result<Arc<dyn NodeStore>, Error> {
    let next_step = "unset it, or install anet again with `--features postgres` added to `cargo install`";
    Err(Error::new(
        Exit::Error,
        "ANET_STORE_URL is set, but this anet was built without PostgreSQL",
        next_step,
    ))
}

/// Keeps a node's folder in step with the store, and warns of what a person should know about that.
pub async fn sync(desk: &Desk) {
    sync_quietly(desk).await.into_iter().for_each(ui::warn);
}

/// The same, with the warnings left to the caller.
pub async fn sync_quietly(desk: &Desk) -> Vec<String> {
    desk.sync().await.unwrap_or_else(|error| match error {
        goal_store::StoreError::Shared { .. } => vec![format!("{error}; set ANET_STORE_URL to see them")],
        goal_store::StoreError::NotMember { .. } => {
            let Error { cause, next_step, .. } = error.into();
            vec![format!("{cause}; {next_step}")]
        }
        _ => vec![format!("goals.json is out of date, though the store is not: {error}")],
    })
}

/// The settings for a new goal or a start, which a broken `config.json` must not be passed over for.
pub async fn usable_setup(desk: &Desk) -> Result<Setup, Error> {
    let mut setup = desk.setup().await?;
    setup.problem.take().map_or(Ok(()), Err)?;
    setup.complaints(&desk.node).into_iter().for_each(ui::warn);
    Ok(setup)
}
