//! The summary's named windows, side by side with the measured span.

use std::iter::once;

use super::cells::{MOST_ROWS, note_left_out, value};
use crate::report::call_graph::CallGraph;
use crate::report::human::Span;
use crate::report::layout::{Layout, Shown, stem};
use crate::report::style::{DIM, NAME, STRONG};
use crate::report::table::{Cell, Table};
use crate::report::{Report, WindowTime};

/// With their labels, this many fit a terminal.
const ABREAST: usize = 4;

/// How the metrics that get a row end, in the order of the rows.
const HEADLINES: [(&str, Shown); 8] = [
    ("throughput", Shown::Always),
    ("utilization", Shown::Always),
    ("mailbox.max", Shown::Always),
    ("sent", Shown::Always),
    ("started", Shown::Always),
    ("failed_share", Shown::Trouble),
    ("latency.p50", Shown::Always),
    ("latency.p99", Shown::Always),
];

/// The metrics shown for a crowd that calls services, and for a service. Their calls get no rows.
const OF_CALLERS: [(&str, Shown); 5] = [
    ("started", Shown::Always),
    ("failed_share", Shown::Trouble),
    ("attempts_per_visit", Shown::IfOverOne),
    ("latency.p50", Shown::Always),
    ("latency.p99", Shown::Always),
];
const OF_SERVICES: [(&str, Shown); 4] = [
    ("throughput", Shown::Always),
    ("utilization", Shown::Always),
    ("time.p99", Shown::Always),
    ("wasted", Shown::Trouble),
];

pub(super) fn tables(system: &CallGraph, layouts: &[&Layout]) -> impl Iterator<Item = Table> {
    let groups = system.report.windows.chunks(ABREAST);
    groups.map(|windows| table(system.report, windows, &rows(system, layouts)))
}

fn table(report: &Report, windows: &[WindowTime], rows: &[(String, Shown)]) -> Table {
    let mut table = Table::new(1);
    let names = once("measured").chain(windows.iter().map(|window| window.name.as_str()));
    table.row(once(Cell::new("Windows", STRONG)).chain(names.map(|name| Cell::new(name, DIM))));
    let spans = windows.iter().map(|window| {
        let [from, until] = [window.from, window.until].map(Span::from_seconds);
        Cell::new(format_args!("{from}..{until}"), DIM)
    });
    let before = [Cell::new("  span", DIM), Cell::new("", DIM)];
    table.row(before.into_iter().chain(spans));

    for (metric, shown) in rows.iter().take(MOST_ROWS) {
        let values = names_of(metric, windows).map(|name| value(report, &name, *shown));
        table.row(once(Cell::new(format_args!("  {metric}"), NAME)).chain(values));
    }
    note_left_out(&mut table, MOST_ROWS, rows.len());
    table
}

/// The headline metrics that are more than zero somewhere. A model's are the first of each layout.
fn rows(system: &CallGraph, layouts: &[&Layout]) -> Vec<(String, Shown)> {
    let report = system.report;
    let of_models = layouts
        .iter()
        .filter_map(|layout| layout.sections.first()?.columns.first());
    let of_models = Vec::from_iter(of_models.map(|&(_, ending, shown)| (ending, shown)));
    let mut rows = Vec::new();
    for metric in report
        .measured_metrics()
        .filter(|metric| !system.holds(metric))
    {
        let headline = (HEADLINES.iter().chain(&of_models).enumerate())
            .find_map(|(order, &(ending, shown))| Some((stem(metric, ending)?, order, shown)));
        if let Some((scope, order, shown)) = headline {
            rows.push(((report.rank(scope), order), (metric.to_owned(), shown)));
        }
    }
    rows.sort_by(|a, b| a.0.cmp(&b.0));
    let of_system = system.nodes.iter().flat_map(|node| {
        let headlines: &[_] = if node.is_crowd {
            &OF_CALLERS
        } else {
            &OF_SERVICES
        };
        (headlines.iter()).map(|&(ending, shown)| (format!("{}.{ending}", node.name), shown))
    });
    let rows = rows.into_iter().map(|(_, row)| row).chain(of_system);
    let is_notable = |(metric, shown): &(String, Shown)| {
        names_of(metric, &report.windows).any(|name| report.metric(&name) > Some(shown.usual()))
    };
    rows.filter(is_notable).collect()
}

/// A metric's name in the measured span, then in each window.
fn names_of(metric: &str, windows: &[WindowTime]) -> impl Iterator<Item = String> {
    let named = (windows.iter()).map(move |window| format!("windows.{}.{metric}", window.name));
    once(metric.to_owned()).chain(named)
}
