//! Making and editing a goal from a form.

use std::str::FromStr;
use std::sync::Arc;

use axum::Form;
use axum::extract::{Query, State};
use axum::http::StatusCode;
use axum::response::Redirect;
use goal_core::schedule::Schedule;
use goal_core::text::digest;
use goal_core::{Command, Origin, Recurrence, Spec};
use goal_sched::{Desk, LocalOutfit, Setup};
use goal_store::{Config, Extra};
use serde::Deserialize;
use serde_json::json;

use super::pages::{Which, goal_path};
use super::{Problem, Site};

/// A goal's fields, as a person reads and types them.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct Fields {
    node: Option<String>,
    /// The [version](Fields::version) that the form was filled from.
    seen: Option<u64>,
    pub(super) text: String,
    pub(super) schedule: String,
    pub(super) gates: String,
    pub(super) turns: String,
    pub(super) cost: String,
}

impl Fields {
    pub(super) fn of(spec: &Spec) -> Fields {
        Fields {
            node: None,
            seen: None,
            text: spec.objective.clone(),
            schedule: spec.recurrence().map(ToString::to_string).unwrap_or_default(),
            gates: spec.checks.gates.join("\n"),
            turns: spec.limits.turns.map(|turns| turns.to_string()).unwrap_or_default(),
            cost: spec.limits.cost_usd.map(|cost| cost.to_string()).unwrap_or_default(),
        }
    }

    pub(super) fn version(&self) -> u64 {
        digest(&[&*self.text, &self.schedule, &self.gates, &self.turns, &self.cost].join("\0"))
    }

    /// Changes what differs from how the spec is shown. A field that is left empty changes nothing if `is_new`.
    fn apply(&self, mut spec: Spec, is_new: bool) -> Result<Spec, Problem> {
        let shown = Fields::of(&spec);
        let changed = |typed: &str, shown: &str| {
            let typed = typed.replace("\r\n", "\n").trim().to_owned();
            (typed != shown.trim() && !(is_new && typed.is_empty())).then_some(typed)
        };
        spec.objective = changed(&self.text, &shown.text).unwrap_or(spec.objective);
        if let Some(gates) = changed(&self.gates, &shown.gates) {
            if !is_new && spec.checks.gates.iter().any(|gate| gate.trim().contains('\n')) {
                return Err(Problem::bad(
                    "One of its gates has several lines, which this form would split. Use `anet goal edit --gate`.",
                ));
            }
            spec.checks.gates =
                gates.lines().map(str::trim).filter(|gate| !gate.is_empty()).map(Into::into).collect();
        }
        if let Some(turns) = changed(&self.turns, &shown.turns) {
            spec.limits.turns = number(&turns, "the turn limit")?;
        }
        if let Some(cost) = changed(&self.cost, &shown.cost) {
            spec.limits.cost_usd = number(cost.trim_start_matches('$'), "the cost limit")?;
        }
        if spec.limits.turns.is_none() && !spec.is_scheduled() {
            return Err(Problem::bad("A goal that works without a break needs a turn limit."));
        }
        spec.validate()?;
        Ok(spec)
    }

    fn schedule(&self, desk: &Desk, setup: &Setup) -> Result<Schedule, Problem> {
        if self.schedule.trim().is_empty() {
            return Err(Problem::bad("A scheduled goal needs a schedule, such as 30m or daily 09:00."));
        }
        Ok(Schedule::parse(&self.schedule, setup.settings.zone(), desk.now())?)
    }
}

/// A goal's own flags, after a form has turned one spec into another.
fn given(mut flags: Config, before: &Spec, after: &Spec) -> Config {
    let values = |spec: &Spec| {
        [
            ("goals.gates", json!(spec.checks.gates)),
            ("goals.max_turns", json!(spec.limits.turns)),
            ("goals.max_cost", json!(spec.limits.cost_usd)),
        ]
    };
    for (old, (key, value)) in values(before).into_iter().zip(values(after)) {
        if old.1 != value {
            flags.set(key, Some(value).filter(|value| !value.is_null()));
        }
    }
    flags
}

fn number<T: FromStr>(text: &str, what: &str) -> Result<Option<T>, Problem> {
    let number = (!text.is_empty()).then(|| text.parse()).transpose();
    number.map_err(|_| Problem::bad(format!("Give {what} as a number, such as 20, or leave it empty.")))
}

pub(super) async fn create(
    State(site): State<Arc<Site>>,
    Form(fields): Form<Fields>,
) -> Result<Redirect, Problem> {
    let desk = site.node(fields.node.as_deref()).await?;
    desk.sync().await?;
    let mut setup = desk.setup().await?;
    setup.problem.take().map_or(Ok(()), Err)?;
    let spec = match fields.schedule.trim() {
        "" => setup.continuous(String::new()),
        _ => setup.scheduled(
            String::new(),
            Recurrence { standing: true, ..Recurrence::new(fields.schedule(&desk, &setup)?) },
        ),
    };
    let spec = fields.apply(spec, true)?;
    // What was typed, even where it is what the node has anyway.
    let bare = Spec::default();
    let flags = given(Config::default(), &bare, &fields.apply(bare.clone(), true)?);
    LocalOutfit::default().preflight(&spec).await?;
    if !spec.is_scheduled() {
        drop(desk.home.lock_folder(&spec.folder)?);
    }
    let goal = desk.create(Origin::Owner, spec, Extra { flags, ..Extra::default() }).await?.goal;
    if !goal.spec().is_scheduled()
        && let Err(Problem(status, why)) = site.anet(&desk, &["run", "--detach", "--resume", goal.id()]).await
    {
        desk.command(Origin::Owner, goal.id(), &[Command::Pause], None).await?;
        return Err(Problem(
            status,
            format!("Goal {} is kept, paused, but could not start: {why}", goal.short_id()),
        ));
    }
    // The store has the goal, and the next command tells of a folder that cannot be written.
    let _ = desk.sync().await;
    Ok(Redirect::to(&site.url(&goal_path(goal.id()))))
}

pub(super) async fn edit(
    State(site): State<Arc<Site>>,
    Query(which): Query<Which>,
    Form(fields): Form<Fields>,
) -> Result<Redirect, Problem> {
    let stored = site.desk.store.load(&which.id).await?;
    let (desk, old) = (site.desk(&stored.node), stored.goal.spec());
    // Its old values would pass for edits, and could drop a gate that was added meanwhile.
    if fields.seen.is_some_and(|seen| seen != Fields::of(old).version()) {
        let words = "The goal has changed since this form was opened, so nothing was saved. Reload the page.";
        return Err(Problem(StatusCode::CONFLICT, words.into()));
    }
    let mut spec = fields.apply(old.clone(), false)?;
    if old.is_scheduled() && fields.schedule.trim() != Fields::of(old).schedule {
        spec = spec.with_schedule(fields.schedule(&desk, &desk.setup().await?)?);
    }
    if (&spec.checks, &spec.limits) != (&old.checks, &old.limits) {
        LocalOutfit::default()
            .preflight(&spec)
            .await
            .or_else(|error| if error.may_pass() { Ok(()) } else { Err(error) })?;
    }
    desk.command(Origin::Owner, &which.id, &[Command::amend(old, spec.clone())], None).await?;
    desk.change_flags(&which.id, |flags| given(flags, old, &spec)).await?;
    let _ = desk.sync().await;
    Ok(Redirect::to(&site.url(&goal_path(&which.id))))
}
