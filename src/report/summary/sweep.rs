//! The summary of a sweep.

use std::fmt::{self, Display};
use std::iter::once;

use super::verdicts::violation;
use super::warnings;
use crate::report::human::{Counted, Quantity};
use crate::report::style::{BAD, DIM, GOOD, PLAIN, STRONG, WARN};
use crate::report::table::{Cell, Table};
use crate::report::text::Escaped;
use crate::report::{SweepFailure, SweepReport, SweepRow};

/// Displays a sweep's report with styles, for `anstream` to keep or strip.
pub(crate) struct SweepSummary<'a> {
    pub report: &'a SweepReport,
    /// The shell command that does `run` or `shrink` to a failure's first run.
    pub command: &'a dyn Fn(&str, &SweepFailure) -> String,
}

impl SweepSummary<'_> {
    /// The commands that take a failure further, each behind its label.
    pub(in crate::report) fn commands(&self, failure: &SweepFailure) -> Vec<(&str, String)> {
        // Shrinking needs a run that fails by itself.
        let shrink = failure.divergence.is_none().then_some(("Shrink", "shrink"));
        let verbs = once(("Replay", "run")).chain(shrink);
        verbs
            .map(|(label, verb)| (label, (self.command)(verb, failure)))
            .collect()
    }
}

impl Display for SweepSummary<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let report = self.report;
        let scenario = Escaped(&report.scenario);
        writeln!(f, "{STRONG}{scenario}{STRONG:#} · seeds {:?}", report.seeds)?;
        write!(f, "\n{STRONG}Runs{STRONG:#}\n{}", report.run_table())?;
        for name in report.metric_names() {
            let (name, table) = (Escaped(name), report.metric_table(name));
            write!(f, "\n{STRONG}{name}{STRONG:#} · over the seeds\n{table}")?;
        }
        for failure in &report.failures {
            let name = Escaped(&failure.name);
            writeln!(f, "\n{BAD}✗ {name}{BAD:#} {}", failure.extent())?;
            if let Some(divergence) = &failure.divergence {
                violation(f, divergence)?;
                (SweepFailure::USUAL_CAUSES.iter()).try_for_each(|line| writeln!(f, "  {line}"))?;
            }
            for (label, command) in self.commands(failure) {
                writeln!(f, "  {DIM}{label}:{DIM:#} {}", Escaped(command))?;
            }
        }
        writeln!(f)?;
        warnings(f, &report.warnings)?;
        writeln!(f, "{}", report.verdict())
    }
}

impl SweepFailure {
    /// How often it failed, and where first.
    pub(in crate::report) fn extent(&self) -> String {
        let runs = Counted(self.runs, "run");
        format!("failed in {runs}, first with seed {}", self.seed)
    }
}

impl SweepReport {
    pub(in crate::report) fn run_table(&self) -> Table {
        self.table(&["passed", "first failing seed"], |row| {
            let style = if row.passed == row.seeds { GOOD } else { BAD };
            let passed = Cell::new(row.out_of_all(row.passed), style);
            vec![passed, or_dash(row.first_failure)]
        })
    }

    pub(in crate::report) fn metric_table(&self, name: &str) -> Table {
        let headings = [&SweepRow::FIGURES[..], &["seeds with samples"]].concat();
        self.table(&headings, |row| {
            let (unit, covered) = (row.unit(name).unwrap_or_default(), row.covered(name));
            let figure = |value: Option<f64>| or_dash(value.map(|it| Quantity(it, unit)));
            let style = if covered < row.seeds { WARN } else { PLAIN };
            let mut cells = Vec::from(row.figures(name).map(figure));
            cells.push(Cell::new(row.out_of_all(covered), style));
            cells
        })
    }

    /// A row for each combination: an indent, its values, then `cells`.
    fn table(&self, headings: &[&str], cells: impl Fn(&SweepRow) -> Vec<Cell>) -> Table {
        let vary = self.rows.first().map_or(&[][..], |row| &row.vary);
        let mut table = Table::new(vary.len() + 1);
        let keys = vary.iter().map(|(key, _)| key.as_str());
        let headings = once("").chain(keys).chain(headings.iter().copied());
        table.row(headings.map(|heading| Cell::new(heading, DIM)));
        for row in &self.rows {
            let values = row.vary.iter().map(|(_, value)| Cell::new(value, PLAIN));
            table.row(once(Cell::new("", DIM)).chain(values).chain(cells(row)));
        }
        table
    }
}

fn or_dash(value: Option<impl Display>) -> Cell {
    value.map_or_else(|| Cell::new("-", PLAIN), |it| Cell::new(it, PLAIN))
}
