//! `anet dashboard` in headless Chromium.

use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::Case;
use super::chat::{PATIENCE, Puppet, Terminal, expect_goal, real_node};
use super::node::{NODE, Service};
use crate::browser::{Browser, ENTER, ESCAPE, TAB};
use crate::model::Rule;
use crate::stage::home;
use crate::wait::within;
use crate::{command, seal};

pub const CASES: &[Case] = &[
    ("scheduled", a_scheduled_goal_is_made_woken_paused_edited_and_cleared),
    ("continuous", a_continuous_goal_is_made_and_watched_to_its_receipt),
    ("live", the_list_follows_other_processes_and_says_when_it_cannot),
    ("talk", a_page_and_a_terminal_show_one_conversation),
    ("markup", text_from_people_and_agents_stays_text),
    ("keyboard", a_goal_is_made_and_steered_by_keys_at_a_phones_width),
    ("with-claude", a_permission_request_is_answered_on_the_page),
];

const HOSTILE: &str = r#"<script>window.ran=1</script><img src=x onerror="window.ran=1">"#;

fn a_scheduled_goal_is_made_woken_paused_edited_and_cleared() -> Result<()> {
    let puppet = Puppet::new()?;
    let mut node = Service::start(&mut puppet.anet(&["node", "start", NODE]))?;
    node.after("started as process")?;
    let page = Page::open(puppet.anet(&[]))?;
    page.expect("main", "No goals yet")?;
    page.click("Make the first one")?;
    page.fill("text", "sweep the queue")?;
    page.fill("schedule", "5s")?;
    page.click("Create goal")?;
    page.expect("#toast", "too short")?;
    ensure!(page.browser.console()?.iter().all(|line| line.contains("400")), "the refusal broke the page");
    page.fill("schedule", "1h")?;
    page.click("Create goal")?;
    page.expect(".card", "next wake in 60m")?;

    page.click("Run now")?;
    ensure!(puppet.prompt(1)?.contains("sweep the queue"), "the wake lacks its task");
    page.expect(".pill", "working")?;
    puppet.end_turn("three jobs swept")?;
    page.expect(".entry", "three jobs swept")?;
    page.click("Pause")?;
    page.expect(".pill", "paused")?;
    page.click("Resume")?;
    page.expect(".pill", "active")?;

    page.click("Edit")?;
    page.fill("text", "sweep both queues")?;
    page.fill("schedule", "2h")?;
    page.click("Save")?;
    page.expect(".card", "sweep both queues")?;
    page.click("Clear")?;
    page.browser.confirm(false)?;
    page.click("Pause")?;
    page.expect(".pill", "paused")?;
    page.click("Clear")?;
    page.browser.confirm(true)?;
    page.expect(".pill", "cancelled")?;
    expect_goal(|| puppet.anet(&[]), "sweep both queues", |goal| goal["interval_ms"] == 7_200_000)?;
    node.stop()?;
    page.close()
}

fn a_continuous_goal_is_made_and_watched_to_its_receipt() -> Result<()> {
    let puppet = Puppet::new()?;
    let page = Page::open(puppet.anet(&[]))?;
    page.click("New goal")?;
    page.fill("text", "ship it")?;
    page.fill("gates", "test -e shipped")?;
    page.fill("turns", "5")?;
    page.click("Create goal")?;
    puppet.prompt(1)?;
    page.expect(".pill", "working")?;
    page.click("Pause")?;
    page.expect(".pill", "paused")?;
    puppet.end_turn("halfway there")?;
    page.expect(".entry", "halfway there")?;
    page.expect(".card", "1 of 5 turns")?;

    page.click("Resume")?;
    puppet.prompt(2)?;
    std::fs::write(home("project/shipped"), "")?;
    puppet.end_turn("GOAL_COMPLETE")?;
    page.expect(".pill", "complete")?;
    page.expect(".receipt", "test -e shipped")?;
    page.expect(".plot", "2 in all")?;
    page.close()
}

fn the_list_follows_other_processes_and_says_when_it_cannot() -> Result<()> {
    let puppet = Puppet::new()?;
    let page = Page::open(puppet.anet(&[]))?;
    let anet = |arguments: &[&str]| command::output(&mut puppet.anet(arguments));
    for text in ["alpha", "beta", "gamma"] {
        anet(&["goal", "add", NODE, text, "--every", "1h"])?;
    }
    page.expect(".card h3", "gamma\nbeta\nalpha")?;
    page.expect(".card", "is not running")?;
    page.click("Start node")?;
    page.expect(".totals", "3 Active")?;
    page.click("Pause")?;
    page.expect(".card h3", "beta\nalpha\ngamma")?;
    anet(&["node", "stop", NODE])?;
    page.expect(".totals", "2 Needs you")?;
    page.expect_quiet_console()?;

    page.server.stop()?;
    expect(&page.browser, "#offline", "out of date")
}

fn a_page_and_a_terminal_show_one_conversation() -> Result<()> {
    let puppet = Puppet::new()?;
    let page = Page::open(puppet.anet(&[]))?;
    page.click("Chat")?;
    page.expect("main", "This node is not running")?;
    page.browser.press(&format!("hello there{ENTER}"))?;
    ensure!(puppet.prompt(1)? == "hello there", "the message was changed on its way");
    page.browser.press("a draft")?;
    puppet.say("the first half")?;
    page.expect(".agent", "the first half")?;
    page.expect(".working", "Working")?;
    ensure!(page.browser.evaluate("document.activeElement.value")? == "a draft", "the reply took the draft");
    let mut terminal = Terminal::open(puppet.anet(&[]))?;
    terminal.expect("dashboard> hello there\n  │ the first half")?;
    puppet.end_turn("the second half")?;
    terminal.expect("the second half")?;
    page.expect(".agent", "the second half")?;

    terminal.press("/goal tidy up\r")?;
    page.expect(".person", "/goal tidy up")?;
    page.expect(".card", "active, working")?;
    puppet.prompt(2)?;
    page.browser.press(ESCAPE)?;
    page.expect(".card", "paused")?;
    terminal.expect("paused (interrupted)")?;
    puppet.expect_gone()?;
    page.click("Resume")?;
    puppet.prompt(3)?;
    puppet.end_turn("GOAL_COMPLETE")?;
    page.expect(".card", "complete")?;
    terminal.expect("is complete")?;
    terminal.leave()?;
    page.close()
}

fn text_from_people_and_agents_stays_text() -> Result<()> {
    let puppet = Puppet::new()?;
    let page = Page::open(puppet.anet(&[]))?;
    let is_text = |selector| {
        page.expect(selector, HOSTILE)?;
        let made = page.browser.evaluate("window.ran ?? document.querySelector('main script, main img')")?;
        made.is_null().then_some(()).with_context(|| format!("text became markup near {selector}"))
    };
    page.click("Chat")?;
    page.fill("text", &format!("/goal {HOSTILE}{ENTER}"))?;
    puppet.prompt(1)?;
    puppet.say(HOSTILE)?;
    [".person", ".card h3", ".agent"].into_iter().try_for_each(is_text)?;
    page.click("Edit")?;
    page.expect("h1", "Edit goal")?;
    ensure!(page.browser.evaluate("document.forms[0].text.value")? == HOSTILE, "the form changed the text");
    page.click("Cancel")?;
    page.expect("dt", "Objective")?;
    puppet.end_turn("GOAL_COMPLETE")?;
    ["dd", ".entry", ".receipt"].into_iter().try_for_each(is_text)?;
    page.click("Goals")?;
    page.expect("h1", "Goals")?;
    is_text(".card h3")?;
    page.close()
}

fn a_goal_is_made_and_steered_by_keys_at_a_phones_width() -> Result<()> {
    let puppet = Puppet::new()?;
    let page = Page::open(puppet.anet(&[]))?;
    page.browser.resize(390, 800)?;
    let focused = || page.browser.text(":focus");
    let fits = || page.browser.evaluate("document.documentElement.scrollWidth <= innerWidth");
    let choose = |words: &str| {
        ensure!(fits()? == true, "the page with `{words}` is wider than the screen");
        for _ in 0..30 {
            if focused()? == words {
                return page.browser.press(ENTER);
            }
            page.browser.press(TAB)?;
        }
        anyhow::bail!("Tab does not reach `{words}`")
    };
    choose("New goal")?;
    page.expect("label:focus-within", "Objective")?;
    page.browser.press(&format!("{}{TAB}1h{ENTER}", "unbroken".repeat(12)))?;
    page.expect(".card", "every 1h")?;
    choose("Goals")?;
    page.expect("h1", "Goals")?;
    choose("Pause")?;
    page.expect(".pill", "paused")?;
    // The card has been replaced and moved, and the focus must still be on its buttons.
    ensure!(focused()? == "Resume", "the focus is on `{}`", focused()?);
    choose("Resume")?;
    page.expect(".pill", "active")?;
    choose("Agent")?;
    page.expect("main", "Talk to bot")?;
    ensure!(fits()? == true, "the chat is wider than the screen");
    page.close()
}

fn a_permission_request_is_answered_on_the_page() -> Result<()> {
    let stage = real_node("claude")?;
    let mark = || stage.shell("sh mark.sh");
    stage.model.script([mark(), Rule::say("I may not."), mark(), Rule::say("Marked.")]);
    let page = Page::open(stage.anet(&[]))?;
    page.click("Chat")?;
    for (answer, reply, runs) in [("Refuse", "I may not.", false), ("Allow once", "Marked.", true)] {
        page.fill("text", &format!("leave a mark{ENTER}"))?;
        page.expect(".question", "sh mark.sh")?;
        page.click(answer)?;
        page.expect(".agent", reply)?;
        ensure!(home("marked").exists() == runs, "`{answer}` was not obeyed");
        ensure!(page.browser.text(".question")?.is_empty(), "the question is still open");
    }
    page.close()
}

/// A dashboard, and a browser that shows it.
struct Page {
    browser: Browser,
    server: Service,
}

fn expect(browser: &Browser, selector: &str, words: &str) -> Result<()> {
    within(PATIENCE, || {
        let is_shown = browser.text(selector)?.contains(words);
        ensure!(is_shown, "expected {words:?} in `{selector}` of:\n{}", browser.text("body")?);
        Ok(())
    })
}

impl Page {
    fn open(mut anet: Command) -> Result<Page> {
        let (mut server, browser) = (Service::start(anet.arg("dashboard"))?, Browser::start()?);
        browser.visit(&server.after("")?)?;
        Ok(Page { browser, server })
    }

    fn expect(&self, selector: &str, words: &str) -> Result<()> {
        expect(&self.browser, selector, words)
    }

    /// An update may replace the element between finding and clicking it.
    fn click(&self, words: &str) -> Result<()> {
        within(PATIENCE, || self.browser.click(words))
    }

    fn fill(&self, name: &str, text: &str) -> Result<()> {
        within(PATIENCE, || self.browser.fill(name, text))
    }

    fn expect_quiet_console(&self) -> Result<()> {
        let console = self.browser.console()?;
        ensure!(console.is_empty(), "the console has {console:#?}");
        Ok(())
    }

    fn close(self) -> Result<()> {
        self.expect_quiet_console()?;
        self.server.stop()?;
        drop(self.browser);
        seal::ensure_empty()
    }
}
