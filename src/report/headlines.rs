//! The few metrics that tell how a design does, for where nobody has named any.

use std::collections::BTreeSet;

use super::calls::is_actor;
use super::layout::stem;
use super::own_metrics::is_own;
use crate::value::recovery_metric;

const MOST_SCOPES: usize = 6;
const MOST_FAULTS: usize = 3;
const OF_REQUESTS: &[&str] = &["latency.p50", "latency.p99", "failed_share"];
/// A user's visit may be one operation of many calls.
const OF_USERS_VISITS: &[&str] = &["visit_time.p50", "visit_time.p99", "failed_share"];

/// The headline metrics among `all`: what clients see, the throughput of the games' actors, and recovery times.
pub(crate) fn headline_metrics(all: &BTreeSet<String>) -> Vec<String> {
    let scopes = |ending| {
        let names = all
            .iter()
            .filter(|metric| !metric.starts_with("windows.") && !is_own(metric));
        let mut scopes = Vec::from_iter(names.filter_map(|metric| stem(metric, ending)));
        scopes.retain(|scope| {
            !scope.contains(".calls.") && !all.contains(&format!("{scope}.wasted"))
        });
        scopes.retain(|scope| ending != "throughput" || is_actor(scope, |name| all.contains(name)));
        scopes.sort_by_key(|scope| scope.matches('.').count());
        scopes.into_iter().take(MOST_SCOPES)
    };
    let endings = if all.contains("model.events") {
        OF_USERS_VISITS
    } else {
        OF_REQUESTS
    };
    let of_clients = scopes("latency.p99").flat_map(|scope| {
        let endings = endings.iter().chain(&["attempts_per_visit"]);
        endings.map(move |ending| format!("{scope}.{ending}"))
    });
    let of_actors = scopes("throughput").map(|scope| format!("{scope}.throughput"));
    let names = of_clients
        .chain(of_actors)
        .chain((0..MOST_FAULTS).map(recovery_metric));
    names.filter(|name| all.contains(name)).collect()
}
