//! Runs in a pseudo-terminal.

use std::fs::File;
use std::io::{Read, Write};
use std::sync::{Arc, Mutex};

use pty_process::blocking::{Command, Pty, open};

use crate::sandbox::*;

struct Terminal {
    pty: Pty,
    screen: Arc<Mutex<Vec<u8>>>,
    child: std::process::Child,
}

impl Terminal {
    fn start(sandbox: &Sandbox, arguments: &[&str]) -> Terminal {
        let (pty, inner) = open().unwrap();
        pty.resize(pty_process::Size::new(40, 120)).unwrap();
        let command = Command::new(env!("CARGO_BIN_EXE_anet")).env_clear().envs(sandbox.environment.clone());
        let child =
            command.env("TERM", "xterm").current_dir(&sandbox.project).args(arguments).spawn(inner).unwrap();
        let mut reader = File::from(std::os::fd::AsFd::as_fd(&pty).try_clone_to_owned().unwrap());
        let screen = Arc::new(Mutex::new(Vec::new()));
        let written = Arc::clone(&screen);
        std::thread::spawn(move || {
            let mut piece = [0; 4096];
            while let Ok(length @ 1..) = reader.read(&mut piece) {
                written.lock().unwrap().extend(&piece[..length]);
            }
        });
        Terminal { pty, screen, child }
    }

    /// Waits for the words, and forgets the screen up to them.
    fn expect(&mut self, words: &str) {
        eventually(words, || {
            let mut screen = self.screen.lock().unwrap();
            let found = screen.windows(words.len()).position(|window| window == words.as_bytes());
            found.map(|at| drop(screen.drain(..at + words.len()))).is_some()
        });
    }

    fn type_in(&mut self, keys: &str) {
        self.pty.write_all(keys.as_bytes()).unwrap();
    }

    fn code(&mut self) -> Option<i32> {
        eventually("anet to exit", || self.child.try_wait().unwrap().is_some());
        self.child.wait().unwrap().code()
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = (self.child.kill(), self.child.wait());
    }
}

#[test]
fn an_agent_that_reads_the_terminal_does_not_freeze() {
    let sandbox = Sandbox::new();
    let mut terminal =
        Terminal::start(&sandbox, &["run", "x", "--agent-cmd", "cat /dev/tty; echo GOAL_COMPLETE"]);
    assert_eq!(terminal.code(), Some(0));
}

#[test]
fn text_and_the_status_line_show_during_a_turn_and_ctrl_c_stops_it() {
    let sandbox = Sandbox::new();
    let mut terminal = Terminal::start(&sandbox, &["run", "x", "--agent-cmd", "echo thinking; sleep 60"]);
    terminal.expect("│ thinking");
    terminal.expect("turn 1 of 20 · the agent is working");
    terminal.type_in("\x03");
    terminal.expect("anet run --resume");
    assert_eq!(terminal.code(), Some(130));
}

/// A stand-in for Claude Code that asks about each command in `$HOME/wishes`, and notes the answers.
const ASKS: &str = r#"
while read -r line; do
    case "$line" in *'"role":"user"'*) ;; *) continue ;; esac
    while read -r wish <&3; do
        echo '{"type":"control_request","request_id":"r","request":{"subtype":"can_use_tool",'"$wish"'}}'
        until read -r line && case "$line" in *behavior*) true ;; *) false ;; esac; do :; done
        case "$line" in *'"allow"'*) echo yes ;; *) echo no ;; esac >> "$HOME/answers"
    done 3< "$HOME/wishes"
    echo '{"type":"result","subtype":"success","session_id":"s","result":"Not yet."}'
done"#;

fn wishing(wishes: &[(&str, &str, &str)]) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.install("claude", ASKS);
    let line = |(tool, field, value): &(&str, &str, &str)| {
        format!("\"tool_name\":\"{tool}\",\"input\":{{\"{field}\":\"{value}\"}}\n")
    };
    sandbox.write("../home/wishes", wishes.iter().map(line).collect::<String>());
    sandbox
}

#[test]
fn the_person_is_asked_once_always_or_no() {
    let sandbox =
        wishing(&["make a", "make b", "make b", "make c"].map(|command| ("Bash", "command", command)));
    let mut terminal = Terminal::start(&sandbox, &["run", "x", "--judge", "off", "--max", "1"]);
    for (command, answer) in [("make a", "y\n"), ("make b", "A\n"), ("make c", "n\n")] {
        terminal.expect(command);
        terminal.expect("Allow it?");
        terminal.type_in(answer);
    }
    assert_eq!(terminal.code(), Some(3));
    sandbox.resume(&[]);
    assert_eq!(
        sandbox.read("../home/answers").replace('\n', " "),
        "yes yes yes no no yes yes no ",
        "only `always` lasts"
    );
}

#[test]
fn with_nobody_to_ask_the_same_refusal_three_times_blocks_and_names_the_flag() {
    let sandbox = wishing(&[
        ("Bash", "command", "sh tests/answer.sh"),
        ("Write", "file_path", "new/file"),
        ("Write", "file_path", "way-out/file"),
        ("Write", "file_path", "dangling"),
    ]);
    sandbox.sh("ln -s ../home way-out; ln -s ../home/new dangling");
    let ran = sandbox.anet(&["run", "x", "--json", "--judge", "off", "--gate", "sh tests/answer.sh"]);
    assert_eq!(ran.outcome(), "4 blocked permission after 3");
    assert!(sandbox.read("../home/answers").starts_with("yes\nyes\nno\nno\n"));
    assert!(sandbox.steady(&ran.stdout).contains("--allowed-tools 'Edit(/home/file)'"), "{}", ran.stdout);
}

#[test]
fn leaving_a_chat_by_ctrl_c_leaves_a_waiting_goal_active() {
    let sandbox = Sandbox::with_node("echo '<goal-wait for=\"1h\" />'", &[]);
    sandbox.sh("echo /goal work | $ANET chat bot");
    let mut terminal = Terminal::start(&sandbox, &["chat", "bot"]);
    terminal.expect("Ctrl-D leaves");
    terminal.expect("> ");
    terminal.type_in("\x03");
    terminal.expect("Ctrl-C again");
    terminal.type_in("\x03");
    assert_eq!((terminal.code(), &sandbox.goals()[0]["status"]), (Some(0), &"active".into()));
}

#[test]
fn a_message_that_gets_no_turn_is_told_of_on_leaving_and_in_the_next_chat() {
    let sandbox = Sandbox::with_node(HOLDS, &[]);
    let mut terminal = Terminal::start(&sandbox, &["chat", "bot"]);
    terminal.expect("> ");
    terminal.type_in("first\r");
    sandbox.pids("../pids", 1);
    terminal.type_in("second\r/help\r");
    terminal.expect("show this list");
    terminal.type_in("/quit\r");
    terminal.expect("No reply yet to ");
    assert_eq!(terminal.code(), Some(0));
    Terminal::start(&sandbox, &["chat", "bot"]).expect("Not sent, since the node stopped: second");
}

#[test]
fn always_outside_a_goal_ends_when_nobody_is_left_to_ask() {
    let sandbox = wishing(&[("Bash", "command", "make a")]);
    sandbox.ok(&["node", "create", "bot", "--runtime", "claude"]);
    let mut piped = sandbox.command("anet");
    piped.args(["chat", "bot"]).stdin(std::process::Stdio::piped());
    let mut piped = sandbox.spawn(piped);
    let mut input = piped.stdin();
    writeln!(input, "/help").unwrap();
    piped.wait_for("show this list");
    let mut terminal = Terminal::start(&sandbox, &["chat", "bot"]);
    terminal.expect("Ctrl-D leaves");
    terminal.expect("> ");
    terminal.type_in("one\r");
    terminal.expect("Allow it?");
    terminal.type_in("a\rtwo\r");
    eventually("two answers", || sandbox.read("../home/answers").lines().count() == 2);
    terminal.type_in("/quit\r");
    terminal.code();
    writeln!(input, "three").unwrap();
    drop(input);
    piped.finish();
    assert_eq!(sandbox.read("../home/answers"), "yes\nyes\nno\n");
}
