//! The summary's named windows, side by side with the measured span.

use std::iter::once;

use super::metrics::{MOST_ROWS, Shown, note_left_out, value};
use crate::report::human::Span;
use crate::report::style::{DIM, NAME, STRONG};
use crate::report::table::{Cell, Table};
use crate::report::{Report, WindowTime};

/// With their labels, this many fit a terminal.
const ABREAST: usize = 4;

/// How the metrics that get a row end, in the order of the rows.
const HEADLINES: [(&str, Shown); 9] = [
    (".throughput", Shown::Always),
    (".utilization", Shown::Always),
    (".mailbox.max", Shown::Always),
    (".sent", Shown::Always),
    (".started", Shown::Always),
    (".failed_share", Shown::Trouble),
    (".latency.p50", Shown::Always),
    (".latency.p99", Shown::Always),
    (".games", Shown::Always),
];

pub(super) fn tables(report: &Report) -> impl Iterator<Item = Table> {
    let groups = report.windows.chunks(ABREAST);
    groups.map(|windows| table(report, windows))
}

fn table(report: &Report, windows: &[WindowTime]) -> Table {
    let mut table = Table::new(1);
    let names = once("measured").chain(windows.iter().map(|it| it.name.as_str()));
    table.row(once(Cell::new("Windows", STRONG)).chain(names.map(|name| Cell::new(name, DIM))));
    let spans = windows.iter().map(|window| {
        let [from, until] = [window.from, window.until].map(Span::from_seconds);
        Cell::new(format_args!("{from}..{until}"), DIM)
    });
    table.row(
        ["  span", ""]
            .map(|it| Cell::new(it, DIM))
            .into_iter()
            .chain(spans),
    );

    let rows = rows(report);
    for &(metric, shown) in rows.iter().take(MOST_ROWS) {
        let values = names_of(metric, windows).map(|name| value(report, &name, shown));
        table.row(once(Cell::new(format_args!("  {metric}"), NAME)).chain(values));
    }
    note_left_out(&mut table, rows.len());
    table
}

/// The headline metrics that are more than zero somewhere, the firm's first.
fn rows(report: &Report) -> Vec<(&str, Shown)> {
    let mut rows = Vec::new();
    for metric in report.measured_metrics() {
        let mut headlines = HEADLINES.iter().enumerate();
        if let Some((order, &(ending, shown))) = headlines.find(|(_, it)| metric.ends_with(it.0))
            && names_of(metric, &report.windows).any(|name| report.metric(&name) > Some(0.0))
        {
            let subject = &metric[..metric.len() - ending.len()];
            rows.push((
                (!subject.starts_with("firm"), subject, order),
                (metric, shown),
            ));
        }
    }
    rows.sort_by_key(|&(key, _)| key);
    rows.into_iter().map(|(_, row)| row).collect()
}

/// A metric's name in the measured span, then in each window.
fn names_of(metric: &str, windows: &[WindowTime]) -> impl Iterator<Item = String> {
    let named = (windows.iter()).map(move |it| format!("windows.{}.{metric}", it.name));
    once(metric.to_owned()).chain(named)
}
