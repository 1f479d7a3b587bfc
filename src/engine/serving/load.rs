//! How hard an actor worked.

use crate::engine::Sheet;

#[derive(Debug, Default)]
pub(super) struct Load {
    pub requests: u64,
    pub rejected: u64,
    /// Nanoseconds spent in service.
    pub busy: u128,
    /// Nanoseconds spent in the mailbox, summed over requests.
    pub waited: u128,
    pub deepest: usize,
}

impl Load {
    pub fn post(&self, role: &str, actors: u64, sheet: &mut Sheet) {
        let mut page = sheet.under(role);
        page.count("requests", self.requests);
        page.count("rejected", self.rejected);
        page.per_second("throughput", self.requests, None);
        page.time_average("utilization", self.busy, actors);
        page.time_average("mailbox.mean", self.waited, actors);
        page.peak("mailbox.max", self.deepest as u64);
    }
}
