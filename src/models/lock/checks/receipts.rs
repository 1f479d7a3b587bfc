//! What buyers were told, in far less room than a receipt for each sale.

use serde::{Deserialize, Serialize};

use super::UNIQUE_SERIALS;
use super::spots::Spots;
use crate::engine::{Check as Score, Evidence, Stats, Violation, fold};
use crate::models::lock::config::FirmConfig;
use crate::models::lock::ledger::PackedCombination;
use crate::models::lock::serial::Spot;
use crate::sim::RequestId;

/// The confirmed sales of one shard.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Confirmed {
    pub spots: Spots,
    /// The sum of their fingerprints, which the ledger must reproduce.
    pub sum: u64,
    /// The spots of the sales whose loss a buyer has already reported.
    pub disowned: Spots,
    /// Whether a serial number came twice, which spoils the sum.
    pub repeats: bool,
}

/// The confirmed sales of every shard.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Receipts(pub(super) Vec<Confirmed>);

impl Receipts {
    /// The confirmed sales of a spot's shard, or of the last shard if the firm made the spot up.
    #[inline]
    pub(super) fn of(&mut self, spot: Spot) -> &mut Confirmed {
        let shard = usize::from(spot.shard());
        if shard < self.0.len() {
            return &mut self.0[shard];
        }
        std::hint::cold_path();
        self.0.last_mut().expect("a firm has a shard")
    }
}

impl Evidence for Receipts {
    /// Judges that the two share no serial number.
    fn merge(&mut self, other: Self, stats: &mut Stats) {
        self.0
            .resize_with(self.0.len().max(other.0.len()), Confirmed::default);
        for (shard, (ours, theirs)) in self.0.iter_mut().zip(other.0).enumerate() {
            let shared = ours.spots.merge(theirs.spots);
            ours.disowned.merge(theirs.disowned);
            ours.sum = ours.sum.wrapping_add(theirs.sum);
            ours.repeats |= theirs.repeats || shared > 0;
            if shared > 0 {
                let mut check = Score::new(UNIQUE_SERIALS);
                let message = format!("{shared} serial numbers went to buyers on two threads");
                check.fail(of_shard(shard as u16, stats, message));
                // Each sale was judged when it was confirmed.
                stats.check(Score {
                    judged: 0,
                    violations: shared,
                    ..check
                });
            }
        }
    }
}

/// A violation that only the end of the run shows, and that no one request can be blamed for.
pub(super) fn of_shard(shard: u16, stats: &Stats, message: String) -> Violation {
    Violation {
        task: format!("{}.{shard}", FirmConfig::NAME),
        request: None,
        at: stats.elapsed,
        message,
    }
}

#[inline]
pub(super) fn fingerprint(spot: Spot, setting: PackedCombination, request: RequestId) -> u64 {
    fold(fold(spot.0, setting.0), request_hash(request))
}

#[inline]
pub(super) fn request_hash(request: RequestId) -> u64 {
    fold(request.client.bits(), request.number)
}
