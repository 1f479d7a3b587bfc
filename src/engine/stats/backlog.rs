//! What an actor had left to do when its load ended, and whether that was still growing.

use serde::{Deserialize, Serialize};

use crate::value::Nanos;

/// A queue that grows steadily from nothing ends at twice its mean, and one that has leveled off ends
/// at its mean. One counts as growing from this many times its mean on.
const GROWTH: f64 = 1.2;
/// A level queue of mean length n wanders by about √n. Growth must exceed this many times that.
const NOISE: f64 = 2.5;
/// A queue that formed late counts as growing once it is this many times as long as any before it.
const RECORD: usize = 4;

/// The state of a group's actors at the end of their load, summed over replicas.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Backlog {
    /// The requests that were waiting.
    pub waiting: u64,
    /// The waiting requests whose queue was still growing.
    pub growing: u64,
    /// The served requests that had arrived by then.
    pub arrived_in_time: u64,
    /// The served requests that arrived afterward, and so are in no rate.
    pub arrived_later: u64,
    /// The requests of the measured span that were served, and those that were rejected, expired or
    /// withdrawn instead.
    pub served: u64,
    pub shed: u64,
    /// The time for which workers were busy in the measured span, and the time that they had.
    pub busy: u128,
    pub available: u128,
    /// The processor time that was asked for in the measured span, and the time that the cores had.
    pub cpu_offered: u128,
    pub cpu_available: u128,
    /// How much of the measured span the load lasted for.
    pub span: Nanos,
}

impl Backlog {
    pub fn merge(&mut self, other: Self) {
        self.waiting += other.waiting;
        self.growing += other.growing;
        self.arrived_in_time += other.arrived_in_time;
        self.arrived_later += other.arrived_later;
        self.served += other.served;
        self.shed += other.shed;
        self.busy += other.busy;
        self.available += other.available;
        self.cpu_offered += other.cpu_offered;
        self.cpu_available += other.cpu_available;
        self.span = self.span.max(other.span);
    }

    /// How busy the workers would have had to be to serve every request that came. It is zero for
    /// unlimited workers.
    pub fn demand(&self) -> f64 {
        if self.available == 0 || self.served == 0 {
            return 0.0;
        }
        let utilization = self.busy as f64 / self.available as f64;
        utilization * (self.served + self.shed) as f64 / self.served as f64
    }

    /// How busy the cores would have had to be to do all that they were given. It is zero without any.
    pub fn cpu_demand(&self) -> f64 {
        self.cpu_offered as f64 / self.cpu_available.max(1) as f64
    }

    /// Among many busy replicas, chance always has a few on the rise. So growing queues must hold
    /// most of what waits.
    pub fn is_growing(&self) -> bool {
        2 * self.growing > self.waiting
    }
}

/// Follows one queue since it was last empty.
#[derive(Debug, Clone, Copy, Default)]
pub(in crate::engine) struct QueueTrend {
    length: usize,
    emptied: Nanos,
    /// The queue's length, integrated over the time since it `emptied`.
    waited: u128,
    longest: usize,
    /// The longest that the queue got before it `emptied`.
    longest_before: usize,
    now: Nanos,
}

impl QueueTrend {
    /// Notes that the queue had this length from the last call until `now`.
    #[inline]
    pub fn hold(&mut self, length: usize, now: Nanos) {
        if now <= self.now {
            return;
        }
        if length == 0 {
            self.emptied = now;
            self.waited = 0;
            self.longest_before = self.longest;
        }
        self.waited += u128::from(now - self.now) * length as u128;
        self.longest = self.longest.max(length);
        self.length = length;
        self.now = now;
    }

    /// What waited at the load's `end`, if the queue has had this `length` since the last call.
    pub fn backlog(mut self, length: usize, end: Nanos) -> Backlog {
        self.hold(length, end);
        let waiting = self.length as u64;
        Backlog {
            waiting,
            growing: if self.is_growing() { waiting } else { 0 },
            ..Backlog::default()
        }
    }

    /// Whether the queue is well above its mean, and is no passing one: it has not been empty for
    /// half of the time, or it dwarfs all earlier ones.
    fn is_growing(&self) -> bool {
        let age = self.now - self.emptied;
        let mean = self.waited as f64 / age.max(1) as f64;
        let least = (mean * GROWTH).max(mean + NOISE * mean.sqrt());
        let is_lasting = age >= self.emptied || self.length >= RECORD * self.longest_before;
        is_lasting && self.length as f64 > least
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether a queue is growing that has each of these lengths for a unit of time.
    fn grows(lengths: impl IntoIterator<Item = usize>) -> bool {
        let mut trend = QueueTrend::default();
        for (length, now) in lengths.into_iter().zip(1..) {
            trend.hold(length, now);
        }
        trend.is_growing()
    }

    #[test]
    fn a_rising_queue_grows_however_late_it_began() {
        assert!(grows(0..20));
        assert!(grows([0, 5, 0].repeat(300).into_iter().chain(0..30)));
    }

    #[test]
    fn a_level_a_draining_or_a_passing_queue_does_not() {
        assert!(!grows([]));
        assert!(!grows((0..100).chain([100; 900])));
        assert!(!grows((0..100).chain((40..100).rev())));
        assert!(!grows((0..30).cycle().take(300)));
    }
}
