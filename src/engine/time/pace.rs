//! Holds virtual time to a multiple of real time. It only makes the clock wait, so no result changes.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use crate::value::{NEVER, Nanos};

/// The most real time that is made up for after a delay. A run that cannot keep up does not rush later.
const MOST_CATCH_UP: Duration = Duration::from_millis(250);

/// The speed that is wanted, which any thread may change. Zero is a pause, and infinity no limit.
#[derive(Debug)]
pub(crate) struct Pace(AtomicU64);

impl Pace {
    pub fn new(speed: f64) -> Arc<Self> {
        Arc::new(Self(speed.to_bits().into()))
    }

    pub fn speed(&self) -> f64 {
        f64::from_bits(self.0.load(Ordering::Relaxed))
    }

    pub fn set_speed(&self, speed: f64) {
        self.0.store(speed.to_bits(), Ordering::Relaxed);
    }
}

/// How far a clock may go by now.
#[derive(Debug)]
pub(crate) struct Pacer {
    pace: Arc<Pace>,
    speed: f64,
    /// With its fraction, or a low speed would never add up.
    allowed: f64,
    looked: Instant,
}

impl Pacer {
    pub fn new(pace: Arc<Pace>) -> Self {
        Self {
            pace,
            speed: 0.0,
            allowed: 0.0,
            looked: Instant::now(),
        }
    }

    /// Adds the real time since the last call, for a clock that stands at `now`.
    pub fn allow(&mut self, now: Nanos) -> Nanos {
        let speed = self.pace.speed();
        let looked = Instant::now();
        let passed = (looked - std::mem::replace(&mut self.looked, looked)).min(MOST_CATCH_UP);
        if std::mem::replace(&mut self.speed, speed) == f64::INFINITY {
            self.allowed = now as f64;
        }
        if speed == f64::INFINITY {
            return NEVER;
        }
        self.allowed += passed.as_nanos() as f64 * speed;
        self.allowed as Nanos
    }

    /// Takes back most of what lies past the clock's `next` event, and in a pause all of it.
    pub fn cap_lead(&mut self, next: Nanos) {
        let next = next.saturating_sub(1);
        self.allowed = self
            .allowed
            .min(next as f64 + MOST_CATCH_UP.as_nanos() as f64 * self.pace.speed());
    }
}
