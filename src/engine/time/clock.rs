//! One thread's clock, which also wakes its tasks.
//!
//! tokio's timer rounds to a millisecond, in paused time too, so this clock replaces it. Virtual
//! and real time differ only in what happens when no task can run: one jumps, the other waits.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;
use std::task::{Poll, Waker};
use std::time::Duration;

use super::pace::{Pace, Pacer};
use super::signal::Signal;
use super::stopwatch::Stopwatch;
use super::waiters::{Waiter, Waiters};
use crate::value::{MAX_RUN, MICROSECOND, NEVER, Nanos};

/// The kernel oversleeps by about this much, so the last stretch before a timer is spun.
const OVERSLEEP: Nanos = 200 * MICROSECOND;
/// How long an idle thread spins for another's messages before it offers its core to others.
const EAGER: Nanos = 50 * MICROSECOND;

/// How long a paced clock sleeps before it looks at the time again.
const PACE_STEP: Duration = Duration::from_millis(2);

pub(crate) struct Clock {
    now: Cell<Nanos>,
    stopwatch: Option<Stopwatch>,
    is_virtual: Cell<bool>,
    pub(in crate::engine) waiters: Waiters,
    /// Virtual time does not pass this.
    horizon: Cell<Nanos>,
    /// Nor this, for now. It is the horizon, unless the pacer holds the clock back.
    limit: Cell<Nanos>,
    pacer: RefCell<Option<Pacer>>,
    is_stuck: Cell<bool>,
    signal: Arc<Signal>,
}

impl Clock {
    /// Without a stopwatch, time is virtual.
    pub fn new(stopwatch: Option<Stopwatch>, pace: Option<Arc<Pace>>, signal: Arc<Signal>) -> Self {
        Self {
            now: Cell::new(0),
            is_virtual: Cell::new(stopwatch.is_none()),
            stopwatch,
            waiters: Waiters::default(),
            horizon: Cell::new(MAX_RUN),
            limit: Cell::new(if pace.is_some() { 0 } else { MAX_RUN }),
            pacer: RefCell::new(pace.map(Pacer::new)),
            is_stuck: Cell::new(false),
            signal,
        }
    }

    /// The time at the last [`tick`](Self::tick).
    #[inline]
    pub fn now(&self) -> Nanos {
        self.now.get()
    }

    /// Reads the time afresh. Busy tasks starve [`idle`](Self::idle), so this also fires due
    /// timers and answers the signal.
    #[inline]
    pub fn tick(&self) -> Nanos {
        let mut now = self.now();
        if !self.is_virtual.get()
            && let Some(stopwatch) = &self.stopwatch
        {
            // The counters of two cores may differ by a hair, and a thread may move between them.
            now = now.max(stopwatch.elapsed());
            self.now.set(now);
            if self.waiters.next_timer() <= now {
                self.fire();
            }
        } else {
            // Common, but the hint has the compiler inline the reading above.
            std::hint::cold_path();
        }
        if self.signal.take() {
            self.waiters.wake_listeners();
        }
        now
    }

    #[cold]
    fn fire(&self) {
        self.waiters.fire(self.now());
    }

    /// Whether virtual time cannot move on: no timer is left, or the next lies past the limit.
    pub fn is_stuck(&self) -> bool {
        self.is_stuck.get()
    }

    /// Goes on in virtual time, so that what is scheduled `until` then happens without delay.
    pub fn fast_forward(&self, until: Nanos) {
        self.horizon.set(until.min(MAX_RUN));
        self.limit.set(self.horizon.get());
        self.pacer.take();
        self.is_virtual.set(true);
        self.is_stuck.set(false);
    }

    /// Called when no task can run. It returns only once it has woken one, or tokio would hang.
    pub fn idle(&self) {
        if !self.is_virtual.get() {
            return self.wait();
        }
        while !self.jump() {
            self.is_stuck
                .set(self.waiters.next_timer() > self.horizon.get());
            if self.is_stuck() || self.signal.take() {
                return self.waiters.wake_listeners();
            }
            self.heed_pace();
            if self.waiters.next_timer() > self.limit.get() {
                self.signal.sleep(Some(PACE_STEP));
            }
        }
    }

    /// Lets virtual time go as far as its pace allows by now.
    pub fn heed_pace(&self) {
        if let Some(pacer) = &mut *self.pacer.borrow_mut() {
            // Until the next timer, time passes though the clock does not show it.
            pacer.forgo_arrears(self.waiters.next_timer());
            self.limit
                .set(pacer.allow(self.now()).min(self.horizon.get()));
        }
    }

    /// The time for a display. A paced clock's goes on between two events.
    pub fn shown_time(&self) -> Nanos {
        match self.limit.get() {
            limit if limit < self.horizon.get() && limit < self.waiters.next_timer() => {
                limit.max(self.now())
            }
            _ => self.now(),
        }
    }

    /// Does what [`idle`](Self::idle) would in virtual time, if no task is awake and time can move.
    #[inline]
    pub fn jump_if_idle(&self) -> bool {
        self.waiters.awake() == 0 && self.jump()
    }

    /// Moves virtual time to the next timer, if it can.
    #[inline]
    fn jump(&self) -> bool {
        let next = self.waiters.next_timer();
        if next <= self.limit.get() {
            self.now.update(|now| now.max(next));
            self.waiters.fire(self.now());
            if self.signal.take() {
                self.waiters.wake_listeners();
            }
        }
        next <= self.limit.get()
    }

    fn wait(&self) {
        let since = self.now();
        loop {
            let now = self.tick();
            if self.waiters.awake() > 0 {
                return;
            }
            let next = self.waiters.next_timer();
            let (waited, left) = (now - since, next - now);
            if waited < EAGER || left < EAGER {
                std::hint::spin_loop();
            } else if waited < OVERSLEEP || left <= OVERSLEEP {
                std::thread::yield_now();
            } else {
                self.signal
                    .sleep((next != NEVER).then(|| Duration::from_nanos(left - OVERSLEEP)));
            }
        }
    }

    /// Ready at `deadline`. Until then the task waits, and [`Waiters::wake`] may wake it early.
    #[inline]
    pub fn poll_until<M: Any>(
        &self,
        waiter: &Rc<Waiter<M>>,
        waker: &Waker,
        deadline: Nanos,
    ) -> Poll<()> {
        if self.now() >= deadline {
            return Poll::Ready(());
        }

        self.waiters.park(waiter, waker, deadline);
        Poll::Pending
    }
}
