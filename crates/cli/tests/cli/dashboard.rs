//! `anet dashboard` over plain HTTP.

use std::io::{Read, Write};
use std::net::TcpStream;

use crate::sandbox::*;

struct Served {
    running: Running,
    host: String,
    token: String,
}

struct Answer {
    status: u16,
    head: String,
    body: String,
}

impl Served {
    fn start(sandbox: &Sandbox, flags: &[&str]) -> Served {
        let running = sandbox.start(&[&["dashboard", "--port", "0"], flags].concat());
        running.wait_for("\n");
        let url = running.stdout();
        let (port, token) =
            url.trim().strip_prefix("http://127.0.0.1:").unwrap().split_once("/?token=").unwrap();
        Served { host: format!("127.0.0.1:{port}"), token: token.into(), running }
    }

    /// `TOKEN` in the line stands for the right one. `Host` and `Content-Length` are right unless they are given.
    fn ask(&self, line: &str, headers: &[&str], body: &str) -> Answer {
        let mut request = format!("{} HTTP/1.1\r\nConnection: close\r\n", line.replace("TOKEN", &self.token));
        let usual = [
            ("Host", self.host.clone()),
            ("Content-Length", body.len().to_string()),
            ("Content-Type", "application/x-www-form-urlencoded".into()),
        ];
        for (name, value) in usual {
            let is_given =
                |header: &&str| header.starts_with(name) || (name, *header) == ("Content-Length", CHUNKED);
            if !headers.iter().any(is_given) {
                request += &format!("{name}: {value}\r\n");
            }
        }
        headers.iter().for_each(|header| request += &format!("{header}\r\n"));
        let (mut stream, mut answer) = (TcpStream::connect(&self.host).unwrap(), String::new());
        // A refusal may close the connection before all is sent.
        let _ =
            (stream.write_all(format!("{request}\r\n{body}").as_bytes()), stream.read_to_string(&mut answer));
        let (head, body) = answer.split_once("\r\n\r\n").unwrap();
        Answer { status: head[9..12].parse().unwrap(), head: head.into(), body: body.into() }
    }

    fn get(&self, path: &str) -> Answer {
        self.ask(&format!("GET {path}"), &[], "")
    }

    fn pause(&self, id: &str, headers: &[&str]) -> u16 {
        self.ask(&format!("POST /goal/act?id={id}&token=TOKEN"), headers, "action=pause").status
    }
}

const CHUNKED: &str = "Transfer-Encoding: chunked";
const READS: [&str; 10] = [
    "/",
    "/live",
    "/new",
    "/goal",
    "/goal/live",
    "/goal/edit",
    "/chat",
    "/chat/live",
    "/live.js",
    "/nowhere",
];
const WRITES: [&str; 5] = ["/new", "/goal/edit", "/goal/act", "/chat", "/node/start"];
/// Every one of [`WRITES`] would act on this.
const FORM: &str = "action=clear&text=changed&schedule=2h";

/// A dashboard with one goal, and that goal's id.
fn with_goal() -> (Sandbox, Served, String) {
    let sandbox = Sandbox::with_node("true", &[]);
    let (id, served) = (sandbox.add("water the fern", &[]), Served::start(&sandbox, &[]));
    (sandbox, served, id)
}

fn state(sandbox: &Sandbox) -> (Vec<serde_json::Value>, String) {
    (sandbox.goals(), sandbox.ok(&["node", "list"]))
}

#[test]
fn without_the_token_nothing_is_shown_or_done() {
    let (sandbox, served, id) = with_goal();
    let before = state(&sandbox);
    let near = format!("&token={}", &served.token[..served.token.len() - 1]);
    for pass in ["", "&token=", &near, "&token=TOKEN0", "&ticket=", "&ticket=TOKEN"] {
        for (method, path) in
            READS.map(|path| ("GET", path)).into_iter().chain(WRITES.map(|path| ("POST", path)))
        {
            let answer = served.ask(&format!("{method} {path}?id={id}{pass}"), &[], FORM);
            assert_eq!(answer.status, 401, "{method} {path} {pass}");
            assert!(!answer.body.contains("fern") && !(answer.head + &answer.body).contains(&served.token));
        }
    }
    assert_eq!(state(&sandbox), before);
    assert!(served.get("/?token=TOKEN").body.contains("water the fern"));
}

#[test]
fn only_its_own_pages_at_a_loopback_name_are_answered() {
    let (sandbox, served, id) = with_goal();
    for header in [
        "Host: other.example",
        "Host: 127.0.0.1.other.example",
        "Host: other.example@127.0.0.1",
        "Origin: http://other.example",
        "Origin: http://127.0.0.1:1",
        "Origin: null",
    ] {
        let page = served.ask("GET /?token=TOKEN", &[header], "");
        assert_eq!((page.status, served.pause(&id, &[header])), (403, 403), "{header}");
        assert!(!page.body.contains("fern"));
    }
    assert_eq!(sandbox.show(&id)["status"], "active");
    // As through a tunnel.
    assert_eq!(served.pause(&id, &["Host: localhost:9000", "Origin: http://localhost:9000"]), 303);
    assert_eq!(sandbox.show(&id)["status"], "paused");
}

#[test]
fn get_changes_nothing() {
    let (sandbox, served, id) = with_goal();
    let before = state(&sandbox);
    let statuses =
        WRITES.map(|path| served.ask(&format!("GET {path}?id={id}&token=TOKEN&{FORM}"), &[], FORM).status);
    assert_eq!((statuses, state(&sandbox)), ([200, 200, 405, 200, 405], before));
}

#[test]
fn pages_and_refusals_carry_a_strict_policy_and_no_cookie() {
    let (_sandbox, served, _) = with_goal();
    for (path, status) in [("/?token=TOKEN", 200), ("/goal?id=none&token=TOKEN", 404), ("/", 401)] {
        let answer = served.get(path);
        let policy =
            answer.head.lines().find_map(|line| line.strip_prefix("content-security-policy: ")).unwrap();
        assert!(policy.starts_with("default-src 'none'; script-src 'self';") && !policy.contains("unsafe"));
        assert!(policy.contains("frame-ancestors 'none'") && !answer.head.contains("set-cookie"));
        assert_eq!(answer.status, status);
    }
}

#[test]
fn a_request_over_the_limit_is_refused_whether_or_not_it_gives_its_length() {
    let (sandbox, served, id) = with_goal();
    let (line, size) = (format!("POST /goal/act?id={id}&token=TOKEN"), 1024 * 1024 + 1);
    let body = "action=pause&padding=".to_owned() + &"x".repeat(size - 21);
    let declared = served.ask(&line, &[&format!("Content-Length: {size}")], "");
    let chunked = served.ask(&line, &[CHUNKED], &format!("{size:x}\r\n{body}\r\n0\r\n\r\n"));
    assert_eq!((declared.status, chunked.status), (413, 413));
    assert!(declared.body.contains("1 MiB") && chunked.body.contains("1 MiB"));
    assert_eq!(sandbox.show(&id)["status"], "active");
    assert_eq!(served.ask(&line, &[], &body[..size - 1]).status, 303);
}

#[test]
fn open_hands_the_browser_a_ticket_that_works_once() {
    let sandbox = Sandbox::new();
    ["xdg-open", "open"]
        .iter()
        .for_each(|opener| sandbox.install(opener, "{ echo \"$@\"; env; echo end; } > \"$HOME/opened\""));
    let served = Served::start(&sandbox, &["--open"]);
    eventually("the browser", || sandbox.read("../home/opened").ends_with("\nend\n"));
    let opened = sandbox.read("../home/opened");
    assert!(!opened.contains(&served.token), "{opened}");
    let path = opened.lines().next().unwrap().strip_prefix(&format!("http://{}", served.host)).unwrap();
    assert_eq!(served.get("/?ticket=wrong").status, 401);
    assert!(served.get(path).head.contains(&format!("location: /?token={}", served.token)));
    assert_eq!(served.get(path).status, 401);
    served.running.signal(rustix::process::Signal::INT);
    assert_eq!(served.running.finish().code, 0);
}

#[test]
fn this_project_comes_first_and_in_each_what_needs_a_person() {
    let mut sandbox = Sandbox::with_node("true", &[]);
    let _node = sandbox.start_node();
    sandbox.ok(&["goal", "cancel", &sandbox.add("finished here", &[])]);
    sandbox.anet(&["run", "stuck here", "--max", "1", "--agent-cmd", BUSY]);
    sandbox.add("active here", &[]);
    sandbox.ok(&["goal", "pause", &sandbox.add("paused here", &[])]);
    // Its name would sort first, and its goal is the newest.
    sandbox.sh(&format!(
        "mkdir ../another; cd ../another; git init -q; $ANET run 'stuck elsewhere' --max 1 --agent-cmd '{BUSY}' || :"
    ));
    let order = |sandbox: &Sandbox| {
        let page = Served::start(sandbox, &[]).get("/?token=TOKEN").body;
        let titles = regex::Regex::new("([^>]*)</a></h3>").unwrap();
        Vec::from_iter(titles.captures_iter(&page).map(|title| title[1].to_owned())).join(", ")
    };
    assert_eq!(order(&sandbox), "stuck here, active here, paused here, finished here, stuck elsewhere");
    sandbox.project = sandbox.top.join("another");
    assert_eq!(order(&sandbox), "stuck elsewhere, stuck here, active here, paused here, finished here");
}

#[test]
fn a_form_with_a_mistake_says_what_it_is_and_makes_nothing() {
    let (sandbox, served, _) = with_goal();
    for (form, words) in [
        ("text=+&schedule=1h", "empty"),
        ("text=x&schedule=5s", "too short"),
        ("text=x&turns=many", "as a number"),
        ("text=x&schedule=1h&node=gone", "no such node"),
    ] {
        let answer = served.ask("POST /new?token=TOKEN", &[], form);
        assert!(
            (400..500).contains(&answer.status) && answer.body.contains(words),
            "{form}: {}",
            answer.body
        );
    }
    assert_eq!(sandbox.goals().len(), 1);
}

#[test]
fn a_form_that_is_out_of_date_undoes_no_edit() {
    let (sandbox, served, id) = with_goal();
    let open = || {
        let page = served.get(&format!("/goal/edit?id={id}&token=TOKEN")).body;
        regex::Regex::new(r#"name="seen" value="(\d+)""#).unwrap().captures(&page).unwrap()[1].to_owned()
    };
    let save = |seen: &str, gates: &str| {
        let form = format!("seen={seen}&text=water+the+palm&schedule=1h&gates={gates}");
        served.ask(&format!("POST /goal/edit?id={id}&token=TOKEN"), &[], &form)
    };
    let early = open();
    sandbox.ok(&["goal", "edit", &id, "--gate", "true"]);
    let (before, refused) = (sandbox.show(&id), save(&early, ""));
    assert!(refused.status == 409 && refused.body.contains("Reload"), "{}", refused.body);
    assert_eq!(sandbox.show(&id), before);
    assert_eq!(save(&open(), "true").status, 303);
    assert_eq!(sandbox.show(&id)["text"], "water the palm");
}

#[test]
fn a_failing_jobs_card_says_why() {
    let sandbox = Sandbox::with_node("echo '<goal-blocked>no key</goal-blocked>'", &[]);
    let (id, _node) = (sandbox.add("sync", &[]), sandbox.start_node());
    sandbox.wake(&id);
    let page = Served::start(&sandbox, &[]).get("/?token=TOKEN").body;
    assert!(page.contains("active, 1 failed") && page.contains("no key"), "{page}");
}

#[test]
fn the_form_splits_no_gate_of_several_lines() {
    let (sandbox, served, id) = with_goal();
    sandbox.ok(&["goal", "edit", &id, "--gate", "cd tests\ntrue"]);
    let save = |gates: &str| {
        let form = format!("text=water+the+palm&schedule=1h&gates={gates}");
        served.ask(&format!("POST /goal/edit?id={id}&token=TOKEN"), &[], &form).status
    };
    assert_eq!(["cd+tests%0D%0Atrue%0D%0Afalse", "cd+tests%0D%0Atrue"].map(save), [400, 303]);
    assert_eq!(sandbox.show(&id)["gates"], serde_json::json!(["cd tests\ntrue"]));
}
