//! Collects a [`Distribution`] on the path of every request.
//!
//! Finding a sample's bucket is a long chain of steps, and tokio's next atomic operation would wait
//! for its end. So samples are buffered, and counted in batches, where the chains overlap.

use super::Distribution;
use super::distribution::{LimitCounts, Moments};
use super::histogram::{FineBuckets, Histogram};

const BATCH: usize = 256;

#[derive(Debug, Default)]
pub(crate) struct Samples {
    /// The samples that are still to be counted. The buffer takes memory only as they come.
    buffer: Vec<u64>,
    counted: Option<Box<Summarized>>,
}

#[derive(Debug, Default)]
struct Summarized {
    buckets: FineBuckets,
    moments: Moments,
    comparison: LimitCounts,
}

impl Summarized {
    fn record(&mut self, samples: &[u64]) {
        self.buckets.record(samples, 1);

        self.moments.merge(Moments::of(samples));
        self.comparison.record(samples);
    }
}

impl Samples {
    /// An empty collector that will tell exactly how its samples compare with these limits.
    pub(super) fn comparing(limits: impl IntoIterator<Item = u64>) -> Self {
        let mut limits = Vec::from_iter(limits);
        limits.sort_unstable();
        limits.dedup();
        let counted = (!limits.is_empty()).then(|| Summarized {
            comparison: LimitCounts::new(limits),
            ..Summarized::default()
        });
        Self {
            buffer: Vec::new(),
            counted: counted.map(Box::new),
        }
    }

    #[inline(always)]
    pub fn record(&mut self, sample: u64) {
        if self.buffer.len() == self.buffer.capacity() {
            self.make_room();
        }
        self.buffer.push(sample);
    }

    #[cold]
    fn make_room(&mut self) {
        if self.buffer.len() >= BATCH {
            self.counted.get_or_insert_default().record(&self.buffer);
            self.buffer.clear();
        }
    }

    /// All that was recorded so far.
    pub fn distribution(&self) -> Distribution {
        let mut histogram = Histogram::exact(&mut self.buffer.clone());
        let (mut moments, mut comparison) = <(Moments, LimitCounts)>::default();
        if let Some(counted) = &self.counted {
            histogram.merge(counted.buckets.histogram());
            moments = counted.moments;
            comparison = counted.comparison.clone();
        }
        moments.merge(Moments::of(&self.buffer));
        comparison.record(&self.buffer);
        Distribution {
            histogram,
            moments,
            comparison,
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::engine::stream;

    fn of(limits: &[u64], samples: &[u64]) -> Distribution {
        let mut recorder = Samples::comparing(limits.to_vec());
        samples.iter().for_each(|&sample| recorder.record(sample));
        recorder.distribution()
    }

    #[test]
    fn no_samples_give_no_figures() {
        let distribution = of(&[], &[]);
        assert_eq!(
            (
                distribution.mean(),
                distribution.sd(),
                distribution.percentile(500)
            ),
            (None, None, None)
        );
    }

    #[test]
    fn no_sample_is_lost_or_repeated_where_the_buffer_fills() {
        for count in [0, 1, 255, 256, 257, 512, 1000] {
            let all = of(&[], &Vec::from_iter(1..=count));
            let sum = u128::from(count * (count + 1) / 2);
            assert_eq!((all.count(), all.histogram.count()), (count, count));
            assert_eq!(all.sum(), sum);
        }
    }

    /// The whole numbers from 1 to n have the variance (n² - 1) / 12, wherever they are moved to.
    #[test]
    fn a_narrow_spread_far_from_zero_has_its_exact_figures() {
        let far = 10_u64.pow(15);
        let mut distribution = of(&[], &Vec::from_iter(far + 1..=far + 600));
        distribution.merge(of(&[], &Vec::from_iter(far + 601..=far + 1001)));
        assert_eq!(distribution.mean(), Some((far + 501) as f64));
        assert!((distribution.sd().unwrap() - 83_500_f64.sqrt()).abs() < 1e-9);
        let extremes = [0, 1000].map(|thousandths| distribution.percentile(thousandths));
        assert_eq!(extremes, [Some(far + 1), Some(far + 1001)]);
    }

    #[test]
    fn percentiles_compare_with_limits_as_the_raw_samples_do() {
        let mut random = stream(1, "limits");
        for _ in 0..200 {
            // A few buckets hold them all.
            let mut draw = |count| {
                Vec::from_iter((0..count).map(|_| 10_000_000 + 500 * random.random_range(0..40)))
            };
            let (mut limits, mut samples) = (draw(4), draw(900));
            limits.sort_unstable();
            limits.dedup();
            let mut distribution = of(&limits, &samples[..600]);
            distribution.merge(of(&limits, &samples[600..]));
            samples.sort_unstable();
            for limit in limits {
                let within = samples.iter().filter(|&&sample| sample <= limit);
                assert_eq!(distribution.up_to(limit), within.count() as u64);
                for (thousandths, index) in [(0, 0), (500, 449), (900, 809), (990, 890)] {
                    let percentile = distribution.percentile(thousandths).unwrap();
                    assert_eq!(percentile.cmp(&limit), samples[index].cmp(&limit));
                }
            }
        }
    }
}
