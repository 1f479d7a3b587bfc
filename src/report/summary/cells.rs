//! The cells of the summary's tables of metrics.

use crate::report::Report;
use crate::report::human::{Count, Quantity};
use crate::report::layout::Shown;
use crate::report::style::{DIM, PLAIN, WARN};
use crate::report::table::{Cell, Table};

/// The JSON report has the rest.
pub(super) const MOST_ROWS: usize = 20;

/// Ends a table that shows only the first `most` of its `rows`.
pub(super) fn note_left_out(table: &mut Table, most: usize, rows: usize) {
    if rows > most {
        let more = Count((rows - most) as u64);
        table.row([Cell::new(format_args!("  and {more} more"), DIM)]);
    }
}

impl Shown {
    /// The most that is not worth a column or a row.
    pub(super) fn usual(self) -> f64 {
        if self == Self::IfOverOne { 1.0 } else { 0.0 }
    }
}

pub(super) fn value(report: &Report, name: &str, shown: Shown) -> Cell {
    match report.metric(name) {
        Some(value) => {
            let is_trouble = shown == Shown::Trouble && value > 0.0;
            let style = if is_trouble { WARN } else { PLAIN };
            Cell::new(Quantity(value, report.units.of(name)), style)
        }
        None if report.metrics.contains_key(name) => Cell::new("-", DIM),
        None => Cell::new("", PLAIN),
    }
}
