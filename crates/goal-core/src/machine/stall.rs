//! Telling an agent that is getting nowhere from one that is slow.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::Machine;
use crate::BlockReason;
use crate::findings::gates_fingerprint;
use crate::permission::Denial;
use crate::prompt::Missing;
use crate::text::{count, inline_code, one_line};

const MOST_REPEATED_TURNS: u32 = 3;
const MOST_STUCK_TURNS: u32 = 5;
const MOST_DENIALS: u32 = 3;

/// The latest digests, and only so many, so that turn 1,000 costs what turn 10 did.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
struct Seen(VecDeque<u32>);

impl Seen {
    /// Remembers a digest, and says whether it is new.
    fn insert(&mut self, digest: u64) -> bool {
        let digest = digest as u32;
        let known = self.0.iter().position(|known| *known == digest).and_then(|index| self.0.remove(index));
        self.0.push_front(digest);
        self.0.truncate(100);
        known.is_none()
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Stall {
    states: Seen,
    gate_results: Seen,
    actions: Seen,
    /// Whole turns of many actions, which would crowd one another out of `actions`.
    busy_turns: Seen,
    stuck_turns: u32,
    repeated_turns: u32,
    denials: Vec<(Denial, u32)>,
}

impl Stall {
    pub(super) fn remember_state(&mut self, state: Option<u64>) {
        state.map(|state| self.states.insert(state));
    }

    pub(super) fn remember_gates(&mut self, fingerprint: u64) {
        self.gate_results.insert(fingerprint);
    }

    /// Remembers what a turn did, and says whether any of it is new.
    pub(super) fn take_activity(&mut self, mut activity: Vec<u64>) -> bool {
        activity.sort_unstable();
        activity.dedup();
        let is_new_turn = activity.len() < 10
            || self.busy_turns.insert(activity.iter().copied().fold(0, u64::wrapping_add));
        let new_actions = activity.into_iter().filter(|action| self.actions.insert(*action)).count();
        is_new_turn && new_actions > 0
    }

    pub(super) fn forgive(&mut self) {
        (self.stuck_turns, self.repeated_turns) = (0, 0);
        self.denials.clear();
    }

    /// Counts a turn's refusals, and returns one that has come too often.
    fn count_denials(&mut self, denials: &[Denial]) -> Option<Denial> {
        for denial in denials {
            match self.denials.iter_mut().find(|(known, _)| known == denial) {
                Some((_, times)) => *times += 1,
                None => self.denials.push((denial.clone(), 1)),
            }
        }
        self.denials.drain(..self.denials.len().saturating_sub(20));
        self.denials.iter().find(|(_, times)| *times >= MOST_DENIALS).map(|(denial, _)| denial.clone())
    }
}

impl Machine<'_> {
    /// Takes stock of a turn that did not end the goal, and blocks the goal if more would be wasted.
    pub(super) fn stop_if_stuck(&mut self) {
        let is_refused =
            !self.gates_pass() || matches!(self.goal.missing, Some(Missing::Judge(_) | Missing::Proof));
        let goal = &mut *self.goal;
        let (stall, round) = (&mut goal.stall, &goal.round);
        let new_results = !goal.gates.is_empty() && stall.gate_results.insert(gates_fingerprint(&goal.gates));
        // The folder is left unread only when the turn did something new and no check objects.
        let new_state = round.state_after.is_none_or(|state| stall.states.insert(state));

        if new_state && round.state_after.is_some() {
            stall.denials.clear();
        } else if let Some(Denial { what, remedy }) = stall.count_denials(&round.denials) {
            let detail =
                format!("{what} was refused {MOST_DENIALS} times with nothing changed; {remedy} allows it");
            return self.block(BlockReason::Permission, detail);
        }

        let is_stuck = !new_state && !new_results;
        stall.stuck_turns = if is_stuck { stall.stuck_turns + 1 } else { 0 };
        stall.repeated_turns =
            if is_stuck && !round.did_something_new { stall.repeated_turns + 1 } else { 0 };
        if stall.repeated_turns >= MOST_REPEATED_TURNS
            || (stall.stuck_turns >= MOST_STUCK_TURNS && is_refused)
        {
            let detail = format!(
                "{} in a row changed nothing\nthe agent says: {}\n{}",
                count(stall.stuck_turns, "turn"),
                Some(one_line(&round.reply, 400)).filter(|said| !said.is_empty()).unwrap_or("nothing".into()),
                self.objection(),
            );
            self.block(BlockReason::Stalled, detail);
        }
    }

    fn objection(&self) -> String {
        if let Some(gate) = self.goal.gates.iter().find(|gate| !gate.passed()) {
            let output = gate.output.trim_end();
            let end = &output[output.ceil_char_boundary(output.len().saturating_sub(400))..];
            let said =
                format!("the gate {} {}: {}", inline_code(&gate.command), gate.ending, one_line(end, 400));
            return said.trim_end_matches([':', ' ']).to_owned();
        }
        match &self.goal.missing {
            Some(Missing::Judge(reason)) => format!("the judge says: {}", one_line(reason, 400)),
            Some(Missing::Hook(reason)) => format!("the stop hook says: {}", one_line(reason, 400)),
            Some(Missing::Proof | Missing::Tests(_)) => "the checks have no proof".into(),
            Some(Missing::Marker) | None => "the agent has not declared the goal complete".into(),
        }
    }
}
