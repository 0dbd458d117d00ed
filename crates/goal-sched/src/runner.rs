//! The loop: an event goes to the core, the step is stored, and only then are its effects performed.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use goal_core::permission::Rule;
use goal_core::{
    Attempt, Command, Effect, Entry, Event, Happening, Keeper, Origin, Spec, Step, Timestamp, time,
};
use goal_store::{Claim, Store, StoreError, Stored};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio_util::sync::CancellationToken;

use crate::worker::{Job, Worker};
use crate::{Outfit, Watcher};

/// Timers stand still while the machine sleeps, so the wall clock is read at least this often.
pub(crate) const LONGEST_SLEEP: Duration = Duration::from_secs(20);

const STORE_RETRY: Duration = Duration::from_millis(200);
const NOTIFY_AFTER_A_SIGNAL: Duration = Duration::from_secs(3);

/// Runs a goal until it stops.
#[derive(Clone)]
pub struct Runner {
    /// Keeps the goal.
    pub store: Arc<dyn Store>,
    /// Supplies its agent and checks.
    pub outfit: Arc<dyn Outfit>,
    /// Follows the run.
    pub watcher: Arc<dyn Watcher>,
    /// The wall clock: [`system_time`], except in tests.
    pub clock: Arc<dyn Fn() -> Timestamp + Send + Sync>,
}

/// The time on the machine's wall clock.
pub fn system_time() -> Timestamp {
    SystemTime::now().into()
}

/// What work and notifications send back to the loop.
pub(crate) enum Message {
    Event(Event),
    /// A person allowed these for the rest of the goal.
    Allow(Vec<Rule>),
    Notified(Option<String>),
}

struct Loop<'a> {
    runner: &'a Runner,
    claim: &'a mut dyn Claim,
    interrupt: &'a CancellationToken,
    stored: Stored,
    jobs: UnboundedSender<Job>,
    alerts: UnboundedSender<(Spec, String)>,
    running: Option<(Attempt, CancellationToken)>,
    alerts_under_way: usize,
    deadline: Option<Timestamp>,
}

impl Runner {
    /// One on the machine's clock, that nobody watches.
    pub fn new(store: Arc<dyn Store>, outfit: Arc<dyn Outfit>) -> Runner {
        Runner { store, outfit, watcher: Arc::new(()), clock: Arc::new(system_time) }
    }

    /// Runs the goal that `claim` holds, and returns it: a [run](Keeper::Run) once it is no longer active,
    /// any other once it has nothing to do before its next deadline. `interrupt` pauses the first kind and
    /// lets go of the second. Whatever happens, the agent is closed and no work is left running.
    pub async fn run(
        &self,
        id: &str,
        claim: &mut dyn Claim,
        interrupt: &CancellationToken,
    ) -> Result<Stored, StoreError> {
        self.go_on(Event::Start, id, claim, interrupt).await
    }

    /// The same from another first event, for a goal that this process has run up to now.
    pub(crate) async fn go_on(
        &self,
        first: Event,
        id: &str,
        claim: &mut dyn Claim,
        interrupt: &CancellationToken,
    ) -> Result<Stored, StoreError> {
        let stored = self.store.load(id).await?;
        let (messages, inbox) = unbounded_channel();
        let (jobs, job_queue) = unbounded_channel();
        let (alerts, alert_queue) = unbounded_channel();
        let state = Loop {
            runner: self,
            claim,
            interrupt,
            stored,
            jobs,
            alerts,
            running: None,
            alerts_under_way: 0,
            deadline: None,
        };
        // The other two end when the loop drops its ends of their queues.
        let (stored, (), ()) = tokio::join!(
            state.run(first, inbox),
            Worker::new(self, id, messages.clone()).run(job_queue),
            self.notify(alert_queue, messages, interrupt),
        );
        if !stored
            .as_ref()
            .is_ok_and(|stored| stored.goal.keeper() == Keeper::Run && !stored.goal.spec().is_scheduled())
        {
            self.outfit.end_leftovers().await;
        }
        stored
    }

    async fn notify(
        &self,
        mut alerts: UnboundedReceiver<(Spec, String)>,
        messages: UnboundedSender<Message>,
        interrupt: &CancellationToken,
    ) {
        while let Some((spec, event)) = alerts.recv().await {
            let cancel = CancellationToken::new();
            let hurry = async {
                interrupt.cancelled().await;
                tokio::time::sleep(NOTIFY_AFTER_A_SIGNAL).await;
                cancel.cancel();
                std::future::pending().await
            };
            let sent = tokio::select! {
                sent = self.outfit.notify(&spec, spec.notify.as_deref().unwrap_or_default(), &event, &cancel) => sent,
                never = hurry => never,
            };
            // The loop is gone only if the store has failed.
            let _ = messages.send(Message::Notified(sent.err().map(|failure| failure.message)));
        }
    }
}

impl Loop<'_> {
    async fn run(
        mut self,
        first: Event,
        mut inbox: UnboundedReceiver<Message>,
    ) -> Result<Stored, StoreError> {
        let mut was_interrupted = false;
        self.apply(first).await?;
        while !self.may_let_go() || self.alerts_under_way > 0 {
            let sleep = self
                .deadline
                .filter(|_| !self.may_let_go())
                .map(|deadline| time::between((self.runner.clock)(), deadline).min(LONGEST_SLEEP));
            tokio::select! {
                biased;
                () = self.interrupt.cancelled(), if !was_interrupted => {
                    was_interrupted = true;
                    self.apply(if self.stored.goal.keeper() == Keeper::Run { Event::Interrupt } else { Event::Release }).await?;
                }
                () = self.claim.changed() => self.reload().await?,
                Some(message) = inbox.recv() => self.receive(message).await?,
                () = async { tokio::time::sleep(sleep.unwrap_or_default()).await }, if sleep.is_some() => {
                    self.apply(Event::Tick).await?;
                }
            }
        }
        Ok(self.stored.clone())
    }

    fn may_let_go(&self) -> bool {
        let goal = &self.stored.goal;
        goal.is_settled() || (goal.keeper() != Keeper::Run && !goal.has_work())
    }

    async fn receive(&mut self, message: Message) -> Result<(), StoreError> {
        match message {
            Message::Event(event) => self.apply(event).await,
            Message::Notified(problem) => {
                self.alerts_under_way -= 1;
                match problem {
                    Some(problem) => self.apply(Event::Notice(problem)).await,
                    None => Ok(()),
                }
            }
            Message::Allow(rules) => {
                let (store, id) = (&self.runner.store, self.stored.goal.id());
                let before = self.load().await?.goal;
                let mut spec = before.spec().clone();
                spec.agent.iter_mut().for_each(|agent| agent.allowed_tools.extend(rules.clone()));
                match store
                    .command(id, Origin::Owner, &[Command::amend(before.spec(), spec)], (self.runner.clock)())
                    .await
                {
                    Ok(_) | Err(StoreError::Refused(_)) => self.reload().await,
                    Err(error) => Err(error),
                }
            }
        }
    }

    async fn reload(&mut self) -> Result<(), StoreError> {
        self.stored = self.load().await?;
        self.apply(Event::Tick).await
    }

    async fn load(&self) -> Result<Stored, StoreError> {
        self.patiently(|| self.runner.store.load(self.stored.goal.id())).await
    }

    /// Waits for a store that is away, for as long as the claim holds. Work under way goes on meanwhile.
    async fn patiently<T, F: Future<Output = Result<T, StoreError>>>(
        &self,
        call: impl Fn() -> F,
    ) -> Result<T, StoreError> {
        let (claim, interrupt) = (&*self.claim, self.interrupt);
        let lost = async {
            while !claim.is_lost() {
                tokio::time::sleep(STORE_RETRY).await;
            }
        };
        let answer = async {
            let mut has_said = false;
            loop {
                match call().await {
                    Err(away @ StoreError::Away { .. }) if !interrupt.is_cancelled() => {
                        if !std::mem::replace(&mut has_said, true) {
                            self.runner.watcher.held_up(&away);
                        }
                        tokio::time::sleep(STORE_RETRY).await
                    }
                    answer => break answer,
                }
            }
        };
        tokio::select! {
            biased;
            () = lost => Err(StoreError::LeaseLost(self.stored.goal.short_id().into())),
            answer = answer => answer,
        }
    }

    async fn apply(&mut self, event: Event) -> Result<(), StoreError> {
        let store = &self.runner.store;
        let step = loop {
            let mut goal = self.stored.goal.clone();
            self.claim
                .place()
                .filter(|_| event == Event::Start)
                .into_iter()
                .for_each(|place| goal.arrive_at(place));
            let mut step = goal.handle(event.clone(), (self.runner.clock)());
            if self.claim.place().is_some() && matches!(event, Event::Done(..)) {
                step.entries.extend(whereabouts(&step.entries, goal.spec()));
            }
            if step.entries.is_empty() && goal == self.stored.goal {
                break step;
            }
            match self.patiently(|| store.save(&goal, self.stored.revision, &step.entries)).await {
                // A command came first, so the event is put to the goal as that left it.
                Err(StoreError::Conflict) => self.stored = self.load().await?,
                revision => {
                    (self.stored.revision, self.stored.goal) = (revision?, goal);
                    break step;
                }
            }
        };
        self.runner.watcher.stepped(&self.stored, &step.entries);
        self.perform(step);
        Ok(())
    }

    fn perform(&mut self, step: Step) {
        self.deadline = step.deadline;
        let spec = self.stored.goal.spec();
        for effect in step.effects {
            // Both queues are read for as long as this loop lives.
            match effect {
                Effect::Start(attempt, work) => {
                    let cancel = CancellationToken::new();
                    self.running = Some((attempt, cancel.clone()));
                    let _ = self.jobs.send(Job { attempt, work, spec: spec.clone(), cancel });
                }
                Effect::Stop(attempt) => {
                    self.running
                        .iter()
                        .filter(|(running, _)| *running == attempt)
                        .for_each(|(_, work)| work.cancel());
                }
                Effect::Notify(alert) => {
                    self.alerts_under_way += 1;
                    let _ = self.alerts.send((spec.clone(), format!("{}\n", serde_json::json!(alert))));
                }
            }
        }
    }
}

/// Says where a shared goal's work went wrong, since only that machine's checkout shows it.
fn whereabouts(entries: &[Entry], spec: &Spec) -> Option<Entry> {
    let failure = entries.iter().find(|entry| matches!(entry.what.label(), "error" | "blocked"))?;
    let host = rustix::system::uname().nodename().to_string_lossy().into_owned();
    let message = format!("that was on {host}, in {}", spec.folder.display());
    Some(Entry { at: failure.at, what: Happening::Notice { message } })
}

impl Drop for Loop<'_> {
    fn drop(&mut self) {
        // Work whose result cannot be stored must not go on spending.
        self.running.iter().for_each(|(_, work)| work.cancel());
    }
}
