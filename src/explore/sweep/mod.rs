//! A sweep: every seed of a range, under every combination of varied keys.
//!
//! The runs are numbered, and their trials are always taken in that order. So the result does not
//! depend on where or when each one ran.

mod combination;
mod determinism;
mod lockstep;
mod plan;
mod progress;
mod spread;
mod swept_scenario;
mod threads;
mod trial;

use std::ops::Range;

use self::determinism::FirstFailures;
use self::swept_scenario::ScenarioStore;
use crate::engine::ThreadHandle;
use crate::report::distinct::distinct;
use crate::report::{Outcome, Report};
use crate::run::{self, Options, RunError};
use crate::scenario::{Document, ScenarioError, ScenarioTemplate};
use crate::value::ClockKind;

pub(crate) use combination::VariedScenario;
pub(crate) use plan::{MAX_COMBINATIONS, SweepPlan, Variation};
pub(crate) use progress::SweepProgress;
pub(crate) use threads::on_threads;
pub(crate) use trial::Trial;

#[derive(Debug)]
pub(crate) struct Sweep {
    /// The scenario before any key is changed or varied.
    pub template: Document,
    pub plan: SweepPlan,
    pub combinations: Vec<VariedScenario>,
    /// Among the runs that were made in this process.
    first_failures: FirstFailures,
}

impl Sweep {
    /// Checks every combination before any runs. The template need not be valid by itself.
    pub fn new(template: Document, plan: SweepPlan) -> Result<Self, ScenarioError> {
        let combinations = plan.combinations()?;
        if let Some(first) = combinations.first().filter(|values| values.len() > 1)
            && let Some([key, again]) = template.clone().with(&plan.changes)?.overlap(first)?
        {
            let cause = if key == again {
                format!("`{key}` is varied twice")
            } else {
                format!("`{key}` is varied twice, since `{again}` sets it too")
            };
            return Err(ScenarioError::new(
                &cause,
                Some("list all its values in one --vary"),
            ));
        }
        let store = ScenarioStore::new(ScenarioTemplate::new(&template, &plan.changes)?);
        let combinations = combinations
            .into_iter()
            .map(|vary| VariedScenario::new(&store, vary, &plan));
        let combinations: Vec<_> = combinations.collect::<Result<_, _>>()?;
        for metric in 0..plan.metrics.len() {
            if combinations
                .iter()
                .all(|combination| combination.lookups[metric].is_err())
            {
                combinations[0].lookups[metric].clone()?;
            }
        }
        Ok(Self {
            template,
            plan,
            combinations,
            first_failures: FirstFailures::default(),
        })
    }

    /// A sweep of the same seeds, with only these values.
    pub fn narrowed_to(&self, vary: Vec<(String, String)>) -> Result<Self, ScenarioError> {
        let mut plan = self.plan.clone();
        plan.variations = vary
            .into_iter()
            .map(|(key, value)| Variation {
                key,
                values: vec![value],
            })
            .collect();
        // Some combination has each of the metrics, though this one may not.
        plan.optional_metrics = std::mem::take(&mut plan.metrics);
        Self::new(self.template.clone(), plan)
    }

    pub fn name(&self) -> &str {
        self.combinations[0].scenario.name()
    }

    /// The metrics that any combination has, in order.
    pub fn metrics(&self) -> Vec<String> {
        distinct(
            self.combinations
                .iter()
                .flat_map(|combination| &combination.metrics)
                .cloned(),
        )
    }

    /// Whether any of its runs is on the real clock.
    pub fn is_real(&self) -> bool {
        (self.combinations.iter())
            .any(|combination| combination.scenario.clock() == ClockKind::Real)
    }

    /// Names some runs by their seeds.
    #[cfg(feature = "nats")]
    pub fn describe(&self, runs: &Range<u64>) -> String {
        let (combination, seed) = self.locate(runs.start);
        let count = runs.end - runs.start;
        if self.plan.takes_turns {
            return format!("the range of {count} from seed {seed}");
        }
        let vary = self.combinations[combination].vary.iter();
        let vary = String::from_iter(vary.map(|(key, value)| format!(" with {key}={value}")));
        format!("the range of {count} from seed {seed}{vary}")
    }

    /// Makes it a sweep of other seeds, without loading its scenarios again.
    pub fn set_seeds(&mut self, seeds: Range<u64>) {
        self.plan.seeds = seeds;
        self.first_failures = FirstFailures::default();
    }

    /// How many runs there are.
    pub fn len(&self) -> u64 {
        self.combinations.len() as u64 * self.plan.seed_count()
    }

    /// Performs the run with this number in virtual time, on this thread. Gives `None` if it was halted.
    pub fn trial(&self, run: u64, handle: &ThreadHandle) -> Result<Option<Trial>, RunError> {
        let (index, seed) = self.locate(run);
        let combination = &self.combinations[index];
        let scenario = &*combination.scenario.load();
        let report = match run::simulate(scenario, seed, handle) {
            // One seed's endless run is a finding, and no reason to stop the search.
            Err(error) if error.is_too_long() => {
                let line = || Report::endless_sweep_line(scenario.name(), seed, &combination.vary);
                return Ok(Some(Trial {
                    line: self.plan.keeps_reports.then(line),
                    ..Trial::endless(&combination.metrics)
                }));
            }
            report => report?,
        };
        let mut trial = self.trial_of(combination, &report);
        if scenario.program().is_custom
            && (self.first_failures.admit(index, run, &trial.failures) || self.is_sampled(run))
        {
            trial.divergence = determinism::divergence(scenario, seed, &report, handle)?;
            if handle.signal.is_halted() {
                return Ok(None);
            }
        }
        Ok((report.outcome != Outcome::Interrupted).then_some(trial))
    }

    /// Whether the run with this number is made twice, whatever its outcome.
    fn is_sampled(&self, run: u64) -> bool {
        self.plan.runs_all_twice || determinism::is_sampled(run)
    }

    /// Performs a run on the scenario's own clock, with the machine to itself.
    pub fn trial_alone(&self, run: u64, options: &Options) -> Result<Option<Trial>, RunError> {
        let (index, seed) = self.locate(run);
        let combination = &self.combinations[index];
        let report = run::execute(&combination.scenario.load().with_seed(seed), options)?;
        Ok((report.outcome != Outcome::Interrupted).then(|| self.trial_of(combination, &report)))
    }

    fn trial_of(&self, combination: &VariedScenario, report: &Report) -> Trial {
        let mut trial = Trial::of(report, &combination.metrics, &self.plan.failure_scopes);
        if self.plan.stops_at_overload && !report.is_overloaded {
            trial.fail_unbearable_load();
        }
        trial.line = (self.plan.keeps_reports).then(|| report.to_sweep_line(&combination.vary));
        trial
    }

    /// A run's combination and seed.
    pub fn locate(&self, run: u64) -> (usize, u64) {
        let combinations = self.combinations.len() as u64;
        let seeds = self.plan.seed_count();
        let (combination, nth_seed) = if self.plan.takes_turns {
            (run % combinations, run / combinations)
        } else {
            (run / seeds, run % seeds)
        };
        (combination as usize, self.plan.seeds.start + nth_seed)
    }
}
