//! What a thread is given before it starts.

use std::sync::Arc;

use super::snapshot::SnapshotSlot;
use super::topology::Topology;
use super::{
    Measurement, Names, Observer, Pace, RandomStream, RecordedArrivals, RunConfig, Signal,
    Stopwatch, TaskId, stream,
};

/// What every thread of a run knows before it starts.
pub(crate) struct RunSetup {
    pub seed: u64,
    pub config: RunConfig,
    pub measurement: Arc<Measurement>,
    pub names: Arc<Names>,
    pub topology: Arc<Topology>,
    /// Whether to keep time series, which a sweep has no use for.
    pub series: bool,
    /// Whether to keep what the recovery from each fault is judged by.
    pub outcomes: bool,
    /// Whether to give up once arrivals find [`OVERLOAD`](Self::OVERLOAD) requests waiting.
    pub stops_at_overload: bool,
    /// Whether snapshots have every metric and check.
    pub is_watched: bool,
    pub recorded_arrivals: Option<RecordedArrivals>,
    /// Holds virtual time back.
    pub pace: Option<Arc<Pace>>,
    pub observer: Option<Arc<dyn Observer>>,
    /// Whether memory may be reserved ahead of its use, which is free unless `ulimit` counts it.
    pub reserves: bool,
}

impl RunSetup {
    /// A random stream that depends only on the seed, the task's name and `purpose`.
    pub fn stream(&self, task: TaskId, purpose: &str) -> RandomStream {
        stream(self.seed, (self.names.key(task), purpose))
    }

    pub const OVERLOAD: u64 = 100_000;
}

/// Which of a run's threads this is, and how others reach it.
#[derive(Debug, Clone)]
pub(crate) struct ThreadHandle {
    pub index: usize,
    pub threads: usize,
    /// `None` in virtual time.
    pub stopwatch: Option<Stopwatch>,
    pub signal: Arc<Signal>,
    pub snapshots: Arc<SnapshotSlot>,
}

impl ThreadHandle {
    pub fn new(index: usize, threads: usize, stopwatch: Option<Stopwatch>) -> Self {
        Self {
            index,
            threads,
            stopwatch,
            signal: Arc::default(),
            snapshots: Arc::default(),
        }
    }

    /// Has the thread leave a fresh snapshot in its slot soon.
    pub fn ask_for_snapshot(&self) {
        self.snapshots.ask();
        self.signal.notify();
    }

    /// The only thread of a virtual run.
    pub fn alone() -> Self {
        Self::new(0, 1, None)
    }
}
