//! An actor's timers.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::engine::BackgroundSpan;
use crate::value::{NEVER, Nanos};

/// A timer that [`Context::after`](super::Context::after) or its like has set. Dropping this leaves it
/// set.
#[derive(Debug)]
pub struct Timer(Arc<AtomicBool>);

impl Timer {
    /// Keeps it from going off, unless it has.
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    fn is_canceled(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

/// What a timer sets off, and the work that ends with it, if a trace is to show any.
pub(super) struct Scheduled<T> {
    pub action: T,
    pub background: Option<BackgroundSpan>,
}

/// Those of one instant go off in the order in which they were set.
pub(super) struct TimerQueue<T> {
    timers: BTreeMap<(Nanos, u64), (Timer, Scheduled<T>)>,
    set: u64,
    /// At this length, canceled timers are cleared out.
    clears_at: usize,
}

impl<T> TimerQueue<T> {
    pub fn new() -> Self {
        Self {
            timers: BTreeMap::new(),
            set: 0,
            clears_at: 0,
        }
    }

    pub fn set(&mut self, due: Nanos, timed: Scheduled<T>) -> Timer {
        if self.timers.len() > self.clears_at {
            self.timers.retain(|_, (timer, _)| !timer.is_canceled());
            self.clears_at = 2 * self.timers.len() + 8;
        }
        self.set += 1;
        let is_canceled = Arc::default();
        self.timers
            .insert((due, self.set), (Timer(Arc::clone(&is_canceled)), timed));
        Timer(is_canceled)
    }

    /// When the first is due.
    pub fn next(&mut self) -> Nanos {
        while let Some(first) = self.timers.first_entry() {
            match first.get().0.is_canceled() {
                true => drop(first.remove()),
                false => return first.key().0,
            }
        }
        NEVER
    }

    /// Removes the first if it is due by this time.
    pub fn pop(&mut self, until: Nanos) -> Option<Scheduled<T>> {
        let first = (self.next() <= until).then(|| self.timers.pop_first())?;
        first.map(|(_, (_, timed))| timed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn timed(action: u64) -> Scheduled<u64> {
        Scheduled {
            action,
            background: None,
        }
    }

    #[test]
    fn timers_go_off_by_time_and_then_in_order_but_for_the_canceled() {
        let mut queue = TimerQueue::new();
        let timers =
            [(9, 0), (5, 1), (5, 2), (1, 3), (5, 4)].map(|(due, it)| queue.set(due, timed(it)));
        timers[2].cancel();
        timers[3].cancel();
        assert_eq!(queue.next(), 5);
        let due = std::iter::from_fn(|| queue.pop(8)).map(|it| it.action);
        assert_eq!(Vec::from_iter(due), [1, 4]);
        assert_eq!(queue.next(), 9);
    }

    #[test]
    fn canceled_timers_do_not_pile_up_behind_one_that_is_set() {
        let mut queue = TimerQueue::new();
        queue.set(1, timed(0));
        (2..10_000).for_each(|due| queue.set(due, timed(0)).cancel());
        assert!(queue.timers.len() < 20, "{}", queue.timers.len());
    }
}
