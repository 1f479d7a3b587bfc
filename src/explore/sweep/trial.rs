//! What is kept of one run.

use serde::{Deserialize, Serialize};

use crate::engine::RunSetup;
use crate::report::human::Count;
use crate::report::{
    Example, FailureCount, Recovery, Report, RunWarning, Score, Status, TimePercentile, Warning,
    WarningKind,
};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Trial {
    /// The checks and thresholds that failed.
    pub failures: Vec<String>,
    /// The checks that had nothing to judge.
    pub idle_checks: Vec<String>,
    /// The value of each of the combination's metrics.
    pub values: Vec<Option<f64>>,
    /// The failure counts for the plan's `failure_scopes`.
    pub failure_counts: Vec<FailureCount>,
    pub warnings: Vec<RunWarning>,
    /// The run's report as a line of JSON, if the sweep keeps reports.
    pub line: Option<String>,
    /// How a second run of its seed differed, if one was made.
    pub divergence: Option<Example>,
}

impl Trial {
    pub fn of(report: &Report, metrics: &[String], failure_scopes: &[String]) -> Self {
        if report.is_overloaded {
            let waiting = Count(RunSetup::OVERLOAD);
            let failure = format!("an overload, with over {waiting} requests waiting");
            let message = format!("over {waiting} requests were waiting, so the run was given up");
            let warning = Warning::new(WarningKind::QueueGrowing, message);
            return Self::unfinished(failure, warning, metrics);
        }
        let idle_checks = report
            .checks_with(Status::Idle)
            .filter(|check| !check.is_absent);
        let failure_counts = (failure_scopes.iter()).flat_map(|scope| report.failure_counts(scope));
        Self {
            failures: report.failures().collect(),
            idle_checks: idle_checks.map(|check| check.name.clone()).collect(),
            values: metrics.iter().map(|name| report.metric(name)).collect(),
            failure_counts: failure_counts.collect(),
            warnings: warnings(report, metrics),
            ..Self::default()
        }
    }

    /// The trial of a run that reached the limit of a run's length.
    pub fn endless(metrics: &[String]) -> Self {
        let warning = Warning::new(WarningKind::TooLong, Report::TOO_LONG);
        Self::unfinished("the limit of 500 years".to_owned(), warning, metrics)
    }

    fn unfinished(failure: String, warning: Warning, metrics: &[String]) -> Self {
        Self {
            failures: vec![failure],
            values: vec![None; metrics.len()],
            warnings: vec![warning.into()],
            ..Self::default()
        }
    }

    /// Fails the run for each warning that [rules its load out](WarningKind::rules_out_load).
    pub(super) fn fail_unbearable_load(&mut self) {
        for Warning { kind, subject, .. } in self.warnings.iter().map(|found| &found.warning) {
            let trouble = match kind {
                WarningKind::QueueGrowing => "a queue that keeps growing",
                WarningKind::Overloaded => "more work than can be served",
                WarningKind::AfterLoad => "work that comes only after the load",
                _ => continue,
            };
            self.failures.push(match subject {
                Some(actor) => format!("{trouble} at {actor}"),
                None => trouble.to_owned(),
            });
        }
    }

    pub fn has_unbearable_load(&self) -> bool {
        (self.warnings.iter()).any(|found| found.warning.kind.rules_out_load())
    }

    /// Counts this run in the scores of its checks and thresholds. A failure that has no score yet
    /// gets that of a check.
    pub fn add_to(&self, scores: &mut Vec<Score>, seed: Option<u64>) {
        for name in &self.failures {
            if scores.iter().all(|score| score.name != *name) {
                scores.push(Score::new(name.clone(), false));
            }
        }
        for score in scores {
            score.idle += u64::from(self.idle_checks.contains(&score.name));
            if self.failures.contains(&score.name) {
                score.failed += 1;
                score.first_seed = score.first_seed.or(seed);
            }
        }
    }
}

/// The run's own warnings, and what the means of `metrics` will leave out.
fn warnings(report: &Report, metrics: &[String]) -> Vec<RunWarning> {
    // A run warns of the percentiles that its own summary shows, which need not be these.
    let own = (report.warnings.iter()).filter(|own| own.kind != WarningKind::HiddenFailures);
    let hidden_failures = metrics.iter().filter_map(|name| {
        let percentile = TimePercentile::of(name, &report.units)?;
        let share = percentile.hidden_share(report)?;
        Some(RunWarning {
            warning: percentile.warning(share),
            // Of one subject's percentiles, the one with the thinnest tail misleads the most.
            severity: share - percentile.tail,
        })
    });
    let unrecovered = (report.faults.iter())
        .filter(|fault| fault.recovery == Some(Recovery::Never))
        .filter_map(|fault| fault.metric().filter(|name| metrics.contains(name)))
        .map(|name| {
            let problem = "it never recovered, and the mean leaves such runs out";
            Warning::about(WarningKind::NeverRecovered, &name, problem)
        });
    let unranked = own.cloned().chain(unrecovered).map(RunWarning::from);
    unranked.chain(hidden_failures).collect()
}
