//! One part's clock, which also wakes its tasks.
//!
//! tokio's timer rounds to a millisecond, in paused time too, so this clock replaces it. Virtual
//! and real time differ only in what happens when no task can run: one jumps, the other waits.

use std::any::Any;
use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;
use std::task::{Poll, Waker};
use std::time::Duration;

use super::bell::Bell;
use super::sleepers::{Sleeper, Sleepers};
use super::stopwatch::Stopwatch;
use crate::value::{MAX_RUN, MICROSECOND, NEVER, Nanos};

/// The kernel oversleeps by about this much, so the last stretch before a timer is spun.
const OVERSLEEP: Nanos = 200 * MICROSECOND;
/// How long an idle part spins for another's messages before it offers its core to others.
const EAGER: Nanos = 50 * MICROSECOND;

/// Why virtual time cannot move on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Standstill {
    NoTimers,
    PastLimit,
}

#[derive(Debug)]
pub(crate) struct Clock {
    now: Cell<Nanos>,
    stopwatch: Option<Stopwatch>,
    is_virtual: Cell<bool>,
    sleepers: Sleepers,
    standstill: Cell<Option<Standstill>>,
    bell: Arc<Bell>,
}

impl Clock {
    /// Without a stopwatch, time is virtual.
    pub fn new(stopwatch: Option<Stopwatch>, bell: Arc<Bell>) -> Self {
        Self {
            now: Cell::new(0),
            is_virtual: Cell::new(stopwatch.is_none()),
            stopwatch,
            sleepers: Sleepers::default(),
            standstill: Cell::new(None),
            bell,
        }
    }

    /// The time at the last [`tick`](Self::tick).
    #[inline]
    pub fn now(&self) -> Nanos {
        self.now.get()
    }

    /// Reads the time afresh. Busy tasks starve [`idle`](Self::idle), so this also fires due
    /// timers and answers the bell.
    #[inline(always)]
    pub fn tick(&self) -> Nanos {
        let mut now = self.now();
        if !self.is_virtual.get()
            && let Some(stopwatch) = &self.stopwatch
        {
            // The counters of two cores may differ by a hair, and a thread may move between them.
            now = now.max(stopwatch.elapsed());
            self.now.set(now);
            if self.sleepers.next_timer() <= now {
                self.fire();
            }
        } else {
            // Common, but the hint has the compiler inline the reading above.
            std::hint::cold_path();
        }
        if self.bell.answer() {
            self.wake_listeners();
        }
        now
    }

    #[cold]
    fn fire(&self) {
        self.sleepers.fire(self.now());
    }

    pub fn bell(&self) -> &Bell {
        &self.bell
    }

    pub fn standstill(&self) -> Option<Standstill> {
        self.standstill.get()
    }

    /// Goes on in virtual time, so that what is still scheduled happens without delay.
    pub fn fast_forward(&self) {
        self.is_virtual.set(true);
        self.standstill.set(None);
    }

    /// Called when no task can run. It returns only once it has woken one, or tokio would hang.
    pub fn idle(&self) {
        if !self.is_virtual.get() {
            return self.wait();
        }
        if !self.jump() {
            let stalled = self.sleepers.next_timer() == NEVER;
            self.standstill.set(Some(if stalled {
                Standstill::NoTimers
            } else {
                Standstill::PastLimit
            }));
            self.sleepers.wake_listeners();
        }
    }

    /// Moves virtual time to the next timer, if it can.
    #[inline(always)]
    fn jump(&self) -> bool {
        let next = self.sleepers.next_timer();
        if next <= MAX_RUN {
            self.now.update(|now| now.max(next));
            self.sleepers.fire(self.now());
            if self.bell.answer() {
                self.sleepers.wake_listeners();
            }
        }
        next <= MAX_RUN
    }

    fn wait(&self) {
        let since = self.now();
        loop {
            let now = self.tick();
            if self.sleepers.awake() > 0 {
                return;
            }
            let next = self.sleepers.next_timer();
            let (waited, left) = (now - since, next - now);
            if waited < EAGER || left < EAGER {
                std::hint::spin_loop();
            } else if waited < OVERSLEEP || left <= OVERSLEEP {
                std::thread::yield_now();
            } else {
                self.bell
                    .sleep((next != NEVER).then(|| Duration::from_nanos(left - OVERSLEEP)));
            }
        }
    }

    /// Admits a new task. `salt` orders its timers among others of the same instant.
    pub fn enroll<M: Default>(&self, salt: u32) -> Rc<Sleeper<M>> {
        self.sleepers.enroll(salt)
    }

    /// Has the bell wake this task, which must live as long as the part.
    pub fn listen(&self, sleeper: &Rc<Sleeper>) {
        self.sleepers.listen(sleeper);
    }

    pub fn release<M>(&self, sleeper: &Sleeper<M>) {
        self.sleepers.release(sleeper);
    }

    /// Ready at `deadline`. Until then the task waits, and [`wake`](Self::wake) may wake it early.
    #[inline(always)]
    pub fn poll_until<M: Any>(
        &self,
        sleeper: &Rc<Sleeper<M>>,
        waker: &Waker,
        deadline: Nanos,
    ) -> Poll<()> {
        if self.now() >= deadline {
            return Poll::Ready(());
        }
        if self.is_virtual.get() && self.sleepers.awake() == 1 {
            return self.park_last(sleeper, waker, deadline);
        }
        self.sleepers.park(sleeper, waker, deadline);
        Poll::Pending
    }

    /// [`poll_until`](Self::poll_until) without a deadline, on the real clock.
    #[inline(always)]
    pub fn park<M: Any>(&self, sleeper: &Rc<Sleeper<M>>, waker: &Waker) {
        debug_assert!(!self.is_virtual.get());
        self.sleepers.park(sleeper, waker, NEVER);
    }

    /// A trip through tokio costs more than the rest of a virtual instant. So the last task awake
    /// moves time on itself, and does not even yield if its own timer is next.
    ///
    /// Which task is last depends on the bell and the log level, so it must change nothing. A task
    /// that woke itself would be queued behind the others of its instant: that is left to `idle`.
    #[inline(never)]
    fn park_last<M: Any>(
        &self,
        sleeper: &Rc<Sleeper<M>>,
        waker: &Waker,
        deadline: Nanos,
    ) -> Poll<()> {
        if deadline < self.sleepers.next_timer().min(MAX_RUN) && !self.bell.is_rung() {
            self.now.set(deadline);
            return Poll::Ready(());
        }
        self.sleepers.park(sleeper, waker, deadline);
        if self.sleepers.awake() == 0 && self.sleepers.next_timer() < deadline {
            self.jump();
        }
        Poll::Pending
    }

    #[inline(always)]
    pub fn wake<M>(&self, sleeper: &Sleeper<M>) {
        self.sleepers.wake(sleeper);
    }

    #[cold]
    pub fn wake_listeners(&self) {
        self.sleepers.wake_listeners();
    }
}
