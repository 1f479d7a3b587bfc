//! Cuts a sweep into ranges, and puts their results back in order.

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;

/// How long a range should take: long beside a round trip, and short enough to lose.
pub(super) const TARGET: Duration = Duration::from_millis(800);
/// The last ranges are this many times shorter. Any shorter, and round trips would outweigh them.
const TAPER: u64 = 16;
/// Bounds the size of a result.
const MOST_RUNS: u64 = 4096;
/// How many unfinished ranges there are for each worker, so that none waits for its next.
const UNFINISHED: usize = 3;
/// How many results may wait behind a missing one, for each worker. This bounds memory.
const WAITING: usize = 32;

#[derive(Debug)]
pub(super) struct Ranges<T> {
    uncut: Range<u64>,
    /// By first run: the end, and the result once it is in.
    open: BTreeMap<u64, (u64, Option<T>)>,
    /// How many runs fit the target, going by the last result.
    size: u64,
}

impl<T> Ranges<T> {
    pub fn new(runs: u64) -> Self {
        Self {
            uncut: 0..runs,
            open: BTreeMap::new(),
            size: 1,
        }
    }

    pub fn is_done(&self) -> bool {
        self.uncut.is_empty() && self.open.is_empty()
    }

    /// The next range to hand out, if there is room for one. It has a run for each of `threads`.
    pub fn cut(&mut self, workers: usize, threads: usize) -> Option<Range<u64>> {
        let room =
            self.unfinished().count() < UNFINISHED * workers && self.open.len() < WAITING * workers;
        let left = self.uncut.end - self.uncut.start;
        // Ranges shrink toward the end, so that all workers finish together.
        let size = self
            .size
            .min(left / (UNFINISHED * workers).max(1) as u64)
            .max(self.size / TAPER)
            .max(threads as u64)
            .min(left);
        (room && size > 0).then(|| {
            let range = self.uncut.start..self.uncut.start + size;
            self.uncut.start = range.end;
            self.open.insert(range.start, (range.end, None));
            range
        })
    }

    pub fn unfinished(&self) -> impl Iterator<Item = Range<u64>> {
        self.open
            .iter()
            .filter(|(_, (_, result))| result.is_none())
            .map(|(&start, &(end, _))| start..end)
    }

    /// Keeps a range's first result, and ignores any other.
    pub fn finish(&mut self, runs: &Range<u64>, result: T, took: Duration) {
        if let Some((_, slot @ None)) = self.open.get_mut(&runs.start) {
            *slot = Some(result);
            let fitting = (runs.end - runs.start) as f64 * TARGET.div_duration_f64(took);
            self.size = (fitting as u64).clamp(1, MOST_RUNS);
        }
    }

    /// The next result in order, if it is in.
    pub fn pop(&mut self) -> Option<T> {
        let mut first = self.open.first_entry()?;
        let result = first.get_mut().1.take()?;
        first.remove();
        Some(result)
    }
}

#[cfg(test)]
mod tests {
    use rand::seq::SliceRandom;

    use super::*;
    use crate::engine::stream;

    #[test]
    fn ranges_taper_to_a_sixteenth_of_the_target() {
        let (mut ranges, mut sizes) = (Ranges::new(5000), Vec::new());
        while let Some(range) = ranges.cut(2, 1) {
            let size = range.end - range.start;
            // 320 runs fit the target.
            ranges.finish(&range, (), TARGET / 320 * size as u32);
            ranges.pop();
            sizes.push(size);
        }
        assert_eq!(sizes[..2], [1, 320]);
        assert!(sizes[1..].is_sorted_by(|a, b| a >= b));
        assert_eq!(sizes[sizes.len() - 2], 20);
    }

    #[test]
    fn every_run_comes_out_once_and_in_order_whatever_is_repeated() {
        let (mut ranges, mut random) = (Ranges::new(5000), stream(1, ()));
        let (mut sent, mut out) = (Vec::new(), Vec::new());
        while !ranges.is_done() {
            sent.extend(std::iter::from_fn(|| ranges.cut(3, 2)));
            sent.shuffle(&mut random);
            for range in sent.iter().take(7) {
                ranges.finish(range, range.clone(), TARGET / 3);
            }
            out.extend(std::iter::from_fn(|| ranges.pop()).flatten());
        }
        assert!(out.into_iter().eq(0..5000));
    }
}
