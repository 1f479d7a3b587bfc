//! Finds where a side fails more than the baseline does. A limit on a time cannot see that, since
//! requests that fail have no time, and their absence often speeds up the rest.

use super::samples::{Observation, TwoSamples};
use super::side::{RunFailures, SideRuns};
use crate::report::{Difference, LimitStatus, Regression};

/// How many standard errors a 95% interval reaches, given many samples.
const STANDARD_ERRORS: f64 = 1.96;
/// No number of runs shows that two shares are the same. So it must be sure only that a side fails
/// at most this much more than the baseline, as a share of what the baseline fails,
const TOLERATED_RISE: f64 = 0.5;
/// and this share of all the work besides.
const TOLERATED_SHARE: f64 = 0.001;

/// The visits, requests, checks and thresholds that `side` fails more of, or may fail far more of.
pub(super) fn regressions(baseline: &SideRuns, side: &SideRuns) -> Vec<Regression> {
    let of_work = side.failure_counts.iter().filter_map(|(name, counts)| {
        regression(name.clone(), baseline.failure_counts.get(name)?, counts)
    });
    let failed = side.summary.scores.iter().filter(|score| score.failed > 0);
    let of_runs = failed.filter_map(|score| {
        let [before, after] = [baseline, side].map(|runs| runs.failures_of(&score.name));
        regression(format!("runs, on {}", score.name), &before, &after)
    });
    of_work.chain(of_runs).collect()
}

fn regression(name: String, baseline: &[RunFailures], side: &[RunFailures]) -> Option<Regression> {
    if baseline.is_empty() {
        return None;
    }
    let samples = TwoSamples::new(&shares(baseline), &shares(side));
    let status = if samples.difference() == Difference::Higher || is_always_worse(baseline, side) {
        LimitStatus::Broken
    } else {
        judge_unclear_rise(&samples, baseline, side)
    };
    let (baseline, side) = samples.means();
    (status != LimitStatus::Held).then_some(Regression {
        name,
        baseline,
        side,
        status,
    })
}

/// A few runs that collapse widen the interval until it holds zero, which must not pass for no change.
fn judge_unclear_rise(
    samples: &TwoSamples,
    baseline: &[RunFailures],
    side: &[RunFailures],
) -> LimitStatus {
    let (before, after) = samples.means();
    if after <= before {
        return LimitStatus::Held;
    }
    // Adding this offset to both sides lets one limit on their ratio allow for both tolerances.
    let offset = TOLERATED_SHARE / TOLERATED_RISE;
    let [baseline, side] = [baseline, side].map(|runs| {
        Vec::from_iter(
            shares(runs)
                .into_iter()
                .map(|(seed, share)| (seed, share + offset)),
        )
    });
    match TwoSamples::new(&baseline, &side).judge(TOLERATED_RISE) {
        LimitStatus::Undecided { seeds_needed } => LimitStatus::Undecided {
            // The comparison is also decided once the rise is beyond noise.
            seeds_needed: seeds_needed
                .into_iter()
                .chain(samples.seeds_needed(0.0))
                .min(),
        },
        decided => decided,
    }
}

fn shares(runs: &[RunFailures]) -> Vec<Observation> {
    (runs.iter())
        .map(|run| (run.seed, run.failed / run.total))
        .collect()
}

/// A t test of a few runs shows little, and one of a single run nothing. So a side is worse too if
/// each of its runs is worse than all of the baseline's, by more than the counts' binomial noise.
fn is_always_worse(baseline: &[RunFailures], side: &[RunFailures]) -> bool {
    let share = |run: &RunFailures| run.failed / run.total;
    let worst_before = baseline.iter().map(share).fold(0.0, f64::max);
    let [(before, before_variance), (after, after_variance)] = [baseline, side].map(|runs| {
        let total: f64 = runs.iter().map(|run| run.total).sum();
        let share = (runs.iter().map(|run| run.failed).sum::<f64>() / total).min(1.0);
        (share, share * (1.0 - share) / total)
    });
    side.iter().all(|run| share(run) > worst_before)
        && after - before > STANDARD_ERRORS * (before_variance + after_variance).sqrt()
}
