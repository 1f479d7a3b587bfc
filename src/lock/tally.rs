//! The metrics of a crowd of buyers.

use super::FirmConfig;
use crate::engine::{Samples, Sheet};
use crate::value::Nanos;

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
    /// How much measured time the arrivals were spread over.
    pub span: Nanos,
}

impl VisitTally {
    /// `arrives` tells whether the crowd has a schedule, and so rates to report.
    pub fn post(self, role: &str, arrives: bool, sheet: &mut Sheet) {
        sheet
            .under(FirmConfig::ROLE)
            .count("recover.denied", self.denied);

        let mut page = sheet.under(role);
        let visit_time = self.visit_time.finish();
        let started = visit_time.count() + self.failed + self.cut_short;
        page.count("started", started);
        page.count("ok", visit_time.count());
        page.count("failed", self.failed);
        page.count("dropped", self.dropped);
        page.ratio(
            "failed_share",
            self.failed + self.dropped,
            started + self.dropped,
        );
        page.spread("visit_time", visit_time);
        if arrives {
            page.count("offered", self.offered);
            page.count("late", self.late);
            page.per_second("offered_rate", self.offered, Some(self.span));
            page.per_second(
                "achieved_rate",
                self.offered - self.dropped,
                Some(self.span),
            );
            page.per_second("dropped_rate", self.dropped, Some(self.span));
        }
    }
}

/// Writes the firm's own counts.
pub(super) fn post_trade(sold: u64, recovered: u64, sheet: &mut Sheet) {
    let mut firm = sheet.under(FirmConfig::ROLE);
    firm.count("sold", sold);
    firm.count("recovered", recovered);
}
