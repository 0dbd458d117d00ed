//! `anet schedule`.

use clap::Args;
use goal_core::schedule::{Schedule, parse_time, parse_zone};
use goal_sched::describe;
use goal_sched::machine_zone;
use goal_sched::system_time;

use crate::error::{Error, Exit};
use crate::ui;

const SPELLINGS: &str = "\
Spellings:
  an interval      5m, 2h, 1h30m, 1.5h, every 5 minutes, hourly, daily, 每5分钟 (one minute at least)
  a time of day    daily 09:00, daily at 9am, 每天9点
  days of a week   mon,wed,fri 18:30, weekdays 09:00, every Monday at 9:00
  cron             cron 0 9 * * 1-5
  once             at 2027-03-01 08:00, in 2h";

/// Preview when a schedule would wake
#[derive(Debug, Args)]
#[command(after_help = SPELLINGS)]
pub struct ScheduleArgs {
    /// The schedule
    #[arg(allow_hyphen_values = true)]
    spelling: String,
    /// The zone of its times [default: this machine's]
    #[arg(long, value_name = "ZONE")]
    tz: Option<String>,
    /// Show the wakes after this time, where an interval's grid starts [default: now]
    #[arg(long, value_name = "TIME")]
    from: Option<String>,
    /// How many
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u32).range(1..=10_000))]
    count: u32,
    /// Print an array of RFC 3339 times
    #[arg(long)]
    json: bool,
}

pub fn execute(args: &ScheduleArgs) -> Result<Exit, Error> {
    let zone = args.tz.as_deref().map_or_else(|| Ok(machine_zone()), parse_zone)?;
    let read = |text: &str| {
        let time = parse_time(text, zone).or_else(|| parse_time(&format!("{text} 00:00"), zone));
        time.ok_or_else(|| {
            Error::usage(
                format!("`{text}` is not a time"),
                "write it as 2027-03-01 08:00 or 2027-03-01T08:00:00Z",
            )
        })
    };
    let from = args.from.as_deref().map_or_else(|| Ok(system_time()), read)?;
    let schedule = Schedule::parse(&args.spelling, zone, from)?;
    let wakes = std::iter::successors(schedule.next_wake(from, from), |last| schedule.next_wake(from, *last));
    let wakes = wakes.take(args.count as usize).map(|wake| wake.with_timezone(&zone));
    if args.json {
        ui::print_json(&Vec::from_iter(
            wakes.map(|wake| wake.to_rfc3339_opts(chrono::SecondsFormat::Secs, true)),
        ));
    } else {
        ui::print(ui::STRONG, describe::schedule(&schedule));
        wakes.for_each(|wake| ui::print(ui::PLAIN, wake.format("%a %Y-%m-%d %H:%M:%S %:z").to_string()));
    }
    Ok(Exit::Success)
}
