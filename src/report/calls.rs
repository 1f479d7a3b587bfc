//! The figures of services, which are actors that count their answers, and of the calls to them.

use super::Report;
use super::layout::stem;
use crate::value::replica_of;

/// Whether a scope of metrics belongs to a whole group, and not to one of its endpoints or
/// replicas.
pub(crate) fn is_actor(scope: &str, has_metric: impl Fn(&str) -> bool) -> bool {
    let has_workers = |scope: &str| has_metric(&format!("{scope}.utilization"));
    has_workers(scope) && !replica_of(scope).is_some_and(|(group, _)| has_workers(group))
}

impl Report {
    /// The value of `SCOPE.NAME`.
    pub(super) fn figure(&self, scope: &str, name: &str) -> Option<f64> {
        self.metric(&format!("{scope}.{name}"))
    }

    /// The value of the metric `name` in `scope`, or zero if there is none.
    pub(super) fn amount(&self, scope: &str, name: &str) -> f64 {
        self.figure(scope, name).unwrap_or(0.0)
    }

    /// The names of the metrics under `scope`, less that beginning.
    pub(super) fn names_under(&self, scope: &str) -> impl Iterator<Item = &str> + use<'_> {
        let prefix = format!("{scope}.");
        let names = self.metrics.range(prefix.clone()..);
        names.map_while(move |(name, _)| name.strip_prefix(&prefix))
    }

    pub(super) fn services(&self) -> impl Iterator<Item = &str> {
        (self.measured_metrics()).filter_map(|name| stem(name, "wasted"))
    }

    /// Whether `scope` is a crowd that calls services. The `ok` and `failed` of such a crowd count
    /// visits.
    pub(super) fn is_calling_crowd(&self, scope: &str) -> bool {
        (self.metrics).contains_key(&format!("{scope}.attempts_per_visit"))
    }

    /// What these counts add up to, as a share of the requests that reached a service.
    pub(super) fn share_of_arrivals(&self, service: &str, counts: &[&str]) -> f64 {
        self.total(service, counts) / self.arrivals(service).max(1.0)
    }

    /// How many requests reached a service.
    pub(super) fn arrivals(&self, service: &str) -> f64 {
        self.total(service, &["requests", "rejected", "expired", "refused"])
    }

    fn total(&self, scope: &str, counts: &[&str]) -> f64 {
        counts.iter().map(|name| self.amount(scope, name)).sum()
    }

    /// The share of the requests that reached a service which it had no room or time for.
    pub(super) fn unserved_share(&self, service: &str) -> f64 {
        self.share_of_arrivals(service, &["rejected", "expired"])
    }
}
