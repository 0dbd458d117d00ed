//! A host with a scripted agent, a pretend folder and a clock that jumps to each deadline.

use std::collections::BTreeMap;
use std::time::Duration;

use goal_core::text::digest;
use goal_core::*;

pub const DONE: &str = "All done. <goal-complete />";

pub fn at(time: &str) -> Timestamp {
    time.parse().unwrap()
}

pub fn minutes(count: u64) -> Duration {
    Duration::from_secs(count * 60)
}

pub fn says(reply: impl Into<String>) -> Outcome {
    Outcome::Turn(TurnReport::replied(reply))
}

pub fn fails(class: FailureClass) -> Outcome {
    Outcome::Failed(Failure::new(class, "the provider's own words"))
}

pub fn rules(decision: Decision, reason: &str, quote_observed: bool) -> Outcome {
    let verdict = Verdict {
        verdict: decision,
        reason: reason.into(),
        quote: Some("3 passed".into()),
        wait_seconds: None,
    };
    Outcome::Judged { verdict, quote_observed }
}

pub fn gated() -> Spec {
    let mut spec = Spec::new("make the tests pass");
    spec.checks.gates.push("make test".into());
    spec
}

pub fn judged(mut spec: Spec) -> Spec {
    spec.checks.judge = Some(JudgeSetup::default());
    spec
}

/// What scripts can see and change. Files under `tests/` are tests, and protect patterns are prefixes.
#[derive(Debug, Clone, Default)]
pub struct World {
    pub now: Timestamp,
    pub files: BTreeMap<String, String>,
    /// Calls so far, this one included.
    pub turns: u32,
    pub verdicts: u32,
    pub hooks: u32,
    /// Usage to report before the outcome.
    pub spends: Vec<Usage>,
}

impl World {
    pub fn write(&mut self, path: &str, content: impl ToString) {
        self.files.insert(path.into(), content.to_string());
    }
}

type Script<T> = Box<dyn FnMut(&mut World) -> T>;

pub struct Sim {
    pub goal: Goal,
    pub world: World,
    pub agent: Script<Outcome>,
    pub judge: Script<Outcome>,
    /// Exit code and output. By default it passes once the file `fixed` exists.
    pub gate: Script<(i32, String)>,
    pub hook: Script<(i32, String)>,
    pub process: Script<Option<u64>>,
    pub prompts: Vec<(Timestamp, String)>,
    pub works: Vec<Work>,
    pub history: Vec<Entry>,
    pub alerts: Vec<Alert>,
    pub pending: Option<(Attempt, Work)>,
    pub stop_asked: bool,
    pub deadline: Option<Timestamp>,
    baseline: BTreeMap<String, String>,
}

impl Sim {
    pub fn new(spec: Spec, agent: impl FnMut(&mut World) -> Outcome + 'static) -> Sim {
        let mut sim = Sim::unstarted(spec, agent);
        sim.send(Event::Start);
        sim
    }

    pub fn unstarted(spec: Spec, agent: impl FnMut(&mut World) -> Outcome + 'static) -> Sim {
        let mut world = World { now: at("2027-01-05T00:00:00Z"), ..World::default() };
        world.write("tests/sum", "assert sum");
        Sim {
            goal: Goal::new("0123456789", spec, world.now).unwrap(),
            world,
            agent: Box::new(agent),
            judge: Box::new(|_| panic!("the judge was asked")),
            gate: Box::new(|world| match world.files.contains_key("fixed") {
                true => (0, "3 passed".into()),
                false => (1, format!("sum is wrong; finished in 0.{}s", world.turns + 11)),
            }),
            hook: Box::new(|_| panic!("the hook ran")),
            process: Box::new(|_| None),
            prompts: Vec::new(),
            works: Vec::new(),
            history: Vec::new(),
            alerts: Vec::new(),
            pending: None,
            stop_asked: false,
            deadline: None,
            baseline: BTreeMap::new(),
        }
    }

    pub fn judge(mut self, judge: impl FnMut(&mut World) -> Outcome + 'static) -> Sim {
        self.judge = Box::new(judge);
        self
    }

    pub fn gate(mut self, gate: impl FnMut(&mut World) -> (i32, String) + 'static) -> Sim {
        self.gate = Box::new(gate);
        self
    }

    pub fn send(&mut self, event: Event) {
        let step = self.goal.handle(event, self.world.now);
        self.history.extend(step.entries);
        self.deadline = step.deadline;
        for effect in step.effects {
            match effect {
                Effect::Start(attempt, work) => {
                    assert!(self.pending.is_none(), "two pieces of work at once");
                    if let Work::Turn { prompt, .. } = &work {
                        self.prompts.push((self.world.now, prompt.clone()));
                    }
                    self.works.push(work.clone());
                    (self.pending, self.stop_asked) = (Some((attempt, work)), false);
                }
                Effect::Stop(_) => self.stop_asked = true,
                Effect::Notify(alert) => self.alerts.push(alert),
            }
        }
    }

    pub fn command(&mut self, origin: Origin, command: Command) -> Result<(), Refusal> {
        self.history.extend(self.goal.command(origin, command, self.world.now)?);
        self.send(Event::Tick);
        Ok(())
    }

    pub fn edit(&mut self, origin: Origin, change: impl FnOnce(&mut Spec)) -> Result<(), Refusal> {
        let mut spec = self.goal.spec().clone();
        change(&mut spec);
        self.command(origin, Command::Edit(Box::new(spec)))
    }

    pub fn resume(&mut self) -> Status {
        self.command(Origin::Owner, Command::Resume).unwrap();
        self.run()
    }

    /// Loses everything but the stored goal.
    pub fn crash_and_restart(&mut self) {
        self.goal = serde_json::from_str(&serde_json::to_string(&self.goal).unwrap()).unwrap();
        self.pending = None;
        self.send(Event::Start);
    }

    pub fn answer(&mut self, outcome: Outcome) {
        let (attempt, _) = self.pending.take().unwrap();
        self.send(Event::Done(attempt, outcome));
    }

    /// Answers the pending work or jumps to the deadline. False if there is neither.
    pub fn step(&mut self) -> bool {
        if let Some((_, work)) = self.pending.clone() {
            let outcome = if self.stop_asked { Outcome::Stopped } else { self.perform(&work) };
            for usage in std::mem::take(&mut self.world.spends) {
                let is_turn = matches!(work, Work::Turn { .. });
                self.send(if is_turn { Event::AgentSpent(usage) } else { Event::JudgeSpent(usage) });
            }
            self.answer(outcome);
        } else if let Some(deadline) = self.deadline {
            self.world.now = self.world.now.max(deadline);
            self.send(Event::Tick);
        } else {
            return false;
        }
        true
    }

    pub fn run_until(&mut self, stop: impl Fn(&Sim) -> bool) {
        assert!((0..200_000).any(|_| stop(self) || !self.step()), "the goal never came to rest");
    }

    pub fn run_to(&mut self, phase: Phase) {
        self.run_until(|sim| sim.goal.phase() == phase);
        assert_eq!(self.goal.phase(), phase);
    }

    /// Plays all that is due up to `end`, and leaves the clock there.
    pub fn run_for(&mut self, length: Duration) {
        let end = time::after(self.world.now, length);
        self.run_until(|sim| sim.pending.is_none() && sim.deadline.is_none_or(|deadline| deadline > end));
        self.world.now = self.world.now.max(end);
    }

    pub fn run(&mut self) -> Status {
        self.run_until(|_| false);
        assert!(self.goal.is_settled());
        self.goal.status()
    }

    pub fn prompt(&self, turn: usize) -> &str {
        &self.prompts[turn - 1].1
    }

    /// Seconds from the start to each turn.
    pub fn turn_times(&self) -> Vec<i64> {
        self.prompts.iter().map(|(time, _)| (*time - self.goal.created_at()).num_seconds()).collect()
    }

    pub fn has_logged(&self, words: &str) -> bool {
        self.history.iter().any(|entry| entry.what.to_string().contains(words))
    }

    fn perform(&mut self, work: &Work) -> Outcome {
        let world = &mut self.world;
        match work {
            Work::Turn { .. } => {
                world.turns += 1;
                (self.agent)(world)
            }
            Work::Judge { .. } | Work::Draft(_) => {
                world.verdicts += 1;
                (self.judge)(world)
            }
            Work::Gates { commands, .. } => {
                let (code, output) = (self.gate)(world);
                Outcome::Gates(
                    commands.iter().map(|command| GateResult::exited(command, code, &output)).collect(),
                )
            }
            Work::StopHook { command, .. } => {
                world.hooks += 1;
                let (code, output) = (self.hook)(world);
                Outcome::Hook {
                    result: GateResult::exited(command, code, output),
                    stderr: "see the log".into(),
                }
            }
            Work::FindProcess(_) => Outcome::Process((self.process)(world)),
            Work::Inspect { depth, protection } => Outcome::Inspected(self.inspect(*depth, protection)),
        }
    }

    fn inspect(&mut self, depth: Depth, protection: &Protection) -> Inspection {
        let files = &self.world.files;
        if depth == Depth::Baseline {
            self.baseline = files.clone();
        }
        let mut inspection = Inspection::default();
        let mut workspace = Workspace { state: digest(&format!("{files:?}")), ..Workspace::default() };
        for path in files.keys().chain(self.baseline.keys().filter(|path| !files.contains_key(*path))) {
            let (before, after) = (self.baseline.get(path), files.get(path));
            if before == after {
                continue;
            }
            let matches = |patterns: &[String]| patterns.iter().any(|pattern| path.starts_with(pattern));
            if matches(&protection.patterns) && !matches(&protection.except) {
                let file = ProtectedFile { content: after.map(|text| digest(text)), added: before.is_none() };
                inspection.protected.insert(path.clone(), file);
            }
            let alters_check = before.is_some() && path.starts_with("tests/");
            workspace.changes.push(Change { path: path.clone(), kind: ChangeKind::Modified, alters_check });
        }
        inspection.workspace = (depth != Depth::Protected).then_some(workspace);
        inspection
    }
}

/// An agent that mends the code on this turn, and always says that it is done.
pub fn mends_on(turn: u32) -> impl FnMut(&mut World) -> Outcome {
    move |world| {
        world.write(if world.turns >= turn { "fixed" } else { "attempt" }, world.turns);
        says(DONE)
    }
}

/// An agent that changes something every turn and never finishes.
pub fn busy(world: &mut World) -> Outcome {
    world.write("notes", world.turns);
    says(format!("step {}", world.turns))
}

pub const fn met(proof: Proof) -> Status {
    Status::Complete(Completion::Met(proof))
}
