//! What a search for the cheapest set-up found, as data.

use std::ops::Range;

use serde_json::{Value, json};

use super::access::vary_object;
use super::human::Quantity;
use super::verdict::{Conclusion, VerdictKind};
use super::{QuotedGroup, Report, SummaryWarning, SweepRow, label};
use crate::value::{Metric, Unit};

/// The result of a search for the cheapest set-up. The report holds nothing about the machine, so
/// in virtual time it is the same wherever the runs were made.
#[derive(Debug)]
pub(crate) struct CheapestReport {
    pub scenario: String,
    pub seeds: Range<u64>,
    /// How many of the seeds must pass.
    pub needed: u64,
    pub has_thresholds: bool,
    pub unknown_limits: Vec<String>,
    /// Whether every search came to its end.
    pub complete: bool,
    pub rows: Vec<CheapestRow>,
}

/// The search under one combination of the other varied values.
#[derive(Debug)]
pub(crate) struct CheapestRow {
    pub vary: Vec<(String, String)>,
    /// How many set-ups were run.
    pub tried: usize,
    pub holds: bool,
    /// The cheapest that holds, or else the one with the highest counts, if that was run.
    pub set_up: Option<SetUp>,
}

#[derive(Debug)]
pub(crate) struct SetUp {
    pub counts: Vec<ChosenCount>,
    pub runs: SweepRow,
}

#[derive(Debug)]
pub(crate) struct ChosenCount {
    pub key: String,
    pub count: u64,
    pub cost: f64,
    /// What fails most often with one fewer, unless the range ends here.
    pub gives_way: Option<String>,
}

impl SetUp {
    pub fn cost(&self) -> f64 {
        self.counts.iter().map(|count| count.cost).sum()
    }

    fn to_json(&self, vary: &[(String, String)]) -> Value {
        let each = |value: fn(&ChosenCount) -> Value| {
            Value::from_iter(
                self.counts
                    .iter()
                    .map(|chosen| (chosen.key.clone(), value(chosen))),
            )
        };
        let cost = if self.cost().fract() == 0.0 {
            Metric::Count(self.cost() as u64)
        } else {
            Metric::Real(self.cost())
        };
        json!({
            "vary": vary_object(vary),
            "values": each(|chosen| json!(chosen.count)),
            "cost": cost,
            "gives_way": each(|chosen| json!(chosen.gives_way)),
            "metrics": Value::from_iter(self.runs.metrics.iter().map(|metric| (metric.name.clone(), json!(metric.mean)))),
        })
    }
}

impl CheapestRow {
    pub fn cheapest(&self) -> Option<&SetUp> {
        self.set_up.as_ref().filter(|_| self.holds)
    }

    pub(super) fn answer(&self) -> String {
        match self.cheapest() {
            Some(set_up) => format!(
                "the cheapest set-up that was found costs {}",
                Quantity(set_up.cost(), Unit::Number)
            ),
            None => "no set-up that was tried holds".to_owned(),
        }
    }
}

impl CheapestReport {
    /// The row with the cheapest set-up of all.
    pub(super) fn best_row(&self) -> Option<&CheapestRow> {
        let costs = self
            .rows
            .iter()
            .filter_map(|row| Some((row, row.cheapest()?.cost())));
        costs
            .min_by(|one, other| one.1.total_cmp(&other.1))
            .map(|(row, _)| row)
    }

    pub fn verdict(&self) -> Conclusion {
        let (kind, lead) = match (self.complete, self.best_row()) {
            (false, _) => (VerdictKind::Interrupted, "so far, "),
            (true, Some(_)) => (VerdictKind::Passed, ""),
            (true, None) => (VerdictKind::Failed, ""),
        };
        let grounds = match self.best_row() {
            Some(row) if !row.vary.is_empty() => {
                format!("{lead}{}, with {}", row.answer(), label(&row.vary))
            }
            row => format!(
                "{lead}{}",
                row.or(self.rows.first())
                    .map(CheapestRow::answer)
                    .unwrap_or_default()
            ),
        };
        Conclusion { kind, grounds }
    }

    pub(super) fn warnings(&self) -> Vec<SummaryWarning> {
        let shown = Vec::from_iter(
            self.rows
                .iter()
                .filter_map(|row| Some((label(&row.vary), &row.set_up.as_ref()?.runs))),
        );
        let runs = shown.iter().map(|(_, runs)| runs.seeds).sum();
        let of_runs = SummaryWarning::gather(
            shown
                .into_iter()
                .map(|(label, runs)| (label, &runs.warnings)),
            QuotedGroup::First,
        );
        (!self.has_thresholds)
            .then(|| SummaryWarning::no_thresholds(runs))
            .into_iter()
            .chain(SummaryWarning::unknown_limits(&self.unknown_limits, runs))
            .chain(of_runs)
            .collect()
    }

    pub fn to_json(&self) -> String {
        let cheapest = |row: &CheapestRow| row.cheapest().map(|set_up| set_up.to_json(&row.vary));
        let results = (self.rows.iter()).map(|row| json!({ "vary": vary_object(&row.vary), "cheapest": cheapest(row), "tried": row.tried }));
        let report = json!({
            "version": Report::VERSION,
            "scenario": self.scenario,
            "outcome": self.verdict().kind,
            "cheapest": self.best_row().and_then(cheapest),
            "results": Vec::from_iter(results),
            "warnings": self.warnings(),
        });
        format!("{report:#}\n")
    }
}
