//! A heap of timers from which any can be removed.
//!
//! Almost every timeout is canceled. The standard heap cannot remove an entry, so it would grow
//! with the run; this one tracks positions and stays as small as the number of waiting tasks.

use std::hint::select_unpredictable;

use crate::value::{NEVER, Nanos};

/// Four children to a node halve the depth, and share a cache line.
const ARITY: usize = 4;

#[derive(Debug, Clone, Copy)]
pub(super) struct Timer {
    pub due: Nanos,
    pub owner: u32,
}

#[derive(Debug, Default)]
pub(super) struct Heap {
    timers: Vec<Timer>,
    /// Where each owner's timer is.
    positions: Vec<u32>,
}

impl Heap {
    /// When the first timer is due.
    #[inline]
    pub fn next(&self) -> Nanos {
        self.timers.first().map_or(NEVER, |timer| timer.due)
    }

    /// Adds the timer of an owner that has none.
    #[inline(never)]
    pub fn push(&mut self, timer: Timer) {
        if self.positions.len() <= timer.owner as usize {
            self.positions.resize(timer.owner as usize + 1, 0);
        }
        let end = self.timers.len();
        self.timers.push(timer);
        rise(&mut self.timers, &mut self.positions, end, timer);
    }

    /// Removes the first timer, of at least one.
    #[inline]
    pub fn pop(&mut self) -> Timer {
        let first = self.timers[0];
        self.remove(0);
        first
    }

    /// Removes the timer of an owner that has one.
    #[inline]
    pub fn cancel(&mut self, owner: u32) {
        self.remove(self.positions[owner as usize] as usize);
    }

    /// Sinks the hole at `at` to a leaf and lets the last timer rise from there. Most timers belong
    /// near the leaves, so this saves a hard-to-predict comparison on each level.
    #[inline(never)]
    fn remove(&mut self, mut at: usize) {
        let Some(last) = self.timers.pop().filter(|_| at < self.timers.len()) else {
            return;
        };
        let (timers, positions) = (&mut self.timers[..], &mut self.positions[..]);
        while let Some(child) = first_child(timers, at) {
            place(timers, positions, at, timers[child]);
            at = child;
        }
        rise(timers, positions, at, last);
    }
}

/// The child of `parent` that is due first.
#[inline(always)]
fn first_child(timers: &[Timer], parent: usize) -> Option<usize> {
    let first = parent * ARITY + 1;
    let Some(all) = timers.get(first..first + ARITY) else {
        return (first..timers.len()).min_by_key(|&child| timers[child].due);
    };
    // A tournament, which compiles to no branches.
    let [a, b, c, d] = std::array::from_fn(|nth| all[nth].due);
    let (left, right) = (usize::from(b < a), 2 + usize::from(d < c));
    Some(first + select_unpredictable(c.min(d) < a.min(b), right, left))
}

#[inline(always)]
fn rise(timers: &mut [Timer], positions: &mut [u32], mut at: usize, timer: Timer) {
    while at > 0 {
        let parent = (at - 1) / ARITY;
        if timers[parent].due <= timer.due {
            break;
        }
        place(timers, positions, at, timers[parent]);
        at = parent;
    }
    place(timers, positions, at, timer);
}

#[inline(always)]
fn place(timers: &mut [Timer], positions: &mut [u32], at: usize, timer: Timer) {
    timers[at] = timer;
    positions[timer.owner as usize] = at as u32;
}
