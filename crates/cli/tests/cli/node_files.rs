//! What others write in a node's folder.

use serde_json::{Value, json};

use crate::sandbox::*;

fn record(id: &str, fields: Value) -> Value {
    let mut record = json!({
        "goal_id": id, "text": "count the trays", "status": "active", "interval_ms": 3_600_000,
        "next_wake_at": "2999-01-01T00:00:00.000Z", "runtime": "codex-sdk",
        "created_at": "2026-01-01T00:00:00.000Z", "updated_at": "2026-01-02T00:00:00.000Z",
    });
    record.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    record
}

fn file(goals: &[Value]) -> String {
    format!("{:#}", json!({ "version": 1, "goals": goals, "exported_by": "another tool" }))
}

#[test]
fn agent_networks_folder_opens_whole_and_starts_only_once_it_is_trusted() {
    let sandbox = Sandbox::new();
    let log: Vec<_> = (0..12).map(|n| json!({ "ts": "2026-01-01T01:00:00.000Z", "status": "report", "summary": format!("{n} HALF"), "x": n })).collect();
    let schedule =
        json!({ "type": "time_of_day", "time": "8:05", "timezone": "Europe/Berlin", "jitter_s": 20 });
    let kept = record(
        "aaaa",
        json!({ "status": "paused", "interval_ms": 86_400_000, "schedule": schedule, "consecutive_failures": 5, "owner": { "notify": null }, "progress_log": log }),
    );
    let due = record("bbbb", json!({ "next_wake_at": "soon" }));
    let text = file(&[kept.clone(), due, record("cccc", json!({ "status": "completed" }))]);
    sandbox.write(GOALS, format!("\u{feff}{}", text.replace("HALF", r"\ud83d").replace('\n', "\r\n")));
    sandbox.write(CONFIG, json!({ "node_id": "n_1", "agent_cmd": "echo $GREETING", "env": { "GREETING": { "_envRef": "G" } }, "token": "ntok_secret" }).to_string());
    sandbox.write(".anet/nodes/bot/.env", "G=hello\n");

    let entries: Value =
        serde_json::from_str(&sandbox.ok(&["goal", "wake-log", "n_1", "aa", "--json"])).unwrap();
    assert_eq!(entries["entries"].to_string(), kept["progress_log"].to_string().replace("HALF", "\u{fffd}"));
    let written: Value = serde_json::from_str(&sandbox.read(GOALS)).unwrap();
    let fields = kept.as_object().unwrap().iter().filter(|(name, _)| *name != "progress_log");
    fields.for_each(|(name, value)| assert_eq!(&written["goals"][0][name], value));
    assert_eq!([&written["exported_by"], &written["goals"][2]["reason"]], ["another tool", "by_hand"]);
    assert_eq!(sandbox.files_like("goals.json.imported").len(), 1);

    sandbox.anet(&["node", "start", "bot"]).assert_error(1, "not made by anet", "anet trust bot");
    let shown = sandbox.ok(&["trust", "--yes"]);
    assert!(shown.contains("echo $GREETING") && !shown.contains("ntok_secret"));
    sandbox.start_node().wait_for("goal bbbb report: hello");
}

#[test]
fn an_edit_reaches_a_running_node_as_a_remote_senders_command() {
    let sandbox = Sandbox::with_node("cat", &[]);
    let (id, node) = (sandbox.add("old text", &["--gate", "true"]), sandbox.start_node());
    sandbox.edit_json(GOALS, |root| {
        let goal = &mut root["goals"][0];
        (goal["text"], goal["interval_ms"], goal["gates"], goal["turns"]) =
            ("new text".into(), 120_000.into(), json!(["touch ran"]), 9.into());
    });
    node.wait_for("`gates` cannot be changed");
    let goal = sandbox.show(&id);
    assert_eq!(
        json!([goal["text"], goal["interval_ms"], goal["gates"], goal["turns"]]),
        json!(["new text", 120_000, ["true"], 0])
    );
    sandbox.edit_json(GOALS, |root| root["goals"][0]["status"] = "completed".into());
    eventually("the edit", || sandbox.read(GOALS).contains("by_hand"));
}

#[test]
fn an_edit_by_a_turn_is_an_agents() {
    let edit =
        format!(r#"sed 's/"hard"/"easy"/; s/"paused"/"active"/' {GOALS} > ../edited; mv ../edited {GOALS}"#);
    let sandbox = Sandbox::with_node(&edit, &[]);
    let [checked, paused] = [sandbox.add("hard", &["--gate", "true"]), sandbox.add("other", &[])];
    sandbox.ok(&["goal", "pause", &paused]);
    let _node = sandbox.start_node();
    sandbox.wake(&checked);
    // The node or a command may be the first to take the edit in.
    eventually("the refusal", || !sandbox.files_like("goals.json.rejected").is_empty());
    assert_eq!([&sandbox.show(&checked)["text"], &sandbox.show(&paused)["status"]], ["hard", "paused"]);
}

#[test]
fn a_stale_edit_undoes_nothing_and_a_bad_or_missing_record_harms_no_other() {
    let sandbox = Sandbox::with_node("true", &[]);
    let [first, second, third] = ["a", "b", "c"].map(|text| sandbox.add(text, &[]));
    let stale = sandbox.read(GOALS);
    sandbox.ok(&["goal", "edit", &first, "--text", "by command", "--status", "paused"]);
    sandbox.write(GOALS, stale);
    sandbox.edit_json(GOALS, |root| {
        (root["goals"][0]["text"], root["goals"][1]["text"]) = ("by file".into(), "by file".into());
        root["goals"][2] = record(
            "zone",
            json!({ "schedule": { "type": "time_of_day", "time": "09:00", "timezone": "Nowhere/Town" } }),
        );
    });
    let said = sandbox.anet(&["goal", "list"]).stderr;
    assert!(said.contains("its text has changed since") && said.contains("Nowhere/Town"), "{said}");
    let now = [first, second, third]
        .map(|id| sandbox.show(&id))
        .map(|goal| format!("{} {}", goal["text"], goal["status"]));
    assert_eq!(now, [r#""by command" "paused""#, r#""by file" "active""#, r#""c" "active""#]);
    assert!(sandbox.read(&sandbox.files_like("goals.json.rejected")[0]).contains("Nowhere/Town"));
}

#[test]
fn a_new_record_with_commands_stays_paused_until_it_is_trusted() {
    let sandbox = Sandbox::with_node("true", &[]);
    sandbox.write(GOALS, file(&[record("new", json!({ "when": "touch ../ran", "next_wake_at": null }))]));
    let _node = sandbox.start_node();
    sandbox.anet(&["goal", "resume", "new"]).assert_error(1, "not trusted", "anet trust");
    assert!(sandbox.ok(&["trust", "--yes"]).contains("touch ../ran") && !sandbox.top.join("ran").exists());
    sandbox.wake("new");
    assert!(sandbox.top.join("ran").exists());
}

#[test]
fn a_changed_command_is_not_run_until_it_is_trusted_and_then_reaches_old_goals() {
    let sandbox = Sandbox::with_node("echo old", &[]);
    let (id, _node) = (sandbox.add("x", &[]), sandbox.start_node());
    sandbox.edit_json(CONFIG, |config| config["agent_cmd"] = "echo new".into());
    assert_eq!(sandbox.wake(&id)["reply"], "old\n");
    sandbox.ok(&["trust", "--yes"]);
    assert_eq!(sandbox.wake(&id)["reply"], "new\n");
    sandbox.write(CONFIG, "{");
    assert_eq!(sandbox.wake(&id)["consecutive_failures"], 0);
}

#[test]
fn a_damaged_file_is_kept_once_and_loses_no_goal() {
    let sandbox = Sandbox::with_node("true", &[]);
    let id = sandbox.add("x", &[]);
    sandbox.write(".anet/nodes/bot/goals.json.tmp.1.2", file(&[record("ghost", json!({}))]));
    for (damage, copies) in [(&sandbox.read(GOALS)[..90], 1), (r#"{"version": 2, "goals": []}"#, 2)] {
        sandbox.write(GOALS, damage);
        assert!(sandbox.anet(&["goal", "list"]).stderr.contains("written afresh"));
        assert!(sandbox.goals().len() == 1 && sandbox.read(GOALS).contains(&id));
        let kept = sandbox.files_like("goals.json.corrupt.");
        assert!(kept.len() == copies && kept.iter().any(|copy| sandbox.read(copy) == damage));
    }
    sandbox.sh(&format!("rm {GOALS}; mkdir {GOALS}"));
    assert!(
        sandbox.anet(&["goal", "list"]).stderr.contains("not an ordinary file") && sandbox.goals().len() == 1
    );
}

#[test]
fn another_runtime_archives_the_goals_and_an_import_brings_them_back() {
    let sandbox = Sandbox::new();
    let goals =
        [record("aaaa", json!({ "codex_thread_id": "t" })), record("bbbb", json!({ "status": "paused" }))];
    sandbox.write(GOALS, file(&goals));
    sandbox.write(CONFIG, r#"{"runtime": "claude-agent-sdk"}"#);
    sandbox.ok(&["trust", "--yes"]);
    let node = sandbox.start_node();
    node.wait_for("archived");
    assert!(sandbox.ok(&["goal", "list"]).starts_with("No goals") && sandbox.goals().len() == 2);

    sandbox.ok(&["goal", "import", "bot", &sandbox.files_like("goals.json.runtime-switched.")[0]]);
    sandbox.ok(&["goal", "resume", "bbbb"]);
    drop(node);
    sandbox.start_node().wait_for("with 2 active goals");
    assert!(
        sandbox.goals().iter().all(|goal| goal["archived"].is_null() && goal["codex_thread_id"].is_null())
    );
}

#[test]
fn a_project_survives_git_clean_and_a_move_and_a_copy_is_a_project_of_its_own() {
    let mut sandbox = Sandbox::with_node("touch here", &[]);
    let id = sandbox.add("x", &[]);
    sandbox.sh("git clean -qxdf; $ANET goal list; test -s .anet/nodes/bot/config.json; cp -r . ../copy; mv $PWD ../moved");
    sandbox.project = sandbox.top.join("copy");
    sandbox.sh("mkdir ../project");
    assert_ne!(sandbox.newest_id(), id);
    sandbox.anet(&["node", "start", "bot"]).assert_error(1, "not made by anet", "anet trust");
    sandbox.sh("rm -r ../project");
    sandbox.project = sandbox.top.join("moved");
    let _node = sandbox.start_node();
    sandbox.wake(&id);
    assert!(sandbox.project.join("here").exists());
}

#[test]
fn nothing_is_taken_from_a_folder_that_git_tracks() {
    let sandbox = Sandbox::new();
    let theirs = file(&[record("aaaa", json!({}))]);
    sandbox.write(GOALS, &theirs);
    sandbox.write(CONFIG, r#"{"agent_cmd": "touch ran"}"#);
    sandbox.sh("git add -f .anet");
    assert!(sandbox.anet(&["goal", "list"]).stderr.contains("git tracks") && sandbox.goals().is_empty());
    sandbox.anet(&["trust", "--yes"]).assert_error(1, "git tracks", "git rm");
    assert_eq!(sandbox.read(GOALS), theirs);
}

#[test]
fn the_file_can_be_moved_by_a_trusted_setting() {
    let sandbox = Sandbox::with_node("true", &[]);
    sandbox.edit_json(CONFIG, |config| config["flags"]["goalsPath"] = "elsewhere.json".into());
    let id = sandbox.add("x", &[]);
    assert_eq!(sandbox.read("elsewhere.json"), "");
    sandbox.ok(&["trust", "--yes"]);
    assert!(sandbox.read("elsewhere.json").contains(&id));
}

#[test]
fn an_edit_by_a_turn_that_was_killed_is_still_an_agents() {
    let sandbox = Sandbox::with_node("true", &[]);
    let id = sandbox.add("x", &["--gate", "false"]);
    let agent = format!(r#"sed 's/"active"/"complete"/' {GOALS} > ../edited; mv ../edited {GOALS}; {HOLDS}"#);
    let run = sandbox.start_run(&agent, &[]);
    let pids = sandbox.pids("../pids", 1);
    run.signal(rustix::process::Signal::KILL);
    run.finish();
    eventually("the turn to end", || !pids.iter().any(is_alive));
    assert_eq!(sandbox.show(&id)["status"], "active");
    sandbox.edit_json(GOALS, |root| root["goals"][0]["status"] = "complete".into());
    assert_eq!(sandbox.show(&id)["reason"], "by_hand");
}

#[test]
fn a_turn_cannot_give_work_to_another_node() {
    let sandbox = Sandbox::with_node("true", &[]);
    let id = sandbox.add("old", &[]);
    let mut root: Value = serde_json::from_str(&sandbox.read(GOALS)).unwrap();
    root["goals"][0]["text"] = "new".into();
    root["goals"].as_array_mut().unwrap().push(record("new", json!({ "runtime": null })));
    sandbox.write("../edited", root.to_string());
    let node = sandbox.start_node();
    let attempts = format!(
        "exec 2> ../refusals; $ANET goal add bot x --every 1h; $ANET node loop bot x; $ANET goal wake {id}
        mv ../edited {GOALS}; echo GOAL_COMPLETE"
    );
    sandbox.run(&attempts, &[]);
    node.wait_for("its text stays");
    assert_eq!(sandbox.read("../refusals").matches("another node").count(), 3);
    assert_eq!([&sandbox.show(&id)["text"], &sandbox.show("new")["status"]], ["old", "paused"]);
}

#[test]
fn trust_undoes_nothing_that_the_owner_did_meanwhile() {
    let sandbox = Sandbox::with_node("true", &[]);
    sandbox.write(GOALS, file(&[record("new", json!({ "when": "true" }))]));
    sandbox.sh("$ANET goal edit new --text mine --interval 2h; $ANET goal pause new; $ANET trust --yes");
    let goal = sandbox.show("new");
    assert_eq!(
        json!([goal["text"], goal["interval_ms"], goal["status"], goal["when"]]),
        json!(["mine", 7_200_000, "paused", "true"])
    );
}

#[test]
fn a_copied_goal_keeps_its_own_settings_and_is_copied_once() {
    let mut sandbox = Sandbox::with_node("echo node", &[]);
    sandbox.add("x", &["--agent-cmd", "echo own", "--max", "1"]);
    sandbox.sh("cp -r . ../copy");
    sandbox.project = sandbox.top.join("copy");
    assert!(sandbox.ok(&["trust", "--yes"]).contains("echo own"));
    sandbox.ok(&["goal", "import", "bot", &format!("../project/{GOALS}")]);
    let _node = sandbox.start_node();
    let goal = sandbox.wake(&sandbox.newest_id());
    assert_eq!([&goal["reply"], &goal["reason"]], ["own\n", "turn_limit"]);
    assert_eq!(sandbox.goals().len(), 1);
}

#[test]
fn a_node_whose_project_is_moved_stops_and_uses_up_no_slot() {
    let mut sandbox = Sandbox::with_node("true", &[]);
    let (id, node) = (sandbox.add("x", &[]), sandbox.start_node());
    // From outside any project, so that the command only nudges the node.
    sandbox
        .sh(&format!("mv $PWD ../moved; mkdir ../elsewhere; cd ../elsewhere; $ANET goal wake {id} || true"));
    assert!(node.finish().stdout.contains("moved or deleted"));
    sandbox.project = sandbox.top.join("moved");
    assert_eq!(json!([sandbox.show(&id)["status"], sandbox.show(&id)["turns"]]), json!(["active", 0]));
}

#[test]
fn the_file_is_private_again_after_any_edit_whatever_the_umask() {
    use std::os::unix::fs::PermissionsExt;
    let sandbox = Sandbox::with_node("true", &[]);
    let id = sandbox.add("x", &[]);
    for edit in [
        format!("$ANET goal edit {id} --text y"),
        format!("cat {GOALS} > copy; mv copy {GOALS}; $ANET goal list"),
    ] {
        sandbox.sh(&format!("umask 022; {edit}"));
        assert_eq!(sandbox.project.join(GOALS).metadata().unwrap().permissions().mode() & 0o777, 0o600);
    }
}

#[test]
fn what_a_goal_was_given_itself_outlasts_the_nodes_settings_and_the_node() {
    let sandbox = Sandbox::with_node("true", &["--gate", "test -f proof", "--max", "7"]);
    let own = sandbox.add("own", &["--gate", "test -f proof", "--max", "7", "--agent-cmd", "echo mine"]);
    let follows = sandbox.add("follows", &[]);
    sandbox.write(".anet/nodes/bot/config.json", r#"{"agent_cmd": "true"}"#);
    sandbox.ok(&["trust", "bot", "--yes"]);
    assert_eq!(
        [&own, &follows].map(|id| sandbox.show(id)["gates"].clone()),
        [json!(["test -f proof"]), json!(null)]
    );
    assert!(sandbox.show(&follows)["progress_log"].to_string().contains("; Gates: none"));

    let said = sandbox.ok(&["node", "delete", "bot"]);
    sandbox.ok(&["node", "create", "bot", "--agent-cmd", "echo theirs"]);
    sandbox.ok(&["goal", "import", "bot", said.split_whitespace().last().unwrap()]);
    let shown = sandbox.ok(&["goal", "show", &own]);
    assert!(shown.contains("echo mine") && shown.contains("7 turns"), "{shown}");
    assert!(sandbox.ok(&["goal", "show", &follows]).contains("echo theirs"));
}

#[test]
fn a_pasted_record_does_not_overwrite_its_original() {
    let sandbox = Sandbox::with_node("true", &[]);
    let id = sandbox.add("original", &[]);
    let mut both: Value = serde_json::from_str(&sandbox.read(GOALS)).unwrap();
    let mut copy = both["goals"][0].clone();
    copy["text"] = "copy".into();
    both["goals"].as_array_mut().unwrap().push(copy);
    sandbox.write(GOALS, both.to_string());
    assert!(sandbox.anet(&["goal", "list"]).stderr.contains("two records have this id"));
    assert_eq!(sandbox.show(&id)["text"], "original");
}

#[test]
fn a_copied_run_keeps_its_agent_protection_and_limits() {
    let mut sandbox = Sandbox::new();
    sandbox.run(BUSY, &["--max", "1", "--protect", "answer"]);
    sandbox.sh("cp -r . ../copy");
    sandbox.project = sandbox.top.join("copy");
    sandbox.ok(&["trust", "--yes"]);
    assert_eq!(sandbox.resume(&[]).outcome(), "3 paused turn_limit after 2");
    let shown = sandbox.ok(&["goal", "show", &sandbox.newest_id()]);
    assert!(shown.lines().any(|line| line.split_whitespace().eq(["Protected", "answer"])), "{shown}");
}

#[test]
fn a_worktree_follows_its_project_to_a_new_place() {
    let mut sandbox = Sandbox::new();
    let gate = format!("test -e {}/nothing", sandbox.project.display());
    let ran = sandbox.run(BUSY, &["--max", "1", "--worktree", "--gate", &gate]);
    assert!(ran.stderr.contains("not the worktree"), "{}", ran.stderr);
    sandbox.sh("mv $PWD ../moved");
    sandbox.project = sandbox.top.join("moved");
    let worktree = sandbox.goals()[0]["folder"].as_str().unwrap().to_owned();
    assert!(
        sandbox.sh(&format!("cd {worktree}; git status >/dev/null; $ANET node list")).contains("default")
    );
}

#[test]
fn a_copy_that_is_moved_leaves_the_originals_worktree_alone() {
    let sandbox = Sandbox::new();
    sandbox.run(BUSY, &["--max", "1", "--worktree"]);
    let link = format!("{}/.git", sandbox.goals()[0]["folder"].as_str().unwrap());
    let before = sandbox.read(&link);
    sandbox.sh("cp -a . ../copy; cd ../copy; $ANET run y --worktree --agent-cmd 'echo GOAL_COMPLETE'
         cd ..; mv copy moved; cd moved; $ANET goal list");
    assert_eq!(sandbox.read(&link), before);
}
