//! Finds the spells in which failures or latency were above their usual level.
//!
//! A queue's latency wanders too much for single intervals to be judged. So what exceeds the usual
//! level is summed, as in a CUSUM chart. The sum peaks where a spell ends.

use std::ops::Range;

use crate::engine::{Mergeable, OutcomeCounts};
use crate::value::Nanos;

/// How many times its usual level still counts as that level.
const TOLERANCE: f64 = 1.5;
/// What is allowed besides, for the error in a level that few outcomes show.
const DOUBT: f64 = 3.0;
/// How many times the noise the excess must reach, in a spell that goes on from a fault whose own
/// effect was not plain.
const LASTING_TROUBLE: f64 = 10.0;
/// How many times the noise the excess must reach, in a spell that begins after things had calmed
/// down. There are many more times at which chance could start such a spell.
const NEW_TROUBLE: f64 = 100.0;
/// The least share of an earlier spell's excess that a relapse has. A short calm time shows too
/// little of the noise for that alone to tell a relapse from chance.
const RELAPSE: f64 = 0.25;
/// A spell is over once the sum has fallen from its peak by this share of the noise.
const RELIEF: f64 = 0.2;
/// The sum never has to fall by more than what this many requests add. Otherwise, spells would run
/// into each other.
const MOST_RELIEF: f64 = 10.0;
/// The calm time is cut into this many parts, if each then has [`FEWEST_IN_PART`] answers.
const PARTS: u64 = 10;
const FEWEST_IN_PART: u64 = 50;
/// The usual latency is at most this many times that of the quickest part. One stall can raise the
/// mean of a long tail above all that a fault does.
const MOST_ABOVE_QUICKEST: f64 = 2.0;

/// Something that trouble raises, as an amount for each request: failures, or latency.
pub(super) struct Symptom {
    /// An interval's amount, and the number of requests that make it up.
    read: fn(&OutcomeCounts) -> (f64, f64),
    pub usual: f64,
    /// The most that still counts as usual.
    pub limit: f64,
    /// What a single request can add, so that a calm without any noise does not make it all trouble.
    least_noise: f64,
}

pub(super) fn total<'a>(intervals: impl IntoIterator<Item = &'a OutcomeCounts>) -> OutcomeCounts {
    let mut total = OutcomeCounts::default();
    for &counts in intervals {
        total.merge(counts);
    }
    total
}

/// `None` if nothing was answered.
pub(super) fn mean_latency(counts: &OutcomeCounts) -> Option<f64> {
    (counts.ok > 0).then(|| counts.latency as f64 / counts.ok as f64)
}

impl Symptom {
    pub fn failures(calm: &[OutcomeCounts]) -> Self {
        let usual = total(calm);
        let failed = usual.failed as f64;
        let all = usual.count() as f64;
        Self {
            read: |counts| (counts.failed as f64, counts.count() as f64),
            usual: failed / all,
            limit: (TOLERANCE * failed + DOUBT) / all,
            least_noise: 1.0,
        }
    }

    pub fn latency(calm: &[OutcomeCounts]) -> Self {
        let all = total(calm);
        let mut usual = mean_latency(&all).unwrap_or_default();
        let mut part = OutcomeCounts::default();
        for &counts in calm {
            part.merge(counts);
            if part.ok >= FEWEST_IN_PART.max(all.ok / PARTS) {
                let mean = mean_latency(&std::mem::take(&mut part)).unwrap_or_default();
                usual = usual.min(MOST_ABOVE_QUICKEST * mean);
            }
        }
        Self {
            read: |counts| (counts.latency as f64, counts.ok as f64),
            usual,
            limit: usual * (TOLERANCE + DOUBT / (all.ok as f64).sqrt()),
            least_noise: usual,
        }
    }

    fn excess(&self, counts: &OutcomeCounts, level: f64) -> f64 {
        let (amount, requests) = (self.read)(counts);
        amount - level * requests
    }

    /// The most by which any stretch of the calm time exceeded the usual level.
    fn noise(&self, calm: &[OutcomeCounts]) -> f64 {
        let mut sum = 0.0_f64;
        let mut highest = self.least_noise;
        for counts in calm {
            sum = (sum + self.excess(counts, self.usual)).max(0.0);
            highest = highest.max(sum);
        }
        highest
    }

    /// The spells after a fault that chance does not explain. If the fault plainly raised this
    /// symptom, the spell that goes on from it counts however small it is.
    pub fn spells(
        &self,
        calm: &[OutcomeCounts],
        during: &[OutcomeCounts],
        after: &[(Nanos, OutcomeCounts)],
        is_plain: bool,
    ) -> Vec<Range<Nanos>> {
        let noise = self.noise(calm);
        let relief = (RELIEF * noise).min(MOST_RELIEF * self.least_noise);
        let add = |sum: f64, counts| sum + self.excess(counts, self.limit);
        let mut sum = (during.iter()).fold(0.0, |sum, counts| add(sum, counts).max(0.0));
        let mut needed = if is_plain {
            0.0
        } else {
            LASTING_TROUBLE * noise
        };
        let mut spells = Vec::new();
        let mut spell = None;
        let mut peak = sum;
        let mut start = 0;
        for (until, counts) in after {
            sum = add(sum, counts);
            if sum > peak {
                peak = sum;
                if peak > needed {
                    spell = Some(start..*until);
                }
            }
            if sum < peak - relief || sum < 0.0 {
                spells.extend(spell.take());
                needed = needed.max(NEW_TROUBLE * noise).max(RELAPSE * peak);
                sum = 0.0;
                peak = 0.0;
                start = *until;
            }
        }
        spells.extend(spell);
        spells
    }
}
