//! One goal at a glance, as the list, its own page and the chat show it.

use goal_core::text::{one_line, plain};
use goal_core::{Decision, Entry, Goal, Happening, Keeper, Phase, Status};
use goal_sched::describe::{self, Tone};
use goal_store::{NodeStore, StoreError, Stored};
use maud::{Markup, html};

use super::{chat_path, class, goal_path, time, with_code, with_id};
use crate::dashboard::{Site, nodes};

const MOST_MARKS: usize = 12;
const ENTRIES_FOR_MARKS: u64 = 48;

/// How one turn or slot went, and the words for that.
pub(super) type Mark = (Tone, &'static str);

/// How many entries a goal has, and up to `most` of those before `end`.
pub(super) async fn page_of(
    store: &dyn NodeStore,
    id: &str,
    end: Option<u64>,
    most: u64,
) -> Result<(u64, Vec<Entry>), StoreError> {
    let total = store.log(id, 0).await?.0;
    let end = end.map_or(total, |end| end.min(total));
    Ok((end, store.entries(id, end.saturating_sub(most)..end).await?))
}

pub(super) async fn recent_marks(store: &dyn NodeStore, id: &str) -> Result<Vec<Mark>, StoreError> {
    Ok(marks(&page_of(store, id, None, ENTRIES_FOR_MARKS).await?.1))
}

pub(super) fn marks(entries: &[Entry]) -> Vec<Mark> {
    let mut marks = Vec::new();
    for Entry { what, .. } in entries {
        let mark = match (what, what.label()) {
            (Happening::Gates { results }, _) if results.iter().any(|gate| !gate.passed()) => {
                (Tone::Doubtful, "a gate failed")
            }
            (Happening::Verdict { verdict, .. }, _) if verdict.verdict != Decision::Met => {
                (Tone::Doubtful, "not met yet")
            }
            (Happening::Stopped { status: Status::Blocked(_), .. }, _) => (Tone::Bad, "blocked"),
            (_, "wake") => {
                marks.push((Tone::Strong, "under way"));
                continue;
            }
            (_, "skipped" | "missed") => {
                marks.push((Tone::Plain, "no turn"));
                continue;
            }
            (_, "report") => (Tone::Good, "ok"),
            (_, "error") => (Tone::Bad, "failed"),
            _ => continue,
        };
        marks.last_mut().into_iter().for_each(|last| *last = mark);
    }
    marks.split_off(marks.len().saturating_sub(MOST_MARKS))
}

pub(super) struct Card<'a> {
    pub(super) site: &'a Site,
    pub(super) stored: &'a Stored,
    pub(super) is_looked_after: bool,
    pub(super) marks: &'a [Mark],
}

impl Card<'_> {
    pub(super) fn is_orphan(&self) -> bool {
        self.stored.goal.status() == Status::Active && !self.is_looked_after && !self.stored.archived
    }

    pub(super) fn render(&self) -> Markup {
        let (site, Stored { goal, node, .. }) = (self.site, self.stored);
        let (tone, state) = self.state();
        let headline = goal.spec().objective.lines().find(|line| !line.trim().is_empty()).unwrap_or_default();
        html! {
            article.card.(class(tone)) data-goal=(goal.id()) {
                .what {
                    h3 { a href=(site.url(&goal_path(goal.id()))) { (one_line(headline, 160)) } }
                    p.meta {
                        span.pill { (state) }
                        code { (goal.short_id()) }
                        span { "on " (plain(&node.name)) }
                        span { (goal.spec().recurrence().map_or("continuous".into(), describe::pace)) }
                        span { (self.when()) }
                    }
                    @if let Some(why) = self.why() { p.why { (with_code(&why)) } }
                }
                .figures { (figures(goal, site)) (self.strip()) }
                (self.actions())
            }
        }
    }

    fn state(&self) -> (Tone, String) {
        let goal = &self.stored.goal;
        let doing = match (goal.status(), goal.phase()) {
            _ if self.stored.archived => return (Tone::Plain, "archived".into()),
            _ if self.is_orphan() => return (Tone::Doubtful, "active, not running".into()),
            (Status::Active, _) if goal.needs_a_person() => {
                return (Tone::Bad, format!("active, {} failed", goal.failures()));
            }
            (Status::Active, Phase::Turn) => "active, working",
            (Status::Active, Phase::Gates) => "active, checking",
            (Status::Active, Phase::Judge) => "active, judging",
            (Status::Active, Phase::Waiting) => "active, waiting",
            (Status::Active, Phase::Idle) => "active",
            (status, _) => return (Tone::of(status), status.to_string()),
        };
        (Tone::Strong, doing.into())
    }

    fn when(&self) -> Markup {
        let goal = &self.stored.goal;
        match (goal.next_wake_at().filter(|_| goal.status() == Status::Active), goal.phase()) {
            (Some(next), Phase::Waiting) => html! { "goes on " (time(next)) },
            (Some(next), _) => html! { "next wake " (time(next)) },
            (None, _) => html! { "updated " (time(goal.updated_at())) },
        }
    }

    fn why(&self) -> Option<String> {
        let Stored { goal, node, .. } = self.stored;
        let why = match (goal.status(), goal.waiting()) {
            (Status::Active, None) if self.stored.is_elsewhere && !goal.needs_a_person() => {
                format!("It runs only on the machine where it began, in {}.", goal.spec().folder.display())
            }
            _ if self.is_orphan() && goal.keeper() == Keeper::Run => {
                "Its process has ended, so nothing is working on it.".into()
            }
            _ if self.is_orphan() => format!("Node {} is not running, so nothing wakes it.", node.name),
            (Status::Active, Some(waiting)) => waiting.to_string(),
            (Status::Active, None) if goal.needs_a_person() => goal.latest_result()?.into(),
            (Status::Active, None) => {
                goal.verdict().map(|(verdict, _)| format!("judge: {}", verdict.reason))?
            }
            (Status::Cancelled | Status::Paused(goal_core::PauseReason::ByHand), _)
                if self.stored.extra.untrusted.is_none() =>
            {
                return None;
            }
            _ => goal.detail().into(),
        };
        Some(one_line(&why, 240))
    }

    fn strip(&self) -> Markup {
        let words = Vec::from_iter(self.marks.iter().map(|(_, words)| *words)).join(", ");
        html! {
            @if !self.marks.is_empty() {
                span.strip role="img" title=(words) aria-label={ "Recent results: " (words) } {
                    @for (tone, _) in self.marks { i.(class(*tone)) {} }
                }
            }
        }
    }

    fn actions(&self) -> Markup {
        let (site, Stored { goal, node, archived, .. }) = (self.site, self.stored);
        let (is_active, is_open) =
            (goal.status() == Status::Active, !goal.status().is_terminal() && !archived);
        let button = |action, words| html! { button name="action" value=(action) { (words) } };
        html! {
            form.actions method="post" action=(site.url(&with_id("/goal/act", goal.id()))) {
                @if is_open {
                    @if !is_active || (self.is_orphan() && goal.keeper() == Keeper::Run) {
                        button.primary name="action" value="resume" { "Resume" }
                    } @else if self.is_orphan() && !self.stored.is_elsewhere {
                        button.primary formaction=(site.url(&format!("/node/start?node={}", nodes::key(node)))) { "Start node" }
                    } @else if goal.spec().is_scheduled() || goal.waiting().is_some() {
                        (button("wake", "Run now"))
                    }
                    @if is_active { (button("pause", "Pause")) }
                    a.button href=(site.url(&with_id("/goal/edit", goal.id()))) { "Edit" }
                    button name="action" value="clear" data-confirm="Clear this goal? It cannot be resumed afterwards." { "Clear" }
                }
                a.button href=(site.url(&chat_path(node))) title="Chat with its node's agent" { "Agent" }
            }
        }
    }
}

/// Turns and spend, each against its limit if it has one.
fn figures(goal: &Goal, site: &Site) -> Markup {
    let (limits, used, total) = (&goal.spec().limits, goal.budget_used(site.desk.now()), goal.usage());
    let daily = if goal.spec().is_scheduled() { " a day" } else { "" };
    let gauge = |words: String, share: Option<f64>| {
        html! { span.gauge { (words) @if let Some(share) = share { progress value=(format!("{:.2}", share.min(1.0))) aria-hidden="true" {} } } }
    };
    let turns = match goal.last_allowed_turn() {
        Some(last) => gauge(
            format!("{} of {last} turns", goal.turns()),
            Some(f64::from(goal.turns()) / f64::from(last.max(1))),
        ),
        None => gauge(goal_core::text::count(goal.turns(), "turn"), None),
    };
    let against =
        |used: f64, limit: Option<f64>, total: Option<f64>, words: fn(f64) -> String, unit: &str| match limit
        {
            Some(limit) => {
                Some(gauge(format!("{} of {}{unit}{daily}", words(used), words(limit)), Some(used / limit)))
            }
            None => total.map(|total| gauge(words(total) + unit, None)),
        };
    let cost = against(used.cost_usd.unwrap_or(0.0), limits.cost_usd, total.cost_usd, describe::dollars, "");
    let shown_tokens = total.tokens().filter(|_| cost.is_none()).map(|tokens| tokens as f64);
    let tokens = against(
        used.tokens().unwrap_or(0) as f64,
        limits.tokens.map(|limit| limit as f64),
        shown_tokens,
        short,
        " tokens",
    );
    html! { (turns) @for gauge in cost.into_iter().chain(tokens) { (gauge) } }
}

/// `950`, `12.3k`, `4.5M`.
pub(super) fn short(number: f64) -> String {
    match number {
        1e6.. => format!("{:.1}M", number / 1e6),
        1e3.. => format!("{:.1}k", number / 1e3),
        _ => format!("{number:.0}"),
    }
}
