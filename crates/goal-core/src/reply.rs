use crate::marker::Fence;
use crate::text;

const KEEP: usize = 1024 * 1024;

/// Collects a reply of any size in bounded memory: at least its last MiB is kept. A code fence that
/// was opened in the dropped part stays open, so that cutting a reply never makes a marker count.
#[derive(Debug, Default)]
pub struct ReplyBuffer {
    kept: String,
    fence: Fence,
    dropped: u64,
    starts_mid_line: bool,
}

impl ReplyBuffer {
    /// Appends the next piece of the reply.
    pub fn push(&mut self, piece: &str) {
        self.kept.push_str(piece);
        if self.kept.len() <= 2 * KEEP {
            return;
        }
        let at_most = self.kept.floor_char_boundary(self.kept.len() - KEEP);
        let line_start = self.kept[..at_most].rfind('\n').map(|end| end + 1);
        let cut = line_start.unwrap_or(at_most);
        let dropped = &self.kept[..cut];
        if dropped.contains("```") || dropped.contains("~~~") {
            let dropped = text::plain(dropped);
            dropped.lines().skip(self.starts_mid_line.into()).for_each(|line| self.fence.read(line));
        }
        self.starts_mid_line = line_start.is_none();
        self.dropped += cut as u64;
        self.kept.drain(..cut);
    }

    /// The reply, with a note in place of what was dropped.
    pub fn finish(self) -> String {
        if self.dropped == 0 {
            return self.kept;
        }
        let gap = if self.starts_mid_line { "[…] " } else { "" };
        format!("[{} earlier bytes left out]\n{}{gap}{}", self.dropped, self.fence.opening(), self.kept)
    }
}
