//! What whoever asked for a loop is told about its wakes.

use crate::{Entry, FailureClass, Goal, Happening, PauseReason, Status, Timestamp};

/// One wake, or one stop, in short.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Report {
    /// When it ended.
    pub at: Timestamp,
    /// How.
    pub kind: ReportKind,
    /// The reply, or the cause of a failure and then the reply.
    pub text: String,
    /// How many of the entries this and the reports before it stand for.
    pub entries: usize,
}

/// How a wake ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ReportKind {
    /// It was ok, and the goal goes on.
    Progress,
    /// The goal is complete.
    Done,
    /// It failed, or the goal stopped by itself.
    Failed,
}

impl Report {
    /// The reports in a stretch of a goal's history. `is_latest` says that no entry follows. A wake whose
    /// end is not among the entries gets none yet.
    pub fn all_in(goal: &Goal, entries: &[Entry], is_latest: bool) -> Vec<Report> {
        let mut wakes: Vec<_> =
            entries.chunk_by(|_, next| !matches!(next.what, Happening::TurnStarted { .. })).collect();
        if (is_latest && goal.has_work()) || (!is_latest && wakes.len() > 1) {
            wakes.pop();
        }
        let mut counted = 0;
        let report = |wake: &[Entry]| {
            counted += wake.len();
            Report::of(wake, counted)
        };
        wakes.into_iter().filter_map(report).collect()
    }

    fn of(wake: &[Entry], entries: usize) -> Option<Report> {
        let (mut reply, mut ending, mut at) = (None, None, None);
        for entry in wake {
            match &entry.what {
                Happening::TurnFinished { reply: said, .. } => reply = Some(said.clone()),
                // These are waited out, and the wake goes on.
                Happening::TurnFailed { failure, .. } | Happening::CheckFailed { failure }
                    if !matches!(failure.class, FailureClass::Other | FailureClass::Auth) =>
                {
                    continue;
                }
                Happening::TurnFailed { .. } | Happening::CheckFailed { .. } => {
                    ending = Some((ReportKind::Failed, &entry.what))
                }
                // The judge answered at a later try.
                Happening::Verdict { .. } if ending.take().is_none() && reply.is_none() => continue,
                Happening::Verdict { .. } => {}
                Happening::Stopped { status: Status::Complete(_), .. } => {
                    ending = Some((ReportKind::Done, &entry.what))
                }
                Happening::Stopped { status, .. }
                    if !matches!(status, Status::Cancelled | Status::Paused(PauseReason::ByHand)) =>
                {
                    ending = Some((ReportKind::Failed, &entry.what))
                }
                _ => continue,
            }
            at = Some(entry.at);
        }
        let (kind, text) = match (ending, reply) {
            (None, reply) => (ReportKind::Progress, reply?),
            (Some((ReportKind::Failed, cause)), Some(reply)) => {
                (ReportKind::Failed, format!("{cause}\n\n{reply}"))
            }
            (Some((kind, cause)), reply) => (kind, reply.unwrap_or_else(|| cause.to_string())),
        };
        Some(Report { at: at?, kind, text, entries })
    }
}
