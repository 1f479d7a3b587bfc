//! Measured times, and their statistics.

use std::collections::BTreeMap;

use crate::value::{MILLISECOND, Nanos, Rank};

/// Some requests, spread evenly from one time to another. For measured requests, `from` equals
/// `to`.
struct TimeBin {
    from: Nanos,
    to: Nanos,
    /// The requests of this bin and of all before it.
    cumulative: u64,
}

/// The times of at least one request.
#[derive(Default)]
pub(super) struct Latencies {
    /// The bins in order of time. Every bin holds at least one request.
    bins: Vec<TimeBin>,
    /// The sum of all the times, in nanoseconds.
    sum: f64,
}

impl Latencies {
    /// Takes how many requests had each time.
    pub fn of_counts(counts: BTreeMap<Nanos, u64>) -> Self {
        let mut latencies = Self::default();
        for (time, count) in counts {
            latencies.add(time, time, latencies.count().saturating_add(count));
        }
        latencies
    }

    /// Takes rising bounds, each with how many requests took at most that long. As in Prometheus's
    /// `histogram_quantile`, the first bucket starts at zero, and the rest of `total` lies at the
    /// last bound.
    pub fn of_buckets(bounds: impl Iterator<Item = (Nanos, u64)>, total: u64) -> Self {
        let mut latencies = Self::default();
        let mut from = 0;
        for (bound, cumulative) in bounds {
            latencies.add(from, bound, cumulative);
            from = bound;
        }
        latencies.add(from, from, total);
        latencies
    }

    fn add(&mut self, from: Nanos, to: Nanos, cumulative: u64) {
        let count = cumulative - self.count();
        if count > 0 {
            self.sum += count as f64 * f64::midpoint(from as f64, to as f64);
            self.bins.push(TimeBin {
                from,
                to,
                cumulative,
            });
        }
    }

    pub fn count(&self) -> u64 {
        self.bins.last().map_or(0, |bin| bin.cumulative)
    }

    /// The mean time, in nanoseconds.
    pub fn mean(&self) -> f64 {
        self.sum / self.count() as f64
    }

    /// The least time that this share of them do not exceed, as in a run's metrics.
    pub fn at(&self, rank: Rank) -> Nanos {
        // Positions among the requests are whole numbers, so that a rank at a jump is exact.
        let end_of = |bin: &TimeBin| u128::from(bin.cumulative) * u128::from(Rank::MAX.0);
        let position = u128::from(rank.min(Rank::MAX).0) * u128::from(self.count());
        let index = self.bins.partition_point(|bin| end_of(bin) < position);
        let start = self.bins[..index].last().map_or(0, end_of);
        let bin = &self.bins[index];
        let fraction = (position - start) as f64 / (end_of(bin) - start) as f64;
        (bin.from + ((bin.to - bin.from) as f64 * fraction).round() as Nanos).min(bin.to)
    }

    /// The power of ten, up to a millisecond, that the times seem to have been rounded to.
    pub fn resolution(&self) -> Nanos {
        if self.bins.iter().any(|bin| bin.from < bin.to) {
            return 1;
        }
        self.bins.iter().fold(MILLISECOND, |mut step, bin| {
            while !bin.to.is_multiple_of(step) {
                step /= 10;
            }
            step
        })
    }
}
