//! Each limit, at the last size that it takes and the first that it refuses, through each way in.

use std::fs::{self, File};
use std::io::{self, Read, Write};

use anyhow::{Context, Result, ensure};
use goal_core::text::ends;
use serde_json::json;

use super::Trial;
use super::rig::{self, Process, Rig, record};
use crate::stage::home;

// Spelled out, so that a change of the constants in the crates is noticed.
const OBJECTIVE: usize = 64 << 10;
const GOALS: usize = 10_000;
const FILE: u64 = 256 << 20;
const REQUEST: usize = 1 << 20;

pub fn run(trial: &mut Trial) -> Result<String> {
    let rig = Rig::new("project", "echo GOAL_COMPLETE")?;
    objective(&rig).context("an objective")?;
    request(&rig).context("a request")?;
    file(&rig, trial).context("a file")?;
    control_codes(&rig).context("control codes")?;
    goals(&Rig::new("crowded", "true")?).context("unfinished goals")?;
    Ok("objective, request, file, control codes and unfinished goals".into())
}

/// Checks that it names the limit, in few words.
fn names(limit: &str, mut command: Process) -> Result<Process> {
    command.finish()?;
    let output = command.output();
    ensure!(
        output.contains(limit) && output.len() < 2000,
        "it does not name {limit}: {}",
        ends(&output, 2000)
    );
    Ok(command)
}

fn refuses(limit: &str, command: Process) -> Result<()> {
    let status = names(limit, command)?.finish()?;
    ensure!(matches!(status.code(), Some(1 | 2)), "it ended with {status}");
    Ok(())
}

fn objective(rig: &Rig) -> Result<()> {
    rig.import([record("known", "paused")])?;
    let (mut node, file) = (rig.start_node()?, home("objective").display().to_string());
    // Each way has a letter of its own, and the limit is in bytes.
    for letter in ['à', 'é', 'î', 'ô', 'ü', 'ñ'] {
        let start = |text: &str| match letter {
            'à' => rig.spawn(&["goal", "add", "bot", text, "--every", "1d"]),
            'é' => rig.spawn(&["goal", "edit", "bot", "known", "--text", text]),
            'î' => rig.spawn(&["node", "send", "bot", &format!("/aloop 1d {text}")]),
            'ô' => rig.spawn(&["-p", &format!("/goal {text}"), "--node", "bot"]),
            'ü' => {
                fs::write(&file, text)?;
                rig.spawn(&["run", "--node", "bot", "--file", &file])
            }
            _ => {
                let mut record = record(&format!("imported-{}", text.len()), "paused");
                record["text"] = json!(text);
                rig.spawn(&["goal", "import", "bot", &rig::file_of([record])?])
            }
        };
        let largest = letter.to_string().repeat(OBJECTIVE / 2);
        start(&largest)?.succeed()?;
        names("64 KiB", start(&format!("{largest}x"))?).with_context(|| format!("way {letter}"))?;
        let goals = rig.goals()?;
        let kept = goals.iter().map(|goal| rig::text(goal, "text")).filter(|text| text.starts_with(letter));
        ensure!(kept.eq([largest]), "way {letter} did not keep just the largest objective");
    }
    node.stop().map(drop)
}

fn request(rig: &Rig) -> Result<()> {
    let call =
        json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "list_my_loops"}});
    let call = call.to_string();
    for (size, answer) in [(REQUEST, r#""result""#), (REQUEST + 1, r#""error""#)] {
        let mut server = rig.spawn(&["mcp", "bot"])?;
        server.type_line(&format!("{call}{}", " ".repeat(size - call.len() - "\n".len())))?;
        let output = server.succeed()?;
        ensure!(output.contains(answer), "a call of {size} bytes was answered {}", ends(&output, 500));
    }
    // The socket's limit counts the few bytes around the line too.
    let chat = |size: usize| {
        let mut chat = rig.spawn(&["chat", "bot"])?;
        chat.type_line(&"x".repeat(size)).map(|()| chat)
    };
    ensure!(chat(REQUEST - 32)?.succeed()?.contains("GOAL_COMPLETE"), "a long message got no turn");
    refuses("1 MiB", chat(REQUEST)?)
}

fn file(rig: &Rig, trial: &Trial) -> Result<()> {
    let path = rig::file_of([record("padded", "paused")])?;
    let mut file = File::options().append(true).open(&path)?;
    // The debug build takes too long over so much JSON.
    if !trial.is_short {
        io::copy(&mut io::repeat(b' ').take(FILE - file.metadata()?.len()), &mut file)?;
        rig.ok(&["goal", "import", "bot", &path])?;
        rig.goal("goal_id", "padded")?;
    }
    file.set_len(FILE)?;
    file.write_all(b" ")?;
    refuses("256 MiB", rig.spawn(&["goal", "import", "bot", &path])?)?;
    for place in [rig.goals_file(), rig.goals_file().with_file_name("config.json")] {
        fs::rename(&path, &place)?;
        let named = names("256 MiB", rig.spawn(&["goal", "add", "bot", "one more", "--every", "1d"])?);
        named.with_context(|| place.display().to_string())?;
        fs::rename(&place, &path)?;
    }
    Ok(())
}

fn control_codes(rig: &Rig) -> Result<()> {
    let codes = "\u{1b}[2J\u{1b}]0;title\u{7}\u{9b}31m\u{8}shown";
    let print = format!("echo '{codes}'; echo '{codes}' >&2; echo GOAL_COMPLETE");
    let mut output = rig.spawn(&["run", codes, "--agent-cmd", &print, "--gate", &print])?.succeed()?;
    let id = rig::text(&rig.goals()?.pop().unwrap_or_default(), "goal_id");
    for arguments in [&["goal", "list"][..], &["goal", "show", &id], &["goal", "wake-log", &id]] {
        output += &rig.ok(arguments)?;
    }
    let is_code = |c: char| c.is_control() && !c.is_ascii_whitespace();
    ensure!(output.contains("shown") && !output.contains(is_code), "{:?}", ends(&output, 2000));
    Ok(())
}

fn goals(rig: &Rig) -> Result<()> {
    rig.import((1..GOALS).map(|number| record(&format!("{number:08}"), "paused")))?;
    let add = || rig.spawn(&["goal", "add", "bot", "one more", "--every", "1d"]);
    add()?.succeed()?;
    refuses("10,000", add()?)?;
    refuses("10,000", rig.spawn(&["run", "one more", "--node", "bot"])?)?;
    rig.ok(&["goal", "cancel", "bot", "00000001"])?;
    add()?.succeed().map(drop)
}
