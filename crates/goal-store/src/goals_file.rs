//! `goals.json`: a view of a node's goals for other programs.

use std::io::Read;
use std::path::PathBuf;

use goal_core::Timestamp;
use goal_core::text::digest;
use serde_json::Value;

use crate::error::At;
use crate::files::{open_if_present, replace};
use crate::{Finished, Home, MAX_FILE_BYTES, Node, Query, Record, Store, StoreError, read_text};

/// A digest of the rest of the file follows, which tells anet's own output from an edit of it.
const OPENING: &str = "{\n  \"version\": 1,\n  \"anet_digest\": \"";

/// What became of `goals.json`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Published {
    /// It shows what the store has.
    Written,
    /// It holds goals that anet did not make, so it was not touched.
    LeftAlone(PathBuf),
    /// It had been edited or damaged. That version was copied here, and the file written afresh.
    SetAside(PathBuf),
}

/// Writes a node's unfinished and 50 newest finished goals to its `goals.json`.
pub async fn publish(
    store: &dyn Store,
    home: &Home,
    node: &Node,
    now: Timestamp,
) -> Result<Published, StoreError> {
    let path = node.create_folder()?.join("goals.json");
    // Without this, a slow writer could put back an older view.
    let lock = home.lock_file("view", &path.to_string_lossy())?;
    lock.lock().at("lock", &path)?;

    let mut published = Published::Written;
    let mut present = Vec::new();
    if let Some(mut file) = open_if_present(&path)?
        && file.read_to_end(&mut present).at("read", &path).map(|_| !is_untouched(&present))?
    {
        let text = read_text(&present[..], &path, MAX_FILE_BYTES).unwrap_or_default();
        let kind = match serde_json::from_str::<Value>(&text) {
            Ok(root) if holds_only_our_goals(store, &root).await? => "edited",
            Err(_) if present.starts_with(OPENING.as_bytes()) || OPENING.as_bytes().starts_with(&present) => {
                "corrupt"
            }
            _ => return Ok(Published::LeftAlone(path)),
        };
        let copy = path.with_added_extension(format!("{kind}.{}", now.format("%Y-%m-%dT%H-%M-%S-%3fZ")));
        replace(&copy, &present)?;
        published = Published::SetAside(copy);
    }

    let mut rest = String::from("\",\n  \"goals\": [");
    let goals = store.list(&Query { finished: Finished::Newest(50), ..Query::of(node) }).await?;
    for (index, stored) in goals.iter().enumerate() {
        let (_, log) = store.log(stored.goal.id(), 10).await?;
        let record = serde_json::to_string_pretty(&Record::new(stored, &log)).at("write", &path)?;
        rest += if index == 0 { "\n    " } else { ",\n    " };
        rest += &record.replace('\n', "\n    ");
    }
    rest += "\n  ]\n}\n";
    replace(&path, format!("{OPENING}{:016x}{rest}", digest(&rest)).as_bytes())?;
    Ok(published)
}

fn is_untouched(content: &[u8]) -> bool {
    let parts =
        str::from_utf8(content).ok().and_then(|text| text.strip_prefix(OPENING)?.split_at_checked(16));
    parts.is_some_and(|(stamp, rest)| stamp == format!("{:016x}", digest(rest)))
}

async fn holds_only_our_goals(store: &dyn Store, root: &Value) -> Result<bool, StoreError> {
    let Some(goals) =
        root["goals"].as_array().filter(|goals| !goals.is_empty() || root["anet_digest"].is_string())
    else {
        return Ok(false);
    };
    for goal in goals {
        match store.load(goal["goal_id"].as_str().unwrap_or_default()).await {
            Err(StoreError::NoGoal(_)) => return Ok(false),
            known => drop(known?),
        }
    }
    Ok(true)
}
