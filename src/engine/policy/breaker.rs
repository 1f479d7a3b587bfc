//! A circuit breaker: closed, open, then half open while probes decide.

use std::collections::VecDeque;

use super::config::BreakerConfig;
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
    /// It has let this many of its `probes` through.
    HalfOpen {
        sent: u64,
        probes: u64,
    },
}

#[derive(Debug, Default)]
pub(crate) struct Breaker {
    state: BreakerState,
    /// Whether each of the last attempts failed, or else each probe.
    outcomes: VecDeque<bool>,
    failures: u64,
}

impl Breaker {
    /// Lets an attempt through, or not. One that passes must be recorded or canceled.
    pub fn admit(&mut self, config: &BreakerConfig, now: Nanos) -> Option<Permit> {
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

    pub fn record(&mut self, config: &BreakerConfig, permit: Permit, failed: bool, now: Nanos) {
        let enough = match (self.state, permit) {
            (BreakerState::Closed, _) => config.window,
            (BreakerState::HalfOpen { probes, .. }, Permit::Probe) => probes,
            // It was sent before the breaker opened.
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
    pub fn cancel(&mut self, permit: Permit) {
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
