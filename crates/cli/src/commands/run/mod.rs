//! `anet run`.

mod prepare;
mod suggest;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use clap::Args;
use goal_core::Status;
use goal_core::chat::{GoalOrder, LoopOrder};
use goal_judge::LocalChecks;

use goal_sched::{Desk, LocalOutfit, Outfit, Runner, system_time};

use self::prepare::Prepared;
use crate::error::{Error, Exit};
use crate::flags::GoalFlags;
use crate::machine::{Machine, sync_quietly};
use crate::signals::Signals;
use crate::ui::progress::Progress;

/// `goals.json` is behind the store by less than a second.
const PUBLISH_EVERY: Duration = Duration::from_millis(500);

pub const EXIT_CODES: &str = "\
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
    /// Go on with a goal that --detach has just set up.
    #[arg(long, hide = true, requires = "resume")]
    in_background: bool,
    #[command(flatten)]
    pub options: Options,
}

/// What `anet -p` takes too.
#[derive(Debug, Args)]
pub struct Options {
    /// Work in a new git worktree, on a branch of its own
    #[arg(long)]
    pub worktree: bool,
    /// Leave the run going in the background; `anet logs` shows it
    #[arg(long)]
    pub detach: bool,
    /// The node that the goal belongs to [default: default]
    #[arg(long, value_name = "NAME")]
    pub node: Option<String>,
    /// Print one JSON object a line
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub flags: GoalFlags,
}

/// What a new run is for.
pub enum Order {
    Goal(GoalOrder),
    Loop(LoopOrder),
}

pub async fn execute(machine: &Machine, args: RunArgs) -> Result<Exit, Error> {
    if args.resume.is_none() {
        // Before signals are caught, so that Ctrl-C ends a wait for standard input.
        let order = GoalOrder { objective: prepare::objective(&args)?, max_turns: None, draft: args.draft };
        return start(machine, &args.options, Order::Goal(order)).await;
    }
    let signals = Signals::listen()?;
    follow(machine, &args.options, prepare::resume(machine, &args).await?, signals).await
}

pub async fn start(machine: &Machine, options: &Options, order: Order) -> Result<Exit, Error> {
    let signals = Signals::listen()?;
    follow(machine, options, prepare::create(machine, options, order).await?, signals).await
}

async fn follow(
    machine: &Machine,
    args: &Options,
    prepared: Prepared,
    signals: Signals,
) -> Result<Exit, Error> {
    if args.detach {
        return detach(machine, prepared, args.json).await;
    }
    let Prepared { desk, setup, stored, mut claim, root, folder_lock: _lock } = prepared;
    let (id, spec) = (stored.goal.id(), stored.goal.spec());
    let outfit = Arc::new(LocalOutfit::start(&desk, &setup, id, root, &std::env::current_exe()?).await?);

    let progress = Arc::new(Progress::start(&stored, args.json, suggest::gate(spec)));
    if let Some(command) = &spec.notify
        && let Err(error) = outfit.check_command(spec, "the notify command", command).await
    {
        progress.warn(error.to_string());
    }
    let runner = Runner {
        store: machine.store.clone(),
        outfit: outfit.clone(),
        watcher: progress.clone(),
        clock: Arc::new(system_time),
    };
    let ran = tokio::select! {
        biased;
        ran = runner.run(id, claim.as_mut(), &signals.first) => ran.map(drop),
        () = signals.second.cancelled() => Ok(()),
        never = keep_published(&desk, &progress) => never,
    };

    publish(&desk, &progress).await;
    let goal = progress.goal();
    if goal.status().is_terminal() {
        LocalChecks::discard(&outfit.keep);
    }
    let error = ran.err().map(Error::from);
    error.iter().for_each(|error| error.report(args.json));
    let (mut survivors, secrets) = (outfit.supervisor.survivors(), outfit.secrets(spec));
    survivors.iter_mut().for_each(|left| left.command = secrets.hide(&left.command).into_owned());
    progress.finish(&survivors, machine.folder != spec.folder);
    Ok(match (error, goal.status()) {
        (Some(error), _) => error.exit,
        (None, Status::Active) => Exit::Interrupted,
        (None, status) => Exit::of(status),
    })
}

/// Hands the goal to another process, which takes hold of it as soon as this one lets go.
async fn detach(machine: &Machine, prepared: Prepared, json: bool) -> Result<Exit, Error> {
    let Prepared { desk, stored, claim, folder_lock, .. } = prepared;
    let (id, short) = (stored.goal.id(), stored.goal.short_id());
    let progress = Progress::start(&stored, json, suggest::gate(stored.goal.spec()));
    publish(&desk, &progress).await;
    drop((claim, folder_lock));
    let has_begun = async || {
        Ok(machine.store.is_held(id).await? || machine.store.load(id).await?.revision > stored.revision)
    };
    crate::detach::start(
        &desk,
        &["run", "--resume", id, "--in-background"],
        &format!("run-{short}.log"),
        has_begun,
    )
    .await?;
    progress.leave(&format!("Goal {short} runs in the background. Follow it with `anet logs {} --follow`; stop it with `anet goal pause {short}`.", desk.node.name));
    Ok(Exit::Success)
}

async fn publish(desk: &Desk, progress: &Progress) {
    sync_quietly(desk).await.into_iter().for_each(|message| progress.warn(message));
}

async fn keep_published<T>(desk: &Desk, progress: &Progress) -> T {
    loop {
        progress.changed().await;
        tokio::time::sleep(PUBLISH_EVERY).await;
        publish(desk, progress).await;
    }
}
