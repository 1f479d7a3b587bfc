//! The timer queue: a heap in which each task has at most one entry.
//!
//! Almost every timeout is canceled. The standard heap cannot remove an entry, so it would grow
//! with the run; this one tracks positions and stays as small as the number of waiting tasks.

use crate::engine::random::mix;
use crate::value::Nanos;

/// Four children to a node halve the depth, and their keys share a cache line.
const ARITY: usize = 4;
const ABSENT: u32 = u32::MAX;

/// Due time, tiebreak and owner, packed so that one comparison orders two timers.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Timer(u128);

impl Default for Timer {
    fn default() -> Self {
        Self::NONE
    }
}

impl Timer {
    const NONE: Self = Self(u128::MAX);

    #[inline]
    fn new(due: Nanos, salt: u32, owner: u32) -> Self {
        let tiebreak = mix(due ^ u64::from(salt) << 32) >> 32;
        Self(u128::from(due) << 64 | u128::from(tiebreak << 32 | u64::from(owner)))
    }

    fn due(self) -> Nanos {
        (self.0 >> 64) as Nanos
    }

    fn owner(self) -> u32 {
        self.0 as u32
    }
}

#[derive(Debug, Default)]
pub(super) struct Timers {
    /// One timer is kept beside the heap: the earlier, when two want the place. That is nearly
    /// always an actor's short service, which would otherwise climb the whole heap and sink again.
    front: Timer,
    heap: Vec<Timer>,
    /// Where each owner's timer is in the heap.
    positions: Vec<u32>,
}

impl Timers {
    /// When the first timer is due.
    #[inline]
    pub fn next(&self) -> Nanos {
        self.first().due()
    }

    /// Replaces the owner's timer. `salt` orders it among those due at the same instant.
    #[inline]
    pub fn set(&mut self, owner: u32, due: Nanos, salt: u32) {
        self.cancel(owner);
        let timer = Timer::new(due, salt, owner);
        let later = self.front.max(timer);
        self.front = self.front.min(timer);
        if later != Timer::NONE {
            self.push(later);
        }
    }

    #[inline]
    pub fn cancel(&mut self, owner: u32) {
        match self.positions.get(owner as usize) {
            _ if self.front.owner() == owner => self.front = Timer::NONE,
            None | Some(&ABSENT) => {}
            Some(&at) => self.remove(at as usize),
        }
    }

    /// Removes the first timer if it is due, and returns its owner.
    #[inline]
    pub fn pop(&mut self, now: Nanos) -> Option<u32> {
        let owner = Some(self.first())
            .filter(|timer| timer.due() <= now)?
            .owner();
        self.cancel(owner);
        Some(owner)
    }

    #[inline]
    fn first(&self) -> Timer {
        self.heap
            .first()
            .map_or(self.front, |&top| top.min(self.front))
    }

    fn push(&mut self, timer: Timer) {
        let owners = self.positions.len().max(timer.owner() as usize + 1);
        self.positions.resize(owners, ABSENT);
        self.heap.push(timer);
        self.rise(self.heap.len() - 1, timer);
    }

    fn remove(&mut self, at: usize) {
        self.positions[self.heap[at].owner() as usize] = ABSENT;
        if let Some(last) = self.heap.pop()
            && at < self.heap.len()
        {
            self.refill(at, last);
        }
    }

    /// Sinks the hole at `at` to a leaf and lets `timer` rise from there. Most timers belong near
    /// the leaves, so this saves a hard-to-predict comparison on each level.
    fn refill(&mut self, mut at: usize, timer: Timer) {
        while let Some(child) = self.first_child(at) {
            self.place(at, self.heap[child]);
            at = child;
        }
        self.rise(at, timer);
    }

    /// The child of `parent` that is due first.
    #[inline]
    fn first_child(&self, parent: usize) -> Option<usize> {
        let first = parent * ARITY + 1;
        let children = self.heap.get(first..)?;
        let Some(all) = children.first_chunk::<ARITY>() else {
            return (first..self.heap.len()).min_by_key(|&child| self.heap[child]);
        };
        // A tournament on indices compiles to no branches.
        let left = usize::from(all[1] < all[0]);
        let right = 2 + usize::from(all[3] < all[2]);
        Some(first + std::hint::select_unpredictable(all[right] < all[left], right, left))
    }

    fn rise(&mut self, mut at: usize, timer: Timer) {
        while at > 0 {
            let parent = (at - 1) / ARITY;
            if self.heap[parent] <= timer {
                break;
            }
            self.place(at, self.heap[parent]);
            at = parent;
        }
        self.place(at, timer);
    }

    #[inline]
    fn place(&mut self, at: usize, timer: Timer) {
        self.heap[at] = timer;
        self.positions[timer.owner() as usize] = at as u32;
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use rand::RngExt;

    use super::*;
    use crate::engine::stream;
    use crate::value::NEVER;

    #[test]
    fn agrees_with_a_map_of_due_times() {
        let mut random = stream(1, "timers");
        let (mut timers, mut model) = (Timers::default(), BTreeMap::new());
        for _ in 0..20_000 {
            let (owner, time) = (random.random_range(0..200), random.random_range(0..1000));
            match random.random_range(0..4) {
                0 => {
                    timers.cancel(owner);
                    model.remove(&owner);
                }
                1 => {
                    let first = model.values().copied().min().filter(|&due| due <= time);
                    assert_eq!(
                        timers.pop(time).and_then(|owner| model.remove(&owner)),
                        first
                    );
                }
                _ => {
                    timers.set(owner, time, owner);
                    model.insert(owner, time);
                }
            }
            assert_eq!(
                timers.next(),
                model.values().copied().min().unwrap_or(NEVER)
            );
        }
    }

    #[test]
    fn salts_decide_the_order_within_an_instant() {
        let order = |seed: u32| {
            let mut timers = Timers::default();
            (0..20).for_each(|owner| timers.set(owner, 5, seed * 100 + owner));
            std::iter::from_fn(|| timers.pop(5)).collect::<Vec<_>>()
        };
        assert_eq!(order(1), order(1));
        assert_ne!(order(1), order(2));
    }
}
