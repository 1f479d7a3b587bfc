//! Calls as their callers saw them.
//!
//! A call counts under several names: its caller and target, its endpoint, its crowd and its kind. It is
//! recorded only once, at its call site, and the sites are added up when the metrics are written.

use super::{Measurement, Samples, Stats, Windowed};
use crate::value::{Nanos, Unit};

/// The calls of one window. A call is counted only when it ends, so that its start costs nothing.
#[derive(Debug, Default)]
pub(crate) struct CallStats {
    /// The latencies of the calls that were answered.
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
    /// How long each attempt waited for a connection of its pool, whether or not it got one.
    pub pool_wait: Samples,
    /// The attempts that failed while they waited.
    pub pool_timeouts: u64,
}

/// One of the names that a call counts under.
#[derive(Debug, Clone)]
pub(crate) struct CallScope {
    /// What the names of its metrics begin with.
    pub name: String,
    pub covers: Coverage,
    /// Whether its target takes messages that get no reply.
    pub has_posts: bool,
    pub has_pool: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Coverage {
    /// The requests of one kind to a group.
    Kind,
    /// The calls of one caller to one target.
    Target,
    /// All the calls of a crowd. Their names stand beside those of its visits.
    Crowd,
}

/// The calls of one kind from one call site.
#[derive(Debug)]
pub(crate) struct CallMeter(Windowed<CallStats>);

impl CallMeter {
    pub fn new(scopes: &[CallScope], measurement: &Measurement) -> Self {
        Self(Windowed::new(measurement, |window| {
            let samples = |name| {
                Samples::comparing(
                    scopes
                        .iter()
                        .flat_map(|scope| measurement.limits(window, &scope.name, name)),
                )
            };
            CallStats {
                latency: samples("latency"),
                pool_wait: samples("pool_wait"),
                ..CallStats::default()
            }
        }))
    }

    #[inline]
    pub fn count(&mut self, began: Nanos, count: impl Fn(&mut CallStats)) {
        self.0.count(began, count);
    }

    pub fn write_to(&mut self, scopes: &[CallScope], measurement: &Measurement, stats: &mut Stats) {
        for (window, counted) in self.0.iter_mut() {
            let latency = counted.latency.distribution();
            let answered = latency.count();
            let sent = answered + counted.failed + counted.canceled + counted.cut_short;
            let attempts = sent - counted.unsent + counted.retries + counted.hedges;
            for (scope, mut latency) in scopes
                .iter()
                .zip(std::iter::repeat_n(latency, scopes.len()))
            {
                let calls = stats.under(window, &scope.name);
                calls.count("sent", sent);
                if scope.covers == Coverage::Crowd {
                    // The crowd's visits give the other half of this.
                    calls.ratio("attempts_per_visit", Unit::Number, attempts, 0);
                } else {
                    calls.count("ok", answered);
                    calls.count("failed", counted.failed);
                    calls.ratio("failed_share", Unit::Share, counted.failed, sent);
                    calls.ratio("attempts_per_request", Unit::Number, attempts, sent);
                }
                if scope.covers != Coverage::Kind || scope.has_posts {
                    calls.count("canceled", counted.canceled);
                }
                if scope.has_posts {
                    calls.count("posted", counted.posted);
                }
                if scope.has_pool {
                    let mut waits = counted.pool_wait.distribution();
                    waits.keep_limits(measurement.limits(window, &scope.name, "pool_wait"));
                    calls.distribution("pool_wait", Unit::Seconds, waits);
                    calls.count("pool_timeouts", counted.pool_timeouts);
                }
                calls.count("attempts", attempts);
                calls.count("retries", counted.retries);
                calls.count("timeouts", counted.timeouts);
                calls.count("hedges", counted.hedges);
                calls.count("short_circuited", counted.short_circuited);
                latency.keep_limits(measurement.limits(window, &scope.name, "latency"));
                calls.distribution("latency", Unit::Seconds, latency);
                calls.mark_work(&["sent", "ok", "attempts", "posted"]);
            }
        }
    }
}
