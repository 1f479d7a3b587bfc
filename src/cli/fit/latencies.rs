//! Measured times, and their statistics.

use crate::value::{MILLISECOND, Nanos, Rank};

pub(super) struct Latencies {
    sorted: Vec<Nanos>,
    mean: f64,
}

impl Latencies {
    /// There must be at least one time.
    pub fn new(mut times: Vec<Nanos>) -> Self {
        times.sort_unstable();
        let sum: u128 = times.iter().map(|&time| u128::from(time)).sum();
        Self {
            mean: sum as f64 / times.len() as f64,
            sorted: times,
        }
    }

    pub fn count(&self) -> usize {
        self.sorted.len()
    }

    /// In nanoseconds.
    pub fn mean(&self) -> f64 {
        self.mean
    }

    /// The least time that this share of them do not exceed, as in a run's metrics.
    pub fn at(&self, rank: Rank) -> Nanos {
        let count = (u128::from(rank.0) * self.count() as u128).div_ceil(Rank::MAX.0.into());
        self.sorted[(count as usize).clamp(1, self.count()) - 1]
    }

    /// The power of ten, up to a millisecond, that the times seem to have been rounded to.
    pub fn resolution(&self) -> Nanos {
        self.sorted.iter().fold(MILLISECOND, |mut step, time| {
            while !time.is_multiple_of(step) {
                step /= 10;
            }
            step
        })
    }
}
