//! What other programs can ask of a report.

use super::{Outcome, Report};
use crate::value::Metric;

impl Report {
    /// Whether the run finished, and every check and threshold held.
    pub fn passed(&self) -> bool {
        self.outcome == Outcome::Passed
    }

    /// The value of a metric, such as `firm.buy.latency.p99`. Times are in seconds.
    ///
    /// It is `None` if the scenario has no such metric, or the metric has no samples.
    pub fn metric(&self, name: &str) -> Option<f64> {
        self.metrics.get(name).copied().flatten().map(Metric::get)
    }

    /// The whole report, as `parlor run --json` writes it.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("a report's maps have text keys")
    }
}
