//! Which processes belong to a child, and the one way to end them: ask, wait, kill.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use crate::table::{self, Process};

const GRACE: Duration = Duration::from_secs(1);
/// A process in uninterruptible sleep dies only when the kernel lets it.
const GIVE_UP: Duration = Duration::from_secs(5);

/// One child and its descendants.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Scope {
    /// How the environment variable that marks them starts.
    pub(crate) tag: String,
    /// The child's id and start time, once it runs.
    pub(crate) leader: Option<(u32, u64)>,
    /// Processes outside the child's own group that started before this are kept.
    pub(crate) keep_before: u64,
}

pub(crate) fn has_tag(process: &Process, prefix: &str) -> bool {
    table::environment(process.pid).iter().any(|variable| variable.starts_with(prefix))
}

/// Ends a scope's processes, one pass over the process table at a time.
pub(crate) struct Reaper {
    scope: Scope,
    /// Whether the leader's id is known not to have passed to a stranger.
    trusts_leader_id: bool,
    /// Remembered from pass to pass, since ending a parent cuts its children's link to the scope.
    members: HashSet<(u32, u64)>,
    began: Instant,
}

impl Reaper {
    /// `fresh` says that the leader ran a moment ago, as opposed to a record of unknown age.
    pub(crate) fn new(scope: Scope, fresh: bool) -> Self {
        let now_has_id = scope.leader.and_then(|(pid, _)| table::find(pid));
        let trusts_leader_id = now_has_id.map_or(fresh, |p| Some((p.pid, p.started)) == scope.leader);
        Reaper { scope, trusts_leader_id, members: HashSet::new(), began: Instant::now() }
    }

    pub(crate) async fn stop(mut self) {
        let mut pause = Duration::from_millis(1);
        while self.pass(self.began.elapsed() >= GRACE) {
            tokio::time::sleep(pause).await;
            pause = (pause * 2).min(Duration::from_millis(25));
        }
    }

    pub(crate) fn kill(mut self) {
        while self.pass(true) {
            std::thread::sleep(Duration::from_millis(1));
        }
    }

    /// Signals what is left, and says whether another pass is worth it.
    fn pass(&mut self, kill: bool) -> bool {
        let asked = self.members.clone();
        let victims = self.victims();
        for victim in &victims {
            if kill || !asked.contains(&(victim.pid, victim.started)) {
                crate::signal(victim.pid, victim.started, kill);
            }
        }
        !victims.is_empty() && self.began.elapsed() < GIVE_UP
    }

    fn victims(&mut self) -> Vec<Process> {
        let Scope { tag, leader, keep_before } = &self.scope;
        let born = leader.map_or(0, |(_, started)| started);
        let leader = leader.filter(|_| self.trusts_leader_id).map(|(pid, _)| pid);

        // A sweeper is itself marked when it was started from inside the scope.
        let candidates =
            table::all().into_iter().filter(|p| p.started >= born && p.pid != std::process::id());
        let (mut members, mut others): (Vec<_>, Vec<_>) = candidates.partition(|p| {
            self.members.contains(&(p.pid, p.started)) || Some(p.session) == leader || has_tag(p, tag)
        });
        let mut next = 0;
        while let Some(parent) = members.get(next).map(|member| member.pid) {
            members.extend(others.extract_if(.., |p| p.parent == parent || p.session == parent));
            next += 1;
        }
        self.members.extend(members.iter().map(|p| (p.pid, p.started)));
        members.retain(|p| Some(p.group) == leader || p.started >= *keep_before);
        members
    }
}
