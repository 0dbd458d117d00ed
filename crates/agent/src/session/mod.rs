//! One long-lived agent program. This module does all the waiting and owns the process; a
//! [`Protocol`] only turns the program's messages into a [`Report`].

mod lines;
mod playback;
mod report;
mod retry;
mod wire;

use std::future::pending;
use std::time::Duration;

use async_trait::async_trait;
use goal_core::{Conversation, Failure};
use goal_process::Launch;
use serde_json::Value;
use tokio::time::{Instant, sleep_until};

pub use self::playback::play_back;
pub(crate) use self::report::{Ask, MAX_OPEN_TOOLS, Report};
pub(crate) use self::retry::{lifting_after, now};
pub(crate) use self::wire::Feed;
use self::wire::{Input, Wire};
use crate::program::Program;
use crate::{Agent, Context, Observer, Role, Turn, TurnError};

/// How long an agent has to report its usage once the turn's outcome is known.
const GRACE: Duration = Duration::from_secs(1);

/// What one process says and is told. It holds one conversation.
#[async_trait]
pub(crate) trait Protocol: Send + Sized + 'static {
    /// For a program that saves as it goes and is slow to exit: how long closing waits for it.
    const KILL_AFTER: Option<Duration> = None;

    /// Completes the command line of a process that will go on with `resumed`, or start afresh.
    async fn prepare(
        program: &Program,
        context: &Context,
        resumed: Option<&Conversation>,
    ) -> Result<(Launch, Self), Failure>;

    /// Starts a turn, after a handshake if it is the first.
    fn begin(&mut self, turn: &Turn<'_>, report: &mut Report<'_>);

    fn read(&mut self, message: &Value, report: &mut Report<'_>);

    /// Reads an event of the feed that [`Report::follow`] asked for. Null is its end.
    fn read_feed(&mut self, _event: &Value, _report: &mut Report<'_>) {}

    /// Asks the agent to end the turn.
    fn interrupt(&mut self, report: &mut Report<'_>);

    /// Whether the agent has more to say about this turn.
    fn is_busy(&self) -> bool;
}

pub(crate) fn open<P: Protocol>(program: Program, context: Context) -> Box<dyn Agent> {
    Box::new(Session::<P> { program, context, idle: None })
}

struct Session<P> {
    program: Program,
    context: Context,
    /// Taken for the length of a turn, so that dropping the turn ends the process.
    idle: Option<Running<P>>,
}

struct Running<P> {
    wire: Wire,
    protocol: P,
    conversation: Option<Conversation>,
}

#[async_trait]
impl<P: Protocol> Agent for Session<P> {
    async fn turn(&mut self, turn: &Turn<'_>, observer: &dyn Observer) -> Result<String, TurnError> {
        let wanted = turn.conversation.filter(|_| self.context.role != Role::Judge);
        let holds_wanted = |running: &mut Running<P>| {
            wanted.zip(running.conversation.as_ref()).is_some_and(|(wanted, held)| wanted.id == held.id)
        };
        let mut reused = self.idle.take_if(holds_wanted);
        self.close().await;
        let mut conversation = reused.as_ref().map_or(wanted.cloned(), |reused| reused.conversation.clone());
        loop {
            let is_reused = reused.is_some();
            let mut running = match reused.take() {
                Some(running) => running,
                None => tokio::select! {
                    biased;
                    () = turn.cancel.cancelled() => return Err(TurnError::Cancelled),
                    started = Running::start(&self.program, &self.context, conversation.as_ref()) => started?,
                },
            };
            let mut report = Report::new(observer, self.context.role, conversation);
            let death = running.drive(turn, &mut report).await;
            let died_idle = is_reused && report.outcome().is_none() && !report.model_was_heard;
            let outcome = report.conclude(death);
            conversation = report.conversation;
            if outcome.is_ok() {
                running.wire.child.keep_started();
                self.idle = Some(Running { conversation, ..running });
                return outcome;
            }
            running.wire.child.stop().await;
            if !died_idle {
                return outcome;
            }
        }
    }

    async fn close(&mut self) {
        if let Some(running) = self.idle.take() {
            running.wire.retire(P::KILL_AFTER).await;
        }
    }
}

impl<P: Protocol> Running<P> {
    async fn start(
        program: &Program,
        context: &Context,
        resumed: Option<&Conversation>,
    ) -> Result<Self, Failure> {
        let (launch, protocol) = P::prepare(program, context, resumed).await?;
        let child = context.supervisor.spawn(&launch).map_err(|error| Failure::other(error.to_string()))?;
        Ok(Running { wire: Wire::new(child), protocol, conversation: None })
    }

    /// Runs until the turn has an outcome, or gives the way in which the process died.
    async fn drive(&mut self, turn: &Turn<'_>, report: &mut Report<'_>) -> Option<Failure> {
        self.protocol.begin(turn, report);
        let mut decision = None;
        while report.outcome().is_none() {
            decision = decision.or_else(|| report.decide());
            self.flush(report).await;
            let deadline = report.deadline.as_ref().map(|(deadline, _)| *deadline);
            tokio::select! {
                biased;
                () = turn.cancel.cancelled() => report.end(Err(TurnError::Cancelled)),
                () = until(deadline) => if let Some((_, failure)) = report.deadline.take() {
                    report.fail(failure);
                },
                allowed = or_never(decision.as_mut()) => {
                    decision = None;
                    report.answer(allowed);
                }
                input = self.wire.next() => if let Err(death) = self.take(input, report) {
                    return Some(death);
                },
            }
        }
        drop(decision);
        self.wind_down(report).await;
        None
    }

    /// Lets the agent finish what it has to say, which includes what the turn has spent.
    async fn wind_down(&mut self, report: &mut Report<'_>) {
        if self.protocol.is_busy() && report.outcome().is_some_and(Result::is_err) {
            self.protocol.interrupt(report);
        }
        let last_call = Instant::now() + GRACE;
        loop {
            report.outbox.extend(report.asks.drain(..).map(|ask| ask.withdrawn));
            self.flush(report).await;
            if !self.protocol.is_busy() {
                return;
            }
            let input = tokio::select! {
                biased;
                () = sleep_until(last_call) => return,
                input = self.wire.next() => input,
            };
            if self.take(input, report).is_err() {
                return;
            }
        }
    }

    async fn flush(&mut self, report: &mut Report<'_>) {
        if let Some(feed) = report.feed.take() {
            self.wire.follow(feed).await;
        }
        report.outbox.drain(..).for_each(|message| self.wire.send(&message));
    }

    fn take(&mut self, input: Input, report: &mut Report<'_>) -> Result<(), Failure> {
        match input {
            Input::Message(message) => self.protocol.read(&message, report),
            Input::FeedEvent(event) => self.protocol.read_feed(&event, report),
            Input::Stderr(text) => report.notice(&text),
            Input::TooLarge => report.message_lost(),
            Input::Closed(death) => return Err(death),
        }
        Ok(())
    }
}

async fn or_never<F: Future>(future: Option<F>) -> F::Output {
    match future {
        Some(future) => future.await,
        None => pending().await,
    }
}

async fn until(deadline: Option<Instant>) {
    or_never(deadline.map(sleep_until)).await;
}
