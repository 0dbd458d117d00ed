//! `anet mcp`.

use std::io;
use std::net::Ipv4Addr;
use std::path::PathBuf;
use std::sync::Arc;

use clap::Args;
use goal_sched::Desk;
use goal_server::{LoopTools, mcp};
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use crate::error::{Error, Exit};
use crate::machine::Machine;
use crate::signals::Signals;
use crate::ui;

/// Serve a node's six self-management tools over MCP, whether or not it is running
#[derive(Debug, Args)]
pub struct McpArgs {
    /// The node
    node: String,
    /// Serve HTTP on loopback instead of stdio, and print the URL and the token
    #[arg(long)]
    http: bool,
    /// The port [default: a free one]
    #[arg(long, requires = "http")]
    port: Option<u16>,
    /// The project [default: the one around this folder]
    #[arg(long, value_name = "PATH")]
    project: Option<PathBuf>,
    /// Pass each call to the node that listens here. Its agents get this in place of the store's password.
    #[arg(long, hide = true)]
    relay: Option<PathBuf>,
}

pub async fn execute(args: McpArgs) -> Result<Exit, Error> {
    if let Some(socket) = args.relay {
        return Ok(mcp::serve_stdio(Arc::new(goal_server::socket::RelayedTools(socket)))
            .await
            .map(|()| Exit::Success)?);
    }
    if let Some(project) = &args.project {
        std::env::set_current_dir(project).map_err(|error| {
            Error::usage(format!("cannot use {}: {error}", project.display()), "check --project")
        })?;
    }
    Machine::with(async |machine| serve(machine, &args).await).await
}

async fn serve(machine: &Machine, args: &McpArgs) -> Result<Exit, Error> {
    let desk = machine.node(&args.node).await?;
    if args.http {
        let (server, variables) = serve_http(&desk, args.port.unwrap_or(0), Signals::listen()?.first).await?;
        variables.iter().for_each(|(name, value)| ui::print(ui::PLAIN, format!("{name}={value}")));
        server.await?;
    } else {
        mcp::serve_stdio(Arc::new(LoopTools { desk })).await?;
    }
    Ok(Exit::Success)
}

/// The server, and the variables that say where it is and hold its token.
pub async fn serve_http(
    desk: &Desk,
    port: u16,
    stop: CancellationToken,
) -> Result<(impl Future<Output = io::Result<()>> + use<>, [(String, String); 2]), Error> {
    let listener = listen(port).await?;
    let preset = std::env::var("LOOPS_MCP_TOKEN").ok().filter(|token| !token.trim().is_empty());
    let token = preset.unwrap_or_else(|| uuid::Uuid::new_v4().simple().to_string());
    let variables = [
        ("LOOPS_MCP_URL".into(), format!("http://{}/mcp", listener.local_addr()?)),
        ("LOOPS_MCP_TOKEN".into(), token.clone()),
    ];
    Ok((mcp::serve_http(listener, token, Arc::new(LoopTools { desk: desk.clone() }), stop), variables))
}

/// Listens on loopback.
pub async fn listen(port: u16) -> Result<TcpListener, Error> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await;
    listener.map_err(|error| {
        Error::new(
            Exit::Error,
            format!("cannot listen on port {port}: {error}"),
            "choose another with --port",
        )
    })
}
