//! The node's side of one terminal or page.

use std::collections::BTreeSet;
use std::io;

use goal_core::Origin;
use goal_sched::ItemKind;
use tokio::task::JoinSet;

use super::wire::{Input, Output, Visitor, Wire};
use crate::Inbox;
use crate::inbox::{Door, Message};

const BACKLOG_BYTES: usize = 256 * 1024;

/// Returns when the visitor has gone. Its messages that are still waiting keep their place.
pub(super) async fn attend(wire: &mut Wire, inbox: &Inbox, visitor: Visitor) -> io::Result<()> {
    let (feed, mut requests) = (&inbox.node.feed, JoinSet::new());
    let (_attendance, mut transcript) = (feed.attend(visitor.can_answer), feed.transcript());
    let (door, sender) =
        if visitor.is_dashboard { (Door::Dashboard, "dashboard") } else { (Door::Terminal, "terminal") };
    let first = transcript.borrow().tail(BACKLOG_BYTES).next().map(|item| item.number);
    let mut next = first.unwrap_or_else(|| transcript.borrow().end());
    let (mut state, mut own, mut is_done) = (None, BTreeSet::new(), true);
    loop {
        let mut outputs = Vec::new();
        {
            let transcript = transcript.borrow_and_update();
            let missed =
                transcript.since(next).next().map(|item| item.number - next).filter(|missed| *missed > 0);
            outputs.extend(missed.map(Output::Missed));
            outputs.extend(
                transcript.since(next).filter(|item| !own.remove(&item.number)).cloned().map(Output::Item),
            );
            next = transcript.end();
            if state.replace(transcript.state.clone()).as_ref() != Some(&transcript.state) {
                outputs.push(Output::State(transcript.state.clone()));
            }
        }
        outputs.extend(std::mem::take(&mut is_done).then_some(Output::Done));
        wire.send(&outputs).await?;
        tokio::select! {
            Ok(()) = transcript.changed() => {}
            Some(_) = requests.join_next() => is_done = true,
            input = wire.receive() => match (input?, inbox.clone()) {
                (Input::Interrupt, _) => inbox.node.interrupt().await,
                (Input::Answer(question, answer), _) => feed.answer(question, answer),
                (Input::AwaitIdle, inbox) => drop(requests.spawn(async move { inbox.node.idle().await })),
                (Input::Line(text), inbox) => {
                    own.extend(Some(feed.post(ItemKind::Person(sender.into()), &text)).filter(|_| door == Door::Terminal));
                    let settings = visitor.settings.clone();
                    let message = Message { text, origin: Origin::Owner, door, sender: sender.into(), settings, task: None };
                    let answered = tokio::spawn(async move { inbox.answer(&message).await });
                    requests.spawn(async { drop(answered.await) });
                }
            },
        }
    }
}
