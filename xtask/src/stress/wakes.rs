//! 100,000 wakes with flat memory and open files.
//!
//! The node's loop, its runners, the SQLite store and `goals.json` are real, in this process. The clock is
//! simulated: each wake moves it on to the next one's slot. One wake in [`REAL_EVERY`] has the outfit
//! that `anet` uses, with real processes; the others have a stand-in that starts none.

use std::path::Path;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{fs, process};

use anyhow::{Context, Result, ensure};
use goal_core::schedule::{MIN_INTERVAL, Schedule};
use goal_core::{Depth, Failure, GateResult, Inspection, Origin, Protection, Recurrence, Spec};
use goal_judge::{Call, Checks, Stop};
use goal_sched::goal_agent::{Agent, Observer, Turn, TurnError};
use goal_sched::{Desk, Level, LocalOutfit, NodeHandle, NodeHost, Outfit, Setup, SetupError, async_trait};
use goal_store::{Home, Node, SqliteStore};
use tokio_util::sync::CancellationToken;

use super::Trial;
use super::rig::Rig;
use crate::bench::measure;
use crate::seal;

const GOALS: u32 = 20;
/// It shares no factor with [`GOALS`], so every goal has its share.
const REAL_EVERY: u32 = 23;
const SAMPLES: u32 = 100;
/// In the long form, a leak of 16 bytes a wake is more.
const MOST_GROWTH_KIB: f64 = 1024.0;

struct Host {
    desk: Desk,
    /// The clock's reading, in slots.
    slot: Arc<AtomicU32>,
    wakes: u32,
    reports: AtomicU32,
    /// KiB of memory, and open files.
    samples: Mutex<Vec<[f64; 2]>>,
    complaint: Mutex<Option<String>>,
    stop: CancellationToken,
}

pub fn run(trial: &mut Trial) -> Result<String> {
    let (rig, wakes) = (Rig::new("project", "echo step $$")?, trial.size(2000, 100_000));
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let host = runtime.block_on(serve(&rig, wakes))?;
    let complaint = host.complaint.lock().expect("nothing panicked").take();
    ensure!(complaint.is_none(), "the node logged {complaint:?}");
    let turns: u64 = rig.goals()?.iter().filter_map(|goal| goal["turns"].as_u64()).sum();
    ensure!(turns == u64::from(wakes), "{turns} of {wakes} wakes are stored");

    // The first fifth fills the caches.
    let samples = host.samples.lock().expect("nothing panicked");
    let fifths: Vec<_> = samples.chunks(samples.len().div_ceil(5)).collect();
    let [[memory, files], [last_memory, last_files]] =
        [1, 4].map(|fifth| [0, 1].map(|kind| measure::median(fifths[fifth], |sample| sample[kind])));
    let summary =
        format!("{wakes} wakes: from {memory} to {last_memory} KiB, from {files} to {last_files} open files");
    ensure!(last_memory - memory <= MOST_GROWTH_KIB && last_files <= files + 2.0, summary);
    Ok(summary)
}

async fn serve(rig: &Rig, wakes: u32) -> Result<Arc<Host>> {
    let (home, slot, start) =
        (Home::create(&rig.store)?, Arc::new(AtomicU32::new(0)), goal_sched::system_time());
    let reading = slot.clone();
    let desk = Desk {
        store: Arc::new(SqliteStore::open(&home)?),
        home,
        node: Node::new(&rig.project, "bot")?,
        overrides: Default::default(),
        clock: Arc::new(move || goal_core::time::after(start, MIN_INTERVAL / GOALS * reading.load(Relaxed))),
    };
    let (setup, schedule) =
        (desk.setup().await?, Schedule::Interval { interval_ms: MIN_INTERVAL.as_millis() as u64 });
    for _ in 0..GOALS {
        let spec = setup.scheduled("check the queue".into(), Recurrence::new(schedule.clone()));
        desk.create(Origin::Owner, spec, Default::default()).await?;
        slot.fetch_add(1, Relaxed);
    }
    let (reports, samples, complaint, stop) = Default::default();
    let host = Arc::new(Host { desk: desk.clone(), slot, wakes, reports, samples, complaint, stop });
    let mut claim = desk.store.claim_node(&desk.node).await?;
    let served =
        goal_sched::serve(desk, host.clone(), claim.as_mut(), NodeHandle::new().1, host.stop.clone());
    served.await.context("the node failed").map(|()| host)
}

#[async_trait]
impl NodeHost for Host {
    async fn outfit(&self, name: &str, setup: &Setup) -> Result<Arc<dyn Outfit>, SetupError> {
        if !self.reports.load(Relaxed).is_multiple_of(REAL_EVERY) {
            return Ok(Arc::new(StandIn));
        }
        Ok(Arc::new(
            LocalOutfit::start(&self.desk, setup, name, self.checkout().into(), &seal::given("anet")).await?,
        ))
    }

    fn checkout(&self) -> &Path {
        &self.desk.node.project
    }

    fn log(&self, level: Level, line: &str) {
        if level != Level::Info {
            self.complaint.lock().expect("nothing panicked").get_or_insert(line.into());
            self.stop.cancel();
        } else if line.contains(" report: ") {
            let reports = self.reports.fetch_add(1, Relaxed) + 1;
            if reports.is_multiple_of(self.wakes / SAMPLES) {
                let memory = measure::status(process::id(), "RssAnon:").unwrap_or(f64::NAN);
                let files = fs::read_dir("/proc/self/fd").map_or(f64::NAN, |files| files.count() as f64);
                self.samples.lock().expect("nothing panicked").push([memory, files]);
            }
            if reports == self.wakes {
                self.stop.cancel();
            } else {
                self.slot.fetch_add(1, Relaxed);
            }
        }
    }
}

struct StandIn;

impl Outfit for StandIn {
    fn agent(&self, _: &Spec) -> Result<Box<dyn Agent>, Failure> {
        Ok(Box::new(StandIn))
    }

    fn checks(&self, _: &Spec) -> Result<Box<dyn Checks>, Failure> {
        Ok(Box::new(StandIn))
    }
}

#[async_trait]
impl Agent for StandIn {
    async fn turn(&mut self, turn: &Turn<'_>, _: &dyn Observer) -> Result<String, TurnError> {
        Ok(format!("step {}", turn.number))
    }
}

#[async_trait]
impl Checks for StandIn {
    async fn gate(&mut self, _: &str, _: Duration, _: &Call<'_>) -> Result<GateResult, Stop> {
        Err(Stop::other("these goals have no gates"))
    }

    async fn inspect(&mut self, _: Depth, _: &Protection, _: &Call<'_>) -> Result<Inspection, Stop> {
        Ok(Inspection::default())
    }
}
