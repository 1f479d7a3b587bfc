//! The failure that shrinking must keep.

use std::fmt::{self, Display};

use crate::report::human::{Quantity, Span};
use crate::report::text::Escaped;
use crate::report::{CheckResult, Report, Status};

/// A check or a threshold that failed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Goal {
    Check(String),
    /// A check that failed because of a panic. A panic at another place in the code counts as a
    /// different failure.
    Panic {
        check: String,
        place: String,
    },
    Threshold {
        metric: String,
        bound: String,
        /// Whether the metric had samples. A metric without samples, or of an idle crowd, fails
        /// almost any bound, which counts as a different failure.
        sampled: bool,
    },
}

impl Goal {
    /// Everything that failed in a run, the checks first.
    pub fn all(report: &Report) -> impl Iterator<Item = Self> {
        let checks = report.checks_with(Status::Failed);
        let thresholds = report.thresholds_with(Status::Failed);
        checks
            .map(Self::of_check)
            .chain(thresholds.map(|threshold| Self::Threshold {
                metric: threshold.metric.clone(),
                bound: threshold.bound.clone(),
                sampled: threshold.value.is_some() && threshold.idle.is_none(),
            }))
    }

    fn of_check(check: &CheckResult) -> Self {
        let first = check.examples.first();
        let panic = first.and_then(|example| {
            example
                .message
                .strip_prefix("panicked at ")?
                .split_once(": ")
        });
        match panic {
            Some((place, _)) => Self::Panic {
                check: check.name.clone(),
                place: place.to_owned(),
            },
            None => Self::Check(check.name.clone()),
        }
    }

    pub fn is_met_by(&self, report: &Report) -> bool {
        Self::all(report).any(|failure| failure == *self)
    }

    /// The name of the check, or of the threshold's metric.
    pub fn name(&self) -> &str {
        let (Self::Check(name)
        | Self::Panic { check: name, .. }
        | Self::Threshold { metric: name, .. }) = self;
        name
    }

    /// A check's first violation, or the value that broke a threshold, as lines that are safe to print.
    pub fn evidence(&self, report: &Report) -> Vec<String> {
        let text = self.raw_evidence(report);
        text.split('\n')
            .map(|line| Escaped(line).to_string())
            .collect()
    }

    fn raw_evidence(&self, report: &Report) -> String {
        let name = self.name();
        let check = report.checks.iter().find(|check| check.name == name);
        if let Some(example) = check.and_then(|check| check.examples.first()) {
            let at = Span::from_seconds(example.at);
            return format!("{} at {at}: {}", example.task, example.message);
        }
        match report.metric(name) {
            Some(value) => format!("{name} is {}", Quantity(value, report.units.of(name))),
            None => format!("{name} has no samples"),
        }
    }

    /// The metric and the bound, if this is a threshold.
    pub(super) fn threshold(&self) -> Option<(String, String)> {
        match self {
            Self::Check(_) | Self::Panic { .. } => None,
            Self::Threshold { metric, bound, .. } => Some((metric.clone(), bound.clone())),
        }
    }
}

impl Display for Goal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Check(name) | Self::Panic { check: name, .. } => write!(f, "the check `{name}`"),
            Self::Threshold { metric, bound, .. } => write!(f, "the threshold `{metric} {bound}`"),
        }
    }
}
