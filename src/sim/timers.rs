//! An actor's timers.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;

use crate::engine::BackgroundSpan;
use crate::value::{NEVER, Nanos};

/// When a timer is due, and how many were set before it.
type TimerKey = (Nanos, u64);

/// A timer that [`Context::after`](super::Context::after) or its like has set. Dropping this leaves it
/// set.
#[derive(Debug)]
pub struct Timer {
    key: TimerKey,
    is_canceled: AtomicBool,
    cancellations: Arc<Cancellations>,
}

impl Timer {
    /// Keeps it from going off, unless it has.
    pub fn cancel(&self) {
        if !self.is_canceled.swap(true, Ordering::Relaxed) {
            self.cancellations.keys.lock().push(self.key);
            self.cancellations.has_any.store(true, Ordering::Relaxed);
        }
    }
}

/// A `Timer` is `Send`, so it cannot reach its queue, and leaves word here.
#[derive(Debug, Default)]
struct Cancellations {
    has_any: AtomicBool,
    keys: Mutex<Vec<TimerKey>>,
}

/// What a timer sets off, and the work that ends with it, if a trace is to show any.
pub(super) struct Scheduled<T> {
    pub action: T,
    pub background: Option<BackgroundSpan>,
}

/// Those of one instant go off in the order in which they were set.
pub(super) struct TimerQueue<T> {
    plain: BTreeMap<TimerKey, Scheduled<T>>,
    /// Those that wait until the actor is idle.
    idle: BTreeMap<TimerKey, Scheduled<T>>,
    set: u64,
    cancellations: Arc<Cancellations>,
}

impl<T> TimerQueue<T> {
    pub fn new() -> Self {
        Self {
            plain: BTreeMap::new(),
            idle: BTreeMap::new(),
            set: 0,
            cancellations: Arc::default(),
        }
    }

    pub fn set(&mut self, due: Nanos, waits_for_idle: bool, scheduled: Scheduled<T>) -> Timer {
        let key = (due, self.set);
        self.set += 1;
        let timers = if waits_for_idle {
            &mut self.idle
        } else {
            &mut self.plain
        };
        timers.insert(key, scheduled);
        Timer {
            key,
            is_canceled: AtomicBool::new(false),
            cancellations: Arc::clone(&self.cancellations),
        }
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.plain.is_empty() && self.idle.is_empty()
    }

    pub fn has_canceled(&self) -> bool {
        self.cancellations.has_any.load(Ordering::Relaxed)
    }

    /// Removes those that were canceled.
    pub fn take_canceled(&mut self) -> Vec<Scheduled<T>> {
        self.cancellations.has_any.store(false, Ordering::Relaxed);
        let keys = std::mem::take(&mut *self.cancellations.keys.lock());
        keys.into_iter()
            .filter_map(|key| self.remove(key))
            .collect()
    }

    /// When the first is due.
    pub fn next(&self, is_busy: bool) -> Nanos {
        self.first(is_busy).map_or(NEVER, |(due, _)| due)
    }

    /// Removes the first if it is due by this time, and tells when it was.
    pub fn pop(&mut self, until: Nanos, is_busy: bool) -> Option<(Nanos, Scheduled<T>)> {
        let key = self.first(is_busy).filter(|&(due, _)| due <= until)?;
        Some((key.0, self.remove(key)?))
    }

    fn first(&self, is_busy: bool) -> Option<TimerKey> {
        let idle = self.idle.first_key_value().filter(|_| !is_busy);
        let firsts = self.plain.first_key_value().into_iter().chain(idle);
        firsts.map(|(&key, _)| key).min()
    }

    fn remove(&mut self, key: TimerKey) -> Option<Scheduled<T>> {
        self.plain.remove(&key).or_else(|| self.idle.remove(&key))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn timers_go_off_by_time_and_then_in_order_but_for_the_canceled_and_those_that_wait() {
        let mut queue = TimerQueue::new();
        let timers =
            [(9, 'a'), (5, 'b'), (5, 'c'), (1, 'd'), (5, 'e'), (2, 'F')].map(|(due, action)| {
                queue.set(
                    due,
                    action.is_uppercase(),
                    Scheduled {
                        action,
                        background: None,
                    },
                )
            });
        [2, 3, 3].into_iter().for_each(|it| timers[it].cancel());
        assert_eq!(
            String::from_iter(queue.take_canceled().iter().map(|it| it.action)),
            "cd"
        );
        assert_eq!([true, false].map(|is_busy| queue.next(is_busy)), [5, 2]);
        let mut due = |until, is_busy| {
            String::from_iter(
                std::iter::from_fn(|| queue.pop(until, is_busy)).map(|it| it.1.action),
            )
        };
        assert_eq!([due(8, true), due(9, false)], ["be", "Fa"]);
    }
}
