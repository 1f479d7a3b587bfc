//! Records a run as traces, from the same tree of spans that `--trace` and `--otlp` show.

use std::fmt::Write;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use tracing::Dispatch;

use super::import::without_copy_number;
use super::recording::Recording;
use super::span::{NameId, SpanKind, SpanStatus, SpanStore, TraceSpan};
use super::trees;
use crate::engine::{Names, Observation, Observer, TaskId};
use crate::report::Report;
use crate::run::{
    self, Limits, Options, RecordedSpan, RecorderLimits, RunError, SpanEnding, SpanId, SpanKey,
    SpanRecorder,
};
use crate::scenario::Scenario;
use crate::value::{Chance, Nanos};

const LIMITS: RecorderLimits = RecorderLimits {
    links: 20_000,
    open_services: 500_000,
};
/// A span that starts at zero would count as having no time.
pub(super) const EPOCH: Nanos = 1;

/// How much of a run to record.
#[derive(Clone, Copy)]
pub(super) struct RecordingDetail {
    /// Past this many, half of the visits are dropped, and half as many are recorded from then on.
    pub most_spans: usize,
    pub has_endpoints: bool,
}

/// Runs a scenario whose clock is virtual.
pub(super) fn record(
    scenario: &Scenario,
    detail: RecordingDetail,
    limits: Limits,
) -> Result<(Recording, Report), RunError> {
    let collector = Arc::new(Mutex::new(SpanCollector {
        recorder: SpanRecorder::sampling(LIMITS, Chance::CERTAIN, scenario.seed()),
        store: SpanStore::default(),
        detail,
        stored: 0,
        halvings: Vec::new(),
        groups: Vec::new(),
        endpoints: FxHashMap::default(),
        label: String::new(),
    }));
    let observer: Arc<dyn Observer> = collector.clone();
    let options = Options {
        limits,
        observer: Some(&observer),
        ..Options::default()
    };
    let report =
        tracing::dispatcher::with_default(&Dispatch::none(), || run::execute(scenario, &options))?;
    let store = std::mem::take(&mut collector.lock().store);
    Ok((trees::build(store, true).0, report))
}

struct SpanCollector {
    recorder: SpanRecorder,
    store: SpanStore,
    detail: RecordingDetail,
    stored: usize,
    /// For each time that the sample was halved: the last span that had begun.
    halvings: Vec<u64>,
    /// The name of each group, by its index, as far as that has been needed.
    groups: Vec<NameId>,
    /// The endpoint of each open attempt and service.
    endpoints: FxHashMap<SpanId, NameId>,
    label: String,
}

impl Observer for Mutex<SpanCollector> {
    fn see(&self, names: &Names, task: TaskId, at: Nanos, event: Observation<'_>) {
        self.lock().see(names, task, at, event);
    }

    fn is_replay(&self) -> bool {
        true
    }
}

impl SpanCollector {
    fn see(&mut self, names: &Names, task: TaskId, at: Nanos, event: Observation<'_>) {
        if let Observation::Worked(attempt, since) = event
            && let Some(&service) = self.recorder.open_spans(SpanKey::Service(attempt)).first()
        {
            self.add_work(names, &service, since, at);
        }
        let Some(span) = self.recorder.record(task, at, event) else {
            return;
        };
        if let Observation::Served(..) = event {
            self.add_work(names, &span, span.from, at);
        }
        if let Observation::Served(.., label) | Observation::Sends(_, label, _) = event
            && self.detail.has_endpoints
        {
            self.label.clear();
            let _ = write!(self.label, "{label}");
            let endpoint = self
                .store
                .names
                .id(without_copy_number(&self.label).trim_end_matches('.'));
            self.endpoints.insert(span.id, endpoint);
        }
        if !span.is_open() {
            self.add_ended(names, &span, matches!(event, Observation::Posts(..)));
        }
    }

    fn add_ended(&mut self, names: &Names, span: &RecordedSpan, is_message: bool) {
        let ended = TraceSpan {
            id: span.id.number(),
            parent: span.parent_id.map_or(0, SpanId::number),
            waited: span.queued,
            name: self.endpoints.remove(&span.id).unwrap_or_default(),
            peer: self.group(names, span.peer.unwrap_or(span.task)),
            kind: match span.key {
                SpanKey::Visit(_) => SpanKind::Visit,
                SpanKey::Attempt(_) if is_message => SpanKind::Producer,
                SpanKey::Attempt(_) => SpanKind::Client,
                SpanKey::Service(_) => SpanKind::Server,
            },
            status: match span.ending {
                SpanEnding::Ok => SpanStatus::Ok,
                SpanEnding::Failed(_) => SpanStatus::Failed,
                SpanEnding::Canceled | SpanEnding::Unfinished => SpanStatus::Canceled,
            },
            ..self.part_of(names, span, span.from, span.to)
        };
        self.add(ended);
    }

    fn add_work(&mut self, names: &Names, service: &RecordedSpan, from: Nanos, to: Nanos) {
        if from < to {
            let work = TraceSpan {
                id: self.recorder.spare_id().number(),
                parent: service.id.number(),
                kind: SpanKind::Work,
                ..self.part_of(names, service, from, to)
            };
            self.add(work);
        }
    }

    fn part_of(&mut self, names: &Names, span: &RecordedSpan, from: Nanos, to: Nanos) -> TraceSpan {
        TraceSpan {
            trace: span.root.number(),
            start: EPOCH + from,
            duration: to - from,
            service: self.group(names, span.task),
            ..TraceSpan::default()
        }
    }

    fn group(&mut self, names: &Names, task: TaskId) -> NameId {
        let index = task.group().index();
        if self.groups.len() <= index {
            self.groups.resize(index + 1, NameId::NONE);
        }
        if self.groups[index] == NameId::NONE {
            self.groups[index] = self.store.names.id(names.group_name(task));
        }
        self.groups[index]
    }

    fn add(&mut self, span: TraceSpan) {
        if !is_kept(&self.halvings, span.trace) {
            return;
        }
        self.store.add(span);
        self.stored += 1;
        if self.stored > self.detail.most_spans && self.halvings.len() < u64::BITS as usize {
            self.halvings.push(self.recorder.spare_id().number());
            self.recorder.halve_sample();
            for bucket in &mut self.store.buckets {
                bucket.retain(|span| is_kept(&self.halvings, span.trace));
            }
            self.stored = self.store.count();
        }
    }
}

/// Whether a trace is left after each halving that came after its beginning.
fn is_kept(halvings: &[u64], trace: u64) -> bool {
    let coins = || BuildHasherDefault::<DefaultHasher>::default().hash_one(trace);
    let first = halvings.partition_point(|&last_begun| last_begun < trace);
    (first..halvings.len()).all(|nth| coins() >> nth & 1 == 0)
}
