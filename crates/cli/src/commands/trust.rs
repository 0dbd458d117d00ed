//! `anet trust`.

use clap::Args;
use goal_core::text::one_line;
use goal_sched::Desk;

use crate::error::{Error, Exit};
use crate::machine::{Machine, sync};
use crate::ui;

/// Show the commands, permissions and limits that a project's files ask for, and agree to them
#[derive(Debug, Args)]
pub struct TrustArgs {
    /// The node [default: each of this project's]
    node: Option<String>,
    /// Agree without being asked
    #[arg(long, short)]
    yes: bool,
}

pub async fn execute(args: TrustArgs) -> Result<Exit, Error> {
    let machine = Machine::open()?;
    machine.require_owner("trust a project's files")?;
    let desks = match &args.node {
        Some(node) => vec![machine.node(node).await?],
        None => machine.desks().await?,
    };
    let mut answers = Vec::new();
    for desk in desks {
        if desk.is_tracked().await {
            let next_step = "if the folder is yours, take it out of git with `git rm -r --cached .anet`";
            return Err(Error::new(
                Exit::Error,
                "git tracks this project's .anet, so nothing is taken from it",
                next_step,
            ));
        }
        answers.extend(offer(&desk, args.yes).await?);
    }
    if answers.contains(&false) {
        return Err(Error::new(
            Exit::Error,
            "it was not trusted, so the last trusted settings stay in force",
            "answer y on a terminal, or add --yes",
        ));
    }
    if answers.is_empty() {
        ui::print(ui::PLAIN, "Nothing is waiting to be trusted.");
    }
    Ok(Exit::Success)
}

/// Shows what is waiting and asks, and returns the answer; `None` if nothing is.
pub async fn offer(desk: &Desk, yes: bool) -> Result<Option<bool>, Error> {
    let (mut setup, goals) = (desk.setup().await?, desk.untrusted_goals().await?);
    setup.problem.take().map_or(Ok(()), Err)?;
    if setup.is_trusted && setup.untrusted.is_empty() && goals.is_empty() {
        return Ok(None);
    }
    let mut lines: Vec<_> =
        setup.untrusted.iter().map(|change| format!("{}: {}", change.key, change.shown)).collect();
    if !setup.is_trusted {
        let active = desk.store.count_waking(&desk.node).await?;
        lines.insert(
            0,
            format!(
                "to run at all: anet did not make it here (runtime {}, active goals: {active})",
                setup.runtime()
            ),
        );
    }
    for (stored, (spec, _)) in
        goals.iter().filter_map(|stored| Some((stored, stored.extra.untrusted.as_ref()?)))
    {
        let conditions = spec.recurrence().into_iter().flat_map(|pace| {
            [("when", &pace.when), ("when-changed", &pace.when_changed), ("until", &pace.until)]
        });
        let asked = spec
            .checks
            .gates
            .iter()
            .map(|gate| ("gate", gate))
            .chain(conditions.filter_map(|(what, text)| Some((what, text.as_ref()?))));
        let goal = format!("goal {} ({})", stored.goal.short_id(), one_line(&spec.objective, 60));
        lines.extend(asked.map(|(what, text)| format!("{goal}, {what}: {text:?}")));
    }
    ui::print(ui::STRONG, format!("Node `{}` in {} asks for:", desk.node.name, desk.node.project.display()));
    lines.iter().for_each(|line| ui::print(ui::PLAIN, format!("  {line}")));

    let agrees = yes || ui::confirm("Trust it? These run with your rights. [y/N] ").await;
    if agrees {
        desk.trust(setup.file, &goals).await?;
        sync(desk).await.into_iter().for_each(ui::warn);
        ui::print(ui::GOOD, "Trusted.");
    }
    Ok(Some(agrees))
}
