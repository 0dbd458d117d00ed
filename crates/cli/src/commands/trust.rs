//! `anet trust`.

use clap::Args;
use goal_core::text::one_line;
use goal_sched::Desk;
use serde_json::{Value, json};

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

pub async fn execute(machine: &Machine, args: TrustArgs) -> Result<Exit, Error> {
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
    for stored in &goals {
        let (id, text) = (stored.goal.short_id(), one_line(&stored.goal.spec().objective, 60));
        let asked = stored
            .extra
            .untrusted
            .iter()
            .flat_map(|pending| differences("", &json!(pending.admitted), &json!(pending.wanted)));
        lines.extend(asked.map(|what| format!("goal {id} ({text}), {what}")));
    }
    ui::print(ui::STRONG, format!("Node `{}` in {} asks for:", desk.node.name, desk.node.project.display()));
    lines.iter().for_each(|line| ui::print(ui::PLAIN, format!("  {line}")));

    let agrees = yes || ui::confirm("Trust it? These run with your rights. [y/N] ").await;
    if agrees {
        desk.trust(setup.file, &goals).await?;
        sync(desk).await;
        ui::print(ui::GOOD, "Trusted.");
    }
    Ok(Some(agrees))
}

/// Each field that differs, so that nothing can be trusted without having been shown.
fn differences(name: &str, old: &Value, new: &Value) -> Vec<String> {
    match new.as_object().filter(|_| old.is_object()) {
        _ if old == new => Vec::new(),
        Some(fields) => fields.iter().flat_map(|(name, part)| differences(name, &old[name], part)).collect(),
        None => vec![format!("{name}: {new}")],
    }
}
