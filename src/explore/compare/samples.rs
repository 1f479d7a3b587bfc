//! The change of a mean between two sets of runs, and its 95% interval.
//!
//! The interval is Fieller's: the ratios `r` for which a t test cannot tell `side - r × baseline` from
//! zero. So it has the baseline's noise in it too. Runs of one seed are paired, and the others
//! weighed as in Welch's test.

use std::collections::BTreeMap;

use statrs::distribution::{ContinuousCDF, StudentsT};
use statrs::statistics::Statistics;

use crate::report::{Difference, LimitStatus};

const CONFIDENCE: f64 = 0.95;
/// Means that differ by a smaller share than this differ only in how their sums were rounded.
const ROUNDING: f64 = 1e-12;
/// A change must be this many standard errors from a limit for four in five sets of runs to show on
/// which side it is: 1.96 for the interval, and 0.84 for the luck of the draw.
const DECISIVE_ERRORS: f64 = 2.8;
/// No larger number of seeds is worth suggesting.
const MOST_SEEDS: f64 = 1e6;

/// One run's seed and value. The seed is `None` if an earlier run had the same seed.
pub(super) type Observation = (Option<u64>, f64);

/// The values of one metric on the baseline and on another side. Each side has at least one value.
pub(super) struct TwoSamples {
    baseline: Vec<f64>,
    side: Vec<f64>,
    pairs: Vec<(f64, f64)>,
}

pub(super) fn mean(values: impl ExactSizeIterator<Item = f64>) -> Option<f64> {
    (values.len() > 0).then(|| values.mean())
}

/// How far a side's value is past a limit on its change from the baseline. Negative if the value is
/// within the limit.
fn excess((baseline, side): (f64, f64), limit: f64) -> f64 {
    (side - (limit + 1.0) * baseline) * limit.signum() - baseline * ROUNDING
}

impl TwoSamples {
    pub fn new(baseline: &[Observation], side: &[Observation]) -> Self {
        let by_seed = BTreeMap::from_iter(
            baseline
                .iter()
                .filter_map(|&(seed, value)| Some((seed?, value))),
        );
        let pairs = Vec::from_iter(
            side.iter()
                .filter_map(|&(seed, value)| Some((*by_seed.get(&seed?)?, value))),
        );
        let values = |all: &[Observation]| all.iter().map(|&(_, value)| value).collect();
        Self {
            baseline: values(baseline),
            side: values(side),
            // One pair shows no spread.
            pairs: if pairs.len() > 1 { pairs } else { Vec::new() },
        }
    }

    /// The change in the mean, as a share of the baseline. `None` if the mean rose from zero.
    pub fn change(&self) -> Option<f64> {
        match self.means() {
            (baseline, side) if (side - baseline).abs() <= baseline * ROUNDING => Some(0.0),
            (0.0, _) => None,
            (baseline, side) => Some(side / baseline - 1.0),
        }
    }

    /// The confidence interval of the change. `None` if a side has only one run, or if the baseline
    /// cannot be told from zero.
    pub fn interval(&self) -> Option<(f64, f64)> {
        let change = self.change()?;
        let ratio = change + 1.0;
        let (baseline, _) = self.means();
        let t_squared = self.quantile(ratio)?.powi(2);
        let [less, at, more] =
            [-1.0, 0.0, 1.0].map(|offset| t_squared * self.variance(ratio + offset).0);
        if baseline == 0.0 {
            return Some((0.0, 0.0));
        }
        // The variance is a parabola in the ratio, so the ends are the roots of a·x² - b·x - at.
        let a = baseline.powi(2) - ((less + more) / 2.0 - at);
        let b = (more - less) / 2.0;
        let root = (b * b + 4.0 * a * at).sqrt();
        // No metric is negative, so none falls by more than all of it.
        (a > 0.0).then(|| {
            (
                (change + (b - root) / (2.0 * a)).max(-1.0),
                change + (b + root) / (2.0 * a),
            )
        })
    }

    pub fn difference(&self) -> Difference {
        match self.quantile(1.0) {
            None => Difference::SingleRun,
            Some(_) if self.is_past(0.0) => Difference::Higher,
            Some(_) if self.is_past(-0.0) => Difference::Lower,
            Some(_) if self.change() == Some(0.0) && self.variance(1.0).0 == 0.0 => {
                Difference::Same
            }
            Some(_) => Difference::Noise,
        }
    }

    /// Holds the change against a limit on its rise, or if `limit` is negative on its fall.
    pub fn judge(&self, limit: f64) -> LimitStatus {
        if self.is_past(limit) {
            LimitStatus::Broken
        } else if self.is_within(limit) {
            LimitStatus::Held
        } else {
            LimitStatus::Undecided {
                seeds_needed: self.seeds_needed(limit),
            }
        }
    }

    /// Whether the whole interval is within a limit. If a single run leaves no interval, the change
    /// itself is compared with the limit.
    fn is_within(&self, limit: f64) -> bool {
        if let Some((low, high)) = self.interval() {
            return [low, high]
                .iter()
                .all(|end| (end - limit) * limit.signum() <= ROUNDING);
        }
        // A baseline that is zero in most runs leaves no interval either. A side that is nowhere past
        // the limit must still pass, or not even the baseline's own design would.
        let is_paired = self.pairs.len() == self.side.len();
        let is_never_past = is_paired && self.pairs.iter().all(|&pair| excess(pair, limit) <= 0.0);
        let is_zero = limit.is_sign_positive() && self.side.iter().all(|&value| value == 0.0);
        is_never_past || is_zero || excess(self.means(), limit) + self.margin(limit) <= 0.0
    }

    /// How many runs on each side would most likely decide a limit, if the change is as it seems.
    pub fn seeds_needed(&self, limit: f64) -> Option<u64> {
        let runs = self.baseline.len().min(self.side.len()) as f64;
        let (variance, _) = self.variance(limit + 1.0);
        let distance = excess(self.means(), limit);
        let needed = runs * variance * (DECISIVE_ERRORS / distance).powi(2);
        // An estimate of the spread from a few runs is itself unsure, which takes a few more.
        let needed = needed.max(runs) + 3.0;
        let second_digit = 10_f64.powi(needed.log10() as i32 - 1).max(1.0);
        (needed <= MOST_SEEDS).then(|| ((needed / second_digit).ceil() * second_digit) as u64)
    }

    /// How far the 95% interval of the [`excess`] of the means reaches. A single run gives zero.
    fn margin(&self, limit: f64) -> f64 {
        let (variance, _) = self.variance(limit + 1.0);
        self.quantile(limit + 1.0)
            .map_or(0.0, |errors| errors * variance.sqrt())
    }

    /// Whether the whole interval is past a rise, or if `limit` is negative a fall. Where a single run
    /// leaves no interval, it goes by the change itself.
    fn is_past(&self, limit: f64) -> bool {
        if let Some((low, high)) = self.interval() {
            return [low, high]
                .iter()
                .all(|end| (end - limit) * limit.signum() > ROUNDING);
        }
        excess(self.means(), limit) > self.margin(limit)
    }

    pub fn means(&self) -> (f64, f64) {
        ((&self.baseline).mean(), (&self.side).mean())
    }

    /// The variance of the mean of `side - ratio × baseline`, and its degrees of freedom by
    /// Satterthwaite's rule.
    fn variance(&self, ratio: f64) -> (f64, f64) {
        let [baseline, side, pairs] =
            [self.baseline.len(), self.side.len(), self.pairs.len()].map(|count| count as f64);
        let differences = self
            .pairs
            .iter()
            .map(|(one, other)| other / side - ratio * one / baseline);
        let parts = [
            (
                if pairs > 0.0 {
                    pairs * differences.variance()
                } else {
                    0.0
                },
                pairs,
            ),
            (
                (baseline - pairs) * (&self.baseline).variance() * (ratio / baseline).powi(2),
                baseline,
            ),
            (
                (side - pairs) * (&self.side).variance() / side.powi(2),
                side,
            ),
        ];
        let variance: f64 = parts.iter().map(|(part, _)| part).sum();
        let spread = parts
            .iter()
            .filter(|&&(part, _)| part > 0.0)
            .map(|(part, count)| (part / variance).powi(2) / (count - 1.0));
        (variance, 1.0 / spread.sum::<f64>())
    }

    /// How many standard errors the interval reaches. `None` if a side has a single run.
    fn quantile(&self, ratio: f64) -> Option<f64> {
        if self.baseline.len().min(self.side.len()) < 2 {
            return None;
        }
        let (variance, freedom) = self.variance(ratio);
        // With zero variance the margin is zero whatever the quantile, so any degrees of freedom
        // will do.
        let freedom = if variance > 0.0 { freedom } else { 1.0 };
        Some(
            StudentsT::new(0.0, 1.0, freedom)
                .ok()?
                .inverse_cdf(0.5 + CONFIDENCE / 2.0),
        )
    }
}

#[cfg(test)]
mod tests {
    use rand::distr::Distribution;
    use rand::{SeedableRng, distr::StandardUniform};
    use rand_xoshiro::Xoshiro256PlusPlus;

    use super::*;

    fn seeded(first: u64, values: &[f64]) -> Vec<Observation> {
        (first..).map(Some).zip(values.iter().copied()).collect()
    }

    #[test]
    fn against_a_fixed_baseline_it_is_the_t_interval_of_the_side() {
        // The mean is 12, its standard error 1 / √3, and t(0.975, 2) is 4.302653.
        let samples = TwoSamples::new(&seeded(0, &[10.0; 4]), &seeded(9, &[11.0, 12.0, 13.0]));
        let (low, high) = samples.interval().unwrap();
        let reach = 0.4302653 / 3_f64.sqrt();
        assert!(
            (low - (0.2 - reach)).abs() < 1e-6 && (high - (0.2 + reach)).abs() < 1e-6,
            "{low} {high}"
        );
        assert_eq!(samples.difference(), Difference::Noise);
    }

    #[test]
    fn pairs_cancel_the_noise_that_they_share() {
        let (baseline, side) = ([9.0, 10.0, 11.0, 10.0], [9.9, 11.0, 12.1, 11.0]);
        let paired = TwoSamples::new(&seeded(0, &baseline), &seeded(0, &side));
        let (low, high) = paired.interval().unwrap();
        assert!((low - 0.1).abs() < 1e-9 && (high - 0.1).abs() < 1e-9);
        assert_eq!(
            [0.09, 0.11, -0.05].map(|limit| paired.is_past(limit)),
            [true, false, false]
        );
        let unpaired = TwoSamples::new(&seeded(0, &baseline), &seeded(4, &side));
        assert_eq!(unpaired.difference(), Difference::Noise);
    }

    #[test]
    fn a_rise_from_zero_has_no_share_but_is_past_any_limit() {
        let samples = TwoSamples::new(&seeded(0, &[0.0; 3]), &seeded(0, &[5.0, 6.0, 5.0]));
        assert_eq!((samples.change(), samples.interval()), (None, None));
        assert!(samples.is_past(100.0) && samples.difference() == Difference::Higher);
    }

    #[test]
    fn intervals_cover_the_true_change_however_the_seeds_overlap() {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
        let mut draw = || -> f64 { StandardUniform.sample(&mut random) };
        for offset in [0, 6, 12] {
            let covers = (0..2000).filter(|_| {
                let shared = Vec::from_iter((0..24).map(|_| draw()));
                let baseline = Vec::from_iter(shared[..12].iter().map(|common| common + draw()));
                let side = Vec::from_iter(
                    shared[offset..][..12]
                        .iter()
                        .map(|common| 3.0 * (common + draw())),
                );
                let samples = TwoSamples::new(&seeded(0, &baseline), &seeded(offset as u64, &side));
                samples
                    .interval()
                    .is_some_and(|(low, high)| low <= 2.0 && 2.0 <= high)
            });
            // 95% of 2,000, within three standard deviations.
            let covers = covers.count();
            assert!((1870..=1930).contains(&covers), "{offset}: {covers}");
        }
    }
}
