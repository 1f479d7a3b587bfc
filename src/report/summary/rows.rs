//! A table with a row for each scope of metrics, and a column for each ending of their names.

use super::cells::{MOST_ROWS, note_left_out, value};
use crate::report::Report;
use crate::report::layout::MetricColumn;
use crate::report::layout::Shown::Always;
use crate::report::style::{DIM, NAME, PLAIN, STRONG};
use crate::report::table::{Cell, Table};

pub(super) const LATENCY: &[MetricColumn] = &[
    ("mean", "latency.mean", Always),
    ("p50", "latency.p50", Always),
    ("p90", "latency.p90", Always),
    ("p99", "latency.p99", Always),
    ("p99.9", "latency.p999", Always),
    ("max", "latency.max", Always),
];

pub(super) struct MetricRow {
    /// What the names of its metrics begin with.
    pub name: String,
    /// The row's label, if the row is a part of a row above it.
    part: Option<String>,
}

impl MetricRow {
    pub fn named(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            part: None,
        }
    }

    pub fn below(name: &str, part: &str) -> Self {
        Self {
            name: name.to_owned(),
            part: Some(part.to_owned()),
        }
    }

    pub fn is_part(&self) -> bool {
        self.part.is_some()
    }

    fn label(&self) -> Cell {
        match &self.part {
            Some(part) => Cell::new(format_args!("    {part}"), PLAIN),
            None => Cell::new(format_args!("  {}", self.name), NAME),
        }
    }
}

/// `None` without rows.
pub(super) fn table(
    report: &Report,
    title: &str,
    columns: &[MetricColumn],
    rows: &[MetricRow],
) -> Option<Table> {
    if rows.is_empty() {
        return None;
    }
    let mut columns = columns.to_vec();
    columns.retain(|&(_, ending, shown)| {
        let usual = shown.usual();
        shown == Always
            || rows
                .iter()
                .any(|row| report.amount(&row.name, ending) > usual)
    });

    let mut table = Table::new(1);
    let headings = columns.iter().map(|column| Cell::new(column.0, DIM));
    table.row([Cell::new(title, STRONG)].into_iter().chain(headings));
    for row in rows.iter().take(MOST_ROWS) {
        let values = columns
            .iter()
            .map(|&(_, ending, shown)| value(report, &format!("{}.{ending}", row.name), shown));
        table.row([row.label()].into_iter().chain(values));
    }
    note_left_out(&mut table, MOST_ROWS, rows.len());
    Some(table)
}
