//! A sweep: every seed of a range, under every combination of varied keys.
//!
//! Its runs are numbered, and their trials are always taken in that order. So the result does not
//! depend on where or when each one ran.

mod determinism;
mod lockstep;
mod progress;
mod spread;
mod threads;

use std::ops::Range;

use serde::{Deserialize, Serialize};

use self::determinism::FirstFailures;
use crate::engine::ThreadHandle;
use crate::report::distinct::distinct;
use crate::report::{Example, Outcome, Report, TimePercentile};
use crate::run::{self, RunError};
use crate::scenario::{Document, Scenario, ScenarioError};
use crate::value::ClockKind;

pub(crate) use progress::SweepProgress;
pub(crate) use threads::on_threads;

/// The most combinations of varied values. Each is a scenario held in memory, and a row.
const MAX_VARIANTS: usize = 10_000;

/// One key and the values to try for it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Variation {
    pub key: String,
    pub values: Vec<String>,
}

/// What to sweep a scenario over.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct SweepPlan {
    pub seeds: Range<u64>,
    pub variations: Vec<Variation>,
    /// Shown besides the thresholded metrics.
    pub metrics: Vec<String>,
    pub keeps_reports: bool,
}

/// What is kept of one run.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Trial {
    /// The checks and thresholds that failed.
    pub failures: Vec<String>,
    /// One for each of its variant's metrics.
    pub values: Vec<Option<f64>>,
    /// For each of those: the share that failed, if it is a percentile that hides as many.
    pub hidden_failures: Vec<Option<f64>>,
    /// Its report as a line of JSON, if the sweep keeps those.
    pub line: Option<String>,
    /// How a second run of its seed differed, if one was made.
    pub divergence: Option<Example>,
}

/// One combination of varied values.
#[derive(Debug)]
struct Variant {
    vary: Vec<(String, String)>,
    scenario: Scenario,
    metrics: Vec<String>,
}

#[derive(Debug)]
pub(crate) struct Sweep {
    template: Document,
    pub plan: SweepPlan,
    variants: Vec<Variant>,
    /// Among the runs that were made in this process.
    first_failures: FirstFailures,
}

impl Sweep {
    /// Checks every combination before any runs. The template need not be valid by itself.
    pub fn new(template: Document, plan: SweepPlan) -> Result<Self, ScenarioError> {
        let sizes = plan.variations.iter().map(|it| it.values.len());
        let count = sizes.fold(1, usize::saturating_mul);
        let runs = (plan.seeds.end - plan.seeds.start).checked_mul(count as u64);
        if count > MAX_VARIANTS || runs.is_none() {
            let help =
                "a sweep has at most 10,000 combinations of values, and fewer than 2^64 runs";
            return Err(ScenarioError::new("this sweep is too large", Some(help)));
        }
        let combinations = combinations(&plan.variations);
        let first = combinations.first().map_or(&[][..], Vec::as_slice);
        if let Some([key, again]) = template.overlap(first)? {
            let cause = if key == again {
                format!("`{key}` is varied twice")
            } else {
                format!("`{key}` is varied twice, since `{again}` sets it too")
            };
            let help = "list all its values in one --vary";
            return Err(ScenarioError::new(&cause, Some(help)));
        }
        let variant = |vary| Variant::new(&template, vary, &plan.metrics);
        let variants = combinations.into_iter().map(variant);
        let variants = variants.collect::<Result<_, _>>()?;
        Ok(Self {
            template,
            plan,
            variants,
            first_failures: FirstFailures::default(),
        })
    }

    /// The scenario's text before any key is varied.
    pub fn text(&self) -> &str {
        self.template.text()
    }

    pub fn name(&self) -> &str {
        self.variants[0].scenario.name()
    }

    pub fn description(&self) -> &str {
        self.variants[0].scenario.description()
    }

    /// Names some runs by their seeds.
    #[cfg(feature = "nats")]
    pub fn describe(&self, runs: &Range<u64>) -> String {
        let (variant, seed) = self.locate(runs.start);
        let vary = self.variants[variant].vary.iter();
        let vary = String::from_iter(vary.map(|(key, value)| format!(" with {key}={value}")));
        let count = runs.end - runs.start;
        format!("the range of {count} from seed {seed}{vary}")
    }

    /// How many runs there are.
    pub fn len(&self) -> u64 {
        self.variants.len() as u64 * self.seeds()
    }

    /// Performs the run with this number on this thread. Gives `None` if it was halted.
    pub fn trial(&self, run: u64, handle: &ThreadHandle) -> Result<Option<Trial>, RunError> {
        let (variant, seed) = self.locate(run);
        let Variant {
            vary,
            scenario,
            metrics,
        } = &self.variants[variant];
        let keeps_reports = self.plan.keeps_reports;
        let report = match run::simulate(scenario, seed, handle) {
            // One seed's endless run is a finding, and no reason to stop the search.
            Err(RunError::Scenario(_)) => {
                let line = || Report::endless_sweep_line(scenario.name(), seed, vary);
                return Ok(Some(Trial {
                    failures: vec!["the limit of 500 years".to_owned()],
                    values: vec![None; metrics.len()],
                    hidden_failures: Vec::new(),
                    line: keeps_reports.then(line),
                    divergence: None,
                }));
            }
            report => report?,
        };
        let failures = Vec::from_iter(report.failures());
        let mut divergence = None;
        if scenario.topology().is_single_threaded
            && (self.first_failures.admit(variant, run, &failures) || determinism::is_sampled(run))
        {
            divergence = determinism::divergence(scenario, seed, &report, handle)?;
            if handle.signal.is_halted() {
                return Ok(None);
            }
        }
        let hidden = |name: &String| TimePercentile::of(name, &report.units)?.hidden_share(&report);
        Ok((report.outcome != Outcome::Interrupted).then(|| Trial {
            failures,
            divergence,
            values: metrics.iter().map(|name| report.metric(name)).collect(),
            hidden_failures: metrics.iter().map(hidden).collect(),
            line: keeps_reports.then(|| report.to_sweep_line(vary)),
        }))
    }

    /// A run's variant and seed.
    fn locate(&self, run: u64) -> (usize, u64) {
        let (variant, offset) = (run / self.seeds(), run % self.seeds());
        (variant as usize, self.plan.seeds.start + offset)
    }

    fn seeds(&self) -> u64 {
        self.plan.seeds.end - self.plan.seeds.start
    }
}

impl Variant {
    fn new(
        template: &Document,
        vary: Vec<(String, String)>,
        asked: &[String],
    ) -> Result<Self, ScenarioError> {
        let mut scenario = template.fill(&vary)?;
        if scenario.clock() == ClockKind::Real {
            let help =
                "a real run does not repeat, so its seed finds nothing; add `--clock virtual`";
            let why = "a sweep needs the virtual clock";
            return Err(ScenarioError::new(why, Some(help)));
        }
        scenario.request_metrics(asked)?;

        let thresholded = scenario.thresholds.iter().map(|it| &it.metric);
        let metrics = distinct(thresholded.chain(asked).cloned());
        Ok(Self {
            vary,
            scenario,
            metrics,
        })
    }
}

/// Every way to give each key one of its values. The last key changes fastest.
fn combinations(variations: &[Variation]) -> Vec<Vec<(String, String)>> {
    let mut combinations = vec![Vec::new()];
    for Variation { key, values } in variations {
        for start in std::mem::take(&mut combinations) {
            let with = |value: &String| [&start[..], &[(key.clone(), value.clone())]].concat();
            combinations.extend(values.iter().map(with));
        }
    }
    combinations
}
