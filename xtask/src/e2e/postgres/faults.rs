//! Four processes work through 2,000 wakes while they are killed and frozen, and the database crashes.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use rustix::process::Signal;
use serde_json::json;

use super::agent::{AGENT, Hold, turns};
use super::{CUT_OFF, NODE};
use crate::postgres::Server;
use crate::postgres::member::{Member, PATIENCE, Running, id};
use crate::wait;

const WAKES: usize = 2000;
const SEED: u64 = 1;
const LEASE: Duration = Duration::from_secs(4);
/// A wake that is not over is due, and one that is over is not due until tomorrow.
const DUE: &str = "SELECT count(*) FROM anet_goals WHERE due_at < 1000 * extract(epoch FROM now() + '1h')";

#[derive(Debug, Clone, Copy)]
enum Fault {
    /// Of a process, wherever it is in its work, or else in the middle of a turn.
    Kill {
        in_turn: bool,
    },
    Freeze {
        in_turn: bool,
    },
    Database,
}

/// A goal's id and the text that `anet goal edit` said it had given it.
type Edit = (String, String);

pub fn run() -> Result<()> {
    let mut server = Server::new("")?;
    let (url, flags) =
        (server.url(&format!("lease={}s", LEASE.as_secs())), json!({"maxGoals": WAKES, "concurrency": 2}));
    let members = Member::team(["a", "b", "c", "d"], &url, AGENT, &flags)?;
    members[0].import(WAKES, 0)?;
    let mut nodes = members.iter().map(Member::start).collect::<Result<Vec<_>>>()?;

    let is_over = AtomicBool::new(false);
    let edits = thread::scope(|scope| {
        let editor = scope.spawn(|| keep_editing(&members, &is_over));
        let harmed = harm(&mut server, &members, &mut nodes);
        is_over.store(true, Ordering::Relaxed);
        let edits = editor.join().expect("the editor does not panic");
        harmed.and(edits)
    })?;
    wait::within(PATIENCE * 2, || {
        thread::sleep(Duration::from_millis(500));
        let left = server.sql(DUE)?;
        ensure!(left == "0", "{left} wakes are not over");
        Ok(())
    })?;
    nodes.into_iter().try_for_each(Running::stop)?;
    check_wakes(&server, &members)?;
    check_edits(&members[3], &edits)
}

/// Spreads the faults over the first three quarters of the work, which leaves turns for the last to catch.
fn harm(server: &mut Server, members: &[Member], nodes: &mut Vec<Running>) -> Result<()> {
    let mut random = Rng::with_seed(SEED);
    let kinds = [true, false].map(|in_turn| [Fault::Kill { in_turn }, Fault::Freeze { in_turn }]).concat();
    let mut faults = [kinds.repeat(3), vec![Fault::Database]].concat();
    random.shuffle(&mut faults);
    for (index, fault) in faults.iter().enumerate() {
        let after = (index + 1) * WAKES * 3 / 4 / faults.len();
        wait::within(PATIENCE, || {
            thread::sleep(Duration::from_millis(50));
            ensure!(turns("started").len() >= after, "the work has stopped short of {after} wakes");
            Ok(())
        })?;
        let victim = random.usize(..members.len());
        let in_turn = matches!(fault, Fault::Kill { in_turn: true } | Fault::Freeze { in_turn: true });
        let hold = in_turn.then(|| Hold::on(&members[victim])).transpose()?;
        // On a fast machine the others may have done all the work by now.
        wait::within(PATIENCE, || {
            let is_ready = hold.as_ref().is_none_or(|hold| hold.caught().is_some());
            ensure!(is_ready || server.sql(DUE)? == "0", "{} takes no turn", members[victim].name);
            Ok(())
        })?;
        println!("after {} wakes: {fault:?}, {}", turns("started").len(), members[victim].name);
        match fault {
            Fault::Kill { .. } => {
                drop((nodes.remove(victim), hold));
                nodes.insert(victim, members[victim].start()?);
            }
            Fault::Freeze { .. } => {
                nodes[victim].signal(Signal::STOP)?;
                // Its turn ends meanwhile, so it thaws with a result that it must not store.
                drop(hold);
                thread::sleep(LEASE * 3 / 2);
                nodes[victim].signal(Signal::CONT)?;
            }
            Fault::Database => server.stop().and_then(|()| server.start())?,
        }
    }
    Ok(())
}

/// Edits goals whose wakes are about to run, or running, each once, from one member after another.
fn keep_editing(members: &[Member], is_over: &AtomicBool) -> Result<Vec<Edit>> {
    let (mut random, mut acknowledged, mut next) = (Rng::with_seed(SEED), Vec::new(), 0);
    for member in members.iter().cycle() {
        next = turns("started").len().max(next + 1) + random.usize(..8);
        if is_over.load(Ordering::Relaxed) || next >= WAKES {
            break;
        }
        let (goal, text) = (id(next), format!("edited on {}", member.name));
        if member.attempt(&mut member.anet(&["goal", "edit", NODE, &goal, "--text", &text]))?.0 {
            acknowledged.push((goal, text));
        }
    }
    Ok(acknowledged)
}

fn check_wakes(server: &Server, members: &[Member]) -> Result<()> {
    let [started, ended] = ["started", "ended"].map(|record| {
        let mut places = BTreeMap::<_, Vec<_>>::new();
        turns(record).into_iter().for_each(|(goal, at)| places.entry(goal).or_default().push(at));
        places
    });
    let rows = server
        .sql("SELECT id, label, summary FROM anet_goals JOIN anet_history ON goal = key ORDER BY number")?;
    let mut histories = BTreeMap::<_, Vec<_>>::new();
    for (goal, entry) in rows.lines().filter_map(|row| row.split_once('|')) {
        histories.entry(goal).or_default().push(entry);
    }
    let mut cut_off = 0;
    for goal in (0..WAKES).map(id) {
        let history = histories.get(&*goal).with_context(|| format!("goal {goal} never woke"))?;
        let starts = started.get(&goal).map_or(0, Vec::len);
        let labelled = |label| Vec::from_iter(history.iter().filter_map(|entry| entry.strip_prefix(label)));
        ensure!(starts <= 1, "the agent began goal {goal}'s slot {starts} times: {history:?}");
        ensure!(labelled("wake|").len() == 1, "goal {goal} has not one wake: {history:?}");
        // A wake whose process died while checking it has both.
        let (reports, errors) = (labelled("report|"), labelled("error|"));
        let replies =
            Vec::from_iter(ended.get(&goal).into_iter().flatten().map(|at| format!("turn 1 on {at}")));
        ensure!(
            reports.is_empty() || reports == replies,
            "goal {goal}'s agent said {replies:?}: {history:?}"
        );
        ensure!(
            matches!(errors[..], [error] if error.contains(CUT_OFF))
                || errors.is_empty() && reports.len() == 1,
            "goal {goal}'s wake is neither finished nor cut off: {history:?}"
        );
        cut_off += errors.len();
    }
    println!("{} wakes finished, {cut_off} were cut off", WAKES - cut_off);
    ensure!((1..WAKES / 4).contains(&cut_off), "that proves nothing");
    for Member { name, .. } in members {
        ensure!(ended.values().flatten().any(|at| at == name), "{name} finished no wake");
    }
    Ok(())
}

fn check_edits(member: &Member, edits: &[Edit]) -> Result<()> {
    println!("{} edits were acknowledged", edits.len());
    ensure!(edits.len() >= 8, "that proves nothing");
    let listed = member.json(&["goal", "list", NODE])?;
    for (goal, text) in edits {
        let record = listed.as_array().into_iter().flatten().find(|record| record["goal_id"] == **goal);
        ensure!(record.is_some_and(|record| record["text"] == **text), "`{text}` is lost: {record:?}");
    }
    Ok(())
}
