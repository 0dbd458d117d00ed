//! How many goals a node has. Counting anew for each goal of an import would cost the square of their number.

use goal_core::Goal;
use rusqlite::Connection;

use super::{Writes, writes};
use crate::Node;
use crate::rows::{Fallible, standing};

/// A node's counts, which hold until anybody next writes the database.
#[derive(Debug, Clone)]
pub(super) struct Tally {
    node: Node,
    as_of: Writes,
    pub(super) unfinished: u32,
    pub(super) waking: u32,
}

impl Tally {
    /// Counts, unless `last` still holds.
    pub(super) fn of(db: &Connection, node: &Node, last: Option<Tally>) -> Fallible<Tally> {
        let as_of = writes(db)?;
        if let Some(last) = last.filter(|last| last.as_of == as_of && last.node == *node) {
            return Ok(last);
        }
        let count = |condition: &str| -> Fallible<u32> {
            let select = format!("SELECT count(*) FROM goals WHERE project = ? AND node = ? AND {condition}");
            let values = (node.project.to_string_lossy(), &node.name);
            Ok(db.prepare_cached(&select)?.query_one(values, |row| row.get(0))?)
        };
        let unfinished = count("archived = 0 AND finished_at IS NULL")?;
        Ok(Tally { node: node.clone(), as_of, unfinished, waking: count("is_waking AND NOT archived")? })
    }

    /// With a goal that the same transaction has just inserted.
    pub(super) fn with(self, db: &Connection, goal: &Goal) -> Fallible<Tally> {
        let (finished_at, _, is_waking) = standing(goal);
        Ok(Tally {
            as_of: writes(db)?,
            unfinished: self.unfinished + u32::from(finished_at.is_none()),
            waking: self.waking + u32::from(is_waking),
            ..self
        })
    }
}

#[cfg(test)]
mod tests {
    use goal_core::schedule::Schedule;
    use goal_core::{Command, Origin, Recurrence, Spec, Timestamp};

    use super::*;
    use crate::{Home, NodeStore, SqliteStore, Store};

    #[tokio::test]
    async fn it_is_kept_over_inserts_and_dropped_after_any_other_write() {
        let (folder, now) = (tempfile::tempdir().unwrap(), Timestamp::UNIX_EPOCH);
        let [ours, theirs] =
            [(); 2].map(|()| SqliteStore::open(&Home::create(folder.path()).unwrap()).unwrap());
        let [node, other] = ["bot", "other"].map(|name| Node::new("/project", name).unwrap());
        let pace = Recurrence::new(Schedule::Interval { interval_ms: 60_000 }).into();
        let spec = Spec { pace, ..Spec::new("wake") };
        for id in ["a", "b", "c"] {
            let goal = Goal::new(id, spec.clone(), now).unwrap();
            ours.insert(&node, goal, Default::default(), &[]).await.unwrap();
        }
        let kept = ours.last_tally().clone().unwrap();
        assert_eq!((Some(kept.as_of), kept.unfinished, kept.waking), (ours.writes(), 3, 3));
        for (store, id, left) in [(&ours, "a", 2), (&theirs, "b", 1)] {
            store.command(id, Origin::Owner, &[Command::Cancel], now).await.unwrap();
            assert_eq!(ours.count_waking(&node).await.unwrap(), left);
        }
        assert_eq!(ours.count_waking(&other).await.unwrap(), 0);
    }
}
