//! Designs side by side, as data.

use std::fmt;
use std::ops::Range;
use std::str::FromStr;

use serde_json::{Value, json};

use super::human::{Counted, Quantity};
use super::verdict::Conclusion;
use super::{Outcome, Report, Score};
use crate::value::Unit;

#[derive(Debug)]
pub(crate) struct ComparisonReport {
    /// Those that scenarios were run with.
    pub seeds: Range<u64>,
    /// Whether every run was made.
    pub complete: bool,
    /// The first is the baseline.
    pub sides: Vec<ComparedSide>,
    pub metrics: Vec<ComparedMetric>,
    pub limits: Vec<LimitResult>,
    pub warnings: Vec<String>,
}

#[derive(Debug, Default)]
pub(crate) struct ComparedSide {
    pub label: String,
    pub runs: u64,
    pub passed: u64,
    pub scores: Vec<Score>,
    /// The shell command that runs it, less a seed. A stored report has none.
    pub replay: Option<String>,
}

#[derive(Debug)]
pub(crate) struct ComparedMetric {
    pub name: String,
    pub unit: Unit,
    /// One for each side.
    pub estimates: Vec<MeanEstimate>,
}

/// One side's metric, and how it differs from the baseline's.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct MeanEstimate {
    pub mean: Option<f64>,
    /// How many runs have a value.
    pub runs: u64,
    /// As a share of the baseline's mean.
    pub change: Option<f64>,
    /// The ends of its 95% interval.
    pub interval: Option<(f64, f64)>,
    pub difference: Difference,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Difference {
    /// This side is the baseline.
    Baseline,
    /// It has no such metric.
    Missing,
    /// None of its runs has a value.
    NoSamples,
    /// One of those two is so of the baseline.
    NoBaseline,
    /// One of the two sides has a value in only one run, so the noise is unknown.
    SingleRun,
    /// Nothing differs, and nothing varies.
    Same,
    Noise,
    Higher,
    Lower,
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Baseline => "the baseline",
            Self::Missing => "missing on this side",
            Self::NoSamples => "no samples on this side",
            Self::NoBaseline => "missing in the baseline",
            Self::SingleRun => "no way to tell from a single run",
            Self::Same => "the same",
            Self::Noise => "within the noise",
            Self::Higher => "higher",
            Self::Lower => "lower",
        })
    }
}

/// The most that a metric may rise or fall: `METRIC=+10%`.
#[derive(Debug, Clone)]
pub(crate) struct ChangeLimit {
    pub metric: String,
    /// As a share of the baseline. Its sign tells the direction, even at zero.
    pub change: f64,
    text: String,
}

impl FromStr for ChangeLimit {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, &'static str> {
        let read = || {
            let (metric, change) = text.rsplit_once('=')?;
            let number = change
                .trim()
                .strip_suffix('%')?
                .trim_end()
                .replace('−', "-");
            let percent: f64 = number
                .parse()
                .ok()
                .filter(|_| number.starts_with(['+', '-']))?;
            (percent.is_finite() && percent > -100.0).then(|| Self {
                metric: metric.trim().to_owned(),
                change: percent / 100.0,
                text: text.to_owned(),
            })
        };
        read().ok_or("write METRIC=+10% for the most that it may rise, or METRIC=-10% for a fall of under 100%")
    }
}

impl fmt::Display for ChangeLimit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

/// One limit, held against one side.
#[derive(Debug)]
pub(crate) struct LimitResult {
    pub limit: ChangeLimit,
    /// Places in the report's lists.
    pub metric: usize,
    pub side: usize,
    pub holds: bool,
}

impl MeanEstimate {
    pub(super) fn change_text(&self) -> Option<String> {
        let from_zero = self.mean > Some(0.0)
            && !matches!(
                self.difference,
                Difference::NoBaseline | Difference::Baseline
            );
        self.change
            .map(signed)
            .or(from_zero.then(|| "from 0".to_owned()))
    }

    pub(super) fn interval_text(&self) -> Option<String> {
        self.interval
            .map(|(low, high)| format!("{} to {}", signed(low), signed(high)))
    }
}

/// A change with its sign, such as `+12.5%`.
pub(super) fn signed(share: f64) -> String {
    match share {
        _ if share.abs() < 5e-6 => "0%".to_owned(),
        _ => format!(
            "{}{}",
            if share < 0.0 { '-' } else { '+' },
            Quantity(share.abs(), Unit::Share)
        ),
    }
}

impl ComparisonReport {
    pub fn is_within_limits(&self) -> bool {
        self.limits.iter().all(|it| it.holds)
    }

    /// What a limit was judged by.
    pub(super) fn grounds(&self, limit: &LimitResult) -> String {
        let estimate = &self.metrics[limit.metric].estimates[limit.side];
        let change = match (estimate.change_text(), estimate.interval_text()) {
            (Some(change), Some(interval)) => format!("changed by {change} ({interval})"),
            (Some(change), None) if estimate.change.is_none() => format!("rose {change}"),
            (Some(change), None) => format!("changed by {change}, with no interval"),
            (None, _) => format!("has no change to judge: {}", estimate.difference),
        };
        match self.sides[limit.side].runs {
            all if (1..all).contains(&estimate.runs) => format!(
                "{change}; only {} of {all} runs have a value",
                estimate.runs
            ),
            _ => change,
        }
    }

    pub(super) fn verdict(&self) -> Conclusion {
        let broken = self.limits.iter().filter(|it| !it.holds).count() as u64;
        let estimates = self.metrics.iter().flat_map(|it| &it.estimates[1..]);
        let clear = (estimates.clone())
            .filter(|it| matches!(it.difference, Difference::Higher | Difference::Lower));
        let (outcome, grounds) = match (broken, self.limits.len() as u64) {
            _ if !self.complete => (Outcome::Interrupted, "these figures are partial".to_owned()),
            (0, 0) => {
                let (clear, all) = (clear.count(), estimates.count());
                (
                    Outcome::Passed,
                    format!(
                        "with no --limit to hold; {clear} of {all} changes are shown to be more than noise"
                    ),
                )
            }
            (0, all) => (Outcome::Passed, format!("{} held", Counted(all, "limit"))),
            _ => (
                Outcome::Failed,
                format!("{} did not hold", Counted(broken, "limit")),
            ),
        };
        Conclusion { outcome, grounds }
    }

    pub fn to_json(&self) -> String {
        let metrics = self.metrics.iter().map(|metric| {
            let sides = self.sides.iter().zip(&metric.estimates).map(|(side, it)| {
                json!({
                    "label": side.label,
                    "mean": it.mean,
                    "change": it.change,
                    "low": it.interval.map(|it| it.0),
                    "high": it.interval.map(|it| it.1),
                    "runs": it.runs,
                    "difference": it.difference,
                })
            });
            (metric.name.clone(), Value::from_iter(sides))
        });
        let sides = (self.sides.iter())
            .map(|it| json!({ "label": it.label, "runs": it.runs, "passed": it.passed }));
        let limits = self.limits.iter().map(|it| {
            let (metric, label) = (&it.limit.metric, &self.sides[it.side].label);
            json!({ "metric": metric, "limit": it.limit.change, "label": label, "holds": it.holds })
        });
        let report = json!({
            "version": Report::VERSION,
            "outcome": self.verdict().outcome,
            "sides": Value::from_iter(sides),
            "metrics": Value::from_iter(metrics),
            "limits": Value::from_iter(limits),
            "warnings": self.warnings,
        });
        format!("{report:#}\n")
    }
}
