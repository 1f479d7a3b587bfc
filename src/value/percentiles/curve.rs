//! How a delay runs between and beyond its percentiles.
//!
//! Time is piecewise linear in the cumulative hazard, `-ln(1 - p)`, which makes the distribution
//! piecewise exponential. Lines in `p` itself would put as many draws just below p99 as just above
//! p90, and overstate the mean.

use std::f64::consts::LN_10;

use super::rank::Rank;
use crate::value::{Nanos, YEAR};

/// How many nines `max` lies beyond the last percentile: after p99, it is p99.999.
const NINES_TO_MAX: i32 = 3;

/// A corner of the curve.
#[derive(Debug, Clone, Copy, PartialEq)]
struct Knot {
    hazard: f64,
    time: f64,
}

impl Knot {
    const fn new(hazard: f64, time: f64) -> Self {
        Self { hazard, time }
    }

    fn slope_to(self, next: Self) -> f64 {
        (next.time - self.time) / (next.hazard - self.hazard)
    }

    /// The point at `hazard` on the line through this knot.
    fn along(self, slope: f64, hazard: f64) -> Self {
        Self::new(hazard, self.time + slope * (hazard - self.hazard))
    }
}

/// A quantile function: each knot with the slope that follows it. The first knot is at a hazard of
/// zero, and the last slope is zero.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct QuantileCurve(Vec<(Knot, f64)>);

impl QuantileCurve {
    /// `points` rise, and at least one of them is neither `min` nor `max`.
    pub fn through(points: &[(Rank, Nanos)]) -> Self {
        let time_at = |rank| {
            points
                .iter()
                .find(|point| point.0 == rank)
                .map(|point| point.1 as f64)
        };
        let inner = points
            .iter()
            .filter(|point| ![Rank::MIN, Rank::MAX].contains(&point.0));
        let inner =
            Vec::from_iter(inner.map(|&(rank, time)| Knot::new(rank.hazard(), time as f64)));

        let mut knots = head(&inner, time_at(Rank::MIN));
        knots.extend(inner);
        knots.extend(tail(&knots, time_at(Rank::MAX)));
        let slopes = knots.windows(2).map(|pair| pair[0].slope_to(pair[1]));
        Self(knots.iter().copied().zip(slopes.chain([0.0])).collect())
    }

    /// The time at a cumulative hazard, in nanoseconds.
    #[inline]
    pub fn at(&self, hazard: f64) -> f64 {
        let passed = self.0[1..].partition_point(|(knot, _)| knot.hazard <= hazard);
        let (knot, slope) = self.0[passed];
        knot.along(slope, hazard).time
    }

    /// In nanoseconds. Each piece adds its slope, times the chance that a draw falls on it.
    pub fn mean(&self) -> f64 {
        let beyond = |knot: Knot| libm::exp(-knot.hazard);
        let pieces = self.0.windows(2);
        let rises = pieces.map(|pair| pair[0].1 * (beyond(pair[0].0) - beyond(pair[1].0)));
        self.at(0.0) + rises.sum::<f64>()
    }
}

/// The knots before the first percentile. The line through the first two runs on backward.
fn head(inner: &[Knot], min: Option<f64>) -> Vec<Knot> {
    let floor = Knot::new(0.0, min.unwrap_or(0.0));
    let &[first, second, ..] = inner else {
        return vec![floor];
    };
    let back_to = |hazard| first.along(first.slope_to(second), hazard);
    let start = back_to(0.0);
    match min {
        _ if start.time <= floor.time => vec![floor],
        None => vec![start],
        // A measured minimum is rare, and should not pull half of all draws toward it.
        Some(_) => vec![floor, back_to(first.hazard / 10.0)],
    }
}

/// The knots after the last percentile.
fn tail(knots: &[Knot], max: Option<f64>) -> Vec<Knot> {
    let (before, last) = (knots[knots.len() - 2], knots[knots.len() - 1]);
    let Some(max) = max else {
        // The last line runs on, up to the longest delay.
        let rest = (YEAR as f64 - last.time) / before.slope_to(last);
        let end = Knot::new(last.hazard + rest, YEAR as f64);
        let rises = end.hazard.is_finite() && end.hazard > last.hazard;
        return Vec::from_iter(rises.then_some(end));
    };
    // Equal factors, as in a Pareto tail: with equal steps, one far outlier would set the mean.
    let factor = match last.time {
        0.0 => 10.0,
        time => libm::pow(max / time, 1.0 / f64::from(NINES_TO_MAX)),
    };
    let knot = |nines: i32| {
        let time = max / libm::pow(factor, (NINES_TO_MAX - nines).into());
        Knot::new(last.hazard + f64::from(nines) * LN_10, time)
    };
    (1..=NINES_TO_MAX).map(knot).collect()
}
