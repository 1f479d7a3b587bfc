//! One combination of varied values.

use std::sync::Arc;

use super::swept_scenario::{Recipe, ScenarioStore, SweptScenario};
use super::{SweepPlan, Trial};
use crate::report::distinct::distinct;
use crate::report::{Score, headline_metrics};
use crate::scenario::{Scenario, ScenarioError};
use crate::value::ClockKind;

#[derive(Debug)]
pub(crate) struct VariedScenario {
    pub vary: Vec<(String, String)>,
    pub scenario: SweptScenario,
    /// The metrics with thresholds, then the metrics that were asked for, and from `first_headline`
    /// on the headline metrics.
    pub metrics: Vec<String>,
    pub first_headline: usize,
    /// For each of the plan's required metrics: whether the scenario has it.
    pub(super) lookups: Vec<Result<(), ScenarioError>>,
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
            .filter(|(_, lookup)| lookup.is_ok())
            .map(|(metric, _)| metric);
        let requested = Vec::from_iter(found.cloned());
        let thresholded = scenario
            .thresholds
            .iter()
            .map(|threshold| &threshold.metric);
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
        })
    }

    /// Blank scores for the combination's checks and thresholds, as they are before any run.
    pub fn scores(&self) -> Vec<Score> {
        self.blank_scores.clone()
    }

    fn blank_scores(scenario: &Scenario) -> Vec<Score> {
        let system = &scenario.system;
        let blank = system.blank_stats(&scenario.measurement);
        let checks = blank
            .checks
            .iter()
            .filter(|check| !system.lacks(&check.name));
        let thresholds = scenario.thresholds.iter();
        let thresholds = thresholds
            .map(|threshold| Score::new(format!("{} {}", threshold.metric, threshold.bound), true));
        checks
            .map(|check| Score::new(check.name.to_string(), false))
            .chain(thresholds)
            .collect()
    }

    /// The value that one of its trials has for a metric.
    pub fn value(&self, trial: &Trial, metric: &str) -> Option<f64> {
        trial.values[self.place(metric)?]
    }

    fn place(&self, metric: &str) -> Option<usize> {
        self.metrics.iter().position(|name| name == metric)
    }
}
