//! Picks the messages out of a run's events.

use crate::engine::{Attempt, Content, Failure, Names, Observation, TaskId, Transit};
use crate::report::SequenceMessage;
use crate::run::{RecorderLimits, SpanKey, SpanRecorder};
use crate::value::{Nanos, seconds};

/// A request or a reply that has arrived or is lost. A timeout is a reply from the caller itself.
#[derive(Clone, Copy)]
pub(super) struct ObservedMessage<'a> {
    pub attempt: Attempt,
    pub from: TaskId,
    pub to: TaskId,
    pub transit: Transit,
    pub at: Nanos,
    pub content: Content<'a>,
    /// Whether its caller waits for the attempt. Nobody waits for a one-way message.
    pub is_awaited: bool,
}

pub(super) struct Wiretap {
    spans: SpanRecorder,
}

impl Wiretap {
    pub fn new() -> Self {
        // A diagram asks only which attempts are open, so the recorder need keep nothing else.
        let limits = RecorderLimits {
            links: 0,
            open_services: 0,
        };
        Self {
            spans: SpanRecorder::new(limits),
        }
    }

    /// The message that an event of `task` tells of, if any.
    pub fn message<'a>(
        &mut self,
        task: TaskId,
        at: Nanos,
        event: Observation<'a>,
    ) -> Option<ObservedMessage<'a>> {
        let span = self.spans.record(task, at, event);
        let (attempt, transit, content) = match event {
            Observation::Message(attempt, transit, content) => (attempt, transit, content),
            Observation::Hears(attempt, reply @ Err(Failure::TimedOut)) => {
                (attempt, Transit::since(at), Content::Reply(reply))
            }
            _ => return None,
        };
        let (from, to) = match content {
            Content::Request(_) => (attempt.request.client, task),
            Content::Reply(_) => (task, attempt.request.client),
        };
        // A timeout ends the attempt's span, so the caller waited until this very message.
        let is_awaited =
            span.is_some() || !self.spans.open_spans(SpanKey::Attempt(attempt)).is_empty();
        Some(ObservedMessage {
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

impl ObservedMessage<'_> {
    /// Begins the text of a message that has no arrow, since it stays with one task.
    pub const TO_ITSELF: &'static str = "to itself: ";

    pub fn is_request(&self) -> bool {
        matches!(self.content, Content::Request(_))
    }

    /// The message as a sequence diagram shows it.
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
        let way = if self.from == self.to && !is_timeout {
            Self::TO_ITSELF
        } else {
            ""
        };
        format!("{way}{}{remark}", self.content)
    }
}
