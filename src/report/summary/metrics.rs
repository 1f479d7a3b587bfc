//! The summary's tables of metrics.

use super::cells::MOST_ROWS;
use super::rows::{LATENCY, MetricRow, table};
use crate::report::call_graph::CallGraph;
use crate::report::layout::Shown::{Always, IfAny, IfOverOne, Trouble};
use crate::report::layout::{Layout, Section, stem};
use crate::report::table::Table;

/// The metrics that the engine gives every model.
const SECTIONS: &[Section] = &[
    Section {
        title: "Actors",
        prefix: "",
        columns: &[
            ("served", "requests", Always),
            ("rejected", "rejected", Trouble),
            ("expired", "expired", Trouble),
            ("refused", "refused", Trouble),
            ("rate", "throughput", Always),
            ("busy", "utilization", IfAny),
            ("cpu", "cpu", IfAny),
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
            ("hedges", "hedges", IfAny),
            ("attempts each", "attempts_per_request", IfOverOne),
            ("timeouts", "timeouts", Trouble),
            ("short-circuited", "short_circuited", Trouble),
            ("pool wait", "pool_wait.mean", IfAny),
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
            ("attempts each", "attempts_per_visit", IfAny),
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
        columns: LATENCY,
    },
];

/// The first columns of the sections that a crowd which calls services has a row in. Its calls,
/// and the services, have tables of their own.
const OF_VISITS: [&str; 2] = ["started", "offered_rate"];

/// A table for each section that the report has rows for.
pub(super) fn tables(system: &CallGraph, layouts: &[&Layout]) -> Vec<Table> {
    let of_models = layouts.iter().flat_map(|layout| layout.sections);
    let sections = SECTIONS.iter().chain(of_models);
    let tables = sections.filter_map(|section| {
        table(
            system.report,
            section.title,
            section.columns,
            &section.rows(system),
        )
    });
    let tables = tables.chain(super::services::tables(system));
    tables
        .chain(super::windows::tables(system, layouts))
        .collect()
}

impl Section {
    pub(super) fn rows(&self, system: &CallGraph) -> Vec<MetricRow> {
        let report = system.report;
        let (_, ending, _) = self.columns[0];
        let is_ours = |row: &&str| match self.prefix {
            "" => OF_VISITS.contains(&ending) || !system.holds(row) || system.is_kind(row),
            prefix => row.split('.').next() == Some(prefix),
        };
        let valued = (report.measured_metrics())
            .filter_map(|name| stem(name, ending).filter(|_| report.metric(name).is_some()));
        let mut names = Vec::from_iter(valued.filter(is_ours));
        names.sort_by_cached_key(|name| system.rank(name));
        names.iter().map(|name| row(name, &names)).collect()
    }
}

/// A row whose name goes on from another's, as a player's from its table's, is set below that one.
fn row(name: &str, names: &[&str]) -> MetricRow {
    let below = |other: &&str| name.strip_prefix(other)?.strip_prefix('.')?.split_once('.');
    match names.iter().take(MOST_ROWS).find_map(below) {
        Some((_, own)) => MetricRow::below(name, own),
        None => MetricRow::named(name),
    }
}
