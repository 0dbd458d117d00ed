//! The two things that a node spends a turn on: a goal's wake, and a message.

use std::sync::Arc;

use async_trait::async_trait;
use goal_agent::Agent;
use goal_core::text::one_line;
use goal_core::{Failure, FailureClass, Happening, Spec};
use goal_judge::{Checks, LocalChecks};
use goal_store::Stored;
use tokio_util::sync::CancellationToken;

use super::{Letter, Level, NodeHost};
use crate::{Desk, LocalOutfit, Outfit, Runner, Setup, SetupError, Watcher};

/// Logs what happens to a goal, and has the node publish it.
struct Scribe {
    host: Arc<dyn NodeHost>,
    changed: tokio::sync::Notify,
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
        self.changed.notify_one();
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

async fn runner(desk: &Desk, host: &Arc<dyn NodeHost>, name: &str, setup: &Setup) -> (Runner, Arc<Scribe>) {
    let scribe = Arc::new(Scribe { host: host.clone(), changed: tokio::sync::Notify::new() });
    let outfit = host.outfit(name, setup).await.unwrap_or_else(|error| Arc::new(Unfit(error.into())));
    (Runner { store: desk.store.clone(), outfit, watcher: scribe.clone(), clock: desk.clock.clone() }, scribe)
}

pub(super) async fn wake(
    desk: Desk,
    host: Arc<dyn NodeHost>,
    setup: Setup,
    id: String,
    stop: CancellationToken,
) -> Result<(), SetupError> {
    let mut claim = desk.store.claim(&id).await?;
    let before = desk.store.load(&id).await?.goal;
    let (runner, scribe) = runner(&desk, &host, &id, &setup).await;
    let tell_node = async {
        loop {
            scribe.changed.notified().await;
            // The node also publishes when this task ends.
            let _ = desk.store.nudge(&desk.node.claim_key()).await;
        }
    };
    let goal = tokio::select! {
        biased;
        ran = runner.run(&id, claim.as_mut(), &stop) => ran?.goal,
        never = tell_node => never,
    };
    if before.is_agents() && goal.turns() > before.turns() {
        desk.update(|state| state.guards.count_agent_wake(desk.now())).await?;
    }
    if goal.status().is_terminal() {
        LocalChecks::discard(&desk.home.goal_folder(&id)?);
    }
    Ok(())
}

pub(super) async fn converse(
    desk: Desk,
    host: Arc<dyn NodeHost>,
    letter: Letter,
    stop: CancellationToken,
) -> Result<(), SetupError> {
    let (setup, mut conversation) =
        (desk.setup().await?, desk.state().await?.and_then(|state| state.conversation));
    let (runner, _) = runner(&desk, &host, &desk.node.claim_key(), &setup).await;
    let spec = Spec { objective: letter.text.clone(), ..setup.template };
    let mut reply = runner.converse(spec.clone(), letter.text.clone(), &mut conversation, stop.clone()).await;
    if reply.as_ref().is_err_and(|failure| failure.class == FailureClass::LostConversation) {
        conversation = None;
        reply = runner.converse(spec, letter.text, &mut conversation, stop).await;
    }
    let saved = desk.update(|state| state.conversation = conversation).await;
    // The sender may have given up.
    let _ = letter.reply.send(reply);
    Ok(saved?)
}
