//! One goal: its set-up, its spend, its timeline and its receipt.

use std::sync::Arc;

use axum::extract::{Query, State};
use axum::response::{Html, Response};
use goal_core::text::{ends, one_line, plain};
use goal_core::{Entry, Goal, Happening, Status};
use goal_sched::describe::{self, Tone};
use goal_store::Claim;
use maud::{Markup, PreEscaped, html};
use pulldown_cmark::{Event, HeadingLevel, Parser, Tag, TagEnd};

use super::card::{Card, marks, page_of};
use super::{Section, Which, class, goal_path, layout, plot, short_path, time, with_id};
use crate::dashboard::live::{self, LOOK_EVERY, Part, Source};
use crate::dashboard::{Problem, Site};

const ENTRIES_A_PAGE: u64 = 100;
const SHOWN_BYTES: usize = 6000;

pub(in crate::dashboard) async fn page(
    State(site): State<Arc<Site>>,
    Query(which): Query<Which>,
) -> Result<Html<String>, Problem> {
    let title = one_line(&site.desk.store.load(&which.id).await?.goal.spec().objective, 60);
    let source = with_id("/goal/live", &which.id)
        + &which.before.map(|before| format!("&before={before}")).unwrap_or_default();
    Ok(layout(&site, Section::Goals, &title, live::region(&site, &source, &parts(&site, &which).await?)))
}

pub(in crate::dashboard) async fn live(
    State(site): State<Arc<Site>>,
    Query(which): Query<Which>,
) -> Response {
    let seen = which.seen;
    live::stream(OneGoal { watch: site.desk.store.clone().watch(), site, which }, seen)
}

struct OneGoal {
    site: Arc<Site>,
    watch: Box<dyn Claim>,
    which: Which,
}

impl Source for OneGoal {
    async fn parts(&mut self) -> Result<Vec<Part>, Problem> {
        parts(&self.site, &self.which).await
    }

    async fn changed(&mut self) {
        let _ = tokio::time::timeout(LOOK_EVERY, self.watch.changed()).await;
    }
}

async fn parts(site: &Site, which: &Which) -> Result<Vec<Part>, Problem> {
    let (store, path) = (&*site.desk.store, goal_path(&which.id));
    let stored = store.load(&which.id).await?;
    let (goal, latest) = (&stored.goal, page_of(store, &which.id, None, ENTRIES_A_PAGE).await?);
    let is_looked_after = site.desk(&stored.node).looks_after(&stored).await?;
    let card = Card { site, stored: &stored, is_looked_after, marks: &marks(&latest.1) };
    let mut parts = vec![
        Part::new("card", card.render()),
        Part::new(
            "facts",
            html! { .panels {
                section.panel { h2 { "Goal" } (facts(goal)) }
                section.panel { h2 { "Spend" } (plot::spend(goal, &latest.1)) }
            } },
        ),
        Part::new("receipt", receipt(goal)),
    ];
    let (end, entries) = if which.before.is_some() {
        page_of(store, &which.id, which.before, ENTRIES_A_PAGE).await?
    } else {
        latest
    };
    parts.push(Part::new(
        "timeline",
        html! {
            h2 { "Timeline" }
            @if which.before.is_some() { a.button href=(site.url(&path)) { "Latest entries" } }
            @if entries.is_empty() { p.faint { "Nothing has happened yet." } }
        },
    ));
    let numbered = entries.iter().rev().zip((0..end).rev());
    parts
        .extend(numbered.map(|(entry, number)| Part::new(&format!("entry-{number}"), timeline_entry(entry))));
    if let Some(first) = end.checked_sub(ENTRIES_A_PAGE).filter(|first| *first > 0) {
        parts.push(Part::new("older", html! { a.button href=(site.url(&format!("{path}&before={first}"))) { "Older entries (" (first) ")" } }));
    }
    Ok(parts)
}

fn facts(goal: &Goal) -> Markup {
    let spec = goal.spec();
    let mut rows = vec![
        ("Objective", spec.objective.clone()),
        ("Why", goal.detail().into()),
        ("Folder", short_path(&spec.folder)),
    ];
    rows.extend(describe::setup(spec));
    rows.extend(
        describe::way_on(goal)
            .into_iter()
            .filter(|(label, _)| *label == "Next" && goal.status() != Status::Active),
    );
    html! { dl { @for (label, value) in rows.iter().filter(|(_, value)| !value.is_empty()) { dt { (label) } dd.text { (plain(value)) } } } }
}

fn receipt(goal: &Goal) -> Markup {
    let (markdown, mut page) = (describe::receipt(goal), String::new());
    // Other people's text is code in a receipt. Should any ever get out, it is still no markup or link.
    let events = Parser::new(&markdown).filter_map(|event| match event {
        Event::Html(text) | Event::InlineHtml(text) => Some(Event::Text(text)),
        Event::Start(Tag::Link { .. } | Tag::Image { .. }) | Event::End(TagEnd::Link | TagEnd::Image) => None,
        Event::Start(Tag::Heading { .. }) => Some(Event::Start(Tag::Heading {
            level: HeadingLevel::H3,
            id: None,
            classes: Vec::new(),
            attrs: Vec::new(),
        })),
        Event::End(TagEnd::Heading(_)) => Some(Event::End(TagEnd::Heading(HeadingLevel::H3))),
        event => Some(event),
    });
    pulldown_cmark::html::push_html(&mut page, events);
    html! {
        details.panel.receipt open[goal.status().is_terminal()] {
            summary { h2 { "Receipt" } }
            (PreEscaped(page))
            button type="button" data-copy=(markdown) { "Copy as Markdown" }
        }
    }
}

fn timeline_entry(Entry { at, what }: &Entry) -> Markup {
    let text = |text: &str| html! { .text { (plain(ends(text, SHOWN_BYTES).trim_end())) } };
    let (tone, label, body) = match what {
        Happening::TurnStarted { turn } => (Tone::Strong, "turn", html! { "Turn " (turn) " began" }),
        Happening::TurnFinished { reply, usage, .. } => {
            (Tone::Plain, "reply", html! { (text(reply)) p.faint { (describe::usage(*usage)) } })
        }
        Happening::Gates { results } => {
            let gates = html! { @for gate in results {
                details { summary { code { (one_line(&gate.command, 200)) } " " (gate.ending) } pre { (plain(if gate.output.is_empty() { "It printed nothing." } else { &gate.output })) } }
            } };
            (if results.iter().all(|gate| gate.passed()) { Tone::Good } else { Tone::Bad }, "gates", gates)
        }
        _ => {
            let tone = match what {
                Happening::Verdict { verdict, quote_observed: true }
                    if verdict.verdict == goal_core::Decision::Met =>
                {
                    Tone::Good
                }
                Happening::Verdict { .. } | Happening::Denied { .. } | Happening::HookBlocked { .. } => {
                    Tone::Doubtful
                }
                Happening::Stopped { status, .. } => Tone::of(*status),
                _ if what.label() == "error" => Tone::Bad,
                _ => Tone::Plain,
            };
            (tone, what.label(), text(&what.to_string()))
        }
    };
    html! { .entry.(class(tone)) { span.label { (one_line(label, 14)) } .body { (body) } (time(*at)) } }
}
