//! Collects a [`Distribution`] on the path of every request.
//!
//! Finding a sample's bucket is a long chain of steps, and tokio's next atomic operation would wait
//! for its end. So samples are only jotted down, and sorted in later, when the chains overlap.

use super::Distribution;
use super::marks::Marks;

const LINES: usize = u8::MAX as usize + 1;

/// Numbers that are still to be dealt with.
#[derive(Debug)]
pub(super) struct Jotter {
    lines: [u64; LINES],
    used: u8,
}

impl Default for Jotter {
    fn default() -> Self {
        Self {
            lines: [0; LINES],
            used: 0,
        }
    }
}

impl Jotter {
    /// Returns all its numbers if it is now full, and then starts afresh.
    #[inline(always)]
    #[must_use]
    pub fn jot(&mut self, number: u64) -> Option<&[u64]> {
        self.lines[usize::from(self.used)] = number;
        self.used = self.used.wrapping_add(1);
        (self.used == 0).then_some(&self.lines)
    }

    /// Returns its numbers, and starts afresh.
    pub fn drain(&mut self) -> &[u64] {
        &self.lines[..std::mem::take(&mut self.used).into()]
    }
}

/// Its percentiles will be right to three significant digits.
#[derive(Debug, Default)]
pub(crate) struct Samples {
    fresh: Jotter,
    marks: Marks<3>,
}

impl Samples {
    #[inline(always)]
    pub fn record(&mut self, sample: u64) {
        if let Some(samples) = self.fresh.jot(sample) {
            std::hint::cold_path();
            self.marks.record(samples.iter().copied(), 1);
        }
    }

    pub fn finish(mut self) -> Distribution {
        self.marks.record(self.fresh.drain().iter().copied(), 1);
        self.marks.finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_sample_is_lost_or_repeated_where_the_jotter_fills() {
        for count in [0, 1, 255, 256, 257, 512, 1000] {
            let mut samples = Samples::default();
            (1..=count).for_each(|sample| samples.record(sample));
            let all = samples.finish();
            let sum = u128::from(count * (count + 1) / 2);
            assert_eq!((all.count(), all.sum()), (count, sum));
        }
    }
}
