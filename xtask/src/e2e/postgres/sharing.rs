//! What the machines of a node share, and what each keeps to itself.

use std::{fs, thread};

use anyhow::{Result, ensure};

use super::agent::{places, script};
use super::{NODE, add, history, pair, wait_for_entry};
use crate::postgres::member::Member;

pub fn kept_context_stays() -> Result<()> {
    let (_server, [a, b]) = pair("")?;
    let (kept, shared) = (add(&a, "remember", &["--keep-context"])?, add(&a, "look", &[])?);
    // The kept goal is due first, so a machine that could take it would have by the other's report.
    [&kept, &shared].iter().try_for_each(|goal| b.run(&["goal", "wake", NODE, goal]).map(drop))?;
    let other = b.start()?;
    wait_for_entry(&a, &shared, "turn 1 on b")?;
    let own = a.start()?;
    wait_for_entry(&b, &kept, "report")?;
    ensure!(places(&kept) == ["a"], "its turns were on {:?}", places(&kept));
    own.stop().and(other.stop())
}

pub fn checks_are_each_machines() -> Result<()> {
    let (_server, [a, b]) = pair("")?;
    let goal = add(&a, "look", &["--protect", "notes.txt", "--gate", "test -e ready"])?;
    // The entries of one wake on this machine.
    let wake = |member: &Member| -> Result<String> {
        let (before, running) = (history(member, &goal)?.len(), member.start()?);
        member.run(&["goal", "wake", NODE, &goal])?;
        super::wait_for_rest(member, &goal, before)?;
        running.stop()?;
        Ok(history(member, &goal)?[before..].join("\n"))
    };
    let expect = |member: &Member, failure: Option<&str>| {
        let entries = wake(member)?;
        let is_so = failure.map_or(!entries.contains("error: "), |failure| entries.contains(failure));
        ensure!(is_so, "expected {failure:?} on {}:\n{entries}", member.name);
        Ok(())
    };
    fs::write(a.project.join("ready"), "")?;
    expect(&a, None)?;
    // The other machine's copy differs, which is no turn's doing, and its gate runs in its own folder.
    fs::write(b.project.join("notes.txt"), "another checkout\n")?;
    expect(&b, Some("error: the gate"))?;
    let entries = history(&a, &goal)?.join("\n");
    ensure!(
        entries.contains(&format!(", in {}", b.project.display())),
        "the failure has no place:\n{entries}"
    );
    fs::write(b.project.join("ready"), "")?;
    script(&a, "echo changed > notes.txt")?;
    expect(&a, Some("protected files were changed: notes.txt"))?;
    expect(&b, None)?;
    // A good wake elsewhere does not excuse it.
    script(&a, "")?;
    expect(&a, Some("notes.txt"))
}

pub fn another_database_hides_no_goal() -> Result<()> {
    let (server, [a, _]) = pair("")?;
    let (goal, file) = (add(&a, "look", &[])?, a.project.join(format!(".anet/nodes/{NODE}/goals.json")));
    server.sql("CREATE DATABASE other")?;
    let astray = Member { url: server.url("dbname=other"), ..a };
    astray.refuse(&["goal", "add", NODE, "more", "--every", "1d"], "does not know it")?;
    let copy = astray.home.join("copy.json");
    fs::copy(file, &copy)?;
    astray.run(&["node", "delete", NODE])?;
    astray.run(&["node", "create", NODE, "--agent-cmd", "true"])?;
    astray.run(&["goal", "import", NODE, &copy.to_string_lossy()])?;
    ensure!(astray.json(&["goal", "show", NODE, &goal])?["status"] == "active", "the goal did not come back");
    Ok(())
}

pub fn cap_holds() -> Result<()> {
    let (_server, members) = pair("")?;
    members[0].import(12, 3600)?;
    let added = thread::scope(|scope| {
        let adds = members.iter().cycle().take(16).map(|member| scope.spawn(|| add(member, "more", &[])));
        Vec::from_iter(Vec::from_iter(adds).into_iter().map(|add| add.join().expect("adding does not panic")))
    });
    let refusals = Vec::from_iter(added.iter().filter_map(|added| Some(added.as_ref().err()?.to_string())));
    ensure!(refusals.len() == 8 && refusals.iter().all(|why| why.contains("flags.maxGoals")), "{refusals:?}");
    let nodes = members[1].json(&["node", "list"])?;
    ensure!(nodes[0]["active_goals"] == 20, "{nodes}");
    Ok(())
}

/// Each edit reads the goal and writes it whole, so the later must not put back what the earlier changed.
pub fn edits_at_once_both_hold() -> Result<()> {
    let (_server, [a, b]) = pair("")?;
    let goal = add(&a, "look", &[])?;
    for round in 2..22_u64 {
        let (text, interval) = (format!("look {round}"), format!("{round}h"));
        thread::scope(|scope| {
            let other = scope.spawn(|| b.run(&["goal", "edit", NODE, &goal, "--interval", &interval]));
            a.run(&["goal", "edit", NODE, &goal, "--text", &text])
                .and(other.join().expect("editing does not panic"))
        })?;
        let record = a.json(&["goal", "show", NODE, &goal])?;
        ensure!(
            record["text"] == text && record["interval_ms"] == round * 3_600_000,
            "an edit is lost: {record}"
        );
    }
    Ok(())
}
