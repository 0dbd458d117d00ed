use std::num::NonZeroU32;
use std::time::Duration;

use clap::Args;
use goal_core::schedule::Schedule;
use goal_core::time::parse_duration;
use goal_core::{Recurrence, Spec};
use goal_sched::{Desk, LocalOutfit, Setup};
use goal_store::Extra;

use crate::error::{Error, Exit};
use crate::flags::GoalFlags;
use crate::machine::{Machine, sync, usable_setup};
use crate::ui;

/// Give a node a standing job, which no marker ends
#[derive(Debug, Args)]
pub struct AddArgs {
    /// The node; `default` is made on first use
    node: String,
    /// What to do at each wake
    text: String,
    /// An interval, such as 5m
    #[arg(
        long,
        value_name = "DURATION",
        required_unless_present = "schedule",
        conflicts_with = "schedule",
        allow_hyphen_values = true
    )]
    every: Option<String>,
    /// Any schedule, such as "weekdays 09:00"; see `anet schedule --help`
    #[arg(long, value_name = "SPELLING")]
    schedule: Option<String>,
    /// Print its record as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    wakes: WakeFlags,
    #[command(flatten)]
    flags: GoalFlags,
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Wakes")]
pub struct WakeFlags {
    /// Skip a wake unless this command exits 0
    #[arg(long, value_name = "CMD")]
    when: Option<String>,
    /// Skip a wake unless this command's output differs from the last good wake's
    #[arg(long, value_name = "CMD")]
    when_changed: Option<String>,
    /// End the goal when the judge finds that this holds
    #[arg(long, value_name = "TEXT")]
    until: Option<String>,
    /// End the goal after this many good wakes
    #[arg(long, value_name = "N")]
    times: Option<NonZeroU32>,
    /// Miss a slot rather than make up for it later than this
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    max_late: Option<Duration>,
    /// Keep one conversation instead of a fresh one at each wake
    #[arg(long)]
    keep_context: bool,
}

impl WakeFlags {
    pub fn apply(&self, pace: Recurrence) -> Recurrence {
        Recurrence {
            when: self.when.clone().or(pace.when),
            when_changed: self.when_changed.clone().or(pace.when_changed),
            until: self.until.clone().or(pace.until),
            times: self.times.map(u32::from).or(pace.times),
            max_late: self.max_late.or(pace.max_late),
            keep_context: self.keep_context || pace.keep_context,
            ..pace
        }
    }

    pub fn any(&self) -> bool {
        let texts = [&self.when, &self.when_changed, &self.until];
        texts.iter().any(|text| text.is_some())
            || self.times.is_some()
            || self.max_late.is_some()
            || self.keep_context
    }
}

pub async fn execute(machine: &Machine, args: AddArgs) -> Result<Exit, Error> {
    let desk = machine.node(&args.node).await?;
    let setup = usable_setup(&desk).await?;
    let schedule = Schedule::parse(
        &args.every.or(args.schedule).unwrap_or_default(),
        setup.settings.zone(),
        desk.now(),
    )?;
    let pace = args.wakes.apply(Recurrence { standing: true, ..Recurrence::new(schedule) });
    add_job(machine, &desk, &setup, setup.scheduled(args.text.trim().into(), pace), &args.flags, args.json)
        .await
}

pub async fn add_job(
    machine: &Machine,
    desk: &Desk,
    setup: &Setup,
    spec: Spec,
    flags: &GoalFlags,
    as_json: bool,
) -> Result<Exit, Error> {
    let spec = flags.apply(spec, &setup.settings)?;
    // Before the check, which runs a shell on the commands.
    machine.origin.may_create(&spec, &setup.template)?;
    check(&spec).await?;
    let stored =
        desk.create(machine.origin, spec, Extra { flags: flags.to_config(), ..Extra::default() }).await?;
    sync(desk).await;
    if as_json {
        ui::print_pretty_json(&stored.record(&[]));
        return Ok(Exit::Success);
    }
    super::announce(machine, &stored).await
}

/// Refuses what can never work. What is only missing for now, and may be there by the first wake, is
/// a warning.
pub async fn check(spec: &Spec) -> Result<(), Error> {
    match LocalOutfit::default().preflight(spec).await {
        Ok(()) => Ok(()),
        Err(never) if !never.may_pass() => Err(never.into()),
        Err(for_now) => {
            let error = Error::from(for_now);
            ui::warn(format!("{}; {}", error.cause, error.next_step));
            Ok(())
        }
    }
}
