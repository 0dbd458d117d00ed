//! anet's own git calls. An agent can write `.git/config`, so none of them runs a hook or a helper.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};

use goal_process::{Ending, Launch, Stream, Supervisor};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};

/// Calls git in one folder.
#[derive(Debug, Clone)]
pub struct Git {
    /// Starts the processes.
    pub supervisor: Supervisor,
    /// The working directory.
    pub folder: PathBuf,
}

/// Why a git call failed.
#[derive(Debug, thiserror::Error)]
#[error("git {verb} failed: {cause}")]
pub struct GitError {
    verb: &'static str,
    cause: String,
}

impl Git {
    fn launch(&self, filters: &[String]) -> Launch {
        let safe =
            [("core.hooksPath", "/dev/null"), ("core.fsmonitor", "false"), ("protocol.allow", "never")];
        let mut settings: Vec<_> = safe.map(|(key, value)| (key.to_owned(), value)).into();
        settings.extend(
            filters.iter().map(|key| (key.clone(), if key.ends_with(".required") { "false" } else { "" })),
        );
        // Unlike `-c`, these variables take any key, also one that holds `=`.
        let mut launch = Launch::new("git").env("GIT_CONFIG_COUNT", settings.len().to_string());
        for (index, (key, value)) in settings.into_iter().enumerate() {
            launch = launch
                .env(format!("GIT_CONFIG_KEY_{index}"), key)
                .env(format!("GIT_CONFIG_VALUE_{index}"), value);
        }
        launch
            .args(["--no-optional-locks", "--no-replace-objects"])
            .env("GIT_NO_LAZY_FETCH", "1")
            .hide(["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_CONFIG_PARAMETERS"])
            .folder(&self.folder)
    }

    async fn output(
        &self,
        verb: &'static str,
        arguments: &[&str],
        filters: &[String],
    ) -> Result<String, GitError> {
        let error = |cause: String| GitError { verb, cause };
        let launch = self.launch(filters).args([verb]).args(arguments);
        let child = self.supervisor.spawn(&launch).map_err(|cause| error(cause.to_string()))?;
        let (mut output, mut errors) = (String::new(), String::new());
        let keep = |stream, piece: &str| {
            if stream == Stream::Out { &mut output } else { &mut errors }.push_str(piece)
        };
        match child.keep_on_failure().finish(b"", std::future::pending(), keep).await {
            Ok(Ending::Exited(0)) => Ok(output),
            Ok(_) => Err(error(goal_core::text::one_line(&errors, 400))),
            Err(cause) => Err(error(cause.to_string())),
        }
    }

    /// The settings that name content filters, which git runs whenever it reads or writes a file.
    async fn filters(&self) -> Vec<String> {
        let keys = self.output("config", &["-z", "--name-only", "--get-regexp", r"^filter\."], &[]).await;
        keys.unwrap_or_default().split_terminator('\0').map(str::to_owned).collect()
    }

    /// Makes a worktree at `path`, on a new branch from the present commit.
    pub async fn add_worktree(&self, path: &Path, branch: &str) -> Result<(), GitError> {
        let arguments = ["add", "--quiet", "-b", branch, &path.to_string_lossy(), "HEAD"];
        self.output("worktree", &arguments, &self.filters().await).await.map(drop)
    }

    /// Removes a worktree that was never used, and its branch.
    pub async fn remove_worktree(&self, path: &Path, branch: &str) -> Result<(), GitError> {
        self.output("worktree", &["remove", "--force", &path.to_string_lossy()], &[]).await?;
        self.output("branch", &["-D", branch], &[]).await.map(drop)
    }

    /// Whether git tracks anything at or under a path.
    pub async fn tracks(&self, path: &str) -> bool {
        self.output("ls-files", &["--", path], &[]).await.is_ok_and(|files| !files.is_empty())
    }

    /// The repository's own folder, and the commit that is checked out if there is one yet.
    pub(crate) async fn head(&self) -> Option<(PathBuf, Option<String>)> {
        let output =
            self.output("rev-parse", &["--absolute-git-dir", "--revs-only", "HEAD"], &[]).await.ok()?;
        let mut lines = output.lines();
        Some((lines.next()?.into(), lines.next().map(str::to_owned)))
    }

    /// Each tracked file, with the blob that holds its present content if git has one.
    pub(crate) async fn index(&self) -> Result<HashMap<String, Option<String>>, GitError> {
        let listing =
            self.output("ls-files", &["-z", "-v", "--stage", "--modified"], &self.filters().await).await?;
        Ok(parse_index(&listing))
    }

    /// Passes each blob's content to `take`, or `None` for one that git no longer has.
    pub(crate) async fn read_blobs(
        &self,
        ids: &[String],
        most_bytes: u64,
        mut take: impl FnMut(usize, Option<&[u8]>) -> io::Result<()>,
    ) -> io::Result<()> {
        let launch = self.launch(&[]).args(["cat-file", "--batch"]);
        let mut child = self.supervisor.spawn(&launch).map_err(io::Error::other)?;
        child.stderr = None;
        let (mut input, output) =
            child.stdin.take().zip(child.stdout.take()).ok_or(io::ErrorKind::BrokenPipe)?;
        let mut output = BufReader::new(output);
        let (mut header, mut content) = (String::new(), Vec::new());
        for (index, id) in ids.iter().enumerate() {
            header.clear();
            if input.write_all(format!("{id}\n").as_bytes()).await.is_ok() {
                output.read_line(&mut header).await?;
            }
            let size = header.split_whitespace().nth(2).and_then(|size| size.parse::<u64>().ok());
            let mut body = (&mut output).take(size.map_or(0, |size| size + 1));
            content.clear();
            if size.is_some_and(|size| size <= most_bytes) {
                body.read_to_end(&mut content).await?;
            }
            tokio::io::copy(&mut body, &mut tokio::io::sink()).await?;
            take(index, content.strip_suffix(b"\n"))?;
        }
        drop(input);
        child.finish(b"", std::future::pending(), |_, _| {}).await.map(drop)
    }
}

/// Reads records such as `H 100644 <blob> 0\t<path>`. Any other tag means that the file is modified,
/// unmerged, or marked so that git does not look at it.
fn parse_index(listing: &str) -> HashMap<String, Option<String>> {
    let mut files = HashMap::new();
    for (fields, path) in listing.split('\0').filter_map(|record| record.split_once('\t')) {
        let blob = match fields.split(' ').collect::<Vec<_>>()[..] {
            [_, "160000", ..] => continue,
            ["H", _, blob, "0"] if !files.contains_key(path) => Some(blob.to_owned()),
            _ => None,
        };
        files.insert(path.to_owned(), blob);
    }
    files
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_modified_file_has_no_blob_whatever_its_name(path in "[^\0]{1,20}") {
            let clean = format!("H 100644 ab12 0\t{path}\0");
            prop_assert_eq!(&super::parse_index(&clean)[&path], &Some("ab12".to_owned()));
            prop_assert_eq!(&super::parse_index(&format!("{clean}C 100644 ab12 0\t{path}\0"))[&path], &None);
        }
    }
}
