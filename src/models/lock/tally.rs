//! The metrics of a crowd of buyers.

use super::FirmConfig;
use crate::engine::{Measurement, Samples, Stats, WindowId, Windowed};
use crate::value::Nanos;

const BUY: &str = "firm.buy";
const RECOVER: &str = "firm.recover";

/// Only what goes wrong has a counter. The rest follows from the numbers of samples.
#[derive(Debug, Default)]
pub(super) struct VisitTally {
    /// Of the visits that went well.
    pub visit_time: Samples,
    pub failed: u64,
    /// Under way when the run ended.
    pub cut_short: u64,
    pub denied: u64,
    /// Combinations that were told for a wrong lock or serial number.
    pub leaked: u64,
    /// Arrivals that were due, whatever became of them.
    pub offered: u64,
    pub dropped: u64,
    /// Arrivals that the generator did not release on time.
    pub late: u64,
    /// How much of the window the arrivals were spread over.
    pub span: Nanos,
}

impl VisitTally {
    /// Empty stats for the crowd `group`.
    pub fn windowed(group: &str, measurement: &Measurement) -> Windowed<Self> {
        Windowed::new(measurement, |window| Self {
            visit_time: measurement.samples(window, group, "visit_time"),
            ..Self::default()
        })
    }

    /// `arrives` tells whether the crowd has a schedule, and so rates to report.
    pub fn write_to(tallies: &mut Windowed<Self>, group: &str, arrives: bool, stats: &mut Stats) {
        for (window, it) in tallies.iter_mut() {
            stats.under(window, RECOVER).count("denied", it.denied);
            let (crowd, visit_time) = (stats.under(window, group), it.visit_time.finish());
            let started = visit_time.count() + it.failed + it.cut_short;
            crowd.count("started", started);
            crowd.count("ok", visit_time.count());
            crowd.count("failed", it.failed);
            crowd.count("dropped", it.dropped);
            crowd.ratio("failed_share", it.failed + it.dropped, started + it.dropped);
            crowd.spread("visit_time", visit_time);
            if arrives {
                let (span, achieved) = (Some(it.span), it.offered - it.dropped);
                crowd.count("offered", it.offered);
                crowd.count("late", it.late);
                crowd.per_second("offered_rate", it.offered as f64, span);
                crowd.per_second("achieved_rate", achieved as f64, span);
                crowd.per_second("dropped_rate", it.dropped as f64, span);
            }
            crowd.mark_work(&["started", "ok", "offered", "offered_rate", "achieved_rate"]);
        }
    }
}

/// Writes the firm's own counts, from those of its requests that are on the stats already.
/// `leaked` tells how many of a window's recoveries were by the wrong owner.
pub(super) fn post_trade(
    measurement: &Measurement,
    leaked: impl Fn(WindowId) -> u64,
    stats: &mut Stats,
) {
    for window in measurement.windows() {
        let sold = stats.under(window, BUY).get("ok");
        let recoveries = stats.under(window, RECOVER);
        let recovered = recoveries.get("ok") - recoveries.get("denied") - leaked(window);
        let firm = stats.under(window, FirmConfig::GROUP);
        firm.count("sold", sold);
        firm.count("recovered", recovered);
        firm.mark_work(&["sold", "recovered"]);
    }
}
