//! The runtime with a stand-in agent and checks, on tokio's paused clock.
#![allow(clippy::unwrap_used)]

use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use goal_agent::{Agent, AgentEvent, Observer, Turn, TurnError};
use goal_core::permission::ToolUse;
use goal_core::*;
use goal_judge::{Call, Checks, Stop};
use goal_sched::{Answer, Outfit, Runner, Watcher};
use goal_store::{Home, Node, NodeStore, SqliteStore, Store};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

const HOUR: Duration = Duration::from_secs(3600);

#[derive(Clone)]
enum Act {
    Reply(&'static str),
    /// Reports this many tokens every minute, until it is cancelled.
    Spend(u64),
    /// Asks about a tool, and says whether it was allowed.
    Ask,
}

/// Plays one act a turn, and notes when each turn began.
#[derive(Clone)]
struct Script {
    acts: Vec<Act>,
    starts: Arc<Mutex<Vec<Instant>>>,
}

#[async_trait]
impl Agent for Script {
    async fn turn(&mut self, turn: &Turn<'_>, observer: &dyn Observer) -> Result<String, TurnError> {
        self.starts.lock().unwrap().push(Instant::now());
        match self.acts[turn.number as usize - 1] {
            Act::Reply(reply) => Ok(reply.into()),
            Act::Ask => Ok(observer.permit(&ToolUse::command("make")).await.to_string()),
            Act::Spend(tokens) => {
                while tokio::time::timeout(HOUR / 60, turn.cancel.cancelled()).await.is_err() {
                    observer
                        .event(AgentEvent::Spent(Usage { input_tokens: Some(tokens), ..Usage::default() }));
                }
                Err(TurnError::Cancelled)
            }
        }
    }
}

/// A folder in which nothing ever changes.
struct StillFolder;

#[async_trait]
impl Checks for StillFolder {
    async fn inspect(&mut self, _: Depth, _: &Protection, _: &Call<'_>) -> Result<Inspection, Stop> {
        Ok(Inspection { workspace: Some(Workspace::default()), ..Inspection::default() })
    }
    async fn gate(&mut self, _: &str, _: Duration, _: &Call<'_>) -> Result<GateResult, Stop> {
        unreachable!()
    }
    async fn hook(
        &mut self,
        _: &str,
        _: &str,
        _: Duration,
        _: &Call<'_>,
    ) -> Result<(GateResult, String), Stop> {
        unreachable!()
    }
    fn observe(&mut self, _: &Spec, _: &ToolUse, _: &str, _: bool) {}
    async fn judge(&mut self, _: &str, _: &[GateResult], _: &Call<'_>) -> Result<(Verdict, bool), Stop> {
        unreachable!()
    }
    async fn draft(&mut self, _: &str, _: &Call<'_>) -> Result<String, Stop> {
        unreachable!()
    }
}

#[async_trait]
impl Outfit for Script {
    fn agent(&self, _: &Spec) -> Result<Box<dyn Agent>, Failure> {
        Ok(Box::new(self.clone()))
    }
    fn checks(&self, _: &Spec) -> Result<Box<dyn Checks>, Failure> {
        Ok(Box::new(StillFolder))
    }
    async fn notify(&self, _: &Spec, _: &str, _: &str, _: &CancellationToken) -> Result<(), Failure> {
        unreachable!()
    }
}

struct Absent;

#[async_trait]
impl Watcher for Absent {
    async fn ask(&self, _: &ToolUse) -> Answer {
        std::future::pending().await
    }
}

struct Ran {
    goal: Goal,
    /// On the monotonic clock, from the start.
    turn_starts: Vec<Duration>,
    took: Duration,
    last_reply: String,
}

/// `asleep` gives how far the wall clock is ahead after so much monotonic time.
async fn run(acts: Vec<Act>, limits: Limits, asleep: fn(Duration) -> Duration) -> Ran {
    let (folder, began) = (tempfile::tempdir().unwrap(), Instant::now());
    let store = Arc::new(SqliteStore::open(&Home::create(folder.path()).unwrap()).unwrap());
    let clock =
        Arc::new(move || time::after(Timestamp::UNIX_EPOCH, began.elapsed() + asleep(began.elapsed())));
    let goal = Goal::new("g", Spec { limits, ..Spec::new("x") }, clock()).unwrap();
    store.insert(&Node::new("/project", "default").unwrap(), goal, Default::default(), &[]).await.unwrap();
    let script = Script { acts, starts: Arc::default() };
    let runner =
        Runner { store: store.clone(), outfit: Arc::new(script.clone()), watcher: Arc::new(Absent), clock };
    let mut claim = store.claim("g").await.unwrap();
    let stored = runner.run("g", claim.as_mut(), &CancellationToken::new()).await.unwrap();
    assert_eq!(store.load("g").await.unwrap(), stored);
    let last_reply =
        store.latest("g", "report").await.unwrap().map(|entry| entry.what.to_string()).unwrap_or_default();
    let turn_starts = script.starts.lock().unwrap().iter().map(|start| *start - began).collect();
    Ran { goal: stored.goal, turn_starts, took: began.elapsed(), last_reply }
}

fn awake(_: Duration) -> Duration {
    Duration::ZERO
}

fn sleeps_for_eight_hours(elapsed: Duration) -> Duration {
    if elapsed > Duration::from_secs(30) { 8 * HOUR } else { Duration::ZERO }
}

fn one_turn() -> Limits {
    Limits { turns: Some(1), ..Limits::default() }
}

#[tokio::test(start_paused = true)]
async fn a_wait_ends_on_time_and_within_a_minute_of_the_machine_waking() {
    let acts = || vec![Act::Reply(r#"<goal-wait for="6h" />"#), Act::Reply("GOAL_COMPLETE")];
    assert_eq!(run(acts(), Limits::default(), awake).await.turn_starts, [Duration::ZERO, 6 * HOUR]);
    assert!(
        run(acts(), Limits::default(), sleeps_for_eight_hours).await.turn_starts[1]
            <= Duration::from_secs(90)
    );
}

#[tokio::test(start_paused = true)]
async fn sleep_counts_toward_no_timeout() {
    let ran = run(vec![Act::Spend(1)], one_turn(), sleeps_for_eight_hours).await;
    assert_eq!((ran.took, ran.goal.failures()), (HOUR, 1));
}

#[tokio::test(start_paused = true)]
async fn a_token_limit_stops_a_turn_from_inside() {
    let ran = run(vec![Act::Spend(40)], Limits { tokens: Some(100), ..one_turn() }, awake).await;
    assert_eq!(
        (ran.goal.status(), ran.goal.usage().tokens()),
        (Status::Paused(PauseReason::TokenLimit), Some(120))
    );
}

#[tokio::test(start_paused = true)]
async fn a_question_that_nobody_answers_for_two_minutes_is_a_no() {
    let ran = run(vec![Act::Ask], one_turn(), awake).await;
    assert_eq!((ran.last_reply.as_str(), ran.took), ("false", Duration::from_secs(120)));
}
