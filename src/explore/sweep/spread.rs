//! One metric over many seeds, in bounded memory.

use std::collections::BTreeMap;

/// Values that agree in all but this many of their lowest bits share a bucket, so a bucket spans
/// at most 0.1%, and whole numbers below 2,048 have one each.
const IGNORED_BITS: u32 = 42;

/// Metrics are never negative, so their bits sort as they do. An HDR histogram takes only whole
/// numbers, and these range from nanoseconds to billions.
#[derive(Debug, Clone, Default)]
pub(super) struct Spread {
    /// Each bucket's count, and the largest value in it.
    buckets: BTreeMap<u64, (u64, f64)>,
    pub count: u64,
    sum: f64,
    /// The least value and the greatest.
    pub extremes: Option<(f64, f64)>,
}

impl Spread {
    pub fn record(&mut self, value: f64) {
        let bucket = value.to_bits() >> IGNORED_BITS;
        let (count, largest) = self.buckets.entry(bucket).or_default();
        *count += 1;
        *largest = largest.max(value);
        let (least, greatest) = self.extremes.unwrap_or((value, value));
        self.extremes = Some((least.min(value), greatest.max(value)));
        self.count += 1;
        self.sum += value;
    }

    pub fn mean(&self) -> Option<f64> {
        (self.count > 0).then(|| self.sum / self.count as f64)
    }

    /// The least value that `percent` of all values do not exceed.
    pub fn percentile(&self, percent: u64) -> Option<f64> {
        let mut left = (self.count * percent).div_ceil(100);
        self.buckets.values().find_map(|&(count, largest)| {
            left = left.saturating_sub(count);
            (left == 0).then_some(largest)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentiles_are_by_nearest_rank() {
        let mut spread = Spread::default();
        assert_eq!((spread.mean(), spread.percentile(50)), (None, None));
        (1..=200)
            .rev()
            .for_each(|n| spread.record(f64::from(n) / 4.0));
        assert_eq!(
            (spread.mean(), spread.percentile(50), spread.percentile(95)),
            (Some(25.125), Some(25.0), Some(47.5))
        );
    }

    #[test]
    fn a_million_values_need_few_buckets() {
        let mut spread = Spread::default();
        (0..1_000_000).for_each(|n| spread.record(1.0 + f64::from(n) / 1e6));
        assert_eq!(spread.buckets.len(), 1024);
    }
}
