//! The summary's tables of what a user's model counts, times and samples.

use super::cells::{MOST_ROWS, note_left_out, value};
use super::rows::{MetricRow, table};
use crate::report::Report;
use crate::report::layout::MetricColumn;
use crate::report::layout::Shown::Always;
use crate::report::style::{DIM, NAME, STRONG};
use crate::report::table::{Cell, Table};
use crate::value::Unit;

const FIGURES: &[MetricColumn] = &[
    ("mean", "mean", Always),
    ("p50", "p50", Always),
    ("p90", "p90", Always),
    ("p99", "p99", Always),
    ("p99.9", "p999", Always),
    ("max", "max", Always),
];

pub(super) fn tables(report: &Report) -> impl Iterator<Item = Table> {
    let distributions =
        [("Times", Unit::Seconds), ("Numbers", Unit::Number)].map(|(title, unit)| {
            let has_unit = |name: &&str| report.units.of(&format!("{name}.p50")) == unit;
            let names = report.own_distributions().filter(has_unit);
            table(
                report,
                title,
                FIGURES,
                &Vec::from_iter(names.map(MetricRow::named)),
            )
        });
    counts(report)
        .into_iter()
        .chain(distributions.into_iter().flatten())
}

fn counts(report: &Report) -> Option<Table> {
    let names = Vec::from_iter(report.own_counts());
    let mut table = Table::new(1);
    table.row([Cell::new("Counts", STRONG), Cell::new("total", DIM)]);
    for name in names.iter().take(MOST_ROWS) {
        let label = Cell::new(format_args!("  {name}"), NAME);
        table.row([label, value(report, name, Always)]);
    }
    note_left_out(&mut table, MOST_ROWS, names.len());
    (!names.is_empty()).then_some(table)
}
