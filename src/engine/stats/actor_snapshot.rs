//! One actor so far, for whoever watches a run.

use serde::{Deserialize, Serialize};

use super::Histogram;

/// The requests to a group's actors, whatever span is measured.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct ActorSnapshot {
    pub ok: u64,
    pub failed: u64,
    /// The latencies of the requests that were answered since the first snapshot.
    pub latency: Histogram,
    /// This and the next are of the moment, and only of a run that is watched.
    pub waiting: u64,
    pub busy_workers: u64,
}
