//! The tasks of one part, and what each waits for.

use std::task::Waker;

use super::bracket::Timer;
use super::timers::Timers;
use crate::engine::hash::mix;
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
    /// Room to put the timers of one instant in order.
    ties: Vec<(u64, u32)>,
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
        if sleeper.waker.is_none() || sleeper.parked || sleeper.timed {
            self.prepare(slot, waker);
        }
        let sleeper = &mut self.all[slot.0 as usize];
        sleeper.parked = true;
        self.awake -= 1;
        if deadline != NEVER {
            sleeper.timed = true;
            self.timers.set(Timer {
                due: deadline,
                owner: slot.0,
            });
        }
    }

    /// Gives a task's waker to its sleeper, and undoes what is left of its last wait.
    #[inline(never)]
    fn prepare(&mut self, slot: Slot, waker: &Waker) {
        let sleeper = &mut self.all[slot.0 as usize];
        sleeper.waker.get_or_insert_with(|| waker.clone());
        self.awake += usize::from(sleeper.parked);
        if std::mem::take(&mut sleeper.timed) {
            self.timers.cancel(slot.0);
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
    #[inline(always)]
    pub fn fire(&mut self, now: Nanos) {
        while let Some(timer) = self.timers.pop(now) {
            if self.timers.next() == timer.due {
                self.fire_together(timer);
            } else {
                self.expire(timer.owner);
            }
        }
    }

    /// Wakes all that are due with `first`, in an order that the instant and their salts decide.
    #[inline(never)]
    fn fire_together(&mut self, first: Timer) {
        let mut ties = std::mem::take(&mut self.ties);
        let mut next = Some(first);
        while let Some(Timer { due, owner }) = next {
            let salt = u64::from(self.all[owner as usize].salt);
            ties.push((mix(due ^ salt << 32) >> 32, owner));
            next = self.timers.pop(due);
        }
        ties.sort_unstable();
        ties.drain(..).for_each(|(_, owner)| self.expire(owner));
        self.ties = ties;
    }

    #[inline(always)]
    fn expire(&mut self, owner: u32) {
        self.all[owner as usize].timed = false;
        self.wake(Slot(owner));
    }

    #[cold]
    pub fn wake_listeners(&mut self) {
        (0..self.listeners.len()).for_each(|index| self.wake(self.listeners[index]));
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;
    use std::sync::mpsc::{Sender, channel};
    use std::task::Wake;

    use super::*;

    struct Reporter(u32, Sender<u32>);

    impl Wake for Reporter {
        fn wake(self: Arc<Self>) {
            self.1.send(self.0).unwrap();
        }
    }

    /// The order in which tasks with these salts wake, when all are due at once.
    fn order(salts: impl Iterator<Item = u32>) -> Vec<u32> {
        let (mut sleepers, (sender, woken)) = (Sleepers::default(), channel());
        for salt in salts {
            let slot = sleepers.enroll(salt);
            sleepers.park(slot, &Arc::new(Reporter(salt, sender.clone())).into(), 5);
        }
        sleepers.fire(5);
        woken.try_iter().collect()
    }

    #[test]
    fn salts_alone_decide_the_order_within_an_instant() {
        let woken = order(0..20);
        assert_eq!((woken.len(), woken.is_sorted()), (20, false));
        assert_eq!(order((0..20).rev()), woken);
    }
}
