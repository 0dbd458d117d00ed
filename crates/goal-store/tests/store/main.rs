#![allow(clippy::unwrap_used)]

mod conformance;
mod goals_file;
mod places;
#[cfg(feature = "postgres")]
mod postgres;
mod settings;
mod sqlite;

use goal_core::{Goal, Spec, Timestamp};
use goal_store::{Home, Node, SqliteStore};

struct Scratch {
    folder: tempfile::TempDir,
    home: Home,
    node: Node,
}

impl Scratch {
    fn new() -> Scratch {
        let folder = tempfile::tempdir().unwrap();
        let project = folder.path().canonicalize().unwrap().join("project");
        std::fs::create_dir(&project).unwrap();
        Scratch {
            home: Home::create(&folder.path().join("home")).unwrap(),
            node: Node::new(project, "default").unwrap(),
            folder,
        }
    }

    fn open(&self) -> SqliteStore {
        SqliteStore::open(&self.home).unwrap()
    }
}

fn at(seconds: i64) -> Timestamp {
    Timestamp::from_timestamp(1_800_000_000 + seconds, 0).unwrap()
}

fn goal(id: &str) -> Goal {
    Goal::new(id, Spec::new("tidy up"), at(0)).unwrap()
}

fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { rng_seed, failure_persistence: None, ..Default::default() }
}
