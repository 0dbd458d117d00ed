//! What a message to a node asks for.

/// Where a message goes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Route<'a> {
    /// To the scheduler, as the text after the command, for [`Schedule::split`](crate::schedule::Schedule::split).
    Schedule(&'a str),
    /// To the node's conversation, unchanged.
    Conversation,
}

const FOR_OLD_SENDERS: &str =
    "Note: /goal and /loop still schedule from this sender, but please use /aloop for that.";
const FOR_THE_DASHBOARD: &str =
    "Note: this /goal or /loop went to the conversation; use /aloop to schedule it.";

impl<'a> Route<'a> {
    /// Routes a message, and gives the notice that must lead the reply, if any. `from_dashboard` says
    /// that it arrived from an authenticated dashboard or chat; nothing in a message can claim that.
    pub fn of(message: &'a str, from_dashboard: bool) -> (Route<'a>, Option<&'static str>) {
        let Some((name, rest)) = crate::chat::slash_command(message) else {
            return (Route::Conversation, None);
        };
        match name.as_str() {
            "aloop" | "agoal" => (Route::Schedule(rest), None),
            "loop" | "goal" if from_dashboard => {
                let split = crate::schedule::Schedule::split(
                    rest,
                    crate::schedule::Tz::UTC,
                    crate::Timestamp::UNIX_EPOCH,
                );
                (Route::Conversation, split.is_ok().then_some(FOR_THE_DASHBOARD))
            }
            "loop" | "goal" => (Route::Schedule(rest), Some(FOR_OLD_SENDERS)),
            _ => (Route::Conversation, None),
        }
    }
}
