//! A span as every format is read into it, and the store that holds the spans until their trees are built.

use rustc_hash::FxHashMap;

use super::oddities::{Oddities, Oddity};
use crate::value::Nanos;

/// Trees are built from one bucket at a time, which is then freed.
const BUCKETS: usize = 256;

/// A name's place in its [`NameTable`].
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct NameId(u32);

impl NameId {
    /// The empty name.
    pub const NONE: Self = Self(0);
}

/// Keeps each name once, however many spans bear it.
#[derive(Debug)]
pub(super) struct NameTable {
    names: Vec<Box<str>>,
    ids: FxHashMap<Box<str>, NameId>,
}

impl Default for NameTable {
    fn default() -> Self {
        Self {
            names: vec!["".into()],
            ids: FxHashMap::from_iter([("".into(), NameId::NONE)]),
        }
    }
}

impl NameTable {
    pub fn id(&mut self, name: &str) -> NameId {
        if let Some(&id) = self.ids.get(name) {
            return id;
        }
        let id = NameId(self.names.len() as u32);
        self.names.push(name.into());
        self.ids.insert(name.into(), id);
        id
    }
}

impl std::ops::Index<NameId> for NameTable {
    type Output = str;

    fn index(&self, id: NameId) -> &str {
        &self.names[id.0 as usize]
    }
}

/// OpenTelemetry's kinds of span, and two that only parlor tells apart.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum SpanKind {
    #[default]
    Internal,
    Server,
    Client,
    Producer,
    Consumer,
    /// All that a member of a crowd does in one visit.
    Visit,
    /// Service time within a request.
    Work,
}

impl SpanKind {
    pub fn is_outgoing(self) -> bool {
        matches!(self, Self::Client | Self::Producer)
    }

    pub fn is_incoming(self) -> bool {
        matches!(self, Self::Server | Self::Consumer)
    }
}

/// Each is worse than the one before, so that the worst of two spans' is their `max`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum SpanStatus {
    #[default]
    Ok,
    Failed,
    Canceled,
}

#[derive(Debug, Clone, Copy, Default)]
pub(super) struct TraceSpan {
    /// Hashes of the ids. Zero stands for none.
    pub trace: u64,
    pub id: u64,
    pub parent: u64,
    /// By the clock of the span's own host. Zero if the span has no time.
    pub start: Nanos,
    pub duration: Nanos,
    /// In a run: how long a server span was queued before its start, or a client span waited for a connection.
    pub waited: Nanos,
    /// The name of the span's service, as a report has it, such as `services.db`.
    pub service: NameId,
    pub name: NameId,
    /// Tells the replicas of a service apart.
    pub instance: NameId,
    /// For a client span: the service that it calls, if it says.
    pub peer: NameId,
    pub address: NameId,
    pub kind: SpanKind,
    pub status: SpanStatus,
}

impl TraceSpan {
    pub fn end(&self) -> Nanos {
        self.start + self.duration
    }
}

/// The spans of one trace may be far apart in a file, or in different files. Here they share a bucket.
#[derive(Debug)]
pub(super) struct SpanStore {
    pub buckets: Vec<Vec<TraceSpan>>,
    pub names: NameTable,
    pub oddities: Oddities,
    /// For a trace that another has led to: that other trace, and the span in it.
    pub links: FxHashMap<u64, (u64, u64)>,
}

impl Default for SpanStore {
    fn default() -> Self {
        Self {
            buckets: vec![Vec::new(); BUCKETS],
            names: NameTable::default(),
            oddities: Oddities::default(),
            links: FxHashMap::default(),
        }
    }
}

impl SpanStore {
    pub fn add(&mut self, span: TraceSpan) {
        if span.trace == 0 || span.id == 0 {
            return self.oddities.count(Oddity::NoId);
        }
        self.buckets[span.trace as usize % BUCKETS].push(span);
    }

    pub fn count(&self) -> usize {
        self.buckets.iter().map(Vec::len).sum()
    }
}
