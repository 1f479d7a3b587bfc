//! The metrics of a crowd's visits.

use super::config::LoadConfig;
use crate::engine::{Measurement, Samples, Stats, Windowed};
use crate::value::{Nanos, Unit};

/// Only what goes wrong has a counter. The rest follows from the number of samples.
#[derive(Debug, Default)]
pub(super) struct VisitStats {
    /// Of the visits that went well.
    pub visit_time: Samples,
    pub failed: u64,
    /// Under way when the run ended.
    pub cut_short: u64,
    /// Arrivals that were due, whatever became of them.
    pub offered: u64,
    pub dropped: u64,
    /// Arrivals that the generator did not release on time.
    pub late: u64,
    /// How much of the window the arrivals were spread over.
    pub span: Nanos,
}

impl VisitStats {
    pub fn windowed(name: &str, measurement: &Measurement) -> Windowed<Self> {
        Windowed::new(measurement, |window| Self {
            visit_time: measurement.samples(window, name, "visit_time"),
            ..Self::default()
        })
    }

    pub fn write_to(all: &mut Windowed<Self>, name: &str, config: &LoadConfig, stats: &mut Stats) {
        for (window, it) in all.iter_mut() {
            let (crowd, visit_time) = (stats.under(window, name), it.visit_time.distribution());
            let started = visit_time.count() + it.failed + it.cut_short;
            crowd.count("started", started);
            crowd.count("ok", visit_time.count());
            crowd.count("failed", it.failed);
            crowd.count("dropped", it.dropped);
            let (lost, due) = (it.failed + it.dropped, started + it.dropped);
            crowd.ratio("failed_share", Unit::Share, lost, due);
            crowd.distribution("visit_time", Unit::Seconds, visit_time);
            if config.arrives() {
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

/// Writes the metrics of a crowd's visits, with no samples.
pub(crate) fn declare_visits(
    name: &str,
    config: &LoadConfig,
    measurement: &Measurement,
    stats: &mut Stats,
) {
    let mut blank = VisitStats::windowed(name, measurement);
    VisitStats::write_to(&mut blank, name, config, stats);
}
