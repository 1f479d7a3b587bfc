//! The tasks of one part, and what each waits for.

use std::task::Waker;

use super::timers::Timers;
use crate::value::{NEVER, Nanos};

/// A task's place at the clock.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Slot(u32);

#[derive(Debug)]
struct Sleeper {
    /// Kept for the task's whole life, since cloning a waker costs two atomic operations.
    waker: Option<Waker>,
    salt: u32,
    /// Lets a thousand messages to one actor cost one wake-up.
    parked: bool,
    /// Whether it has a timer. Most waits need none, and then never touch the queue.
    timed: bool,
}

#[derive(Debug, Default)]
pub(super) struct Sleepers {
    all: Vec<Sleeper>,
    vacant: Vec<Slot>,
    timers: Timers,
    /// The tasks to wake when the bell rings.
    listeners: Vec<Slot>,
    /// How many tasks are running or about to.
    awake: usize,
}

impl Sleepers {
    #[inline]
    pub fn awake(&self) -> usize {
        self.awake
    }

    #[inline]
    pub fn next_timer(&self) -> Nanos {
        self.timers.next()
    }

    pub fn enroll(&mut self, salt: u32) -> Slot {
        self.awake += 1;
        let sleeper = Sleeper {
            waker: None,
            salt,
            parked: false,
            timed: false,
        };
        if let Some(slot) = self.vacant.pop() {
            self.all[slot.0 as usize] = sleeper;
            return slot;
        }
        self.all.push(sleeper);
        Slot(self.all.len() as u32 - 1)
    }

    pub fn expect(&mut self, tasks: usize) {
        self.all.reserve(tasks);
    }

    pub fn listen(&mut self, slot: Slot) {
        self.listeners.push(slot);
    }

    pub fn release(&mut self, slot: Slot) {
        let sleeper = &mut self.all[slot.0 as usize];
        self.awake -= usize::from(!std::mem::take(&mut sleeper.parked));
        sleeper.waker = None;
        if sleeper.timed {
            self.timers.cancel(slot.0);
        }
        self.vacant.push(slot);
    }

    #[inline(always)]
    pub fn park(&mut self, slot: Slot, waker: &Waker, deadline: Nanos) {
        let sleeper = &mut self.all[slot.0 as usize];
        sleeper.waker.get_or_insert_with(|| waker.clone());
        self.awake -= usize::from(!std::mem::replace(&mut sleeper.parked, true));
        if sleeper.timed {
            sleeper.timed = false;
            self.timers.cancel(slot.0);
        }
        if deadline != NEVER {
            sleeper.timed = true;
            self.timers.set(slot.0, deadline, sleeper.salt);
        }
    }

    #[inline(always)]
    pub fn wake(&mut self, slot: Slot) {
        let sleeper = &mut self.all[slot.0 as usize];
        if std::mem::take(&mut sleeper.parked)
            && let Some(waker) = &sleeper.waker
        {
            self.awake += 1;
            waker.wake_by_ref();
        }
    }

    /// Wakes the tasks whose timers are due.
    #[inline]
    pub fn fire(&mut self, now: Nanos) {
        while let Some(owner) = self.timers.pop(now) {
            self.all[owner as usize].timed = false;
            self.wake(Slot(owner));
        }
    }

    #[cold]
    pub fn wake_listeners(&mut self) {
        (0..self.listeners.len()).for_each(|index| self.wake(self.listeners[index]));
    }
}
