//! One part's clock, which also wakes its tasks.
//!
//! tokio's timer rounds to a millisecond, in paused time too, so this clock replaces it. Virtual
//! and real time differ only in [`Clock::tick`] and [`Clock::idle`].

use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::task::Waker;
use std::time::Duration;

use super::bell::Bell;
use super::stopwatch::Stopwatch;
use super::timers::Timers;
use crate::value::{MAX_RUN, MICROSECOND, NEVER, Nanos};

/// The kernel oversleeps by about this much, so the last stretch before a timer is spun.
const OVERSLEEP: Nanos = 200 * MICROSECOND;
/// How long an idle part spins for another's messages before it offers its core to others.
const EAGER: Nanos = 50 * MICROSECOND;

/// A task's place at the clock.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Slot(u32);

/// Why virtual time cannot move on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Standstill {
    NoTimers,
    PastLimit,
}

#[derive(Debug)]
struct Sleeper {
    /// Kept for the task's whole life, since cloning a waker costs two atomic operations.
    waker: Option<Waker>,
    salt: u32,
    /// Lets a thousand messages to one actor cost one wake-up.
    parked: bool,
}

#[derive(Debug, Default)]
struct Sleepers {
    all: Vec<Sleeper>,
    vacant: Vec<Slot>,
    timers: Timers,
    /// The tasks to wake when the bell rings.
    listeners: Vec<Slot>,
}

impl Sleeper {
    #[inline]
    fn wake(&mut self) -> bool {
        let parked = std::mem::take(&mut self.parked);
        if parked && let Some(waker) = &self.waker {
            waker.wake_by_ref();
        }
        parked
    }
}

#[derive(Debug)]
pub(crate) struct Clock {
    now: Cell<Nanos>,
    /// `None` in virtual time.
    stopwatch: RefCell<Option<Stopwatch>>,
    sleepers: RefCell<Sleepers>,
    standstill: Cell<Option<Standstill>>,
    bell: Arc<Bell>,
}

impl Clock {
    pub fn new(stopwatch: Option<Stopwatch>, bell: Arc<Bell>) -> Self {
        Self {
            now: Cell::new(0),
            stopwatch: RefCell::new(stopwatch),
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
    #[inline]
    pub fn tick(&self) -> Nanos {
        self.poll();
        self.now()
    }

    pub fn bell(&self) -> &Bell {
        &self.bell
    }

    pub fn standstill(&self) -> Option<Standstill> {
        self.standstill.get()
    }

    /// Goes on in virtual time, so that what is still scheduled happens without delay.
    pub fn fast_forward(&self) {
        self.stopwatch.take();
        self.standstill.set(None);
    }

    /// Called when no task can run. It returns only once it has woken one, or tokio would hang.
    pub fn idle(&self) {
        if self.stopwatch.borrow().is_some() {
            return self.wait();
        }
        let next = self.sleepers.borrow().timers.next();
        if next > MAX_RUN {
            let why = if next == NEVER {
                Standstill::NoTimers
            } else {
                Standstill::PastLimit
            };
            self.standstill.set(Some(why));
            self.wake_listeners();
        } else {
            self.now.set(next.max(self.now()));
            self.fire();
        }
    }

    fn wait(&self) {
        let since = self.now();
        while !self.poll() {
            let next = self.sleepers.borrow().timers.next();
            let left = next - self.now();
            let waited = self.now() - since;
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

    /// Returns whether it woke a task.
    #[inline]
    fn poll(&self) -> bool {
        let mut woke = false;
        if let Some(stopwatch) = &*self.stopwatch.borrow() {
            // The counters of two cores may differ by a hair, and a thread may move between them.
            let now = stopwatch.elapsed().max(self.now());
            self.now.set(now);
            woke = self.sleepers.borrow().timers.next() <= now && self.fire();
        }
        (self.bell.answer() && self.wake_listeners()) | woke
    }

    fn fire(&self) -> bool {
        let Sleepers { all, timers, .. } = &mut *self.sleepers.borrow_mut();
        let mut woke = false;
        while let Some(owner) = timers.pop(self.now()) {
            woke |= all[owner as usize].wake();
        }
        woke
    }

    #[cold]
    pub fn wake_listeners(&self) -> bool {
        let Sleepers { all, listeners, .. } = &mut *self.sleepers.borrow_mut();
        listeners
            .iter()
            .fold(false, |woke, slot| all[slot.0 as usize].wake() | woke)
    }

    /// Gives a new task its slot. `salt` orders its timers among others of the same instant.
    pub fn enroll(&self, salt: u32) -> Slot {
        let Sleepers { all, vacant, .. } = &mut *self.sleepers.borrow_mut();
        let sleeper = Sleeper {
            waker: None,
            salt,
            parked: false,
        };
        if let Some(slot) = vacant.pop() {
            all[slot.0 as usize] = sleeper;
            return slot;
        }
        all.push(sleeper);
        Slot(all.len() as u32 - 1)
    }

    /// Has the bell wake this task, which must live as long as the part.
    pub fn listen(&self, slot: Slot) {
        self.sleepers.borrow_mut().listeners.push(slot);
    }

    pub fn release(&self, slot: Slot) {
        let Sleepers {
            all,
            vacant,
            timers,
            ..
        } = &mut *self.sleepers.borrow_mut();
        timers.cancel(slot.0);
        all[slot.0 as usize].waker = None;
        vacant.push(slot);
    }

    /// Leaves a task waiting for [`wake`](Self::wake), and until `deadline` at most.
    #[inline]
    pub fn park(&self, slot: Slot, waker: &Waker, deadline: Nanos) {
        let Sleepers { all, timers, .. } = &mut *self.sleepers.borrow_mut();
        let sleeper = &mut all[slot.0 as usize];
        sleeper.waker.get_or_insert_with(|| waker.clone());
        sleeper.parked = true;
        match deadline {
            NEVER => timers.cancel(slot.0),
            _ => timers.set(slot.0, deadline, sleeper.salt),
        }
    }

    #[inline]
    pub fn wake(&self, slot: Slot) {
        self.sleepers.borrow_mut().all[slot.0 as usize].wake();
    }
}
