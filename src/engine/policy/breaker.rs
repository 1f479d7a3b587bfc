//! A circuit breaker: closed, open, then half open while probes decide.

use std::collections::{BTreeSet, VecDeque};

use super::config::{BreakerConfig, BreakerScope};
use crate::value::Nanos;

/// How an attempt was let through.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Permit {
    Ordinary,
    Probe,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
enum BreakerState {
    #[default]
    Closed,
    Open {
        until: Nanos,
    },
    /// The breaker has let this many of its `probes` through.
    HalfOpen {
        sent: u64,
        probes: u64,
    },
}

/// A caller's breakers for one target: one in all, or one for each replica.
#[derive(Debug)]
pub(crate) struct Breakers {
    config: BreakerConfig,
    each: Vec<Breaker>,
    /// The places of those that are not closed, so that routing need not look at them all.
    tripped: BTreeSet<u16>,
}

impl Breakers {
    pub fn new(config: BreakerConfig) -> Self {
        Self {
            config,
            each: Vec::new(),
            tripped: BTreeSet::new(),
        }
    }

    /// Lets an attempt to this replica through, or not. One that passes must be [ended](Self::end).
    pub fn admit(&mut self, replica: u16, now: Nanos) -> Option<Permit> {
        let place = usize::from(self.place(replica));
        if place >= self.each.len() {
            self.each.resize_with(place + 1, Breaker::default);
        }
        self.each[place].admit(&self.config, now)
    }

    /// Takes in whether an attempt `has_failed`. One that was canceled has no outcome.
    pub fn end(&mut self, replica: u16, permit: Permit, has_failed: Option<bool>, now: Nanos) {
        let place = self.place(replica);
        let breaker = &mut self.each[usize::from(place)];
        match has_failed {
            Some(has_failed) => breaker.record(&self.config, permit, has_failed, now),
            None => breaker.cancel(permit),
        }
        if breaker.state == BreakerState::Closed {
            self.tripped.remove(&place);
        } else {
            self.tripped.insert(place);
        }
    }

    /// With a breaker for each replica: those that would let no attempt through now.
    pub fn ejected(&self, now: Nanos) -> impl Iterator<Item = u16> {
        let is_shut = move |&replica: &u16| match self.each[usize::from(replica)].state {
            BreakerState::Closed => false,
            BreakerState::Open { until } => now < until,
            BreakerState::HalfOpen { sent, probes } => sent >= probes,
        };
        self.tripped.iter().copied().filter(is_shut)
    }

    fn place(&self, replica: u16) -> u16 {
        match self.config.per {
            BreakerScope::Service => 0,
            BreakerScope::Replica => replica,
        }
    }
}

#[derive(Debug, Default)]
struct Breaker {
    state: BreakerState,
    /// Whether each of the last attempts failed, or else each probe.
    outcomes: VecDeque<bool>,
    failures: u64,
}

impl Breaker {
    /// Lets an attempt through, or not. One that passes must be recorded or canceled.
    fn admit(&mut self, config: &BreakerConfig, now: Nanos) -> Option<Permit> {
        let (sent, probes) = match self.state {
            BreakerState::Closed => return Some(Permit::Ordinary),
            BreakerState::Open { until } if now >= until => (0, config.probes),
            BreakerState::HalfOpen { sent, probes } if sent < probes => (sent, probes),
            _ => return None,
        };
        self.state = BreakerState::HalfOpen {
            sent: sent + 1,
            probes,
        };
        Some(Permit::Probe)
    }

    fn record(&mut self, config: &BreakerConfig, permit: Permit, failed: bool, now: Nanos) {
        let enough = match (self.state, permit) {
            (BreakerState::Closed, _) => config.window,
            (BreakerState::HalfOpen { probes, .. }, Permit::Probe) => probes,
            // The attempt was sent before the breaker opened.
            _ => return,
        };
        self.outcomes.push_back(failed);
        self.failures += u64::from(failed);
        while self.outcomes.len() as u64 > enough {
            self.failures -= u64::from(self.outcomes.pop_front() == Some(true));
        }
        if (self.outcomes.len() as u64) < enough {
            return;
        }
        if self.failures as f64 / enough as f64 >= config.failures.get() {
            let until = now.saturating_add(config.open_for.0);
            self.enter(BreakerState::Open { until });
        } else if permit == Permit::Probe {
            self.enter(BreakerState::Closed);
        }
    }

    /// The attempt will have no outcome, so another may take a probe's place.
    fn cancel(&mut self, permit: Permit) {
        if let (BreakerState::HalfOpen { sent, .. }, Permit::Probe) = (&mut self.state, permit) {
            *sent -= 1;
        }
    }

    fn enter(&mut self, state: BreakerState) {
        self.state = state;
        self.failures = 0;
        self.outcomes.clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::value::{Chance, Time};

    const CONFIG: BreakerConfig = BreakerConfig {
        failures: Chance::HALF,
        window: 4,
        open_for: Time(100),
        probes: 2,
        per: BreakerScope::Service,
    };

    /// Makes an attempt for each letter, which fails if it is `f`. Gives those that got through.
    fn attempt(breaker: &mut Breaker, now: Nanos, outcomes: &str) -> String {
        let passes = |&outcome: &char| {
            let permit = breaker.admit(&CONFIG, now);
            permit
                .inspect(|&permit| breaker.record(&CONFIG, permit, outcome == 'f', now))
                .is_some()
        };
        outcomes.chars().filter(passes).collect()
    }

    #[test]
    fn it_opens_at_its_share_of_a_full_window() {
        assert_eq!(attempt(&mut Breaker::default(), 0, "ffffff"), "ffff");
        assert_eq!(
            attempt(&mut Breaker::default(), 0, "fooofoofoo"),
            "fooofoof"
        );
    }

    #[test]
    fn probes_close_it_or_open_it_again() {
        let mut breaker = Breaker::default();
        attempt(&mut breaker, 0, "ffff");
        assert_eq!(attempt(&mut breaker, 99, "o"), "");
        assert_eq!(attempt(&mut breaker, 100, "ofo"), "of");
        assert_eq!(attempt(&mut breaker, 200, "oofffoo"), "oofffo");
    }

    #[test]
    fn only_probes_decide_and_a_canceled_one_is_replaced() {
        let mut breaker = Breaker::default();
        attempt(&mut breaker, 0, "ffff");
        let permits = [(); 3].map(|()| breaker.admit(&CONFIG, 100));
        assert_eq!(permits, [Some(Permit::Probe), Some(Permit::Probe), None]);
        breaker.record(&CONFIG, Permit::Ordinary, true, 100);
        breaker.cancel(Permit::Probe);
        breaker.record(&CONFIG, Permit::Probe, false, 100);
        assert_eq!(attempt(&mut breaker, 100, "ooo"), "ooo");
    }
}
