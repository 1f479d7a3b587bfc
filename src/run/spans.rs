//! Turns the recorder's spans into those of distributed traces.
//!
//! Each tree is a trace. An attempt is a client span, and its service a server span below that.

use std::fmt::Display;
use std::hash::{BuildHasher, RandomState};

use rustc_hash::FxHashMap;

use super::recorder::{RecordedSpan, RecorderLimits, SpanEnding, SpanId, SpanKey, SpanRecorder};
use crate::engine::{Attempt, Observation, TaskId};
use crate::value::{Chance, Nanos};

/// Spans stream out for as long as the run lasts, so nothing else bounds the recorder's memory.
const LIMITS: RecorderLimits = RecorderLimits {
    links: 200_000,
    open_services: 500_000,
};
const MOST_TEXT_BYTES: usize = 256;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum SpanRole {
    Visit,
    Attempt,
    /// A message that gets no reply.
    Post,
    Service,
}

#[derive(Debug)]
pub(crate) struct SpanRecord {
    pub trace: u128,
    pub id: u64,
    /// Zero for a root.
    pub parent: u64,
    pub role: SpanRole,
    pub task: TaskId,
    pub from: Nanos,
    pub to: Nanos,
    /// With its request in words. A visit has none.
    pub attempt: Option<(Attempt, String)>,
    /// Where an attempt went.
    pub peer: Option<TaskId>,
    /// How long a request waited in the mailbox before its service.
    pub queued: Nanos,
    pub ending: SpanEnding,
}

pub(crate) struct SpanBuilder {
    recorder: SpanRecorder,
    /// The request of each open attempt and service, in words.
    requests: FxHashMap<SpanId, String>,
    /// Makes random ids of the recorder's. It is not seeded, or a collector would join the traces
    /// of two runs.
    id_hasher: RandomState,
}

impl SpanBuilder {
    pub fn new(seed: u64, share: Chance) -> Self {
        Self {
            recorder: SpanRecorder::sampling(LIMITS, share, seed),
            requests: FxHashMap::default(),
            id_hasher: RandomState::new(),
        }
    }

    /// Gives the span that this event ends, if any.
    pub fn add(&mut self, task: TaskId, at: Nanos, event: Observation<'_>) -> Option<SpanRecord> {
        let span = self.recorder.record(task, at, event)?;
        if let Observation::Sends(_, request, _)
        | Observation::Posts(_, request, _)
        | Observation::Served(_, _, request) = event
        {
            self.requests.insert(span.id, text(request));
        }
        if span.is_open() {
            return None;
        }
        let mut record = self.export(span);
        if matches!(event, Observation::Posts(..)) {
            record.role = SpanRole::Post;
        }
        Some(record)
    }

    /// The spans that the end of the run has left open.
    pub fn unfinished(&mut self) -> impl Iterator<Item = SpanRecord> {
        let spans = self.recorder.take_unfinished();
        spans.into_iter().map(|span| self.export(span))
    }

    /// How many spans there was no room for.
    pub fn dropped(&self) -> u64 {
        self.recorder.dropped()
    }

    fn export(&mut self, span: RecordedSpan) -> SpanRecord {
        let (role, attempt) = match span.key {
            SpanKey::Visit(_) => (SpanRole::Visit, None),
            SpanKey::Attempt(attempt) => (SpanRole::Attempt, Some(attempt)),
            SpanKey::Service(attempt) => (SpanRole::Service, Some(attempt)),
        };
        SpanRecord {
            trace: self.trace_id(span.root),
            id: self.span_id(span.id),
            parent: span.parent_id.map_or(0, |parent| self.span_id(parent)),
            role,
            task: span.task,
            from: span.from,
            to: span.to,
            attempt: attempt.zip(self.requests.remove(&span.id)),
            peer: span.peer,
            queued: span.queued,
            ending: span.ending,
        }
    }

    /// OpenTelemetry takes an id of zero for none.
    fn span_id(&self, span: SpanId) -> u64 {
        self.id_hasher.hash_one(span).max(1)
    }

    fn trace_id(&self, root: SpanId) -> u128 {
        let [high, low] = ["high", "low"].map(|half| self.id_hasher.hash_one((root, half)));
        u128::from(high) << u64::BITS | u128::from(low.max(1))
    }
}

fn text(message: &dyn Display) -> String {
    let mut text = message.to_string();
    text.truncate(text.floor_char_boundary(MOST_TEXT_BYTES));
    text.shrink_to_fit();
    text
}
