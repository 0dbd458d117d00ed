//! A loop whose prompt is one of anet's own commands, such as `/loop 1h /goal the build passes`. Its wakes do
//! no work themselves, so its checks and limits are for the goals that it sets.

use super::Line;
use crate::{Checks, Goal, Keeper, Limits, Spec};

impl Goal {
    /// The command that it gives at each wake, if it is such a loop.
    pub(crate) fn repeated_line(&self) -> Option<Line> {
        let is_loop = self.keeper() == Keeper::Chat && self.spec.is_scheduled();
        let line =
            is_loop.then(|| Line::parse(&self.spec.objective, false, Default::default(), self.updated_at));
        line?.ok().filter(|line| *line != Line::Message)
    }
}

impl Spec {
    /// This spec of a goal, with the agent, checks and spending limits of the loop that sets it. A loop has no
    /// judge or stop hook to pass on, and its turns and time are its own.
    pub fn set_by(self, the_loop: &Spec) -> Spec {
        let Spec { agent, checks, limits, subgoals, notify, .. } = the_loop.clone();
        Spec {
            checks: Checks { judge: self.checks.judge, stop_hook: self.checks.stop_hook, ..checks },
            limits: Limits { turns: self.limits.turns, time: self.limits.time, ..limits },
            agent,
            subgoals,
            notify,
            ..self
        }
    }
}
