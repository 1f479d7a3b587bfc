//! Percentiles cover only what was answered. This tells where that hides failures.

use std::collections::BTreeMap;

use super::human::Quantity;
use super::layout::stem;
use super::{Report, Warning, WarningKind};
use crate::value::{Unit, Units, percentile_of};

/// The percentile that a summary shows, of the measured span and of a named window.
const SHOWN: &str = ".latency.p99";

/// A percentile of times, which failed requests or visits have none of.
#[derive(Debug, Clone, Copy)]
pub(crate) struct TimePercentile<'a> {
    pub name: &'a str,
    /// The kind of request, the calls, the crowd or the service.
    pub subject: &'a str,
    samples: Timed,
    /// The share of samples above it.
    pub tail: f64,
}

/// What a distribution has a time for.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Timed {
    Requests,
    Visits,
    /// The requests that a service took up.
    Served,
}

impl<'a> TimePercentile<'a> {
    pub fn of(name: &'a str, units: &Units) -> Option<Self> {
        let (distribution, thousandths) = percentile_of(name)?;
        let (subject, what) = distribution.rsplit_once('.')?;
        (units.of(name) == Unit::Seconds).then_some(Self {
            name,
            subject,
            samples: match what {
                "latency" => Timed::Requests,
                "wait" | "time" => Timed::Served,
                _ => Timed::Visits,
            },
            tail: (1000 - thousandths) as f64 / 1000.0,
        })
    }

    /// The share that failed, if that is more than the tail.
    pub fn hidden_share(&self, report: &Report) -> Option<f64> {
        let share = match self.samples {
            Timed::Served => {
                Some(report.share_of_arrivals(self.subject, &["rejected", "expired", "refused"]))
            }
            Timed::Requests if report.is_calling_crowd(self.subject) => {
                Some(report.failed_share_of_calls(self.subject))
            }
            _ => report.figure(self.subject, "failed_share"),
        };
        share.filter(|&share| share > self.tail)
    }

    /// What to make of it when this share has failed.
    pub fn warning(&self, share: f64) -> Warning {
        let Self { name, subject, .. } = self;
        let share = Quantity(share, Unit::Share);
        let message = match self.samples {
            Timed::Requests => format!(
                "{share} of requests failed, and {name} covers only the rest. A metric such as \
                 `{subject}.within.100ms` counts them all"
            ),
            Timed::Served => format!(
                "{share} of requests were rejected, expired or refused, and {name} covers only the rest. \
                 Its callers' `within` counts them all"
            ),
            Timed::Visits => format!(
                "{share} of visits failed, and {name} covers only the rest. \
                 `{subject}.failed_share` and a request's `within` count them all"
            ),
        };
        Warning {
            kind: WarningKind::HiddenFailures,
            subject: Some((*subject).to_owned()),
            message,
        }
    }
}

impl Report {
    /// A warning for each distribution whose percentiles, as shown or judged, hide failures. A
    /// failure spreads through the calls between services, so calls whose percentiles have no
    /// threshold share one warning.
    pub(crate) fn hidden_failures(&self) -> impl Iterator<Item = Warning> {
        let hiding = |name| {
            let percentile = TimePercentile::of(name, &self.units)?;
            Some((percentile, percentile.hidden_share(self)?))
        };
        let judged = self
            .thresholds
            .iter()
            .map(|threshold| threshold.metric.as_str());
        let mut hidden = Vec::from_iter(judged.filter_map(hiding));
        let is_told = hidden
            .iter()
            .any(|(percentile, _)| self.is_of_services(percentile.name));
        let shown = self
            .measured_metrics()
            .filter(|metric| metric.ends_with(SHOWN));
        let (calls, others): (Vec<_>, Vec<_>) = (shown.filter_map(hiding))
            .partition(|(percentile, _)| self.is_of_services(percentile.name));
        hidden.extend(others);
        // What a crowd sees counts for more than what a service may yet make up for.
        let calls = calls
            .into_iter()
            .filter(|_| !is_told)
            .filter_map(|(percentile, share)| {
                let link = self.calls.get(percentile.subject)?;
                Some((self.is_calling_crowd(&link.from), (percentile, share)))
            });
        let worst = calls.max_by(|a, b| a.0.cmp(&b.0).then(a.1.1.total_cmp(&b.1.1)));
        hidden.extend(worst.map(|(_, hidden)| hidden));
        // One warning makes the point for all windows.
        if hidden.is_empty() {
            let shown = (self.metrics.keys()).filter(|metric| metric.ends_with(SHOWN));
            let shown = shown.map(String::as_str).filter_map(hiding);
            hidden.extend(shown.max_by(|a, b| a.1.total_cmp(&b.1)));
        }
        let mut warnings = BTreeMap::new();
        for (percentile, share) in hidden {
            (warnings.entry(percentile.subject)).or_insert_with(|| percentile.warning(share));
        }
        warnings.into_values()
    }

    /// Whether a metric belongs to a service, or to a crowd that calls services.
    fn is_of_services(&self, metric: &str) -> bool {
        let mut scopes = metric.match_indices('.').map(|(at, _)| &metric[..at]);
        scopes.any(|scope| self.is_calling_crowd(scope) || self.figure(scope, "wasted").is_some())
    }

    /// A crowd's own `failed_share` is of visits, which an optional call or a quorum may save.
    fn failed_share_of_calls(&self, crowd: &str) -> f64 {
        self.sum_over_calls(crowd, "failed") / self.amount(crowd, "sent").max(1.0)
    }

    /// A count such as `failed`, over the calls of a crowd or a service to any target.
    pub(super) fn sum_over_calls(&self, caller: &str, count: &str) -> f64 {
        let calls = format!("{caller}.calls");
        let targets = self
            .names_under(&calls)
            .filter_map(|name| stem(name, count));
        let targets = targets.filter(|target| !target.contains('.'));
        let counts = targets.map(|target| self.amount(&format!("{calls}.{target}"), count));
        counts.fold(0.0, |sum, count| sum + count)
    }
}
