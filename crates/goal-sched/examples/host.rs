//! A runtime with its own agent, checks and store, none of which touches a process or a file.
//!
//! ```sh
//! cargo run -p goal-sched --example host
//! ```

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use goal_sched::goal_agent::{Agent, Observer, Turn, TurnError};
use goal_sched::goal_core::{
    Depth, Entry, Failure, GateResult, Goal, Inspection, Proof, Protection, Spec, Workspace,
};
use goal_sched::goal_judge::{Call, Checks, Stop};
use goal_sched::goal_store::{Extra, Node, Store, StoreError, Stored};
use goal_sched::{CancellationToken, Outfit, Runner, async_trait, system_time};
use tokio::sync::Mutex;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut spec = Spec::new("count to three");
    spec.checks.gates.push("is it three?".into());
    let store = Arc::new(OneGoal::default());
    store
        .insert(
            &Node::new("/", "example")?,
            Goal::new("counting", spec, system_time())?,
            Extra::default(),
            &[],
        )
        .await?;

    // `()` is the claim on a goal that no other process runs. The token would pause it.
    let runner = Runner::new(store, Arc::new(Counter::default()));
    let goal = runner.run("counting", &mut (), &CancellationToken::new()).await?.goal;
    assert_eq!((goal.status().proof(), goal.turns()), (Some(Proof::Gates), 3));
    Ok(())
}

/// The whole world of this goal: the agent adds to it, and the checks read it.
#[derive(Clone, Default)]
struct Counter(Arc<AtomicU64>);

impl Outfit for Counter {
    fn agent(&self, _: &Spec) -> Result<Box<dyn Agent>, Failure> {
        Ok(Box::new(self.clone()))
    }

    fn checks(&self, _: &Spec) -> Result<Box<dyn Checks>, Failure> {
        Ok(Box::new(self.clone()))
    }
}

#[async_trait]
impl Agent for Counter {
    async fn turn(&mut self, _: &Turn<'_>, _: &dyn Observer) -> Result<String, TurnError> {
        self.0.fetch_add(1, Ordering::Relaxed);
        // It says so every time, and is believed only when the gate agrees.
        Ok("All done. <goal-complete />".into())
    }
}

#[async_trait]
impl Checks for Counter {
    async fn gate(&mut self, command: &str, _: Duration, _: &Call<'_>) -> Result<GateResult, Stop> {
        let count = self.0.load(Ordering::Relaxed);
        Ok(GateResult::exited(command, i32::from(count != 3), format!("it is {count}")))
    }

    /// `state` is how a stall is told from progress.
    async fn inspect(&mut self, _: Depth, _: &Protection, _: &Call<'_>) -> Result<Inspection, Stop> {
        let workspace = Workspace { state: self.0.load(Ordering::Relaxed), ..Workspace::default() };
        Ok(Inspection { workspace: Some(workspace), ..Inspection::default() })
    }
}

/// Keeps one goal in memory, and prints its history. A real store writes both in one transaction.
#[derive(Default)]
struct OneGoal(Mutex<Option<Stored>>);

#[async_trait]
impl Store for OneGoal {
    async fn insert(&self, node: &Node, goal: Goal, extra: Extra, _: &[Entry]) -> Result<Stored, StoreError> {
        Ok(self.0.lock().await.insert(Stored { extra, ..Stored::new(node.clone(), goal) }).clone())
    }

    async fn load(&self, id: &str) -> Result<Stored, StoreError> {
        self.0
            .lock()
            .await
            .clone()
            .filter(|stored| stored.goal.id() == id)
            .ok_or(StoreError::NoGoal(id.into()))
    }

    async fn save(&self, goal: &Goal, revision: u64, entries: &[Entry]) -> Result<u64, StoreError> {
        let mut kept = self.0.lock().await;
        let stored =
            kept.as_mut().filter(|stored| stored.revision == revision).ok_or(StoreError::Conflict)?;
        (stored.goal, stored.revision) = (goal.clone(), revision + 1);
        entries.iter().for_each(|entry| println!("{:>8}  {}", entry.what.label(), entry.what));
        Ok(stored.revision)
    }
}

#[test]
fn it_proves_its_goal() -> Result<(), Box<dyn std::error::Error>> {
    main()
}
