//! Who has which timer, and the order in which those of one instant go off.

use slab::Slab;

use super::timers::Timers;
use super::tournament::Timer;
use crate::engine::hash::mix;
use crate::value::Nanos;

/// What orders a timer slot among others of the same instant. Its number must not: a task gets one at
/// its first timer, and whether a wait needs a timer depends on the shortcuts that a run takes.
#[derive(Debug, Clone, Copy)]
pub(super) struct TieBreak {
    pub salt: u32,
    /// Differs between any two timer slots, in case their salts come to the same.
    pub serial: u32,
}

/// Each timer slot has a number, belongs to a `T`, and is set to at most one time.
#[derive(Debug)]
pub(super) struct TimerSlots<T> {
    owners: Slab<T>,
    pub timers: Timers,
    /// Room to put the timers of one instant in order.
    ties: Vec<(u64, u32)>,
}

impl<T> Default for TimerSlots<T> {
    fn default() -> Self {
        Self {
            owners: Slab::new(),
            timers: Timers::default(),
            ties: Vec::new(),
        }
    }
}

impl<T> TimerSlots<T> {
    /// Returns the number of a new timer slot.
    #[cold]
    pub fn add(&mut self, owner: T) -> u32 {
        self.owners.insert(owner) as u32
    }

    /// Gives up a timer slot that is not set.
    pub fn remove(&mut self, timer_slot: u32) {
        self.owners.remove(timer_slot as usize);
    }

    /// Calls `wake` with the owner of each timer slot that is due.
    #[inline]
    pub fn fire(&mut self, now: Nanos, rank: impl Fn(&T) -> TieBreak, mut wake: impl FnMut(&T)) {
        while let Some(timer) = self.timers.pop(now) {
            if self.timers.next() == timer.due {
                self.fire_together(timer, &rank, &mut wake);
            } else {
                wake(&self.owners[timer.owner as usize]);
            }
        }
    }

    /// Wakes all that are due with `first`, in an order that the instant and their salts decide.
    #[inline(never)]
    fn fire_together(
        &mut self,
        first: Timer,
        rank: impl Fn(&T) -> TieBreak,
        wake: &mut impl FnMut(&T),
    ) {
        let mut next = Some(first);
        while let Some(Timer { due, owner }) = next {
            let TieBreak { salt, serial } = rank(&self.owners[owner as usize]);
            let lot = mix(due ^ u64::from(salt) << 32) >> 32;
            self.ties.push((lot << 32 | u64::from(serial), owner));
            next = self.timers.pop(due);
        }
        self.ties.sort_unstable();
        for (_, owner) in self.ties.drain(..) {
            wake(&self.owners[owner as usize]);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The order in which timers of these serials fire, when all are due at once.
    fn order(serials: impl Iterator<Item = u32>, salt: fn(u32) -> u32) -> Vec<u32> {
        let (mut timer_slots, mut woken) = (TimerSlots::default(), Vec::new());
        for serial in serials {
            let timer_slot = timer_slots.add(serial);
            timer_slots.timers.set(timer_slot, 5);
        }
        let rank = |&serial: &u32| TieBreak {
            salt: salt(serial),
            serial,
        };
        timer_slots.fire(5, rank, |&serial| woken.push(serial));
        woken
    }

    #[test]
    fn salts_decide_the_order_within_an_instant() {
        let woken = order(0..20, |nth| nth);
        assert_eq!((woken.len(), woken.is_sorted()), (20, false));
        assert_eq!(order((0..20).rev(), |nth| nth), woken);
    }

    #[test]
    fn equal_salts_go_by_serial() {
        assert!(order((0..20).rev(), |_| 7).into_iter().eq(0..20));
    }
}
