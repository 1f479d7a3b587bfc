//! The timer queue: a heap in which each task has at most one entry.
//!
//! Almost every timeout is canceled. The standard heap cannot remove an entry, so it would grow
//! with the run; this one tracks positions and stays as small as the number of waiting tasks.

use crate::engine::random::mix;
use crate::value::Nanos;

/// Four children to a node halve the depth, and their keys share a cache line.
const ARITY: usize = 4;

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
    /// The earliest of all, since every reading of the clock asks for it.
    first: Timer,
    heap: Vec<Timer>,
    /// Where each owner's timer is in the heap.
    positions: Vec<u32>,
}

impl Timers {
    /// When the first timer is due.
    #[inline]
    pub fn next(&self) -> Nanos {
        self.first.due()
    }

    /// Gives a timer to an owner that has none. `salt` orders it among those of the same instant.
    pub fn set(&mut self, owner: u32, due: Nanos, salt: u32) {
        let timer = Timer::new(due, salt, owner);
        self.first = self.first.min(timer);
        let later = self.front.max(timer);
        self.front = self.front.min(timer);
        if later != Timer::NONE {
            self.push(later);
        }
    }

    /// Removes the timer of an owner that has one.
    #[inline]
    pub fn cancel(&mut self, owner: u32) {
        if self.front.owner() == owner {
            self.front = Timer::NONE;
        } else {
            self.remove(self.positions[owner as usize] as usize);
        }
        self.first = self
            .front
            .min(self.heap.first().copied().unwrap_or_default());
    }

    /// Removes the first timer if it is due, and returns its owner.
    #[inline]
    pub fn pop(&mut self, now: Nanos) -> Option<u32> {
        let owner = (self.next() <= now).then_some(self.first.owner())?;
        self.cancel(owner);
        Some(owner)
    }

    fn push(&mut self, timer: Timer) {
        if self.positions.len() <= timer.owner() as usize {
            self.positions.resize(timer.owner() as usize + 1, 0);
        }
        let end = self.heap.len();
        self.heap.push(timer);
        rise(&mut self.heap, &mut self.positions, end, timer);
    }

    /// Sinks the hole at `at` to a leaf and lets the last timer rise from there. Most timers belong
    /// near the leaves, so this saves a hard-to-predict comparison on each level.
    #[inline(never)]
    fn remove(&mut self, mut at: usize) {
        let Some(last) = self.heap.pop().filter(|_| at < self.heap.len()) else {
            return;
        };
        let (heap, positions) = (&mut self.heap[..], &mut self.positions[..]);
        while let Some((child, timer)) = first_child(heap, at) {
            place(heap, positions, at, timer);
            at = child;
        }
        rise(heap, positions, at, last);
    }
}

/// The child of `parent` that is due first, and where it is.
#[inline(always)]
fn first_child(heap: &[Timer], parent: usize) -> Option<(usize, Timer)> {
    let first = parent * ARITY + 1;
    let children = heap.get(first..)?;
    let Some(all) = children.first_chunk::<ARITY>() else {
        return (first..)
            .zip(children.iter().copied())
            .min_by_key(|&(_, timer)| timer);
    };
    // A tournament on indices compiles to no branches.
    let left = usize::from(all[1] < all[0]);
    let right = 2 + usize::from(all[3] < all[2]);
    let winner = std::hint::select_unpredictable(all[right] < all[left], right, left);
    Some((first + winner, all[winner]))
}

#[inline(always)]
fn rise(heap: &mut [Timer], positions: &mut [u32], mut at: usize, timer: Timer) {
    while at > 0 {
        let parent = (at - 1) / ARITY;
        if heap[parent] <= timer {
            break;
        }
        place(heap, positions, at, heap[parent]);
        at = parent;
    }
    place(heap, positions, at, timer);
}

#[inline(always)]
fn place(heap: &mut [Timer], positions: &mut [u32], at: usize, timer: Timer) {
    heap[at] = timer;
    positions[timer.owner() as usize] = at as u32;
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
                0 if model.remove(&owner).is_some() => timers.cancel(owner),
                1 => {
                    let first = model.values().copied().min().filter(|&due| due <= time);
                    assert_eq!(
                        timers.pop(time).and_then(|owner| model.remove(&owner)),
                        first
                    );
                }
                _ => {
                    if model.insert(owner, time).is_some() {
                        timers.cancel(owner);
                    }
                    timers.set(owner, time, owner);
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
