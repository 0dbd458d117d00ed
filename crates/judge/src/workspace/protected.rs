//! Which files are protected.

use std::io;
use std::path::{Path, PathBuf};

use goal_core::Protection;
use goal_core::permission::resolve;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::Tracker;
use super::files::{self, Stamp};
use crate::Content;

#[derive(Default)]
pub(super) struct Protected {
    protection: Protection,
    /// The goal's folder, from the root.
    folder: PathBuf,
    patterns: Vec<Gitignore>,
    except: Vec<Gitignore>,
    scripts: Vec<String>,
    /// Ignored files and folders that are protected by their full names.
    named: Vec<String>,
    pub(super) unmatched: Vec<String>,
    /// How many tracked files are protected.
    pub(super) count: usize,
}

/// Checks that each pattern can be read. The error names the first that cannot.
pub fn check_patterns(protection: &Protection) -> io::Result<()> {
    protection
        .patterns
        .iter()
        .chain(&protection.except)
        .try_for_each(|pattern| matcher(pattern, Path::new("/")).map(drop))
}

fn matcher(pattern: &str, folder: &Path) -> io::Result<Gitignore> {
    let pattern = pattern.trim();
    let inside = pattern.strip_prefix(&*folder.to_string_lossy()).or(pattern.strip_prefix('.'));
    let line =
        inside.filter(|rest| rest.starts_with('/')).unwrap_or(if pattern == "." { "*" } else { pattern });
    if line.starts_with('!') {
        return Err(io::Error::other(format!(
            "the pattern `{pattern}` starts with `!`; use --unprotect for exceptions"
        )));
    }
    let mut builder = GitignoreBuilder::new("");
    builder
        .allow_unclosed_class(false)
        .add_line(None, line)
        .and_then(|builder| builder.build())
        .map_err(io::Error::other)
}

impl Protected {
    fn matches(&self, pattern: &Gitignore, path: &str) -> bool {
        let inside = Path::new(path).strip_prefix(&self.folder);
        inside.is_ok_and(|inside| pattern.matched_path_or_any_parents(inside, false).is_ignore())
    }

    pub(super) fn covers(&self, path: &str) -> bool {
        let any = |patterns: &[Gitignore]| patterns.iter().any(|pattern| self.matches(pattern, path));
        (self.scripts.iter().any(|script| script == path) || any(&self.patterns)) && !any(&self.except)
    }

    /// Whether a path is watched in spite of the ignore rules.
    pub(super) fn names(&self, path: &str) -> bool {
        self.named.iter().any(|named| Path::new(path).starts_with(named))
    }
}

impl Tracker {
    pub(super) fn protect(&mut self, protection: &Protection) -> io::Result<()> {
        if self.protected.protection == *protection {
            return Ok(());
        }
        let (root, folder) = (self.place.root.clone(), self.place.folder.clone());
        let from_root =
            |path: &Path| Some(resolve(&folder, path).strip_prefix(&root).ok()?.to_str()?.to_owned());
        let matchers =
            |patterns: &[String]| patterns.iter().map(|p| matcher(p, &folder)).collect::<io::Result<_>>();
        // A script that is a link is protected together with what it points to.
        let targets = protection.scripts.iter().filter_map(|script| folder.join(script).canonicalize().ok());
        let scripts =
            protection.scripts.iter().cloned().chain(targets).filter_map(|script| from_root(&script));
        let mut protected = Protected {
            protection: protection.clone(),
            folder: from_root(&folder).unwrap_or_default().into(),
            patterns: matchers(&protection.patterns)?,
            except: matchers(&protection.except)?,
            scripts: scripts.filter(|script| self.is_script(script)).collect(),
            ..Protected::default()
        };

        let literal = protection
            .patterns
            .iter()
            .filter_map(|pattern| from_root(Path::new(pattern.trim().trim_end_matches("/**"))));
        for path in literal.chain(protected.scripts.clone()).filter(|path| !path.is_empty()) {
            let (stamp, is_folder) = Stamp::of(&self.root, path.as_str());
            if stamp != Stamp::ABSENT && self.ignores.matched(&path, is_folder).is_ignore() {
                protected.named.push(path.clone());
                if is_folder {
                    self.folders.insert(path.clone(), Stamp::UNSURE);
                }
            }
            if stamp != Stamp::ABSENT && !is_folder {
                self.track(path);
            }
        }
        self.protected = protected;
        if !self.protected.named.is_empty() {
            self.discover()?;
        }

        let protected = &mut self.protected;
        self.files.iter_mut().for_each(|file| file.is_protected = protected.covers(&file.path));
        protected.count = self.files.iter().filter(|file| file.is_protected).count();
        let matches_nothing =
            |pattern: &Gitignore| !self.files.iter().any(|file| protected.matches(pattern, &file.path));
        let patterns = protection.patterns.iter().zip(&protected.patterns);
        protected.unmatched =
            patterns.filter(|(_, pattern)| matches_nothing(pattern)).map(|(text, _)| text.clone()).collect();
        Ok(())
    }

    /// A program that the goal is to build is no script, and must be free to change. A file that was
    /// there before turn 1 is judged as it was then, or making it binary would unprotect it.
    fn is_script(&self, path: &str) -> bool {
        let original = self.by_path.get(path).and_then(|index| self.files[*index].original.as_ref());
        let bytes = match original {
            Some(original) if original.blob.is_some() => return true,
            Some(original) => self.originals.read(original),
            None => files::read(&self.place.root.join(path), false).bytes,
        };
        matches!(files::content(bytes), Content::Text(_))
    }
}
