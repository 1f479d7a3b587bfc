//! A figure over the time of a run, such as a cache's share of hits.

use serde::{Deserialize, Serialize};

use super::{Mergeable, Series};
use crate::value::Nanos;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
struct WeightedMean {
    sum: f64,
    weight: f64,
}

impl Mergeable for WeightedMean {
    fn merge(&mut self, other: Self) {
        self.sum += other.sum;
        self.weight += other.weight;
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Course {
    means: Series<WeightedMean>,
    /// The latest time that it has a value for.
    end: Nanos,
}

impl Course {
    /// Adds one case, such as 1 for a hit.
    pub(super) fn sample(&mut self, at: Nanos, value: f64) {
        self.add(at, value, 1.0);
    }

    /// Adds a level that lasted from `from` until `until`.
    pub(super) fn hold(&mut self, mut from: Nanos, until: Nanos, level: f64) {
        // The intervals must have their final width before the time is dealt out over them.
        self.add(until, 0.0, 0.0);
        let width = self.means.width();
        while from < until {
            let next = until.min((from - from % width).saturating_add(width));
            self.add(from, level, (next - from) as f64);
            from = next;
        }
    }

    fn add(&mut self, at: Nanos, value: f64, weight: f64) {
        self.end = self.end.max(at);
        self.means.at(at).merge(WeightedMean {
            sum: value * weight,
            weight,
        });
    }

    /// Each interval's start, its length, and its mean if it has one.
    pub fn into_intervals(mut self) -> impl Iterator<Item = (Nanos, Nanos, Option<f64>)> {
        self.means.end_at(self.end);
        let intervals = self.means.into_intervals();
        intervals.map(|(at, lasts, mean)| {
            (
                at,
                lasts,
                (mean.weight > 0.0).then(|| mean.sum / mean.weight),
            )
        })
    }
}
