//! How requests or visits went, by when they were due. It tells when a fault's effect has worn off.

use serde::{Deserialize, Serialize};

use super::series::{Mergeable, Series};
use crate::value::Nanos;

pub(crate) type Outcomes = Series<OutcomeCounts, 2048>;

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct OutcomeCounts {
    pub ok: u64,
    pub failed: u64,
    /// Summed over those that went well.
    pub latency: u128,
    /// When the last of them ended.
    pub last_end: Nanos,
}

impl OutcomeCounts {
    pub fn count(&self) -> u64 {
        self.ok + self.failed
    }
}

impl Mergeable for OutcomeCounts {
    fn merge(&mut self, other: Self) {
        self.ok += other.ok;
        self.failed += other.failed;
        self.latency += other.latency;
        self.last_end = self.last_end.max(other.last_end);
    }
}

impl Outcomes {
    /// The name for those of all visits to services. A game's go by its actor's name.
    pub const OF_VISITS: &str = "clients";

    #[inline(never)]
    pub fn record(&mut self, due: Nanos, ended: Nanos, went_well: bool) {
        self.at(due).merge(OutcomeCounts {
            ok: went_well.into(),
            failed: (!went_well).into(),
            latency: u128::from(went_well) * u128::from(ended.saturating_sub(due)),
            last_end: ended,
        });
    }
}
