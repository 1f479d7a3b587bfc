//! How much of a run's work failed. A comparison holds these counts against the baseline's, since
//! a time covers only the requests that did not fail.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::Report;
use super::layout::stem;
use super::own_metrics::is_own;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct FailureCount {
    /// What was counted, as in `visits of clients.web`.
    pub name: String,
    pub failed: f64,
    /// How many were counted, failed or not. Always more than zero.
    pub total: f64,
}

/// Picks the scopes whose failures count in a comparison, from the scopes that have `metrics`: all
/// that clients see, each service that makes calls, and the scope of each of the `limited` metrics.
pub(crate) fn failure_scopes<'a>(
    metrics: &'a BTreeSet<String>,
    limited: &'a [String],
) -> impl Iterator<Item = String> {
    let of_clients = (metrics.iter())
        .filter(|name| !name.starts_with("windows.") && !is_own(name) && !name.contains(".calls."))
        .filter_map(|name| stem(name, "failed_share"));
    let of_callers = (metrics.iter())
        .filter(|name| !name.starts_with("windows.") && !is_own(name))
        .filter_map(|name| Some(stem(name, "failed_share")?.split_once(".calls.")?.0));
    let can_fail = |scope: &&str| {
        let has = |name| metrics.contains(&format!("{scope}.{name}"));
        has("failed_share") || has("rejected")
    };
    let of_limits = limited.iter().filter_map(move |metric| {
        let mut scopes = metric.rmatch_indices('.').map(|(dot, _)| &metric[..dot]);
        scopes.find(can_fail)
    });
    of_clients
        .chain(of_callers)
        .chain(of_limits)
        .map(str::to_owned)
}

impl Report {
    /// What failed in one of the [`failure_scopes`]. Empty if the scope had no work.
    pub(crate) fn failure_counts(&self, scope: &str) -> Vec<FailureCount> {
        let sum = |names: &[&str]| {
            names
                .iter()
                .map(|name| self.amount(scope, name))
                .sum::<f64>()
        };
        let has = |name| self.figure(scope, name).is_some();
        let mut counts = Vec::new();
        let mut count = |what: &str, failed: f64, total: f64| {
            if total > 0.0 {
                counts.push(FailureCount {
                    name: format!("{what} {scope}"),
                    failed,
                    total,
                });
            }
        };
        if has("started") {
            let failed = sum(&["failed", "dropped"]);
            count("visits of", failed, sum(&["started", "dropped"]));
        } else if has("sent") {
            count("requests of", sum(&["failed"]), sum(&["sent"]));
        } else {
            let failed = sum(&["errors", "rejected", "expired", "refused"]);
            count(
                "requests to",
                failed,
                sum(&["requests", "rejected", "expired", "refused"]),
            );
        }
        // A visit or a request may outlive a call that fails, and be the quicker for it.
        let [failed, sent] = ["failed", "sent"].map(|name| self.sum_over_calls(scope, name));
        count("calls of", failed, sent);
        counts
    }
}
