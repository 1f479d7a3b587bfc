//! Tells whether a fault plainly did something while it lasted. What follows such a fault is its
//! effect, even if a busy queue has spells as bad by chance.

use std::ops::Range;

use super::FEWEST;
use super::symptom::{Symptom, mean_latency, total};
use crate::engine::{OutcomeCounts, Outcomes};
use crate::value::Nanos;

/// How many times its usual level a symptom must rise by.
const PLAIN_RISE: f64 = 6.0;
/// Answers that were on their way when an actor stopped may arrive in this share of the fault.
const UNDER_WAY: f64 = 0.1;

/// Whether requests waited through a fault in which none ended.
pub(super) fn has_stalled(outcomes: &Outcomes, fault: &Range<Nanos>) -> bool {
    let stopped = fault.start + ((fault.end - fault.start) as f64 * UNDER_WAY) as Nanos;
    let open = (outcomes.within(0..fault.end).map(|(_, counts)| counts))
        .filter(|counts| counts.last_end > stopped);
    open.clone().all(|counts| counts.last_end >= fault.end) && total(open).count() >= FEWEST
}

/// Whether latency leapt from where it was just before the fault.
pub(super) fn has_slowed(calm: &[OutcomeCounts], during: &[OutcomeCounts]) -> bool {
    let before = calm.iter().rev().find_map(mean_latency).unwrap_or_default();
    let highest = during.iter().filter_map(mean_latency).fold(0.0, f64::max);
    mean_latency(&total(calm)).is_some_and(|mean| highest - before > PLAIN_RISE * mean)
}

/// Whether many times the usual share failed, or half of those that usually succeed.
pub(super) fn has_failed(failures: &Symptom, during: &[OutcomeCounts]) -> bool {
    let during = total(during);
    let plain_share = (PLAIN_RISE * failures.limit).min(f64::midpoint(failures.usual, 1.0));
    during.failed >= FEWEST && during.failed as f64 > plain_share * during.count() as f64
}
