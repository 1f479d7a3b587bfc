//! What a sweep found, as data and as a person reads it in a terminal.

use std::fmt::{self, Display};
use std::ops::Range;

use anstyle::Style;

use super::human::{Count, Counted, Quantity};
use super::style::{BAD, DIM, GOOD, STRONG, WARN};
use super::summary::warnings;
use super::table::{Cell, Table};
use super::text::Escaped;
use crate::value::Unit;

/// It holds nothing of the machine, so it is the same wherever the runs were made.
#[derive(Debug, Clone, PartialEq)]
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
        let mut names = Vec::new();
        for metric in self.rows.iter().flat_map(|row| &row.metrics) {
            if !names.contains(&&*metric.name) {
                names.push(&*metric.name);
            }
        }
        names
    }
}

/// Displays a sweep's report with styles, for `anstream` to keep or strip.
pub(crate) struct SweepSummary<'a> {
    pub report: &'a SweepReport,
    /// The shell command that does `run` or `shrink` to a failure's first run.
    pub command: &'a dyn Fn(&str, &SweepFailure) -> String,
}

impl Display for SweepSummary<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let SweepReport {
            scenario, seeds, ..
        } = self.report;
        writeln!(
            f,
            "{STRONG}{}{STRONG:#} · seeds {seeds:?}",
            Escaped(scenario)
        )?;
        write!(f, "\n{STRONG}Runs{STRONG:#}\n{}", self.report.run_table())?;
        for name in self.report.metric_names() {
            let table = self.report.metric_table(name);
            write!(
                f,
                "\n{STRONG}{}{STRONG:#} · over the seeds\n{table}",
                Escaped(name)
            )?;
        }
        for failure in &self.report.failures {
            let (name, runs) = (Escaped(&failure.name), Counted(failure.runs, "run"));
            writeln!(
                f,
                "\n{BAD}✗ {name}{BAD:#} failed in {runs}, first with seed {}",
                failure.seed
            )?;
            writeln!(
                f,
                "  {DIM}Replay:{DIM:#} {}",
                Escaped((self.command)("run", failure))
            )?;
            writeln!(
                f,
                "  {DIM}Shrink:{DIM:#} {}",
                Escaped((self.command)("shrink", failure))
            )?;
        }
        writeln!(f)?;
        warnings(f, &self.report.warnings)?;
        writeln!(f, "{}", self.report.verdict())
    }
}

impl SweepReport {
    pub(super) fn run_table(&self) -> Table {
        self.table(&["passed", "first failing seed"], verdict_cells)
    }

    pub(super) fn metric_table(&self, name: &str) -> Table {
        let headings = [&SweepRow::FIGURES[..], &["seeds with samples"]].concat();
        self.table(&headings, |row| metric_cells(row, name))
    }

    /// A row for each combination: its values, then `cells`.
    fn table(&self, headings: &[&str], cells: impl Fn(&SweepRow) -> Vec<Cell>) -> Table {
        let rows = &self.rows;
        let keys = rows.first().map_or(&[][..], |row| &row.vary);
        let mut table = Table::new(keys.len() + 1);
        let headings = keys
            .iter()
            .map(|(key, _)| &**key)
            .chain(headings.iter().copied());
        table.row(
            [Cell::new("", DIM)]
                .into_iter()
                .chain(headings.map(|heading| Cell::new(heading, DIM))),
        );
        for row in rows {
            let values = row
                .vary
                .iter()
                .map(|(_, value)| Cell::new(value, Style::new()));
            table.row(
                [Cell::new("", DIM)]
                    .into_iter()
                    .chain(values)
                    .chain(cells(row)),
            );
        }
        table
    }
}

fn verdict_cells(row: &SweepRow) -> Vec<Cell> {
    let style = if row.passed == row.seeds { GOOD } else { BAD };
    vec![
        Cell::new(row.out_of_all(row.passed), style),
        Cell::new(
            row.first_failure
                .map_or("-".to_owned(), |seed| seed.to_string()),
            Style::new(),
        ),
    ]
}

fn metric_cells(row: &SweepRow, name: &str) -> Vec<Cell> {
    let text = |value: Option<f64>| {
        value.map_or("-".to_owned(), |it| {
            Quantity(it, row.unit(name).unwrap_or_default()).to_string()
        })
    };
    let figures = row
        .figures(name)
        .map(|value| Cell::new(text(value), Style::new()));
    let covered = row.covered(name);
    let style = if covered < row.seeds {
        WARN
    } else {
        Style::new()
    };
    let covered = Cell::new(row.out_of_all(covered), style);
    figures.into_iter().chain([covered]).collect()
}
