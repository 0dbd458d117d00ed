//! What the buttons do.

use std::sync::Arc;

use axum::Form;
use axum::extract::{Query, State};
use axum::response::Redirect;
use goal_core::{Command, Keeper, Origin};
use goal_sched::Answer;
use serde::Deserialize;

use super::pages::{Which, chat_path, goal_path};
use super::{Problem, Site};
use crate::socket::Input;

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Action {
    Pause,
    Resume,
    Clear,
    Wake,
}

#[derive(Deserialize)]
pub(super) struct Steering {
    action: Action,
}

pub(super) async fn steer(
    State(site): State<Arc<Site>>,
    Query(which): Query<Which>,
    Form(form): Form<Steering>,
) -> Result<Redirect, Problem> {
    let stored = site.desk.store.load(&which.id).await?;
    let desk = site.desk(&stored.node);
    let command = match form.action {
        Action::Pause => Command::Pause,
        Action::Resume => Command::Resume,
        Action::Clear => Command::Clear,
        Action::Wake => Command::Wake,
    };
    // A run needs a process of its own, which resumes it if it can start.
    if command == Command::Resume && stored.goal.keeper() == Keeper::Run && !desk.looks_after(&stored).await?
    {
        site.anet(&desk, &["run", "--detach", &format!("--resume={}", which.id)]).await?;
    } else {
        desk.command(Origin::Owner, &which.id, &[command], None).await?;
        // The store has the change, and the next command tells of a folder that cannot be written.
        let _ = desk.sync().await;
    }
    Ok(Redirect::to(&site.url(&goal_path(&which.id))))
}

pub(super) async fn start_node(
    State(site): State<Arc<Site>>,
    Query(which): Query<Which>,
) -> Result<Redirect, Problem> {
    let desk = site.node(which.node.as_deref()).await?;
    site.anet(&desk, &["node", "start", "--detach", "--", &desk.node.name]).await?;
    Ok(Redirect::to(&site.url("/")))
}

#[derive(Deserialize)]
pub(super) struct Said {
    text: Option<String>,
    question: Option<u64>,
    answer: Option<Answer>,
    interrupt: Option<String>,
}

pub(super) async fn talk(
    State(site): State<Arc<Site>>,
    Query(which): Query<Which>,
    Form(said): Form<Said>,
) -> Result<Redirect, Problem> {
    let desk = site.node(which.node.as_deref()).await?;
    let input = match (said.interrupt, said.question.zip(said.answer), said.text) {
        (Some(_), ..) => Input::Interrupt,
        (_, Some((question, answer)), _) => Input::Answer(question, answer),
        // A browser sends every line end as CRLF.
        (.., Some(text)) if !text.trim().is_empty() => Input::Line(text.replace("\r\n", "\n")),
        _ => return Err(Problem::bad("Type a message or a command first; /help lists the commands.")),
    };
    let is_line = matches!(input, Input::Line(_));
    let attachment =
        if is_line { Some(site.attach_or_start(&desk).await?) } else { site.attach(&desk, false).await };
    let mut attachment = attachment.ok_or(Problem::bad("The node is not running."))?;
    attachment.send(&input).await?;
    // A node that runs only for its visitors must stay until the message has had its turn.
    tokio::spawn(
        async move { if is_line { drop(attachment.done().await) } else { attachment.leave().await } },
    );
    Ok(Redirect::to(&site.url(&chat_path(&desk.node))))
}
