//! Folds a sweep's trials into its report.

use std::collections::BTreeMap;

use super::determinism::FirstFailures;
use super::spread::Spread;
use super::{Sweep, Trial};
use crate::report::{CheckResult, SweepFailure, SweepMetric, SweepReport, SweepRow};

/// A sweep under way.
#[derive(Debug)]
pub(crate) struct SweepProgress<'a> {
    sweep: &'a Sweep,
    taken: u64,
    failed: u64,
    report: SweepReport,
    /// For each row that still lacks some runs, the spread of each of its metrics.
    open_rows: BTreeMap<usize, Vec<Spread>>,
    first_failures: FirstFailures,
}

impl<'a> SweepProgress<'a> {
    pub fn new(sweep: &'a Sweep) -> Self {
        Self {
            sweep,
            taken: 0,
            failed: 0,
            report: SweepReport::default(),
            open_rows: BTreeMap::new(),
            first_failures: FirstFailures::default(),
        }
    }

    /// How many trials have been taken, and how many of those failed.
    pub fn progress(&self) -> (u64, u64) {
        (self.taken, self.failed)
    }

    /// Takes the next run's trial, and adds to it the failure to repeat, if that counts.
    pub fn take(&mut self, trial: &mut Trial) {
        let (index, seed) = self.sweep.locate(self.taken);
        self.judge_determinism(index, trial);
        let combination = &self.sweep.combinations[index];
        self.taken += 1;
        if index == self.report.rows.len() {
            self.report.rows.push(SweepRow {
                vary: combination.vary.clone(),
                scores: combination.scores(),
                ..SweepRow::default()
            });
        }
        let row = &mut self.report.rows[index];
        row.seeds += 1;
        if trial.failures.is_empty() {
            row.passed += 1;
        } else {
            self.failed += 1;
            row.first_failure.get_or_insert(seed);
        }
        trial.add_to(&mut row.scores, Some(seed));
        row.warnings.record(Some(seed), &trial.warnings);
        let spreads = (self.open_rows.entry(index))
            .or_insert_with(|| vec![Spread::default(); combination.metrics.len()]);
        for (spread, value) in spreads.iter_mut().zip(&trial.values) {
            value.iter().for_each(|&value| spread.record(value));
        }
        for name in &trial.failures {
            match self
                .report
                .failures
                .iter_mut()
                .find(|failure| failure.name == *name)
            {
                Some(failure) => failure.runs += 1,
                None => self.report.failures.push(SweepFailure {
                    name: name.clone(),
                    is_threshold: row
                        .scores
                        .iter()
                        .any(|failure| failure.is_threshold && failure.name == *name),
                    runs: 1,
                    seed,
                    vary: row.vary.clone(),
                    divergence: (trial.divergence.clone())
                        .filter(|_| name == CheckResult::DETERMINISTIC),
                }),
            }
        }
        if row.seeds == self.sweep.plan.seed_count() {
            self.close_row(index);
        }
    }

    /// The report of the trials taken so far.
    pub fn finish(mut self) -> SweepReport {
        while let Some(&index) = self.open_rows.keys().next() {
            self.close_row(index);
        }
        SweepReport {
            scenario: self.sweep.name().to_owned(),
            seeds: self.sweep.plan.seeds.clone(),
            complete: self.taken == self.sweep.len(),
            ..self.report
        }
    }

    /// A thread repeats each failure that may yet prove to be the first. Only those count that are,
    /// or the result would depend on the order in which runs ended.
    fn judge_determinism(&mut self, combination: usize, trial: &mut Trial) {
        let is_first = (self.first_failures).admit(combination, self.taken, &trial.failures);
        if is_first || self.sweep.is_sampled(self.taken) {
            self.report.made_twice += 1;
        } else {
            trial.divergence = None;
        }
        if let Some(divergence) = &trial.divergence {
            // This failure comes first, since no other can be replayed until it is fixed.
            (trial.failures).insert(0, CheckResult::DETERMINISTIC.to_owned());
            if let Some(line) = &mut trial.line {
                SweepFailure::add_divergence(line, divergence);
            }
        }
    }

    fn close_row(&mut self, index: usize) {
        let spreads = self.open_rows.remove(&index).unwrap_or_default();
        let combination = &self.sweep.combinations[index];
        let metrics = combination.metrics.iter().zip(&spreads).enumerate();
        let metrics = metrics.map(|(place, (name, spread))| SweepMetric {
            is_headline: place >= combination.first_headline,
            name: name.clone(),
            unit: combination.scenario.units.of(name),
            seeds: spread.count,
            mean: spread.mean(),
            p50: spread.percentile(50),
            p95: spread.percentile(95),
            extremes: spread.extremes,
        });
        self.report.rows[index].metrics = metrics.collect();
    }
}
