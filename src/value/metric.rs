//! What a run measures.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::SECOND;

/// A metric's value. Counts stay whole numbers in JSON; times are in seconds.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub(crate) enum Metric {
    Count(u64),
    Real(f64),
}

impl Metric {
    pub fn get(self) -> f64 {
        match self {
            Self::Count(count) => count as f64,
            Self::Real(value) => value,
        }
    }
}

/// The percentiles of every distribution: how their names end, and their rank in thousandths.
pub(crate) const PERCENTILES: [(&str, u64); 7] = [
    ("min", 0),
    ("p50", 500),
    ("p90", 900),
    ("p95", 950),
    ("p99", 990),
    ("p999", 999),
    ("max", 1000),
];

/// The distribution and the rank in thousandths, if `metric` is named as a percentile is.
pub(crate) fn percentile_of(metric: &str) -> Option<(&str, u64)> {
    let (distribution, end) = metric.rsplit_once('.')?;
    let (_, thousandths) = PERCENTILES.into_iter().find(|&(name, _)| name == end)?;
    Some((distribution, thousandths))
}

/// The two variable parts of a metric named `PREFIX.within.TIME`.
pub(crate) fn within_of(metric: &str) -> Option<(&str, &str)> {
    // A crowd may be named `within`, but no metric's name begins with a digit.
    let parts = metric.rsplit_once(".within.");
    parts.filter(|(_, time)| time.starts_with(|first: char| first.is_ascii_digit()))
}

/// The name of the metric of the fault with this place in the file.
pub(crate) fn recovery_metric(fault: usize) -> String {
    format!("faults.{fault}.recovery")
}

/// What a metric's number stands for.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Unit {
    #[default]
    Number,
    Seconds,
    /// A part of a whole, from 0 to 1.
    Share,
    PerSecond,
}

impl Unit {
    /// How many of a distribution's whole-number samples make one of this unit.
    pub fn scale(self) -> f64 {
        match self {
            Self::Seconds => SECOND as f64,
            Self::Number | Self::Share | Self::PerSecond => 1.0,
        }
    }
}

/// The units of metrics by name. Plain numbers are left out.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Units(BTreeMap<String, Unit>);

impl Units {
    pub fn of(&self, metric: &str) -> Unit {
        self.0.get(metric).copied().unwrap_or_default()
    }

    pub fn insert(&mut self, metric: String, unit: Unit) {
        if unit != Unit::Number {
            self.0.insert(metric, unit);
        }
    }
}

/// One of an actor's slowest requests. Times are in seconds.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct SlowRequest {
    pub task: String,
    pub request: u64,
    /// When the request was due.
    pub at: f64,
    pub latency: f64,
}

/// One bar of a histogram: how many samples lay from `from` to `to`, both included.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Bin {
    pub from: f64,
    pub to: f64,
    pub count: u64,
}
