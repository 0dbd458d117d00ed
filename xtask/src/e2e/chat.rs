//! `anet chat` in a pseudo-terminal, judged by what a person would see on the screen.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::os::fd::AsFd;
use std::process::{Child, Command};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use pty_process::blocking::Pty;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use super::Case;
use super::cases::FILES;
use super::node::{self, NODE};
use crate::agents::Agent;
use crate::model::{Lane, Rule};
use crate::stage::{Stage, home};
use crate::wait::within;
use crate::{command, scratch, seal};

pub const CASES: &[Case] = &[
    ("typing", a_half_typed_line_survives_output_and_goes_first),
    ("interrupt", esc_and_ctrl_c_stop_the_turn_and_pause_the_goal),
    ("restart", a_goal_goes_on_after_leaving_and_after_a_killed_node),
    ("editing", history_completion_and_paste),
    ("type-ahead", keys_that_come_in_one_burst_all_count),
    ("leaving", every_way_out_restores_the_terminal),
    ("with-claude", a_message_and_a_goal_share_a_process_that_asks_the_person),
    ("piped-codex", || a_piped_message_and_goal_share_a_conversation("codex")),
    ("piped-opencode", || a_piped_message_and_goal_share_a_conversation("opencode")),
    ("piped-gemini", || a_piped_message_and_goal_share_a_conversation("gemini")),
    ("piped-grok", || a_piped_message_and_goal_share_a_conversation("grok")),
];

pub(super) const PATIENCE: Duration = Duration::from_secs(40);
const ESC: &str = "\x1b";
const UP: &str = "\x1b[A";
const CTRL_C: &str = "\x03";
const CTRL_D: &str = "\x04";
const CTRL_U: &str = "\x15";

fn a_half_typed_line_survives_output_and_goes_first() -> Result<()> {
    let puppet = Puppet::new()?;
    let mut chat = Terminal::open(puppet.anet(&[]))?;
    chat.press("/goal tidy up\r")?;
    puppet.prompt(1)?;
    chat.press("use ta")?;
    chat.expect_prompt("> use ta")?;
    puppet.say("first piece\nsecond piece")?;
    chat.expect("  │ first piece\n  │ second piece\n> use ta")?;
    chat.press("bs\r")?;
    expect_goal(
        || puppet.anet(&[]),
        "tidy up",
        |goal| goal["progress_log"].to_string().contains("use tabs"),
    )?;
    puppet.end_turn("")?;
    ensure!(puppet.prompt(2)? == "use tabs", "the goal's own turn went before the person's message");
    puppet.end_turn("GOAL_COMPLETE")?;
    chat.expect("is complete")?;
    ensure!(chat.screen().matches("use ta").count() == 1, "the line is shown twice:\n{}", chat.screen());
    chat.leave()
}

fn esc_and_ctrl_c_stop_the_turn_and_pause_the_goal() -> Result<()> {
    let puppet = Puppet::new()?;
    let mut chat = Terminal::open(puppet.anet(&[]))?;
    for (turn, line, key, left) in [(1, "/goal tidy up", ESC, "> a draft"), (2, "/goal resume", CTRL_C, ">")]
    {
        chat.press(&format!("{CTRL_U}{line}\r"))?;
        puppet.prompt(turn)?;
        chat.press("a draft")?;
        chat.expect_prompt("> a draft")?;
        chat.press(key)?;
        expect_goal(|| puppet.anet(&[]), "tidy up", |goal| goal["reason"] == "interrupted")?;
        puppet.expect_gone()?;
        chat.expect_times("paused (interrupted)", turn)?;
        chat.expect_prompt(left)?;
    }
    chat.press("/goal clear\rjust a message\r")?;
    puppet.prompt(3)?;
    chat.press(ESC)?;
    puppet.expect_gone()?;
    chat.leave()
}

fn a_goal_goes_on_after_leaving_and_after_a_killed_node() -> Result<()> {
    let puppet = Puppet::new()?;
    let mut chat = Terminal::open(puppet.anet(&[]))?;
    chat.press("/goal tidy up\r")?;
    puppet.prompt(1)?;
    puppet.say("the shelf is done")?;
    chat.expect("the shelf is done")?;
    chat.leave()?;
    chat.expect("is kept, and goes on")?;
    seal::ensure_empty()?;

    let mut chat = Terminal::open(puppet.anet(&[]))?;
    chat.expect("the shelf is done")?;
    ensure!(puppet.prompt(2)?.contains("tidy up"), "the turn after the restart is not the goal's");
    let log = command::output(&mut puppet.anet(&["logs", NODE]))?;
    signal(
        log.rsplit_once("started as process").with_context(|| format!("no node in {log}"))?.1,
        Signal::KILL,
    )?;
    chat.finish(1)?;
    chat.expect("\nerror: ")?;
    chat.expect("anet chat bot")?;
    seal::ensure_empty()?;

    let mut chat = Terminal::open(puppet.anet(&[]))?;
    puppet.prompt(3)?;
    puppet.end_turn("GOAL_COMPLETE")?;
    chat.expect("is complete")?;
    chat.leave()?;
    seal::ensure_empty()
}

fn history_completion_and_paste() -> Result<()> {
    let puppet = Puppet::new()?;
    let mut chat = Terminal::open(puppet.anet(&[]))?;
    chat.press("/go\tpa\t")?;
    chat.expect_prompt("> /goal pause")?;
    chat.press(&format!("{CTRL_U}\x1b[200~first line\r/goal clear\r\tlast line\x1b[201~"))?;
    chat.expect("last line")?;
    chat.press("\r")?;
    let pasted = puppet.prompt(1)?;
    ensure!(pasted == "first line\n/goal clear\n\tlast line", "the paste came as {pasted:?}");

    // A completion that has several answers must not hold the reply up.
    chat.press("/s\t")?;
    chat.expect("/subgoal")?;
    puppet.end_turn("one\ntwo")?;
    chat.expect("  │ two\n> /s")?;
    chat.press(&format!("{CTRL_U}/loop status\r"))?;
    chat.expect("no loop")?;
    chat.leave()?;

    let mut chat = Terminal::open(puppet.anet(&[]))?;
    chat.press(UP)?;
    chat.expect_prompt("> /loop status")?;
    chat.press(&format!("{UP}\r"))?;
    ensure!(puppet.prompt(2)? == pasted, "history did not keep the paste whole");
    chat.leave()
}

fn keys_that_come_in_one_burst_all_count() -> Result<()> {
    let puppet = Puppet::new()?;
    let mut chat = Terminal::open(puppet.anet(&[]))?;
    chat.press(&("/loop status\r".repeat(200) + "the last line\r"))?;
    ensure!(puppet.prompt(1)? == "the last line", "a line was cut in two");
    chat.leave()
}

fn every_way_out_restores_the_terminal() -> Result<()> {
    let puppet = Puppet::new()?;
    for keys in [CTRL_D, "/quit\r", &CTRL_C.repeat(2)] {
        let mut chat = Terminal::open(puppet.anet(&[]))?;
        chat.press(keys)?;
        chat.finish(0).with_context(|| format!("after {keys:?}"))?;
    }
    let mut colourless = puppet.anet(&[]);
    colourless.env("NO_COLOR", "1");
    let mut chat = Terminal::open(colourless)?;
    signal(&fs::read_to_string(home("chat-pid"))?, Signal::TERM)?;
    chat.finish(130)?;
    seal::ensure_empty()
}

fn a_message_and_a_goal_share_a_process_that_asks_the_person() -> Result<()> {
    let stage = real_node("claude")?;
    stage.model.script([Rule::say("I will remember it.")]);
    let mut chat = Terminal::open(stage.anet(&[]))?;
    chat.press("the password is walnut-7351\r")?;
    chat.expect("I will remember it.")?;
    let processes = || command::output(&mut command::words("ps -C claude -o pid="));
    let first = processes()?;
    ensure!(first.lines().count() == 1, "Claude Code's processes are {first:?}");

    let mark = || stage.shell("sh mark.sh");
    stage.model.script([mark(), mark(), Rule::say("Marked.\nGOAL_COMPLETE")]);
    chat.press("/goal leave a mark\r")?;
    chat.expect("Allow it?")?;
    chat.press("n\r")?;
    chat.expect("Refused.")?;
    chat.expect_times("Allow it?", 2)?;
    ensure!(!home("marked").exists(), "the command ran though it was refused");
    chat.press("y\r")?;
    chat.expect("is complete")?;
    ensure!(home("marked").exists(), "the command did not run though it was allowed");

    let work = stage.model.requests(Lane::Work);
    ensure!(
        work.len() == 4,
        "the model was called {} times; an answer may have become a message",
        work.len()
    );
    ensure!(work[1].body.contains("I will remember it."), "the goal's turn is in another conversation");
    ensure!(processes()? == first, "the goal's turn is in another process");
    chat.leave()?;
    seal::ensure_empty()
}

fn a_piped_message_and_goal_share_a_conversation(agent: &str) -> Result<()> {
    let stage = real_node(agent)?;
    stage.model.script([
        Rule::say("It is walnut-7351."),
        stage.write("answer.txt", "42"),
        Rule::say("GOAL_COMPLETE"),
    ]);
    let mut shell = stage.place(Command::new("sh"));
    let script =
        r#"printf 'pick a password\n/goal put 42 in answer.txt\n' | anet chat "$0" --gate 'sh check.sh'"#;
    let said = command::output(shell.args(["-c", script, NODE]))?;
    ensure!(
        said.contains("walnut-7351") && said.contains("complete (proved by gates)"),
        "the chat was:\n{said}"
    );
    ensure!(
        stage.model.requests(Lane::Work)[1].body.contains("walnut-7351"),
        "the goal is in another conversation"
    );
    seal::ensure_empty()
}

/// A node with a real agent, and no judge.
pub(super) fn real_node(agent: &str) -> Result<Stage> {
    let stage = Stage::new(Agent::named(agent)?, FILES)?;
    command::output(&mut stage.anet(&["node", "create", NODE, "--agent", agent, "--judge", "off"]))?;
    Ok(stage)
}

pub(super) fn expect_goal(
    anet: impl Fn() -> Command,
    text: &str,
    holds: impl Fn(&Value) -> bool,
) -> Result<()> {
    within(PATIENCE, || {
        let goal = node::goal(anet(), text)?;
        ensure!(holds(&goal), "the goal is {goal}");
        Ok(())
    })
}

/// Signals the process whose id the text starts with.
fn signal(text: &str, signal: Signal) -> Result<()> {
    let digits = String::from_iter(text.trim().chars().take_while(char::is_ascii_digit));
    Ok(kill_process(Pid::from_raw(digits.parse()?).context("that is no process id")?, signal)?)
}

/// A node whose agent says what the case tells it to, when the case tells it to.
pub(super) struct Puppet;

impl Puppet {
    const SCRIPT: &str = r#"cd; { cat; printf '\0'; } >> prompts
        until [ -e last ]; do [ -e piece ] && cat piece && rm piece; sleep 0.02; done; cat last; rm last"#;

    pub(super) fn new() -> Result<Puppet> {
        seal::ensure_inside()?;
        scratch::repository(&home("project"), [("README.md", "A project.\n")])?;
        scratch::write(&home("puppet.sh"), Puppet::SCRIPT)?;
        command::output(&mut Puppet.anet(&["node", "create", NODE, "--agent-cmd", "sh ~/puppet.sh"]))?;
        Ok(Puppet)
    }

    pub(super) fn anet(&self, arguments: &[&str]) -> Command {
        let mut anet = Command::new("anet");
        anet.args(arguments).current_dir(home("project"));
        anet
    }

    /// Waits for the turn with this number to begin, counting from 1.
    pub(super) fn prompt(&self, turn: usize) -> Result<String> {
        let read = || {
            let prompts = fs::read_to_string(home("prompts"))?;
            let whole =
                prompts.split_inclusive('\0').filter_map(|prompt| prompt.strip_suffix('\0')).nth(turn - 1);
            whole.map(str::to_owned).with_context(|| format!("turn {turn} has not begun"))
        };
        within(PATIENCE, || read().map(drop)).and_then(|()| read())
    }

    pub(super) fn say(&self, lines: &str) -> Result<()> {
        self.hand("piece", lines)
    }

    pub(super) fn end_turn(&self, lines: &str) -> Result<()> {
        self.hand("last", lines)
    }

    fn hand(&self, file: &str, lines: &str) -> Result<()> {
        fs::write(home("draft"), format!("{lines}\n"))?;
        fs::rename(home("draft"), home(file))?;
        within(PATIENCE, || (!home(file).exists()).then_some(()).context("no turn is running"))
    }

    pub(super) fn expect_gone(&self) -> Result<()> {
        within(PATIENCE, || {
            let left = seal::other_processes()?;
            ensure!(!left.iter().any(|line| line.contains("puppet.sh")), "the turn goes on: {left:?}");
            Ok(())
        })
    }
}

/// A chat with the node, and the screen that its output makes.
pub(super) struct Terminal {
    pty: Pty,
    screen: Arc<Mutex<vt100::Parser>>,
    shell: Child,
}

impl Terminal {
    const SHELL: &str = r#"stty -g > ~/modes-before; sh -c 'echo $$ > ~/chat-pid; exec anet chat "$0"' "$0"
        code=$?; stty -g > ~/modes-after; exit $code"#;

    /// `place` gives the folder and the environment.
    pub(super) fn open(place: Command) -> Result<Terminal> {
        let ((pty, inner), (rows, columns)) = (pty_process::blocking::open()?, (60, 120));
        pty.resize(pty_process::Size::new(rows, columns))?;
        let shell = pty_process::blocking::Command::new("sh")
            .args(["-c", Terminal::SHELL, NODE])
            .envs(place.get_envs().filter_map(|(name, value)| Some((name, value?))))
            .env("TERM", "xterm")
            .current_dir(place.get_current_dir().context("the command has no folder")?)
            .spawn(inner)?;
        let screen = Arc::new(Mutex::new(vt100::Parser::new(rows, columns, 0)));
        let (mut output, drawn) = (File::from(pty.as_fd().try_clone_to_owned()?), screen.clone());
        std::thread::spawn(move || {
            let mut piece = [0; 4096];
            while let Ok(length @ 1..) = output.read(&mut piece) {
                drawn.lock().unwrap_or_else(PoisonError::into_inner).process(&piece[..length]);
            }
        });
        let terminal = Terminal { pty, screen, shell };
        terminal.expect("/help lists")?;
        terminal.expect_prompt(">").map(|()| terminal)
    }

    pub(super) fn press(&mut self, keys: &str) -> Result<()> {
        Ok(self.pty.write_all(keys.as_bytes())?)
    }

    fn parser(&self) -> MutexGuard<'_, vt100::Parser> {
        self.screen.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn screen(&self) -> String {
        Vec::from_iter(self.parser().screen().contents().lines().map(str::trim_end)).join("\n")
    }

    fn wait(&self, what: &str, holds: impl Fn(&str) -> bool) -> Result<()> {
        within(PATIENCE, || holds(&self.screen()).then_some(()).with_context(|| format!("expected {what}")))
    }

    pub(super) fn expect(&self, words: &str) -> Result<()> {
        self.expect_times(words, 1)
    }

    fn expect_times(&self, words: &str, times: usize) -> Result<()> {
        self.wait(&format!("{words:?} {times} times"), |screen| screen.matches(words).count() >= times)
    }

    fn expect_prompt(&self, line: &str) -> Result<()> {
        self.wait(&format!("the last line {line:?}"), |screen| screen.trim_end().lines().last() == Some(line))
    }

    pub(super) fn leave(&mut self) -> Result<()> {
        self.press(CTRL_D)?;
        self.finish(0)
    }

    /// Waits for the chat to exit with this code, and to leave the terminal as it found it.
    fn finish(&mut self, code: i32) -> Result<()> {
        within(PATIENCE, || self.shell.try_wait()?.map(drop).context("the chat is still open"))?;
        let status = self.shell.wait()?;
        ensure!(status.code() == Some(code), "expected exit {code}, got {status}");
        ensure!(fs::read(home("modes-before"))? == fs::read(home("modes-after"))?, "the modes are changed");
        self.wait("bracketed paste to be off", |_| !self.parser().screen().bracketed_paste())
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        println!("--- the screen\n{}", self.screen().trim_end());
    }
}
