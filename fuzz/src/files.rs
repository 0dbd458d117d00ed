//! Files that anybody may have written. Whatever parses is also used, as anet would use it.

use std::hint::black_box;
use std::path::PathBuf;

use goal_core::schedule::Tz;
use goal_core::{Event, Goal, Spec};
use goal_judge::{Content, Excerpt, Source, Topic, alters_check};
use goal_store::{Config, GoalsFile, Incoming, Node, Stored};

use crate::now;

fn saved(name: &str, bytes: &[u8]) -> PathBuf {
    let path = std::env::temp_dir().join(name);
    std::fs::write(&path, bytes).expect("the temporary folder can be written");
    path
}

pub fn goals(bytes: &[u8]) {
    let file = GoalsFile::read(&saved("fuzzed-goals.json", bytes), 0).expect("it has just been written");
    black_box(file.edited_at());
    for record in file.parse().map(|contents| contents.records).unwrap_or_default() {
        let Ok(incoming) = Incoming::read(&record, Tz::UTC, now()) else { continue };
        black_box(incoming.shown());
        let spec = Spec { pace: incoming.pace, subgoals: incoming.subgoals, ..Spec::new(incoming.text) };
        let Ok(mut goal) = Goal::with_past(incoming.id, spec, incoming.past, now()) else { continue };
        let _ = goal.handle(Event::Start, now());
        // A goal that cannot be read back would make every later command fail.
        let state = serde_json::to_string(&goal).expect("a goal can be stored");
        serde_json::from_str::<Goal>(&state).expect("a stored goal can be read");
        let mut stored = Stored::new(Node::new("/project", "bot").expect("it is a node"), goal);
        stored.extra.fields = incoming.fields;
        black_box(stored.record(&[]));
    }
}

pub fn config(bytes: &[u8]) {
    let path = saved("fuzzed-config.json", bytes);
    let Ok(Some(file)) = Config::read(&path) else { return };
    let (admitted, _) = Config::default().admit(&file, &Config::default());
    for config in [admitted.under(&file), file.without_secrets()] {
        let Ok(settings) = config.settings(&path) else { continue };
        settings.apply(&mut Spec::new("fuzz"));
        black_box((settings.unknown_keys(), settings.program(), settings.permissions(), settings.rules()));
        black_box((settings.zone(), config.to_text()));
    }
}

/// A path, then the file's text before and after an edit, with `@@` between them.
pub fn test_edit(text: &str) {
    let mut parts = text.splitn(3, "@@");
    let path = parts.next().unwrap_or_default();
    let [before, after] =
        [(); 2].map(|()| parts.next().map_or(Content::Absent, |text| Content::Text(text.into())));
    black_box(alters_check(path, &before, &after));
    for source in [Source::Output, Source::Diff, Source::Speech] {
        black_box(Excerpt::of(text, &Topic::default(), source, 100).to_string());
    }
}
