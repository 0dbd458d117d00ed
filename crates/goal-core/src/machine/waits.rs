//! Parking a goal, and noticing when the wait is over.

use std::time::Duration;

use super::failures::back_off;
use super::{Machine, Stage};
use crate::findings::gates_fingerprint;
use crate::time::{after, between, format_duration};
use crate::{GateResult, Happening, MAX_WAIT, Timestamp, Wait, WaitCause, WaitError, Waiting, Work};

/// A shorter wait than this is just a way of spinning.
const SHORTEST_EXCUSE: Duration = Duration::from_secs(60);

impl Machine<'_> {
    pub(super) fn check_wait(&self, wait: &Wait) -> Result<(), WaitError> {
        match wait {
            Wait::Until(time) if *time <= self.now => Err(WaitError::Past(*time)),
            Wait::Pid(_) if self.goal.place.is_some() && self.goal.is_portable() => Err(WaitError::Shared),
            Wait::Gates if self.goal.spec.checks.gates.is_empty() => Err(WaitError::NoGates),
            _ => Ok(()),
        }
    }

    pub(super) fn park(&mut self, wait: Wait, cause: WaitCause) -> Result<(), WaitError> {
        self.check_wait(&wait)?;
        let latest = after(self.now, MAX_WAIT);
        let asked = match wait {
            Wait::For(length) => Some(after(self.now, length)),
            Wait::Until(time) => Some(time),
            Wait::Pid(_) | Wait::Gates | Wait::Command(_) => None,
        };
        if asked.is_some_and(|asked| asked > latest) {
            self.note(format!("The wait ({wait}) is cut to the longest there is, 24 hours."));
        }
        let until = asked.map_or(latest, |asked| asked.min(latest));
        self.begin_waiting(wait, cause, until, asked.is_none().then_some(self.now));
        Ok(())
    }

    pub(super) fn park_until(&mut self, until: Timestamp, cause: WaitCause) {
        self.begin_waiting(Wait::Until(until), cause, until, None);
    }

    fn begin_waiting(
        &mut self,
        wait: Wait,
        cause: WaitCause,
        until: Timestamp,
        next_probe: Option<Timestamp>,
    ) {
        let persons_wait =
            self.goal.waiting.as_ref().is_some_and(|waiting| waiting.cause == WaitCause::Person);
        if self.goal.status.is_terminal() || (persons_wait && cause != WaitCause::Person) {
            return;
        }
        if self.goal.running.as_ref().is_some_and(|work| work.stage == Stage::Probe) {
            self.stop_work();
        }
        let waiting =
            Waiting { wait, cause, since: self.now, until, next_probe, probes: 0, first_seen: None };
        self.goal.guard.time_passes();
        self.goal.waiting = Some(waiting.clone());
        self.log(Happening::Waiting { waiting });
    }

    pub(super) fn begin_agent_wait(&mut self, wait: Wait) {
        let (streaks, state) = (&mut self.goal.streaks, self.goal.round.state_after);
        let earlier = streaks.gate_waits.filter(|(_, then)| *then == state).map_or(0, |(waits, _)| waits);
        streaks.gate_waits = (wait == Wait::Gates).then_some((earlier.saturating_add(1), state));
        self.goal.stage = Stage::Turn;
        if let Err(error) = self.park(wait, WaitCause::Agent) {
            self.note(format!("The wait was not carried out: {error}."));
            self.stop_if_stuck();
        }
    }

    /// Says whether there is nothing to do until the deadline.
    pub(super) fn keep_waiting(&mut self) -> bool {
        let Some(waiting) = self.goal.waiting.clone() else { return false };
        if self.now >= waiting.until {
            self.end_wait(match waiting.next_probe {
                Some(_) => format!("The wait for {} ran out after 24 hours.", waiting.wait),
                None => "The wait is over.".into(),
            });
            return false;
        }
        let turn_follows = matches!(self.goal.stage, Stage::Turn | Stage::OpeningGates);
        if turn_follows && !self.goal.spec.is_scheduled() && self.stop_if_no_turn_left() {
            return false;
        }
        let timeout = self.goal.spec.checks.gate_timeout;
        let probe = match waiting.wait {
            Wait::For(_) | Wait::Until(_)
                if self.goal.time_is_up_at().is_some_and(|end| end <= waiting.until) =>
            {
                self.stop_for_time(&format!("would run out while {waiting}"));
                return false;
            }
            Wait::For(_) | Wait::Until(_) => return true,
            _ if waiting.next_probe.is_some_and(|due| self.now < due) => return true,
            Wait::Pid(pid) => Work::FindProcess(pid),
            Wait::Gates => Work::Gates { commands: self.goal.spec.checks.gates.clone(), timeout },
            Wait::Command(command) => Work::Gates { commands: vec![command], timeout },
        };
        self.start(Stage::Probe, probe);
        false
    }

    pub(super) fn probed_process(&mut self, identity: Option<u64>) {
        let Some(Waiting { wait: Wait::Pid(pid), first_seen, .. }) = &mut self.goal.waiting else { return };
        let pid = *pid;
        match (identity, *first_seen) {
            (None, None) => {
                let problem = format!("The wait was not carried out: {}.", WaitError::NoProcess(pid));
                self.log(Happening::Notice { message: problem.clone() });
                self.end_wait(problem);
            }
            (now, Some(first)) if now != Some(first) => self.end_wait(format!("Process {pid} has ended.")),
            _ => {
                *first_seen = identity;
                self.probe_within(Duration::from_millis(250), Duration::from_secs(5));
            }
        }
    }

    pub(super) fn probed_commands(&mut self, results: Vec<GateResult>) {
        let Some(waiting) = &mut self.goal.waiting else { return };
        let all_pass = results.iter().all(GateResult::passed);
        let found = gates_fingerprint(&results);
        // A counter in a gate's output would otherwise end every wait at once.
        let idle_waits = self.goal.streaks.gate_waits.and_then(|(waits, _)| waits.checked_sub(3));
        let shortest = idle_waits.map_or(Duration::ZERO, |waits| back_off(SHORTEST_EXCUSE, MAX_WAIT, waits));
        let is_new =
            *waiting.first_seen.get_or_insert(found) != found && between(waiting.since, self.now) >= shortest;
        match waiting.wait {
            Wait::Gates if all_pass || is_new => {
                self.record_gates(results);
                self.end_wait(
                    if all_pass { "The checks now pass." } else { "The checks' results changed." }.into(),
                );
            }
            Wait::Command(_) if all_pass => self.end_wait("The wait is over.".into()),
            _ => self.probe_again(0),
        }
    }

    pub(super) fn probe_again(&mut self, failures: u32) {
        self.probe_within(Duration::from_secs(1 + u64::from(failures)), Duration::from_secs(60));
    }

    fn probe_within(&mut self, first: Duration, longest: Duration) {
        if let Some(waiting) = &mut self.goal.waiting {
            waiting.next_probe =
                Some(after(self.now, back_off(first, longest, waiting.probes)).min(waiting.until));
            waiting.probes = waiting.probes.saturating_add(1);
        }
    }

    pub(super) fn cut_wait_short(&mut self) {
        if self.goal.waiting.is_some() {
            if self.goal.running.as_ref().is_some_and(|work| work.stage == Stage::Probe) {
                self.stop_work();
            }
            self.goal.stall.forgive();
            self.log(Happening::Notice { message: "the wait was ended by hand".into() });
            self.end_wait("The wait was ended early by hand.".into());
        }
    }

    fn end_wait(&mut self, how: String) {
        let Some(waiting) = self.goal.waiting.take() else { return };
        self.goal.updated_at = self.now;
        // The slots inside a wait are skipped, also when the wake that met a limit goes on after it.
        self.skip_slots();
        if matches!(waiting.cause, WaitCause::Limit | WaitCause::Retry | WaitCause::Budget) {
            return;
        }
        let waited = between(waiting.since, self.now);
        self.tell_agent(format!("{how} Time waited: {}.", format_duration(waited)));
        if self.goal.spec.is_scheduled() {
            return;
        }
        if waiting.cause == WaitCause::Agent {
            if waited >= SHORTEST_EXCUSE {
                self.goal.stall.forgive();
                self.goal.stall.remember_state(self.goal.round.state_after);
            } else {
                self.stop_if_stuck();
            }
        }
        // The prompt should show how the gates stand now, not before the wait.
        if self.goal.stage == Stage::Turn && self.goal.running.is_none() && waiting.wait != Wait::Gates {
            self.goal.stage = Stage::OpeningGates;
        }
    }
}
