use serde_json::Value;

use crate::sandbox::*;
use crate::server::{Server, verdict};

#[test]
fn list_show_and_the_receipt() {
    let (sandbox, server) =
        (Sandbox::new(), Server::start(vec![verdict("met", "It is 42. @all <b>", "+42")]));
    let agent = "echo 42 > answer; echo 'grep -q 42 answer' > tests/answer.sh; printf 'Line one.\nLine two.'";
    sandbox.run(
        agent,
        &["--gate", "grep -qx 42 answer", "--judge-url", &server.url, "--subgoal", "keep `it` short"],
    );
    let id = sandbox.newest_id();
    let commands = [&["list"][..], &["show", "default", &id[..5]], &["show", &id, "--markdown"]];
    let said = commands.map(|command| sandbox.anet(&[&["goal"], command].concat()).stdout).join("\n-----\n");
    insta::assert_snapshot!(sandbox.steady(&said.replace(&server.url, "[url]")));
}

#[test]
fn the_log_is_whole_and_the_file_has_the_last_ten() {
    let sandbox = Sandbox::new();
    sandbox.run(BUSY, &["--max", "9", "--node", "night"]);
    let log =
        sandbox.anet(&["goal", "wake-log", "night", &sandbox.newest_id(), "--tail=10", "--json"]).stdout;
    let log: Value = serde_json::from_str(&log).unwrap();
    assert_eq!(
        (&log["total"], &log["returned"], &log["entries"][9]["status"]),
        (&20.into(), &10.into(), &"changes".into())
    );
    let file: Value = serde_json::from_str(&sandbox.read(".anet/nodes/night/goals.json")).unwrap();
    assert_eq!(
        (&file["goals"][0]["progress_log"], &sandbox.goals()[0]["node"]),
        (&log["entries"], &"night".into())
    );
    sandbox.anet(&["goal", "show", "default", &sandbox.newest_id()]).assert_error(
        1,
        "no goal",
        "anet goal list",
    );
    sandbox.anet(&["goal", "list", "nihgt"]).assert_error(1, "no node", "anet node create");
}

#[test]
fn an_ambiguous_id_is_refused() {
    let sandbox = Sandbox::without_git();
    let mut firsts = Vec::new();
    let shared = loop {
        let first =
            sandbox.run("echo GOAL_COMPLETE", &[]).events()[0]["goal_id"].as_str().unwrap()[..1].to_owned();
        if firsts.contains(&first) {
            break first;
        }
        firsts.push(first);
    };
    sandbox.anet(&["goal", "show", &shared]).assert_error(1, "fits 2 goals", "more of the id");
}
