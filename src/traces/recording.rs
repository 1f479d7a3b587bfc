//! Traces as trees of requests. Whatever happens within one service is one request, however many spans it has.

use std::ops::{Index, Range};

use super::span::{NameId, NameTable, SpanStatus};
use crate::value::Nanos;

/// A request's place in its [`Recording`].
pub(super) type RequestPlace = u32;

/// What a request is to its parent.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Relation {
    /// The request has no parent: it is a visit, and its service is a crowd.
    #[default]
    Visit,
    Call,
    /// The request's parent does not wait for it.
    Message,
    /// The request is a stretch of its parent's own work. Only a simulated run records these.
    Work,
}

/// A request as its caller and its service saw it.
///
/// ```text
/// caller    ├──────────────────── call_duration ─────────────────────┤
/// service   ├─ pooled ─┼─ network ─┼─ queued ─┼─ duration ─┼─ network ─┤
///                                           start
/// ```
#[derive(Debug, Clone, Default)]
pub(super) struct TracedRequest {
    pub service: NameId,
    pub endpoint: NameId,
    pub instance: NameId,
    /// For a service that is not traced: where its caller reached it, if that says.
    pub address: NameId,
    pub relation: Relation,
    pub status: SpanStatus,
    /// Without a span of its caller's, the call is taken to begin and end with the request.
    pub has_client_span: bool,
    /// Whether its caller's span failed, and its own did not.
    pub has_failed_at_caller_only: bool,
    pub has_timed_out: bool,
    /// Whether it is an attempt that failed, and the next request is its retry.
    pub is_retried: bool,
    pub parent: RequestPlace,
    /// In the order in which their calls began.
    pub children: Range<RequestPlace>,
    /// By the clock of its own host.
    pub start: Nanos,
    pub duration: Nanos,
    /// From its parent's `start` to the beginning of the call.
    pub call_offset: Nanos,
    pub call_duration: Nanos,
    pub queued: Nanos,
    pub pooled: Nanos,
}

impl TracedRequest {
    /// From its arrival to its answer, as the metric `time` counts it.
    pub fn time(&self) -> Nanos {
        self.queued + self.duration
    }

    pub fn network(&self) -> Nanos {
        self.call_duration.saturating_sub(self.pooled + self.time())
    }

    /// From its parent's `start` to the end of the call.
    pub fn call_end(&self) -> Nanos {
        self.call_offset + self.call_duration
    }

    pub fn has_failed(&self) -> bool {
        self.status == SpanStatus::Failed
    }

    /// Whether a service has handled it.
    pub fn is_served(&self) -> bool {
        matches!(self.relation, Relation::Call | Relation::Message)
    }
}

#[derive(Debug, Default)]
pub(super) struct Recording {
    pub names: NameTable,
    /// A parent comes before its children.
    pub requests: Vec<TracedRequest>,
    /// In the order of their starts.
    pub visits: Vec<RequestPlace>,
    pub is_simulated: bool,
}

impl Index<RequestPlace> for Recording {
    type Output = TracedRequest;

    fn index(&self, place: RequestPlace) -> &TracedRequest {
        &self.requests[place as usize]
    }
}

impl Recording {
    pub fn children(&self, request: &TracedRequest) -> &[TracedRequest] {
        &self.requests[request.children.start as usize..request.children.end as usize]
    }

    /// When a request's call began, by its caller's clock.
    pub fn call_start(&self, request: &TracedRequest) -> Nanos {
        self[request.parent].start + request.call_offset
    }

    /// Every request with its place.
    pub fn placed(&self) -> impl DoubleEndedIterator<Item = (RequestPlace, &TracedRequest)> {
        let requests = self.requests.iter().enumerate();
        requests.map(|(place, request)| (place as RequestPlace, request))
    }

    /// Has a request begin later, or earlier if `shift` is negative. Its end and its calls stay where they are.
    pub fn move_start(&mut self, place: RequestPlace, shift: i64) {
        let request = &mut self.requests[place as usize];
        request.start = request.start.saturating_add_signed(shift);
        request.duration = request.duration.saturating_add_signed(-shift);
        for child in request.children.clone() {
            let offset = &mut self.requests[child as usize].call_offset;
            *offset = offset.saturating_add_signed(-shift);
        }
    }
}
