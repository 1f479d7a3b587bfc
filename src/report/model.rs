//! The report as data. Its serialized form is the JSON report, version 1.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// What a run found: its metrics, checks and thresholds.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Report {
    pub(crate) version: u32,
    pub(crate) scenario: String,
    /// Text, because many JSON readers round numbers above 2^53.
    pub(crate) seed: String,
    pub(crate) clock: crate::value::ClockKind,
    pub(crate) outcome: Outcome,
    pub(crate) digest: Option<String>,
    pub(crate) elapsed: f64,
    /// `None` stands for a metric without samples.
    pub(crate) metrics: BTreeMap<String, Option<crate::value::Metric>>,
    pub(crate) checks: Vec<CheckResult>,
    pub(crate) thresholds: Vec<ThresholdResult>,
    pub(crate) warnings: Vec<String>,
    #[serde(default)]
    pub(crate) faults: Vec<FaultTime>,
    pub(crate) slowest: Vec<SlowRequest>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) series: Option<Vec<Point>>,
    /// The shape of each distribution, by metric prefix such as `bingo.main.calls`.
    pub(crate) histograms: BTreeMap<String, Vec<crate::value::Bin>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) notes: Vec<crate::value::Note>,
    pub(crate) host: Host,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Outcome {
    Passed,
    Failed,
    Interrupted,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Status {
    Passed,
    Failed,
    /// A check that had nothing to judge.
    Idle,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct CheckResult {
    pub name: String,
    pub status: Status,
    pub judged: u64,
    pub violations: u64,
    pub examples: Vec<Example>,
}

/// One violation of a check.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Example {
    pub task: String,
    pub request: Option<u64>,
    pub at: f64,
    pub message: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct ThresholdResult {
    pub metric: String,
    pub bound: String,
    pub value: Option<crate::value::Metric>,
    pub status: Status,
}

/// A fault, with the times that this seed drew for it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct FaultTime {
    pub kind: String,
    pub target: String,
    pub at: f64,
    #[serde(rename = "for")]
    pub lasts: f64,
}

impl FaultTime {
    pub fn end(&self) -> f64 {
        self.at + self.lasts
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct SlowRequest {
    pub task: String,
    pub request: u64,
    /// When the request was due.
    pub at: f64,
    pub latency: f64,
}

/// The firm during one stretch of the run, which starts at `at`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Point {
    pub at: f64,
    pub sent: u64,
    pub ok: u64,
    pub failed: u64,
    /// The deepest that any shard's mailbox got.
    pub mailbox: u64,
    pub p50: Option<f64>,
    pub p99: Option<f64>,
}

/// The only part of a virtual run's report that differs between runs.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Host {
    pub wall: f64,
    pub threads: usize,
    pub peak_memory: Option<u64>,
}
