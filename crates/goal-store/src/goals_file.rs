//! `goals.json`: a view of a node's goals for other programs, and a way for them to ask for changes.

use std::collections::HashMap;
use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use goal_core::Timestamp;
use goal_core::text::digest;
use memchr::memmem;
use serde_json::{Map, Value};

use crate::error::At;
use crate::files::{read_if_present, read_json, replace, replace_if};
use crate::{NodeStore, Query, StoreError};

/// A digest of the rest of the file follows, which tells this store's own output from anything else.
const OPENING: &str = "{\n  \"version\": 1,\n  \"anet_digest\": \"";
const RECORD_START: &str = "\n    {\n      \"goal_id\": ";
const REVISION: &str = "\n      \"revision\": ";
const RECORD_END: &str = "\n    }";

/// A `goals.json` as it was when it was read.
#[derive(Debug)]
pub struct GoalsFile {
    path: PathBuf,
    /// Makes the digest differ from one node and store to the next.
    salt: u64,
    bytes: Vec<u8>,
    metadata: Option<Metadata>,
    /// Whether its digest holds.
    is_own: bool,
}

/// What is in a file that someone else wrote.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Contents {
    /// The records, unchecked.
    pub records: Vec<Value>,
    /// Root fields to preserve.
    pub fields: Map<String, Value>,
    /// Whether anet wrote it first.
    pub was_anets: bool,
}

impl GoalsFile {
    /// Reads a file that need not exist.
    pub fn read(path: &Path, salt: u64) -> Result<GoalsFile, StoreError> {
        let (bytes, metadata) = read_if_present(path)?.unzip();
        let bytes = bytes.unwrap_or_default();
        let is_own = digest_and_rest(&bytes).is_some_and(|(found, rest)| found == stamp(rest, salt));
        Ok(GoalsFile { path: path.into(), salt, bytes, metadata, is_own })
    }

    /// Reads a file that must exist.
    pub fn read_required(path: &Path) -> Result<GoalsFile, StoreError> {
        fs::metadata(path).at("read", path)?;
        GoalsFile::read(path, 0)
    }

    /// Its bytes.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// When someone else last wrote it, or `None` if it is missing or as this store left it.
    pub fn edited_at(&self) -> Option<Timestamp> {
        let metadata = self.metadata.as_ref().filter(|_| !self.is_own)?;
        Timestamp::from_timestamp(metadata.ctime(), metadata.ctime_nsec() as u32)
    }

    /// What it holds.
    pub fn parse(&self) -> Result<Contents, StoreError> {
        let mut fields = read_json(&self.bytes[..], &self.path)?;
        let was_anets = fields.shift_remove("anet_digest").is_some();
        match (fields.shift_remove("version"), fields.shift_remove("goals")) {
            (Some(version), Some(Value::Array(records))) if version == 1 => {
                Ok(Contents { records, fields, was_anets })
            }
            _ => Err(StoreError::Content {
                path: self.path.clone(),
                problem: "it needs \"version\": 1 and a list of \"goals\"".into(),
            }),
        }
    }

    /// Keeps some bytes beside it as `goals.json.<kind>.<time>`, and returns where.
    pub fn keep_aside(&self, kind: &str, bytes: &[u8], now: Timestamp) -> Result<PathBuf, StoreError> {
        let copy = self.path.with_added_extension(format!("{kind}.{}", now.format("%Y-%m-%dT%H-%M-%S-%3fZ")));
        replace(&copy, bytes).map(|()| copy)
    }

    /// The text of a file with these goals, their ten latest entries, and these root fields.
    pub async fn render(
        &self,
        store: &dyn NodeStore,
        goals: &Query,
        fields: &Map<String, Value>,
    ) -> Result<String, StoreError> {
        let written = self.records();
        let mut rest = String::from("\",\n  \"goals\": [");
        for (index, (id, revision)) in store.revisions(goals).await?.iter().enumerate() {
            rest += if index == 0 { "" } else { "," };
            // One change among thousands of goals should not cost reading them all.
            match written.get(&(id.as_str(), *revision)) {
                Some(text) => rest += text,
                None => {
                    let record = store.load(id).await?.record(&store.log(id, 10).await?.1);
                    rest += &format!("\n{record:#}").replace('\n', "\n    ");
                }
            }
        }
        rest += "\n  ]";
        for (name, value) in fields {
            rest += &format!(",\n{}: {value:#}", Value::from(name.as_str())).replace('\n', "\n  ");
        }
        rest += "\n}\n";
        Ok(format!("{OPENING}{}{rest}", stamp(&rest, self.salt)))
    }

    /// The text of each record that this store wrote, by id and revision.
    fn records(&self) -> HashMap<(&str, u64), &str> {
        let text = digest_and_rest(&self.bytes).filter(|_| self.is_own).unwrap_or_default().1;
        let text = &text[..memmem::find(text.as_bytes(), b"\n  ]").unwrap_or(0)];
        let (end, revision) = (memmem::Finder::new(RECORD_END), memmem::FinderRev::new(REVISION));
        let record = |start: usize| {
            let record: &str = &text[start..];
            let id = record[RECORD_START.len()..].split('"').nth(1)?;
            let record = &record[..end.find(record.as_bytes())? + RECORD_END.len()];
            let number = record[revision.rfind(record)? + REVISION.len()..].split([',', '\n']).next()?;
            Some(((id, number.parse().ok()?), record))
        };
        memmem::find_iter(text.as_bytes(), RECORD_START).filter_map(record).collect()
    }

    /// Replaces the file atomically, unless someone has written it since it was read. Says whether it
    /// now holds `text`.
    pub fn replace(&self, text: &str) -> Result<bool, StoreError> {
        if self.bytes == text.as_bytes()
            && self.metadata.as_ref().is_some_and(|file| file.mode() & 0o077 == 0)
        {
            return Ok(true);
        }
        replace_if(&self.path, self.metadata.as_ref().map(|_| &self.bytes[..]), text.as_bytes())
    }
}

fn digest_and_rest(bytes: &[u8]) -> Option<(&str, &str)> {
    str::from_utf8(bytes).ok()?.strip_prefix(OPENING)?.split_at_checked(16)
}

fn stamp(rest: &str, salt: u64) -> String {
    format!("{:016x}", digest(rest) ^ salt)
}
