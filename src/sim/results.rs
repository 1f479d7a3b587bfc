//! What a thread leaves behind.

use serde::{Deserialize, Serialize};

use super::audit::EvidenceSet;
use crate::engine::{Ending, Stats};

/// What one thread found, or several that were merged.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct RunStats {
    pub ending: Ending,
    pub digest: u64,
    pub stats: Stats,
    pub evidence: EvidenceSet,
}

impl RunStats {
    /// With nothing counted.
    pub(super) fn new(ending: Ending) -> Self {
        Self {
            ending,
            digest: 0,
            stats: Stats::default(),
            evidence: EvidenceSet::default(),
        }
    }
}

/// Judges one thread's shards of one actor, once the evidence of all threads is in.
pub(crate) type Audit = Box<dyn Fn(&EvidenceSet, &mut Stats) + Send + Sync>;

pub(crate) struct FinishedThread {
    pub result: RunStats,
    pub audits: Vec<Audit>,
}
