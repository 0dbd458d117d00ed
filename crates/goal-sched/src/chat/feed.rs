//! What every terminal and page sees of a conversation. Each reads at its own pace, so none holds a turn up.

use std::collections::VecDeque;
use std::sync::Arc;

use goal_core::text::ends;
use serde::{Deserialize, Serialize};
use tokio::sync::{Mutex, watch};

use crate::Answer;
use crate::describe::Tone;

/// More than one turn can show, so that only a reader that is turns behind misses anything.
const MOST_BYTES: usize = 2 * 1024 * 1024;
const MOST_ITEM_BYTES: usize = 640 * 1024;
const BYTES_AN_ITEM: usize = 64;

/// One piece of a conversation. Its text may hold anything.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Item {
    /// One more than the item before.
    pub number: u64,
    /// Whose words these are.
    pub kind: ItemKind,
    /// The words.
    pub text: String,
}

/// Whose words an item holds.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ItemKind {
    /// A person's, by the name of the sender or of where they typed.
    Person(String),
    /// Whole lines of the agent's reply.
    Agent,
    /// A tool that the agent starts.
    Tool,
    /// What the agent's program prints beside its reply.
    Aside,
    /// anet's.
    Note(Tone),
    /// anet's, about the goal or loop with this id, which begins here.
    Card(String),
}

/// How a conversation stands.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ChatState {
    /// Whether a turn or a check is running or about to.
    pub is_busy: bool,
    /// Whether its node runs only while somebody is attached.
    pub is_transient: bool,
    /// The ids of its goal and its loop.
    pub goals: Vec<String>,
    /// A permission request that waits for a person, by a number that an answer must give.
    pub question: Option<(u64, String)>,
}

/// The latest part of a conversation.
#[derive(Debug, Clone, Default)]
pub struct Transcript {
    /// How it stands.
    pub state: ChatState,
    items: VecDeque<Item>,
    bytes: usize,
}

impl Transcript {
    /// Adds an item, and forgets the oldest if there are too many.
    pub fn push(&mut self, item: Item) {
        self.bytes += item.size();
        self.items.push_back(item);
        while let Some(oldest) = self.items.pop_front_if(|_| self.bytes > MOST_BYTES) {
            self.bytes -= oldest.size();
        }
    }

    /// The number that the next item gets.
    pub fn end(&self) -> u64 {
        self.items.back().map_or(0, |last| last.number + 1)
    }

    /// The items from this number on.
    pub fn since(&self, number: u64) -> impl Iterator<Item = &Item> {
        self.items.range(self.items.partition_point(|item| item.number < number)..)
    }

    /// The latest items that fit into about this many bytes.
    pub fn tail(&self, mut bytes: usize) -> impl Iterator<Item = &Item> {
        let fit = self
            .items
            .iter()
            .rev()
            .take_while(|item| bytes.checked_sub(item.size()).map(|left| bytes = left).is_some());
        self.items.range(self.items.len() - fit.count()..)
    }
}

impl Item {
    fn size(&self) -> usize {
        self.text.len() + BYTES_AN_ITEM
    }
}

/// How many are following a conversation.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Audience {
    /// Terminals and pages.
    pub attached: usize,
    /// Those of them where a person could answer a question.
    pub attended: usize,
}

/// A running node's conversation.
#[derive(Debug, Default)]
pub struct Feed {
    transcript: watch::Sender<Transcript>,
    audience: watch::Sender<Audience>,
    answer: watch::Sender<Option<(u64, Answer)>>,
    /// Agents may ask about several tools at once.
    asking: Mutex<()>,
}

/// Counts one terminal or page among the [`Audience`] until it is dropped.
#[derive(Debug)]
pub struct Attendance(Arc<Feed>, bool);

impl Drop for Attendance {
    fn drop(&mut self) {
        self.0.audience.send_modify(|all| {
            (all.attached, all.attended) = (all.attached - 1, all.attended - usize::from(self.1))
        });
    }
}

impl Feed {
    /// Follows the conversation.
    pub fn transcript(&self) -> watch::Receiver<Transcript> {
        self.transcript.subscribe()
    }

    /// Follows who follows it.
    pub fn audience(&self) -> watch::Receiver<Audience> {
        self.audience.subscribe()
    }

    /// Joins the audience.
    pub fn attend(self: &Arc<Self>, can_answer: bool) -> Attendance {
        self.audience.send_modify(|all| {
            (all.attached, all.attended) = (all.attached + 1, all.attended + usize::from(can_answer))
        });
        Attendance(self.clone(), can_answer)
    }

    /// Adds an item, and returns its number.
    pub fn post(&self, kind: ItemKind, text: &str) -> u64 {
        let (text, mut number) = (ends(text, MOST_ITEM_BYTES).into_owned(), 0);
        self.transcript.send_modify(|transcript| {
            number = transcript.end();
            transcript.push(Item { number, kind, text });
        });
        number
    }

    /// Answers the open question, if it has this number. The first answer counts.
    pub fn answer(&self, number: u64, answer: Answer) {
        self.answer.send_if_modified(|given| {
            let is_open =
                self.transcript.borrow().state.question.as_ref().is_some_and(|(open, _)| *open == number);
            let counts = is_open && given.is_none_or(|(earlier, _)| earlier != number);
            *given = if counts { Some((number, answer)) } else { *given };
            counts
        });
    }

    pub(super) fn note(&self, tone: Tone, text: &str) {
        self.post(ItemKind::Note(tone), text);
    }

    pub(crate) fn set_state(&self, change: impl FnOnce(&mut ChatState)) {
        self.transcript.send_if_modified(|transcript| {
            let before = transcript.state.clone();
            change(&mut transcript.state);
            transcript.state != before
        });
    }

    pub(super) async fn ask(&self, request: String) -> Answer {
        let _alone = self.asking.lock().await;
        if self.audience.borrow().attended == 0 {
            return Answer::No;
        }
        // Not a count, or a page from before a restart could answer a question that it never showed.
        let number = uuid::Uuid::new_v4().as_u64_pair().1;
        self.set_state(|state| state.question = Some((number, request)));
        let mut open = OpenQuestion(self, None);
        let mut answers = self.answer.subscribe();
        let given = answers.wait_for(|given| given.is_some_and(|(answered, _)| answered == number)).await;
        open.1 = given.ok().and_then(|given| *given).map(|(_, answer)| answer);
        open.1.unwrap_or(Answer::No)
    }
}

/// Closes the question, also when its time is up or its turn is stopped.
struct OpenQuestion<'a>(&'a Feed, Option<Answer>);

impl Drop for OpenQuestion<'_> {
    fn drop(&mut self) {
        self.0.set_state(|state| state.question = None);
        let words = match self.1 {
            Some(Answer::Once) => "Allowed once.",
            Some(Answer::Always) => "Allowed from now on.",
            Some(Answer::No) => "Refused.",
            None => "Refused, since nobody answered.",
        };
        self.0.note(Tone::Plain, words);
    }
}
