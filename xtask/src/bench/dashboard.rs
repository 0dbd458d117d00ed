//! How fast the dashboard serves and updates its pages, and what a page that has stalled costs a turn.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use goal_core::Timestamp;
use serde_json::{Value, json};

use super::measure::{interleave, median, percentile};
use super::report;
use super::stand_in::{AGENT, Turns, now, small_project, time_turns};
use crate::browser::Browser;
use crate::command;
use crate::stage::{configure_anet, home};
use crate::wait::within;

const GOALS: usize = 1000;
const ENTRIES: [usize; 2] = [100, 100_000];
const SAMPLES_A_ROUND: usize = 10;
const TURNS: usize = 100;
/// Enough over a run to fill the buffers of a stream that nobody reads.
const REPLY_BYTES: usize = 100_000;

pub fn run(rounds: usize) -> Result<()> {
    configure_anet(&json!({"flags": {"maxGoals": 10_000}}))?;
    small_project("project")?;
    let agent =
        format!("{AGENT}; yes \"a line of the reply from $$, of some length\" | head -c {REPLY_BYTES}");
    command::output(&mut anet(&["node", "create", "bot", "--agent-cmd", &agent]))?;
    import((0..GOALS).map(|number| record(number, 12)))?;
    let _node = Served::start(&["node", "start", "bot"])?;
    let dashboard = Served::start(&["dashboard"])?;

    let pages = interleave(rounds * SAMPLES_A_ROUND, &[()], |()| dashboard.fetch("/?", "data-goal=", GOALS))?;
    report::at_most("goals page at 1,000 goals", median(&pages[0], |seconds| seconds * 1000.0), 50.0, "ms");
    changes(&dashboard, rounds * SAMPLES_A_ROUND)?;
    stalled(&dashboard, rounds)?;

    import([0, 1].map(|which| record(GOALS + which, ENTRIES[which])))?;
    let opened = interleave(rounds * SAMPLES_A_ROUND, &[0, 1], |which| {
        dashboard.fetch(&format!("/goal?id={}&", id(GOALS + which)), "id=\"entry-", 100)
    })?;
    // The import has kept every entry.
    dashboard.fetch(&format!("/goal?id={}&", id(GOALS + 1)), &format!("\"entry-{}\"", ENTRIES[1] - 1), 1)?;
    let [short, long] = [0, 1].map(|which| median(&opened[which], |seconds| *seconds));
    report::time("a goal with 100 entries", short);
    report::time("a goal with 100,000 entries", long);
    report::at_most("100,000 entries, beside 100", long / short, 1.1, "times");
    Ok(())
}

/// From the launch of the command that changes a goal until Chromium's document has the change.
fn changes(dashboard: &Served, samples: usize) -> Result<()> {
    let (browser, card) = (Browser::start()?, format!("document.getElementById('goal-{}')", id(GOALS - 1)));
    browser.visit(&dashboard.url("/?"))?;
    let holds = |expression: &str| {
        within(Duration::from_secs(30), || {
            (browser.evaluate(expression)? == true).then_some(()).with_context(|| format!("not {expression}"))
        })
    };
    holds("'connected' in live.dataset")?;
    let mut delays = Vec::new();
    for (verb, status) in [("pause", "paused"), ("resume", "active")].into_iter().cycle().take(samples) {
        browser.evaluate(&format!(
            "window.seen = 0, new MutationObserver((_, observer) => {{
                if ({card}.querySelector('.pill').textContent.startsWith('{status}')) seen = Date.now(), observer.disconnect();
            }}).observe(live, {{childList: true}})"
        ))?;
        let start = now();
        command::output(&mut anet(&["goal", verb, &id(GOALS - 1)]))?;
        // Asking the browser at once would compete with what is measured.
        thread::sleep(Duration::from_millis(400));
        holds("seen > 0")?;
        delays.push(browser.evaluate("seen")?.as_f64().context("no time")? - start * 1000.0);
    }
    report::at_most("a command's launch to the open page", percentile(&delays, 50), 100.0, "ms");
    report::time("  the slowest", percentile(&delays, 100) / 1000.0);
    Ok(())
}

fn stalled(dashboard: &Served, rounds: usize) -> Result<()> {
    let streams = [
        ("no page", None),
        ("a stalled goals page", Some("/live?")),
        ("a stalled chat page", Some("/chat/live?")),
    ];
    let runs = interleave(rounds, &streams, |(_, path)| {
        let _unread = path.map(|path| ureq::get(dashboard.url(path)).call()).transpose()?;
        let script = format!("echo '/goal --max={TURNS} keep going' | anet chat bot");
        time_turns(Command::new("sh").args(["-c", &script]).current_dir(home("project")), TURNS, &[0])
    })?;
    let gaps = [0, 1, 2].map(|which| median(&runs[which], Turns::gap));
    report::time("gap between turns, no page", gaps[0]);
    for ((name, _), gap) in streams.iter().zip(gaps).skip(1) {
        report::at_most(&format!("gap with {name}, beside none"), gap / gaps[0], 1.1, "times");
    }
    Ok(())
}

fn anet(arguments: &[&str]) -> Command {
    let mut anet = Command::new("anet");
    anet.args(arguments).current_dir(home("project"));
    anet
}

fn id(number: usize) -> String {
    format!("{number:08x}")
}

/// A daily goal with so many entries, as `goals.json` has it.
fn record(number: usize, entries: usize) -> Value {
    let hours_on = |hours: f64| Timestamp::from_timestamp((now() + hours * 3600.0) as i64, 0);
    let entry =
        |n| json!({"ts": hours_on(n as f64 - entries as f64), "status": "report", "summary": "all is well"});
    json!({
        "goal_id": id(number), "text": "check the queue", "status": "active", "interval_ms": 86_400_000,
        "next_wake_at": hours_on(24.0), "created_at": hours_on(0.0), "updated_at": hours_on(0.0),
        "progress_log": Vec::from_iter((0..entries).map(entry)),
    })
}

fn import(records: impl IntoIterator<Item = Value>) -> Result<()> {
    fs::write(home("import.json"), json!({"version": 1, "goals": Vec::from_iter(records)}).to_string())?;
    command::output(anet(&["goal", "import", "bot"]).arg(home("import.json"))).map(drop)
}

/// A command that serves until this is dropped.
struct Served {
    child: Child,
    first_line: String,
}

impl Served {
    fn start(arguments: &[&str]) -> Result<Served> {
        let mut child = anet(arguments).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let mut lines = BufReader::new(child.stdout.take().context("no output")?).lines();
        let first_line = lines.next().with_context(|| format!("anet {arguments:?} said nothing"))??;
        // A full pipe would hold it up.
        thread::spawn(move || lines.map_while(Result::ok).for_each(drop));
        Ok(Served { child, first_line })
    }

    /// `path` ends with `?` or `&`.
    fn url(&self, path: &str) -> String {
        self.first_line.replacen("/?", path, 1)
    }

    /// Seconds to the last byte of a page, on a new connection. It must hold `sign` this often.
    fn fetch(&self, path: &str, sign: &str, times: usize) -> Result<f64> {
        let start = Instant::now();
        let page = ureq::get(self.url(path)).call()?.body_mut().read_to_string()?;
        let (seconds, found) = (start.elapsed().as_secs_f64(), page.matches(sign).count());
        ensure!(found == times, "{path} has `{sign}` {found} times, not {times}");
        Ok(seconds)
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        // Whatever this leaves ends with the seal.
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}
