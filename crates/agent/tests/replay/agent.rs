//! A stand-in for an agent program, for tests. It plays the file `tape` beside the link that it was
//! started through, one `$` section for each start.
//!
//! | Line | Meaning |
//! |---|---|
//! | `$ ARGS` | the arguments to expect; one `*` stands for any text |
//! | `> JSON` | the next message to expect; it may have more fields |
//! | `< TEXT` | a line for standard output |
//! | `~ JSON` | a server-sent event, for whoever connects to `--port` |
//! | `! stderr TEXT`, `! exit CODE`, `! hang` | what they say |
//! | `! flood MIB` | one line of that size |
//! | `! spawn NAME` | starts a process in a group of its own, and writes its id to the file NAME |
//! | `! env NAME` | writes that environment variable to the file NAME |
//!
//! opencode's `debug config` is no start: it prints the file `config.json`, or no settings.

use std::error::Error;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio, exit};

use serde_json::Value;

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

fn main() -> Outcome {
    let arguments: Vec<String> = std::env::args().collect();
    let home = Path::new(&arguments[0]).parent().ok_or("start it by its path")?;
    if arguments[1..] == ["debug", "config"] {
        println!("{}", fs::read_to_string(home.join("config.json")).unwrap_or("{}".into()));
        return Ok(());
    }
    let tape = format!("\n{}", fs::read_to_string(home.join("tape"))?);
    let mut sections = tape.split("\n$").skip(1).enumerate();
    let unplayed =
        sections.find(|(number, _)| File::create_new(home.join(format!("start-{number}"))).is_ok());
    let mut lines = unplayed.ok_or("started once too often")?.1.lines();
    expect_arguments(lines.next().unwrap_or_default().trim(), &arguments[1..].join(" "))?;
    let port =
        arguments.iter().skip_while(|argument| *argument != "--port").nth(1).filter(|_| tape.contains("\n~"));
    let listener = port.map(|port| TcpListener::bind(format!("127.0.0.1:{port}"))).transpose()?;
    let mut feed = None;
    for line in lines {
        match line.split_once(' ').ok_or("a line has no kind")? {
            (">", expected) => expect_message(&serde_json::from_str(expected)?)?,
            ("<", text) => println!("{text}"),
            ("~", event) => {
                let feed = match &mut feed {
                    Some(feed) => feed,
                    None => feed.insert(accept(listener.as_ref().ok_or("no --port")?)?),
                };
                feed.write_all(format!("data: {event}\n\n").as_bytes())?;
            }
            (_, directive) => perform(directive, home)?,
        }
    }
    io::copy(&mut io::stdin(), &mut io::sink())?;
    Ok(())
}

fn expect_arguments(pattern: &str, given: &str) -> Outcome {
    let fits = match pattern.split_once('*') {
        Some((start, end)) => given.starts_with(start) && given.ends_with(end),
        None => given == pattern,
    };
    if fits { Ok(()) } else { Err(format!("expected arguments {pattern}, got {given}").into()) }
}

fn expect_message(expected: &Value) -> Outcome {
    let line = io::stdin().lines().next().ok_or("input ended early")??;
    let fits = contains(&serde_json::from_str(&line)?, expected);
    if fits { Ok(()) } else { Err(format!("expected {expected}, got {line}").into()) }
}

fn contains(whole: &Value, part: &Value) -> bool {
    match part {
        Value::Object(fields) => fields.iter().all(|(name, field)| contains(&whole[name], field)),
        _ => whole == part,
    }
}

fn accept(listener: &TcpListener) -> Outcome<TcpStream> {
    let (mut stream, _) = listener.accept()?;
    stream.set_nodelay(true)?;
    let head = BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    if head.filter(|line| line.starts_with("Authorization: Basic ")).count() != 1 {
        return Err("the feed was asked for without a login".into());
    }
    stream.write_all(b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\n\r\n")?;
    Ok(stream)
}

fn perform(directive: &str, home: &Path) -> Outcome {
    match directive.split_once(' ').unwrap_or((directive, "")) {
        ("stderr", text) => io::stderr().write_all(format!("{text}\n").as_bytes())?,
        ("exit", code) => exit(code.parse()?),
        ("env", name) => fs::write(home.join(name), std::env::var(name)?)?,
        ("hang", _) => loop {
            std::thread::park();
        },
        ("flood", size) => {
            let mebibyte = "x".repeat(1 << 20);
            print!("{{\"type\":\"");
            (0..size.parse()?).for_each(|_: u32| print!("{mebibyte}"));
            println!("\"}}");
        }
        ("spawn", name) => {
            let mut sleeper = Command::new("sleep");
            sleeper.arg("300").stdin(Stdio::null()).process_group(0);
            fs::write(home.join(name), sleeper.spawn()?.id().to_string())?;
        }
        _ => return Err(format!("unknown directive {directive}").into()),
    }
    Ok(())
}
