//! What a sweep found, as data.

use std::ops::Range;

use serde_json::{Value, json};

use super::distinct::distinct;
use super::human::Count;
use super::{CheckResult, Example, Outcome, Status};
use crate::value::Unit;

/// It holds nothing of the machine, so it is the same wherever the runs were made.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct SweepReport {
    pub scenario: String,
    pub seeds: Range<u64>,
    /// Whether every run was made.
    pub complete: bool,
    pub rows: Vec<SweepRow>,
    pub failures: Vec<SweepFailure>,
    pub warnings: Vec<String>,
}

/// One combination of varied values.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct SweepRow {
    pub vary: Vec<(String, String)>,
    pub seeds: u64,
    pub passed: u64,
    pub first_failure: Option<u64>,
    pub metrics: Vec<SweepMetric>,
}

impl SweepRow {
    /// What [`Self::figures`] gives, in order.
    pub(super) const FIGURES: [&str; 3] = ["mean", "p50", "p95"];

    pub(super) fn figures(&self, metric: &str) -> [Option<f64>; 3] {
        (self.metric(metric)).map_or([None; 3], |it| [it.mean, it.p50, it.p95])
    }

    pub(super) fn unit(&self, metric: &str) -> Option<Unit> {
        self.metric(metric).map(|it| it.unit)
    }

    /// How many seeds a metric's figures cover.
    pub(super) fn covered(&self, metric: &str) -> u64 {
        self.metric(metric).map_or(0, |it| it.seeds)
    }

    /// Some of this row's seeds, as in `97/1,000`.
    pub(super) fn out_of_all(&self, seeds: u64) -> String {
        format!("{}/{}", Count(seeds), Count(self.seeds))
    }

    fn metric(&self, name: &str) -> Option<&SweepMetric> {
        self.metrics.iter().find(|it| it.name == name)
    }
}

/// One metric over the seeds in which it had samples.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct SweepMetric {
    pub name: String,
    pub unit: Unit,
    pub seeds: u64,
    pub mean: Option<f64>,
    pub p50: Option<f64>,
    pub p95: Option<f64>,
}

/// A check or threshold that failed, with the first run in which it did.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct SweepFailure {
    pub name: String,
    pub runs: u64,
    pub seed: u64,
    pub vary: Vec<(String, String)>,
    /// How two runs of that seed differed, if that is the failure.
    pub divergence: Option<Example>,
}

impl SweepFailure {
    /// The name of the failure that two runs of one seed differ.
    pub const DETERMINISTIC: &str = "deterministic";
    /// Why they may, in lines for a terminal.
    pub const USUAL_CAUSES: [&str; 2] = [
        "The usual causes are iterating a `HashMap` or `HashSet`, reading the real time,",
        "an unseeded random number, a `static`, and `tokio::select!` without `biased`.",
    ];

    /// Makes a run's line of JSON say that it failed so, as if that were one of its checks.
    pub fn add_divergence(line: &mut String, divergence: &Example) {
        let check = CheckResult {
            name: Self::DETERMINISTIC.to_owned(),
            status: Status::Failed,
            judged: 1,
            violations: 1,
            examples: vec![divergence.clone()],
            is_absent: false,
        };
        if let Ok(Value::Object(mut fields)) = line.parse()
            && let Some(Value::Array(checks)) = fields.get_mut("checks")
        {
            checks.push(json!(check));
            fields.insert("outcome".to_owned(), json!(Outcome::Failed));
            *line = Value::Object(fields).to_string();
        }
    }
}

impl SweepReport {
    /// How many runs were made, and how many of those failed.
    pub fn totals(&self) -> (u64, u64) {
        self.rows.iter().fold((0, 0), |(runs, failed), row| {
            (runs + row.seeds, failed + row.seeds - row.passed)
        })
    }

    /// The name of every metric in any row, in order.
    pub fn metric_names(&self) -> Vec<&str> {
        let metrics = self.rows.iter().flat_map(|row| &row.metrics);
        distinct(metrics.map(|it| it.name.as_str()))
    }
}
