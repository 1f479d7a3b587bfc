//! The runs of one side of a comparison, made now or read from a file.

use std::collections::{BTreeMap, BTreeSet};

use super::samples::Observation;
use crate::explore::sweep::{Trial, VariedScenario};
use crate::report::{ComparedSide, Report, RunWarning, Score, Warning, WarningKind};
use crate::value::{Unit, Units};

#[derive(Debug, Default)]
pub(crate) struct SideRuns {
    pub summary: ComparedSide,
    /// The metrics that its trials have values for, in their order.
    pub metrics: Vec<String>,
    /// By the name of each of those.
    pub(super) values: BTreeMap<String, Vec<Observation>>,
    pub(super) units: BTreeMap<String, Unit>,
    /// How much failed in each run, by the name of what was counted.
    pub(super) failure_counts: BTreeMap<String, Vec<RunFailures>>,
    /// For each run: the seed that pairs it, and the checks and thresholds that it failed.
    runs: Vec<(Option<u64>, Vec<String>)>,
    seeds: BTreeSet<u64>,
}

/// How many of some requests or visits failed in one run.
#[derive(Debug, Clone, Copy)]
pub(super) struct RunFailures {
    pub seed: Option<u64>,
    pub failed: f64,
    pub total: f64,
}

impl SideRuns {
    /// Creates a side whose scenario has not been run yet.
    pub fn of_scenario(combination: &VariedScenario, label: String, replay: String) -> Self {
        let summary = ComparedSide {
            label,
            scores: combination.scores(),
            replay: Some(replay),
            ..ComparedSide::default()
        };
        Self::new(
            summary,
            combination.metrics.clone(),
            &combination.scenario.units,
        )
    }

    /// One whose runs are yet to be read. It measures those of `wanted` that its `first` report has.
    pub fn of_stored(first: Option<&Report>, label: String, wanted: &[String]) -> Self {
        let mut summary = ComparedSide {
            label,
            ..ComparedSide::default()
        };
        let Some(report) = first else {
            return Self::new(summary, Vec::new(), &Units::default());
        };
        let checks = report.checks.iter().filter(|check| !check.is_absent);
        let checks = checks.map(|check| Score::new(check.name.clone(), false));
        let thresholds = (report.thresholds.iter()).map(|result| Score::new(result.name(), true));
        summary.scores = checks.chain(thresholds).collect();
        let metrics = wanted
            .iter()
            .filter(|&name| report.metrics.contains_key(name));
        Self::new(summary, metrics.cloned().collect(), &report.units)
    }

    fn new(summary: ComparedSide, metrics: Vec<String>, units: &Units) -> Self {
        Self {
            summary,
            values: (metrics.iter())
                .map(|name| (name.clone(), Vec::new()))
                .collect(),
            units: (metrics.iter())
                .map(|name| (name.clone(), units.of(name)))
                .collect(),
            metrics,
            ..Self::default()
        }
    }

    /// A stored run may not tell its seed.
    pub fn take(&mut self, seed: Option<u64>, trial: &Trial) {
        let summary = &mut self.summary;
        summary.runs += 1;
        summary.passed += u64::from(trial.failures.is_empty());
        trial.add_to(&mut summary.scores, seed);
        // A comparison's tables show the metrics of thresholds, but nothing of checks.
        let failed_checks = (summary.scores.iter())
            .filter(|score| !score.is_threshold && trial.failures.contains(&score.name))
            .map(|score| Warning::about(WarningKind::FailedCheck, &score.name, "the check failed"));
        let warnings = trial.warnings.iter().cloned();
        let warnings = Vec::from_iter(warnings.chain(failed_checks.map(RunWarning::from)));
        summary.warnings.record(seed, &warnings);

        // Only the first run of a seed has a partner on another side.
        let seed = seed.filter(|&seed| self.seeds.insert(seed));
        self.runs.push((seed, trial.failures.clone()));
        for (name, value) in self.metrics.iter().zip(&trial.values) {
            if let (Some(values), Some(value)) = (self.values.get_mut(name), value) {
                values.push((seed, *value));
            }
        }
        for count in &trial.failure_counts {
            let counts = self.failure_counts.entry(count.name.clone()).or_default();
            counts.push(RunFailures {
                seed,
                failed: count.failed,
                total: count.total,
            });
        }
    }

    pub fn has(&self, metric: &str) -> bool {
        self.values.contains_key(metric)
    }

    /// For each run, whether it failed the check or threshold with this name, as one out of one.
    pub(super) fn failures_of(&self, name: &String) -> Vec<RunFailures> {
        let runs = self.runs.iter().map(|(seed, failures)| RunFailures {
            seed: *seed,
            failed: f64::from(failures.contains(name)),
            total: 1.0,
        });
        runs.collect()
    }
}
