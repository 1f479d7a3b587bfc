//! How often a call repeats, as ranges that `repeat` can draw from.

use std::ops::RangeInclusive;

use crate::traces::statistics::{mean, sorted};

/// The most repeats that a step may have.
const MOST_REPEATS: u64 = 100_000;
const MOST_RANGES: usize = 6;

/// Ranges within which each count is about as likely as another, each with its number of samples.
pub(super) fn fit(counts: impl IntoIterator<Item = u64>) -> Vec<(RangeInclusive<u64>, usize)> {
    let counts = sorted(counts.into_iter().map(|count| count.min(MOST_REPEATS)));
    if is_even(&counts) {
        return vec![(counts[0]..=counts[counts.len() - 1], counts.len())];
    }
    let mut groups = Vec::from_iter(counts.chunk_by(|one, other| one == other));
    if groups.len() > MOST_RANGES {
        // Each slice has half of what the last one left, since the rare high counts make the tail.
        let edge = |nth: usize| {
            counts.len()
                - if nth < MOST_RANGES {
                    counts.len() >> nth
                } else {
                    0
                }
        };
        groups = Vec::from_iter((0..MOST_RANGES).map(|nth| &counts[edge(nth)..edge(nth + 1)]));
    }
    let groups = groups.into_iter().filter(|group| !group.is_empty());
    groups
        .map(|group| (around_mean(group), group.len()))
        .collect()
}

/// Whether counts are spread evenly from the lowest to the highest, as far as their mean and variance tell.
fn is_even(sorted: &[u64]) -> bool {
    let (low, high) = (sorted[0] as f64, sorted[sorted.len() - 1] as f64);
    let average = mean(sorted.iter().copied());
    let variance = mean(sorted.iter().map(|count| count * count)) - average * average;
    let even_variance = ((high - low + 1.0).powi(2) - 1.0) / 12.0;
    (low.midpoint(high) - average).abs() <= 0.02 * average
        && (variance - even_variance).abs() <= 0.2 * even_variance
}

/// The widest range within the counts that has their mean.
fn around_mean(sorted: &[u64]) -> RangeInclusive<u64> {
    let ends = (2.0 * mean(sorted.iter().copied())).round() as u64;
    let low = sorted[0].max(ends.saturating_sub(sorted[sorted.len() - 1]));
    low..=ends - low
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_become_as_few_ranges_as_keep_their_shape() {
        assert_eq!(fit([4, 4, 4]), [(4..=4, 3)]);
        assert_eq!(fit(3..=23), [(3..=23, 21)]);
        assert_eq!(fit([1, 1, 1, 104]), [(1..=1, 3), (104..=104, 1)]);
    }
}
