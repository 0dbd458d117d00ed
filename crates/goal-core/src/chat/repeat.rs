//! A loop whose prompt is one of anet's own commands, such as `/loop 1h /goal the build passes`. Its wakes do
//! no work themselves, so its checks and limits are for the goals that it sets.

use super::Line;
use crate::{Checks, Goal, Keeper, Limits, Spec, Timestamp};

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
    /// This spec of a goal, with the agent and checks of the loop that sets it, and what that may still spend
    /// today. A loop has no judge or stop hook to pass on, and its turns and time are its own.
    pub fn set_by(self, the_loop: &Goal, now: Timestamp) -> Spec {
        let Spec { agent, checks, mut limits, subgoals, notify, .. } = the_loop.spec.clone();
        // A wake starts only while something is left of both.
        let used = the_loop.budget_used(now);
        limits.tokens = limits.tokens.map(|most| most.saturating_sub(used.tokens().unwrap_or(0)));
        limits.cost_usd = limits.cost_usd.map(|most| most - used.cost_usd.unwrap_or(0.0));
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
