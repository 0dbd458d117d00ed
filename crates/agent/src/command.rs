//! Any shell command as an agent: prompt on standard input, reply on standard output.

use async_trait::async_trait;
use goal_core::{Failure, ReplyBuffer, text};
use goal_process::{Ending, Launch, Stream};

use crate::{Agent, AgentEvent, Capabilities, Context, Driver, Observer, Turn, TurnError};

pub(crate) const DRIVER: Driver = Driver {
    name: "agent-cmd",
    title: "a shell command",
    install: "",
    login: "",
    key_variables: &[],
    small_model: None,
    capabilities: Capabilities::NONE,
    open: |command, context| Box::new(Command { launch: command.launch(&context), context }),
};

struct Command {
    launch: Launch,
    context: Context,
}

#[async_trait]
impl Agent for Command {
    async fn turn(&mut self, turn: &Turn<'_>, observer: &dyn Observer) -> Result<String, TurnError> {
        let launch =
            self.launch.clone().env("ANET_GOAL_ID", turn.goal_id).env("ANET_TURN", turn.number.to_string());
        let child =
            self.context.supervisor.spawn(&launch).map_err(|error| Failure::other(error.to_string()))?;
        let (mut reply, mut last_error) = (ReplyBuffer::default(), String::new());
        let sink = |stream, piece: &str| match stream {
            Stream::Out => {
                reply.push(piece);
                observer.event(AgentEvent::Text(piece));
            }
            Stream::Err => {
                last_error = text::ends(&(std::mem::take(&mut last_error) + piece), 1000).into_owned();
                observer.event(AgentEvent::Notice(piece));
            }
        };
        match child.finish(turn.prompt.as_bytes(), turn.cancel.cancelled(), sink).await {
            Ok(Ending::Exited(0)) => Ok(reply.finish()),
            Ok(Ending::Stopped) => Err(TurnError::Cancelled),
            Ok(ending) => Err(Failure::other(format!("the agent command {ending}\n{last_error}")).into()),
            Err(error) => Err(Failure::other(format!("cannot read from the agent command: {error}")).into()),
        }
    }
}
