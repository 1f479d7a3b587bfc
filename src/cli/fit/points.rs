//! Chooses the few percentiles that stand for the data.
//!
//! The fit starts from `min`, p50, p90, p99 and `max`, and adds the percentile where the delay is most
//! wrong until it has the data's shape and mean. Then it drops those that later ones made needless.

use std::iter::successors;
use std::ops::RangeInclusive;

use super::latencies::Latencies;
use crate::value::{Nanos, Percentiles, Rank, YEAR};

/// The percentiles that every fit names.
pub(super) const KEY_RANKS: [Rank; 3] = [Rank::percent(50), Rank::percent(90), Rank::percent(99)];

/// A delay has the data's shape if each percentile is this near to one of the data's.
const TIME_TOLERANCE: f64 = 0.03;
/// How far off that one's rank may be, as a part of the share beyond it, besides sampling error.
const RANK_TOLERANCE: f64 = 0.03;

/// A percentile of the data that the delay might name.
struct Candidate {
    rank: Rank,
    hazard: f64,
    time: Nanos,
    /// Favors ranks that are easy to read: p95 over p94, and that over p94.3.
    roundness: f64,
    /// The times that the delay may have here, if its shape is judged at this rank.
    band: Option<RangeInclusive<f64>>,
}

/// What a delay must match.
struct Target {
    mean: f64,
    candidates: Vec<Candidate>,
}

pub(super) fn fit(data: &Latencies) -> Percentiles {
    let target = Target {
        mean: data.mean(),
        candidates: candidates(data),
    };
    let required = [&[Rank::MIN][..], &KEY_RANKS, &[Rank::MAX]].concat();
    let points = required
        .iter()
        .map(|&rank| (rank, three_digits(data.at(rank))));
    let mut delay = Percentiles::new(points.collect());
    let mut added = Vec::new();
    while delay.points().len() < Percentiles::MAX_POINTS
        && let Some(next) = target.next_point(&delay)
    {
        let mut points = [delay.points(), &[(next.rank, next.time)]].concat();
        points.sort_unstable();
        delay = Percentiles::new(points);
        added.push(next);
    }

    // Try to remove the least round points first, so that the rounder of two that would do stays.
    added.sort_by(|a, b| a.roundness.total_cmp(&b.roundness));
    while let Some(simpler) = added
        .iter()
        .find_map(|point| target.without(&delay, point.rank))
    {
        delay = simpler;
    }
    delay
}

impl Target {
    fn is_met_by(&self, delay: &Percentiles) -> bool {
        self.has_mean(delay)
            && !self
                .candidates
                .iter()
                .any(|candidate| candidate.is_missed_by(delay))
    }

    fn has_mean(&self, delay: &Percentiles) -> bool {
        (delay.mean() - self.mean).abs() <= Percentiles::MEAN_TOLERANCE * self.mean
    }

    /// The point that does most for the shape, or else for the mean, if either is still wrong.
    fn next_point(&self, delay: &Percentiles) -> Option<&Candidate> {
        // Shape is judged by ratios, so that cache hits count beside far slower misses.
        let missed = self
            .candidates
            .iter()
            .filter(|candidate| candidate.is_missed_by(delay));
        let for_shape = best_correction(delay, missed, |a, b| (a - b).abs() / a.max(b));
        if for_shape.is_some() || self.has_mean(delay) {
            return for_shape;
        }
        let direction = (delay.mean() - self.mean).signum();
        best_correction(delay, &self.candidates, |a, b| (a - b) * direction)
    }

    /// The delay less its point at `rank`, if it has one and can spare it.
    fn without(&self, delay: &Percentiles, rank: Rank) -> Option<Percentiles> {
        let mut points = delay.points().to_vec();
        points.remove(points.iter().position(|point| point.0 == rank)?);
        Some(Percentiles::new(points)).filter(|simpler| self.is_met_by(simpler))
    }
}

/// The candidate that would mend most: the `gap` from the delay's time to its own, times its
/// distance from the delay's nearest point.
fn best_correction<'a>(
    delay: &Percentiles,
    candidates: impl IntoIterator<Item = &'a Candidate>,
    gap: impl Fn(f64, f64) -> f64,
) -> Option<&'a Candidate> {
    let points = delay.points();
    let gain = |candidate: &Candidate| {
        let next = points.partition_point(|&(rank, _)| rank < candidate.rank);
        let (Rank(below), Rank(above)) = (points[next - 1].0, points[next].0);
        let distance = (candidate.rank.0 - below).min(above - candidate.rank.0);
        gap(delay.at(candidate.hazard) as f64, candidate.time as f64)
            * distance as f64
            * candidate.roundness
    };
    let gains = candidates
        .into_iter()
        .map(|candidate| (gain(candidate), candidate));
    let best = gains
        .filter(|&(gain, _)| gain > 0.0)
        .max_by(|a, b| a.0.total_cmp(&b.0));
    best.map(|(_, candidate)| candidate)
}

/// Every rank whose share beyond has three digits, to past the slowest sample. That is fine enough
/// to place any jump in the data with an error of half a percent of the mean.
fn candidates(data: &Latencies) -> Vec<Candidate> {
    let one_sample = (Rank::MAX.0 / data.count()).max(1);
    let steps = successors(Some(Rank::MAX.0 / 1000), |step| Some(step / 10));
    let steps = steps.take_while(|step| step * 10_000 >= one_sample);
    let resolution = data.resolution() as f64;
    let candidate = |step: u64, digits: u64| {
        let rank = Rank(Rank::MAX.0 - digits * step);
        let roundness = match (digits % 100, digits % 10) {
            (0, _) => 1.0,
            (50, _) => 0.8,
            (_, 0) => 0.5,
            _ => 0.2,
        };
        let is_judged = digits.is_multiple_of(10) && digits * step >= one_sample;
        Candidate {
            rank,
            hazard: rank.hazard(),
            time: three_digits(data.at(rank)),
            roundness,
            band: is_judged.then(|| band(data, rank, resolution)),
        }
    };
    let grid = steps.flat_map(|step| (100..1000).map(move |digits| (step, digits)));
    grid.map(|(step, digits)| candidate(step, digits)).collect()
}

/// The range of times at `rank` that agree with the data. The range allows for sampling error and
/// for a coarse clock, so that the fit does not follow either.
fn band(data: &Latencies, rank: Rank, resolution: f64) -> RangeInclusive<f64> {
    let (below, beyond) = (rank.share(), 1.0 - rank.share());
    let standard_error = f64::sqrt(below * beyond / data.count() as f64);
    let slack = RANK_TOLERANCE * beyond + 2.0 * standard_error;
    let time = |share: f64| data.at(Rank((share * Rank::MAX.0 as f64) as u64)) as f64;
    let low = time(below - slack) * (1.0 - TIME_TOLERANCE) - resolution / 2.0;
    let high = time(below + slack) * (1.0 + TIME_TOLERANCE) + resolution / 2.0;
    low..=high
}

impl Candidate {
    fn is_missed_by(&self, delay: &Percentiles) -> bool {
        let band = self.band.as_ref();
        band.is_some_and(|band| !band.contains(&(delay.at(self.hazard) as f64)))
    }
}

/// Rounds to three significant digits, which is off by half a percent at most.
pub(super) fn three_digits(time: Nanos) -> Nanos {
    let step = 10_u64.pow(time.max(100).ilog10() - 2);
    ((time + step / 2) / step * step).min(YEAR)
}
