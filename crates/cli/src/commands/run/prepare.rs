//! From arguments to a stored goal that this process holds. Whatever can be refused is refused here,
//! before anything is stored or spent.

use std::fs::File;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use goal_core::{Command, Goal, MAX_OBJECTIVE_BYTES, Pace, Spec, SpecError, text};
use goal_judge::Git;
use goal_process::Supervisor;
use goal_sched::{LocalOutfit, system_time};
use goal_store::{Claim, Finished, FolderLock, Project, Query, StoreError, Stored, read_text};

use super::RunArgs;
use crate::error::{Error, Exit};
use crate::machine::Machine;

pub struct Prepared {
    pub stored: Stored,
    pub claim: Box<dyn Claim>,
    /// The checkout that the goal works in.
    pub root: PathBuf,
    pub folder_lock: FolderLock,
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

async fn preflight(machine: &Machine, spec: &Spec) -> Result<(), Error> {
    let (home, root) = (machine.home.path().to_owned(), spec.folder.clone());
    let outfit = LocalOutfit { supervisor: Supervisor::default(), root, keep: home.clone(), home };
    Ok(outfit.preflight(spec).await?)
}

fn lock(machine: &Machine, folder: &Path) -> Result<(PathBuf, FolderLock), Error> {
    let root = machine.checkout(folder).unwrap_or(folder);
    Ok((root.into(), machine.home.lock_folder(root)?))
}

pub async fn create(machine: &Machine, args: &RunArgs, objective: String) -> Result<Prepared, Error> {
    let spec = Spec { folder: machine.folder.clone(), draft: args.draft, ..Spec::new(objective) };
    machine.origin().may_create(&spec, &spec)?;
    let mut spec = args.flags.create(spec, &machine.settings()?)?;
    let project = machine.project()?;
    let node = project.node(args.node.as_deref().unwrap_or("default"))?;
    preflight(machine, &spec).await?;
    node.create_folder().and_then(|folder| check_writable(&folder))?;

    let id = uuid::Uuid::new_v4().to_string();
    if args.worktree {
        spec.folder = add_worktree(machine, &project, &spec, &id[..8]).await?;
    }
    check_writable(&spec.folder)?;
    let (root, folder_lock) = lock(machine, &spec.folder)?;
    let claim = machine.store.claim(&id).await?;
    let stored = machine.store.insert(&node, Goal::new(id, spec, system_time())?).await?;
    Ok(Prepared { stored, claim, root, folder_lock })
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

    let inside = spec.folder.strip_prefix(root).unwrap_or(Path::new(""));
    let folder: PathBuf = worktree.join(inside).components().collect();
    if let Err(error) = preflight(machine, &Spec { folder: folder.clone(), ..spec.clone() }).await {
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
        Some(prefix) => machine.find(args.node.as_deref(), prefix).await?,
        None => newest_unfinished(machine, args).await?,
    };
    let (id, origin) = (found.goal.id(), machine.origin());
    // Tried on a copy first, so that a refusal comes before any other complaint.
    found.goal.clone().command(origin, Command::Resume, system_time())?;
    let claim = machine.store.claim(id).await?;
    let spec = args.flags.apply(found.goal.spec().clone(), &machine.settings()?)?;
    preflight(machine, &spec).await?;
    let (root, folder_lock) = lock(machine, &spec.folder).map_err(|error| Error {
        next_step: "wait for that goal, or pause it with `anet goal pause`".into(),
        ..error
    })?;
    machine.store.command(id, origin, Command::Edit(Box::new(spec)), system_time()).await?;
    let stored = machine.store.command(id, origin, Command::Resume, system_time()).await?;
    Ok(Prepared { stored, claim, root, folder_lock })
}

async fn newest_unfinished(machine: &Machine, args: &RunArgs) -> Result<Stored, Error> {
    let project = Some(machine.project()?.root().into());
    let query = Query { project, node: args.node.clone(), finished: Finished::Newest(0), ..Query::default() };
    let mut runs = machine.store.list(&query).await?;
    runs.retain(|stored| stored.goal.spec().pace == Pace::Continuous);
    if let Some(index) = runs.iter().rposition(|stored| stored.goal.spec().folder == machine.folder) {
        return Ok(runs.swap_remove(index));
    }
    let next_step = match <[Stored; 1]>::try_from(runs) {
        Ok([only]) => return Ok(only),
        Err(others) if others.is_empty() => "start one with `anet run <objective>`".to_owned(),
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
