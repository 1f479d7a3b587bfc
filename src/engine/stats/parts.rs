//! A part of a service's requests: those to one endpoint, or to one replica.

use super::{GroupMeter, Measurement, Samples, Stats, Windowed};
use crate::value::Unit;

/// Each figure is counted as the service's own is.
#[derive(Debug, Default)]
pub(crate) struct PartStats {
    /// The waits of the requests that were served.
    pub wait: Samples,
    pub time: Samples,
    /// The requests that were served while the load lasted.
    pub served_in_load: u64,
    pub errors: u64,
    pub rejected: u64,
    pub expired: u64,
    pub refused: u64,
}

#[derive(Debug)]
pub(crate) struct PartMeter {
    name: String,
    /// A replica's counts of requests come from its [`WorkMeter`](super::WorkMeter).
    counts_requests: bool,
    pub windows: Windowed<PartStats>,
}

impl PartMeter {
    pub fn of_endpoint(name: String, measurement: &Measurement) -> Self {
        Self {
            counts_requests: true,
            ..Self::of_replica(name, measurement)
        }
    }

    pub fn of_replica(name: String, measurement: &Measurement) -> Self {
        let stats = |window| PartStats {
            wait: measurement.samples(window, &name, "wait"),
            time: measurement.samples(window, &name, "time"),
            ..PartStats::default()
        };
        Self {
            windows: Windowed::new(measurement, stats),
            name,
            counts_requests: false,
        }
    }

    pub fn write_to(&self, group: &GroupMeter, stats: &mut Stats) {
        for (id, _, part) in self.windows.iter() {
            let metrics = stats.under(id, &self.name);
            let wait = part.wait.distribution();
            if self.counts_requests {
                metrics.count("requests", wait.count());
                metrics.count("rejected", part.rejected);
                metrics.count("expired", part.expired);
                metrics.count("refused", part.refused);
                metrics.per_second("throughput", part.served_in_load as f64, None);
                metrics.mark_work(&["requests", "throughput"]);
            }
            metrics.count("errors", part.errors);
            metrics.distribution("wait", Unit::Seconds, wait);
            metrics.distribution("time", Unit::Seconds, part.time.distribution());
            metrics.last_until(group.activity.covered_until());
        }
    }
}
