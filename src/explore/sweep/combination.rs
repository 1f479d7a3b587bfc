//! One combination of varied values, and what is kept of each of its runs.

use serde::{Deserialize, Serialize};

use super::SweepPlan;
use crate::engine::RunSetup;
use crate::report::distinct::distinct;
use crate::report::human::Count;
use crate::report::{Example, Recovery, Report, Score, TimePercentile, headline_metrics};
use crate::scenario::{Document, Scenario, ScenarioError};
use crate::value::ClockKind;

/// What is kept of one run.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Trial {
    /// The checks and thresholds that failed.
    pub failures: Vec<String>,
    /// One for each of its combination's metrics.
    pub values: Vec<Option<f64>>,
    /// For each of those: the share that failed, if it is a percentile that hides as many.
    pub hidden_failures: Vec<Option<f64>>,
    /// The places of those that are the recovery times of faults which never wore off.
    pub unrecovered: Vec<usize>,
    /// Its report as a line of JSON, if the sweep keeps those.
    pub line: Option<String>,
    /// How a second run of its seed differed, if one was made.
    pub divergence: Option<Example>,
}

#[derive(Debug)]
pub(crate) struct VariedScenario {
    pub vary: Vec<(String, String)>,
    pub scenario: Scenario,
    /// Those with thresholds, those that were asked for, and from `first_headline` on the others.
    pub metrics: Vec<String>,
    pub first_headline: usize,
    /// For each of the plan's required metrics: whether the scenario has it.
    pub(super) lookups: Vec<Result<(), ScenarioError>>,
    keeps_reports: bool,
}

impl VariedScenario {
    pub(super) fn new(
        template: &Document,
        vary: Vec<(String, String)>,
        plan: &SweepPlan,
    ) -> Result<Self, ScenarioError> {
        let mut scenario = template.fill(&[&plan.changes[..], &vary].concat())?;
        if scenario.clock() == ClockKind::Real && !plan.allows_real_clock {
            let help =
                "a real run does not repeat, so its seed finds nothing; add `--clock virtual`";
            return Err(ScenarioError::new(
                "a sweep needs the virtual clock",
                Some(help),
            ));
        }
        let asked = [&plan.metrics[..], &plan.optional_metrics].concat();
        let mut lookups = scenario.request_metrics(&asked);
        let found = asked
            .iter()
            .zip(&lookups)
            .filter(|it| it.1.is_ok())
            .map(|it| it.0);
        let thresholded = scenario.thresholds.iter().map(|it| &it.metric);
        let mut metrics = distinct(thresholded.chain(found).cloned());
        lookups.truncate(plan.metrics.len());

        let first_headline = metrics.len();
        if plan.has_headlines {
            metrics = distinct(
                metrics
                    .into_iter()
                    .chain(headline_metrics(&scenario.metric_names())),
            );
        }
        if !plan.keeps_reports {
            scenario.select_metrics(&metrics);
        }
        scenario.stops_at_overload = plan.stops_at_overload;
        Ok(Self {
            vary,
            scenario,
            metrics,
            first_headline,
            lookups,
            keeps_reports: plan.keeps_reports,
        })
    }

    /// Those of its checks and thresholds, before any run.
    pub fn scores(&self) -> Vec<Score> {
        let system = &self.scenario.system;
        let checks = system
            .blank_stats()
            .checks
            .iter()
            .filter(|it| !system.lacks(&it.name));
        let thresholds = self.scenario.thresholds.iter();
        let thresholds =
            thresholds.map(|it| Score::new(format!("{} {}", it.metric, it.bound), true));
        checks
            .map(|it| Score::new(it.name.to_string(), false))
            .chain(thresholds)
            .collect()
    }

    /// The value that one of its trials has for a metric.
    pub fn value(&self, trial: &Trial, metric: &str) -> Option<f64> {
        trial.values[self.place(metric)?]
    }

    fn place(&self, metric: &str) -> Option<usize> {
        self.metrics.iter().position(|it| it == metric)
    }

    pub(super) fn trial(&self, report: &Report) -> Trial {
        if report.is_overloaded {
            let waiting = Count(RunSetup::OVERLOAD);
            return self.unfinished_trial(
                format!("an overload, with over {waiting} requests waiting"),
                None,
            );
        }
        let never = report
            .faults
            .iter()
            .filter(|it| it.recovery == Some(Recovery::Never));
        let hidden = |name: &String| TimePercentile::of(name, &report.units)?.hidden_share(report);
        Trial {
            failures: report.failures().collect(),
            values: self
                .metrics
                .iter()
                .map(|name| report.metric(name))
                .collect(),
            hidden_failures: self.metrics.iter().map(hidden).collect(),
            unrecovered: never.filter_map(|it| self.place(&it.metric()?)).collect(),
            line: self.keeps_reports.then(|| report.to_sweep_line(&self.vary)),
            divergence: None,
        }
    }

    /// That of a run which reached the limit of a run's length.
    pub(super) fn endless_trial(&self, seed: u64) -> Trial {
        let line = || Report::endless_sweep_line(self.scenario.name(), seed, &self.vary);
        self.unfinished_trial(
            "the limit of 500 years".to_owned(),
            self.keeps_reports.then(line),
        )
    }

    fn unfinished_trial(&self, failure: String, line: Option<String>) -> Trial {
        Trial {
            failures: vec![failure],
            values: vec![None; self.metrics.len()],
            hidden_failures: Vec::new(),
            unrecovered: Vec::new(),
            line,
            divergence: None,
        }
    }
}
