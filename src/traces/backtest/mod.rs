//! Replays recorded arrivals through a scenario, and sets measured figures beside simulated ones.

mod figures;
mod replay;

use std::collections::BTreeSet;
use std::ops::Range;

use rayon::iter::{IntoParallelIterator, ParallelIterator};

use self::figures::{FigureScope, TraceFigures};
use self::replay::ReplayedLoad;
use super::simulated::{self, RecordingDetail};
use super::statistics::quantile;
use super::{RealTraces, names};
use crate::report::human::listed;
use crate::report::{BacktestFigure, BacktestReport, BacktestRow, FigurePair, Outcome, SeedSpread};
use crate::run::{Limits, RunError};
use crate::scenario::Scenario;

const DETAIL: RecordingDetail = RecordingDetail {
    most_spans: 1_000_000,
    has_endpoints: true,
};

pub(crate) struct Backtest<'a> {
    pub scenario: &'a Scenario,
    pub traces: &'a RealTraces,
    pub seeds: Range<u64>,
    pub tolerance: f64,
}

impl Backtest<'_> {
    /// Makes its runs on the threads of rayon's current pool.
    pub fn perform(&self, limits: Limits) -> Result<BacktestReport, RunError> {
        let load = ReplayedLoad::new(self.scenario, self.traces)?;
        let measured = TraceFigures::of(&self.traces.recording, None, &load.crowd);
        let runs = self.seeds.clone().into_par_iter().map(|seed| {
            if limits.is_interrupted() {
                return Ok(None);
            }
            let (mut recording, report) = simulated::record(&load.with_seed(seed), DETAIL, limits)?;
            names::limit_endpoints(&mut recording);
            let figures = TraceFigures::of(&recording, Some(&load.crowd), &load.crowd);
            Ok((report.outcome != Outcome::Interrupted).then_some(figures))
        });
        let runs: Vec<_> = runs.collect::<Result<_, RunError>>()?;
        let complete = runs.iter().all(Option::is_some);
        let runs = Vec::from_iter(runs.into_iter().flatten());
        let row = |(scope, (requests, figures)): (&FigureScope, &(usize, [Option<f64>; 5]))| {
            BacktestRow {
                scope: scope.0.clone(),
                endpoint: scope.1.clone(),
                is_of_visits: scope.0 == load.crowd,
                requests: *requests as u64,
                figures: std::array::from_fn(|nth| FigurePair {
                    figure: BacktestFigure::ALL[nth],
                    measured: figures[nth],
                    simulated: over_seeds(
                        runs.iter().filter_map(|run| run.scopes.get(scope)?.1[nth]),
                    ),
                }),
            }
        };
        let mut rows = Vec::from_iter(measured.scopes.iter().map(row));
        rows.sort_by_key(|row| !row.is_of_visits);
        let mut warnings = self.traces.warnings.clone();
        warnings.extend(unmatched_services(&rows).filter(|_| complete));
        Ok(BacktestReport {
            scenario: self.scenario.name().to_owned(),
            traces: self.traces.size(),
            seeds: self.seeds.clone(),
            tolerance: self.tolerance,
            complete,
            rows,
            path_gaps: std::array::from_fn(|figure| path_gaps(&measured, &runs, figure)),
            warnings,
        })
    }
}

fn over_seeds(values: impl Iterator<Item = f64>) -> Option<SeedSpread> {
    let mut values = Vec::from_iter(values);
    values.sort_by(f64::total_cmp);
    (!values.is_empty()).then(|| SeedSpread {
        median: values[(values.len() - 1) / 2].midpoint(values[values.len() / 2]),
        low: quantile(&values, 0.025),
        high: quantile(&values, 0.975),
    })
}

/// For each service: how many more seconds of a visit's critical path it has in the runs than in the traces.
fn path_gaps(measured: &TraceFigures, runs: &[TraceFigures], figure: usize) -> Vec<(String, f64)> {
    let all = runs.iter().chain([measured]);
    let services = BTreeSet::from_iter(all.flat_map(|figures| figures.path_times[figure].keys()));
    let gap = |service: &String| {
        let time = |figures: &TraceFigures| {
            figures.path_times[figure]
                .get(service)
                .copied()
                .unwrap_or(0.0)
        };
        let simulated = runs.iter().map(time).sum::<f64>() / runs.len().max(1) as f64;
        (service.clone(), simulated - time(measured))
    };
    services.into_iter().map(gap).collect()
}

fn unmatched_services(rows: &[BacktestRow]) -> Option<String> {
    let is_unmatched = |row: &&BacktestRow| {
        row.endpoint.is_empty() && row.figures.iter().all(|pair| pair.simulated.is_none())
    };
    let names = Vec::from_iter(rows.iter().filter(is_unmatched).map(|row| &row.scope));
    (!names.is_empty()).then(|| {
        format!(
            "the traces reach {}, but the scenario does not",
            listed(&names)
        )
    })
}
