//! How far a thread has come, for whoever watches the run.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::{ActorSnapshot, Histogram, Stats};
use crate::value::Nanos;

/// After a snapshot, a thread works this many times as long as that took before it makes another.
const REST: u32 = 50;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Snapshot {
    pub now: Nanos,
    /// How many requests have ended.
    pub requests: u64,
    /// How many of those have failed.
    pub failed: u64,
    /// By the name of their group.
    pub actors: BTreeMap<String, ActorSnapshot>,
    /// Empty unless the run is watched.
    pub stats: Stats,
}

impl Snapshot {
    pub fn merge(mut self, other: Self) -> Self {
        self.now = self.now.max(other.now);
        self.requests += other.requests;
        self.failed += other.failed;
        for (name, more) in other.actors {
            let actor = self.actors.entry(name).or_default();
            actor.ok += more.ok;
            actor.failed += more.failed;
            actor.latency.merge(more.latency);
            actor.waiting += more.waiting;
            actor.busy_workers += more.busy_workers;
        }
        self.stats.merge(other.stats);
        self
    }

    /// The latency of all actors together.
    pub fn latency(&self) -> Histogram {
        let mut all = Histogram::default();
        (self.actors.values()).for_each(|actor| all.merge(actor.latency.clone()));
        all
    }
}

/// Where a thread leaves its snapshot. It does so only when asked, so watching costs a run nothing else.
#[derive(Debug, Default)]
pub(crate) struct SnapshotSlot {
    wanted: AtomicBool,
    last: Mutex<Snapshot>,
    rests_until: Mutex<Option<Instant>>,
}

impl SnapshotSlot {
    /// Asks for a snapshot the next time that the thread's signal notifies.
    pub(super) fn ask(&self) {
        self.wanted.store(true, Ordering::SeqCst);
    }

    /// The last snapshot.
    pub fn read(&self) -> Snapshot {
        self.last.lock().clone()
    }

    pub(super) fn offer(&self, snapshot: impl FnOnce() -> Snapshot) {
        if self.wanted.load(Ordering::Relaxed) && self.wanted.swap(false, Ordering::SeqCst) {
            let began = Instant::now();
            let rests_until = &mut *self.rests_until.lock();
            if Some(began) >= *rests_until {
                let snapshot = snapshot();
                *rests_until = Some(began + began.elapsed() * REST);
                *self.last.lock() = snapshot;
            }
        }
    }
}
