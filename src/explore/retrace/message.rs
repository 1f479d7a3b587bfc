//! Picks the messages out of a run's events.

use rustc_hash::FxHashSet;

use crate::engine::{Attempt, Content, Event, Failure, Names, TaskId, Transit};
use crate::report::SequenceMessage;
use crate::value::{Nanos, seconds};

/// A request or a reply that has arrived or is lost. A timeout is a reply from the caller itself.
#[derive(Clone, Copy)]
pub(super) struct Message<'a> {
    pub attempt: Attempt,
    pub from: TaskId,
    pub to: TaskId,
    pub transit: Transit,
    pub at: Nanos,
    pub content: Content<'a>,
    /// Whether its caller waits for the attempt. Nobody waits for a one-way message.
    pub is_awaited: bool,
}

#[derive(Default)]
pub(super) struct Wiretap {
    awaited: FxHashSet<Attempt>,
}

impl Wiretap {
    /// The message that an event of `task` tells of, if any.
    pub fn message<'a>(
        &mut self,
        task: TaskId,
        at: Nanos,
        event: Event<'a>,
    ) -> Option<Message<'a>> {
        let (attempt, transit, content) = match event {
            Event::Message(attempt, transit, content) => (attempt, transit, content),
            Event::Hears(attempt, reply @ Err(Failure::TimedOut)) => {
                (attempt, Transit::since(at), Content::Reply(reply))
            }
            Event::Sends(attempt, ..) => {
                self.awaited.insert(attempt);
                return None;
            }
            Event::Hears(attempt, _) | Event::Cancels(attempt) => {
                self.awaited.remove(&attempt);
                return None;
            }
            _ => return None,
        };
        let (from, to) = match content {
            Content::Request(_) => (attempt.request.client, task),
            Content::Reply(_) => (task, attempt.request.client),
        };
        let is_awaited = match event {
            Event::Hears(..) => self.awaited.remove(&attempt),
            _ => self.awaited.contains(&attempt),
        };
        Some(Message {
            attempt,
            from,
            to,
            transit,
            at,
            content,
            is_awaited,
        })
    }
}

impl Message<'_> {
    /// Begins the text of a message that has no arrow, since it stays with one task.
    pub const TO_ITSELF: &'static str = "to itself: ";

    pub fn is_request(&self) -> bool {
        matches!(self.content, Content::Request(_))
    }

    /// As a diagram has it.
    pub fn shown(&self, names: &Names) -> SequenceMessage {
        SequenceMessage {
            sent: seconds(self.transit.sent),
            arrived: (!self.transit.is_lost).then(|| seconds(self.at)),
            from: names.name(self.from).to_string(),
            to: names.name(self.to).to_string(),
            request: self.attempt.request.number,
            attempt: self.attempt.number,
            text: self.caption(),
            repeats: None,
        }
    }

    fn caption(&self) -> String {
        let is_ignored = !self.is_awaited && !self.transit.is_lost && !self.is_request();
        let remark = match (self.transit.is_copy, is_ignored) {
            (true, true) => " (late copy)",
            (true, false) => " (copy)",
            (false, true) => " (late)",
            (false, false) => "",
        };
        let is_timeout = matches!(self.content, Content::Reply(Err(Failure::TimedOut)));
        let way = match self.from == self.to && !is_timeout {
            true => Self::TO_ITSELF,
            false => "",
        };
        format!("{way}{}{remark}", self.content)
    }
}
