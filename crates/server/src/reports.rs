//! Wake reports that have not reached whoever asked for the loop. They are the goal's history from a
//! stored mark on, so none is lost.

use goal_core::text::plain;
use goal_core::{Report, ReportKind};
use goal_store::{NodeStore, StoreError, Stored};

const ENTRIES_AT_ONCE: u64 = 200;
const REPLY_CHARACTERS: usize = 2000;

pub(crate) struct Undelivered {
    pub(crate) goal_id: String,
    pub(crate) is_failure: bool,
    pub(crate) text: String,
    /// The mark to store once it is delivered.
    mark: u64,
}

/// As much of a reply as Agent Network passes on.
pub(crate) fn shortened(reply: &str) -> String {
    let reply = plain(reply);
    let cut = reply.char_indices().nth(REPLY_CHARACTERS).map(|(at, _)| format!("{}…", &reply[..at]));
    cut.unwrap_or(reply.into_owned())
}

/// Who asked for a goal, and whether through the hub.
pub(crate) fn asker(stored: &Stored) -> Option<(&str, bool)> {
    let fields = &stored.extra.fields;
    Some((fields.get("report_to")?.as_str()?, fields.contains_key("parent_task_id")))
}

/// A goal's oldest undelivered reports, in Agent Network's shape and signed with `name`.
pub(crate) async fn undelivered(
    store: &dyn NodeStore,
    stored: &Stored,
    name: &str,
) -> Result<Vec<Undelivered>, StoreError> {
    let (goal, mut mark) = (&stored.goal, stored.extra.delivered);
    loop {
        let entries = store.entries(goal.id(), mark..mark + ENTRIES_AT_ONCE).await?;
        // A wake that began after the goal was read would pass for one that is over.
        if store.load(goal.id()).await?.revision != stored.revision {
            return Ok(Vec::new());
        }
        let is_latest = (entries.len() as u64) < ENTRIES_AT_ONCE;
        let reports = Report::all_in(goal, &entries, is_latest);
        if reports.is_empty() && !is_latest {
            // Half, so that a wake that the page cut in two is read whole next.
            mark += ENTRIES_AT_ONCE / 2;
            continue;
        }
        let shaped = |report: Report| {
            let kind = match report.kind {
                ReportKind::Progress => "进度汇报",
                ReportKind::Done => "已完成",
                ReportKind::Failed => "执行失败",
            };
            Undelivered {
                goal_id: goal.id().into(),
                is_failure: report.kind == ReportKind::Failed,
                text: format!("[{name}] /aloop {} {kind}\n\n{}", goal.short_id(), shortened(&report.text)),
                mark: mark + report.entries as u64,
            }
        };
        return Ok(reports.into_iter().map(shaped).collect());
    }
}

/// Marks a report, and all before it, as delivered.
pub(crate) async fn acknowledge(store: &dyn NodeStore, report: &Undelivered) -> Result<(), StoreError> {
    let mut stored = store.load(&report.goal_id).await?;
    stored.extra.delivered = stored.extra.delivered.max(report.mark);
    store.annotate(&report.goal_id, &stored.extra, stored.archived).await
}
