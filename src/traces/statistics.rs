//! The few statistics that inference from traces needs.

/// The value at a `share` of the way through values that are sorted, and not empty.
pub(super) fn quantile<T: Copy>(sorted: &[T], share: f64) -> T {
    let rank = (share * sorted.len() as f64).ceil() as usize;
    sorted[rank.clamp(1, sorted.len()) - 1]
}

pub(super) fn sorted<T: Ord>(values: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut values = Vec::from_iter(values);
    values.sort_unstable();
    values
}

/// The default value if there are none.
pub(super) fn median<T: Ord + Copy + Default>(values: impl IntoIterator<Item = T>) -> T {
    let values = sorted(values);
    values.get(values.len() / 2).copied().unwrap_or_default()
}

/// Zero if there are no values.
pub(super) fn mean(values: impl IntoIterator<Item = u64>) -> f64 {
    let add = |(sum, count): (f64, f64), value| (sum + value as f64, count + 1.0);
    let (sum, count) = values.into_iter().fold((0.0, 0.0), add);
    sum / f64::max(count, 1.0)
}

/// At most `most` of the items, evenly spread.
pub(super) fn spread<T>(items: &[T], most: usize) -> impl Iterator<Item = &T> {
    items.iter().step_by(items.len().div_ceil(most).max(1))
}

/// Counts how often two things happen, alone and together.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Coincidences {
    pub cases: usize,
    pub first: usize,
    pub second: usize,
    pub both: usize,
}

impl Coincidences {
    /// The value of chi-squared that independent things pass once in 15,000 times.
    const SIGNIFICANT: f64 = 16.0;

    pub fn add(&mut self, first: bool, second: bool) {
        self.cases += 1;
        self.first += usize::from(first);
        self.second += usize::from(second);
        self.both += usize::from(first && second);
    }

    pub fn are_dependent(self) -> bool {
        let cases = self.cases as f64;
        let [first, second, both] =
            [self.first, self.second, self.both].map(|count| count as f64 / cases);
        let variances = first * (1.0 - first) * second * (1.0 - second);
        cases * (both - first * second).powi(2) > Self::SIGNIFICANT * variances && variances > 0.0
    }
}
