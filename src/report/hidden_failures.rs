//! Percentiles cover only what was answered. This tells where that hides failures.

use std::collections::BTreeMap;

use super::Report;
use super::human::Quantity;
use crate::value::{Unit, Units, percentile_of};

/// The percentiles with the thinnest tails that the summary shows, of the measured span and of a
/// named window.
const SHOWN: &str = ".latency.p999";
const SHOWN_FOR_WINDOWS: &str = ".latency.p99";

/// A percentile of times, which failed requests or visits have none of.
#[derive(Debug, Clone, Copy)]
pub(crate) struct TimePercentile<'a> {
    pub name: &'a str,
    /// The kind of request, or the crowd.
    subject: &'a str,
    is_latency: bool,
    /// The share of samples above it.
    tail: f64,
}

impl<'a> TimePercentile<'a> {
    pub fn of(name: &'a str, units: &Units) -> Option<Self> {
        let (distribution, thousandths) = percentile_of(name)?;
        let (subject, what) = distribution.rsplit_once('.')?;
        (units.of(name) == Unit::Seconds).then_some(Self {
            name,
            subject,
            is_latency: what == "latency",
            tail: (1000 - thousandths) as f64 / 1000.0,
        })
    }

    /// The share that failed, if that is more than the tail.
    pub fn hidden_share(&self, report: &Report) -> Option<f64> {
        let share = report.metric(&format!("{}.failed_share", self.subject));
        share.filter(|&share| share > self.tail)
    }

    /// What to make of it when this share has failed.
    pub fn caveat(&self, share: f64) -> String {
        let (Self { name, subject, .. }, share) = (self, Quantity(share, Unit::Share));
        match self.is_latency {
            true => format!(
                "{share} of requests failed, and {name} covers only the rest. A metric such as \
                 `{subject}.within.100ms` counts them all"
            ),
            false => format!(
                "{share} of visits failed, and {name} covers only the rest. \
                 `{subject}.failed_share` and a request's `within` count them all"
            ),
        }
    }
}

impl Report {
    /// A warning for each distribution whose percentiles, as shown or judged, hide failures.
    pub(crate) fn hidden_failures(&self) -> impl Iterator<Item = String> {
        let hiding = |name| {
            let percentile = TimePercentile::of(name, &self.units)?;
            Some((percentile, percentile.hidden_share(self)?))
        };
        let judged = self.thresholds.iter().map(|it| it.metric.as_str());
        let shown = self.measured_metrics().filter(|it| it.ends_with(SHOWN));
        let mut hidden = Vec::from_iter(judged.chain(shown).filter_map(hiding));
        // One warning makes the point for all windows.
        if hidden.is_empty() {
            let shown = (self.metrics.keys()).filter(|it| it.ends_with(SHOWN_FOR_WINDOWS));
            let shown = shown.map(String::as_str).filter_map(hiding);
            hidden.extend(shown.max_by(|a, b| a.1.total_cmp(&b.1)));
        }
        let mut warnings = BTreeMap::new();
        for (percentile, share) in hidden {
            (warnings.entry(percentile.subject)).or_insert_with(|| percentile.caveat(share));
        }
        warnings.into_values()
    }
}
