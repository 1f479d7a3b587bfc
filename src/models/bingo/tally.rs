//! A hall's metrics.

use super::claim::Verdict;
use crate::engine::{Measurement, Samples, Stats, Windowed};
use crate::value::{Nanos, Unit};

#[derive(Debug, Default)]
pub(super) struct Tally {
    pub miscalls: u64,
    /// When the last game ended.
    elapsed: Nanos,
    unwon: u64,
    /// One sample for each game that was won.
    calls: Samples,
    winners: u64,
    claims_won: u64,
    claims_false: u64,
    claims_late: u64,
}

impl Tally {
    /// Empty stats for the hall `group`.
    pub fn windowed(group: &str, measurement: &Measurement) -> Windowed<Self> {
        Windowed::new(measurement, |window| Self {
            calls: measurement.samples(window, group, "calls"),
            ..Self::default()
        })
    }

    pub fn game(&mut self, calls: usize, winners: usize, ended: Nanos) {
        self.elapsed = ended;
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

    pub fn write_to(tallies: &mut Windowed<Self>, group: &str, stats: &mut Stats) {
        for (window, tally) in tallies.iter_mut() {
            let hall = stats.under(window, group);
            let calls = tally.calls.distribution();
            hall.count("games", calls.count() + tally.unwon);
            hall.count("unwon", tally.unwon);
            hall.seconds("elapsed", tally.elapsed);
            hall.ratio("winners.mean", Unit::Number, tally.winners, calls.count());
            hall.distribution("calls", Unit::Number, calls);
            hall.count("claims.won", tally.claims_won);
            hall.count("claims.false", tally.claims_false);
            hall.count("claims.late", tally.claims_late);
            hall.count("miscalls", tally.miscalls);
            hall.mark_work(&["games", "claims.won"]);
        }
    }
}
