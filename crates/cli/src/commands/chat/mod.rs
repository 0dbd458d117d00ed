//! `anet chat`.

mod editor;
mod piped;
mod screen;

use std::io::IsTerminal;
use std::time::Duration;

use clap::Args;
use goal_core::Status;
use goal_core::text::count;
use goal_sched::{Desk, SetupError, describe};
use goal_server::socket::{Attachment, Input, Output, Visitor};
use tokio::sync::mpsc;

use self::screen::Screen;
use crate::commands::{goal, node};
use crate::error::{Error, Exit};
use crate::flags::GoalFlags;
use crate::machine::{DEFAULT_NODE, Machine};
use crate::signals::Signals;
use crate::ui;

const JOIN_WITHIN: Duration = Duration::from_secs(30);
/// How much of the earlier conversation a terminal is shown.
const RECAP_BYTES: usize = 3000;

/// Talk to a node's agent, with /goal, /loop and /schedule. A stopped node runs while the chat is open
#[derive(Debug, Args)]
pub struct ChatArgs {
    /// The node
    #[arg(default_value = DEFAULT_NODE)]
    node: String,
    /// The same, as for `anet run`.
    #[arg(long = "node", hide = true, conflicts_with = "node")]
    named: Option<String>,
    #[command(flatten)]
    flags: GoalFlags,
}

/// What comes from the person.
#[derive(Debug)]
enum Typed {
    Line(String),
    Escape,
    CtrlC,
    Unreadable(Error),
}

pub async fn execute(machine: &Machine, args: ChatArgs) -> Result<Exit, Error> {
    machine.require_owner("chat with a node")?;
    let desk = machine.node(args.named.as_ref().unwrap_or(&args.node)).await?;
    let setup = node::prepare(machine, &desk).await?;
    let spec = args.flags.apply(setup.continuous("(any)".into()), &setup.settings)?;
    let agent = describe::agent(spec.agent.as_ref().ok_or(SetupError::NoAgent)?);
    goal::check(&spec).await?;

    let (is_terminal, settings) = (std::io::stdin().is_terminal(), args.flags.to_config());
    let signals = Signals::listen()?;
    let attachment = join(&desk, Visitor { is_dashboard: false, can_answer: is_terminal, settings }).await?;
    let (typed, screen) = if is_terminal {
        let mut greeting = attachment.transcript.tail(RECAP_BYTES).map(screen::item).collect::<String>();
        greeting += &ui::line(
            ui::FAINT,
            &format!(
                "Node `{}`, with {agent}. /help lists the commands; Esc interrupts; Ctrl-D leaves.",
                desk.node.name
            ),
        );
        for goal in unfinished(&desk, &attachment).await {
            greeting += &ui::line(ui::PLAIN, &describe::headline(&goal));
        }
        // Before the editor starts, or the two would race for the screen.
        ui::write_out(&greeting);
        let (typed, mut screen) = editor::open(&desk.home)?;
        screen.ask(&attachment.transcript.state);
        (typed, screen)
    } else {
        (piped::open(), Screen::default())
    };
    let mut chat = Chat { attachment, screen, typed, is_terminal, awaited: 0 };
    let exit = chat.run(&signals).await;
    let Chat { attachment, screen, awaited, .. } = chat;
    drop(screen);
    let exit = exit.map_err(|error| Error {
        next_step: format!(
            "`anet chat {0}` goes on from here; `anet logs {0}` shows what happened",
            desk.node.name
        ),
        ..error
    })?;

    leave(&desk, attachment, if is_terminal { awaited } else { 0 }, &signals).await.map(|()| exit)
}

/// Says what becomes of the node, the goals, and the messages that have had no reply.
async fn leave(
    desk: &Desk,
    attachment: Attachment,
    unanswered: usize,
    signals: &Signals,
) -> Result<(), Error> {
    let (name, mut left) = (&desk.node.name, unfinished(desk, &attachment).await);
    left.retain(|goal| goal.status() == Status::Active);
    let is_transient = attachment.transcript.state.is_transient;
    signals.second.run_until_cancelled(attachment.leave()).await;
    let again = format!("with the next `anet chat {name}` or `anet node start {name}`");
    let (goals, messages) = match (is_transient, desk.is_running().await?) {
        (false, _) => ("goes on, since the node is running".into(), "the next chat shows the answer"),
        (true, true) => {
            ui::print(
                ui::PLAIN,
                format!("Node `{name}` stops once no chat is open and its turns have finished."),
            );
            (
                format!("goes on now if another chat or the dashboard is open, and otherwise {again}"),
                "one comes only if another chat or the dashboard is open",
            )
        }
        (true, false) => {
            (format!("is kept, and goes on {again}"), "none will come, since the node has stopped")
        }
    };
    if unanswered > 0 {
        ui::print(
            ui::DOUBTFUL,
            format!("No reply yet to {}; {messages}.", count(unanswered as u64, "message")),
        );
    }
    left.iter().for_each(|goal| ui::print(ui::DOUBTFUL, format!("{} {goals}.", describe::name(goal))));
    Ok(())
}

fn is_farewell(line: &str) -> bool {
    ["/quit", "/exit"].contains(&line.trim())
}

async fn unfinished(desk: &Desk, attachment: &Attachment) -> Vec<goal_core::Goal> {
    let mut goals = Vec::new();
    for id in &attachment.transcript.state.goals {
        goals.extend(
            desk.store
                .load(id)
                .await
                .map(|stored| stored.goal)
                .into_iter()
                .filter(|goal| !goal.status().is_terminal()),
        );
    }
    goals
}

/// A node may be starting or stopping just now.
async fn join(desk: &Desk, visitor: Visitor) -> Result<Attachment, Error> {
    let (socket, name) = (desk.home.socket(&desk.node)?, &desk.node.name);
    let joined = async {
        loop {
            match Attachment::open(&socket, visitor.clone()).await {
                Ok(attachment) => return Ok(attachment),
                Err(_) if desk.is_running().await? => tokio::time::sleep(Duration::from_millis(10)).await,
                Err(_) => node::launch(desk, true).await?,
            }
        }
    };
    let silent = |_| {
        Error::new(
            Exit::Error,
            format!("node `{name}` does not answer"),
            format!("start it afresh with `anet node restart {name}`"),
        )
    };
    tokio::time::timeout(JOIN_WITHIN, joined).await.map_err(silent)?
}

struct Chat {
    attachment: Attachment,
    screen: Screen,
    typed: mpsc::Receiver<Typed>,
    is_terminal: bool,
    /// Lines and waits that the node has not finished with.
    awaited: usize,
}

impl Chat {
    async fn run(&mut self, signals: &Signals) -> Result<Exit, Error> {
        // What to exit with, once the node has finished with all that it was given.
        let (mut ending, mut was_ctrl_c) = (None, false);
        let mut interrupts = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::interrupt())?;
        while ending.is_none() || self.awaited > 0 {
            let is_ready = ending.is_none() && (self.is_terminal || self.awaited == 0);
            tokio::select! {
                biased;
                _ = interrupts.recv(), if ending != Some(Exit::Interrupted) => {
                    self.send(Input::Interrupt).await?;
                    ending = Some(self.send(Input::AwaitIdle).await.map(|()| Exit::Interrupted)?);
                }
                () = signals.first.cancelled(), if ending != Some(Exit::Interrupted) => return Ok(Exit::Interrupted),
                () = signals.second.cancelled() => return Ok(Exit::Interrupted),
                typed = self.typed.recv(), if is_ready => match (std::mem::take(&mut was_ctrl_c), typed) {
                    (_, None) if !self.is_terminal => ending = Some(self.send(Input::AwaitIdle).await.map(|()| Exit::Success)?),
                    (_, None) | (true, Some(Typed::CtrlC)) => break,
                    (_, Some(Typed::Line(line))) if is_farewell(&line) => break,
                    (_, Some(Typed::Line(line))) => self.take(line).await?,
                    (_, Some(Typed::CtrlC)) if !self.attachment.transcript.state.is_busy => {
                        was_ctrl_c = true;
                        self.screen.show(ui::line(ui::FAINT, "Ctrl-C again, or Ctrl-D, leaves the chat."));
                    }
                    (_, Some(Typed::Escape | Typed::CtrlC)) => self.send(Input::Interrupt).await?,
                    (_, Some(Typed::Unreadable(error))) => {
                        error.report(false);
                        ending = Some(self.send(Input::AwaitIdle).await.map(|()| error.exit)?);
                    }
                },
                output = self.attachment.next() => self.show(output?),
            }
        }
        Ok(ending.unwrap_or(Exit::Success))
    }

    async fn take(&mut self, line: String) -> Result<(), Error> {
        let question = self.attachment.transcript.state.question.as_ref().filter(|_| self.is_terminal);
        match (question, ui::answer(&line)) {
            _ if line.trim().is_empty() => Ok(()),
            (Some((number, _)), Some(answer)) => self.send(Input::Answer(*number, answer)).await,
            _ => self.send(Input::Line(line)).await,
        }
    }

    async fn send(&mut self, input: Input) -> Result<(), Error> {
        match self.attachment.send(&input).await {
            Err(error) if error.kind() == std::io::ErrorKind::InvalidInput => self.screen.show(ui::line(
                ui::BAD,
                &format!("{error}; put the details in a file of the project, and name that"),
            )),
            sent => {
                self.awaited +=
                    sent.map(|()| usize::from(matches!(input, Input::Line(_) | Input::AwaitIdle)))?
            }
        }
        Ok(())
    }

    fn show(&mut self, output: Output) {
        match output {
            Output::Item(item) => self.screen.show(screen::item(&item)),
            Output::Missed(items) => {
                self.screen.show(ui::line(ui::DOUBTFUL, &format!("({items} pieces went by unread)")))
            }
            Output::State(state) if self.is_terminal => self.screen.ask(&state),
            Output::State(_) => {}
            Output::Done => self.awaited = self.awaited.saturating_sub(1),
        }
    }
}
