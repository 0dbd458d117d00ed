//! A node's conversation.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::{Query, State};
use axum::response::{Html, Response};
use goal_core::text::plain;
use goal_sched::{Desk, Item, ItemKind, Transcript};
use goal_store::Claim;
use maud::{Markup, html};

use super::card::{Card, recent_marks};
use super::{Section, Which, chat_path, class, layout, project_name};
use crate::dashboard::live::{self, Part, Source};
use crate::dashboard::{Problem, Site, nodes};
use crate::socket::Attachment;

const SHOWN_BYTES: usize = 128 * 1024;
const LOOK_FOR_NODE_EVERY: Duration = Duration::from_millis(80);

pub(in crate::dashboard) async fn page(
    State(site): State<Arc<Site>>,
    Query(which): Query<Which>,
) -> Result<Html<String>, Problem> {
    let mut talk = Talk::open(&site, &which, false).await?;
    let (parts, node) = (talk.parts().await?, &talk.desk.node);
    let content = html! {
        .chat {
            nav.nodes aria-label="Nodes" {
                @for other in site.nodes().await? {
                    a.node href=(site.url(&chat_path(&other))) aria-current=[(other == *node).then_some("page")] {
                        (plain(&other.name)) small { (project_name(&other)) }
                    }
                }
            }
            section {
                (live::region(&site, &format!("/chat/live?node={}", nodes::key(node)), &parts))
                form #composer method="post" action=(site.url(&chat_path(node))) {
                    textarea name="text" rows="2" autofocus aria-label="Message" placeholder="A message, or /goal, /loop, /schedule, /help" {}
                    button.primary { "Send" }
                    button name="interrupt" value="yes" title="Stop the turn and pause the goal (Esc)" { "Stop" }
                }
            }
        }
    };
    Ok(layout(&site, Section::Chat, &node.name, content))
}

pub(in crate::dashboard) async fn live(
    State(site): State<Arc<Site>>,
    Query(which): Query<Which>,
) -> Result<Response, Problem> {
    Ok(live::stream(Talk::open(&site, &which, true).await?, which.seen))
}

struct Talk {
    site: Arc<Site>,
    desk: Desk,
    watch: Box<dyn Claim>,
    can_answer: bool,
    attachment: Option<Attachment>,
}

impl Talk {
    async fn open(site: &Arc<Site>, which: &Which, can_answer: bool) -> Result<Talk, Problem> {
        let desk = site.node(which.node.as_deref()).await?;
        let (watch, attachment) = (desk.store.clone().watch(), site.attach(&desk, can_answer).await);
        Ok(Talk { site: site.clone(), desk, watch, can_answer, attachment })
    }

    async fn card(&self, id: &str) -> Option<Part> {
        let (store, site) = (&*self.desk.store, &*self.site);
        let (stored, marks) = (store.load(id).await.ok()?, recent_marks(store, id).await.ok()?);
        Some(Part::new(
            &format!("goal-{id}"),
            Card { site, stored: &stored, is_looked_after: self.attachment.is_some(), marks: &marks }
                .render(),
        ))
    }

    fn footer(&self, transcript: &Transcript) -> Markup {
        let action = self.site.url(&chat_path(&self.desk.node));
        html! {
            @if let Some((number, request)) = &transcript.state.question {
                form.question method="post" action=(action) role="alertdialog" aria-label="Permission request" {
                    pre { (request) }
                    input type="hidden" name="question" value=(number);
                    .actions {
                        button.primary name="answer" value="once" { "Allow once" }
                        button name="answer" value="always" { "Always allow" }
                        button name="answer" value="no" { "Refuse" }
                        span.faint { "No answer in 2 minutes is a refusal." }
                    }
                }
            } @else if transcript.state.is_busy {
                p.working role="status" { "Working" }
            } @else if self.attachment.is_none() {
                p.faint.stopped { "This node is not running. A message starts it, for as long as the dashboard runs." }
            }
        }
    }
}

impl Source for Talk {
    async fn parts(&mut self) -> Result<Vec<Part>, Problem> {
        let stored;
        let transcript = match &self.attachment {
            Some(attachment) => &attachment.transcript,
            None => {
                stored = self.desk.transcript().await?;
                &stored
            }
        };
        let (mut parts, mut unplaced) = (Vec::new(), transcript.state.goals.clone());
        for item in transcript.tail(SHOWN_BYTES) {
            let card = match &item.kind {
                ItemKind::Card(id) => {
                    unplaced.retain(|other| other != id);
                    self.card(id).await
                }
                _ => None,
            };
            parts.push(card.unwrap_or_else(|| Part::new(&format!("item-{}", item.number), said(item))));
        }
        for id in unplaced.iter().rev() {
            parts.splice(0..0, self.card(id).await);
        }
        if parts.is_empty() {
            parts.push(Part::new("welcome", html! { .empty {
                h1 { "Talk to " (plain(&self.desk.node.name)) }
                p { code { "/goal make the tests pass" } " keeps its agent working until that is proved." }
                p { code { "/loop 10m check the deploy" } " repeats a prompt. Anything else is a message." }
            } }));
        }
        parts.push(Part::new("footer", self.footer(transcript)));
        Ok(parts)
    }

    async fn changed(&mut self) {
        let Talk { site, desk, watch, can_answer, attachment } = self;
        let Some(attached) = attachment else {
            while attachment.is_none()
                && tokio::time::timeout(LOOK_FOR_NODE_EVERY, watch.changed()).await.is_err()
            {
                *attachment = site.attach(desk, *can_answer).await;
            }
            if attachment.is_none() {
                *attachment = site.attach(desk, *can_answer).await;
            }
            return;
        };
        let mut read = tokio::select! {
            read = attached.next() => read,
            () = watch.changed() => return,
        };
        // All that has come already goes into one update.
        while let (Ok(_), Some(more)) = (&read, futures_util::FutureExt::now_or_never(attached.next())) {
            read = more;
        }
        attachment.take_if(|_| read.is_err());
    }
}

fn said(item: &Item) -> Markup {
    let text = plain(&item.text);
    match &item.kind {
        ItemKind::Person(sender) => html! { .person { small { (plain(sender)) } .text { (text) } } },
        ItemKind::Agent => html! { .agent.text { (text) "\n" } },
        ItemKind::Tool => html! { .agent.tool { (text) } },
        ItemKind::Aside => html! { .agent.text.faint { (text) } },
        ItemKind::Note(tone) => html! { .note.text.(class(*tone)) { (text) } },
        ItemKind::Card(_) => html! { .note.text { (text) } },
    }
}
