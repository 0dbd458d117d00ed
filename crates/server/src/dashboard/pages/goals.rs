//! All goals, those that need a person first.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::Arc;

use axum::extract::{Query, State};
use axum::response::{Html, Response};
use goal_core::Status;
use goal_core::text::{digest, plain};
use goal_store::{Claim, Finished, Stored};
use maud::html;

use super::card::{Card, recent_marks};
use super::{Section, Which, layout, project_name, short_path};
use crate::dashboard::live::{self, LOOK_EVERY, Part, Source};
use crate::dashboard::{Problem, Site};

const MOST_FINISHED: u32 = 1000;

/// A goal's card, which is made again only when one of the rest has changed.
pub(in crate::dashboard) struct Row {
    stored: Stored,
    is_looked_after: bool,
    /// A daily limit lifts with no write.
    hour: i64,
    group: Group,
    part: Part,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Group {
    NeedsYou,
    Active,
    Paused,
    Finished,
}

const GROUPS: [(Group, &str, &str); 4] = [
    (Group::NeedsYou, "Needs you", "doubtful"),
    (Group::Active, "Active", "strong"),
    (Group::Paused, "Paused", "plain"),
    (Group::Finished, "Finished", "plain"),
];

pub(in crate::dashboard) async fn page(
    State(site): State<Arc<Site>>,
    Query(which): Query<Which>,
) -> Result<Html<String>, Problem> {
    let region = live::region(&site, &format!("/live?all={}", which.all), &parts(&site, which.all).await?);
    Ok(layout(&site, Section::Goals, "Goals", region))
}

pub(in crate::dashboard) async fn live(
    State(site): State<Arc<Site>>,
    Query(which): Query<Which>,
) -> Response {
    live::stream(AllGoals { watch: site.desk.store.clone().watch(), site, all: which.all }, which.seen)
}

struct AllGoals {
    site: Arc<Site>,
    watch: Box<dyn Claim>,
    all: bool,
}

impl Source for AllGoals {
    async fn parts(&mut self) -> Result<Vec<Part>, Problem> {
        parts(&self.site, self.all).await
    }

    async fn changed(&mut self) {
        let _ = tokio::time::timeout(LOOK_EVERY, self.watch.changed()).await;
    }
}

async fn row(site: &Site, stored: Stored, is_looked_after: bool, hour: i64) -> Result<Row, Problem> {
    let marks = recent_marks(&*site.desk.store, stored.goal.id()).await?;
    let card = Card { site, stored: &stored, is_looked_after, marks: &marks };
    let group = match stored.goal.status() {
        _ if stored.goal.needs_a_person() || card.is_orphan() => Group::NeedsYou,
        Status::Active => Group::Active,
        Status::Paused(_) => Group::Paused,
        _ => Group::Finished,
    };
    let part = Part::new(&format!("goal-{}", stored.goal.id()), card.render());
    Ok(Row { stored, is_looked_after, hour, group, part })
}

pub(in crate::dashboard) async fn parts(site: &Site, all: bool) -> Result<Vec<Part>, Problem> {
    let (store, hour) = (&site.desk.store, site.desk.now().timestamp() / 3600);
    let finished = if all { Finished::All } else { Finished::Newest(MOST_FINISHED) };
    let mut rows = site.rows.lock().await;
    let (revisions, mut running) =
        (store.revisions(&goal_store::Query { finished, ..Default::default() }).await?, HashMap::new());
    for (id, revision) in &revisions {
        let known = rows.get(id).filter(|row| row.stored.revision == *revision);
        let loaded = if known.is_none() { Some(store.load(id).await?) } else { None };
        let Some(stored) = loaded.as_ref().or(known.map(|row| &row.stored)) else { continue };
        let is_looked_after = stored.goal.status() == Status::Active
            && match running.entry(stored.holder()) {
                Entry::Occupied(known) => *known.get(),
                Entry::Vacant(unknown) => *unknown.insert(site.desk(&stored.node).looks_after(stored).await?),
            };
        let limits = &stored.goal.spec().limits;
        let hour = if limits.cost_usd.is_some() || limits.tokens.is_some() { hour } else { 0 };
        if known.is_none_or(|row| (row.is_looked_after, row.hour) != (is_looked_after, hour)) {
            let row = row(site, stored.clone(), is_looked_after, hour).await?;
            rows.insert(id.clone(), row);
        }
    }
    if rows.len() > 2 * revisions.len() + 100 {
        let listed: HashMap<_, _> = revisions.iter().cloned().collect();
        rows.retain(|id, _| listed.contains_key(id));
    }
    Ok(arrange(site, revisions.iter().rev().filter_map(|(id, _)| rows.get(id)).collect(), all))
}

/// `rows` come newest first.
fn arrange(site: &Site, rows: Vec<&Row>, all: bool) -> Vec<Part> {
    let count = |group| rows.iter().filter(|row| row.group == group).count();
    let summary = html! {
        h1 { "Goals" }
        @if !rows.is_empty() {
            ul.totals {
                @for (group, name, tone) in GROUPS {
                    li.(if count(group) > 0 { tone } else { "plain" }) { strong { (count(group)) } " " (name) }
                }
            }
        } @else {
            .empty {
                h2 { "No goals yet" }
                p { "A goal keeps an agent working until its checks pass, or wakes it on a schedule." }
                a.button.primary href=(site.url("/new")) { "Make the first one" }
                p.faint { "Or, in a terminal: " code { "anet run \"make the tests pass\" --gate \"cargo test\"" } }
            }
        }
    };
    let mut parts = vec![Part::new("summary", summary)];
    let mut projects: BTreeMap<&PathBuf, Vec<&Row>> = BTreeMap::new();
    rows.iter().for_each(|row| projects.entry(&row.stored.node.project).or_default().push(row));
    let mut projects = Vec::from_iter(projects.into_values());
    projects.iter_mut().for_each(|rows| rows.sort_by_key(|row| row.group));
    projects.sort_by_key(|rows| rows.first().map(|first| (!site.is_here(&first.stored.node), first.group)));
    for rows in projects {
        for (index, group) in rows.chunk_by(|a, b| a.group == b.group).enumerate() {
            let (node, name) = (&group[0].stored.node, GROUPS[group[0].group as usize].1);
            let path = short_path(&node.project);
            let heading = html! {
                @if index == 0 { h2.project { (project_name(node)) " " span.faint { (plain(&path)) } } }
                p.group { (name) }
            };
            parts.push(Part::new(&format!("group-{:x}-{}", digest(&path), group[0].group as usize), heading));
            parts.extend(group.iter().map(|row| row.part.clone()));
        }
    }
    if !all && count(Group::Finished) >= MOST_FINISHED as usize {
        parts.push(Part::new(
            "more",
            html! { a.button href=(site.url("/?all=true")) { "Show older finished goals" } },
        ));
    }
    parts
}
