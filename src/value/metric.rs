//! What a run measures.

use serde::{Deserialize, Serialize};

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

/// What a metric's number stands for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Unit {
    Number,
    Seconds,
    /// A part of a whole, from 0 to 1.
    Share,
    PerSecond,
}

impl Unit {
    /// The unit of the metric with this full name.
    pub fn of(metric: &str) -> Self {
        // Only a name's end is read, since users name the crowds in its middle.
        let mut parts = metric.rsplit('.');
        match (parts.next(), parts.next()) {
            (Some("failed_share" | "utilization"), _) => Self::Share,
            (Some("throughput" | "offered_rate" | "achieved_rate" | "dropped_rate"), _) => {
                Self::PerSecond
            }
            (Some("elapsed"), _)
            | (
                Some("mean" | "sd" | "min" | "p50" | "p90" | "p95" | "p99" | "p999" | "max"),
                Some("latency" | "visit_time"),
            ) => Self::Seconds,
            _ => Self::Number,
        }
    }
}

/// One bar of a histogram: how many samples lay from `from` to `to`, both included.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Bin {
    pub from: f64,
    pub to: f64,
    pub count: u64,
}
