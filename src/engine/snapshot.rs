//! How far a thread has come, for a progress display.

use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::Histogram;
use crate::value::Nanos;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Snapshot {
    pub now: Nanos,
    /// How many requests have ended.
    pub requests: u64,
    /// How many of those have failed.
    pub failed: u64,
    /// Of the metered requests that were answered since the first snapshot.
    pub latency: Histogram,
}

impl Snapshot {
    pub fn merge(mut self, other: Self) -> Self {
        self.now = self.now.max(other.now);
        self.requests += other.requests;
        self.failed += other.failed;
        self.latency.merge(other.latency);
        self
    }
}

/// Where a thread leaves its snapshot. It does so only when asked, so watching costs a run nothing else.
#[derive(Debug, Default)]
pub(crate) struct SnapshotSlot {
    wanted: AtomicBool,
    last: Mutex<Snapshot>,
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
            *self.last.lock() = snapshot();
        }
    }
}
