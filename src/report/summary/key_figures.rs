//! The few tables that show how a run went. Each has the rows that matter most, and sums up the rest.

use super::rows::{MetricRow, table};
use crate::report::Report;
use crate::report::call_graph::{CallGraph, GraphNode};
use crate::report::human::{Count, Quantity};
use crate::report::layout::Shown::{Always, IfAny, Trouble};
use crate::report::layout::{Layout, MetricColumn, Section};
use crate::report::outline::Block;
use crate::value::Unit;

const MOST_KEY_ROWS: usize = 5;

const SECTIONS: &[Section] = &[
    Section {
        title: "What users saw",
        prefix: "",
        columns: &[
            ("visits", "started", Always),
            ("failed", "failed_share", Trouble),
            ("p50", "visit_time.p50", Always),
            ("p99", "visit_time.p99", Always),
        ],
    },
    Section {
        title: "Answers",
        prefix: "",
        columns: &[
            ("requests", "sent", Always),
            ("denied", "denied", IfAny),
            ("failed", "failed_share", Trouble),
            ("retries", "retries", Trouble),
            ("p50", "latency.p50", Always),
            ("p99", "latency.p99", Always),
        ],
    },
    Section {
        title: "Load",
        prefix: "",
        columns: &[
            ("served", "requests", Always),
            ("rate", "throughput", Always),
            ("busy", "utilization", IfAny),
            ("cpu", "cpu", IfAny),
            ("max queue", "mailbox.max", IfAny),
            ("rejected", "rejected", Trouble),
        ],
    },
];

const OF_SERVICES: &[MetricColumn] = &[
    ("rate", "throughput", Always),
    ("busy", "utilization", IfAny),
    ("cpu", "cpu", IfAny),
    ("p99", "time.p99", Always),
    ("rejected", "rejected", Trouble),
    ("expired", "expired", Trouble),
    ("refused", "refused", Trouble),
    ("errors", "errors", Trouble),
];

pub(super) fn blocks<'a>(system: &CallGraph, layouts: &[&Layout]) -> Vec<Block<'a>> {
    let report = system.report;
    let mut blocks = Vec::new();
    // A model's first table is its result, such as the games that were won.
    let results = layouts.iter().filter_map(|layout| layout.sections.first());
    for section in results.chain(SECTIONS) {
        let mut rows = section.rows(system);
        rows.retain(|row| report.figure(&row.name, "sent") != Some(0.0));
        if rows.len() > MOST_KEY_ROWS {
            rows.retain(|row| !row.is_part());
        }
        if rows.len() > MOST_KEY_ROWS {
            rows.sort_by(|one, other| concern(report, other).total_cmp(&concern(report, one)));
        }
        let rest = rows.split_off(rows.len().min(MOST_KEY_ROWS));
        blocks.extend(table(report, section.title, section.columns, &rows).map(Block::TitledTable));
        blocks.extend(other_rows(report, &rest).map(Block::Text));
    }

    let mut services = Vec::from_iter(system.services());
    let rest = services.split_off(services.len().min(MOST_KEY_ROWS));
    if rest.is_empty() {
        services.sort_by_key(|service| (service.depth, service.name));
    }
    let rows = Vec::from_iter(
        services
            .iter()
            .map(|service| MetricRow::named(service.name)),
    );
    let title = if report.is_of_users_model() {
        "Load"
    } else {
        "Services under load"
    };
    blocks.extend(table(report, title, OF_SERVICES, &rows).map(Block::TitledTable));
    blocks.extend(other_services(report, &rest).map(Block::Text));
    blocks.extend(super::own_metrics::tables(report).map(Block::TitledTable));
    blocks
}

/// Ranks rows by their failures, and then by how busy they are.
fn concern(report: &Report, row: &MetricRow) -> f64 {
    report.amount(&row.name, "failed_share") + report.amount(&row.name, "utilization")
}

/// Sums up the rows that a table has no room for, if there are any.
fn other_rows(report: &Report, rows: &[MetricRow]) -> Option<String> {
    let highest = |ending| {
        rows.iter()
            .filter_map(|row| report.figure(&row.name, ending))
            .reduce(f64::max)
    };
    (!rows.is_empty()).then(|| others(rows.len(), highest("utilization"), highest("failed_share")))
}

fn other_services(report: &Report, services: &[&GraphNode]) -> Option<String> {
    let busiest = services
        .iter()
        .map(|service| report.busy_share(service.name))
        .reduce(f64::max)?;
    let most_failed = services
        .iter()
        .map(|service| service.failed)
        .reduce(f64::max);
    Some(others(services.len(), Some(busiest), most_failed))
}

/// Sums up the rows that a table leaves out, as in `15 more: at most 23% busy, no failures`.
fn others(count: usize, busiest: Option<f64>, most_failed: Option<f64>) -> String {
    let share = |share| Quantity(share, Unit::Share);
    let busy = busiest.map(|busy| format!("at most {} busy", share(busy)));
    let failed = most_failed.map(|failed| match failed {
        0.0 => "no failures".to_owned(),
        _ => format!("at most {} failed", share(failed)),
    });
    let facts = Vec::from_iter(busy.into_iter().chain(failed));
    let colon = if facts.is_empty() { "" } else { ": " };
    format!(
        "and {} more{colon}{}",
        Count(count as u64),
        facts.join(", ")
    )
}
