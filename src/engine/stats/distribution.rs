//! What is known of many samples: a histogram, and the figures that must be exact.

use serde::{Deserialize, Serialize};

use super::histogram::{Histogram, float, rank, widest};

/// Whole-number samples. Mean, standard deviation, minimum and maximum are exact. A percentile is
/// within 0.1%, and on the true side of every limit that the samples were compared with.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Distribution {
    pub histogram: Histogram,
    pub(super) moments: Moments,
    pub(super) comparison: LimitCounts,
}

impl Distribution {
    pub fn count(&self) -> u64 {
        self.moments.count
    }

    pub fn sum(&self) -> u128 {
        self.moments.sum
    }

    pub fn merge(&mut self, other: Self) {
        if self.count() == 0 {
            *self = other;
        } else {
            self.histogram.merge(other.histogram);
            self.moments.merge(other.moments);
            self.comparison.merge(&other.comparison);
        }
    }

    pub fn mean(&self) -> Option<f64> {
        (self.count() > 0).then(|| self.moments.mean())
    }

    pub fn sd(&self) -> Option<f64> {
        (self.count() > 0).then(|| (self.moments.squares / self.count() as f64).sqrt())
    }

    /// The least sample that this many thousandths of all samples do not exceed.
    pub fn percentile(&self, thousandths: u64) -> Option<u64> {
        let rank = rank(self.count(), thousandths);
        let (min, max) = self.comparison.around(rank).or(self.histogram.extremes())?;
        match rank {
            1 => Some(min),
            _ if rank == self.count() => Some(max),
            _ => Some(self.histogram.nth(rank)?.clamp(min, max)),
        }
    }

    /// Forgets how its samples compare with all limits but these, which are in order. It can then be merged
    /// with others that know only of those.
    pub(super) fn keep_limits(&mut self, limits: impl Iterator<Item = u64>) {
        let mut kept = LimitCounts::new(limits.collect());
        for &group in &self.comparison.groups {
            // No limit divides a group, so any of its samples tells where it belongs.
            if let Some((least, _)) = group.extremes.filter(|_| !kept.limits.is_empty()) {
                kept.add(least, group);
            }
        }
        self.comparison = kept;
    }

    /// How many samples do not exceed one of the limits that they were compared with.
    pub(super) fn up_to(&self, limit: u64) -> u64 {
        let groups = self.comparison.groups.iter();
        let groups = groups.filter(|group| group.extremes.is_some_and(|(_, max)| max <= limit));
        groups.map(|group| group.count).sum()
    }
}

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Moments {
    count: u64,
    sum: u128,
    /// The squares of the samples' distances from their mean.
    squares: f64,
}

impl Moments {
    pub fn of(samples: &[u64]) -> Self {
        // Distances from one of the samples are small, so their squares lose no digits.
        let origin = samples.first().map_or(0.0, |&first| float(first));
        let mut sum = 0;
        let mut distances = 0.0;
        let mut squares = 0.0;
        for &sample in samples {
            let distance = float(sample) - origin;
            sum += u128::from(sample);
            distances += distance;
            squares += distance * distance;
        }
        let count = samples.len() as u64;
        Self {
            count,
            sum,
            squares: (squares - distances * distances / count.max(1) as f64).max(0.0),
        }
    }

    fn mean(&self) -> f64 {
        let count = u128::from(self.count.max(1));
        (self.sum / count) as f64 + (self.sum % count) as f64 / count as f64
    }

    /// By the formula of Chan, Golub and LeVeque.
    pub fn merge(&mut self, other: Self) {
        let (ours, theirs) = (self.count as f64, other.count as f64);
        let gap = self.mean() - other.mean();
        self.squares += other.squares + gap * gap * ours * theirs / (ours + theirs).max(1.0);
        self.count += other.count;
        self.sum += other.sum;
    }
}

/// The samples in groups: below the first limit, at it, between it and the next, and so on.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct LimitCounts {
    /// In order.
    limits: Vec<u64>,
    /// Empty if there are no limits.
    groups: Vec<LimitGroup>,
}

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
struct LimitGroup {
    count: u64,
    extremes: Option<(u64, u64)>,
}

impl LimitGroup {
    fn merge(&mut self, other: Self) {
        self.count += other.count;
        self.extremes = widest(self.extremes, other.extremes);
    }
}

impl LimitCounts {
    pub fn new(limits: Vec<u64>) -> Self {
        let groups = 2 * limits.len() + usize::from(!limits.is_empty());
        Self {
            limits,
            groups: vec![LimitGroup::default(); groups],
        }
    }

    pub fn record(&mut self, samples: &[u64]) {
        if self.limits.is_empty() {
            return;
        }
        for &sample in samples {
            let alone = LimitGroup {
                count: 1,
                extremes: Some((sample, sample)),
            };
            self.add(sample, alone);
        }
    }

    /// Adds samples that all compare with the limits as this `sample` does.
    fn add(&mut self, sample: u64, samples: LimitGroup) {
        let group = match self.limits.binary_search(&sample) {
            Ok(limit) => 2 * limit + 1,
            Err(next) => 2 * next,
        };
        self.groups[group].merge(samples);
    }

    fn merge(&mut self, other: &Self) {
        let pairs = self.groups.iter_mut().zip(&other.groups);
        pairs.for_each(|(ours, theirs)| ours.merge(*theirs));
    }

    /// The least and the greatest sample in the group of the `rank`th.
    fn around(&self, rank: u64) -> Option<(u64, u64)> {
        let mut seen = 0;
        let group = self.groups.iter().find(|group| {
            seen += group.count;
            seen >= rank
        });
        group?.extremes
    }
}
