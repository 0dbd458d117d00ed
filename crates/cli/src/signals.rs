use std::io;

use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

/// The first signal asks for an orderly stop, and a second for one at once.
#[derive(Clone, Default)]
pub struct Signals {
    pub first: CancellationToken,
    pub second: CancellationToken,
}

impl Signals {
    pub fn listen() -> io::Result<Signals> {
        let signals = Signals::default();
        for kind in
            [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::quit(), SignalKind::hangup()]
        {
            let is_hangup = kind == SignalKind::hangup();
            // A handler would undo `nohup`, and stop an overnight run at logout.
            if is_hangup && goal_process::ignores_hangups() {
                continue;
            }
            let (mut stream, signals) = (signal(kind)?, signals.clone());
            tokio::spawn(async move {
                while stream.recv().await.is_some() {
                    // A closing terminal sends its hang-up twice.
                    if signals.first.is_cancelled() && !is_hangup {
                        signals.second.cancel();
                    }
                    signals.first.cancel();
                }
            });
        }
        Ok(signals)
    }
}
