//! Turning records that someone else wrote into new goals, or edits of known ones.

use std::collections::HashSet;

use goal_core::text::{digest, one_line, short_id};
use goal_core::{Checks, Goal, Origin, Pace, PauseReason, Recurrence, Refusal, Spec, Status};
use goal_store::{Extra, Incoming, NodeState, Pending, StoreError, Stored};
use serde_json::Value;

use super::{Locked, Setup};

pub(super) const OTHER_AGENT: &str = "it was written while another node's agent was at work";

/// Where records come from.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Source {
    /// `goal import`, which brings archived goals back and leaves the node's other goals as they are.
    Import(Origin),
    /// An edit while no turn or check ran.
    Person,
    /// An edit during one of this node's.
    Agent,
    /// An edit during another node's, whose agent must not give this one work.
    OtherAgent,
}

impl Source {
    pub(super) fn origin(self) -> Origin {
        match self {
            Source::Import(origin) => origin,
            Source::Person => Origin::Remote,
            Source::Agent | Source::OtherAgent => Origin::Agent,
        }
    }
}

#[derive(Debug, Default)]
pub(super) struct Taken {
    pub(super) imported: usize,
    /// What was not done, and why.
    pub(super) refused: Vec<String>,
    /// What was done differently than asked.
    pub(super) notes: Vec<String>,
}

impl Locked<'_> {
    /// One bad record never stops the others.
    pub(super) async fn take_records(
        &mut self,
        setup: &Setup,
        source: Source,
        records: &[Value],
    ) -> Result<Taken, StoreError> {
        let (mut taken, restores) = (Taken::default(), matches!(source, Source::Import(_)));
        // Of two new records with one id, the last counts.
        let (mut ids, mut twins) = (HashSet::new(), HashSet::new());
        let mut latest = Vec::new();
        for record in records.iter().rev() {
            match record["goal_id"].as_str() {
                Some(id) if !ids.insert(id) => drop(twins.insert(id)),
                _ => latest.push(record),
            }
        }
        for record in latest.into_iter().rev() {
            let name = one_line(record["goal_id"].as_str().unwrap_or("?"), 36);
            let result = match Incoming::read(record, setup.settings.zone(), self.desk.now()) {
                Err(problem) => Ok(vec![problem]),
                Ok(incoming) => match self.desk.store.load(&incoming.id).await {
                    Ok(known) if known.node != self.desk.node => {
                        self.copy(setup, source, incoming, &known, &mut taken).await
                    }
                    Ok(known) if known.archived && restores => {
                        self.restore(setup, known, &mut taken).await.map(|()| Vec::new())
                    }
                    Ok(known) if known.archived || restores => Ok(Vec::new()),
                    Ok(_) if twins.contains(&*incoming.id) => {
                        Ok(vec!["two records have this id; give the copy a goal_id of its own".into()])
                    }
                    Ok(known) => self.merge(setup, source, &known, incoming, record).await,
                    Err(StoreError::NoGoal(_)) => {
                        self.import(setup, source, incoming, None, &mut taken).await
                    }
                    Err(error) => Err(error),
                },
            };
            let problems = result.or_else(|error| refusal(error).map(|problem| vec![problem]))?;
            taken.refused.extend(problems.iter().map(|problem| format!("goal {name}: {problem}")));
        }
        Ok(taken)
    }

    /// A copy of another node's goal is a goal of its own, however often it is taken in.
    async fn copy(
        &mut self,
        setup: &Setup,
        source: Source,
        incoming: Incoming,
        original: &Stored,
        taken: &mut Taken,
    ) -> Result<Vec<String>, StoreError> {
        let (store, id) = (&self.desk.store, derived_id(&self.desk.node.claim_key(), &incoming.id));
        match store.load(&id).await {
            Err(StoreError::NoGoal(_)) => {}
            Ok(copy) if copy.archived && matches!(source, Source::Import(_)) => {
                return self.restore(setup, copy, taken).await.map(|()| Vec::new());
            }
            known => return known.map(|_| Vec::new()),
        }
        // A record does not show the limits, checks and agent that the goal was given itself.
        let template = NodeState::load(&**store, &original.node).await?.and_then(|state| state.template);
        let own = original.goal.spec().clone();
        let own = match own.is_scheduled() {
            true => template.map(|template| own.rebased(&template, &setup.template)),
            false => Some(own),
        };
        self.import(setup, source, Incoming { id, ..incoming }, own, taken).await
    }

    async fn import(
        &mut self,
        setup: &Setup,
        source: Source,
        incoming: Incoming,
        original: Option<Spec>,
        taken: &mut Taken,
    ) -> Result<Vec<String>, StoreError> {
        let origin = source.origin();
        let (spec, wanted) = specs(setup, &incoming, original);
        let Incoming { id, mut past, entries, mut fields, .. } = incoming;
        if origin == Origin::Agent {
            origin.may_create(&spec, &spec)?;
        }

        let needs_trust = spec != wanted && !past.status.is_terminal();
        let was_active = past.status == Status::Active && spec.is_scheduled();
        let objection = match past.status {
            _ if needs_trust => {
                Some("it has commands or settings of its own; `anet trust` shows them".into())
            }
            Status::Active => self.objection_to_waking(setup, source, &spec).await?,
            _ => None,
        };
        if let Some(objection) = objection {
            taken.notes.push(format!("goal {} is imported as paused: {objection}", short_id(&id)));
            (past.status, past.detail) = (Status::Paused(PauseReason::ByHand), objection);
        }
        if matches!(source, Source::Import(_)) {
            fields.shift_remove("runtime");
        }
        let extra = Extra {
            fields,
            untrusted: needs_trust.then(|| Pending { admitted: spec.clone(), wanted, resumes: was_active }),
            delivered: entries.len() as u64,
            ..Extra::default()
        };
        let goal = Goal::with_past(id, spec, past, self.desk.now()).map_err(Refusal::from)?;
        self.insert(setup, origin, goal, extra, &entries).await?;
        taken.imported += 1;
        Ok(Vec::new())
    }

    /// Why a record that says it is active may not be.
    async fn objection_to_waking(
        &mut self,
        setup: &Setup,
        source: Source,
        spec: &Spec,
    ) -> Result<Option<String>, StoreError> {
        Ok(if !spec.is_scheduled() {
            // Nobody holds a run that comes from a file, and its owner decides when it goes on.
            Some("it is a run from elsewhere".into())
        } else if source == Source::OtherAgent {
            Some(format!("{OTHER_AGENT}; resume it if it is yours"))
        } else {
            let waking = self.count_waking().await?;
            setup.settings.rules().has_room(waking).err().map(|full| full.to_string())
        })
    }
}

/// The spec that a record gets without the owner's trust, and the one that it asks for. `original` is that of
/// the goal which it is a copy of.
fn specs(setup: &Setup, incoming: &Incoming, original: Option<Spec>) -> (Spec, Spec) {
    let (text, template) = (incoming.text.clone(), &setup.template);
    let (mut wanted, plain_pace) = match &incoming.pace {
        Pace::Scheduled(pace) => {
            let plain = Recurrence { when: None, when_changed: None, until: None, ..(**pace).clone() };
            (setup.scheduled(text, (**pace).clone()), plain.into())
        }
        Pace::Continuous => (setup.continuous(text), Pace::Continuous),
    };
    let subgoals = incoming.subgoals.iter().filter(|subgoal| !template.subgoals.contains(subgoal));
    wanted.subgoals.extend(subgoals.cloned());
    let gates = incoming.gates.iter().filter(|gate| !template.checks.gates.contains(gate));
    wanted.checks.gates.extend(gates.cloned());
    let mut admitted = Spec { pace: plain_pace, ..wanted.clone() };
    admitted.checks.gates.clone_from(&template.checks.gates);
    if let Some(Spec { limits, agent, notify, checks, .. }) = original {
        let judge = checks.judge.clone().or(wanted.checks.judge.filter(|_| wanted.pace != Pace::Continuous));
        let checks = Checks { gates: wanted.checks.gates, judge, ..checks };
        wanted = Spec { limits, agent, notify, checks, ..wanted };
    }
    (admitted, wanted)
}

/// A goal's id that is the same whenever it is made of the same two parts.
pub fn derived_id(scope: &str, source: &str) -> String {
    let halves = [[scope, source], [source, scope]].map(|parts| digest(&format!("{parts:?}")));
    uuid::Uuid::from_u64_pair(halves[0], halves[1]).to_string()
}

/// The words for an error that concerns one record only; any other is passed on.
pub(super) fn refusal(error: StoreError) -> Result<String, StoreError> {
    match error {
        StoreError::Refused(_) | StoreError::Untrusted(_) | StoreError::NodeFull(_) => Ok(error.to_string()),
        error => Err(error),
    }
}
