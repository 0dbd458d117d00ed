use rustix::process::Signal;

use crate::sandbox::*;

/// Writes three process ids, one of them in a process group of its own, and hangs.
const HANGS: &str = "bash -c 'set -m; sleep 60 & echo $! >> ../pids'; sleep 60 & echo $! >> ../pids; echo $$ >> ../pids; wait";

#[test]
fn a_signal_in_a_turn_or_a_gate_ends_everything_and_can_be_resumed() {
    let hanging_gate = format!("[ ! -e notes ] || [ -e ../pids ] || {{ {HANGS}; }}; {GATE}");
    for signal in [Signal::INT, Signal::TERM, Signal::HUP] {
        for (agent, gate) in [(HANGS, GATE), (BUSY, &hanging_gate)] {
            let sandbox = Sandbox::new();
            let running = sandbox.start_run(agent, &["--gate", gate]);
            let pids = sandbox.pids("../pids", 3);
            running.signal(signal);
            assert_eq!(running.finish().outcome(), "130 paused interrupted after 1");
            assert!(!pids.iter().any(is_alive));
            assert_eq!(sandbox.resume(&["--agent-cmd", MENDS]).outcome(), "0 complete met gates after 2");
        }
    }
}

#[test]
fn a_run_under_nohup_outlives_a_hang_up() {
    let sandbox = Sandbox::new();
    let mut nohup = sandbox.command("nohup");
    let agent = "echo $$ > ../pid; until [ -e ../go ]; do sleep 0.02 || exit; done; echo GOAL_COMPLETE";
    nohup.args([env!("CARGO_BIN_EXE_anet"), "run", "x", "--json", "--agent-cmd", agent]);
    let running = sandbox.spawn(nohup);
    sandbox.pids("../pid", 1);
    running.signal(Signal::HUP);
    sandbox.write("../go", "");
    assert_eq!(running.finish().outcome(), "0 complete met claim after 1");
}

#[test]
fn kill_9_leaves_nothing_running_and_loses_nothing() {
    let sandbox = Sandbox::new();
    let running = sandbox.start_run(HANGS, &["--gate", GATE]);
    let pids = sandbox.pids("../pids", 3);
    running.signal(Signal::KILL);
    running.finish();
    eventually("the watchdog", || !pids.iter().any(is_alive));
    assert!(sandbox.anet(&["goal", "list"]).stdout.contains("active (not running)"));
    assert_eq!(sandbox.resume(&["--agent-cmd", MENDS]).outcome(), "0 complete met gates after 2");
}

#[test]
fn timeouts_end_what_they_time() {
    for (flags, outcome) in [
        (&["--agent-cmd", HANGS, "--turn-timeout", "1s", "--max", "1"][..], "3 paused turn_limit after 1"),
        (&["--agent-cmd", HANGS, "--max-time", "2s"], "3 paused time_limit after 1"),
        (
            &["--agent-cmd", MENDS, "--gate", HANGS, "--gate-timeout", "1s", "--max", "1"],
            "3 paused turn_limit after 1",
        ),
    ] {
        let sandbox = Sandbox::new();
        assert_eq!(sandbox.anet(&[&["run", "x", "--json"], flags].concat()).outcome(), outcome);
        assert!(!sandbox.pids("../pids", 3).iter().any(is_alive));
    }
}

#[test]
fn a_server_from_a_successful_turn_is_kept_and_named() {
    let sandbox = Sandbox::new();
    let agent = format!("[ $ANET_TURN = 2 ] && {{ {HANGS}; }}; sleep 61 & echo $! > ../server");
    let running = sandbox.start(&["run", "x", "--agent-cmd", &agent]);
    let (server, pids) = (sandbox.pids("../server", 1)[0], sandbox.pids("../pids", 3));
    running.signal(Signal::INT);
    assert!(running.finish().stdout.contains(&format!("process {server}: sleep 61")));
    assert!(is_alive(&server) && !pids.iter().any(is_alive));
    send(server, Signal::KILL);
}

#[test]
fn a_cancel_from_elsewhere_stops_the_turn() {
    let sandbox = Sandbox::new();
    let running = sandbox.start_run(HANGS, &[]);
    let pids = sandbox.pids("../pids", 3);
    assert_eq!(sandbox.anet(&["goal", "cancel", "default", &sandbox.newest_id()]).code, 0);
    assert_eq!(running.finish().outcome(), "6 cancelled after 1");
    assert!(!pids.iter().any(is_alive));
}

#[test]
fn a_wait_lasts_through_a_pause_and_a_crash_until_it_is_ended() {
    let sandbox = Sandbox::new();
    let running = sandbox
        .start_run(r#"[ $ANET_TURN = 1 ] && echo '<goal-wait for="5h" />' || echo GOAL_COMPLETE"#, &[]);
    running.wait_for(r#""event":"waiting""#);
    let (id, until) = (sandbox.newest_id(), sandbox.goals()[0]["next_wake_at"].clone());
    sandbox.anet(&["goal", "pause", &id]);
    assert_eq!(running.finish().outcome(), "6 paused by_hand after 1");

    let resume = || {
        let running = sandbox.start(&["run", "--resume", "--json"]);
        running.wait_for("started");
        running
    };
    drop(resume());
    let running = resume();
    assert_eq!((&sandbox.goals()[0]["next_wake_at"], &sandbox.goals()[0]["turns"]), (&until, &1.into()));
    sandbox.anet(&["goal", "wake", &id]);
    assert_eq!(running.finish().outcome(), "0 complete met claim after 2");
}
