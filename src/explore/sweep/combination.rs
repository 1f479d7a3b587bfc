//! One combination of varied values, and what is kept of each of its runs.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::SweepPlan;
use super::swept_scenario::{Recipe, ScenarioStore, SweptScenario};
use crate::engine::RunSetup;
use crate::report::distinct::distinct;
use crate::report::human::Count;
use crate::report::{Example, Recovery, Report, Score, TimePercentile, headline_metrics};
use crate::scenario::{Scenario, ScenarioError};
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
    pub scenario: SweptScenario,
    /// Those with thresholds, those that were asked for, and from `first_headline` on the others.
    pub metrics: Vec<String>,
    pub first_headline: usize,
    /// For each of the plan's required metrics: whether the scenario has it.
    pub(super) lookups: Vec<Result<(), ScenarioError>>,
    keeps_reports: bool,
    blank_scores: Vec<Score>,
}

impl VariedScenario {
    pub(super) fn new(
        store: &Arc<ScenarioStore>,
        vary: Vec<(String, String)>,
        plan: &SweepPlan,
    ) -> Result<Self, ScenarioError> {
        let mut scenario = store.template.fill(&vary)?;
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
        let requested = Vec::from_iter(found.cloned());
        let thresholded = scenario.thresholds.iter().map(|it| &it.metric);
        let mut metrics = distinct(thresholded.chain(&requested).cloned());
        lookups.truncate(plan.metrics.len());

        let first_headline = metrics.len();
        if plan.has_headlines {
            metrics = distinct(
                metrics
                    .into_iter()
                    .chain(headline_metrics(&scenario.metric_names())),
            );
        }
        let recipe = Recipe {
            vary: vary.clone(),
            requested,
            selected: (!plan.keeps_reports).then(|| metrics.clone()),
            stops_at_overload: plan.stops_at_overload,
        };
        Ok(Self {
            vary,
            blank_scores: Self::blank_scores(&scenario),
            scenario: SweptScenario::new(scenario, &metrics, recipe, store),
            metrics,
            first_headline,
            lookups,
            keeps_reports: plan.keeps_reports,
        })
    }

    /// Those of its checks and thresholds, before any run.
    pub fn scores(&self) -> Vec<Score> {
        self.blank_scores.clone()
    }

    fn blank_scores(scenario: &Scenario) -> Vec<Score> {
        let system = &scenario.system;
        let checks = system
            .blank_stats()
            .checks
            .iter()
            .filter(|it| !system.lacks(&it.name));
        let thresholds = scenario.thresholds.iter();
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
