//! Finding nodes, and starting the processes that a page asks for.

use std::time::Duration;

use axum::http::StatusCode;
use goal_core::text::{digest, ends};
use goal_process::{Ending, Launch, Supervisor};
use goal_sched::Desk;
use goal_store::Node;

use super::{Problem, Site};
use crate::socket::{Attachment, Visitor};

const START_WITHIN: Duration = Duration::from_secs(60);

/// What stands for a node in a URL.
pub(super) fn key(node: &Node) -> String {
    format!("{:016x}", digest(&node.claim_key()))
}

impl Site {
    pub(super) fn is_here(&self, node: &Node) -> bool {
        self.has_project && node.project == self.desk.node.project
    }

    /// This project's first.
    pub(super) async fn nodes(&self) -> Result<Vec<Node>, Problem> {
        let mut nodes = Node::all(&*self.desk.store).await?;
        nodes.retain(|node| node.project.is_dir());
        if self.has_project && !nodes.iter().any(|node| self.is_here(node)) {
            nodes.push(self.desk.node.clone());
        }
        nodes.sort_by_key(|node| (!self.is_here(node), node.clone()));
        Ok(nodes)
    }

    /// The node with this key, or the first.
    pub(super) async fn node(&self, wanted: Option<&str>) -> Result<Desk, Problem> {
        let node =
            self.nodes().await?.into_iter().find(|node| wanted.is_none_or(|wanted| key(node) == wanted));
        let missing = || {
            Problem(
                StatusCode::NOT_FOUND,
                "There is no such node. Make one with `anet node create`, in a project's folder.".into(),
            )
        };
        Ok(self.desk(&node.ok_or_else(missing)?))
    }

    /// Runs `anet` in a node's project. Its complaint, which has a next step, is the problem.
    pub(super) async fn anet(&self, desk: &Desk, arguments: &[&str]) -> Result<(), Problem> {
        let launch = Launch::new(&self.program)
            .args(arguments)
            .folder(&desk.node.project)
            .env("ANET_HOME", desk.home.path());
        let mut said = String::new();
        let sink =
            |stream, piece: &str| said.push_str(if stream == goal_process::Stream::Err { piece } else { "" });
        match Supervisor::default()
            .spawn(&launch)?
            .finish(&[], tokio::time::sleep(START_WITHIN), sink)
            .await?
        {
            Ending::Exited(0) => Ok(()),
            ending => Err(Problem::bad(
                said.split_once("error: ")
                    .map_or(format!("anet {ending}"), |(_, why)| ends(why, 2000).into()),
            )),
        }
    }

    /// Joins a node's conversation, if the node is running.
    pub(super) async fn attach(&self, desk: &Desk, can_answer: bool) -> Option<Attachment> {
        let (socket, visitor) = (
            desk.home.socket(&desk.node).ok()?,
            Visitor { is_dashboard: true, can_answer, ..Visitor::default() },
        );
        tokio::time::timeout(Duration::from_secs(2), Attachment::open(&socket, visitor)).await.ok()?.ok()
    }

    /// The same, after starting the node for as long as the dashboard runs, if need be.
    pub(super) async fn attach_or_start(&self, desk: &Desk) -> Result<Attachment, Problem> {
        let silent = || {
            Problem::bad(format!(
                "Node `{0}` does not answer; `anet logs {0}` shows what it is doing.",
                desk.node.name
            ))
        };
        if !desk.is_running().await? {
            self.anet(desk, &["node", "start", "--detach", "--while-attached", "--", &desk.node.name])
                .await?;
            let mut anchor = self.attach(desk, false).await.ok_or_else(silent)?;
            tokio::spawn(async move { while anchor.next().await.is_ok() {} });
        }
        self.attach(desk, false).await.ok_or_else(silent)
    }
}
