//! `anet run`.

mod prepare;
mod suggest;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use clap::Args;
use goal_core::Status;
use goal_judge::LocalChecks;
use goal_process::Supervisor;
use goal_sched::{LocalOutfit, Runner, system_time};
use goal_store::Node;

use self::prepare::Prepared;
use crate::error::{Error, Exit};
use crate::flags::GoalFlags;
use crate::machine::Machine;
use crate::signals::Signals;
use crate::ui::progress::Progress;

/// `goals.json` is behind the store by less than a second.
const PUBLISH_EVERY: Duration = Duration::from_millis(500);

const EXIT_CODES: &str = "\
Exit codes: 0 met; 1 error; 2 bad usage; 3 a limit was reached; 4 blocked; 5 agent, judge or login failure; \
6 paused or cancelled from elsewhere; 130 interrupted.";

/// Keep an agent working until a goal is proved done
#[derive(Debug, Args)]
#[command(after_help = EXIT_CODES)]
pub struct RunArgs {
    /// What should be true at the end. Lines under the first may start with verify:, constraints:,
    /// boundaries: or stop when:
    #[arg(group = "subject")]
    objective: Option<String>,
    /// Read the objective from a file, or from stdin with -
    #[arg(long, value_name = "PATH", group = "subject")]
    file: Option<PathBuf>,
    /// Go on with a goal, by default this folder's newest unfinished one. Flags override stored ones
    #[arg(long, value_name = "ID", group = "subject", conflicts_with_all = ["worktree", "draft"])]
    resume: Option<Option<String>>,
    /// Have the judge's model write a contract, and show it before turn 1
    #[arg(long)]
    draft: bool,
    /// Work in a new git worktree, on a branch of its own
    #[arg(long)]
    worktree: bool,
    /// The node that the goal belongs to [default: default]
    #[arg(long, value_name = "NAME")]
    node: Option<String>,
    /// Print one JSON object a line
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    flags: GoalFlags,
}

pub async fn execute(args: RunArgs) -> Result<Exit, Error> {
    // Before signals are caught, so that Ctrl-C ends a wait for standard input.
    let objective = args.resume.is_none().then(|| prepare::objective(&args)).transpose()?;
    let signals = Signals::listen()?;
    let machine = Machine::open()?;
    let Prepared { stored, mut claim, root, folder_lock: _lock } = match objective {
        Some(objective) => prepare::create(&machine, &args, objective).await?,
        None => prepare::resume(&machine, &args).await?,
    };
    let (id, spec) = (stored.goal.id(), stored.goal.spec());
    let keep = machine.home.goal_folder(id)?;
    let sweeper = [std::env::current_exe()?.into(), "sweep".into()];
    let supervisor = Supervisor::guarded(&keep.join("processes"), machine.home.path(), &sweeper).await?;
    let outfit = LocalOutfit {
        supervisor: supervisor.clone(),
        root,
        home: machine.home.path().into(),
        keep: keep.clone(),
    };

    let progress = Arc::new(Progress::start(&stored, args.json, suggest::gate(spec)));
    if let Some(command) = &spec.notify
        && let Err(error) = outfit.check_command(spec, "the notify command", command).await
    {
        progress.warn(error.to_string());
    }
    let runner = Runner {
        store: machine.store.clone(),
        outfit: Arc::new(outfit),
        watcher: progress.clone(),
        clock: Arc::new(system_time),
    };
    let ran = tokio::select! {
        biased;
        ran = runner.run(id, claim.as_mut(), &signals.first) => ran.map(drop),
        () = signals.second.cancelled() => Ok(()),
        never = keep_published(&machine, &stored.node, &progress) => never,
    };

    publish(&machine, &stored.node, &progress).await;
    let goal = progress.goal();
    if goal.status().is_terminal() {
        LocalChecks::discard(&keep);
    }
    let error = ran.err().map(Error::from);
    error.iter().for_each(|error| error.report(args.json));
    progress.finish(&supervisor.survivors(), machine.folder != spec.folder);
    Ok(match (error, goal.status()) {
        (Some(error), _) => error.exit,
        (None, Status::Active) => Exit::Interrupted,
        (None, status) => Exit::of(status),
    })
}

async fn publish(machine: &Machine, node: &Node, progress: &Progress) {
    if let Some(problem) = machine.publish(node).await {
        progress.warn(problem);
    }
}

async fn keep_published<T>(machine: &Machine, node: &Node, progress: &Progress) -> T {
    loop {
        progress.changed().await;
        tokio::time::sleep(PUBLISH_EVERY).await;
        publish(machine, node, progress).await;
    }
}
