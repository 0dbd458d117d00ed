//! From arguments to a stored goal that this process holds. Whatever can be refused is refused here,
//! before anything is stored or spent.

use std::fs::File;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use goal_core::{Command, Goal, Keeper, MAX_OBJECTIVE_BYTES, Origin, Spec, SpecError, text};
use goal_judge::Git;
use goal_process::Supervisor;
use goal_sched::{Desk, LocalOutfit, Setup, environment, system_time};
use goal_store::{Claim, FolderLock, Project, Query, StoreError, Stored, read_text};

use super::{Options, Order, RunArgs};
use crate::error::{Error, Exit};
use crate::machine::{DEFAULT_NODE, Machine, sync, usable_setup};

pub struct Prepared {
    pub desk: Desk,
    pub setup: Setup,
    pub stored: Stored,
    pub claim: Box<dyn Claim>,
    /// The checkout that the goal works in.
    pub root: PathBuf,
    /// A loop shares its folder, as any scheduled goal does.
    pub folder_lock: Option<FolderLock>,
}

pub fn objective(args: &RunArgs) -> Result<String, Error> {
    // UTF-16 and CRLF take more bytes than the text that they stand for.
    let limit = 4 * MAX_OBJECTIVE_BYTES as u64 + 2;
    let read = match args.file.as_deref() {
        None => Ok(args.objective.clone().unwrap_or_default()),
        Some(path) if path == Path::new("-") => {
            read_text(std::io::stdin(), Path::new("standard input"), limit)
        }
        Some(path) => File::open(path)
            .map_err(|source| StoreError::File { action: "read", path: path.into(), source })
            .and_then(|file| read_text(file, path, limit)),
    };
    let objective = read.map_err(|error| match error {
        StoreError::File { source, .. } if source.kind() == ErrorKind::FileTooLarge => {
            SpecError::ObjectiveTooLong.into()
        }
        StoreError::File { .. } => {
            Error::usage(error, "give --file the path of a text file, or - for standard input")
        }
        error => Error { exit: Exit::Usage, ..error.into() },
    })?;
    let objective = objective.replace("\r\n", "\n").trim_start_matches('\u{feff}').trim().to_owned();
    Spec::new(&objective).validate()?;
    Ok(objective)
}

async fn preflight(spec: &Spec) -> Result<(), Error> {
    Ok(LocalOutfit::default().preflight(spec).await?)
}

fn lock(machine: &Machine, spec: &Spec) -> Result<(PathBuf, Option<FolderLock>), Error> {
    let root = machine.checkout(&spec.folder).unwrap_or(&spec.folder);
    Ok((root.into(), (!spec.is_scheduled()).then(|| machine.home.lock_folder(root)).transpose()?))
}

pub async fn create(machine: &Machine, args: &Options, order: Order) -> Result<Prepared, Error> {
    machine.require_owner(if matches!(order, Order::Goal(_)) {
        "start a continuous goal"
    } else {
        "start a run"
    })?;
    let project = machine.project().await?;
    let desk = machine.desk(project.node(args.node.as_deref().unwrap_or(DEFAULT_NODE))?);
    let setup = usable_setup(&desk).await?;
    let here = |spec| args.flags.apply(Spec { folder: machine.folder.clone(), ..spec }, &setup.settings);
    let mut spec = match order {
        Order::Goal(order) => order.clone().spec(here(order.spec(setup.continuous(String::new())))?),
        Order::Loop(order) => here(setup.repeating(&order))?,
    };
    preflight(&spec).await?;
    environment(&setup)?;
    desk.node.create_folder().and_then(|folder| check_writable(&folder))?;
    sync(&desk).await;

    let id = uuid::Uuid::new_v4().to_string();
    if args.worktree {
        spec.folder = add_worktree(machine, &project, &spec, &id[..8]).await?;
    }
    check_writable(&spec.folder)?;
    let (root, folder_lock) = lock(machine, &spec)?;
    let claim = machine.store.claim(&id).await?;
    let mut goal = Goal::new(id, spec, system_time())?;
    if goal.spec().is_scheduled() {
        goal.set_keeper(Keeper::Run, Origin::Owner);
    }
    let stored = desk.admit(machine.origin, goal, Default::default(), None).await?;
    Ok(Prepared { desk, setup, stored, claim, root, folder_lock })
}

fn check_writable(folder: &Path) -> Result<(), StoreError> {
    let access = rustix::fs::access(folder, rustix::fs::Access::WRITE_OK);
    access.map_err(|errno| StoreError::File { action: "write to", path: folder.into(), source: errno.into() })
}

/// The goal's folder in a new worktree.
async fn add_worktree(
    machine: &Machine,
    project: &Project,
    spec: &Spec,
    name: &str,
) -> Result<PathBuf, Error> {
    let not_in_git =
        || Error::usage("--worktree needs a git repository", "run `git init` and commit, or leave it out");
    let root = machine.checkout(&spec.folder).ok_or_else(not_in_git)?;
    let git = Git { supervisor: Supervisor::default(), folder: root.into() };
    let (worktree, branch) = (project.place_worktree(&machine.home, name)?, format!("anet/{name}"));
    let added = git.add_worktree(&worktree, &branch).await;
    added.map_err(|error| {
        Error::new(Exit::Error, error, "a worktree starts from the last commit, so make one first")
    })?;

    for gate in spec.checks.gates.iter().filter(|gate| gate.contains(&*root.to_string_lossy())) {
        let gate = text::inline_code(gate);
        crate::ui::warn(format!(
            "the gate {gate} names your checkout, not the worktree that the agent edits"
        ));
    }
    let inside = spec.folder.strip_prefix(root).unwrap_or(Path::new(""));
    let folder: PathBuf = worktree.join(inside).components().collect();
    if let Err(error) = preflight(&Spec { folder: folder.clone(), ..spec.clone() }).await {
        // The first error is the one to report.
        let _ = git.remove_worktree(&worktree, &branch).await;
        return Err(Error {
            next_step: "a worktree holds only what is committed, so commit that first".into(),
            ..error
        });
    }
    Ok(folder)
}

pub async fn resume(machine: &Machine, args: &RunArgs) -> Result<Prepared, Error> {
    let found = match args.resume.as_ref().and_then(Option::as_deref) {
        Some(prefix) => machine.find(args.options.node.as_deref(), prefix).await?,
        None => newest_unfinished(machine, args).await?,
    };
    let (id, origin) = (found.goal.id(), machine.origin);
    if found.goal.keeper() != Keeper::Run {
        let next_step = format!(
            "its node runs it: `anet goal resume {}`, then `anet node start {}`",
            found.goal.short_id(),
            found.node.name
        );
        return Err(Error::usage(
            if found.goal.keeper() == Keeper::Chat {
                "that goal is a chat's"
            } else {
                "that is a scheduled goal"
            },
            next_step,
        ));
    }
    // Tried on a copy first, so that a refusal comes before any other complaint.
    found.goal.clone().command(origin, Command::Resume, system_time())?;
    let claim = machine.store.claim(id).await?;
    let desk = machine.desk(found.node.clone());
    let setup = usable_setup(&desk).await?;
    let spec = args.options.flags.apply(found.goal.spec().clone(), &setup.settings)?;
    preflight(&spec).await?;
    environment(&setup)?;
    let (root, folder_lock) = lock(machine, &spec).map_err(|error| Error {
        next_step: "wait for that goal, or pause it with `anet goal pause`".into(),
        ..error
    })?;
    let stored = match args.in_background {
        true => found,
        false => {
            desk.command(origin, id, &[Command::amend(found.goal.spec(), spec), Command::Resume], None)
                .await?
        }
    };
    Ok(Prepared { desk, setup, stored, claim, root, folder_lock })
}

async fn newest_unfinished(machine: &Machine, args: &RunArgs) -> Result<Stored, Error> {
    let project = Some(machine.project().await?.root().into());
    let query = Query { project, node: args.options.node.clone(), ..Query::default().unfinished() };
    let mut runs = machine.store.list(&query).await?;
    let chats = runs
        .iter()
        .rfind(|stored| stored.goal.keeper() == Keeper::Chat)
        .map(|stored| stored.node.name.clone());
    runs.retain(|stored| stored.goal.keeper() == Keeper::Run && !stored.is_elsewhere);
    if let Some(index) = runs.iter().rposition(|stored| stored.goal.spec().folder == machine.folder) {
        return Ok(runs.swap_remove(index));
    }
    let next_step = match <[Stored; 1]>::try_from(runs) {
        Ok([only]) => return Ok(only),
        Err(others) if others.is_empty() => chats
            .map_or("start one with `anet run <objective>`".into(), |node| {
                format!("a chat has an unfinished goal, which goes on with `anet chat {node}`")
            }),
        Err(others) => {
            let line = |Stored { goal, .. }: &Stored| {
                format!(
                    "\n  anet run --resume {}  # {}",
                    goal.short_id(),
                    text::one_line(&goal.spec().objective, 60)
                )
            };
            format!("this project has others:{}", others.iter().rev().take(10).map(line).collect::<String>())
        }
    };
    Err(Error::new(Exit::Error, "there is no unfinished run in this folder", next_step))
}
