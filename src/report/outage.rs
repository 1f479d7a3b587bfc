//! What a service lost by being down or cut off, counting the calls that breakers then stopped.

use std::collections::{BTreeSet, VecDeque};

use super::{Constraint, Report};

/// The requests that a service could not be reached for.
#[derive(Debug, Clone, Copy)]
pub(super) struct Outage {
    /// Requests that the service refused, or that timed out.
    pub failed: f64,
    /// Requests that a circuit breaker stopped because of those failures.
    pub stopped: f64,
    /// All requests that were sent to the service.
    sent: f64,
}

impl Outage {
    pub fn lost(self) -> f64 {
        self.failed + self.stopped
    }

    /// The share of the requests meant for the service that were lost.
    pub fn share(self) -> f64 {
        self.lost() / (self.sent + self.stopped).max(1.0)
    }
}

impl Report {
    /// Counts the requests lost by a service whose `state` is down or unreachable.
    pub(super) fn outage(&self, service: &str, state: Constraint) -> Outage {
        let (failed, sent) = if state == Constraint::Down {
            (self.amount(service, "refused"), self.arrivals(service))
        } else {
            self.timeouts_and_attempts(service)
        };
        Outage {
            failed,
            stopped: self.stopped_by_breakers(service, failed),
            sent,
        }
    }

    /// The calls that breakers stopped because so many attempts to reach `service` had `failed`.
    ///
    /// Failures spread to callers, so any breaker on the way from a crowd may have opened. One that
    /// saw other failures too is put down to these in proportion.
    fn stopped_by_breakers(&self, service: &str, failed: f64) -> f64 {
        if failed == 0.0 {
            return 0.0;
        }
        let mut targets = VecDeque::from([service]);
        let mut seen = BTreeSet::from([service]);
        let mut stopped = 0.0;
        while let Some(target) = targets.pop_front() {
            let mut short_circuited = 0.0;
            let mut all_failed = 0.0;
            for (name, ends) in self.calls.iter().filter(|(_, ends)| ends.to == target) {
                let count = |metric| self.amount(name, metric);
                short_circuited += count("short_circuited");
                all_failed += count("attempts") - count("ok") - count("canceled");
                if seen.insert(&ends.from) {
                    targets.push_back(&ends.from);
                }
            }
            stopped += short_circuited * ((failed + stopped) / all_failed.max(1.0)).min(1.0);
        }
        stopped.round()
    }
}
