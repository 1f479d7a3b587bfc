//! How many samples had each value, in memory that grows only with the values that occur.

use std::ops::Range;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::value::Bin;

/// The most bars that [`Histogram::bins`] gives.
const BARS: u64 = 80;

/// A bucket is at most a 1,024th as wide as its values, so those below 2,048 are exact.
pub(super) type FineBuckets = Buckets<10>;
/// A bucket is at most a 128th as wide as its values.
pub(super) type CoarseBuckets = Buckets<7>;
/// A bucket is at most a 32nd as wide as its values.
pub(super) type CompactBuckets = Buckets<5>;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Histogram {
    /// Values and their counts, in order. A value is a sample, or the highest of its bucket.
    counts: Vec<(u64, u64)>,
    /// The least and the greatest sample.
    extremes: Option<(u64, u64)>,
}

impl Histogram {
    /// Creates a histogram that keeps each of a few samples as it is.
    pub fn exact(samples: &mut [u64]) -> Self {
        samples.sort_unstable();
        let runs = samples.chunk_by(|a, b| a == b);
        Self {
            counts: runs.map(|run| (run[0], run.len() as u64)).collect(),
            extremes: samples.first().copied().zip(samples.last().copied()),
        }
    }

    pub fn count(&self) -> u64 {
        self.counts.iter().map(|&(_, count)| count).sum()
    }

    pub fn merge(&mut self, other: Self) {
        self.extremes = widest(self.extremes, other.extremes);
        if self.counts.is_empty() {
            self.counts = other.counts;
        } else if !other.counts.is_empty() {
            self.counts = add(&self.counts, &other.counts);
        }
        self.counts.shrink_to_fit();
    }

    /// The samples that this has gained since it was `earlier`.
    pub fn since(&self, earlier: &Self) -> Self {
        let gained = self.counts.iter().filter_map(|&(value, count)| {
            let before = earlier.counts.binary_search_by_key(&value, |entry| entry.0);
            let gain = count.saturating_sub(before.map_or(0, |at| earlier.counts[at].1));
            (gain > 0).then_some((value, gain))
        });
        Self {
            counts: gained.collect(),
            extremes: self.extremes,
        }
    }

    /// How many samples do not exceed `limit`, by their buckets. So one that is kept exactly for now
    /// stays on its side later.
    pub fn count_up_to(&self, limit: u64) -> u64 {
        let limit = FineBuckets::highest(FineBuckets::index(limit));
        let counts = self.counts.iter().take_while(|entry| entry.0 <= limit);
        counts.map(|entry| entry.1).sum()
    }

    /// The least value that this many thousandths of the samples do not exceed.
    pub fn percentile(&self, thousandths: u64) -> Option<u64> {
        self.nth(rank(self.count(), thousandths))
    }

    /// The `rank`th least value, from 1.
    pub(super) fn nth(&self, rank: u64) -> Option<u64> {
        let (min, max) = self.extremes?;
        let mut seen = 0;
        let &(value, _) = self.counts.iter().find(|&&(_, count)| {
            seen += count;
            seen >= rank
        })?;
        Some(value.clamp(min, max))
    }

    pub(super) fn extremes(&self) -> Option<(u64, u64)> {
        self.extremes
    }

    /// A bar for each value if the samples are small, or else bars that widen by a fixed factor.
    /// Their bounds are divided by `unit`.
    pub(super) fn bins(&self, unit: f64) -> Vec<Bin> {
        let (min, max) = self.extremes.unwrap_or_default();
        let low = min.max(1) as f64;
        let ratio = libm::log(max as f64 / low).max(f64::MIN_POSITIVE);
        let bounds = |value| {
            let bucket = FineBuckets::index(value);
            [FineBuckets::lowest(bucket), FineBuckets::highest(bucket)]
                .map(|bound| bound.clamp(min, max))
        };
        let bar = |value| match bounds(value) {
            _ if max < BARS => value,
            [_, 0] => 0,
            [_, top] => {
                let share = libm::log(top as f64 / low) / ratio;
                1 + (share * (BARS / 2) as f64 * 0.999_999) as u64
            }
        };
        let bars = Vec::from_iter(
            self.counts
                .iter()
                .map(|&(value, count)| (bar(value), value, count)),
        );
        let bin = |run: &[(u64, u64, u64)]| Bin {
            from: bounds(run[0].1)[0] as f64 / unit,
            to: bounds(run[run.len() - 1].1)[1] as f64 / unit,
            count: run.iter().map(|bar| bar.2).sum(),
        };
        bars.chunk_by(|a, b| a.0 == b.0).map(bin).collect()
    }
}

/// The sum of two lists of counts, which are in order of value.
fn add(mut a: &[(u64, u64)], mut b: &[(u64, u64)]) -> Vec<(u64, u64)> {
    let mut sum = Vec::with_capacity(a.len() + b.len());
    while let (Some(&(x, m)), Some(&(y, n))) = (a.first(), b.first()) {
        sum.push((x.min(y), m * u64::from(x <= y) + n * u64::from(y <= x)));
        (a, b) = (&a[usize::from(x <= y)..], &b[usize::from(y <= x)..]);
    }
    sum.extend(a.iter().chain(b));
    sum
}

/// `sample as f64`. Most processors convert only signed numbers in one step.
#[inline]
pub(super) fn float(sample: u64) -> f64 {
    match i64::try_from(sample) {
        Ok(signed) => signed as f64,
        Err(_) => {
            std::hint::cold_path();
            (sample / 2) as i64 as f64 * 2.0
        }
    }
}

/// Which of `count` samples, in order and from 1, is a percentile.
pub(super) fn rank(count: u64, thousandths: u64) -> u64 {
    ((u128::from(count) * u128::from(thousandths)).div_ceil(1000) as u64).max(1)
}

pub(super) fn widest(a: Option<(u64, u64)>, b: Option<(u64, u64)>) -> Option<(u64, u64)> {
    let both = a.into_iter().chain(b);
    both.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
}

/// Counts samples in buckets, `2^BITS` of them for each doubling of the value.
///
/// A bucket has one byte here, so that all of them stay in the cache. What overflows is kept apart.
#[derive(Debug, Default)]
pub(super) struct Buckets<const BITS: u32> {
    bytes: Vec<u8>,
    overflows: FxHashMap<usize, u64>,
    extremes: Option<(u64, u64)>,
}

impl<const BITS: u32> Buckets<BITS> {
    /// The bits of a float's fraction that are finer than a bucket.
    const FINER: u32 = f64::MANTISSA_DIGITS - 1 - BITS;
    /// The other bits of the float just below one. They stand for zero.
    const ZERO: u64 = (1.0_f64.to_bits() >> Self::FINER) - 1;

    /// Counts each sample `weight` times.
    #[inline]
    pub fn record(&mut self, samples: &[u64], weight: u8) {
        let (mut min, mut max) = self.extremes.unwrap_or((u64::MAX, 0));
        for &sample in samples {
            if sample < min || sample >= max {
                std::hint::cold_path();
                (min, max) = (min.min(sample), max.max(sample));
                let length = self.bytes.len().max(Self::index(max) + 1);
                self.bytes.resize(length, 0);
            }
            let bucket = Self::index(sample);
            let overflowed;
            (self.bytes[bucket], overflowed) = self.bytes[bucket].overflowing_add(weight);
            if overflowed {
                std::hint::cold_path();
                *self.overflows.entry(bucket).or_default() += 1 << u8::BITS;
            }
        }
        self.extremes = (min <= max).then_some((min, max));
    }

    /// The buckets from the least sample's to the greatest's.
    fn used(&self) -> Range<usize> {
        (self.extremes).map_or(0..0, |(min, max)| Self::index(min)..Self::index(max) + 1)
    }

    /// Gives the histogram, and starts anew in the same memory.
    pub fn take_histogram(&mut self) -> Histogram {
        let histogram = self.histogram();
        let used = self.used();
        self.bytes[used].fill(0);
        self.overflows.clear();
        self.extremes = None;
        histogram
    }

    pub fn histogram(&self) -> Histogram {
        let bytes = self.used().zip(&self.bytes[self.used()]);
        let bytes = bytes.filter(|&(_, &byte)| byte > 0);
        let counts = bytes.map(|(bucket, &byte)| (Self::highest(bucket), byte.into()));
        let overflows = self.overflows.iter();
        let mut overflows =
            Vec::from_iter(overflows.map(|(&bucket, &count)| (Self::highest(bucket), count)));
        overflows.sort_unstable();
        let mut counts = Vec::from_iter(counts);
        if !overflows.is_empty() {
            counts = add(&counts, &overflows);
        }
        counts.shrink_to_fit();
        Histogram {
            counts,
            extremes: self.extremes,
        }
    }

    /// A float's bits begin with its size and go on with its leading digits, as a bucket's do.
    #[inline]
    fn index(sample: u64) -> usize {
        (float(sample).to_bits() >> Self::FINER).saturating_sub(Self::ZERO) as usize
    }

    fn lowest(bucket: usize) -> u64 {
        let Some(steps) = bucket.checked_sub(1) else {
            return 0;
        };
        let leading = ((1 << BITS) + steps % (1 << BITS)) as u128;
        let lowest = (leading << (steps >> BITS)).div_ceil(1 << BITS);
        u64::try_from(lowest).unwrap_or(u64::MAX)
    }

    fn highest(bucket: usize) -> u64 {
        Self::lowest(bucket + 1) - 1
    }
}

#[cfg(test)]
mod tests {
    use rand::{Rng, RngExt};

    use super::*;
    use crate::engine::stream;

    fn bucketed(samples: &[u64]) -> Histogram {
        let mut buckets = FineBuckets::default();
        buckets.record(samples, 1);
        buckets.histogram()
    }

    #[test]
    fn every_rank_is_within_a_thousandth_of_its_sample() {
        let mut random = stream(1, "samples");
        let drawn = (0..2000).map(|_| random.next_u64() >> random.random_range(0..64));
        let edges = (0..64).flat_map(|bits| [(1 << bits) - 1, 1 << bits]);
        // Enough in one bucket to overflow its byte several times.
        let crowded = (0..2000).map(|nth| 1_000_000 + nth % 700);
        let mut samples = Vec::from_iter(drawn.chain(edges).chain(crowded));
        let histogram = bucketed(&samples);
        samples.sort_unstable();
        assert_eq!(histogram.count(), samples.len() as u64);
        for (rank, sample) in (1..).zip(samples) {
            let error = histogram.nth(rank).unwrap().abs_diff(sample);
            assert!(error <= sample / 1000 && (error == 0 || sample >= 2048));
        }
    }

    #[test]
    fn merged_percentiles_are_those_of_all_samples() {
        let mut all = bucketed(&Vec::from_iter(1..=90));
        all.merge(Histogram::exact(&mut Vec::from_iter(91..=100)));
        let percentiles = [0, 500, 990, 1000].map(|thousandths| all.percentile(thousandths));
        assert_eq!(percentiles, [1, 50, 99, 100].map(Some));
        assert_eq!(Histogram::default().percentile(500), None);
    }

    #[test]
    fn coarse_buckets_keep_every_sample_within_their_width() {
        let mut buckets = Buckets::<4>::default();
        buckets.record(&[7, 1500, 90_000], 1);
        assert_eq!(buckets.take_histogram().count(), 3);
        buckets.record(&Vec::from_iter(1024..2048), 1);
        let all = buckets.histogram();
        assert_eq!((all.counts.len(), all.count()), (16, 1024));
        assert_eq!(
            [1, 64, 65, 1024].map(|rank| all.nth(rank)),
            [1087, 1087, 1151, 2047].map(Some)
        );
    }

    #[test]
    fn a_difference_has_only_the_newer_samples() {
        let (before, after) = (bucketed(&[900, 5]), bucketed(&[900, 5, 5, 7]));
        assert_eq!(after.since(&before).counts, [(5, 1), (7, 1)]);
        assert_eq!(after.since(&after).percentile(990), None);
    }

    #[test]
    fn bins_hold_every_sample() {
        let bins = bucketed(&Vec::from_iter((0..5000).map(|n| n * n * n))).bins(1.0);
        assert_eq!(bins.iter().map(|bin| bin.count).sum::<u64>(), 5000);
        assert!(bins.len() <= BARS as usize);
        assert!(bins.windows(2).all(|pair| pair[0].to < pair[1].from));
    }
}
