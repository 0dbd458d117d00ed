//! Performs a goal's work, one piece at a time.

use goal_agent::Agent;
use goal_core::{AgentSetup, Attempt, Event, JudgeSetup, Outcome, Spec, Work};
use goal_judge::{Call, Checks, Stop};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender};
use tokio_util::sync::CancellationToken;

use crate::Runner;
use crate::runner::Message;
use crate::turn::TurnWatch;

pub(crate) struct Job {
    pub(crate) attempt: Attempt,
    pub(crate) work: Work,
    pub(crate) spec: Spec,
    pub(crate) cancel: CancellationToken,
}

pub(crate) struct Worker<'a> {
    runner: &'a Runner,
    goal_id: &'a str,
    messages: UnboundedSender<Message>,
    agent: Option<Box<dyn Agent>>,
    checks: Option<Box<dyn Checks>>,
    /// What those two were made for.
    setup: (Option<AgentSetup>, Option<JudgeSetup>),
}

impl<'a> Worker<'a> {
    pub(crate) fn new(runner: &'a Runner, goal_id: &'a str, messages: UnboundedSender<Message>) -> Self {
        Worker { runner, goal_id, messages, agent: None, checks: None, setup: (None, None) }
    }

    pub(crate) async fn run(mut self, mut jobs: UnboundedReceiver<Job>) {
        while let Some(job) = jobs.recv().await {
            self.runner.outfit.set_working(true);
            let performed = self.perform(&job).await;
            self.runner.outfit.set_working(false);
            let outcome = match performed {
                Ok(outcome) => outcome,
                Err(Stop::Cancelled) => Outcome::Stopped,
                Err(Stop::Failed(failure)) => {
                    let message = self.runner.outfit.secrets(&job.spec).hide(&failure.message).into_owned();
                    Outcome::Failed(goal_core::Failure { message, ..failure })
                }
            };
            // The loop is gone only if the store has failed.
            let _ = self.messages.send(Message::Event(Event::Done(job.attempt, outcome)));
        }
        self.close_agent().await;
        self.checks.take().into_iter().for_each(|checks| self.runner.outfit.put_back(checks));
    }

    async fn close_agent(&mut self) {
        if let Some(mut agent) = self.agent.take() {
            agent.close().await;
        }
    }

    async fn follow_edits(&mut self, spec: &Spec) {
        // Rules are applied here rather than by the agent, so a new one needs no restart.
        let agent = spec.agent.clone().map(|agent| AgentSetup { allowed_tools: Vec::new(), ..agent });
        if self.setup.0 != agent {
            self.close_agent().await;
        }
        let setup = (agent, spec.checks.judge.clone());
        if self.setup != setup {
            (self.setup, self.checks) = (setup, None);
        }
    }

    async fn perform(&mut self, job: &Job) -> Result<Outcome, Stop> {
        if job.cancel.is_cancelled() {
            return Err(Stop::Cancelled);
        }
        let (spec, outfit) = (&job.spec, &self.runner.outfit);
        self.follow_edits(spec).await;
        let checks = match &mut self.checks {
            Some(checks) => checks,
            none => none.insert(outfit.checks(spec)?),
        };
        let messages = &self.messages;
        let spent = |usage| drop(messages.send(Message::Event(Event::JudgeSpent(usage))));
        let call = Call { spec, spent: &spent, cancel: job.cancel.clone() };
        Ok(match &job.work {
            Work::Turn { number, prompt, conversation, timeout } => {
                let agent = match &mut self.agent {
                    Some(agent) => agent,
                    none => none.insert(outfit.agent(spec)?),
                };
                let turn = goal_agent::Turn {
                    goal_id: self.goal_id,
                    number: *number,
                    prompt,
                    conversation: conversation.as_ref(),
                    schema: None,
                    cancel: job.cancel.child_token(),
                };
                let watch = TurnWatch::new(self.runner, spec, checks.as_mut(), messages);
                Outcome::Turn(watch.take_turn(agent.as_mut(), &turn, *timeout).await?)
            }
            Work::Gates { commands, timeout } => {
                let mut results = Vec::new();
                for command in commands {
                    results.push(checks.gate(command, *timeout, &call).await?);
                }
                Outcome::Gates(results)
            }
            Work::Inspect { depth, protection } => {
                Outcome::Inspected(checks.inspect(*depth, protection, &call).await?)
            }
            Work::Judge { reply, gates } => {
                let (verdict, quote_observed) = checks.judge(reply, gates, &call).await?;
                Outcome::Judged { verdict, quote_observed }
            }
            Work::Draft(prompt) => Outcome::Drafted(checks.draft(prompt, &call).await?),
            Work::StopHook { command, input, timeout } => {
                let (result, stderr) = checks.hook(command, input, *timeout, &call).await?;
                Outcome::Hook { result, stderr }
            }
            Work::FindProcess(pid) => Outcome::Process(goal_process::identity(*pid)),
        })
    }
}
