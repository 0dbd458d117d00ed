#![allow(clippy::unwrap_used)]

use std::future::pending;
use std::path::Path;
use std::time::Duration;

use goal_process::{Ending, Launch, Stream, Supervisor, identity};

async fn run(supervisor: &Supervisor, launch: &Launch, input: &[u8]) -> (Ending, [String; 2]) {
    let mut said = [String::new(), String::new()];
    let sink = |stream, text: &str| said[usize::from(stream == Stream::Err)].push_str(text);
    (supervisor.spawn(launch).unwrap().finish(input, pending(), sink).await.unwrap(), said)
}

/// The process ids that a script wrote to a file, once it has written this many.
async fn pids(file: &Path, count: usize) -> Vec<u32> {
    for _ in 0..3000 {
        let text = std::fs::read_to_string(file).unwrap_or_default();
        if text.matches('\n').count() >= count {
            return text.lines().map(|pid| pid.parse().unwrap()).collect();
        }
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    panic!("the script never wrote {}", file.display());
}

fn alive(pids: &[u32]) -> Vec<bool> {
    pids.iter().map(|pid| identity(*pid).is_some()).collect()
}

fn kill(pid: u32) {
    let pid = rustix::process::Pid::from_raw(pid as i32).unwrap();
    rustix::process::kill_process(pid, rustix::process::Signal::KILL).unwrap();
}

/// Children in a group of their own, orphaned, with no environment, and deaf to SIGTERM.
const SPRAWL: &str = r#"
    bash -c 'set -m; sleep 60 & echo $! >> pids'
    env -i /bin/sleep 60 & echo $! >> pids
    sh -c 'trap "" TERM; echo $$ >> pids; exec sleep 60' &
    echo $$ >> pids; wait"#;

#[tokio::test]
async fn output_arrives_as_text_and_input_need_not_be_read() {
    let launch = Launch::shell(r"printf '\344\270'; sleep 0.05; printf '\255\377'; echo $HOME$A >&2; exit 3");
    let ran = run(&Supervisor::default(), &launch.env("A", "a").hide(["HOME"]), &[b'x'; 1 << 20]).await;
    assert_eq!(ran, (Ending::Exited(3), ["中\u{fffd}".into(), "a\n".into()]));
}

#[tokio::test]
async fn merged_output_keeps_its_order() {
    let (_, said) =
        run(&Supervisor::default(), &Launch::shell("echo 1; echo 2 >&2; echo 3").merge_output(), b"").await;
    assert_eq!(said, ["1\n2\n3\n", ""]);
}

#[tokio::test]
async fn giving_up_or_dropping_ends_every_descendant() {
    for by_drop in [false, true] {
        let folder = tempfile::tempdir().unwrap();
        let child = Supervisor::default().spawn(&Launch::shell(SPRAWL).folder(folder.path())).unwrap();
        let started = pids(&folder.path().join("pids"), 4).await;
        assert_eq!(alive(&started), [true; 4]);
        if by_drop {
            drop(child);
        } else {
            assert_eq!(child.finish(b"", async {}, |_, _| {}).await.unwrap(), Ending::Stopped);
        }
        assert_eq!(alive(&started), [false; 4]);
    }
}

#[tokio::test]
async fn a_server_outlives_a_success_and_can_go_on_logging() {
    let (folder, supervisor) = (tempfile::tempdir().unwrap(), Supervisor::default());
    let server = "sh -c 'until [ -e go ]; do sleep 0.01; done; echo log; echo log >&2; echo $$ > pids; exec sleep 60' &";
    assert_eq!(
        run(&supervisor, &Launch::shell(server).folder(folder.path()), b"").await.0,
        Ending::Exited(0)
    );
    std::fs::write(folder.path().join("go"), "").unwrap();
    let server = pids(&folder.path().join("pids"), 1).await;
    run(&supervisor, &Launch::shell("exit 1"), b"").await;
    assert_eq!(Vec::from_iter(supervisor.survivors().iter().map(|survivor| survivor.pid)), server);
    kill(server[0]);
}

#[tokio::test]
async fn a_failure_takes_what_it_started_with_it() {
    let (_, [pid, _]) = run(&Supervisor::default(), &Launch::shell("sleep 60 & echo $!; exit 1"), b"").await;
    assert_eq!(identity(pid.trim().parse().unwrap()), None);
}

#[tokio::test]
async fn what_an_earlier_turn_of_a_long_lived_child_started_is_kept() {
    let folder = tempfile::tempdir().unwrap();
    let script = "set -m; sleep 60 & echo $! >> pids; read -r _; sleep 60 & echo $! >> pids; wait";
    let mut child =
        Supervisor::default().spawn(&Launch::new("bash").args(["-c", script]).folder(folder.path())).unwrap();
    pids(&folder.path().join("pids"), 1).await;
    // Start times are coarse: a second on some systems.
    tokio::time::sleep(Duration::from_millis(if cfg!(target_os = "linux") { 30 } else { 1100 })).await;
    child.keep_started();
    child.stdin = None;
    let started = pids(&folder.path().join("pids"), 2).await;
    child.stop().await;
    assert_eq!(alive(&started), [true, false]);
    kill(started[0]);
}

#[tokio::test]
async fn the_next_supervisor_ends_what_a_dead_one_left_and_nothing_else() {
    let folder = tempfile::tempdir().unwrap();
    let (records, no_sweeper) = (folder.path().join("records"), ["true".into()]);
    let dead = Supervisor::guarded(&records, "", &no_sweeper).await.unwrap();
    std::mem::forget(dead.spawn(&Launch::shell(SPRAWL).folder(folder.path())).unwrap());
    let started = pids(&folder.path().join("pids"), 4).await;

    // A record whose process id has since passed to a stranger.
    let stranger = Supervisor::default()
        .spawn(&Launch::shell("echo $$ > stranger; exec sleep 60").folder(folder.path()))
        .unwrap();
    let stranger_pid = pids(&folder.path().join("stranger"), 1).await;
    let record = std::fs::read(std::fs::read_dir(&records).unwrap().next().unwrap().unwrap().path()).unwrap();
    let mut record: serde_json::Value = serde_json::from_slice(&record).unwrap();
    record["scopes"][0]["tag"] = "OTHER".into();
    record["scopes"][0]["leader"] = serde_json::json!([stranger_pid[0], 1]);
    std::fs::write(records.join("older"), record.to_string()).unwrap();

    Supervisor::guarded(&records, "", &no_sweeper).await.unwrap();
    assert_eq!((alive(&started), alive(&stranger_pid)), (vec![false; 4], vec![true]));
    drop(stranger);
}
