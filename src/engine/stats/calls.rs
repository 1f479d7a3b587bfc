//! Calls as their callers saw them: those of one kind, or from one caller to one target.

use std::cell::RefCell;

use super::{Measurement, Samples, Stats, Windowed};
use crate::value::{Nanos, Unit};

/// The calls of one window. A call is counted only when it ends, so that its start costs nothing.
#[derive(Debug, Default)]
pub(in crate::engine) struct CallStats {
    /// Of those that were answered.
    pub latency: Samples,
    pub failed: u64,
    /// Dropped by their caller.
    pub canceled: u64,
    /// Under way when the run ended.
    pub cut_short: u64,
    /// Failed before their first attempt.
    pub unsent: u64,
    pub short_circuited: u64,
    pub retries: u64,
    pub hedges: u64,
    pub timeouts: u64,
    /// Messages that get no reply, and so are no calls.
    pub posted: u64,
}

/// Which calls a meter counts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum CallScope {
    /// The requests of one kind to an actor.
    Kind,
    /// Those of one caller to one target.
    Target,
    /// All those of a crowd. Their names stand beside those of its visits.
    Crowd,
}

#[derive(Debug)]
pub(crate) struct CallMeter {
    name: String,
    scope: CallScope,
    /// Whether its target takes messages that get no reply.
    has_posts: bool,
    windows: RefCell<Windowed<CallStats>>,
}

impl CallMeter {
    pub fn new(name: String, scope: CallScope, measurement: &Measurement) -> Self {
        let windows = Windowed::new(measurement, |window| CallStats {
            latency: measurement.samples(window, &name, "latency"),
            ..CallStats::default()
        });
        Self {
            name,
            scope,
            has_posts: false,
            windows: RefCell::new(windows),
        }
    }

    pub fn with_posts(self, has_posts: bool) -> Self {
        Self { has_posts, ..self }
    }

    #[inline(always)]
    pub(in crate::engine) fn count(&self, began: Nanos, count: impl Fn(&mut CallStats)) {
        self.windows.borrow_mut().count(began, count);
    }

    /// That of a crowd must come after the metrics of its visits.
    pub fn write_to(&self, stats: &mut Stats) {
        for (window, it) in self.windows.borrow_mut().iter_mut() {
            let (calls, latency) = (stats.under(window, &self.name), it.latency.distribution());
            let sent = latency.count() + it.failed + it.canceled + it.cut_short;
            let attempts = sent - it.unsent + it.retries + it.hedges;
            calls.count("sent", sent);
            if self.scope == CallScope::Crowd {
                let visits = calls.get("started");
                calls.ratio("attempts_per_visit", Unit::Number, attempts, visits);
            } else {
                calls.count("ok", latency.count());
                calls.count("failed", it.failed);
                calls.ratio("failed_share", Unit::Share, it.failed, sent);
                calls.ratio("attempts_per_request", Unit::Number, attempts, sent);
            }
            if self.scope != CallScope::Kind || self.has_posts {
                calls.count("canceled", it.canceled);
            }
            if self.has_posts {
                calls.count("posted", it.posted);
            }
            calls.count("attempts", attempts);
            calls.count("retries", it.retries);
            calls.count("timeouts", it.timeouts);
            calls.count("hedges", it.hedges);
            calls.count("short_circuited", it.short_circuited);
            calls.distribution("latency", Unit::Seconds, latency);
            calls.mark_work(&["sent", "ok", "attempts", "posted"]);
        }
    }
}
