use std::io;
use std::path::{Path, PathBuf};

use goal_core::Refusal;

/// Why something could not be read or kept.
#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    /// A file or folder could not be used.
    #[error("cannot {action} {}: {source}", path.display())]
    File {
        /// What was tried, such as `read`.
        action: &'static str,
        /// On what.
        path: PathBuf,
        /// What the system said.
        source: io::Error,
    },
    /// A file's content is wrong.
    #[error("{}: {problem}", path.display())]
    Content {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        problem: String,
    },
    /// The database could not be read or written. Nothing was changed.
    #[error("cannot use the store {place}: {source}")]
    Database {
        /// Where it is.
        place: String,
        /// What went wrong.
        source: Box<dyn std::error::Error + Send + Sync>,
    },
    /// A database server refuses this process, or what it asked.
    #[error("cannot use the store {place}: {source}")]
    Server {
        /// Where it is.
        place: String,
        /// What went wrong.
        source: Box<dyn std::error::Error + Send + Sync>,
    },
    /// A database server cannot be reached for now. A change that was under way may have been made.
    #[error("the store {place} is away: {source}")]
    Away {
        /// Where it is.
        place: String,
        /// What went wrong.
        source: Box<dyn std::error::Error + Send + Sync>,
    },
    /// A store's URL cannot be read.
    #[error("the store's URL cannot be used: {0}")]
    Url(&'static str),
    /// The node's goals are on a server that this process was not told of.
    #[error("node `{node}` keeps its goals in {place}")]
    Shared {
        /// The node.
        node: String,
        /// The server.
        place: String,
    },
    /// The node has joined a team, but not on the server that this process was told of.
    #[error("node `{node}` keeps its goals in {place}, and the database in use does not know it")]
    NotMember {
        /// The node.
        node: String,
        /// The server that it joined.
        place: String,
    },
    /// The goal can run only where it began.
    #[error("goal {0} belongs to another machine or folder")]
    Elsewhere(String),
    /// The claim on the goal could not be renewed in time.
    #[error("the lease on goal {0} ran out, so its work here was stopped")]
    LeaseLost(String),
    /// The database was written by a later release. It is left alone.
    #[error("the store {0} was written by a newer anet")]
    Newer(String),
    /// There is no such goal.
    #[error("there is no goal `{0}`")]
    NoGoal(String),
    /// The start of an id fits more than one goal.
    #[error("`{0}` fits several goals; give more of the id")]
    Ambiguous(String),
    /// Someone else wrote the goal first. Load it and try again.
    #[error("the goal was changed by another process")]
    Conflict,
    /// Another process holds the goal.
    #[error("goal {0} is being run by another process")]
    Held(String),
    /// Another continuous goal is working in this folder, or in one above or below it.
    #[error("another goal is working in {}", .0.display())]
    FolderBusy(PathBuf),
    /// The node has as many unfinished goals as it can hold.
    #[error("node `{0}` has 10,000 unfinished goals, which is the limit")]
    NodeFull(String),
    /// A node's name cannot be a folder's.
    #[error(
        "`{0}` is not a node name; use up to 64 characters with no spaces and none of . / \\ : * ? \" < > |"
    )]
    NodeName(String),
    /// A project's `.anet` would be the user's own.
    #[error("{} cannot be a project, because its .anet folder holds anet's own store", .0.display())]
    ProjectIsHome(PathBuf),
    /// The goal's node has put it away.
    #[error("goal {0} is archived")]
    Archived(String),
    /// The goal asks for commands from a project file, and nobody has agreed to them.
    #[error("goal {0} asks for commands that are not trusted yet")]
    Untrusted(String),
    /// The goal refused the command.
    #[error(transparent)]
    Refused(#[from] Refusal),
}

/// Names the file in an I/O error.
pub(crate) trait At<T> {
    fn at(self, action: &'static str, path: &Path) -> Result<T, StoreError>;
}

impl<T, E: Into<io::Error>> At<T> for Result<T, E> {
    fn at(self, action: &'static str, path: &Path) -> Result<T, StoreError> {
        self.map_err(|source| StoreError::File { action, path: path.into(), source: source.into() })
    }
}
