//! A chat's `/schedule`.

use goal_core::schedule::Schedule;
use goal_core::text::one_line;
use goal_core::{Command, Origin, Recurrence};
use goal_store::{Finished, Query, StoreError, Stored};

use super::{Desk, Setup};
use crate::describe;

impl Desk {
    /// Makes a standing job, and says when it first wakes.
    pub(crate) async fn add_job(
        &self,
        letter: &crate::Letter,
        setup: &Setup,
        schedule: Schedule,
        task: String,
    ) -> Result<String, StoreError> {
        let spec = setup.scheduled(task, Recurrence { standing: true, ..Recurrence::new(schedule) });
        Ok(describe::headline(&self.create(letter.origin, spec, letter.extra()).await?.goal))
    }

    /// The node's scheduled goals that match.
    pub async fn jobs(&self, id_prefix: &str, finished: Finished) -> Result<Vec<Stored>, StoreError> {
        let mut goals = self
            .store
            .list(&Query { id_prefix: id_prefix.into(), finished, ..Query::of(&self.node) })
            .await?;
        goals.retain(|stored| stored.goal.spec().is_scheduled());
        Ok(goals)
    }

    /// The unfinished ones, a line each.
    pub async fn list_jobs(&self) -> Result<String, StoreError> {
        let line = |Stored { goal, .. }: &Stored| {
            let pace = goal.spec().recurrence().map(ToString::to_string).unwrap_or_default();
            format!(
                "{}  {}  {pace}  {}",
                goal.short_id(),
                goal.status(),
                one_line(&goal.spec().objective, 60)
            )
        };
        let lines: Vec<_> = self.jobs("", Finished::Newest(0)).await?.iter().map(line).collect();
        Ok(if lines.is_empty() { "The node has no scheduled goals.".into() } else { lines.join("\n") })
    }

    /// Gives a command to the one whose id starts like this, and says how it then stands.
    pub async fn steer_job(
        &self,
        origin: Origin,
        prefix: &str,
        command: Command,
    ) -> Result<String, StoreError> {
        match &self.jobs(prefix, Finished::All).await?[..] {
            [found] => {
                Ok(describe::headline(&self.command(origin, found.goal.id(), &[command], None).await?.goal))
            }
            [] => Err(StoreError::NoGoal(one_line(prefix, 60))),
            _ => Err(StoreError::Ambiguous(one_line(prefix, 60))),
        }
    }
}
