//! What a thread leaves behind.

use serde::{Deserialize, Serialize};

use super::audit::EvidenceSet;
use crate::engine::Stats;

/// What one thread found, or several that were merged.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct RunStats {
    pub stats: Stats,
    pub evidence: EvidenceSet,
}

/// Judges one thread's shards of one actor, once the evidence of all threads is in.
pub(crate) type Audit = Box<dyn Fn(&EvidenceSet, &mut Stats) + Send + Sync>;

#[derive(Default)]
pub(crate) struct FinishedThread {
    pub result: RunStats,
    pub audits: Vec<Audit>,
}
