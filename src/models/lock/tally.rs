//! The firm's own metrics.

use super::config::FirmConfig;
use crate::engine::{Measurement, Stats, Windowed};

/// The recoveries that were answered, but gave no owner its combination.
#[derive(Debug, Default)]
pub(super) struct Recoveries {
    pub denied: u64,
    /// Combinations that were told for a wrong lock or serial number.
    pub leaked: u64,
}

impl Recoveries {
    pub fn windowed(measurement: &Measurement) -> Windowed<Self> {
        Windowed::new(measurement, |_| Self::default())
    }

    /// The rest follows from the metrics of the requests, which `stats` must have.
    pub fn write_to(all: &mut Windowed<Self>, stats: &mut Stats) {
        for (window, tally) in all.iter_mut() {
            let sold = stats.under(window, "firm.buy").get("ok");
            let recoveries = stats.under(window, "firm.recover");
            recoveries.count("denied", tally.denied);
            let recovered = recoveries.get("ok") - tally.denied - tally.leaked;
            let firm = stats.under(window, FirmConfig::NAME);
            firm.count("sold", sold);
            firm.count("recovered", recovered);
            firm.mark_work(&["sold", "recovered"]);
        }
    }
}
