//! The metrics of a crowd's visits.

use super::{Measurement, Samples, Stats, Windowed};
use crate::value::{Nanos, Unit};

/// Only what goes wrong has a counter. The rest follows from the number of samples.
#[derive(Debug, Default)]
pub(crate) struct VisitStats {
    /// The durations of the visits that went well.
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

    pub fn write_to(
        all: &mut Windowed<Self>,
        name: &str,
        has_arrivals: bool,
        calls_services: bool,
        stats: &mut Stats,
    ) {
        for (window, visits) in all.iter_mut() {
            let crowd = stats.under(window, name);
            let visit_time = visits.visit_time.distribution();
            let started = visit_time.count() + visits.failed + visits.cut_short;
            crowd.count("started", started);
            crowd.count("ok", visit_time.count());
            crowd.count("failed", visits.failed);
            crowd.count("dropped", visits.dropped);
            let lost = visits.failed + visits.dropped;
            let due = started + visits.dropped;
            crowd.ratio("failed_share", Unit::Share, lost, due);
            crowd.distribution("visit_time", Unit::Seconds, visit_time);
            if calls_services {
                // The crowd's call sites give the other half of this.
                crowd.ratio("attempts_per_visit", Unit::Number, 0, started);
            }
            if has_arrivals {
                let span = Some(visits.span);
                let achieved = visits.offered - visits.dropped;
                crowd.count("offered", visits.offered);
                crowd.count("late", visits.late);
                crowd.per_second("offered_rate", visits.offered as f64, span);
                crowd.per_second("achieved_rate", achieved as f64, span);
                crowd.per_second("dropped_rate", visits.dropped as f64, span);
            }
            crowd.mark_work(&["started", "ok", "offered", "offered_rate", "achieved_rate"]);
        }
    }
}
