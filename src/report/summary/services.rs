//! The summary's tables of services and their calls.

use super::cells::MOST_ROWS;
use super::rows::{LATENCY, MetricRow, table};
use crate::report::Report;
use crate::report::call_graph::CallGraph;
use crate::report::layout::Shown::{Always, IfAny, Trouble};
use crate::report::layout::{MetricColumn, stem};
use crate::report::table::Table;

const LOAD: &[MetricColumn] = &[
    ("served", "requests", Always),
    ("rate", "throughput", Always),
    ("busy", "utilization", Always),
    ("cpu", "cpu", IfAny),
    ("blocked", "blocked", IfAny),
    ("rejected", "rejected", Trouble),
    ("expired", "expired", Trouble),
    ("refused", "refused", Trouble),
    ("errors", "errors", Trouble),
    ("wasted", "wasted", Trouble),
];

const TIMES: &[MetricColumn] = &[
    ("mean", "time.mean", Always),
    ("p50", "time.p50", Always),
    ("p99", "time.p99", Always),
    ("mean wait", "wait.mean", IfAny),
    ("p99 wait", "wait.p99", IfAny),
    ("max queue", "mailbox.max", IfAny),
];

const CALLS: &[MetricColumn] = &[
    ("sent", "sent", Always),
    ("ok", "ok", Always),
    ("failed", "failed", Trouble),
    ("share", "failed_share", Trouble),
    ("canceled", "canceled", IfAny),
    ("one way", "posted", IfAny),
];

/// Only for calls that have any of those after the first.
const ATTEMPTS: &[MetricColumn] = &[
    ("each", "attempts_per_request", Always),
    ("retries", "retries", Trouble),
    ("hedges", "hedges", IfAny),
    ("timeouts", "timeouts", Trouble),
    ("short-circuited", "short_circuited", Trouble),
];

const POOLS: &[MetricColumn] = &[
    ("mean wait", "pool_wait.mean", Always),
    ("p99 wait", "pool_wait.p99", Always),
    ("gave up", "pool_timeouts", Trouble),
];

const CACHES: &[MetricColumn] = &[
    ("hits", "hits", Always),
    ("misses", "misses", Always),
    ("hit share", "hit_share", Always),
];

const MESSAGES: &[MetricColumn] = &[
    ("sent", "messages", Always),
    ("mean lag", "lag.mean", Always),
    ("p99 lag", "lag.p99", Always),
    ("max backlog", "backlog.max", Always),
    ("redelivered", "redelivered", Trouble),
    ("dead", "dead_letters", Trouble),
];

const REPLICAS: &[MetricColumn] = &[
    ("mean", "replicas.mean", Always),
    ("max", "replicas.max", Always),
];

/// Rows that all fit go in the order of the calls. Otherwise those that matter most come first.
pub(super) fn tables(system: &CallGraph) -> impl Iterator<Item = Table> {
    let report = system.report;
    let mut services = Vec::from_iter(system.services());
    if services.len() <= MOST_ROWS {
        services.sort_by_key(|service| (service.depth, service.name));
    }
    let services = Vec::from_iter(
        services
            .iter()
            .map(|service| MetricRow::named(service.name)),
    );
    let mut edges = Vec::from_iter(
        system
            .edges
            .iter()
            .map(|edge| (edge, rows(report, edge.name))),
    );
    if edges.iter().map(|edge| edge.1.len()).sum::<usize>() <= MOST_ROWS {
        edges.sort_by_key(|(edge, _)| (system.nodes[edge.from].depth, edge.name));
    }
    let is_eventful =
        |name| (ATTEMPTS[1..].iter()).any(|column| report.amount(name, column.1) > 0.0);
    let eventful = edges.iter().filter(|edge| is_eventful(edge.0.name));
    let eventful = Vec::from_iter(eventful.flat_map(|edge| rows(report, edge.0.name)));
    let calls = Vec::from_iter(edges.into_iter().flat_map(|edge| edge.1));
    let title = if report.is_of_users_model() {
        "Actors"
    } else {
        "Services"
    };
    // Some tables are only for the rows that have their first metric.
    let table_of_some = |title, columns: &[MetricColumn], rows: &[MetricRow]| {
        let having = rows
            .iter()
            .filter(|row| report.figure(&row.name, columns[0].1).is_some());
        table(
            report,
            title,
            columns,
            &Vec::from_iter(having.map(|row| MetricRow::named(&row.name))),
        )
    };
    let links = Vec::from_iter(system.edges.iter().map(|edge| MetricRow::named(edge.name)));
    [
        table(report, title, LOAD, &services),
        table(report, "Time to answer", TIMES, &services),
        table_of_some("Caches", CACHES, &services),
        table_of_some("Messages", MESSAGES, &services),
        table_of_some("Autoscaled replicas", REPLICAS, &services),
        table(report, "Calls", CALLS, &calls),
        table(report, "Attempts of calls", ATTEMPTS, &eventful),
        table_of_some("Pools", POOLS, &links),
        table(report, "Latency of calls", LATENCY, &calls),
    ]
    .into_iter()
    .flatten()
}

/// One caller's calls to one service, and below them those to each endpoint. An endpoint that got
/// them all stands alone.
fn rows(report: &Report, calls: &str) -> Vec<MetricRow> {
    let endpoints = report
        .names_under(calls)
        .filter_map(|metric| stem(metric, "sent"));
    // The name of another service may begin with this one's and a dot.
    let is_own = |name: &&str| {
        let mut beginnings = name
            .match_indices('.')
            .map(|(dot, _)| &name[..dot])
            .chain([*name]);
        !beginnings.any(|beginning| report.calls.contains_key(&format!("{calls}.{beginning}")))
    };
    let endpoints = endpoints.filter(is_own);
    let endpoints = Vec::from_iter(
        endpoints.map(|endpoint| MetricRow::below(&format!("{calls}.{endpoint}"), endpoint)),
    );
    match &endpoints[..] {
        [only] if report.figure(&only.name, "sent") == report.figure(calls, "sent") => {
            vec![MetricRow::named(&only.name)]
        }
        _ => [MetricRow::named(calls)]
            .into_iter()
            .chain(endpoints)
            .collect(),
    }
}
