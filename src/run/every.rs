//! Doing something now and then, inside a loop that turns more often.

use std::time::{Duration, Instant};

#[derive(Debug)]
pub(crate) struct Every {
    period: Duration,
    next: Instant,
}

impl Every {
    /// Creates a schedule that is first due at once.
    pub fn new(period: Duration) -> Self {
        let next = Instant::now();
        Self { period, next }
    }

    /// Creates a schedule that is first due after one period.
    pub fn after(period: Duration) -> Self {
        let next = Instant::now() + period;
        Self { period, next }
    }

    /// Whether a period has passed since this last said so.
    pub fn is_due(&mut self) -> bool {
        let now = Instant::now();
        let due = now >= self.next;
        if due {
            // Keeps to its beat, unless a whole one was missed.
            let next = self.next + self.period;
            self.next = if next > now { next } else { now + self.period };
        }
        due
    }
}
