//! A scheduled goal's wake.

use std::sync::Arc;

use async_trait::async_trait;
use goal_agent::Agent;
use goal_core::text::one_line;
use goal_core::{Failure, Goal, Happening, Spec};
use goal_judge::Checks;
use goal_store::{StoreError, Stored};
use tokio_util::sync::CancellationToken;

use super::{Level, NodeHandle, NodeHost};
use crate::{Desk, LocalOutfit, Outfit, Runner, Setup, SetupError, Watcher};

/// Logs what happens to a goal, and has the node publish it.
pub(crate) struct Scribe {
    pub(crate) host: Arc<dyn NodeHost>,
    pub(crate) node: NodeHandle,
}

impl Watcher for Scribe {
    fn stepped(&self, stored: &Stored, entries: &[goal_core::Entry]) {
        // A skip is the normal state of a watchful goal, and its history has the count.
        for entry in entries.iter().filter(|entry| entry.what.label() != "skipped") {
            let level = if matches!(entry.what.label(), "error" | "auto-paused") {
                Level::Error
            } else {
                Level::Info
            };
            let (label, words) = (entry.what.label(), one_line(&entry.what.to_string(), 500));
            let lead = if matches!(entry.what, Happening::Stopped { .. }) && words.starts_with(label) {
                "is".into()
            } else {
                format!("{label}:")
            };
            self.host.log(level, &format!("goal {} {lead} {words}", stored.goal.short_id()));
        }
        self.node.stepped.notify_one();
    }

    fn held_up(&self, cause: &StoreError) {
        self.host.log(Level::Error, &format!("{cause}; a turn that is under way waits for it"));
    }

    fn activity(&self, activity: crate::Activity<'_>) {
        if let crate::Activity::Notice(text) = activity {
            self.host.log(Level::Info, &format!("agent: {}", one_line(text, 500)));
        }
    }
}

/// Stands in for an outfit that could not be made. The wake then fails like any other, is counted and
/// told of, and holds no other goal up.
struct Unfit(Failure);

#[async_trait]
impl Outfit for Unfit {
    fn agent(&self, _: &Spec) -> Result<Box<dyn Agent>, Failure> {
        Err(self.0.clone())
    }

    fn checks(&self, _: &Spec) -> Result<Box<dyn Checks>, Failure> {
        Err(self.0.clone())
    }

    async fn notify(
        &self,
        spec: &Spec,
        command: &str,
        event: &str,
        cancel: &CancellationToken,
    ) -> Result<(), Failure> {
        LocalOutfit::default().notify(spec, command, event, cancel).await
    }
}

pub(crate) fn or_unfit(outfit: Result<Arc<dyn Outfit>, SetupError>) -> Arc<dyn Outfit> {
    outfit.unwrap_or_else(|error| Arc::new(Unfit(error.into())))
}

pub(super) async fn wake(
    desk: Desk,
    scribe: Scribe,
    setup: Setup,
    before: Goal,
    stop: CancellationToken,
) -> Result<(), SetupError> {
    let id = before.id();
    let mut claim = match desk.store.claim(id).await {
        // Another of the node's machines was quicker.
        Err(StoreError::Held(_)) if desk.store.teams().is_some() && before.is_portable() => return Ok(()),
        claim => claim?,
    };
    // Another machine may have run the whole wake since it was picked, and has then counted it.
    let before = match before.is_agents() && claim.place().is_some() {
        true => &desk.store.load(id).await?.goal,
        false => &before,
    };
    let folder = claim.place().map_or(id.to_owned(), |place| format!("{id} in {place}"));
    let outfit = or_unfit(scribe.host.outfit(&folder, &setup).await);
    let runner =
        Runner { store: desk.store.clone(), outfit, watcher: Arc::new(scribe), clock: desk.clock.clone() };
    let after = runner.run(id, claim.as_mut(), &stop).await?.goal;
    Ok(desk.wake_ended(before, &after, &folder).await?)
}
