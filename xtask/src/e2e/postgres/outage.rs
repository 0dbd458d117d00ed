//! What a node does while the database is away, and when it has lost a lease.

use anyhow::{Result, ensure};
use rustix::process::Signal;

use super::agent::{Hold, places, turns};
use super::{CUT_OFF, NODE, history, pair, wait_for_entry};
use crate::postgres::member::id;

pub fn starts_nothing_and_carries_on() -> Result<()> {
    let (mut server, [a, _]) = pair("lease=10m")?;
    // The second goal is due all along, and waits only for the first one's turn.
    a.import(2, 0)?;
    let (hold, node) = (Hold::on(&a)?, a.start()?);
    hold.wait_for_turn()?;
    server.stop()?;
    drop(hold);
    node.logged("a turn that is under way waits for it")?;
    a.refuse(&["goal", "list"], "is away")?;
    ensure!(turns("started").len() == 1, "a turn began while the database was away");

    server.start()?;
    wait_for_entry(&a, &id(1), "report")?;
    let first = history(&a, &id(0))?;
    ensure!(first == ["wake: turn 1 began", "report: turn 1 on a"], "the running turn was lost: {first:?}");
    node.stop()?;

    // A node that is idle says so too, and hears of edits again afterwards.
    let node = a.start()?;
    server.stop()?;
    node.logged("no new turn starts until it is back")?;
    server.start()?;
    node.logged("the store is back")?;
    a.run(&["goal", "wake", NODE, &id(0)])?;
    wait_for_entry(&a, &id(0), "turn 2 on a")?;
    node.stop()
}

pub fn long_outage_stops_the_turn() -> Result<()> {
    let (mut server, [a, _]) = pair("lease=8s")?;
    a.import(2, 0)?;
    let (hold, node) = (Hold::on(&a)?, a.start()?);
    hold.wait_for_turn()?;
    server.stop()?;
    hold.wait_until_stopped()?;
    drop(hold);
    node.logged("ran out, so its work here was stopped")?;
    node.logged("no new turn starts until it is back")?;
    ensure!(turns("started").len() == 1, "a turn began while the database was away");

    server.start()?;
    wait_for_entry(&a, &id(0), CUT_OFF)?;
    wait_for_entry(&a, &id(1), "report")?;
    ensure!(places(&id(0)) == ["a"], "the slot began again");
    node.stop()
}

pub fn frozen_holder_stops_its_turn() -> Result<()> {
    let (_server, [a, b]) = pair("lease=8s")?;
    a.import(1, 0)?;
    let (hold, frozen) = (Hold::on(&a)?, a.start()?);
    hold.wait_for_turn()?;
    frozen.signal(Signal::STOP)?;
    let other = b.start()?;
    wait_for_entry(&b, &id(0), CUT_OFF)?;
    b.run(&["goal", "edit", NODE, &id(0), "--text", "newer"])?;
    frozen.signal(Signal::CONT)?;
    hold.wait_until_stopped()?;
    frozen.logged("ran out, so its work here was stopped")?;
    frozen.stop().and(other.stop())?;

    let history = history(&b, &id(0))?;
    ensure!(history.last().is_some_and(|last| last.starts_with("edited")), "it wrote late: {history:?}");
    ensure!(places(&id(0)) == ["a"], "the slot began again");
    Ok(())
}
