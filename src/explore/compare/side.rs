//! The runs of one side of a comparison, made now or read from a file.

use std::collections::BTreeMap;
use std::ops::Range;

use super::samples::Observation;
use crate::explore::sweep::{Trial, VariedScenario};
use crate::report::{ComparedSide, Report, Score, StoredRun};
use crate::value::Unit;

#[derive(Debug, Default)]
pub(crate) struct SideRuns {
    pub summary: ComparedSide,
    /// By the name of each metric that it has.
    pub(super) values: BTreeMap<String, Vec<Observation>>,
    pub(super) units: BTreeMap<String, Unit>,
    /// Of each seed so far.
    digests: BTreeMap<u64, Option<String>>,
    /// Its first stored run.
    pub first: Option<Report>,
}

impl SideRuns {
    /// One that is yet to be run.
    pub fn of(combination: &VariedScenario, label: String, replay: String) -> Self {
        let (names, units) = (
            combination.metrics.iter().cloned(),
            &combination.scenario.units,
        );
        Self {
            summary: ComparedSide {
                label,
                scores: combination.scores(),
                replay: Some(replay),
                ..ComparedSide::default()
            },
            values: names.clone().map(|name| (name, Vec::new())).collect(),
            units: names.map(|name| (name.clone(), units.of(&name))).collect(),
            ..Self::default()
        }
    }

    pub fn take(&mut self, combination: &VariedScenario, seed: u64, trial: &Trial) {
        Score::record(&mut self.summary.scores, seed, &trial.failures);
        let values = combination.metrics.iter().zip(trial.values.iter().copied());
        self.record(Some(seed), trial.failures.is_empty(), values);
    }

    pub fn take_stored(&mut self, StoredRun { report, .. }: StoredRun) {
        let Some(report) = report else {
            return self.record(None, false, [].into_iter());
        };
        let seed = report.seed.parse().ok();
        let earlier = seed.and_then(|seed| self.digests.insert(seed, report.digest.clone()));
        // The same run twice would make the noise seem smaller.
        if report.digest.is_some() && earlier.as_ref() == Some(&report.digest) {
            return;
        }
        let values = report
            .metrics
            .keys()
            .map(|name| (name, report.metric(name)));
        self.record(seed.filter(|_| earlier.is_none()), report.passed(), values);
        if self.first.is_none() {
            let units = report
                .metrics
                .keys()
                .map(|name| (name.clone(), report.units.of(name)));
            self.units = units.collect();
            self.first = Some(report);
        }
    }

    pub fn has(&self, metric: &str) -> bool {
        self.values.contains_key(metric)
    }

    /// The names of all its metrics.
    pub fn metrics(&self) -> impl Iterator<Item = &str> {
        self.values.keys().map(String::as_str)
    }

    /// Whether it has stored runs of each of these seeds.
    pub fn covers(&self, seeds: &Range<u64>) -> bool {
        self.digests.range(seeds.clone()).count() as u64 == seeds.end - seeds.start
    }

    fn record<'a>(
        &mut self,
        seed: Option<u64>,
        passed: bool,
        values: impl Iterator<Item = (&'a String, Option<f64>)>,
    ) {
        self.summary.runs += 1;
        self.summary.passed += u64::from(passed);
        for (name, value) in values {
            self.values
                .entry(name.clone())
                .or_default()
                .extend(value.map(|it| (seed, it)));
        }
    }
}
