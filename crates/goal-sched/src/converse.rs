//! A turn that belongs to no goal.

use std::time::Duration;

use goal_core::{Attempt, Event, Failure, FailureClass, Outcome, Spec, Usage, Work};
use tokio::sync::mpsc::unbounded_channel;
use tokio_util::sync::CancellationToken;

use crate::runner::Message;
use crate::worker::{Job, Worker};
use crate::{Runner, describe};

impl Runner {
    /// Gives the agent one turn that belongs to no goal, within the spec's limits, and returns its reply
    /// and what it used.
    pub async fn converse(
        &self,
        spec: Spec,
        prompt: String,
        cancel: CancellationToken,
    ) -> (Result<String, Failure>, Usage) {
        let ((messages, mut inbox), (jobs, job_queue)) = (unbounded_channel(), unbounded_channel());
        let (limits, cancel) = (spec.limits.clone(), cancel.child_token());
        let timeout = limits.turn_timeout.min(limits.time.unwrap_or(Duration::MAX));
        let work = Work::Turn { number: 1, prompt, conversation: None, timeout };
        let _ = jobs.send(Job { attempt: Attempt::default(), work, spec, cancel: cancel.clone() });
        drop(jobs);
        let (mut reply, mut usage) = (Err(Failure::other("the turn was stopped")), Usage::default());
        let follow = async {
            while let Some(message) = inbox.recv().await {
                match message {
                    Message::Event(Event::AgentSpent(more)) => {
                        usage += more;
                        if let Some((_, words)) = limits.reached_by(usage) {
                            reply = Err(Failure::other(format!("the turn was stopped: it {words}")));
                            cancel.cancel();
                        }
                    }
                    Message::Event(Event::Done(_, Outcome::Turn(report))) => {
                        reply = report.reply.ok_or(Failure::other("the turn timed out"))
                    }
                    Message::Event(Event::Done(_, Outcome::Failed(mut failure))) => {
                        if let FailureClass::Limit { resets_at: Some(time) } = failure.class {
                            failure.message += &format!("; it lifts at {}", describe::local_time(time));
                        }
                        reply = Err(failure)
                    }
                    _ => {}
                }
            }
        };
        tokio::join!(Worker::new(self, "", messages).run(job_queue), follow);
        self.outfit.end_leftovers().await;
        (reply, usage)
    }
}
