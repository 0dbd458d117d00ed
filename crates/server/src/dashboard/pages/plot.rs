//! Spend over time.

use goal_core::{Entry, Goal, Happening, Timestamp, Usage};
use goal_sched::describe;
use maud::{Markup, html};

use super::card::short;

const WIDTH: f64 = 600.0;
const HEIGHT: f64 = 140.0;

/// What is plotted: its name, what one turn adds to it, and the words for a figure.
type Measure = (&'static str, fn(&Usage) -> Option<f64>, fn(f64) -> String);

/// The running total over the turns in `entries`, which are the goal's latest. It is counted back from the
/// present total, so that the earlier history is not needed.
pub(super) fn spend(goal: &Goal, entries: &[Entry]) -> Markup {
    let (total, (name, added, words)): (f64, Measure) = match (goal.usage().cost_usd, goal.usage().tokens()) {
        (Some(cost), _) => (cost, ("Cost", |usage| usage.cost_usd, describe::dollars)),
        (_, Some(tokens)) => {
            (tokens as f64, ("Tokens", |usage| usage.tokens().map(|tokens| tokens as f64), short))
        }
        _ => (goal.turns().into(), ("Turns (this agent reports no spend)", |_| Some(1.0), short)),
    };
    let (mut points, mut before) = (Vec::<(Timestamp, f64)>::new(), total);
    for entry in entries.iter().rev() {
        if let Happening::TurnFinished { usage, .. } | Happening::TurnFailed { usage, .. } = &entry.what {
            points.push((entry.at, before));
            before = (before - added(usage).unwrap_or(0.0)).max(0.0);
        }
    }
    let (Some(&(end, _)), Some(start)) = (points.first(), entries.first().map(|first| first.at)) else {
        return html! { p.faint { "Nothing has been spent yet." } };
    };
    let x = |at: Timestamp| {
        (at - start).num_milliseconds() as f64 / (end - start).num_milliseconds().max(1) as f64 * WIDTH
    };
    let y = |figure: f64| HEIGHT - figure / total.max(f64::MIN_POSITIVE) * (HEIGHT - 4.0);
    let line = points.iter().rev().fold(format!("M0 {:.1}", y(before)), |line, (at, figure)| {
        format!("{line}H{:.1}V{:.1}", x(*at), y(*figure))
    });
    html! {
        figure.plot {
            figcaption { (name) ": " strong { (words(total)) } " in all" }
            svg viewBox={ "0 0 " (WIDTH + 4.0) " " (HEIGHT) } preserveAspectRatio="none" role="img"
                aria-label={ (name) " rose from " (words(before)) " to " (words(total)) } {
                path.area d={ (line) "V" (HEIGHT) "H0Z" } {}
                path.line d=(line) {}
            }
            p.axis { span { (words(before)) ", " (super::time(start)) } span { (words(total)) ", " (super::time(end)) } }
        }
    }
}
