//! A hall's metrics.

use super::claim::Verdict;
use crate::engine::{Distribution, Sheet};
use crate::value::Nanos;

#[derive(Debug, Default)]
pub(super) struct Tally {
    pub miscalls: u64,
    /// When the last game ended.
    pub elapsed: Nanos,
    unwon: u64,
    /// One sample for each game that was won.
    calls: Distribution,
    winners: u64,
    claims_won: u64,
    claims_false: u64,
    claims_late: u64,
}

impl Tally {
    pub fn game(&mut self, calls: usize, winners: usize) {
        if winners == 0 {
            self.unwon += 1;
        } else {
            self.calls.record(calls as u64);
            self.winners += winners as u64;
        }
    }

    pub fn claim(&mut self, verdict: Verdict) {
        match verdict {
            Verdict::Won => self.claims_won += 1,
            Verdict::False(_) => self.claims_false += 1,
            Verdict::Late => self.claims_late += 1,
        }
    }

    pub fn post(self, role: &str, sheet: &mut Sheet) {
        let won = self.calls.count();
        let mut page = sheet.under(role);
        page.count("games", won + self.unwon);
        page.count("unwon", self.unwon);
        page.seconds("elapsed", self.elapsed);
        page.spread("calls", self.calls);
        page.ratio("winners.mean", self.winners, won);
        page.count("claims.won", self.claims_won);
        page.count("claims.false", self.claims_false);
        page.count("claims.late", self.claims_late);
        page.count("miscalls", self.miscalls);
    }
}
