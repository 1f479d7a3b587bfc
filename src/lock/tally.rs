//! The metrics of a crowd of buyers.

use crate::engine::{Samples, Sheet};
use crate::value::Nanos;

#[derive(Debug, Default)]
pub(super) struct VisitTally {
    pub started: u64,
    pub failed: u64,
    /// Of the visits that went well.
    pub visit_time: Samples,
    pub sold: u64,
    pub recovered: u64,
    pub denied: u64,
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
        let mut firm = sheet.under(super::FirmConfig::ROLE);
        firm.count("sold", self.sold);
        firm.count("recovered", self.recovered);
        firm.count("recover.denied", self.denied);

        let mut page = sheet.under(role);
        let visit_time = self.visit_time.finish();
        page.count("started", self.started);
        page.count("ok", visit_time.count());
        page.count("failed", self.failed);
        page.count("dropped", self.dropped);
        page.ratio(
            "failed_share",
            self.failed + self.dropped,
            self.started + self.dropped,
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
