//! Starting anet again, to run on in the background.

use std::time::Duration;

use goal_process::Launch;
use goal_sched::Desk;

use crate::commands::logs;
use crate::error::{Error, Exit};

/// Returns once `is_up` holds. What the new process prints goes to `log` in the node's logs.
pub async fn start(
    desk: &Desk,
    arguments: &[&str],
    log: &str,
    is_up: impl AsyncFn() -> Result<bool, Error>,
) -> Result<(), Error> {
    let launch = Launch::new(std::env::current_exe()?)
        .args(arguments)
        .folder(&desk.node.project)
        .env("ANET_HOME", desk.home.path());
    let mut ended = std::pin::pin!(launch.detach(desk.node.open_log(log)?).map_err(|error| error.source)?);
    let mut has_ended = false;
    while !is_up().await? {
        if has_ended {
            let said = logs::tail(&desk.node.folder().join("logs").join(log), 5).unwrap_or_default().0;
            let said = Some(said.trim_end()).filter(|said| !said.is_empty());
            return Err(Error::new(
                Exit::Error,
                format!("it ended at once:\n{}", said.unwrap_or("its log is empty, so the disk may be full")),
                "run it without --detach",
            ));
        }
        has_ended = tokio::time::timeout(Duration::from_millis(5), &mut ended).await.is_ok();
    }
    Ok(())
}
