//! The summary's tables of metrics. They are laid out from the metrics' names alone.

use crate::report::Report;
use crate::report::human::{Count, Quantity};
use crate::report::style::{DIM, NAME, PLAIN, STRONG, WARN};
use crate::report::table::{Cell, Table};
use crate::value::Unit;
use Shown::{Always, IfAny, IfOverOne, Trouble};

/// The JSON report has the rest.
pub(super) const MOST_ROWS: usize = 20;

/// A table with a row for each prefix, such as `bingo.main`, and a column for each ending.
struct Section {
    title: &'static str,
    /// Whether a prefix, split at its dots, is a row. Its first column must also have a value.
    has_row: fn(&[&str]) -> bool,
    /// The heading, the end of the metric's name, and when it is shown.
    columns: &'static [(&'static str, &'static str, Shown)],
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Shown {
    Always,
    /// Left out while it is zero in every row.
    IfAny,
    /// The same, and highlighted where it is not zero.
    Trouble,
    /// Left out while it is at most one in every row.
    IfOverOne,
}

const SECTIONS: &[Section] = &[
    Section {
        title: "Actors",
        has_row: |prefix| matches!(prefix, ["firm"] | [_, _]),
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
        has_row: |prefix| matches!(prefix, ["firm", _]),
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
        has_row: |prefix| matches!(prefix, ["buyers", _]),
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
        has_row: |prefix| matches!(prefix, ["buyers", _]),
        columns: &[
            ("offered", "offered_rate", Always),
            ("achieved", "achieved_rate", Always),
            ("dropped", "dropped_rate", Always),
        ],
    },
    Section {
        title: "Latency",
        has_row: |prefix| matches!(prefix, ["firm", _]),
        columns: &[
            ("mean", "latency.mean", Always),
            ("p50", "latency.p50", Always),
            ("p90", "latency.p90", Always),
            ("p99", "latency.p99", Always),
            ("p99.9", "latency.p999", Always),
            ("max", "latency.max", Always),
        ],
    },
    Section {
        title: "Bingo",
        has_row: |prefix| matches!(prefix, ["bingo", _]),
        columns: &[
            ("games", "games", Always),
            ("unwon", "unwon", Trouble),
            ("wins", "claims.won", Always),
            ("false", "claims.false", IfAny),
            ("late", "claims.late", IfAny),
            ("miscalls", "miscalls", IfAny),
        ],
    },
    Section {
        title: "Calls to win",
        has_row: |prefix| matches!(prefix, ["bingo", _]),
        columns: &[
            ("mean", "calls.mean", Always),
            ("sd", "calls.sd", Always),
            ("min", "calls.min", Always),
            ("p50", "calls.p50", Always),
            ("p90", "calls.p90", Always),
            ("p99", "calls.p99", Always),
            ("max", "calls.max", Always),
        ],
    },
    Section {
        title: "MasterMind",
        has_row: |prefix| matches!(prefix, ["mastermind", _] | ["mastermind", _, "players", ..]),
        columns: &[
            ("games", "games", Always),
            ("abandoned", "abandoned", Trouble),
            ("mean guesses", "guesses.mean", Always),
            ("max", "guesses.max", Always),
            ("total", "guesses.total", Always),
            ("invalid", "invalid", IfAny),
        ],
    },
];

/// A table for each section that the report has rows for.
pub(in crate::report) fn tables(report: &Report) -> Vec<Table> {
    let tables = SECTIONS.iter().filter_map(|section| section.table(report));
    let mut tables = Vec::from_iter(tables.chain(super::windows::tables(report)));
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
            table.row([label(row)].into_iter().chain(values));
        }
        note_left_out(&mut table, rows.len());
        Some(table)
    }

    fn rows<'a>(&self, report: &'a Report) -> Vec<&'a str> {
        let (_, ending, _) = self.columns[0];
        let parts = |prefix: &'a str| Vec::from_iter(prefix.split('.'));
        let mut rows: Vec<_> = (report.measured_metrics())
            .filter_map(|name| Some((name, name.strip_suffix(ending)?.strip_suffix('.')?)))
            .filter_map(|(name, prefix)| report.metric(name).map(|_| prefix))
            .filter(|prefix| (self.has_row)(&parts(prefix)))
            .collect();
        rows.sort_by_cached_key(|prefix| (*prefix != "firm", parts(prefix)));
        rows
    }
}

/// Ends a table that shows at most [`MOST_ROWS`] of this many rows.
pub(super) fn note_left_out(table: &mut Table, rows: usize) {
    if rows > MOST_ROWS {
        let more = Count((rows - MOST_ROWS) as u64);
        table.row([Cell::new(format_args!("  and {more} more"), DIM)]);
    }
}

fn label(prefix: &str) -> Cell {
    match Vec::from_iter(prefix.splitn(4, '.'))[..] {
        [_, _, "players", player] => Cell::new(format_args!("    {player}"), PLAIN),
        _ => Cell::new(format_args!("  {prefix}"), NAME),
    }
}

pub(super) fn value(report: &Report, name: &str, shown: Shown) -> Cell {
    match report.metric(name) {
        Some(value) => {
            let is_trouble = shown == Trouble && value > 0.0;
            let style = if is_trouble { WARN } else { PLAIN };
            Cell::new(Quantity(value, Unit::of(name)), style)
        }
        None if report.metrics.contains_key(name) => Cell::new("-", DIM),
        None => Cell::new("", PLAIN),
    }
}
