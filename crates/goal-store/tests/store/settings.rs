use std::time::Duration;

use goal_store::{Config, Settings, StoreError, read_text};
use proptest::prelude::*;
use serde_json::json;

fn read(bytes: impl AsRef<[u8]>) -> Result<Settings, StoreError> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    Config::read(file.path())?.unwrap().settings(file.path())
}

fn as_windows_saves(text: &str) -> [Vec<u8>; 3] {
    let text = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let utf16 = |bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect();
    [utf16(u16::to_le_bytes), utf16(u16::to_be_bytes), text.clone().into()]
}

#[test]
fn settings_are_read_however_they_were_saved() {
    let text = r#"{"hub": "x", "runtime": "Codex-SDK", "flags": {"permissionMode": "default", "other": 1},
        "goals": {"max_turns": 500, "max_time": "8H", "max_turn": 1}, "judge": {"timeout": 90}}"#;
    let settings = read(text).unwrap();
    assert_eq!(
        (settings.program(), settings.goals.max_turns),
        (Some(goal_core::AgentProgram::Named("codex".into())), Some(500))
    );
    assert_eq!(
        [settings.goals.max_time, settings.judge.timeout],
        [8 * 3600, 90].map(|s| Some(Duration::from_secs(s)))
    );
    assert_eq!(settings.unknown_keys(), ["goals.max_turn"]);
    as_windows_saves(text).iter().for_each(|bytes| assert_eq!(read(bytes).unwrap(), settings));
    assert_eq!(read(" \n").unwrap(), Settings::default());
}

#[test]
fn an_error_names_the_key_or_the_line() {
    for (text, words) in [
        (r#"{"goals": {"max_turns": 10001}}"#, "goals.max_turns: must be 1 to 10000"),
        (r#"{"judge": {"timeout": "soon"}}"#, "judge.timeout: `soon` is not a duration"),
        ("{\n\"goals\": {},\n}", "line 3"),
        ("{\0}\0", "save it as UTF-8"),
    ] {
        let error = read(text).unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
}

fn config(value: serde_json::Value) -> Config {
    serde_json::from_value(value).unwrap()
}

#[test]
fn a_projects_file_can_tighten_but_not_loosen() {
    let trusted =
        config(json!({ "agent_cmd": "safe", "goals": { "max_cost": 5 }, "flags": { "timeout": 1000 } }));
    let inherited = config(json!({ "goals": { "max_tokens": 100 } }));
    for (key, value, is_admitted) in [
        ("flags.timezone", json!("UTC"), true),
        ("goals.max_cost", json!(4), true),
        ("goals.max_time", json!("1h"), true),
        ("flags.maxGoals", json!(3), true),
        ("goals.max_cost", json!(6), false),
        ("goals.max_cost", json!(null), false),
        ("goals.max_tokens", json!(101), false),
        ("goals.turn_timeout", json!("5m"), false),
        ("flags.timeout", json!(0), false),
        ("flags.concurrency", json!(2), false),
        ("agent_cmd", json!("other"), false),
        ("goals.notify", json!("sh"), false),
        ("judge.url", json!("http://example.com"), false),
        ("env", json!({ "LD_PRELOAD": "x" }), false),
        ("flags.dangerouslySkipPermissions", json!(true), false),
    ] {
        let mut file = trusted.clone();
        file.set(key, Some(value));
        let (in_force, waiting) = trusted.admit(&file, &inherited);
        assert_eq!(
            (in_force.get(key), waiting.len()),
            if is_admitted { (file.get(key), 0) } else { (trusted.get(key), 1) },
            "{key}"
        );
    }
}

#[test]
fn a_projects_file_cannot_fall_back_to_something_looser() {
    let trusted = config(json!({ "goals": { "max_turns": 30 }, "flags": { "sandboxMode": "read-only" } }));
    let user = config(json!({ "agent_cmd": "sandboxed", "flags": { "dangerouslySkipPermissions": true } }));
    let (in_force, waiting) = trusted.admit(&config(json!({ "runtime": "codex" })), &user);
    assert_eq!((&in_force, waiting.len()), (&trusted, 3));
    let settings = user.under(&in_force).settings("config.json".as_ref()).unwrap();
    assert_eq!(settings.permissions().0, goal_core::permission::PermissionMode::Default);
}

#[test]
fn what_is_shown_for_trust_holds_no_secret() {
    let file = config(json!({
        "env": { "MY_API_KEY": { "_envRef": "K" }, "MY_TOKEN": "secret-1" },
        ".env": { "K": "secret-2", "OPTIONS": "--plain" },
    }));
    let shown = format!("{:?}", Config::default().admit(&file, &Config::default()).1);
    assert!(shown.contains("--plain") && !shown.contains("secret-"), "{shown}");
}

#[test]
fn a_nodes_files_are_read_as_people_write_them() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("config.json"), r#"{"flags": {"maxGoals": 7.0, "budget": 0.5}}"#)
        .unwrap();
    let lines = "# A=no\nexport B = b$1#2  # why\nC=\"x # y\" # why\nD='\"q\"'\nE=\n";
    std::fs::write(folder.path().join(".env"), lines).unwrap();
    let config = Config::read_node(folder.path()).unwrap().unwrap();
    assert_eq!(config.get(".env"), Some(&json!({ "B": "b$1#2", "C": "x # y", "D": "\"q\"", "E": "" })));
    let flags = config.settings(folder.path()).unwrap().flags;
    assert_eq!((flags.max_goals, flags.budget), (Some(7), Some(0.5)));
}

#[test]
fn a_key_does_not_follow_a_judge_to_another_server() {
    let user =
        config(json!({ "judge": { "url": "https://example.com", "key_env": "MINE", "window": 5000 } }));
    let layered = user.under(&config(json!({ "judge": { "url": "https://example.org" } })));
    assert_eq!((layered.get("judge.key_env"), layered.get("judge.window")), (None, Some(&json!(5000))));
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn any_text_reads_the_same_however_it_was_saved(text in "(\\PC|\n){0,40}") {
        for bytes in as_windows_saves(&text) {
            prop_assert_eq!(&read_text(&bytes[..], "x".as_ref(), 1000).unwrap(), &text);
        }
    }

    #[test]
    fn a_turn_limit_is_in_range_or_refused(value in r#"-?[0-9]{1,12}|[0-9]\.5|"[0-9a]"|\[\]|null|true"#) {
        let expected = value.parse::<u32>().ok().filter(|turns| (1..=10_000).contains(turns) && !value.starts_with('0'));
        let read = read(format!(r#"{{"goals": {{"max_turns": {value}}}}}"#));
        prop_assert_eq!(read.ok().and_then(|settings| settings.goals.max_turns), expected);
    }
}

#[test]
fn a_gate_or_a_limit_in_the_wrong_place_is_an_error() {
    for (json, section) in [
        (r#"{"gates": ["make"]}"#, "goals"),
        (r#"{"goal": {"max_cost": 1}}"#, "goals"),
        (r#"{"timezone": "UTC"}"#, "flags"),
    ] {
        let error = serde_json::from_str::<goal_store::Config>(json)
            .unwrap()
            .settings("config.json".as_ref())
            .unwrap_err();
        assert!(error.to_string().contains(&format!("belongs inside \"{section}\"")), "{error}");
    }
}
