//! What a sweep found, as data.

use std::ops::Range;

use serde_json::{Value, json};

use super::distinct::distinct;
use super::human::Count;
use super::{CheckResult, Example, Outcome, QuotedGroup, Status, SummaryWarning, WarningTally};
use crate::value::{Bound, Unit, VARIANT};

/// The report holds nothing of the machine, so it is the same wherever the runs were made.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct SweepReport {
    pub scenario: String,
    pub seeds: Range<u64>,
    /// Whether every run was made.
    pub complete: bool,
    pub rows: Vec<SweepRow>,
    pub failures: Vec<SweepFailure>,
    /// How many runs were made twice, to see whether they repeat.
    pub made_twice: u64,
}

/// One combination of varied values.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct SweepRow {
    pub vary: Vec<(String, String)>,
    pub seeds: u64,
    pub passed: u64,
    pub first_failure: Option<u64>,
    pub metrics: Vec<SweepMetric>,
    pub scores: Vec<Score>,
    pub warnings: WarningTally,
}

/// How often one check or threshold failed over some runs.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Score {
    /// The name of the check or threshold, as [`Report::failures`](super::Report::failures) gives it.
    pub name: String,
    pub is_threshold: bool,
    pub failed: u64,
    /// The runs in which it had nothing to judge.
    pub idle: u64,
    pub first_seed: Option<u64>,
}

impl Score {
    pub fn new(name: String, is_threshold: bool) -> Self {
        Self {
            name,
            is_threshold,
            failed: 0,
            idle: 0,
            first_seed: None,
        }
    }
}

/// Gives the shell command that does a verb, such as `run`, with some varied values and a seed.
pub(crate) type Replay<'a> = &'a dyn Fn(&str, &[(String, String)], u64) -> String;

/// A combination of varied values in a few words. A variant goes by its bare name.
pub(crate) fn label(vary: &[(String, String)]) -> String {
    let words = vary.iter().map(|(key, value)| match key.as_str() {
        VARIANT => value.clone(),
        _ => format!("{key}={value}"),
    });
    Vec::from_iter(words).join(" ")
}

impl SweepRow {
    /// What [`Self::figures`] gives, in order.
    pub(super) const FIGURES: [&str; 3] = ["mean", "p50", "p95"];

    pub(super) fn figures(&self, metric: &str) -> [Option<f64>; 3] {
        (self.metric(metric)).map_or([None; 3], |summary| {
            [summary.mean, summary.p50, summary.p95]
        })
    }

    pub(super) fn unit(&self, metric: &str) -> Option<Unit> {
        self.metric(metric).map(|summary| summary.unit)
    }

    /// How many seeds a metric's figures cover.
    pub(super) fn covered(&self, metric: &str) -> u64 {
        self.metric(metric).map_or(0, |summary| summary.seeds)
    }

    /// Some of this row's seeds, as in `97/1,000`.
    pub(super) fn out_of_all(&self, seeds: u64) -> String {
        format!("{}/{}", Count(seeds), Count(self.seeds))
    }

    /// What failed in any of its runs, the most frequent first.
    pub fn failures(&self) -> Vec<&str> {
        let mut failed = Vec::from_iter(self.scores.iter().filter(|score| score.failed > 0));
        failed.sort_by_key(|score| std::cmp::Reverse(score.failed));
        failed.iter().map(|score| score.name.as_str()).collect()
    }

    pub fn metric(&self, name: &str) -> Option<&SweepMetric> {
        self.metrics.iter().find(|metric| metric.name == name)
    }
}

/// One metric over the seeds in which it had samples.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct SweepMetric {
    pub name: String,
    pub unit: Unit,
    /// Whether it has no threshold, and nobody asked for it.
    pub is_headline: bool,
    pub seeds: u64,
    pub mean: Option<f64>,
    pub p50: Option<f64>,
    pub p95: Option<f64>,
    /// The least and the greatest value of any seed.
    pub extremes: Option<(f64, f64)>,
}

impl SweepMetric {
    /// The value of the seed that is furthest toward breaking `bound`.
    pub(super) fn worst(&self, bound: &Bound) -> Option<f64> {
        let (least, greatest) = self.extremes?;
        let is_greatest_worst = match [f64::MIN, f64::MAX].map(|end| bound.holds(end)) {
            [true, _] => true,
            [_, true] => false,
            _ => greatest - bound.limit() > bound.limit() - least,
        };
        Some(if is_greatest_worst { greatest } else { least })
    }
}

/// A check or threshold that failed, with the first run in which it did.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct SweepFailure {
    pub name: String,
    pub is_threshold: bool,
    pub runs: u64,
    pub seed: u64,
    pub vary: Vec<(String, String)>,
    /// How two runs of that seed differed, if that is the failure.
    pub divergence: Option<Example>,
}

impl SweepFailure {
    /// Why two runs of one seed may differ, in lines for a terminal.
    pub const USUAL_CAUSES: [&str; 2] = [
        "The usual causes are iterating a `HashMap` or `HashSet`, reading the real time,",
        "an unseeded random number, a `static`, and `tokio::select!` without `biased`.",
    ];

    pub fn is_undecided(&self) -> bool {
        self.name.ends_with(CheckResult::UNDECIDED)
    }

    /// Makes a run's line of JSON say that it failed so, as if that were one of its checks.
    pub fn add_divergence(line: &mut String, divergence: &Example) {
        let check = CheckResult {
            name: CheckResult::DETERMINISTIC.to_owned(),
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

    pub fn warnings(&self) -> Vec<SummaryWarning> {
        let rows = self
            .rows
            .iter()
            .map(|row| (label(&row.vary), &row.warnings));
        SummaryWarning::gather(rows, QuotedGroup::Worst)
    }

    /// Whether its rows are named variants, which are shown with a column for each metric.
    pub(super) fn has_variants(&self) -> bool {
        self.rows
            .first()
            .is_some_and(|row| row.vary.iter().any(|(key, _)| key == VARIANT))
    }

    /// The name of every metric that is shown, in order.
    pub fn metric_names(&self) -> Vec<&str> {
        metric_names(self.rows.iter(), self.has_variants())
    }
}

/// The metrics of any of these rows. A headline needs samples in one.
pub(super) fn metric_names<'a>(
    rows: impl Iterator<Item = &'a SweepRow>,
    headlines: bool,
) -> Vec<&'a str> {
    let metrics = rows.flat_map(|row| &row.metrics);
    let shown = metrics.filter(|metric| !metric.is_headline || headlines && metric.seeds > 0);
    distinct(shown.map(|metric| metric.name.as_str()))
}
