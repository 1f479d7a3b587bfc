//! Finds the best side on a metric, and the sides whose means would mislead.

use super::samples::TwoSamples;
use super::side::SideRuns;
use crate::report::{
    Caveat, Difference, MeanEstimate, Ranking, Tie, WarningKind, is_higher_better,
};

/// A side's times flatter it if it fails this many times the share of the side that fails least,
const MORE_FAILURES: f64 = 1.5;
/// and this share of its requests besides.
const NOTABLE_SHARE: f64 = 0.01;
/// Means that cannot be told apart make a tie only if they differ by at most this share.
const NEAR: f64 = 0.2;

pub(super) fn caveat(sides: &[SideRuns], side: usize, metric: &str) -> Option<Caveat> {
    if sides[side]
        .summary
        .warnings
        .runs_with(WarningKind::NeverRecovered, metric)
        > 0
    {
        return Some(Caveat::NeverRecovered);
    }
    // A time is named `SUBJECT.DISTRIBUTION.FIGURE`, and this warning's severity is the share that failed.
    let [_, "latency" | "visit_time" | "time" | "wait", subject] =
        Vec::from_iter(metric.rsplitn(3, '.'))[..]
    else {
        return None;
    };
    let failed = |runs: &SideRuns| {
        runs.summary
            .warnings
            .mean_severity(WarningKind::HiddenFailures, subject)
    };
    let least = sides
        .iter()
        .filter(|runs| runs.has(metric))
        .map(failed)
        .fold(f64::INFINITY, f64::min);
    (failed(&sides[side]) > least * MORE_FAILURES + NOTABLE_SHARE).then_some(Caveat::HidesFailures)
}

pub(super) fn rank(
    sides: &[SideRuns],
    metric: &str,
    estimates: &[MeanEstimate],
) -> Option<Ranking> {
    let contenders = estimates
        .iter()
        .filter(|estimate| estimate.mean.is_some() || estimate.caveat.is_some());
    if contenders.count() < 2 {
        return None;
    }
    let ranked = estimates
        .iter()
        .enumerate()
        .filter(|(_, estimate)| estimate.caveat.is_none());
    let mut ranked =
        Vec::from_iter(ranked.filter_map(|(side, estimate)| Some((side, estimate.mean?))));
    let sign = if is_higher_better(metric) == Some(true) {
        -1.0
    } else {
        1.0
    };
    ranked.sort_by(|one, other| (one.1 * sign).total_cmp(&(other.1 * sign)));

    let (&(leader, best_mean), others) = ranked.split_first()?;
    let mut ranking = Ranking {
        best: vec![leader],
        next: None,
        tie: Tie::Same,
    };
    for &(side, mean) in others {
        let is_near = (mean - best_mean).abs() <= NEAR * mean.max(best_mean);
        let tie = match TwoSamples::new(&sides[leader].values[metric], &sides[side].values[metric])
            .difference()
        {
            Difference::Higher | Difference::Lower => {
                ranking.next = ranking.next.or(Some(side));
                continue;
            }
            Difference::Same => Tie::Same,
            Difference::SingleRun => Tie::SingleRun,
            // A side must not share the lead while one with a better mean has lost it.
            _ if is_near && ranking.next.is_none() => Tie::Noise,
            _ => Tie::TooFewRuns,
        };
        ranking.best.push(side);
        ranking.tie = ranking.tie.max(tie);
    }
    Some(ranking)
}
