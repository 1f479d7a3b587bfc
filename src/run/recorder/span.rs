//! What the recorder tells of a visit, an attempt or a service.

use crate::engine::{Attempt, Failure, TaskId};
use crate::value::Nanos;

/// Numbers the spans of one recorder, in the order in which it learns of them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct SpanId(pub(super) u64);

impl SpanId {
    /// The ID as a number, which is never zero.
    pub fn number(self) -> u64 {
        self.0
    }
}

/// How observations refer to a span. Unlike a [`SpanId`], a key is not unique.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum SpanKey {
    /// The visit that this client has under way.
    Visit(TaskId),
    /// An attempt, for as long as its caller waits for it.
    Attempt(Attempt),
    /// An actor's work on an attempt, from the start of its service to its reply. An attempt has
    /// several of these if the network copies its request.
    Service(Attempt),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum SpanEnding {
    Ok,
    /// With the cause, except for a visit, which has no single cause.
    Failed(Option<Failure>),
    Canceled,
    /// The span is still open, or the run ended first.
    Unfinished,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct RecordedSpan {
    pub id: SpanId,
    pub key: SpanKey,
    /// The span at the top of this span's tree, which may be the span itself.
    pub root: SpanId,
    /// The visit or service that made this attempt, or the attempt that this service is for.
    pub parent: Option<SpanKey>,
    /// The parent's id, if the recorder saw the parent begin. Observations do not tell which copy
    /// of a request made a call, so all calls go under the service of the first copy.
    pub parent_id: Option<SpanId>,
    pub task: TaskId,
    pub from: Nanos,
    /// Equal to `from` while the span is open.
    pub to: Nanos,
    pub ending: SpanEnding,
    /// For an attempt: the actor that its request went to, once the request has arrived or is lost.
    pub peer: Option<TaskId>,
    /// For a service: how long its request waited in the mailbox. For an attempt: how long for a connection.
    pub queued: Nanos,
    /// For a service: when its request was handled, which tells it from the service of a copy.
    /// A game's actors do not give this time.
    pub handled: Option<Nanos>,
}

impl RecordedSpan {
    pub fn is_open(&self) -> bool {
        self.ending == SpanEnding::Unfinished
    }

    pub(super) fn ended(self, at: Nanos, ending: SpanEnding) -> Self {
        Self {
            // On the real clock, the end may be read from a clock that lags behind the beginning.
            to: at.max(self.from),
            ending,
            ..self
        }
    }
}
