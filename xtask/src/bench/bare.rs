//! The least that can hold a conversation with an agent: it speaks the protocol and runs the gate.
//! It stores nothing, checks nothing, and kills the agent at the end.

use std::io::{BufRead, BufReader, Lines, Write};
use std::os::unix::process::CommandExt;
use std::process::{ChildStdin, ChildStdout, Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};
use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::{Value, json};

use crate::agents::Protocol;
use crate::command;
use crate::stage::Stage;

/// Takes so many turns, and says how many seconds that took.
pub fn run(stage: &Stage, objective: &str, gate: &str, turns: usize) -> Result<f64> {
    let (protocol, server) = stage.agent.server;
    let mut server = stage.place(command::words(server));
    server.process_group(0).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let start = Instant::now();
    let mut agent = server.spawn()?;
    let (input, output) = agent.stdin.take().zip(agent.stdout.take()).context("the agent has no pipes")?;
    let mut client = Client { protocol, input, output: BufReader::new(output).lines(), requests: 0 };

    let conversation = client.open(&stage.project.to_string_lossy())?;
    let mut prompt = objective.to_owned();
    for _ in 0..turns {
        client.take_turn(&conversation, &prompt)?;
        let gate = stage.place(Command::new("sh")).args(["-c", gate]).output()?;
        prompt = format!("{objective}: {}", String::from_utf8_lossy(&gate.stdout));
    }
    kill_process_group(Pid::from_child(&agent), Signal::KILL)?;
    agent.wait()?;
    Ok(start.elapsed().as_secs_f64())
}

struct Client {
    protocol: Protocol,
    input: ChildStdin,
    output: Lines<BufReader<ChildStdout>>,
    requests: u64,
}

impl Client {
    /// Returns the conversation's id, where the protocol needs one.
    fn open(&mut self, folder: &str) -> Result<Value> {
        Ok(match self.protocol {
            Protocol::StreamJson => Value::Null,
            Protocol::AppServer => {
                self.request("initialize", json!({"clientInfo": {"name": "bare", "version": "1"}}))?;
                self.send(json!({"method": "initialized"}))?;
                let thread = json!({"cwd": folder, "sandbox": "workspace-write", "approvalPolicy": "never"});
                self.request("thread/start", thread)?["thread"]["id"].take()
            }
            Protocol::Acp => {
                self.request("initialize", json!({"protocolVersion": 1, "clientCapabilities": {}}))?;
                self.request("session/new", json!({"cwd": folder, "mcpServers": []}))?["sessionId"].take()
            }
        })
    }

    fn take_turn(&mut self, conversation: &Value, prompt: &str) -> Result<Value> {
        let content = json!([{"type": "text", "text": prompt}]);
        match self.protocol {
            Protocol::StreamJson => {
                self.send(json!({"type": "user", "message": {"role": "user", "content": content}}))?;
                self.read_until(|message| message["type"] == "result")
            }
            Protocol::AppServer => {
                self.request("turn/start", json!({"threadId": conversation, "input": content}))?;
                self.read_until(|message| message["method"] == "turn/completed")
            }
            Protocol::Acp => {
                self.request("session/prompt", json!({"sessionId": conversation, "prompt": content}))
            }
        }
    }

    fn request(&mut self, method: &str, params: Value) -> Result<Value> {
        self.requests += 1;
        let id = self.requests;
        self.send(json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}))?;
        let mut answer = self.read_until(|message| message["id"] == id && message["method"].is_null())?;
        ensure!(answer["error"].is_null(), "{method} failed: {answer}");
        Ok(answer["result"].take())
    }

    fn send(&mut self, message: Value) -> Result<()> {
        Ok(self.input.write_all(format!("{message}\n").as_bytes())?)
    }

    fn read_until(&mut self, is_wanted: impl Fn(&Value) -> bool) -> Result<Value> {
        for line in &mut self.output {
            if let Some(message) = serde_json::from_str(&line?).ok().filter(&is_wanted) {
                return Ok(message);
            }
        }
        bail!("the agent closed its output")
    }
}
