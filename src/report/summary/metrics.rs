//! The summary's tables of metrics.

use super::cells::{MOST_ROWS, note_left_out, value};
use crate::report::Report;
use crate::report::layout::Shown::{Always, IfAny, IfOverOne, Trouble};
use crate::report::layout::{Layout, Section, stem};
use crate::report::style::{DIM, NAME, PLAIN, STRONG};
use crate::report::table::{Cell, Table};

/// The metrics that the engine gives every model.
const SECTIONS: &[Section] = &[
    Section {
        title: "Actors",
        prefix: "",
        columns: &[
            ("served", "requests", Always),
            ("rejected", "rejected", Trouble),
            ("rate", "throughput", Always),
            ("busy", "utilization", IfAny),
            ("mean queue", "mailbox.mean", Always),
            ("max queue", "mailbox.max", Always),
        ],
    },
    Section {
        title: "Requests",
        prefix: "",
        columns: &[
            ("sent", "sent", Always),
            ("ok", "ok", Always),
            ("denied", "denied", IfAny),
            ("failed", "failed", Trouble),
            ("share", "failed_share", Trouble),
            ("retries", "retries", Trouble),
            ("attempts each", "attempts_per_request", IfOverOne),
            ("timeouts", "timeouts", Trouble),
        ],
    },
    Section {
        title: "Visits",
        prefix: "",
        columns: &[
            ("started", "started", Always),
            ("ok", "ok", Always),
            ("failed", "failed", Trouble),
            ("dropped", "dropped", Trouble),
            ("share", "failed_share", Trouble),
            ("mean time", "visit_time.mean", Always),
            ("p99", "visit_time.p99", Always),
        ],
    },
    Section {
        title: "Arrivals",
        prefix: "",
        columns: &[
            ("offered", "offered_rate", Always),
            ("achieved", "achieved_rate", Always),
            ("dropped", "dropped_rate", Always),
        ],
    },
    Section {
        title: "Latency",
        prefix: "",
        columns: &[
            ("mean", "latency.mean", Always),
            ("p50", "latency.p50", Always),
            ("p90", "latency.p90", Always),
            ("p99", "latency.p99", Always),
            ("p99.9", "latency.p999", Always),
            ("max", "latency.max", Always),
        ],
    },
];

/// A table for each section that the report has rows for.
pub(in crate::report) fn tables(report: &Report, layouts: &[&Layout]) -> Vec<Table> {
    let of_models = layouts.iter().flat_map(|it| it.sections);
    let sections = SECTIONS.iter().chain(of_models);
    let tables = sections.filter_map(|section| section.table(report));
    let mut tables = Vec::from_iter(tables.chain(super::windows::tables(report, layouts)));
    Table::align(&mut tables);
    tables
}

impl Section {
    fn table(&self, report: &Report) -> Option<Table> {
        let rows = self.rows(report);
        if rows.is_empty() {
            return None;
        }
        let mut columns = self.columns.to_vec();
        columns.retain(|&(_, ending, shown)| {
            let usual = if shown == IfOverOne { 1.0 } else { 0.0 };
            let is_notable = |row| report.metric(&format!("{row}.{ending}")) > Some(usual);
            shown == Always || rows.iter().any(is_notable)
        });

        let mut table = Table::new(1);
        let headings = columns.iter().map(|column| Cell::new(column.0, DIM));
        table.row([Cell::new(self.title, STRONG)].into_iter().chain(headings));
        for row in rows.iter().take(MOST_ROWS) {
            let values = columns
                .iter()
                .map(|&(_, ending, shown)| value(report, &format!("{row}.{ending}"), shown));
            table.row([label(row, &rows)].into_iter().chain(values));
        }
        note_left_out(&mut table, rows.len());
        Some(table)
    }

    fn rows<'a>(&self, report: &'a Report) -> Vec<&'a str> {
        let (_, ending, _) = self.columns[0];
        let is_ours =
            |row: &&str| self.prefix.is_empty() || row.split('.').next() == Some(self.prefix);
        let valued = (report.measured_metrics())
            .filter_map(|name| stem(name, ending).filter(|_| report.metric(name).is_some()));
        let mut rows = Vec::from_iter(valued.filter(is_ours));
        rows.sort_by_cached_key(|row| report.rank(row));
        rows
    }
}

/// A row whose name goes on from another's, as a player's from its table's, is set below that one.
fn label(row: &str, rows: &[&str]) -> Cell {
    let below = |other: &&str| row.strip_prefix(other)?.strip_prefix('.')?.split_once('.');
    match rows.iter().take(MOST_ROWS).find_map(below) {
        Some((_, own)) => Cell::new(format_args!("    {own}"), PLAIN),
        None => Cell::new(format_args!("  {row}"), NAME),
    }
}
