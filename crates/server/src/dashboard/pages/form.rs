//! The form that makes or edits a goal.

use std::sync::Arc;

use axum::extract::{Query, State};
use axum::response::Html;
use goal_core::text::plain;
use maud::{Markup, html};

use super::{Section, Which, goal_path, layout, project_name, with_id};
use crate::dashboard::forms::Fields;
use crate::dashboard::{Problem, Site, nodes};

pub(in crate::dashboard) async fn new(State(site): State<Arc<Site>>) -> Result<Html<String>, Problem> {
    let nodes = site.nodes().await?;
    site.node(None).await?;
    let choice = html! {
        label { "Node" select name="node" { @for node in &nodes { option value=(nodes::key(node)) { (plain(&node.name)) " · " (project_name(node)) } } } }
    };
    let content = form(&site, "New goal", "/new", "/", choice, &Fields::default(), None);
    Ok(layout(&site, Section::Goals, "New goal", content))
}

pub(in crate::dashboard) async fn edit(
    State(site): State<Arc<Site>>,
    Query(which): Query<Which>,
) -> Result<Html<String>, Problem> {
    let goal = site.desk.store.load(&which.id).await?.goal;
    let (title, action) = (format!("Edit goal {}", goal.short_id()), with_id("/goal/edit", &which.id));
    let fields = Fields::of(goal.spec());
    let content = form(
        &site,
        &title,
        &action,
        &goal_path(&which.id),
        html! { input type="hidden" name="seen" value=(fields.version()); },
        &fields,
        Some(goal.spec().is_scheduled()),
    );
    Ok(layout(&site, Section::Goals, &title, content))
}

/// `is_scheduled` is `None` for a new goal, which may be either.
fn form(
    site: &Site,
    title: &str,
    action: &str,
    back: &str,
    lead: Markup,
    fields: &Fields,
    is_scheduled: Option<bool>,
) -> Markup {
    let empty = if is_scheduled.is_none() { "as the node's settings say" } else { "none" };
    html! {
        form.panel.fields method="post" action=(site.url(action)) data-navigates {
            h1 { (title) }
            (lead)
            label {
                "Objective"
                textarea name="text" rows="5" required autofocus placeholder="Make the tests pass" { (fields.text) }
                small { "What should be true at the end, or what to do at each wake." }
            }
            @if is_scheduled != Some(false) {
                label {
                    "Schedule"
                    input name="schedule" value=(fields.schedule) placeholder="30m, daily 09:00, weekdays 18:30";
                    @if is_scheduled.is_none() { small { "Leave it empty to start now and work until the goal is proved done." } }
                }
            }
            label {
                "Gates"
                textarea.code name="gates" rows="2" spellcheck="false" placeholder="cargo test" { (fields.gates) }
                small { "One command a line. Each must exit 0, and runs with your rights." }
            }
            .pair {
                label { "Turn limit" input name="turns" inputmode="numeric" value=(fields.turns) placeholder=(empty); }
                label { "Cost limit in dollars" input name="cost" inputmode="decimal" value=(fields.cost) placeholder=(empty); }
            }
            .actions {
                button.primary { (if is_scheduled.is_none() { "Create goal" } else { "Save" }) }
                a.button href=(site.url(back)) { "Cancel" }
            }
        }
    }
}
