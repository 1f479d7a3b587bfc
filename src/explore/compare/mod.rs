//! Holds the metrics of some sides against those of the first.

mod ranking;
mod regressions;
mod samples;
mod side;

use std::ops::Range;

use self::regressions::regressions;
use self::samples::{TwoSamples, mean};
use crate::report::{
    ChangeLimit, ComparedMetric, ComparisonReport, Difference, LimitResult, LimitStatus,
    MeanEstimate,
};

pub(crate) use side::SideRuns;

/// Every one of `named` is shown, and each of `headlines` that has samples. The metric of each limit
/// must be named.
pub(crate) fn compare(
    mut sides: Vec<SideRuns>,
    [named, headlines]: [&[String]; 2],
    limits: &[ChangeLimit],
    seeds: Range<u64>,
) -> ComparisonReport {
    let has_samples = |name: &&String| {
        sides.iter().any(|side| {
            side.values
                .get(*name)
                .is_some_and(|values| !values.is_empty())
        })
    };
    let names = named.iter().chain(
        headlines
            .iter()
            .filter(|headline| !named.contains(headline))
            .filter(has_samples),
    );
    let metrics = Vec::from_iter(names.map(|name| {
        let unit = sides.iter().find_map(|side| side.units.get(name).copied());
        let estimates = Vec::from_iter((0..sides.len()).map(|side| estimate(&sides, side, name)));
        ComparedMetric {
            name: name.clone(),
            unit: unit.unwrap_or_default(),
            ranking: ranking::rank(&sides, name, &estimates),
            estimates,
        }
    }));
    let mut results = Vec::new();
    for limit in limits {
        let metric = named
            .iter()
            .position(|name| *name == limit.metric)
            .expect("a limit's metric is named");
        results.extend((1..sides.len()).map(|side| LimitResult {
            limit: limit.clone(),
            metric,
            side,
            status: judge(&sides, side, limit),
        }));
    }
    if !limits.is_empty() {
        for side in 1..sides.len() {
            sides[side].summary.regressions = regressions(&sides[0], &sides[side]);
        }
    }
    ComparisonReport {
        seeds,
        complete: true,
        metrics,
        limits: results,
        sides: sides.into_iter().map(|side| side.summary).collect(),
    }
}

fn judge(sides: &[SideRuns], side: usize, limit: &ChangeLimit) -> LimitStatus {
    match samples(sides, side, &limit.metric) {
        Some(samples) if !recovers_less_often(sides, side, &limit.metric) => {
            samples.judge(limit.change)
        }
        // What cannot be judged must not open a gate.
        _ => LimitStatus::Broken,
    }
}

/// A run that never recovers has no time, so the mean of the others would flatter its side.
fn recovers_less_often(sides: &[SideRuns], side: usize, metric: &str) -> bool {
    let share = |runs: &SideRuns| {
        runs.values.get(metric).map_or(0, Vec::len) as f64 / runs.summary.runs as f64
    };
    metric.starts_with("faults.") && share(&sides[side]) < share(&sides[0])
}

/// `None` unless the baseline and this side both have values.
fn samples(sides: &[SideRuns], side: usize, metric: &str) -> Option<TwoSamples> {
    let [baseline, side] = [0, side].map(|place| {
        sides[place]
            .values
            .get(metric)
            .filter(|values| !values.is_empty())
    });
    Some(TwoSamples::new(baseline?, side?))
}

fn estimate(sides: &[SideRuns], side: usize, metric: &str) -> MeanEstimate {
    let values = sides[side].values.get(metric);
    let samples = samples(sides, side, metric).filter(|_| side > 0);
    MeanEstimate {
        mean: values.and_then(|values| mean(values.iter().map(|sample| sample.1))),
        runs: values.map_or(0, |values| values.len() as u64),
        change: samples.as_ref().and_then(TwoSamples::change),
        interval: samples.as_ref().and_then(TwoSamples::interval),
        caveat: ranking::caveat(sides, side, metric),
        difference: match (values, &samples) {
            (None, _) => Difference::Missing,
            (Some(values), _) if values.is_empty() => Difference::NoSamples,
            (_, Some(samples)) => samples.difference(),
            _ if side == 0 => Difference::Baseline,
            _ => Difference::NoBaseline,
        },
    }
}
