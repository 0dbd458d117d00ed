use clap::{Args, ValueEnum};
use goal_core::schedule::Schedule;
use goal_core::{Command, Origin, Recurrence, Status};
use goal_sched::default_judge;

use super::add::{WakeFlags, check};
use super::{Which, announce};
use crate::error::{Error, Exit};
use crate::flags::GoalFlags;
use crate::machine::{Machine, sync};

/// Change a goal; a running node or run takes it in at once
#[derive(Debug, Args)]
pub struct EditArgs {
    #[command(flatten)]
    which: Which,
    /// A new interval, such as 10min; it replaces any schedule
    #[arg(
        long,
        visible_alias = "every",
        value_name = "DURATION",
        conflicts_with = "schedule",
        allow_hyphen_values = true
    )]
    interval: Option<String>,
    /// A new schedule
    #[arg(long, value_name = "SPELLING")]
    schedule: Option<String>,
    /// A new objective
    #[arg(long)]
    text: Option<String>,
    /// A new status. One that is set by hand is never reported as met
    #[arg(long, ignore_case = true)]
    status: Option<Wanted>,
    #[command(flatten)]
    wakes: WakeFlags,
    #[command(flatten)]
    flags: GoalFlags,
}

#[derive(Debug, Clone, Copy, ValueEnum)]
enum Wanted {
    Active,
    Paused,
    #[value(alias = "completed")]
    Complete,
    #[value(alias = "canceled")]
    Cancelled,
}

pub async fn execute(machine: &Machine, args: EditArgs) -> Result<Exit, Error> {
    let found = args.which.find(machine).await?;
    let (desk, old) = (machine.desk(found.node.clone()), found.goal.spec());
    let setup = desk.setup().await?;
    setup.complaints(&desk.node).into_iter().for_each(crate::ui::warn);
    let settings = setup.settings;
    let mut spec = old.clone();
    spec.objective = args.text.map_or(spec.objective, |text| text.trim().into());
    let spelling = args.interval.or(args.schedule);
    match old.recurrence() {
        Some(pace) => {
            let schedule = spelling
                .map(|spelling| Schedule::parse(&spelling, settings.zone(), desk.now()))
                .transpose()?;
            let self_paced = pace.self_paced && schedule.is_none();
            let pace = args.wakes.apply(Recurrence {
                schedule: schedule.unwrap_or(pace.schedule.clone()),
                self_paced,
                ..pace.clone()
            });
            if pace.until.is_some() && spec.checks.judge.is_none() {
                spec.checks.judge = default_judge(&settings, spec.agent.as_ref());
            }
            spec.pace = pace.into();
        }
        None if spelling.is_some() || args.wakes.any() => {
            return Err(Error::usage(
                "that goal is a run, and has no schedule",
                "make a scheduled one with `anet goal add`",
            ));
        }
        None => {}
    }
    let spec = args.flags.apply(spec, &settings)?;

    let status = args.status.and_then(|wanted| match (wanted, found.goal.status()) {
        (Wanted::Active, Status::Active) | (Wanted::Paused, Status::Paused(_)) => None,
        (Wanted::Active, _) => Some(Command::Resume),
        (Wanted::Paused, _) => Some(Command::Pause),
        (Wanted::Complete, _) => Some(Command::Complete),
        (Wanted::Cancelled, _) => Some(Command::Cancel),
    });
    if (&spec.agent, &spec.checks, &spec.limits) != (&old.agent, &old.checks, &old.limits) {
        machine.require_owner("change a goal's agent, checks or limits")?;
        check(&spec).await?;
    }
    let commands: Vec<_> =
        (spec != *old).then(|| Command::amend(old, spec)).into_iter().chain(status).collect();
    if commands.is_empty() {
        return Err(Error::new(
            Exit::Error,
            "that changes nothing",
            "give a new --text, --interval, --schedule or --status",
        ));
    }
    let (stored, flags) =
        (desk.command(machine.origin, found.goal.id(), &commands, None).await?, args.flags.to_config());
    if !flags.is_empty() && machine.origin == Origin::Owner {
        desk.change_flags(found.goal.id(), |own| own.under(&flags)).await?;
    }
    sync(&desk).await;
    announce(machine, &stored).await
}
