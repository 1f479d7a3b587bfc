//! Many samples in bounded memory.

use hdrhistogram::Histogram;
use serde::{Deserialize, Serialize};

use crate::value::Bin;

/// The most bars that [`Distribution::bins`] gives.
const BARS: u64 = 80;

/// Whole-number samples. Mean, minimum and maximum are exact; so are percentiles of samples below
/// 2,048, and larger ones are within 0.1%.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(into = "Packed", from = "Packed")]
pub(crate) struct Distribution {
    histogram: Histogram<u64>,
    sum: u128,
    min: u64,
    max: u64,
}

impl Default for Distribution {
    fn default() -> Self {
        Self::with_digits(3)
    }
}

impl Distribution {
    /// One whose percentiles are right to `digits` significant digits.
    pub(super) fn with_digits(digits: u8) -> Self {
        let histogram = Histogram::new(digits.min(5)).expect("up to five digits are supported");
        Self {
            histogram,
            sum: 0,
            min: u64::MAX,
            max: 0,
        }
    }

    #[inline]
    pub fn record(&mut self, sample: u64) {
        self.record_times(sample, 1);
    }

    #[inline]
    pub(super) fn record_times(&mut self, sample: u64, times: u64) {
        self.add_to_sum(sample.into(), times);
        self.reach(sample);
        self.count_in(sample, times);
    }

    #[inline]
    pub(super) fn add_to_sum(&mut self, amount: u128, times: u64) {
        self.sum += amount * u128::from(times);
    }

    /// Widens the minimum and maximum to a sample.
    #[inline]
    pub(super) fn reach(&mut self, sample: u64) {
        if sample < self.min {
            std::hint::cold_path();
            self.min = sample;
        }
        if sample > self.max {
            std::hint::cold_path();
            self.max = sample;
        }
    }

    /// Adds to the histogram.
    #[inline]
    pub(super) fn count_in(&mut self, sample: u64, times: u64) {
        self.histogram
            .record_n(sample, times)
            .expect("a histogram resizes itself");
    }

    pub fn count(&self) -> u64 {
        self.histogram.len()
    }

    pub fn sum(&self) -> u128 {
        self.sum
    }

    pub fn merge(&mut self, other: Self) {
        if self.count() == 0 {
            *self = other;
            return;
        }
        self.histogram
            .add(&other.histogram)
            .expect("a histogram resizes itself");
        self.sum += other.sum;
        self.min = self.min.min(other.min);
        self.max = self.max.max(other.max);
    }

    pub fn mean(&self) -> Option<f64> {
        (self.count() > 0).then(|| self.sum as f64 / self.count() as f64)
    }

    pub fn sd(&self) -> Option<f64> {
        (self.count() > 0).then(|| self.histogram.stdev())
    }

    /// The least sample that this share of all samples does not exceed.
    pub fn quantile(&self, share: f64) -> Option<u64> {
        (self.count() > 0).then(|| match share {
            0.0 => self.min,
            _ => self
                .histogram
                .value_at_quantile(share)
                .clamp(self.min, self.max),
        })
    }

    /// A bar for each value if the samples are small, or else bars that widen by a fixed factor.
    /// Their bounds are divided by `unit`.
    pub(super) fn bins(&self, unit: f64) -> Vec<Bin> {
        let narrow = self.max < BARS;
        let low = self.min.max(1) as f64;
        let span = libm::log(self.max as f64 / low).max(f64::MIN_POSITIVE);
        let mut bins: Vec<(u64, Bin)> = Vec::new();
        for (value, count) in self.counts() {
            let value = value.clamp(self.min, self.max);
            let bar = match value {
                _ if narrow => value,
                0 => 0,
                _ => {
                    1 + (libm::log(value as f64 / low) / span * (BARS / 2) as f64 * 0.999_999)
                        as u64
                }
            };
            let from = self.histogram.lowest_equivalent(value).max(self.min) as f64 / unit;
            let to = value as f64 / unit;
            match bins.last_mut() {
                Some((last, bin)) if *last == bar => {
                    *bin = Bin {
                        to,
                        count: bin.count + count,
                        ..*bin
                    }
                }
                _ => bins.push((bar, Bin { from, to, count })),
            }
        }
        bins.into_iter().map(|(_, bin)| bin).collect()
    }

    fn counts(&self) -> impl Iterator<Item = (u64, u64)> {
        self.histogram
            .iter_recorded()
            .map(|step| (step.value_iterated_to(), step.count_at_value()))
    }
}

/// A distribution without its empty buckets.
#[derive(Serialize, Deserialize)]
struct Packed {
    digits: u8,
    counts: Vec<(u64, u64)>,
    sum: u128,
    min: u64,
    max: u64,
}

impl From<Distribution> for Packed {
    fn from(it: Distribution) -> Self {
        let Distribution { sum, min, max, .. } = it;
        Self {
            digits: it.histogram.sigfig(),
            counts: it.counts().collect(),
            sum,
            min,
            max,
        }
    }
}

impl From<Packed> for Distribution {
    fn from(
        Packed {
            digits,
            counts,
            sum,
            min,
            max,
        }: Packed,
    ) -> Self {
        let mut it = Self {
            sum,
            min,
            max,
            ..Self::with_digits(digits)
        };
        counts
            .into_iter()
            .for_each(|(sample, times)| it.count_in(sample, times));
        it
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(samples: impl IntoIterator<Item = u64>) -> Distribution {
        let mut it = Distribution::default();
        samples.into_iter().for_each(|sample| it.record(sample));
        it
    }

    #[test]
    fn no_samples_give_no_figures() {
        let it = Distribution::default();
        assert_eq!((it.mean(), it.sd(), it.quantile(0.5)), (None, None, None));
    }

    #[test]
    fn merged_percentiles_are_those_of_all_samples() {
        let mut it = of(1..=90);
        it.merge(Packed::from(of(91..=100)).into());
        assert_eq!(
            [0.0, 0.5, 0.99, 1.0].map(|share| it.quantile(share)),
            [1, 50, 99, 100].map(Some)
        );
        assert_eq!(it.mean(), Some(50.5));
    }

    #[test]
    fn equal_samples_come_back_exactly() {
        let it = of([1_234_567; 5]);
        assert_eq!((it.quantile(0.5), it.sd()), (Some(1_234_567), Some(0.0)));
    }

    #[test]
    fn bins_hold_every_sample() {
        let bins = of((0..5000).map(|n| n * n * n)).bins(1.0);
        assert_eq!(bins.iter().map(|bin| bin.count).sum::<u64>(), 5000);
        assert!(
            bins.len() <= BARS as usize && bins.windows(2).all(|pair| pair[0].to < pair[1].from)
        );
    }
}
