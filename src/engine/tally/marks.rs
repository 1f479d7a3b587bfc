//! A quick way into a [`Distribution`].
//!
//! A histogram takes 60 instructions for a sample, and its counts are too wide to stay in the
//! cache. So each of its buckets gets one byte here, and is handed its samples 256 at a time.

use super::Distribution;

/// A float holds every number below this exactly. Larger samples get no marks.
const FLOAT_LIMIT: u64 = 1 << f64::MANTISSA_DIGITS;

/// Its percentiles will be right to `DIGITS` significant digits.
#[derive(Debug)]
pub(super) struct Marks<const DIGITS: u8> {
    /// Its exact figures cover every sample, but its histogram lacks those in `marks`.
    distribution: Distribution,
    marks: Vec<u8>,
}

impl<const DIGITS: u8> Default for Marks<DIGITS> {
    fn default() -> Self {
        Self {
            distribution: Distribution::with_digits(DIGITS),
            marks: Vec::new(),
        }
    }
}

impl<const DIGITS: u8> Marks<DIGITS> {
    /// The bits of a float's fraction that are finer than the histogram's buckets.
    const FINER: u32 =
        f64::MANTISSA_DIGITS - 1 - 10_u64.pow(DIGITS as u32).next_power_of_two().ilog2();
    /// The other bits of the float just below one. They stand for zero.
    const ZERO: u64 = (1.0_f64.to_bits() >> Self::FINER) - 1;

    /// Counts each sample `times` times.
    #[inline(never)]
    pub fn record(&mut self, samples: impl Iterator<Item = u64>, times: u8) {
        // Kept apart, the sum stays in registers.
        let mut sum = 0;
        for sample in samples {
            sum += u128::from(sample);
            self.distribution.reach(sample);
            let Some(marks) = self.marks.get_mut(Self::bucket(sample)) else {
                self.make_room(sample, times);
                continue;
            };
            let is_full;
            (*marks, is_full) = marks.overflowing_add(times);
            if is_full {
                std::hint::cold_path();
                self.distribution.count_in(sample, 1 << u8::BITS);
            }
        }
        self.distribution.add_to_sum(sum, times.into());
    }

    /// Counts in a sample whose bucket has no byte yet.
    #[cold]
    fn make_room(&mut self, sample: u64, times: u8) {
        if sample < FLOAT_LIMIT {
            self.marks.resize(Self::bucket(sample) + 1, 0);
        }
        self.distribution.count_in(sample, times.into());
    }

    pub fn finish(mut self) -> Distribution {
        for (bucket, marks) in (0..).zip(self.marks).filter(|&(_, marks)| marks > 0) {
            let least = f64::from_bits((bucket + Self::ZERO) << Self::FINER);
            self.distribution.count_in(least as u64, marks.into());
        }
        self.distribution
    }

    /// A float's bits begin with its size and go on with its leading digits, as a bucket's do.
    #[inline(always)]
    fn bucket(sample: u64) -> usize {
        let leading = (sample.cast_signed() as f64).to_bits() >> Self::FINER;
        leading.saturating_sub(Self::ZERO) as usize
    }
}

#[cfg(test)]
mod tests {
    use rand::{Rng, RngExt};

    use super::*;
    use crate::engine::stream;

    fn agrees_with_recording_each_sample<const DIGITS: u8>() {
        let mut random = stream(1, "samples");
        let mut marks = Marks::<DIGITS>::default();
        let mut model = Distribution::with_digits(DIGITS);
        let drawn = (0..20_000).map(|_| random.next_u64() >> random.random_range(0..64));
        let edges = (0..64).flat_map(|bits| [(1 << bits) - 1, 1 << bits]);
        // Enough in one bucket to fill its byte several times.
        let crowded = (0..2000).map(|nth| 1_000_000 + nth % 700);
        for (sample, times) in drawn
            .chain(edges)
            .chain(crowded)
            .zip([1, 1, 16].into_iter().cycle())
        {
            marks.record([sample].into_iter(), times);
            model.record_times(sample, times.into());
        }
        let whole = |it: Distribution| serde_json::to_string(&it).unwrap();
        assert_eq!(whole(marks.finish()), whole(model));
    }

    #[test]
    fn marks_change_nothing_in_the_distribution() {
        agrees_with_recording_each_sample::<2>();
        agrees_with_recording_each_sample::<3>();
    }
}
