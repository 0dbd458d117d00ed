//! The pages. maud escapes all text, and [`plain`] takes out what could reorder or hide it.

mod card;
pub(super) mod chat;
pub(super) mod form;
pub(super) mod goal;
pub(super) mod goals;
mod plot;

use std::path::Path;

use axum::response::Html;
use goal_core::Timestamp;
use goal_core::text::plain;
use goal_sched::describe::{self, Tone};
use goal_store::Node;
use maud::{DOCTYPE, Markup, html};
use serde::Deserialize;

use super::{Site, nodes};

/// What a URL can say.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct Which {
    pub(super) id: String,
    pub(super) node: Option<String>,
    /// A goal's entries before this number.
    before: Option<u64>,
    all: bool,
    seen: Option<u64>,
}

/// An imported id can hold letters of any script.
fn with_id(path: &str, id: &str) -> String {
    format!("{path}?{}", url::form_urlencoded::Serializer::new(String::new()).append_pair("id", id).finish())
}

pub(super) fn goal_path(id: &str) -> String {
    with_id("/goal", id)
}

pub(super) fn chat_path(node: &Node) -> String {
    format!("/chat?node={}", nodes::key(node))
}

#[derive(Clone, Copy, PartialEq)]
enum Section {
    Goals,
    Chat,
}

fn layout(site: &Site, section: Section, title: &str, content: Markup) -> Html<String> {
    let tab = |to, path, name| html! { a href=(site.url(path)) aria-current=[(section == to).then_some("page")] { (name) } };
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (plain(title)) " · anet" }
                link rel="icon" href=(site.url("/icon.svg"));
                link rel="stylesheet" href=(site.url("/style.css"));
                script type="module" src=(site.url("/live.js")) {}
            }
            body {
                header.top {
                    a.brand href=(site.url("/")) { img src=(site.url("/icon.svg")) alt=""; "anet" }
                    nav aria-label="Sections" { (tab(Section::Goals, "/", "Goals")) (tab(Section::Chat, "/chat", "Chat")) }
                    a.button.primary href=(site.url("/new")) { "New goal" }
                }
                p #offline role="status" hidden {}
                p #toast role="alert" hidden {}
                main { (content) }
            }
        }
    };
    Html(page.into_string())
}

pub(super) fn problem(site: &Site, words: &str) -> Html<String> {
    let content = html! {
        .empty {
            h1 { "That did not work" }
            p #problem .text { (with_code(&plain(words))) }
            a.button href=(site.url("/")) { "Back to the goals" }
        }
    };
    layout(site, Section::Goals, "Problem", content)
}

/// Shows what stands between backticks as code.
fn with_code(words: &str) -> Markup {
    if !words.matches('`').count().is_multiple_of(2) {
        return html! { (words) };
    }
    html! { @for (index, piece) in words.split('`').enumerate() { @if index % 2 == 1 { code { (piece) } } @else { (piece) } } }
}

/// The page's script turns it into `in 5m` or `2h ago`, and keeps it so.
fn time(at: Timestamp) -> Markup {
    html! { time datetime=(goal_store::millisecond_time(at)) title=(describe::local_time(at)) { (describe::local_time(at)) } }
}

fn class(tone: Tone) -> &'static str {
    match tone {
        Tone::Plain => "plain",
        Tone::Strong => "strong",
        Tone::Good => "good",
        Tone::Doubtful => "doubtful",
        Tone::Bad => "bad",
    }
}

/// With `~` for the home folder.
fn short_path(path: &Path) -> String {
    match std::env::home_dir().and_then(|home| path.strip_prefix(home).ok()) {
        Some(rest) => Path::new("~").join(rest).display().to_string(),
        None => path.display().to_string(),
    }
}

fn project_name(node: &Node) -> String {
    plain(&node.project.file_name().unwrap_or(node.project.as_os_str()).to_string_lossy()).into()
}
