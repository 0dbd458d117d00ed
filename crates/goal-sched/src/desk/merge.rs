//! Turning an edit of a known record into ordinary commands.

use goal_core::{Command, Spec};
use goal_store::{Extra, Incoming, Shown, StoreError, Stored};
use serde_json::Value;

use super::intake::{OTHER_AGENT, Source, refusal};
use super::{Locked, Setup};

impl Locked<'_> {
    /// Compares a record with the revision that it was written from, and returns what was refused.
    pub(super) async fn merge(
        &mut self,
        setup: &Setup,
        source: Source,
        known: &Stored,
        incoming: Incoming,
        record: &Value,
    ) -> Result<Vec<String>, StoreError> {
        let (id, goal, origin) = (known.goal.id(), &known.goal, source.origin());
        let base = self.desk.store.shown_at(id, incoming.revision.unwrap_or(1)).await?;
        let (ours, theirs) = (Shown::of(goal), incoming.shown());
        let mut refused = Vec::new();
        let mut changes = |field: &str, [base_is_theirs, ours_is_theirs, base_is_ours]: [bool; 3]| {
            let is_edited = !base_is_theirs && !ours_is_theirs;
            if is_edited && !base_is_ours {
                refused.push(format!(
                    "its {field} has changed since that version of the file, so the edit was not made"
                ));
            }
            is_edited && base_is_ours
        };
        let mut spec = goal.spec().clone();
        if changes("text", sameness(&base.text, &ours.text, &theirs.text)) {
            spec.objective = incoming.text;
        }
        if changes("schedule", sameness(&base.schedule, &ours.schedule, &theirs.schedule)) {
            spec = theirs.schedule.into_iter().fold(spec, Spec::with_schedule);
        }
        let status = changes("status", sameness(&base.status, &ours.status, &theirs.status))
            .then_some(incoming.past.status);

        if source == Source::OtherAgent && spec.objective != goal.spec().objective {
            return Ok(vec![format!("{OTHER_AGENT}, so its text stays; use `anet goal edit`")]);
        }

        let present = known.record(&[]);
        let is_current =
            incoming.revision == Some(known.revision) && goal.awaits_slot() && spec.pace == goal.spec().pace;
        let is_moved = is_current
            && record["next_wake_at"].is_string()
            && record["next_wake_at"] != present["next_wake_at"];
        let commands = [
            (spec != *goal.spec()).then(|| Command::amend(goal.spec(), spec)),
            status.map(Command::to_reach),
            (is_moved && status.is_none()).then_some(Command::Reschedule(incoming.past.next_wake_at)),
        ];
        let commands: Vec<_> = commands.into_iter().flatten().collect();
        if !commands.is_empty()
            && let Err(error) = self.command(setup, origin, id, &commands, None).await
        {
            refused.push(refusal(error)?);
        }
        if incoming.revision == Some(known.revision) {
            let loosened =
                ["gates", "when", "when_changed", "until", "times", "standing", "subgoals", "proof"];
            let changed = loosened.into_iter().filter(|field| record[field] != present[field]);
            refused.extend(
                changed.map(|field| {
                    format!("its `{field}` cannot be changed in the file; use `anet goal edit`")
                }),
            );
        }

        // The runtime decides whether goals are archived, so it is not theirs to change.
        let mut fields = incoming.fields;
        fields.shift_remove("runtime");
        fields
            .extend(known.extra.fields.get("runtime").map(|runtime| ("runtime".to_owned(), runtime.clone())));
        if fields.iter().any(|(name, value)| present.get(name) != Some(value)) {
            self.desk.store.annotate(id, &Extra { fields, ..known.extra.clone() }, false).await?;
        }
        Ok(refused)
    }
}

fn sameness<T: PartialEq>(base: &T, ours: &T, theirs: &T) -> [bool; 3] {
    [base == theirs, ours == theirs, base == ours]
}
