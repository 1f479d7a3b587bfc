//! One part's clock, which also wakes its tasks.
//!
//! tokio's timer rounds to a millisecond, in paused time too, so this clock replaces it. Virtual
//! and real time differ only in what happens when no task can run: one jumps, the other waits.

use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::task::{Poll, Waker};
use std::time::Duration;

use super::bell::Bell;
use super::sleepers::{Sleepers, Slot};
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
    sleepers: RefCell<Sleepers>,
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
            sleepers: RefCell::default(),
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
        if !self.is_virtual.get()
            && let Some(stopwatch) = &self.stopwatch
        {
            // The counters of two cores may differ by a hair, and a thread may move between them.
            let now = self.now().max(stopwatch.elapsed());
            self.now.set(now);
            if self.sleepers.borrow().next_timer() <= now {
                self.fire();
            }
        }
        if self.bell.answer() {
            self.wake_listeners();
        }
        self.now()
    }

    #[cold]
    fn fire(&self) {
        self.sleepers.borrow_mut().fire(self.now());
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
        let sleepers = &mut *self.sleepers.borrow_mut();
        if !self.jump(sleepers) {
            let stalled = sleepers.next_timer() == NEVER;
            self.standstill.set(Some(if stalled {
                Standstill::NoTimers
            } else {
                Standstill::PastLimit
            }));
            sleepers.wake_listeners();
        }
    }

    /// Moves virtual time to the next timer, if it can.
    #[inline(always)]
    fn jump(&self, sleepers: &mut Sleepers) -> bool {
        let next = sleepers.next_timer();
        if next <= MAX_RUN {
            self.now.update(|now| now.max(next));
            sleepers.fire(self.now());
            if self.bell.answer() {
                sleepers.wake_listeners();
            }
        }
        next <= MAX_RUN
    }

    fn wait(&self) {
        let since = self.now();
        loop {
            let now = self.tick();
            let sleepers = self.sleepers.borrow();
            if sleepers.awake() > 0 {
                return;
            }
            let next = sleepers.next_timer();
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

    /// Gives a new task its slot. `salt` orders its timers among others of the same instant.
    pub fn enroll(&self, salt: u32) -> Slot {
        self.sleepers.borrow_mut().enroll(salt)
    }

    /// Makes room for this many more tasks.
    pub fn expect(&self, tasks: usize) {
        self.sleepers.borrow_mut().expect(tasks);
    }

    /// Has the bell wake this task, which must live as long as the part.
    pub fn listen(&self, slot: Slot) {
        self.sleepers.borrow_mut().listen(slot);
    }

    pub fn release(&self, slot: Slot) {
        self.sleepers.borrow_mut().release(slot);
    }

    /// Ready at `deadline`. Until then the task waits, and [`wake`](Self::wake) may wake it early.
    #[inline(always)]
    pub fn poll_until(&self, slot: Slot, waker: &Waker, deadline: Nanos) -> Poll<()> {
        if self.now() >= deadline {
            return Poll::Ready(());
        }
        let sleepers = &mut *self.sleepers.borrow_mut();
        if self.is_virtual.get() && sleepers.awake() == 1 {
            return self.park_last(sleepers, slot, waker, deadline);
        }
        sleepers.park(slot, waker, deadline);
        Poll::Pending
    }

    /// A trip through tokio costs more than the rest of a virtual instant. So the last task awake
    /// moves time on itself, and does not even yield if its own timer is next.
    ///
    /// Which task is last depends on the bell and the log level, so it must change nothing. A task
    /// that woke itself would be queued behind the others of its instant: that is left to `idle`.
    #[inline(never)]
    fn park_last(
        &self,
        sleepers: &mut Sleepers,
        slot: Slot,
        waker: &Waker,
        deadline: Nanos,
    ) -> Poll<()> {
        if deadline < sleepers.next_timer().min(MAX_RUN) && !self.bell.is_rung() {
            self.now.set(deadline);
            return Poll::Ready(());
        }
        sleepers.park(slot, waker, deadline);
        if sleepers.awake() == 0 && sleepers.next_timer() < deadline {
            self.jump(sleepers);
        }
        Poll::Pending
    }

    #[inline(always)]
    pub fn wake(&self, slot: Slot) {
        self.sleepers.borrow_mut().wake(slot);
    }

    #[cold]
    pub fn wake_listeners(&self) {
        self.sleepers.borrow_mut().wake_listeners();
    }
}
